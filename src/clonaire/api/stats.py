"""`stats`: the statistics of samples, subjects and groups, in a table of any size."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from clonaire.api.sources import Choices, Germlines, ModelLike, Table, files_of, open_table
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source
from clonaire.formats.headers import SHEET, find_column
from clonaire.formats.row import filled, names
from clonaire.formats.tables import TableLike, read_grid, table_name
from clonaire.formats.values import text_cells
from clonaire.germlines.reference import Reference
from clonaire.model.store import load_model
from clonaire.repertoire.labels import SAMPLE, Labels, find_by, read_labels
from clonaire.repertoire.summary import Stats, check_stats_folder, summarise, write_stats
from clonaire.repertoire.tally import COLUMNS, Tally, merge, tally
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.store.finished import run_in
from clonaire.study.references import count_calls

_USEFUL = {"v_call", "j_call", "junction", "junction_aa", "clone_id"}


def stats(
    table: TableLike,
    out: PathLike | None = None,
    *,
    samples: TableLike | None = None,
    by: str | None = None,
    productive: bool = False,
    depth: int | None = None,
    fdr: float = 0.05,
    model: ModelLike = None,
    germlines: Germlines = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> Stats:
    """Count genes, mutation and diversity in a table or a run, and compare its samples and subjects.

    `out` is a folder for the tables. `samples` is a sheet that gives the time points of the samples, and
    their order. Diversity is compared at `depth` copies. `by` is a column of `samples`, or else of the table,
    that names groups to compare. `model` is the neutral model for selection, and `germlines` is the reference
    that the table was annotated with.
    """
    if (depth is not None and depth < 1) or not 0 < fdr < 1:
        raise UsageError("Give --depth 1 or more, and --fdr between 0 and 1.")
    if out is not None:
        check_stats_folder(Path(out), force=force, inputs=files_of(table, samples, model))
    opened = open_table(table)
    if samples is None and opened.run and run_in(table):
        samples = opened.run.table("samples")
    result = count_table(
        opened,
        samples,
        by=by,
        productive=productive,
        depth=depth,
        fdr=fdr,
        model=model,
        germlines=germlines,
        threads=threads,
        progress=progress,
    )
    if out is not None:
        write_stats(result, Path(out))
    return result


def count_table(
    table: Table,
    samples: TableLike | None,
    *,
    by: str | None = None,
    productive: bool = False,
    depth: int | None = None,
    fdr: float = 0.05,
    model: ModelLike = None,
    germlines: Germlines = None,
    threads: int | None,
    progress: bool,
) -> Stats:
    name, choices = table.name, Choices.of(germlines, None)
    neutral = None if model is None or model == "default" else load_model(model).mutation
    listed, labels = (None, None) if samples is None else _read_sheet(samples, by)
    in_table = by if labels is None else None
    labelled: list[pl.DataFrame] = []

    def count(numbered: tuple[int, pl.DataFrame]) -> Tally:
        batch = _with_subjects(numbered[1], listed)
        if in_table is not None:
            labelled.append(_labels_of(batch, in_table, name))
        return tally(batch, productive=productive, neutral=neutral, name=name, first_row=numbered[0])

    with Workers(threads) as workers, progress_bar("Counting", shown=progress):
        counted = merge(workers.map(count, _batches(table, in_table, productive=productive)))
        if in_table is not None:
            labels = read_labels(pl.concat(labelled).sort(in_table), in_table, name)
        lineages = counted.cohort["exemplars"]
        reference: PathLike | Reference = "human"  # One subject has no public clonotypes, and needs none.
        if lineages["subject_id"].n_unique() > 1:
            reference = choices.learner(
                table.run, count_calls(lineages["v_call"]), name, strict=False
            ).reference
        result = summarise(counted, listed, depth=depth, fdr=fdr, by=labels, germlines=reference)
    own = result.totals["sample_id"]
    if samples is not None and listed is not None and own.len() and not set(own) & set(listed["sample_id"]):
        raise InputError(
            f"{table_name(samples)} names no sample of {name}, such as {own[0]}. Use its sample_id."
        )
    return result


def _batches(table: Table, by: str | None, *, productive: bool) -> Iterator[tuple[int, pl.DataFrame]]:
    """Each with the number of rows before it."""
    before = 0
    for batch in table.rows.batches(COLUMNS if by is None or by in COLUMNS else (*COLUMNS, by)):
        if _USEFUL.isdisjoint(batch.columns):
            raise InputError(
                f"{table.name} has no column named v_call, junction or clone_id. "
                "Give an AIRR table, such as `clonaire run` writes."
            )
        if productive and "productive" not in batch:
            raise UsageError(f"{table.name} has no column named productive. Leave out --productive.")
        yield before, batch
        before += batch.height


def _with_subjects(batch: pl.DataFrame, listed: pl.DataFrame | None) -> pl.DataFrame:
    """A table that names only its samples takes their subjects from the sheet."""
    if listed is None or "subject_id" not in listed or "sample_id" not in batch:
        return batch
    known = listed.select(SAMPLE).drop_nulls().unique().unique("sample_id", keep="none")
    subjects = names(batch["sample_id"]).replace_strict(
        known["sample_id"], known["subject_id"], default=None, return_dtype=pl.String
    )
    return batch.with_columns(subject_id=names(filled(batch, SAMPLE)["subject_id"]).fill_null(subjects))


def _labels_of(batch: pl.DataFrame, by: str, name: str) -> pl.DataFrame:
    if by not in batch:
        raise UsageError(f"{name} has no column named {by}. Give --samples a sheet that has it.")
    return filled(batch, SAMPLE).select(pl.col(dict.fromkeys((*SAMPLE, by))).cast(pl.String)).unique()


def _read_sheet(samples: TableLike, by: str | None) -> tuple[pl.DataFrame | None, Labels | None]:
    """The samples that it lists, and their groups if it has that column. Groups may be given by subject."""
    cells = samples if isinstance(samples, pl.DataFrame) else read_grid(Source(samples)).cells
    ours = {"sample_id": "sample", "subject_id": "subject", "timepoint": "timepoint"}
    found = {
        name: column for name, kind in ours.items() if (column := find_column(cells.columns, *SHEET[kind]))
    }
    labels = None
    if by is not None and find_by(cells.columns, by):
        labels = read_labels(cells.with_columns(**found), by, table_name(samples))
    if labels is not None and "sample_id" not in found:
        return None, labels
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
    return listed, labels
