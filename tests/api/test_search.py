import numpy as np
import polars as pl
import pytest
from reads import HEAVY, JUNCTION, KAPPA, J, V, bases, mutate, random_bases, reverse_complement

import clonaire
from clonaire.cli.main import main
from clonaire.clonality.relatives import sieve
from clonaire.formats.tables import write_table

INSERT = random_bases(30, 5)
FOUNDER = V + INSERT + J


def frame(**sequences):
    return pl.DataFrame({"sequence_id": list(sequences), "sequence": list(sequences.values())})


def drifted(steps):
    """Each step changes three more bases between V and J."""
    changed = INSERT.translate(str.maketrans("ACGT", "CGTA"))
    order = np.random.default_rng(0).permutation(30)[: 3 * steps]
    return V + "".join((changed if at in order else INSERT)[at] for at in range(30)) + J


@pytest.fixture(scope="module")
def table():
    strangers = clonaire.simulate(protocol="unrelated", reads=1500).reads.select("sequence_id", "sequence")
    family = frame(**{f"kin{step}": drifted(step) for step in range(6)}, junk=random_bases(400))
    return clonaire.annotate(pl.concat([strangers, family]))


def hits(table, seed=FOUNDER, **options):
    return clonaire.search(table, seeds=frame(seed=seed), **options).hits


KIN = [f"kin{step}" for step in range(6)]


def test_distant_relatives_are_reached_through_intermediates(table):
    found = hits(table)
    assert found["sequence_id"].to_list() == KIN
    assert (found["steps"][0], found["via"][0], set(found["seed"])) == (1, None, {"seed"})
    assert found["steps"][-1] > 1
    assert found["via"][-1] in KIN
    assert hits(table.filter(~pl.col("sequence_id").is_in(KIN[:-1]))).is_empty()


def test_the_order_of_rows_the_threads_and_the_seeds_strand_change_nothing(table):
    assert hits(table.reverse(), reverse_complement(FOUNDER), threads=1).reverse().equals(hits(table))


def test_identity_and_divergence_are_plain_counts(table):
    read = mutate(V[:280], 10 / 280) + FOUNDER[280:]
    (hit,) = hits(clonaire.annotate(frame(read=read))).to_dicts()
    assert hit["seed_identity"] == pytest.approx(1 - 10 / (len(FOUNDER) - 16), abs=1e-4)
    assert hit["germline_divergence"] == pytest.approx(10 / 285, abs=1e-4)


def test_identity_aligns_genes_of_unequal_length():
    tail = V[285:] + random_bases(60, 1) + J
    found = hits(clonaire.annotate(frame(chimera=bases("IGHV3-53*01")[:282] + tail)), V[:285] + tail)
    assert 0.9 < found["seed_identity"].item() < 0.98


def test_a_hit_of_two_seeds_has_one_row(table):
    found = clonaire.search(table, seeds=frame(near=drifted(1), exact=FOUNDER, other=KAPPA))
    assert found.hits["sequence_id"].to_list() == KIN
    assert found.hits.select("seed", "other_seeds").row(0) == ("exact", "near")
    assert found.seeds["relatives"][-1] == 0


def test_other_subjects_have_no_relatives_but_may_converge(table):
    silent = FOUNDER.replace("TACTTTGACTAC", "TATTTCGATTAT")
    other = clonaire.annotate(frame(alike=silent, unlike=HEAVY)).with_columns(subject_id=pl.lit("B"))
    both = pl.concat([table.with_columns(subject_id=pl.lit("A")), other])
    assert hits(both)["sequence_id"].to_list() == KIN
    assert hits(both, convergent=True).select("sequence_id", "relation").row(-1) == ("alike", "convergent")
    assert hits(both, subject="B")["sequence_id"].to_list() == ["alike"]
    assert set(hits(both, subject="C", convergent=True)["relation"]) == {"convergent"}
    with pytest.raises(clonaire.UsageError, match="no subject_id 'C'"):
        hits(both, subject="C")


