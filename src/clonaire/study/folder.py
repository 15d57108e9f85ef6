"""The folder of results. Its files appear together, when all are whole."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import STANDARD_STREAM, check_output, finished_file
from clonaire.formats.genealogies import TREE_FILES
from clonaire.germlines.store import check_folder
from clonaire.repertoire.summary import TABLES as STATS_TABLES
from clonaire.study.spool import Spool

RECORD, GERMLINES, TREES, STATS, REPORT = "run.json", "germlines", "trees", "stats", "report.html"
_RESULTS = (
    RECORD,
    *(f"{name}.tsv" for name in ("rearrangements", "lineages", "samples", "genotype", "cells", "cll")),
    *(f"{TREES}/{pattern}" for pattern in TREE_FILES),
    *(f"{STATS}/{name}.tsv" for name in STATS_TABLES),
    *("cll.fasta", "cll/sample_*.html", REPORT),
)
_SUBFOLDERS = (TREES, STATS, "cll")
_WORK, _LOCK, _JOB, _PUBLISHING = ".partial", ".lock", "job", "publishing"


class Stage(NamedTuple):
    results: Path  # Laid out as the finished folder will be.
    spool: Spool


def check_run_folder(out: Path, *, force: bool, inputs: Sequence[object]) -> None:
    """A run that was stopped while it moved its files into place has left no result to protect."""
    for folder in (out, *(out / name for name in _SUBFOLDERS)):
        if out == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
            raise UsageError(f"{folder} is not a folder. Name another folder for the results.")
    force = force or (out / _WORK / _PUBLISHING).exists()
    for path in _earlier_results(out):
        check_output(path, force=force, inputs=inputs)
    check_folder(out / GERMLINES, force=force, inputs=[])
    for path in (Path(path).resolve() for path in inputs if isinstance(path, str | Path)):
        if path == (out / GERMLINES).resolve() or path.is_relative_to((out / _WORK).resolve()):
            raise UsageError(f"{path} is an input too. Choose another folder for the results.")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The system lifts the lock however the process ends."""
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"Another run is writing {out}. Wait for it, or choose another folder.") from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows keeps an open file.
            (out / _LOCK).unlink()
        lock.release()
        if is_new and not any(out.iterdir()):
            out.rmdir()


@contextmanager
def staged(out: Path, job: str) -> Iterator[Stage]:
    """A hidden folder to work in. The steps of a stopped run stay there, for the same `job` to reuse."""
    work = out / _WORK
    stage = Stage(work / "results", Spool(work / "steps"))
    _clear(stage.results)
    if not ((work / _JOB).exists() and (work / _JOB).read_bytes() == job.encode()):
        (work / _JOB).unlink(missing_ok=True)
        _clear(stage.spool.folder)
        with finished_file(work / _JOB) as stream:
            stream.write(job.encode())
    try:
        yield stage
    except (InputError, UsageError):  # The same job would only fail again.
        shutil.rmtree(work)
        raise
    except BaseException:
        shutil.rmtree(stage.results)  # Makes room, if the disk is full.
        raise
    _publish(stage.results, out)
    shutil.rmtree(work)


def _publish(results: Path, out: Path) -> None:
    """The old record goes first and the new one comes last, so a folder that has one is whole."""
    (out / RECORD).unlink(missing_ok=True)
    (out / _WORK / _PUBLISHING).touch()
    for path in _earlier_results(out):
        path.unlink()
    for name in _SUBFOLDERS:
        with suppress(OSError):  # It is not there, or holds files of the user's.
            (out / name).rmdir()
    record = results / RECORD
    for path in [*(path for path in results.rglob("*") if path.is_file() and path != record), record]:
        target = out / path.relative_to(results)
        target.parent.mkdir(exist_ok=True)
        shutil.move(path, target)
    (out / _WORK / _PUBLISHING).unlink()


def _earlier_results(out: Path) -> list[Path]:
    """Only files of the kinds that we write."""
    return [path for pattern in _RESULTS for path in sorted(out.glob(pattern))]


def _clear(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
