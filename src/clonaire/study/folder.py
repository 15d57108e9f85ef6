"""The folder of results. Its files appear together, when all are whole."""

import hashlib
import json
import platform
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

from clonaire import __version__
from clonaire.errors import UsageError
from clonaire.executors import Workers
from clonaire.formats.files import STANDARD_STREAM, check_output
from clonaire.formats.genealogies import check_tree_folder, remove_trees
from clonaire.formats.tables import encode_part, write_parts
from clonaire.genealogy.chains import MASK
from clonaire.germlines.store import check_folder
from clonaire.progress import progress_bar
from clonaire.study.analysis import Analysis

FORMAT_VERSION = 1
RECORD, GERMLINES, TREES = "run.json", "germlines", "trees"
TABLES = (
    "rearrangements.tsv",
    "lineages.tsv",
    "samples.tsv",
    "genotype.tsv",
    "cells.tsv",
    "cll.tsv",
    "cll.fasta",
)
PAGES = "cll/sample_*.html"


def check_run_folder(out: Path, *, force: bool, inputs: list[object]) -> None:
    if out == STANDARD_STREAM or (out.exists() and not out.is_dir()):
        raise UsageError(f"{out} is not a folder. Name a folder for the results.")
    for path in (*(out / name for name in (*TABLES, RECORD)), *out.glob(PAGES)):
        check_output(path, force=force, inputs=inputs)
    if (out / "cll").is_file():
        raise UsageError(f"{out / 'cll'} is not a folder. Move it, or choose another folder for the results.")
    check_tree_folder(out / TREES, force=force, inputs=inputs)
    check_folder(out / GERMLINES, force=force, inputs=[])
    if any(
        isinstance(path, str | Path) and Path(path).resolve() == (out / GERMLINES).resolve()
        for path in inputs
    ):
        raise UsageError(f"{out / GERMLINES} is an input too. Choose another folder for the results.")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A hidden folder to write the results in. They move to `out` at the end, the record last."""
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as stage:
            yield Path(stage)
            for path in (*(out / name for name in (RECORD, *TABLES)), *out.glob(PAGES)):
                path.unlink(missing_ok=True)
            remove_trees(out / TREES)
            for name in (GERMLINES, TREES, "cll"):
                if Path(stage, name).exists():
                    shutil.copytree(Path(stage, name), out / name, dirs_exist_ok=True)
            for name in (*TABLES, RECORD):
                if Path(stage, name).exists():
                    Path(stage, name).replace(out / name)
    finally:
        if is_new and not any(out.iterdir()):
            out.rmdir()


def write_rearrangements(
    analysis: Analysis, masks: pl.Series, path: Path, workers: Workers, *, progress: bool
) -> None:
    columns = list(dict.fromkeys(name for part in analysis.parts for name in (*part.columns, "clone_id")))
    added = pl.DataFrame([analysis.rows["clone_id"], masks])

    def tasks() -> Iterator[tuple[Path, pl.DataFrame, bool]]:
        start = 0
        for number, part in enumerate(analysis.parts):
            yield part.path, added.slice(start, part.digest.height), number == 0
            start += part.digest.height
            advance(part.digest.height)

    with progress_bar("Writing", analysis.rows.height, shown=progress) as advance:
        write_parts(workers.map(_encode, tasks(), columns), path)


def _encode(task: tuple[Path, pl.DataFrame, bool], columns: list[str]) -> memoryview:
    path, added, is_first = task
    table = pl.read_ipc(path.read_bytes()).with_columns(added["clone_id"])
    if added[MASK].count():
        table = table.with_columns(added[MASK].fill_null(table[MASK]))
    path.unlink()
    lacking = (pl.lit(None, pl.String).alias(name) for name in columns if name not in table)
    return encode_part(table.with_columns(lacking)[columns], "tsv", header=is_first)


def write_record(path: Path, inputs: Iterable[Path], **entries: Any) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "versions": {
            "clonaire": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numba", "numpy", "polars")},
        },
        "inputs": [{"path": str(file), "sha256": _checksum(file)} for file in dict.fromkeys(inputs)],
        **entries,
    }
    path.write_text(json.dumps(record, indent=2, default=str, ensure_ascii=False) + "\n", encoding="utf-8")


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
