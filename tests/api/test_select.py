import csv
import gzip
import json

import polars as pl
import pytest
from reads import HEAVY, KAPPA, J, V, bases, mutate, reverse_complement

import clonaire
from clonaire.cli.main import main
from clonaire.formats.tables import write_table

ROWS = pl.DataFrame(
    [
        ("a", "1", "s1", "IGHV3-23*01", "IGHJ4*02", "IGHG1", "CARDYW", "T", "0.99", "0.97", "5", None),
        ("b", "1", "s2", "IGHV3-2*01,IGHV1-69*01", "IGHJ6*01", "IGHM", "CAKDGW", "F", "0.5", "1", "9", "2"),
        ("=c", "2", "s2", "IGKV3-20*01", "IGKJ1*01", None, None, None, None, None, None, None),
    ],
    [
        "sequence_id",
        "clone_id",
        "sample_id",
        "v_call",
        "j_call",
        "c_call",
        "junction_aa",
        "productive",
        "v_probability",
        "v_identity",
        "duplicate_count",
        "umi_count",
    ],
    orient="row",
).with_columns(j_probability=pl.lit("1"), sequence=pl.lit("ACGT"))
OPEN = V + "AGGGGGG" + J[3:]  # In frame, with no stop.
WHOLE = OPEN[:-1]


@pytest.mark.parametrize(
    ("criteria", "expected"),
    [
        ({}, "a b =c"),
        ({"clones": [1]}, "a b"),
        ({"clones": "1", "samples": "s2"}, "b"),
        ({"genes": "IGHV3-2"}, "b"),
        ({"genes": "ighv3"}, "a b"),
        ({"genes": ["IGHV1-69*01", "IGKV3"]}, "b =c"),
        ({"genes": ["IGHV3", "IGHJ4"]}, "a"),
        ({"loci": "igk"}, "=c"),
        ({"isotypes": "IgG"}, "a"),
        ({"isotypes": ["IGHG2", "M"]}, "b"),
        ({"motif": "dxw$"}, "a b"),
        ({"motif": "A[KQ]D"}, "b"),
        ({"productive": True}, "a"),
        ({"min_support": 0.9}, "a"),
        ({"min_mutation": 0.03}, "a"),
        ({"max_mutation": 0}, "b"),
        ({"min_count": 3}, "a"),
        ({"min_count": 1}, "a b =c"),
    ],
)
def test_filters(criteria, expected):
    assert clonaire.select(ROWS, **criteria)["sequence_id"].to_list() == expected.split()


def test_identity_may_be_in_per_cent():
    rows = ROWS.with_columns(v_identity=pl.Series([97, 100, None]))
    assert clonaire.select(rows, min_mutation=0.03)["sequence_id"].to_list() == ["a"]


@pytest.mark.parametrize(
    "criteria",
    [{"clones": "7"}, {"genes": "3-23"}, {"isotypes": "IgQ"}, {"motif": "C("}, {"min_mutation": 5}],
)
def test_a_mistyped_filter_is_refused(criteria):
    with pytest.raises(clonaire.UsageError):
        clonaire.select(ROWS, **criteria)


def test_a_filter_names_the_column_that_it_lacks():
    with pytest.raises(clonaire.InputError, match="no column named subject_id"):
        clonaire.select(ROWS, subjects="x")


def test_formats(tmp_path):
    write_table(ROWS, tmp_path / "t.tsv")
    for name in ("o.tsv", "o.json", "o.csv", "o.fasta.gz"):
        main(["select", f"{tmp_path}/t.tsv", "--id", "a", "--id", "=c", "-o", f"{tmp_path}/{name}"])
    lines = (tmp_path / "t.tsv").read_text().splitlines()
    assert (tmp_path / "o.tsv").read_text().splitlines() == [*lines[:2], lines[3]]
    first = json.loads((tmp_path / "o.json").read_text())[0]
    assert (first["productive"], first["duplicate_count"], first["v_identity"]) == (True, 5, 0.97)
    sheet = csv.reader((tmp_path / "o.csv").read_text("utf-8-sig").splitlines())
    assert [row[0] for row in sheet] == ["sequence_id", "a", "'=c"]
    assert gzip.decompress((tmp_path / "o.fasta.gz").read_bytes()) == b">a\nACGT\n>=c\nACGT\n"


def cells(*rows):
    reads = pl.DataFrame(rows, ["sequence_id", "cell_id", "clone_id", "sequence"], orient="row")
    return clonaire.annotate(reads.select("sequence")).with_columns(reads.drop("sequence"))


def regions(*sequences):
    return clonaire.select(pl.DataFrame({"sequence": sequences}), purpose="synthesis").to_dicts()


