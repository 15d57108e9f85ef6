"""The large table: each batch from the spool, with what has been learned of its rows since."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.executors import Workers
from clonaire.formats.tables import encode_part, write_parts
from clonaire.genealogy.chains import MASK
from clonaire.progress import progress_bar
from clonaire.study.annotating import Study
from clonaire.study.masks import Masks


class _Task(NamedTuple):
    table: bytes
    added: pl.DataFrame
    described: dict[str, str | None]  # What a sheet says of its sample.
    is_first: bool


def write_rearrangements(
    study: Study, clones: pl.DataFrame, masks: Masks, path: Path, workers: Workers, *, progress: bool
) -> None:
    described = [{"timepoint": intake.sample.timepoint, **intake.sample.extra} for intake in study.intakes]
    from_sheet = (name for one in described for name, value in one.items() if value is not None)
    columns = list(dict.fromkeys([*study.columns, *from_sheet]))

    def tasks() -> Iterator[_Task]:
        for part, added in masks.of_parts(clones):
            yield _Task(
                study.spool.read(part.step, "table"), added, described[part.intake], part is study.parts[0]
            )
            advance(part.height)

    with progress_bar("Writing", study.height, shown=progress) as advance:
        write_parts(workers.map(_finish, tasks(), columns), path)


def _finish(task: _Task, columns: list[str]) -> memoryview:
    table = pl.read_ipc(task.table).with_columns(task.added["clone_id"])
    if task.added[MASK].count():
        table = table.with_columns(task.added[MASK].fill_null(table[MASK]))
    lacking = (
        pl.lit(task.described.get(name), pl.String).alias(name) for name in columns if name not in table
    )
    return encode_part(table.with_columns(lacking)[columns], "tsv", header=task.is_first)
