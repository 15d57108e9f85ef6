"""`stats`: usage, mutation, diversity, overlap and expansion in a table of any size."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source
from clonaire.formats.headers import SHEET, find_column
from clonaire.formats.scanning import scan_table
from clonaire.formats.tables import TableLike, read_grid, table_name
from clonaire.formats.values import text_cells
from clonaire.repertoire.facts import COLUMNS
from clonaire.repertoire.summary import Stats, check_stats_folder, summarise, write_stats
from clonaire.repertoire.tally import Tally, merge, tally
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar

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
    if not isinstance(table, pl.DataFrame) and Path(table, "rearrangements.tsv").is_file():
        if samples is None and Path(table, "samples.tsv").is_file():
            samples = Path(table, "samples.tsv")
        table = Path(table, "rearrangements.tsv")
    if out is not None:
        check_stats_folder(Path(out), force=force, inputs=[table, samples])
    listed, name = None if samples is None else _read_samples(samples), table_name(table)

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
    if out is not None:
        write_stats(result, Path(out))
    return result


def _batches(table: TableLike, *, productive: bool) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each with the number of rows before it."""
    before = 0
    for batch in scan_table(table, COLUMNS):
        if _USEFUL.isdisjoint(batch.columns):
            raise InputError(
                f"{table_name(table)} has no column named v_call, junction or clone_id. "
                "Give an AIRR table, such as `clonaire run` writes."
            )
        if productive and "productive" not in batch:
            raise UsageError(f"{table_name(table)} has no column named productive. Leave out --productive.")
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
