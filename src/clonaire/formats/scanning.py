"""A few columns of a table that may be far too large to read whole."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.dialects import to_airr
from clonaire.formats.files import MAX_RECORD_BYTES, Source
from clonaire.formats.grids import HEAD_BYTES, Header, find_header, is_quoted_text
from clonaire.formats.tables import PARQUET, TableLike, read_grid, table_name

BATCH_ROWS = 1 << 16
_BLOCK_BYTES = 1 << 24
# What `to_airr` looks at in a table that has AIRR's names already.
_CONSULTED = (
    *("sequence_id", "v_call", "is_cell", "cell_id"),
    *("duplicate_count", "consensus_count", "umi_count"),
)


class _UntidyError(Exception):
    """The reader of whole tables must mend this, or name the fault."""


_FAULTS = (_UntidyError, InputError, pl.exceptions.PolarsError, pl.exceptions.PanicException)


class Scanner:
    """Gives what `read_table` does, in parts. Parquet and tidy AIRR files are never held whole."""

    def __init__(self, table: TableLike) -> None:
        self.name = table_name(table)
        self._table = to_airr(table, self.name) if isinstance(table, pl.DataFrame) else Source(table)

    def batches(self, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Those of the wanted columns that the table has, as text, in one batch or more."""
        done = 0
        if isinstance(self._table, Source):
            with suppress(*_FAULTS):
                for cells in _in_batches(_parts(self._table, {*wanted, *_CONSULTED})):
                    yield _as_text(to_airr(cells, self.name), wanted)
                    done += cells.height
                if done:
                    return
        rest = _as_text(self._whole(), wanted).slice(done)
        yield from rest.iter_slices(BATCH_ROWS) if rest.height else [rest]

    def columns(self, wanted: Sequence[str]) -> pl.DataFrame:
        return _as_text(pl.concat(self.batches(wanted), how="diagonal"), wanted)

    def rows(self, is_chosen: pl.Series) -> pl.DataFrame:
        """All columns of some rows. Call `columns` first, which finds out whether the file is tidy."""
        if isinstance(self._table, Source):
            with suppress(*_FAULTS):
                return to_airr(_chosen_rows(self._table, is_chosen), self.name)
        return self._whole().filter(is_chosen)

    def _whole(self) -> pl.DataFrame:
        if isinstance(self._table, Source):
            self._table = to_airr(read_grid(self._table).cells, self.name)
        return self._table


def scan_table(table: TableLike, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
    return Scanner(table).batches(wanted)


def _as_text(frame: pl.DataFrame, wanted: Sequence[str]) -> pl.DataFrame:
    present = [name for name in wanted if name in frame]
    return frame[present].cast(pl.String) if present else pl.DataFrame(height=frame.height)


def _in_batches(parts: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    for part in parts:
        held.append(part)
        if sum(one.height for one in held) >= BATCH_ROWS:
            yield pl.concat(held, rechunk=True)
            held = []
    if held:
        yield pl.concat(held, rechunk=True)


def _head(source: Source) -> bytes:
    with source.open() as read:
        return read(HEAD_BYTES)


def _parts(source: Source, needed: set[str]) -> Iterator[pl.DataFrame]:
    if (head := _head(source)).startswith(PARQUET):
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
    may_be_quoted = True
    for block in _line_blocks(source):
        if may_be_quoted and b'"' in block:
            if is_quoted_text(source.name, block, header._replace(start=0)):
                raise _UntidyError
            may_be_quoted = False
        cells = parse_block(block, header.names, kept)
        # Polars pads short rows, and does not look past the last column that it reads.
        tabs = np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\t"))
        is_idle = cells["sequence_id"].str.strip_chars().fill_null("").is_in(["", "sequence_id"])
        if tabs != cells.height * (len(header.names) - 1) or is_idle.any():
            raise _UntidyError
        yield cells


def _chosen_rows(source: Source, is_chosen: pl.Series) -> pl.DataFrame:
    """Only the chosen lines are split into cells."""
    if (head := _head(source)).startswith(PARQUET):
        rows = pl.scan_parquet(source.path, glob=False)
        return rows.filter(pl.row_index().is_in(is_chosen.arg_true().implode())).collect(engine="streaming")
    names, start = find_header(head).names, 0
    parts = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))]
    for block in _line_blocks(source):
        lines = pl.read_lines(block).to_series()
        if (flags := is_chosen.slice(start, lines.len())).any():
            text = block if flags.all() else lines.filter(flags).str.join("\n").cast(pl.Binary).item()
            parts.append(parse_block(text, names, names))
        start += lines.len()
    return pl.concat(parts)


def parse_block(block: bytes, names: list[str], kept: Sequence[str]) -> pl.DataFrame:
    """Some columns of lines of unquoted TSV, as text."""
    schema, places = dict.fromkeys(names, pl.String), [at for at, name in enumerate(names) if name in kept]
    return pl.read_csv(
        block, has_header=False, separator="\t", quote_char=None, schema=schema, columns=places
    )


def _line_blocks(source: Source) -> Iterator[bytes]:
    """Whole lines, after the header."""
    with source.open() as read:
        rest = read(HEAD_BYTES).partition(b"\n")[2]
        while more := read(_BLOCK_BYTES):
            if end := more.rfind(b"\n") + 1:
                yield b"".join((rest, memoryview(more)[:end]))
                rest = b""
            rest += more[end:]
            if len(rest) > MAX_RECORD_BYTES:
                raise _UntidyError
        if rest:
            yield rest
