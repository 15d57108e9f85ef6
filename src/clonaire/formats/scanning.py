"""Tables of any kind and any size, in batches, with AIRR's columns."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import TypeAlias

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.archives import is_archive, parse_archive
from clonaire.formats.delimited import Delimited
from clonaire.formats.dialects import is_paired, paired_cells, to_airr
from clonaire.formats.files import PathLike, Source, check_expansion
from clonaire.formats.grids import HEAD_BYTES, Grid, find_header, joined
from clonaire.formats.headers import COUNTS, count_known, find_column
from clonaire.formats.makers import MIXCR_HEADERS
from clonaire.formats.row import filled

Batches: TypeAlias = Callable[[], Iterator[pl.DataFrame]]
_Grids: TypeAlias = Callable[[Collection[str] | None], Iterator[Grid]]

BATCH_SIZE = 1 << 13  # Whole rows in a batch.
BATCH_ROWS = 1 << 16  # Rows in a batch of a few columns.
_PARQUET = b"PAR1"
# What `to_airr` looks at in a table that has AIRR's names already.
_CONSULTED = ("sequence_id", "v_call", "is_cell", "cell_id", *COUNTS)
# What the ids of a table may add to its columns, from any row on.
_FROM_IDS = (*COUNTS, "sequence_description")
_HEADERS = ("sequence_id", "sequence_id_heavy", *MIXCR_HEADERS.split("|"))  # Ids that came from reads.


def is_table(head: bytes) -> bool:
    """Whether a file that starts so is a table with columns that we know."""
    return head.startswith(_PARQUET) or is_archive(head) or count_known(find_header(head).names) > 0


class Scanner:
    """A table that can be read again and again. Only a workbook or an archive is held in memory."""

    def __init__(self, table: PathLike | Source | pl.DataFrame, name: str = "the table") -> None:
        if isinstance(table, pl.DataFrame):
            self.name = name
            self.names, self._read = _held(_numbered(table, 0))
        else:
            source = table if isinstance(table, Source) else Source(table)
            self.name = source.name
            with self._explaining():
                self.names, self._read = _opened(source)

    def batches(self, wanted: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """One batch or more, with one schema: the wanted columns that the table has, as text, or else all."""
        names: list[str] = []
        for number, batch in enumerate(self._batches(wanted)):
            if number == 0 and batch.height >= self._size(wanted):
                late = self._late_columns(set(wanted or _FROM_IDS) - set(batch.columns))
                names = [name for name in wanted or [*batch.columns, *late] if name in batch or name in late]
            yield filled(batch, names)[list(dict.fromkeys(names))] if names else batch

    def first(self) -> pl.DataFrame:
        """The first batch, which may lack a column that only later rows fill."""
        return next(self._batches(None))

    def columns(self, wanted: Sequence[str]) -> pl.DataFrame:
        """Return those of the wanted columns that the table has, as text."""
        return _as_text(pl.concat(self._batches(wanted), how="diagonal"), wanted)

    def rows(self, is_chosen: pl.Series, wanted: Sequence[str] | None = None) -> pl.DataFrame:
        """All columns of some rows, or those of the wanted that the table has."""
        return pl.concat(chosen_rows(self._batches(wanted), is_chosen), how="diagonal")

    def whole(self) -> pl.DataFrame:
        return pl.concat(self._batches(None), how="diagonal", rechunk=False)

    def grid(self) -> Grid:
        """All cells, under the names that the file gives them."""
        return joined(self._grids(None))

    def given_column(self, name: str) -> pl.Series:
        """One column under the name that the file gives it, which spares reading the others."""
        return pl.concat(grid.cells[name] for grid in self._grids([name]))

    def _batches(self, wanted: Sequence[str] | None) -> Iterator[pl.DataFrame]:
        for batch in self._in_airr(wanted):
            yield batch if wanted is None else _as_text(batch, wanted)

    def _in_airr(self, wanted: Sequence[str] | None) -> Iterator[pl.DataFrame]:
        kept = {*wanted, *_CONSULTED} if wanted is not None and self._is_airr else None
        parts = (grid.cells for grid in self._grids(kept))
        if kept:
            parts = (cells[[name for name in cells.columns if name in kept]] for cells in parts)
        done = 0
        for cells in _in_batches(parts, self._size(wanted)):
            if self._paired_cells is not None:
                cells = cells.select(self._paired_cells.slice(done, cells.height), pl.all())
            yield to_airr(cells, self.name, done + 1)
            done += cells.height

    def _size(self, wanted: Sequence[str] | None) -> int:
        return BATCH_ROWS if wanted is not None and self._is_airr else BATCH_SIZE

    def _grids(self, kept: Collection[str] | None) -> Iterator[Grid]:
        with self._explaining():
            yield from self._read(kept)

    @cached_property
    def _is_airr(self) -> bool:
        """Whether columns can be read by themselves. In another tool's table, any of them may matter."""
        names = set(self.names)
        if "sequence_id" not in names or "" in names:
            return False
        read_as = to_airr(pl.DataFrame(schema=dict.fromkeys(self.names, pl.String)), self.name).columns
        return names <= set(read_as) <= {*names, "umi_count"}

    def _late_columns(self, lacking: set[str]) -> list[str]:
        """Columns that the first batch may lack. Finding them takes a pass of its own."""
        may_be_tagged = not lacking.isdisjoint(_FROM_IDS) and find_column(self.names, *_HEADERS)
        return self._all_columns if "" in self.names or may_be_tagged else []

    @cached_property
    def _all_columns(self) -> list[str]:
        batches = self._in_airr([] if self._is_airr else None)
        return list(dict.fromkeys(name for batch in batches for name in batch.columns))

    @cached_property
    def _paired_cells(self) -> pl.Series | None:
        """The cells of a table with two chains in a row, since no batch can tell whether barcodes repeat."""
        if not is_paired(self.names) or "cell_id" in self.names:
            return None
        ids = find_column(self.names, "sequence_id_heavy") or next(filter(None, self.names))
        return paired_cells(self.given_column(ids).to_frame())

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, csv.Error) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{self.name} cannot be read ({cause}). Give it as UTF-8 TSV, CSV or Parquet."
            ) from error


