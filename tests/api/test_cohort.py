import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import clonaire
from clonaire.cli.main import main
from clonaire.formats.tables import read_table, write_table
from clonaire.model.silent import SILENT_MODEL

ARMS = {f"S{number}": ("treated", "control")[number % 2 == 0] for number in range(1, 7)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    clonaire.simulate(folder / "sim", protocol="study", locus="IGH", subjects=6, timepoints=1, reads=900)
    sheet = read_table(folder / "sim.samples.tsv")
    subject = next(name for name in sheet.columns if name.startswith("subject"))
    write_table(sheet.with_columns(Arm=pl.col(subject).replace(ARMS)), folder / "sheet.tsv")
    main(
        [
            "run",
            str(folder / "sheet.tsv"),
            "--by",
            "arm",
            "--threads",
            "1",
            "--quiet",
            "-o",
            str(folder / "out"),
        ]
    )
    return folder


def test_a_run_compares_groups_in_the_order_of_its_sheet(folder):
    groups = read_table(folder / "out" / "stats" / "groups.tsv")
    tested = groups.drop_nulls("q_value")
    assert set(tested["by", "group_a", "group_b", "subjects_a"].rows()) == {
        ("arm", "treated", "control", "3")
    }
    assert {"v_family", "j_gene", "isotype", "mutation", "cdr3_length", "diversity", "selection"} <= set(
        tested["measure"]
    )
    clonaire.stats(folder / "out", folder / "again", by="arm")
    for path in (folder / "out" / "stats").iterdir():
        assert (folder / "again" / path.name).read_bytes() == path.read_bytes()


def test_groups_come_from_the_table_or_from_a_sheet_of_samples_or_of_subjects(folder):
    rows = read_table(folder / "out" / "rearrangements.tsv")
    expected = clonaire.stats(rows, by="Arm").groups
    sheet = rows["sample_id", "subject_id", "Arm"].unique().sort("Arm")
    bare = rows.drop("Arm")
    assert expected["q_value"].count()
    assert_frame_equal(clonaire.stats(bare.drop("subject_id"), samples=sheet, by="Arm").groups, expected)
    assert_frame_equal(clonaire.stats(bare, samples=sheet.drop("sample_id"), by="Arm").groups, expected)
    unknown = clonaire.stats(rows.drop("subject_id"), by="Arm")
    assert unknown.groups["q_value"].count() == 0
    assert any("Give each sample its subject_id" in note for note in unknown.notes)


def test_a_column_that_is_not_there_is_refused_before_any_work(folder):
    with pytest.raises(
        clonaire.UsageError, match=r"column named sex\. Add one, or give --by timepoint or Arm"
    ):
        clonaire.run(folder / "sheet.tsv", folder / "never", by="sex")
    assert not (folder / "never").exists()
    with pytest.raises(clonaire.UsageError, match="has no column named sex"):
        clonaire.stats(folder / "out", by="sex")


def test_another_neutral_model_gives_another_sigma(folder, tmp_path):
    """S5F leaves the cell of a 5-mer's own middle base empty."""
    table = pl.read_csv(SILENT_MODEL, separator="\t").with_columns(pl.col(*"ACGT").replace(0, None))
    table.write_csv(tmp_path / "same.csv", null_value="NA")
    table.with_columns(Mutability=1).write_csv(tmp_path / "flat.csv")
    own, same, flat = (
        clonaire.stats(folder / "out", model=model).selection.filter(region="CDR")["sigma"]
        for model in (None, tmp_path / "same.csv", tmp_path / "flat.csv")
    )
    assert own.equals(same)
    assert (flat > own + 0.2).all()  # The CDRs are full of hot spots.


def test_the_program_loads_scipy_for_groups(folder):
    command = [sys.executable, "-m", "clonaire", "stats", folder / "out", "--by", "arm", "-o", folder / "own"]
    assert "Differences by arm" in subprocess.run(command, check=True, capture_output=True, text=True).stderr


def test_generation_probability():
    rows = pl.DataFrame(
        {"v_call": "IGHV3-23", "j_call": "IGHJ4*02", "junction_aa": ["CAKDYW", "CWMHCW", None]}
    )
    plain, odd, none = clonaire.generation_probability(rows)
    assert plain > 1e6 * odd > 0
    assert none is None
