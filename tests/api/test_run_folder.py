"""What a run's folder holds, what it may remove, and which tables count as its own."""

import json
import shutil

import pytest
from reads import HEAVY

import clonaire
from clonaire.germlines.store import INDEX, load_reference
from clonaire.runtime.parts import Parts
from clonaire.store.fits import Fits


@pytest.fixture
def read(tmp_path):
    (tmp_path / "r.fa").write_text(f">a\n{HEAVY}\n")
    return tmp_path / "r.fa"


@pytest.fixture(scope="module")
def alpaca(tmp_path_factory):
    stem = tmp_path_factory.mktemp("alpaca") / "alpaca"
    clonaire.simulate(stem, protocol="unrelated", germlines="alpaca", reads=40, mutation_rate=0.01)
    return stem.with_suffix(".fasta")


def test_the_folder_of_a_second_species_comes_and_goes(alpaca, read, tmp_path):
    shutil.copy(read, other := tmp_path / "s.fa")
    run = clonaire.run([read, other, alpaca], out := tmp_path / "out", threads=1)
    assert run.germlines == {"r": "human", "s": "human", "alpaca": "alpaca"}
    assert load_reference(out / "germlines/alpaca").name == "alpaca"
    clonaire.run(read, out, force=True, threads=1)
    assert not (out / "germlines/alpaca").exists()


def test_an_empty_sample_does_not_name_the_species_of_the_study(alpaca, tmp_path):
    (blank := tmp_path / "a_blank.fa").touch()
    clonaire.run([blank, alpaca], tmp_path / "out", threads=1)
    assert load_reference(tmp_path / "out/germlines").name == "alpaca"


def test_a_table_of_another_species_is_not_of_the_run_in_whose_folder_it_lies(alpaca, read, tmp_path):
    clonaire.run(read, out := tmp_path / "out", threads=1)
    rows = clonaire.annotate(alpaca, out=out / "other.tsv", germlines="alpaca", threads=1)
    ordered = clonaire.select(out / "other.tsv", purpose="synthesis", threads=1)
    assert set(ordered["v_call"]) <= set(rows["v_call"])


def test_a_record_leads_to_no_file_outside_the_folder(read, tmp_path):
    clonaire.run(read, out := tmp_path / "out", threads=1)
    (out / "link").symlink_to(tmp_path)
    (mine := tmp_path / "mine.txt").touch()
    record = json.loads((out / "run.json").read_text())
    record["files"] += ["link/mine.txt", "../mine.txt", str(mine), ".partial/results/run.json", 7, None]
    (out / "run.json").write_text(json.dumps(record))
    assert clonaire.run(read, out, force=True, threads=1).lineage_count == 1
    assert mine.exists()


def test_a_reference_that_was_half_saved_is_not_read(tmp_path):
    Fits(Parts(tmp_path)).save_references(["alpaca"])
    next(tmp_path.rglob(INDEX)).unlink()
    assert Fits(Parts(tmp_path)).reference("alpaca") == load_reference("alpaca")


def test_folders_can_be_compared(read, tmp_path):
    clonaire.run(read, out := tmp_path / "out", threads=1)
    figures = clonaire.compare(out, out / "rearrangements.tsv").figures
    assert (figures["reads"], figures["rows_missing"]) == (1, 0)
    with pytest.raises(clonaire.UsageError, match="is an input too"):
        clonaire.compare(out, out, out / "rearrangements.tsv", force=True)