def test_convergence_needs_no_likeness_of_bases():
    seed = V + "A" + "TCTCGTCTT" * 4 + J[3:]
    other = clonaire.annotate(frame(twin=V + "A" + "AGCAGATTA" * 4 + J[3:]))
    assert hits(other, seed).is_empty()
    assert hits(other, seed, convergent=True).select("relation", "cdr3_identity").rows() == [
        ("convergent", 1.0)
    ]


@pytest.mark.parametrize("columns", [["sequence"], ["v_call", "j_call", "junction"], ["sequence_alignment"]])
def test_tables_with_few_columns(table, columns):
    assert KIN[:2] == hits(table.select("sequence_id", *columns))["sequence_id"].to_list()[:2]


def test_a_hit_keeps_the_flags_of_its_row(table):
    flagged = table.with_columns(flags=pl.when(sequence_id=pl.lit("kin1")).then(pl.lit("chimera")))
    assert hits(flagged)["flags"].to_list()[:3] == [None, "chimera", None]


def test_a_seed_that_is_no_antibody_gets_a_plain_answer(table, tmp_path, caplog, capsys):
    write_table(table, tmp_path / "t.tsv")
    (tmp_path / "s.fasta").write_text(f">gfp\n{random_bases(700, 3)}\n>gene\n{V}\n")
    main(["search", f"{tmp_path}/t.tsv", "--seeds", f"{tmp_path}/s.fasta", "-o", f"{tmp_path}/o.tsv"])
    assert "Seed gfp was left out" in caplog.text
    assert "Seed gene was left out" in caplog.text
    assert "Relatives: 0, of 0 of 2 seeds." in capsys.readouterr().err
    assert (tmp_path / "o.tsv").read_text().split() == hits(table).columns


def test_an_empty_table_has_no_hits(table):
    assert hits(table.clear(), convergent=True).schema == hits(table).schema


def test_bad_input_is_named(table):
    with pytest.raises(clonaire.InputError, match="two seeds named a"):
        clonaire.search(table, seeds=pl.concat([frame(a=HEAVY)] * 2))
    with pytest.raises(clonaire.InputError, match="no column named sequence"):
        hits(table.select("v_call"))
    with pytest.raises(clonaire.InputError, match="bad: `sequence` holds more than bases"):
        hits(frame(good=HEAVY, bad="hello!"))


def test_the_sieve_passes_what_a_plain_count_does(monkeypatch):
    monkeypatch.setattr(sieve, "AT_LEAST", 1)
    rng, junctions = np.random.default_rng(1), [JUNCTION]
    for seed in range(500):
        at, junction = rng.integers(6, 30), mutate(JUNCTION, rng.uniform(0, 0.7), seed)
        junctions.append(junction[:at] + junction[at + rng.choice([0, 0, 3, 6]) :])
    genes = ["IGHV3-23*01", *rng.choice(["IGHV3-23*04", "IGHV3-7*01", "IGHV1-2*02", "IGKV3-20*01"], 500)]

    def passes(gene, junction):
        gap, ours, theirs = len(JUNCTION) - len(junction), JUNCTION[6:-6], junction[6:-6]
        scores = [
            sum(1 if a == b else -1 for a, b in zip(ours[:at] + ours[at + gap :], theirs, strict=False))
            for at in range(0, 64, 8)
        ]
        kinship = {"IGHV3-2": 8, "IGHV3-7": 0, "IGHV1-2": -6, "IGKV3-2": -1000}[gene[:7]]
        return max(scores) + kinship - (6 + gap // 3) * (gap > 0) >= 4

    expected = [row for row in range(501) if passes(genes[row], junctions[row])]
    outlines = sieve.outline(pl.Series(genes), pl.Series(junctions))
    assert sieve.sift(0, outlines, np.ones(501, bool)).tolist() == expected
    assert 100 < len(expected) < 400


def test_cap256_is_found_in_another_donors_reads(data):
    lineage, others = (
        clonaire.annotate(data / f"human/{name}.fasta.gz") for name in ("cap256_vrc26", "bulk454")
    )
    mixed = pl.concat([lineage, others], how="diagonal")
    found = clonaire.search(mixed, seeds=data / "human/cap256_vrc26_mabs.fasta.gz").hits["sequence_id"]
    assert set(found) <= set(lineage["sequence_id"])
    assert found.len() >= 0.95 * 297
