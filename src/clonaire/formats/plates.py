"""A plate of Sanger reads: a file for each read, whose name tells its well and its chain."""

import re
from collections.abc import Sequence

import polars as pl

from clonaire.formats.fastx_stream import record_batches
from clonaire.formats.files import Source
from clonaire.formats.sample_names import file_stem

_CHAIN = re.compile(r"(?i)(?:^|[_. -])((?:ig|v)?[hkl]c?|ig[gma]|heavy|kappa|lambda|light)(?=$|[_. -])")


def read_plate(sources: Sequence[Source]) -> pl.DataFrame:
    """A row for each file. If the names tell chains apart, the rest of a name is its `cell_id`."""
    names = [file_stem(source.path) for source in sources]
    reads = pl.concat(map(_only_record, sources, names), how="diagonal")
    cells = _cells(names)
    return reads if cells is None else reads.with_columns(cell_id=pl.Series(cells))


def _only_record(source: Source, name: str) -> pl.DataFrame:
    """A reaction that failed may leave an empty file, which keeps its row."""
    named = pl.DataFrame({"sequence_id": ["_".join(name.split())]})
    if not source.path.stat().st_size:
        return named.with_columns(sequence=pl.lit(None, pl.String))
    return named.hstack(next(record_batches(source, 1, keep_gaps=False)).drop("header"))


def _cells(names: list[str]) -> list[str] | None:
    marks = [[*_CHAIN.finditer(name)][-1:] for name in names]
    if len({mark[0][1].lower() for mark in marks if mark}) < 2:
        return None
    before = [name[: mark[0].start()] if mark else name for name, mark in zip(names, marks, strict=True)]
    chains = [mark[0][1].lower() if mark else "" for mark in marks]
    # What follows the chain is mostly the primer or the date, unless it takes that to tell the wells apart.
    if all(before) and len(set(zip(before, chains, strict=True))) == len(names):
        return before
    after = [name[mark[0].end() :] if mark else "" for name, mark in zip(names, marks, strict=True)]
    return [(start + end).strip("_. -") for start, end in zip(before, after, strict=True)]
