"""A run that is killed, interrupted or short of disk leaves nothing that looks finished, and goes on."""

import resource
import shutil
import signal
import subprocess
import time

import pytest
from folders import CLONAIRE, results
from reads import HEAVY, KAPPA

import clonaire
from clonaire.formats.reads import open_reads
from clonaire.runtime.parts import Parts
from clonaire.study import annotating, grouping, stages
from clonaire.study.folder import locked


@pytest.fixture(scope="module")
def reads(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reads")
    clonaire.simulate(folder / "s", protocol="unrelated", reads=26_000, seed=5)
    clonaire.run(folder / "s.fasta", folder / "whole")
    return folder / "s.fasta"


def visible(folder):
    return [path.name for path in folder.glob("[!.]*")]


def resume(reads, out, monkeypatch):
    """The number of batches that had to be annotated."""
    batches, annotate = [], annotating._annotate
    monkeypatch.setattr(annotating, "_annotate", lambda *task: batches.append(1) or annotate(*task))
    clonaire.run(reads, out)
    assert results(out) == results(reads.with_name("whole"))
    return len(batches)


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)]
)
def test_a_stopped_run_resumes(reads, tmp_path, monkeypatch, stop, code):
    command = [*CLONAIRE, "run", reads, "-o", tmp_path, "--threads", "1"]
    # A shell's background job starts with Ctrl-C ignored.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not (tmp_path / ".partial/work/alleles/1.arrow").exists():
            time.sleep(0.01)
        process.send_signal(stop)
    assert (process.returncode, visible(tmp_path)) == (code, [])
    assert resume(reads, tmp_path, monkeypatch) <= len(list(open_reads(reads)())) - 2


def test_a_run_resumes_when_there_is_room_again(reads, tmp_path, monkeypatch):
    room = (reads.with_name("whole") / "rearrangements.tsv").stat().st_size - 1000
    ended = subprocess.run(
        [*CLONAIRE, "run", reads, "-o", tmp_path],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, visible(tmp_path)) == (1, [])
    assert ended.stderr.endswith("free space.\n")
    resume(reads, tmp_path, monkeypatch)


def test_a_run_with_parquet_tables_resumes_when_there_is_room_again(reads, tmp_path, monkeypatch):
    whole = clonaire.run(reads, tmp_path / "whole", tables="parquet").folder
    room = (whole / "rearrangements.parquet").stat().st_size - 1000
    ended = subprocess.run(
        [*CLONAIRE, "run", reads, "-o", tmp_path / "out", "--tables", "parquet"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, visible(tmp_path / "out")) == (1, [])
    assert ended.stderr.endswith("free space.\n")
    monkeypatch.delattr(annotating, "_annotate")
    assert results(clonaire.run(reads, tmp_path / "out", tables="parquet").folder) == results(whole)


def test_subjects_that_were_finished_are_kept(reads, tmp_path, monkeypatch):
    interrupt(monkeypatch, stages, "write_stats", reads, tmp_path)
    monkeypatch.delattr(grouping, "find_clones")
    assert resume(reads, tmp_path, monkeypatch) == 0


@pytest.mark.parametrize(("before", "after"), [("tsv", "parquet"), ("parquet", "tsv")])
def test_a_stopped_run_goes_on_with_other_tables(one, tmp_path, monkeypatch, before, after):
    whole = clonaire.run(one, tmp_path / "whole", tables=after).folder
    interrupt(monkeypatch, stages, "write_stats", one, tmp_path / "out", tables=before)
    monkeypatch.delattr(annotating, "_annotate")
    out = clonaire.run(one, tmp_path / "out", tables=after).folder
    assert results(out) == results(whole)
    assert clonaire.select(out).equals(clonaire.select(whole))
    assert (out / "store/rows").is_dir() == (after == "tsv")


def interrupt(monkeypatch, owner, name, *arguments, after=0, **options):
    original, calls = getattr(owner, name), iter(range(after))

    def then_stop(*given):
        original(*given)
        if next(calls, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, then_stop)
        with pytest.raises(KeyboardInterrupt):
            clonaire.run(*arguments, **options)


@pytest.fixture
def one(tmp_path):
    (tmp_path / "r.fa").write_text(f">a\n{HEAVY}\n")
    return tmp_path / "r.fa"


def test_a_run_stopped_while_publishing_has_no_record_and_needs_no_force(one, tmp_path, monkeypatch):
    interrupt(monkeypatch, shutil, "move", one, tmp_path / "out", after=4)
    assert visible(tmp_path / "out")
    assert "run.json" not in visible(tmp_path / "out")
    assert clonaire.run(one, tmp_path / "out").lineage_count == 1


def test_a_stopped_run_leaves_earlier_results_whole_and_protected(one, tmp_path, monkeypatch):
    clonaire.run(one, tmp_path / "out")
    before = results(tmp_path / "out")
    interrupt(monkeypatch, Parts, "write", one, tmp_path / "out", force=True)
    assert before.items() <= results(tmp_path / "out").items()
    with pytest.raises(clonaire.UsageError, match="--force"):
        clonaire.run(one, tmp_path / "out")


def test_other_input_or_settings_reuse_nothing(one, tmp_path, monkeypatch):
    interrupt(monkeypatch, Parts, "write", one, tmp_path / "a")
    one.write_text(f">a\n{KAPPA}\n")
    assert clonaire.run(one, tmp_path / "a").lineages["locus"].to_list() == ["IGK"]
    interrupt(monkeypatch, Parts, "write", one, tmp_path / "b", germlines="mouse")
    clonaire.run(one, tmp_path / "b")
    assert results(tmp_path / "b") == results(tmp_path / "a")


def test_two_runs_cannot_write_one_folder(one, tmp_path):
    with locked(tmp_path / "out"):
        second = subprocess.run(
            [*CLONAIRE, "run", one, "-o", tmp_path / "out"], capture_output=True, text=True
        )
    assert second.returncode == 2
    assert "Another run is writing" in second.stderr
