"""The large table: each batch from the spool, with what has been learned of its rows since."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import polars as pl

from clonaire.clonality.genealogy.chains import MASK
from clonaire.formats.files import finished_file
from clonaire.formats.tables import Encoded, encode_part
from clonaire.repertoire.tally import Tally, merge, tally
from clonaire.reporting.row_index import RowIndex, index_rows
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.study.annotating import Study
from clonaire.study.intake import described
from clonaire.study.masks import Masks


class _Task(NamedTuple):
    table: bytes
    added: pl.DataFrame
    described: dict[str, str]
    is_first: bool


def write_rearrangements(
    study: Study, clones: pl.DataFrame, masks: Masks, index: RowIndex, workers: Workers, *, progress: bool
) -> Tally:
    """Write the table, and on the way index it for the report and count it for the statistics."""
    from_sheet = [described(intake.sample) for intake in study.intakes]
    columns = list(dict.fromkeys(chain(study.columns, *from_sheet)))

    def tasks() -> Iterator[_Task]:
        for part, added in masks.of_parts(clones):
            yield _Task(
                study.spool.read(part.step, "table"), added, from_sheet[part.intake], part is study.parts[0]
            )
            study.spool.drop_if_short_of_room(part.step)
            advance(part.height)

    def tallies() -> Iterator[Tally]:
        for encoded, rows, counted in workers.ahead(workers.map(_finish, tasks(), columns)):
            index.add(rows, stream.tell())
            stream.writelines(encoded)
            yield counted

    with (
        progress_bar("Writing", study.height, shown=progress) as advance,
        finished_file(index.path) as stream,
    ):
        return merge(tallies())


def _finish(task: _Task, columns: list[str]) -> tuple[Encoded, pl.DataFrame, Tally]:
    table = pl.read_ipc(task.table).with_columns(task.added["clone_id"])
    if task.added[MASK].count():
        table = table.with_columns(task.added[MASK].fill_null(table[MASK]))
    lacking = (
        pl.lit(task.described.get(name), pl.String).alias(name) for name in columns if name not in table
    )
    table = table.with_columns(lacking)[columns]
    text = encode_part(table, "tsv", header=task.is_first)
    return text, index_rows(table, text), tally(table.drop("timepoint", strict=False))
