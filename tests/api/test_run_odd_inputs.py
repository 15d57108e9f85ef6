import json
from datetime import timedelta

import polars as pl
import pytest
from reads import HEAVY, KAPPA

import clonaire
from clonaire.formats.tables import read_table
from clonaire.study import learning

CALLS = {"v_call": "IGHV3-23*01", "j_call": "IGHJ4*02", "junction": "TGTGCGAGAGATCGGGGCTACTTTGACTACTGG"}


def parquet(path, **columns):
    pl.DataFrame(columns).with_row_index("sequence_id").write_parquet(path)
    return path


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"sequence": HEAVY, "tags": [["a"]]}, "t.parquet: tags is a List"),
        ({"sequence": HEAVY, "wait": [timedelta(1)]}, "t.parquet: wait is a Duration"),
        ({"sequence": HEAVY, "duplicate_count": [1, 2 * 10**9]}, "t.parquet, row 2: duplicate_count"),
        ({"sequence": HEAVY, "c_call": "IGHM", "c_candidates": ["x"]}, "t.parquet, row 1: c_candidates"),
        ({**CALLS, "v_placement": ["x"]}, "t.parquet, row 1: v_placement"),
        ({**CALLS, "v_call": ["IGHV99-1*01"]}, "--germlines"),
    ],
)
def test_faults_show_before_any_work(tmp_path, monkeypatch, columns, message):
    monkeypatch.setattr(learning, "fit_caller", lambda *_: pytest.fail("The work has begun."))
    with pytest.raises(clonaire.InputError, match=message):
        clonaire.run(parquet(tmp_path / "t.parquet", **columns), tmp_path / "out")


def test_a_column_that_is_replaced_may_hold_anything(tmp_path):
    given = parquet(tmp_path / "t.parquet", sequence=[HEAVY], v_placement="x")
    assert clonaire.run(given, tmp_path / "out").lineages["v_placement"][0].endswith(":1.000")


def test_blank_cell_ids_stay_bulk_beside_another_input(tmp_path):
    inputs = [parquet(tmp_path / f"{name}.parquet", sequence=HEAVY, cell_id=["", " ", "1"]) for name in "ab"]
    result = clonaire.run(inputs, tmp_path / "out")
    assert sorted(result.cells["cell_id"]) == ["a_1", "b_1"]
    assert result.samples["copies"].to_list() == [3, 3]


def test_tables_of_one_sample_share_its_cells_and_subjects_do_not(tmp_path):
    inputs = [
        parquet(tmp_path / f"{name}.parquet", sequence=[read], cell_id="1", sample_id="s", subject_id=subject)
        for name, read, subject in (("h", HEAVY, "P"), ("k", KAPPA, "P"), ("other", HEAVY, "Q"))
    ]
    cells = clonaire.run(inputs, tmp_path / "out").cells
    assert sorted(cells.select("cell_id", "light_chains").rows()) == [("P_s_1", 1), ("Q_s_1", 0)]


def test_names_are_as_they_will_be_written_and_flags_have_many_spellings(tmp_path):
    given = parquet(
        tmp_path / "t.parquet", **CALLS, sample_id=["x\ny", "x y", "x\ty"], productive=["yes", "1", "no"]
    )
    samples = clonaire.run(given, tmp_path / "out").samples
    assert samples.select("sample_id", "productive", "not_productive").rows() == [("x y", 2, 1)]


def test_a_sheet_fills_gaps_and_keeps_columns_that_have_our_names(tmp_path):
    parquet(tmp_path / "t.parquet", sequence=[HEAVY], timepoint=0, arm="own")
    (tmp_path / "a.fa").write_text(f">a\n{HEAVY}\n")
    (tmp_path / "s.csv").write_text(
        "sample,file,timepoint,arm,reads,original_reads\nA,t.parquet,7,v,x,y\nA,a.fa,7,v,x,y\n"
    )
    samples = clonaire.run(tmp_path / "s.csv", tmp_path / "out").samples
    assert samples.select("reads", "original_original_reads", "original_reads").row(0) == (2, "x", "y")
    rows = read_table(tmp_path / "out/rearrangements.tsv")
    assert rows.select("timepoint", "arm").rows() == [("0", "own"), ("7", "v")]


def test_force_clears_the_folders_of_another_kind_of_run(tmp_path):
    given, out = parquet(tmp_path / "t.parquet", sequence=[HEAVY]), tmp_path / "out"
    clonaire.run(given, out, protocol="cll")
    (out / "trees/notes.txt").touch()
    clonaire.run(given, out, force=True)
    assert not (out / "cll").exists()
    assert (out / "trees/notes.txt").exists()


def test_primers_are_recorded_as_an_input(tmp_path):
    reads, primers = tmp_path / "a.fq", tmp_path / "primers.fa"
    reads.write_text(f"@a\n{HEAVY}\n+\n{'I' * len(HEAVY)}\n")
    primers.write_text(f">p\n{HEAVY[:20]}\n")
    record = json.loads(
        (clonaire.run(reads, tmp_path / "out", primers=primers).folder / "run.json").read_text()
    )
    assert [one["path"] for one in record["inputs"]] == [str(reads), str(primers)]
