"""A few columns of a table that may be far too large to read whole."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.dialects import to_airr
from clonaire.formats.files import Source
from clonaire.formats.grids import HEAD_BYTES, Header, find_header, is_quoted_text
from clonaire.formats.tables import TableLike, read_grid, table_name

BATCH_ROWS = 1 << 16
_BLOCK_BYTES = 1 << 23
# What `to_airr` looks at in a table that has AIRR's names already.
_CONSULTED = (
    *("sequence_id", "v_call", "is_cell", "cell_id"),
    *("duplicate_count", "consensus_count", "umi_count"),
)


class _UntidyError(Exception):
    """The reader of whole tables must mend this, or name the fault."""


def read_columns(table: TableLike, wanted: Sequence[str]) -> pl.DataFrame:
    """Those of the wanted AIRR columns that the table has, as text."""
    frame = pl.concat(scan_table(table, wanted), how="diagonal")
    return frame.select(name for name in wanted if name in frame)


def scan_table(table: TableLike, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
    """What `read_table` gives of the wanted columns, as text, in one batch or more.

    Parquet and tidy AIRR files are never held whole. Others are, from the place where they prove untidy.
    """
    name, done = table_name(table), 0

    def chosen(frame: pl.DataFrame) -> pl.DataFrame:
        return frame.select(pl.col(column).cast(pl.String) for column in wanted if column in frame)

    if not isinstance(table, pl.DataFrame):
        source = Source(table)
        try:
            for cells in _in_batches(_parts(source, {*wanted, *_CONSULTED})):
                yield chosen(to_airr(cells, name))
                done += cells.height
            if done:
                return
        except (_UntidyError, InputError, pl.exceptions.PolarsError):
            pass
        table = read_grid(source).cells
    rest = chosen(to_airr(table, name)).slice(done)
    yield from rest.iter_slices(BATCH_ROWS) if rest.height else [rest]


def _in_batches(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(part)
        if sum(one.height for one in held) >= BATCH_ROWS:
            yield pl.concat(held, rechunk=True)
            held = []
    if held:
        yield pl.concat(held, rechunk=True)


def _parts(source: Source, needed: set[str]) -> Iterator[pl.DataFrame]:
    with source.open() as read:
        head = read(HEAD_BYTES)
    if head.startswith(b"PAR1"):
        rows = pl.scan_parquet(source.path, glob=False)
        yield from rows.select(_kept(rows.collect_schema().names(), needed)).collect_batches()
        return
    header = find_header(head)
    if (
        header.separator != "\t"
        or header.line
        or b'"' in head.partition(b"\n")[0]
        or re.search(rb"\r[^\n]", head)
    ):
        raise _UntidyError
    yield from _text_parts(source, header, _kept(header.names, needed))


def _kept(names: list[str], needed: set[str]) -> list[str]:
    """The needed columns, unless the header is in a dialect: then any column may matter."""
    is_tidy = len(set(names)) == len(names) and all(re.fullmatch(r"[^\s\ufffd]+", name) for name in names)
    if not is_tidy or "sequence_id" not in names:
        raise _UntidyError
    read_as = to_airr(pl.DataFrame(schema=dict.fromkeys(names, pl.String)), "").columns
    if not set(names) <= set(read_as) <= {*names, "umi_count"}:
        raise _UntidyError
    return [name for name in names if name in needed]


def _text_parts(source: Source, header: Header, kept: list[str]) -> Iterator[pl.DataFrame]:
    may_be_quoted, schema = True, dict.fromkeys(header.names, pl.String)
    for block in line_blocks(source):
        if may_be_quoted and b'"' in block:
            if is_quoted_text(source.name, block, header._replace(start=0)):
                raise _UntidyError
            may_be_quoted = False
        cells = pl.read_csv(
            block,
            has_header=False,
            separator="\t",
            quote_char=None,
            schema=schema,
            columns=[header.names.index(name) for name in kept],
        )
        # Polars pads short rows, and does not look past the last column that it reads.
        tabs = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\t"))
        is_idle = cells["sequence_id"].str.strip_chars().fill_null("").is_in(["", "sequence_id"])
        if tabs != cells.height * (len(schema) - 1) or is_idle.any():
            raise _UntidyError
        yield cells


def line_blocks(source: Source) -> Iterator[bytes]:
    """Whole lines, after the header."""
    with source.open() as read:
        rest = read(HEAD_BYTES).partition(b"\n")[2]
        while more := read(_BLOCK_BYTES):
            if end := more.rfind(b"\n") + 1:
                yield b"".join((rest, memoryview(more)[:end]))
                rest = b""
            rest += more[end:]
        if rest:
            yield rest