def _opened(source: Source) -> tuple[list[str], _Grids]:
    """The names of a file's columns, and how to read its cells."""
    with source.open() as read:
        head = read(HEAD_BYTES)
    if is_archive(head):
        return _held(parse_archive(source.name, source.content()))
    if not head.startswith(_PARQUET):
        text = Delimited(source.name, head)
        return text.names, partial(_text_grids, source, text)
    with source.path.open("rb") as raw:
        is_packed = raw.read(len(_PARQUET)) != _PARQUET
    rows = pl.scan_parquet(source.content() if is_packed else source.path, glob=False)
    names, height = rows.collect_schema().names(), rows.select(pl.len()).collect().item()
    check_expansion(source.name, source.path.stat().st_size, 8 * height * len(names))
    return names, partial(_parquet_grids, rows)


def _held(grid: Grid) -> tuple[list[str], _Grids]:
    return grid.cells.columns, lambda _: iter([grid])


def _text_grids(source: Source, text: Delimited, kept: Collection[str] | None) -> Iterator[Grid]:
    with source.open() as read:
        yield from text.grids(read, kept)


def _parquet_grids(rows: pl.LazyFrame, kept: Collection[str] | None) -> Iterator[Grid]:
    if kept:
        rows = rows.select(name for name in rows.collect_schema() if name in kept)
    done = 0
    for cells in chain([pl.DataFrame(schema=rows.collect_schema())], rows.collect_batches()):
        yield _numbered(cells, done)
        done += cells.height


def _numbered(cells: pl.DataFrame, done: int) -> Grid:
    return Grid(cells, pl.int_range(done + 1, done + 1 + cells.height, eager=True))


def chosen_rows(batches: Iterable[pl.DataFrame], is_chosen: pl.Series) -> Iterator[pl.DataFrame]:
    """Some rows of each batch. They are copied, since they would keep all the text of their batch alive."""
    for batch in batches:
        rows, is_chosen = batch.filter(is_chosen.head(batch.height)), is_chosen.slice(batch.height)
        is_copied = rows.height < batch.height and pl.Object not in rows.dtypes
        yield pl.read_ipc(rows.write_ipc(None).getvalue()) if is_copied else rows


def _as_text(frame: pl.DataFrame, wanted: Sequence[str]) -> pl.DataFrame:
    present = [name for name in wanted if name in frame]
    return frame[present].cast(pl.String) if present else pl.DataFrame(height=frame.height)


def _in_batches(parts: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Batches of `size` rows, and then the rest. A table without rows is one empty batch."""
    held, is_first = pl.DataFrame(), True
    for part in parts:
        held = pl.concat([held, part], how="diagonal", rechunk=False) if held.height else part
        while held.height >= size:
            yield held.head(size).rechunk()
            held, is_first = held.slice(size), False
    if held.height or is_first:
        yield held.rechunk()
