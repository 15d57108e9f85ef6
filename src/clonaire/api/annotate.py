"""Assign V, D and J genes to reads."""

from collections.abc import Iterator

import polars as pl

from clonaire.annotation.fates import add_fates
from clonaire.annotation.passes import annotate_batch, annotate_part, get_ready
from clonaire.annotation.placement.callers import load_method
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.reads import ReadsLike, open_reads
from clonaire.formats.tables import Encoded, table_format, write_parts
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.runtime.executors import Workers, open_workers
from clonaire.runtime.progress import progress_bar


def annotate(
    reads: ReadsLike,
    *,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    threads: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> pl.DataFrame:
    """An AIRR table with one row for each read, in order, failures included.

    `reads` is a FASTA or FASTQ file, or a frame with `sequence` and, if you have ids, `sequence_id`.
    """
    batches, reference, method = open_reads(reads), load_reference(germlines), load_method(model)
    with open_workers(threads, scheduler) as workers:
        ready, tables = get_ready(batches, reference, method, workers, progress=progress), []
        with progress_bar("Annotating", ready.total, shown=progress) as advance:
            for table, _ in workers.map(annotate_batch, ready.batches, ready.caller):
                tables.append(table)
                advance(table.height)
    return pl.concat(tables)


def annotate_file(
    reads: ReadsLike,
    out: PathLike,
    *,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> pl.DataFrame:
    """Stream the table of `annotate` to a file, in little memory. Return how many reads met each fate."""
    kind, fates = table_format(out), []
    check_output(out, force=force, inputs=[reads, model])
    batches, reference, method = open_reads(reads), load_reference(germlines), load_method(model)

    def parts(workers: Workers) -> Iterator[Encoded]:
        ready = get_ready(batches, reference, method, workers, progress=progress)
        with progress_bar("Annotating", ready.total, shown=progress) as advance:
            for part in workers.map(annotate_part, enumerate(ready.batches), ready.caller, kind):
                fates.append(part.fates)
                advance(int(part.fates["reads"].sum()))
                yield part.encoded

    with open_workers(threads, scheduler) as workers:
        write_parts(parts(workers), out)
    return add_fates(fates)
