"""Choosing each subject's bundled set, and flagging the reads of another species."""

import json

import polars as pl
import pytest
from reads import HUMAN, annotate, random_bases, reverse_complement

import clonaire
from clonaire.annotation.species.choice import better_germlines
from clonaire.annotation.species.fit import bundled


def reads_of(name, count=40, rate=0.04, locus="IGH"):
    made = clonaire.simulate(
        protocol="unrelated", germlines=name, reads=count, mutation_rate=rate, locus=locus
    )
    return made.reads["sequence"]


@pytest.mark.parametrize("name", ["mouse", "mouse-cast", "rhesus", "rabbit", "rat", "dog", "alpaca", "trout"])
def test_each_species_is_found_on_either_strand_and_among_junk(name):
    reads = [*map(reverse_complement, reads_of(name)), *(random_bases(500, seed) for seed in range(60))]
    assert better_germlines(pl.Series(reads), HUMAN) == name


def test_human_reads_stay_human_however_mutated():
    reads = reads_of("human", 60, rate=0.3)
    assert {
        better_germlines(sample, HUMAN)
        for sample in (reads, reads[:0], *(reads[n : n + 1] for n in range(60)))
    } == {None}


def test_a_read_of_another_species_is_flagged():
    for own, other in (("human", "mouse"), ("mouse", "human")):
        table = annotate(*reads_of(own, 20, rate=0.12), *reads_of(other, 5))
        is_flagged = table["flags"].str.contains("other species").fill_null(False)
        assert is_flagged.to_list() == [False] * 20 + [True] * 5


def test_a_locus_that_the_set_lacks_is_listed_and_is_no_other_species():
    assert clonaire.list_germlines().filter(name="rat")["lacks"].item() == "IGK,TRA,TRB,TRD,TRG"
    table = annotate(*reads_of("mouse", 5, locus="IGK"), germlines="rat").filter(pl.col("v_call").is_null())
    assert table.height
    assert table["flags"].null_count() == table.height


def test_each_subject_of_a_run_gets_its_own_set(tmp_path):
    sets = {"a": "rabbit", "b": "human", "c": "rabbit"}
    rows = pl.concat(
        reads_of(name, 20).to_frame().with_columns(subject_id=pl.lit(subject), sample_id=pl.lit(subject))
        for subject, name in sets.items()
    )
    rows.with_row_index("sequence_id").write_csv(tmp_path / "reads.tsv", separator="\t")
    run = clonaire.run(tmp_path / "reads.tsv", tmp_path / "out", threads=1)
    settings = json.loads((tmp_path / "out/run.json").read_bytes())["settings"]
    assert run.germlines == settings["subject_germlines"] == sets
    assert settings["germlines"] == "rabbit"
    picked = clonaire.pick(tmp_path / "out", top=60, threads=1)
    assert set(picked["subject_id"]) == set(sets)
    table = pl.read_csv(tmp_path / "out/rearrangements.tsv", separator="\t", infer_schema=False)
    for subject, call in table.select("subject_id", "v_call").rows():
        assert call.split(",")[0] in bundled(sets[subject]).by_name
