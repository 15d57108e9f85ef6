"""Whatever a large study sends to disk, or does in slices, gives what a small one gets in memory."""

import numpy as np
import polars as pl
import pytest
from folders import results
from reads import HEAVY, mutate

import clonaire
from clonaire.formats.tables import read_table
from clonaire.kernels.jit import record_type, records
from clonaire.runtime.shelf import Shelf, take_any, write_box


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("study") / "s"
    clonaire.simulate(prefix, protocol="study", layout="bulk", reads=1500, seed=3)
    clonaire.run(f"{prefix}.samples.tsv", prefix.parent / "whole")
    return prefix.with_name("s.samples.tsv")


def test_small_slices_change_nothing(sheet, tmp_path, monkeypatch):
    for name, size in {
        "formats.reads.BATCH_SIZE": 150,
        "store.rows._LEAST_BLOCK": 200,
        "study.shards._SUBJECTS": 1,
        "study.learning._PARTS_A_TASK": 2,
        "study.buckets._BUCKET_ROWS": 200,
        "study.exporting._CELLS_A_TASK": 160,
        "clonality.grouping.likelihood.merging._CHUNK": 50,
        "clonality.grouping.likelihood.candidates._SLICE": 70,
        "clonality.grouping.likelihood.candidates._PAIRED": 90,
        "clonality.grouping.likelihood.pairs._PAIRS": (20, 60),
        "clonality.grouping.likelihood.pooling._MEMBERS": (20, 60),
        "api.run._LINEAGES_HELD": 0,
    }.items():
        monkeypatch.setattr(f"clonaire.{name}", size)
    result = clonaire.run(sheet, tmp_path)
    assert results(tmp_path) == results(sheet.with_name("whole"))
    assert result.lineages["clone_id"].to_list() == list(range(1, result.lineage_count + 1))


@pytest.mark.parametrize("layout", ["bulk", "cells"])
def test_the_report_of_a_run_is_that_of_its_folder(layout, tmp_path, monkeypatch):
    monkeypatch.setattr("clonaire.formats.reads.BATCH_SIZE", 150)
    monkeypatch.setattr("clonaire.store.rows._LEAST_BLOCK", 400)
    clonaire.simulate(tmp_path / "s", protocol="study", layout=layout, reads=1500, seed=3)
    out = clonaire.run(tmp_path / "s.samples.tsv", tmp_path / "out").folder
    clonaire.report(out, out / "again.html")
    assert (out / "again.html").read_bytes() == (out / "report.html").read_bytes()


def test_a_count_past_the_limit_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.delattr("clonaire.study.learning.fit_caller")
    (tmp_path / "a.fasta").write_text(f">a|DUPCOUNT=2\n{HEAVY}\n>b|DUPCOUNT=2000000000\n{HEAVY}\n")
    with pytest.raises(clonaire.InputError, match=r"a\.fasta, row 2: duplicate_count is '2000000000'"):
        clonaire.run(tmp_path / "a.fasta", tmp_path / "out")


def test_a_large_lineage_is_described_whole_and_its_tree_counts_what_it_leaves_out(tmp_path, monkeypatch):
    clonaire.simulate(tmp_path / "s", protocol="lineage", reads=500, seed=2)
    clonaire.run(tmp_path / "s.fasta", tmp_path / "whole")
    monkeypatch.setattr("clonaire.study.buckets.LARGE", 140)
    clonaire.run(tmp_path / "s.fasta", tmp_path / "thinned")
    whole, thinned = results(tmp_path / "whole"), results(tmp_path / "thinned")
    for name in ("rearrangements.tsv", "lineages.tsv", "samples.tsv", "trees/ancestors.tsv"):
        assert thinned[name] == whole[name]
    tree = pl.read_csv(thinned["trees/trees.tsv"], separator="\t").row(0, named=True)
    assert (tree["sequences"], tree["left_out"]) == (140, 360)


def table(path, **columns):
    pl.DataFrame(columns).write_csv(path, separator="\t")
    return path


def test_a_subject_in_two_tables_is_one_and_so_is_its_sample(tmp_path):
    reads = {name: [mutate(HEAVY, 0.02, seed) for seed in (0, own)] for own, name in enumerate("QR", 1)}
    tables = [
        table(tmp_path / f"{name}.tsv", sequence=reads[name], subject_id=["P", name], sample_id="day0")
        for name in "QR"
    ]
    result = clonaire.run(tables, tmp_path / "out")
    assert read_table(tmp_path / "out/rearrangements.tsv")["clone_id"].to_list() == ["1", "2", "1", "3"]
    assert result.samples.select("subject_id", "reads", "lineages").rows() == [
        ("P", 2, 1),
        ("Q", 1, 1),
        ("R", 1, 1),
    ]
    assert result.lineages["share_day0"].to_list() == [1, 1, 1]


def test_rows_with_calls_alone_keep_them_among_rows_with_sequences(tmp_path):
    calls = (
        clonaire.annotate(pl.DataFrame({"sequence": [HEAVY]}))
        .select("v_call", "j_call", "junction")
        .row(0, named=True)
    )
    given = table(
        tmp_path / "t.tsv", sequence=[None, HEAVY, None], key="k", _reads="r", ancestor_junction="a", **calls
    )
    result = clonaire.run(given, tmp_path / "out")
    rows = read_table(tmp_path / "out/rearrangements.tsv")
    assert rows.select(*calls, "clone_id", "key", "_reads").unique().rows() == [
        (*calls.values(), "1", "k", "r")
    ]
    assert rows["productive"].to_list() == [None, "T", None]
    assert result.samples.select("productive", "not_productive", "productive_not_stated").row(0) == (1, 0, 2)


def test_calls_of_another_species_and_idle_options_are_refused(tmp_path):
    given = table(
        tmp_path / "t.tsv", v_call=["IGHV99-1*01"], j_call="IGHJ2*01", junction="TGTGCTAGATACTACTTTGACTACTGG"
    )
    with pytest.raises(clonaire.InputError, match="--germlines"):
        clonaire.run(given, tmp_path / "out")
    with pytest.raises(clonaire.UsageError, match="--umi is for raw reads"):
        clonaire.run(given, tmp_path / "out", umi="NNNNNNNN")
    assert not (tmp_path / "out").exists()


def test_rows_carry_what_the_sheet_says_of_their_sample(sheet):
    columns = ["sample_id", "timepoint"]
    rows, samples = (
        read_table(sheet.with_name("whole") / f"{name}.tsv") for name in ("rearrangements", "samples")
    )
    assert rows[columns].unique(maintain_order=True).equals(samples[columns])


def test_a_shelf_gives_back_what_it_got(tmp_path):
    rng, kept = np.random.default_rng(1), records(record_type(value=np.int64), 30_000)
    kept.value, rows = rng.integers(1 << 60, size=kept.size), rng.integers(kept.size, size=5000)
    boxes = [write_box(tmp_path / str(at), own) for at, own in enumerate(np.split(kept, [777, 777, 20_000]))]
    shelf = Shelf(kept.dtype, tuple(boxes[:2])).plus(boxes[2:])
    assert np.array_equal(take_any(shelf.take, rows).value, kept.value[rows])
