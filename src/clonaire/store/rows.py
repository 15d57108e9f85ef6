"""The rows of a study, in parts. A part holds the rows of one subject from one batch of the input."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import NamedTuple, Self, TypeAlias

import polars as pl
import polars.selectors as cs

from clonaire.annotation.excerpts import EXCERPTS
from clonaire.formats.row import as_text
from clonaire.runtime.parts import Parts, write_whole

ROW = "\trow"  # A row's place in the whole study. No name in a user's table can hold a tab.
REDONE = "\tredone"  # Among the changes of a part: whether a row was annotated again.
_LEAN = "\tlean"  # A part with this column has nulls in place of the EXCERPTS.
_LEAST_BLOCK = 4096  # Rows. Many small samples share the fixed cost of a block.


class Part(NamedTuple):
    number: int
    subject: str
    input: int  # Which sample's input it came from.
    batch: int
    height: int


Block: TypeAlias = Sequence[Part]  # Whole batches that follow each other.


def blocks(parts: Sequence[Part]) -> list[Block]:
    found: list[list[Part]] = []
    for _, batch in groupby(parts, key=lambda part: part.batch):
        if not found or sum(part.height for part in found[-1]) >= _LEAST_BLOCK:
            found.append([])
        found[-1] += batch
    return list(found)


def save_parts(parts: Sequence[Part], folder: Parts) -> None:
    write_whole(folder.path("parts", ".json"), json.dumps(parts).encode())


def load_parts(folder: Parts) -> list[Part]:
    return [Part(*fields) for fields in json.loads(folder.path("parts", ".json").read_bytes())]


def common_schema(schemas: Iterable[pl.Schema]) -> pl.Schema:
    """All the columns, in the order in which they first come. One that has several types becomes text."""
    common: dict[str, pl.DataType] = {}
    for schema in schemas:
        for name, dtype in schema.items():
            known = common.get(name, pl.Null())
            common[name] = dtype if known in (dtype, pl.Null) else known if dtype == pl.Null else pl.String()
    return pl.Schema(common)


def stacked(frames: Sequence[pl.DataFrame], schema: pl.Schema) -> pl.DataFrame:
    """The rows of all the frames in the order of ROW, with the columns of the schema."""

    def conformed(frame: pl.DataFrame) -> pl.DataFrame:
        own = frame.schema
        differing = [name for name in own if schema.get(name) == pl.String and own[name] != pl.String]
        return frame.with_columns(*as_text(frame[differing])) if differing else frame

    if len(frames) == 1 and frames[0].schema.items() >= schema.items():
        return frames[0][schema.names()]
    rows = pl.concat([*map(conformed, frames), schema.to_frame()], how="diagonal_relaxed", rechunk=True)
    return (rows if rows[ROW].is_sorted() else rows.sort(ROW))[schema.names()]


def lean(table: pl.DataFrame) -> pl.DataFrame:
    """A table of our own annotation, as it is best stored. `scan_rows` makes it whole again."""
    return table.with_columns(pl.lit(None, pl.String).alias(name) for name in (*EXCERPTS, _LEAN))


def schema_of_rows(folder: Parts, name: str) -> pl.Schema:
    return pl.Schema({one: kind for one, kind in folder.scan(name).collect_schema().items() if one != _LEAN})


def scan_rows(folder: Parts, name: str, columns: Iterable[str]) -> pl.LazyFrame:
    """Those of the columns that a part of rows has."""
    rows = folder.scan(name)
    present = rows.collect_schema()
    names = [one for one in dict.fromkeys(columns) if one in present]
    excerpts = {one: EXCERPTS[one] for one in names if one in EXCERPTS and _LEAN in present}
    return rows.with_columns(**excerpts).select(cs.by_name(names))


@dataclass(frozen=True)
class Rows:
    """The parts `rows/N` as they were annotated, and `changes/N`, which grouping adds to them later."""

    store: Parts
    schema: pl.Schema

    def read(
        self, block: Block, wanted: Collection[str] | None = None, changes: Sequence[pl.DataFrame] = ()
    ) -> pl.DataFrame:
        """All columns, or those of the wanted that there are. `changes` stand in for the stored ones."""
        names = [name for name in self.schema if wanted is None or name in wanted]
        frames = [self._changed(part, [ROW, *names], own) for part, own in zip_longest(block, changes)]
        return stacked(frames, pl.Schema({name: self.schema[name] for name in names}))

    def _changed(self, part: Part, columns: list[str], changes: pl.DataFrame | None) -> pl.DataFrame:
        rows = scan_rows(self.store, f"rows/{part.number}", columns).collect(engine="in-memory")
        if changes is None and self.store.has(name := f"changes/{part.number}"):
            changes = self.store.read(name, [*columns, REDONE])
        return rows if changes is None else with_changes(rows, changes)


def with_changes(rows: pl.DataFrame, changes: pl.DataFrame) -> pl.DataFrame:
    """A lineage's number always stands. Any other null leaves a row's own cell, unless the row is REDONE."""
    is_redone = changes[REDONE].fill_null(False) if REDONE in changes else None

    present = set(rows.columns) - {"clone_id"}

    def changed(cells: pl.Series) -> pl.Series:
        if cells.name not in present:
            return cells
        if is_redone is None and not cells.count():
            return rows[cells.name]
        stands = cells.is_not_null() if is_redone is None else cells.is_not_null() | is_redone
        own = rows[cells.name]
        return cells.zip_with(stands, own.cast(cells.dtype)) if stands.any() else own

    return rows.with_columns(map(changed, changes.drop(REDONE, strict=False)))


@dataclass(frozen=True)
class StoredTable:
    """The rows of a finished run. It is read as `Scanner` reads any other table, but keeps its types."""

    name: str
    _read: Callable[[Sequence[str] | None], Iterator[pl.DataFrame]]

    @classmethod
    def of_parts(cls, name: str, store: Parts) -> Self:
        rows, all_blocks = Rows(store, store.read("columns").schema), blocks(load_parts(store))
        return cls(name, lambda wanted: (rows.read(block, wanted) for block in all_blocks))

    def batches(self, wanted: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        return self._read(wanted)

    def columns(self, wanted: Sequence[str]) -> pl.DataFrame:
        return as_text(pl.concat(self.batches(wanted)))

    def rows(self, is_chosen: pl.Series, wanted: Sequence[str] | None = None) -> pl.DataFrame:
        chosen, start = [], 0
        for batch in self.batches(wanted):
            chosen.append(detached(batch.filter(is_chosen.slice(start, batch.height))))
            start += batch.height
            if not is_chosen.slice(start).any():
                break
        return as_text(pl.concat(chosen))


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A chosen string keeps its whole batch alive; a computed one does not."""
    return rows.with_columns(pl.col(pl.String) + "")