def test_missing_ends_are_filled_in_lower_case():
    whole, cut = regions("GGGTTTCCC" + OPEN, reverse_complement(OPEN[31:-9]))
    assert (whole["dna"], whole["filled_bases"], whole["notes"]) == (WHOLE, 0, None)
    assert whole["protein"].startswith("EVQLLESGG")
    assert whole["protein"].endswith("WGQGTLVTVSS")
    assert cut["dna"] == WHOLE[:31].lower() + WHOLE[31:-8] + WHOLE[-8:].lower()
    assert cut["protein"] == whole["protein"][:11].lower() + whole["protein"][11:-3] + "vss"
    assert cut["filled_bases"] == 39


def test_insertions_stay_and_deletions_stay_out():
    changed = WHOLE[:90] + "CCGCCG" + WHOLE[90:180] + WHOLE[183:]
    assert regions(changed)[0]["dna"] == changed


def test_a_mutated_end_of_j_is_kept():
    mutated = WHOLE[:-2] + "GT"
    assert regions(mutated + "G" + bases("IGHM*01")[:60])[0]["dna"] == mutated


def test_what_cannot_be_made_says_why():
    found = regions("ACGT" * 80, WHOLE[:99] + "TAA" + WHOLE[102:], WHOLE[:99] + "N" + WHOLE[100:])
    assert [row["notes"] for row in found] == ["no V gene", "stop codon", "unclear bases"]


def test_synthesis_pairs_the_chains_of_cells(tmp_path):
    table = cells(
        ("k", "x", "1", KAPPA), ("h", "x", "1", OPEN), ("k2", "x", "2", KAPPA), ("h2", "y", "1", OPEN)
    )
    table = table.with_columns(sample_id=pl.Series(["s1", "s1", "s2", "s1"]))
    pairs = clonaire.select(table, tmp_path / "o.faa", loci="IGH", purpose="synthesis")
    assert pairs.select("heavy_sequence_id", "light_sequence_id", "pairing").rows() == [
        ("h", "k", None),
        ("h2", None, "no light chain"),
    ]
    lines = (tmp_path / "o.faa").read_text().splitlines()
    assert [line.split()[0] for line in lines[::2]] == [">h", ">k", ">h2"]
    assert lines[3].startswith("EIVLTQ")
    assert lines[3].endswith("FGQGTKVEIK")


@pytest.mark.parametrize("purpose", ["dowser", "synthesis"])
def test_nothing_chosen_gives_no_rows(purpose):
    assert clonaire.select(cells(("h", "x", "1", OPEN)), motif="WWWW", purpose=purpose).is_empty()


def test_dowser_gets_one_germline_for_each_lineage_and_no_row_that_it_refuses(caplog):
    table = cells(
        ("a", None, "1", OPEN),
        ("a", None, "1", mutate(OPEN[:60], 0.02) + OPEN[60:-12]),
        ("stop", None, "1", OPEN[:99] + "TAA" + OPEN[102:]),
        ("longer", None, "1", V + "AGGGGGGGGG" + J[3:]),
        ("alone", None, None, HEAVY),
    )
    rows = clonaire.select(table, purpose="dowser")
    assert rows["sequence_id"].to_list() == ["a", "a_2"]
    (germline,) = set(rows["germline_alignment_d_mask"])
    assert set(rows["sequence_alignment"].str.len_bytes()) == {len(germline)}
    assert caplog.text.count("Rows left out for Dowser: 1 ") == 3


def test_dowser_gets_one_heavy_chain_for_each_cell_and_subgroups():
    other = bases("IGKV1-5*03")[:-2] + bases("IGKJ1*01")[1:]
    chains = {"w": (OPEN, other), "x": (OPEN, KAPPA), "y": (OPEN, KAPPA), "z": (OPEN, OPEN, KAPPA)}
    table = cells(
        *((f"{cell}{n}", cell, "1", read) for cell in chains for n, read in enumerate(chains[cell]))
    )
    rows = clonaire.select(table, purpose="dowser")
    assert dict(rows.select("sequence_id", "clone_subgroup").rows()) == {
        "w0": 2,
        "w1": 2,
        "x0": 1,
        "x1": 1,
        "y0": 1,
        "y1": 1,
    }


def test_only_antibodies_are_chains_of_a_cell():
    broken = KAPPA[:99] + "TAA" + KAPPA[102:]
    reads = {"h": OPEN, "k": KAPPA, "broken": broken, "junk": "ACGT" * 80}
    table = cells(*((name, "x", "1", read) for name, read in reads.items()))

    def pairs(**criteria):
        found = clonaire.select(table, purpose="synthesis", **criteria)
        return found.select("heavy_sequence_id", "light_sequence_id").rows()

    assert pairs() == [("h", "k"), ("h", "broken"), ("junk", None)]
    assert pairs(ids="h") == [("h", "k"), ("h", "broken")]
    assert pairs(productive=True) == [("h", "k")]
