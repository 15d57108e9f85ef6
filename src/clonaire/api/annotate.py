"""Assign V, D and J genes to reads."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import TypeVar

import polars as pl

from clonaire.annotation.fates import add_fates, count_fates
from clonaire.api.sources import Choices, Germlines, ModelLike, files_of, open_sequences, temporary_store
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.pasted import Sequences
from clonaire.formats.tables import Encoded, TableFormat, encode_part, table_format, table_writer, write_table
from clonaire.runtime.executors import open_workers
from clonaire.runtime.progress import progress_bar
from clonaire.study.annotating import annotated_tables
from clonaire.study.intake import take_in

Result = TypeVar("Result")


def annotate(
    reads: Sequences,
    *,
    out: PathLike | None = None,
    germlines: Germlines = None,
    model: ModelLike = None,
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> pl.DataFrame:
    """Return an AIRR table with one row for each read, in order, failures included.

    `reads` is a file, the folder of a run, a frame with `sequence`, one sequence, or a list or a dict of
    sequences. Each `subject_id` gets a model of its own. `out` names a file to write the table to.
    """
    if out is not None:
        _check_out(out, reads, model, force=force)
    choices = Choices.of(germlines, model, calls_genes=True)
    table = pl.concat(_annotated(reads, out, choices, threads, scheduler, progress, _as_it_is))
    if out is not None:
        write_table(table, out)
    return table


def annotate_file(
    reads: Sequences,
    out: PathLike,
    *,
    germlines: Germlines = None,
    model: ModelLike = None,
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> pl.DataFrame:
    """Stream the table of `annotate` to a file, in little memory. Return how many reads met each fate."""
    _check_out(out, reads, model, force=force)
    choices, fates = Choices.of(germlines, model, calls_genes=True), []
    finish = partial(_encoded, kind=table_format(out))
    with (
        table_writer(out) as write,
        closing(_annotated(reads, out, choices, threads, scheduler, progress, finish)) as parts,
    ):
        for text, own in parts:
            write(text)
            fates.append(own)
    return add_fates(fates)


def _check_out(out: PathLike, reads: Sequences, model: ModelLike, *, force: bool) -> None:
    table_format(out)
    check_output(out, force=force, inputs=files_of(reads, model))


def _annotated(
    reads: Sequences,
    out: PathLike | None,
    choices: Choices,
    threads: int | None,
    scheduler: str | None,
    progress: bool,
    finish: Callable[[pl.DataFrame, bool], Result],
) -> Generator[Result]:
    arrival, run = open_sequences(reads)
    with open_workers(threads, scheduler) as workers, temporary_store(out, workers) as work:
        with progress_bar("Reading", shown=progress):
            study = take_in([arrival], work, work, workers)
        learner = choices.learner(run, study.calls, arrival.name, strict=False)
        with progress_bar("Annotating", study.height, shown=progress) as advance:
            yield from annotated_tables(study, learner, workers, advance, finish)


def _as_it_is(table: pl.DataFrame, is_first: bool) -> pl.DataFrame:
    return table


def _encoded(table: pl.DataFrame, is_first: bool, kind: TableFormat) -> tuple[Encoded, pl.DataFrame]:
    return encode_part(table, kind, header=is_first), count_fates(table)
