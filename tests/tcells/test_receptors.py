"""T-cell receptors from the reference to the annotated read."""

from dataclasses import replace

import polars as pl
import pytest
from reads import HEAVY, HUMAN, KAPPA, annotate, bases, random_bases, reverse_complement

import clonaire
from clonaire.errors import UsageError
from clonaire.germlines.extend import of_loci
from clonaire.model.store import load_model, save_model
from clonaire.nomenclature.loci import ANTIBODY_LOCI, T_CELL_LOCI
from clonaire.nomenclature.names import locus_of

D2, D3 = bases("TRDD2*01"), bases("TRDD3*01")
BEFORE_D = random_bases(80, 1) + "GGTTTTTATACTGATGTGTTTCATTGTG"
AFTER_D = "CACAGTGCTACAAAACCTACAGAGACCTGTACAAAAACT"


def joined(v, middle, j):
    """With as many more bases in the middle as keep the frame."""
    v, j = HUMAN.by_name[v], HUMAN.by_name[j]
    start = v.sequence[: v.anchor + 9] + middle
    return start + "C" * ((v.anchor - len(start) - j.anchor + 3) % 3) + j.sequence[3:]


@pytest.fixture(scope="module")
def found():
    reads = {
        "beta": joined("TRBV9*01", "CC" + bases("TRBD1*01"), "TRBJ1-3*01") + bases("TRBC1*01")[1:80],
        "alpha": joined("TRAV29/DV5*01", "CC", "TRAJ33*01") + bases("TRAC*01")[1:80],
        "delta": joined("TRAV29/DV5*01", "CC" + D3, "TRDJ1*01") + bases("TRDC*01")[1:80],
        "gamma": joined("TRGV9*01", "CC", "TRGJP*01"),
        "two ds": joined("TRDV1*01", "AAC" + D2 + "GCG" + D3 + "CC", "TRDJ3*01"),
        "v-d": bases("TRDV2*01")[:-3] + "CC" + D3[2:] + AFTER_D,
        "d-j": reverse_complement(BEFORE_D + D2[:7] + "AAG" + bases("TRDJ1*01")[4:]),
        "d-d": BEFORE_D + D2[:7] + "AAG" + D3[2:] + AFTER_D,
        "unjoined": BEFORE_D + D3 + AFTER_D,
        "heavy": HEAVY,
        "kappa": KAPPA,
    }
    return dict(zip(reads, annotate(*reads.values()).rows(named=True), strict=True))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("beta", ("TRB", "TRBV9*01", "TRBD1*01", "TRBJ1-3*01", "TRBC1")),
        ("alpha", ("TRA", "TRAV29/DV5*01", None, "TRAJ33*01", "TRAC")),
        ("delta", ("TRD", "TRAV29/DV5*01", "TRDD3*01", "TRDJ1*01", "TRDC")),
        ("gamma", ("TRG", "TRGV9*01", None, "TRGJP*01", None)),
        ("heavy", ("IGH", "IGHV3-23*01", "IGHD3-22*01", "IGHJ4*02", None)),
    ],
)
def test_each_locus_gets_its_own_genes(found, name, expected):
    calls = (found[name][column] for column in ("locus", "v_call", "d_call", "j_call", "c_call"))
    assert tuple(call and call.split(",")[0] for call in calls) == expected
    assert found[name]["productive"]
    assert found[name]["d2_call"] is None


def test_two_ds_are_called_in_their_order(found):
    row = found["two ds"]
    assert (row["d_call"], row["d2_call"], row["np2"]) == ("TRDD2*01", "TRDD3*01", "GCG")
    assert row["sequence"][row["d2_sequence_start"] - 1 : row["d2_sequence_end"]] == D3
    assert row["d2_sequence_end"] + row["np3_length"] + 1 == row["j_sequence_start"]
    assert row["junction_aa"].endswith("QMFF")


@pytest.mark.parametrize(
    ("name", "failure"),
    [(kind, f"incomplete {kind.upper()} join") for kind in ("v-d", "d-j", "d-d")]
    + [("unjoined", "no V gene")],
)
def test_an_incomplete_join_is_named_and_has_no_junction(found, name, failure):
    assert (found[name]["failure"], found[name]["junction"], found[name]["j_call"]) == (failure, None, None)


@pytest.mark.parametrize("germlines", ["human", "mouse"])
def test_simulated_reads_of_every_locus_get_their_locus_and_junction(germlines):
    loci = ",".join(ANTIBODY_LOCI + T_CELL_LOCI)
    drawn = clonaire.simulate(protocol="unrelated", reads=350, locus=loci, germlines=germlines)
    table, is_t_cell = clonaire.annotate(drawn.reads, germlines=germlines), pl.col("locus").is_in(T_CELL_LOCI)
    assert table["locus"].equals(drawn.truth["locus"])
    assert drawn.truth.filter(is_t_cell)["mutations"].max() == 0
    assert table.filter(is_t_cell)["junction"].equals(drawn.truth.filter(is_t_cell)["junction"])


def test_a_reference_of_one_kind_gives_the_other_kind_no_call():
    for ours, theirs in ((ANTIBODY_LOCI, T_CELL_LOCI), (T_CELL_LOCI, ANTIBODY_LOCI)):
        reads = clonaire.simulate(protocol="unrelated", reads=400, locus=",".join(theirs)).reads
        assert clonaire.annotate(reads, germlines=of_loci(HUMAN, ours))["v_call"].count() == 0


def test_the_simulator_refuses_to_hypermutate_t_cells():
    with pytest.raises(UsageError, match="do not hypermutate"):
        clonaire.simulate(locus="TRB", mutation_rate=0.1)


def test_a_model_without_the_t_cell_loci_still_opens(tmp_path):
    model = load_model()
    save_model(replace(model, loci={name: model.loci[name] for name in ANTIBODY_LOCI}), tmp_path / "old.json")
    assert load_model(tmp_path / "old.json").loci["TRA"].without_d == 1


def test_a_build_recognises_nameless_t_cell_genes(tmp_path):
    given = {"v": ["TRBV9*01", "TRBV2*01"], "d": ["TRBD1*01"], "j": ["TRBJ1-3*01"]}
    for segment, names in given.items():
        text = "".join(f">{segment}{number}\n{bases(name)}\n" for number, name in enumerate(names))
        (tmp_path / segment).write_text(text)
    built = clonaire.build_germlines(**{segment: tmp_path / segment for segment in given})
    assert {allele.locus for allele in built.v + built.d + built.j} == {"TRB"}
    assert built.by_name["v0"].gapped == HUMAN.by_name["TRBV9*01"].gapped


def test_a_word_that_starts_like_a_locus_names_none():
    assert [locus_of(name) for name in ("transcript1", "TRAV1-2*01", "TRDC")] == [None, "TRA", "TRD"]
