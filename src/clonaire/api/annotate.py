"""Assign V, D and J genes to reads."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import TypeVar

import polars as pl

from clonaire.annotation.fates import add_fates, count_fates
from clonaire.api.sources import (
    Choices,
    Germlines,
    ModelLike,
    Opened,
    as_it_is,
    files_of,
    open_proteins_or_reads,
    temporary_store,
)
from clonaire.discovery.protein_genes import ProteinCaller
from clonaire.discovery.protein_rows import annotate_proteins
from clonaire.errors import UsageError
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.ids import UniqueIds, hash_ids
from clonaire.formats.pasted import Sequences
from clonaire.formats.tables import Encoded, TableFormat, encode_part, table_format, table_writer, write_table
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.runtime.compiling import compile_ahead
from clonaire.runtime.executors import open_workers, thread_count
from clonaire.runtime.progress import progress_bar
from clonaire.study.annotating import annotated_tables
from clonaire.study.intake import take_in
from clonaire.study.unusual_reads import warn_of_noise, with_domains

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
    """Find the genes and the junction of each read, and return an AIRR table.

    The table has one row for each read, in order, failures included. A read with two domains, such as an
    scFv, has a row for each. `reads` is a file, the folder of a run, a frame with the column `sequence`, one
    sequence, or a list or a dict of sequences. They may be proteins. Each `subject_id` gets a model of its
    own. docs/columns.md describes the table.
    """
    if out is not None:
        _check_out(out, reads, model, force=force)
    choices = Choices.of(germlines, model, calls_genes=True)
    table = pl.concat(
        annotated(open_proteins_or_reads(reads), out, choices, threads, scheduler, progress, as_it_is)
    )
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
    """Write the table of `annotate` to `out` as it is made, so that it need not fit in memory.

    Return how many reads were productive, and how many failed for each reason.
    """
    _check_out(out, reads, model, force=force)
    choices, fates = Choices.of(germlines, model, calls_genes=True), []
    finish = partial(_encoded, kind=table_format(out))
    with (
        table_writer(out) as write,
        closing(
            annotated(open_proteins_or_reads(reads), out, choices, threads, scheduler, progress, finish)
        ) as parts,
    ):
        for text, own in parts:
            write(text)
            fates.append(own)
    return add_fates(fates)


def _check_out(out: PathLike, reads: Sequences, model: ModelLike, *, force: bool) -> None:
    table_format(out)
    check_output(out, force=force, inputs=files_of(reads, model))


def annotated(
    opened: pl.DataFrame | Opened,
    out: PathLike | None,
    choices: Choices,
    threads: int | None,
    scheduler: str | None,
    progress: bool,
    finish: Callable[[pl.DataFrame, bool], Result],
) -> Generator[Result]:
    """The tables in order, each passed through `finish`, which is also told whether it is the first."""
    if isinstance(opened, pl.DataFrame):
        yield finish(_of_proteins(opened, choices), True)
        return
    arrival, run = opened
    compile_ahead("annotate", thread_count(threads))
    batches = warn_of_noise(arrival.batches, arrival.name, choices.reference)
    arrival = arrival._replace(batches=with_domains(batches, choices.reference))
    with open_workers(threads, scheduler) as workers, temporary_store(out, workers) as work:
        with progress_bar("Reading", shown=progress):
            study = take_in([arrival], work, work, workers)
        learner = choices.learner(run, study.calls, arrival.name, strict=False)
        with progress_bar("Annotating", study.height, shown=progress) as advance:
            yield from annotated_tables(study, learner, workers, advance, finish)


def _of_proteins(proteins: pl.DataFrame, choices: Choices) -> pl.DataFrame:
    if not isinstance(choices.method, Model | None):
        raise UsageError("IgSCUEAL's method is for DNA. Leave out --model to annotate proteins.")
    caller = ProteinCaller(choices.reference or load_reference(), choices.method or load_model())
    table = annotate_proteins(proteins.drop("name"), caller)
    return UniqueIds([hash_ids(table["sequence_id"])]).rename(table)


def _encoded(table: pl.DataFrame, is_first: bool, kind: TableFormat) -> tuple[Encoded, pl.DataFrame]:
    return encode_part(table, kind, header=is_first), count_fates(table)
