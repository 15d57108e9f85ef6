"""`stats`: usage, mutation, diversity, overlap and expansion in a table of any size."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from clonaire.api.sources import Table, files_of, open_table
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source
from clonaire.formats.headers import SHEET, find_column
from clonaire.formats.tables import TableLike, read_grid, table_name
from clonaire.formats.values import text_cells
from clonaire.repertoire.facts import COLUMNS
from clonaire.repertoire.summary import Stats, check_stats_folder, summarise, write_stats
from clonaire.repertoire.tally import Tally, merge, tally
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.store.finished import run_in

_USEFUL = {"v_call", "j_call", "junction", "junction_aa", "clone_id"}


def stats(
    table: TableLike,
    out: PathLike | None = None,
    *,
    samples: TableLike | None = None,
    productive: bool = False,
    depth: int | None = None,
    fdr: float = 0.05,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> Stats:
    """The statistics of a table, or of the folder of a run. `out` is a folder for their files.

    `samples` gives the time points of the samples, and their order. Diversity is compared at `depth` copies.
    """
    if (depth is not None and depth < 1) or not 0 < fdr < 1:
        raise UsageError("Give --depth 1 or more, and --fdr between 0 and 1.")
    if out is not None:
        check_stats_folder(Path(out), force=force, inputs=files_of(table, samples))
    opened = open_table(table)
    if samples is None and opened.run and run_in(table):
        samples = opened.run.table("samples")
    result = count_table(
        opened, samples, productive=productive, depth=depth, fdr=fdr, threads=threads, progress=progress
    )
    if out is not None:
        write_stats(result, Path(out))
    return result


def count_table(
    table: Table,
    samples: TableLike | None,
    *,
    productive: bool = False,
    depth: int | None = None,
    fdr: float = 0.05,
    threads: int | None,
    progress: bool,
) -> Stats:
    listed, name = None if samples is None else _read_samples(samples), table.name

    def count(numbered: tuple[int, pl.DataFrame]) -> Tally:
        return tally(numbered[1], productive=productive, name=name, first_row=numbered[0])

    with Workers(threads) as workers, progress_bar("Counting", shown=progress):
        counted = merge(workers.map(count, _batches(table, productive=productive)))
        result = summarise(counted, listed, depth=depth, fdr=fdr)
    names = result.totals["sample_id"]
    if (
        samples is not None
        and listed is not None
        and names.len()
        and not set(names) & set(listed["sample_id"])
    ):
        raise InputError(
            f"{table_name(samples)} names no sample of {name}, such as {names[0]}. Use its sample_id."
        )
    return result


def _batches(table: Table, *, productive: bool) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each with the number of rows before it."""
    before = 0
    for batch in table.rows.batches(COLUMNS):
        if _USEFUL.isdisjoint(batch.columns):
            raise InputError(
                f"{table.name} has no column named v_call, junction or clone_id. "
                "Give an AIRR table, such as `clonaire run` writes."
            )
        if productive and "productive" not in batch:
            raise UsageError(f"{table.name} has no column named productive. Leave out --productive.")
        yield before, batch
        before += batch.height


def _read_samples(samples: TableLike) -> pl.DataFrame:
    cells = samples if isinstance(samples, pl.DataFrame) else read_grid(Source(samples)).cells
    ours = {"sample_id": "sample", "subject_id": "subject", "timepoint": "timepoint"}
    found = {
        name: column for name, kind in ours.items() if (column := find_column(cells.columns, *SHEET[kind]))
    }
    if "sample_id" not in found:
        raise InputError(f"{table_name(samples)} has no column named sample_id or sample. Add one.")
    listed = cells.select(**found).select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
    if "timepoint" in listed:
        listed = listed.with_columns(text_cells(listed["timepoint"]))
        times = listed.drop_nulls("timepoint").unique(maintain_order=True)
        if (torn := times.filter(times.drop("timepoint").is_duplicated())).height:
            raise InputError(
                f"{table_name(samples)}: sample {torn['sample_id'][0]} has two time points. Keep one."
            )
    return listed
