"""Writing the folder of a run. Its files appear together, when all are whole."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import STANDARD_STREAM, check_output, finished_file, set_aside
from clonaire.formats.genealogies import earlier_tree_files
from clonaire.formats.tables import ENDINGS, TableFormat
from clonaire.runtime.parts import Parts
from clonaire.store.finished import GERMLINES, REPORT, STATS, STORE, TREES, RunFolder
from clonaire.store.record import RECORD

_SUBFOLDERS = (TREES, STATS, GERMLINES, "cll")
_WORK, _LOCK, _JOB, _PUBLISHING = ".partial", ".lock", "job", "publishing"
# Every run writes these, so a folder that has one of them is not written into without --force.
_OF_EVERY_RUN = (
    *(RECORD, REPORT, "samples.tsv", "genotype.tsv"),
    *(f"{name}.{ending}" for name in ("rearrangements", "lineages") for ending in ENDINGS),
)
_STATS_OF_VERSION_1 = (
    *("totals", "usage", "vj", "placement", "cdr3", "mutation", "mutation_levels"),
    *("abundance", "diversity", "overlap", "comparisons", "expansion"),
)


class Stage(NamedTuple):
    results: Path  # Laid out as the finished folder will be.
    work: Parts
    store: Parts

    def for_rows(self, tables: TableFormat) -> Parts:
        """A Parquet table is as quick to read as the store, which then keeps no second copy of the rows.

        Those that a stopped run annotated are taken over, even if it was to write other tables.
        """
        passing = Parts(self.work.folder / "annotated", "lz4")
        home, other = (passing, self.store) if tables == "parquet" else (self.store, passing)
        other.remove("columns")
        other.clear("changes")
        if (other.folder / "rows").is_dir():
            home.folder.mkdir(exist_ok=True)
            (other.folder / "rows").rename(home.folder / "rows")
        return home


def check_run_folder(out: Path, *, force: bool, inputs: Sequence[object]) -> None:
    """A run that was stopped while it moved its files into place has left no result to protect."""
    for folder in (out, *(out / name for name in _SUBFOLDERS)):
        if out == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
            raise UsageError(f"{folder} is not a folder. Name another folder for the results.")
    force = force or (out / _WORK / _PUBLISHING).exists()
    for path in (*(out / name for name in _OF_EVERY_RUN), *_earlier_results(out)):
        if path != out / STORE:
            check_output(path, force=force, inputs=inputs)
    for path in (Path(path).resolve() for path in inputs if isinstance(path, str | Path)):
        if any(path.is_relative_to((out / name).resolve()) for name in (GERMLINES, STORE, _WORK)):
            raise UsageError(f"{path} is an input too. Choose another folder for the results.")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The system lifts the lock however the process ends.

    Where the file system has no locks, `filelock` breaks one whose owner on this machine has died.
    """
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / _LOCK)
    try:
        lock.acquire(timeout=0.2)
    except Timeout:
        raise UsageError(
            f"Another run is writing {out}. Wait for it, or choose another folder. "
            f"If that run was killed on another machine, delete {out / _LOCK}."
        ) from None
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
    """A hidden folder to work in. The parts of a stopped run stay there, for the same `job` to reuse."""
    hidden = (out / _WORK).absolute()
    stage = Stage(hidden / "results", Parts(hidden / "work", None), Parts(hidden / "results" / STORE))
    if not ((hidden / _JOB).exists() and (hidden / _JOB).read_bytes() == job.encode()):
        (hidden / _JOB).unlink(missing_ok=True)
        for folder in (stage.results, stage.work.folder):
            _remove(folder)
        with finished_file(hidden / _JOB) as stream:
            stream.write(job.encode())
    for folder in (stage.store.folder, stage.work.folder):
        folder.mkdir(parents=True, exist_ok=True)
    _clear_exports(stage)
    try:
        yield stage
    except (InputError, UsageError):  # The same job would only fail again.
        for path in (hidden / _JOB, stage.results, stage.work.folder):
            _remove(path)
        with suppress(OSError):  # It still holds the list of a stopped run's files.
            hidden.rmdir()
        raise
    except BaseException:
        _clear_exports(stage)  # Makes room, if the disk is full.
        raise
    _publish(stage.results, out)
    shutil.rmtree(hidden)


def result_files(results: Path) -> list[str]:
    """What `run.json` lists. The store counts as one."""
    paths = (path for top in results.iterdir() if top.name != STORE for path in (top, *top.rglob("*")))
    return sorted([STORE, *(path.relative_to(results).as_posix() for path in paths if path.is_file())])


def _publish(results: Path, out: Path) -> None:
    """The old record goes first and the new one comes last, so a folder that has one is whole."""
    earlier, new = _earlier_results(out), [name for name in result_files(results) if name != RECORD]
    for name in (*new, RECORD):
        if out / name not in earlier:
            set_aside(out / name)
    (out / _WORK / _JOB).unlink()  # The store is about to leave the work.
    with finished_file(out / _WORK / _PUBLISHING) as stream:
        stream.write(json.dumps([*(path.relative_to(out).as_posix() for path in earlier), *new]).encode())
    for path in (out / RECORD, *earlier):
        _remove(path)
    folders = {out / parent for path in earlier for parent in path.relative_to(out).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):  # It is not there, or holds files of the user's.
            folder.rmdir()
    for name in (*new, RECORD):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(results / name, out / name)
    (out / _WORK / _PUBLISHING).unlink()


def _earlier_results(out: Path) -> list[Path]:
    """Return the files that an earlier run recorded. Every other file is the user's."""
    names: list[str] = []
    if (out / _WORK / _PUBLISHING).is_file():
        names = json.loads((out / _WORK / _PUBLISHING).read_bytes() or "[]")
    with suppress(InputError, FileNotFoundError):
        run = RunFolder(out)
        names += [RECORD, *(run.record.files or _files_of_version_1(run))]
    return [out / name for name in names if _may_be_ours(name, out)]


def _may_be_ours(name: object, out: Path) -> bool:
    """A record is a file like any other. It must not lead us out of the folder, even through a link."""
    if not isinstance(name, str) or "\0" in name:
        return False
    path = Path(name)
    if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
        return False
    return (out / path).parent.resolve().is_relative_to(out.resolve())


def _files_of_version_1(run: RunFolder) -> list[str]:
    """Return the files that a run of format 1 wrote. Its record lists none, but its tables tell."""
    names = [name for name in _OF_EVERY_RUN if name.endswith((".tsv", ".html"))]
    names += [
        f"{GERMLINES}/{name}" for name in ("reference.json", "v.fasta", "d.fasta", "j.fasta", "c.fasta")
    ]
    names += [f"{STATS}/{name}.tsv" for name in _STATS_OF_VERSION_1]
    names += [f"{TREES}/{path.name}" for path in earlier_tree_files(run.folder / TREES)]
    if "cells" in run.table("samples"):
        names.append("cells.tsv")
    if "cll" in run.record.settings:
        names += ["cll.tsv", "cll.fasta", *run.table("cll").get_column("page", default=[])]
    return names


def _clear_exports(stage: Stage) -> None:
    for path in stage.results.iterdir():
        if path != stage.store.folder:
            _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
