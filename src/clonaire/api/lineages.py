"""Group the rows of an AIRR table into clonal lineages."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple, TypedDict, TypeVar, Unpack

import polars as pl

from clonaire.api.sources import (
    Choices,
    Germlines,
    ModelLike,
    Table,
    as_it_is,
    files_of,
    open_table,
    temporary_store,
)
from clonaire.clonality.grouping.methods import ByCalls, configure
from clonaire.clonality.grouping.mobille.distances import Distance
from clonaire.clonality.grouping.shared_calls import JOINT, PLACEMENTS, SharedCalls
from clonaire.errors import InputError
from clonaire.formats.dialects import refuse_bare_cdr3s
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.pasted import Sequences, as_file_or_frame
from clonaire.formats.reads import clean_sequences
from clonaire.formats.row import filled
from clonaire.formats.supports import check_supports
from clonaire.formats.tables import (
    Encoded,
    TableFormat,
    encode_part,
    table_format,
    table_writer,
    with_needed,
    write_table,
)
from clonaire.formats.values import text_cells
from clonaire.runtime.executors import open_workers
from clonaire.study.arrivals import Arrival
from clonaire.study.digest import given_junctions
from clonaire.study.intake import BASES, take_in
from clonaire.study.learning import Learner
from clonaire.study.references import check_bare_calls
from clonaire.study.regrouping import grouped_tables

Result = TypeVar("Result")


class LineageSettings(TypedDict, total=False):
    """The keywords that `lineages` passes on to its method. None stands for the default.

    `germlines` and `model` belong to the default method, and docs/mobille.md describes the others. A method
    refuses the settings of another.
    """

    germlines: Germlines
    model: ModelLike
    threshold: float | None
    identity: float | None
    min_copies: int | None
    v_distance: Distance | None
    cdr3_distance: Distance | None
    j_distance: Distance | None
    weights: tuple[float, float, float] | None
    refine: bool | None
    merge_singletons: bool | None
    uniformity_tolerance: float | None


class Grouped(NamedTuple):
    """What `lineages_file` did: how many rows got a `clone_id`, how many got none, and how many lineages."""

    rows: int
    left_out: int
    lineages: int


def lineages(
    table: Sequences,
    out: PathLike | None = None,
    *,
    method: str = "likelihood",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
    **settings: Unpack[LineageSettings],
) -> pl.DataFrame:
    """Group the rows of a table into lineages, and return them in the same order with `clone_id`.

    `table` may also be the folder of a run. Lineage 1 has the most copies, and a row that cannot be grouped
    gets a null. No lineage spans two subjects or two loci, except that a cell's light chains take the lineage
    of its heavy chain. docs/lineages.md describes the default method.
    """
    job = _Job.checked(table, out, method, settings, force=force)
    rows = pl.concat(job.results(as_it_is, threads, scheduler, progress))
    if out is not None:
        write_table(rows, out)
    return rows


def lineages_file(
    table: Sequences,
    out: PathLike,
    *,
    method: str = "likelihood",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
    **settings: Unpack[LineageSettings],
) -> Grouped:
    """Write the table of `lineages` to `out` as it is made, so that it need not fit in memory."""
    job, total = _Job.checked(table, out, method, settings, force=force), Grouped(0, 0, 0)
    finish = partial(_encoded, kind=table_format(out))
    with table_writer(out) as write, closing(job.results(finish, threads, scheduler, progress)) as parts:
        for text, own in parts:
            write(text)
            total = Grouped(
                total.rows + own.rows, total.left_out + own.left_out, max(total.lineages, own.lineages)
            )
    return total


class _Job(NamedTuple):
    table: Table
    out: PathLike | None
    name_of_method: str
    by_calls: ByCalls | None
    choices: Choices

    @classmethod
    def checked(
        cls, table: Sequences, out: PathLike | None, method: str, settings: LineageSettings, *, force: bool
    ) -> "_Job":
        by_calls, source = configure(method, settings), as_file_or_frame(table)
        if out is not None:
            table_format(out)
            check_output(out, force=force, inputs=files_of(source, settings.get("model")))
        if source is not table and isinstance(source, pl.DataFrame):  # Sequences alone have no calls yet.
            source = filled(source, ["v_call", "j_call"])
        choices = Choices.of(settings.get("germlines"), settings.get("model"))
        return cls(open_table(source), out, method, by_calls, choices)

    def results(
        self,
        finish: Callable[[pl.DataFrame, bool], Result],
        threads: int | None,
        scheduler: str | None,
        progress: bool,
    ) -> Generator[Result]:
        with open_workers(threads, scheduler) as workers, temporary_store(self.out, workers) as work:
            study = take_in(
                [Arrival(self.table.name, "", self._batches())], work, work, workers, rename=False
            )
            method = self.by_calls or self.choices.learner(
                self.table.run, study.calls, self.table.name, strict=False
            )
            if isinstance(method, Learner):
                check_bare_calls(study.calls, method.reference)
            yield from grouped_tables(study, method, workers, finish, progress=progress)

    def _batches(self) -> Iterator[pl.DataFrame]:
        name, start = self.table.name, 0
        for batch in self.table.rows.batches():
            self._check(with_needed(batch, ["v_call", "j_call"], name), start)
            given = filled(batch, [] if self.by_calls else ["sequence", "sequence_alignment"])
            bases = pl.lit(None, pl.String) if self.by_calls else pl.lit(_bases(given, name, start))
            yield batch.with_columns(bases.alias(BASES))
            start += batch.height

    def _check(self, batch: pl.DataFrame, start: int) -> None:
        needed, name = [], self.table.name
        if "junction" in batch:
            refuse_bare_cdr3s(batch["junction"], name)
        if self.by_calls:
            needed = self.by_calls.columns(batch.columns)
        else:
            given_junctions(batch, name, start)
            needed = [] if {"sequence", "sequence_alignment"} & set(batch.columns) else ["junction"]
        if missing := [column for column in needed if column not in batch]:
            raise InputError(
                f"{name} has no column named {' or '.join(missing)}, which --method {self.name_of_method} "
                "needs with these settings. Give a full AIRR table, such as `clonaire annotate` writes."
            )
        if isinstance(self.by_calls, SharedCalls):
            for column in filter(batch.columns.__contains__, (*PLACEMENTS, JOINT)):
                check_supports(batch[column], name, first_row=start)


def _bases(batch: pl.DataFrame, name: str, start: int) -> pl.Series:
    """A row's `sequence`, or else its alignment."""
    given = text_cells(batch["sequence"])
    given = given.fill_null(text_cells(batch["sequence_alignment"])) if given.has_nulls() else given
    return clean_sequences(given, name, first_row=start + 1)


def _encoded(table: pl.DataFrame, is_first: bool, kind: TableFormat) -> tuple[Encoded, Grouped]:
    ids = table["clone_id"].cast(pl.Int64)
    counts = Grouped(ids.count(), ids.null_count(), ids.to_frame().max().item() or 0)
    return encode_part(table, kind, header=is_first), counts
