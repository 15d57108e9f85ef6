"""One row for each sample: where its reads went, and how diverse it is."""

from collections.abc import Sequence

import polars as pl

from clonaire.annotation.fates import FATES
from clonaire.grouping.cells import CELL
from clonaire.repertoire.diversity import diversity
from clonaire.study.intake import Intake


def sample_table(intakes: Sequence[Intake], rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table, and the `fate` and `reads` of the whole study."""
    cells = {"cells": pl.sum("is_counted")} if "role" in rows else {}
    if cells:
        is_cell = pl.col("role") != "background"
        rows = rows.with_columns(is_counted=is_cell & pl.struct(*CELL, is_cell).is_first_distinct())
    counts = rows.group_by("input", "sample_id", "subject_id", "fate", maintain_order=True).agg(
        pl.sum("reads", "copies"), sequences=pl.len(), **cells
    )
    lost = [fate for intake in intakes for fate in intake.lost]
    fates = list(dict.fromkeys([*FATES, *sorted(counts["fate"]), *lost]))
    entries = [
        entry
        for number, intake in enumerate(intakes)
        for entry in _entries(intake, counts.filter(input=number))
    ]
    given = pl.DataFrame([entry[0] for entry in entries], infer_schema_length=None)
    numbers = ["sequences", "copies", *cells, *fates]
    figures = pl.DataFrame({name: [entry[1].get(name, 0) for entry in entries] for name in numbers})
    totals = figures.select(fates).sum().unpivot(variable_name="fate", value_name="reads")
    figures = figures.select(
        pl.sum_horizontal(fates).alias("reads"),
        *(pl.col(fate).alias(_column_name(fate)) for fate in fates),
        "sequences",
        "copies",
        *cells,
    )
    spread = given.select("sample_id").join(diversity(rows), "sample_id", "left", maintain_order="left")
    figures = figures.hstack(spread.drop("sample_id").with_columns(pl.col("lineages").fill_null(0)))
    given = given.rename({name: f"original_{name}" for name in given.columns if name in figures})
    return given.hstack(figures), totals


def _entries(intake: Intake, counts: pl.DataFrame) -> list[tuple[dict[str, str | None], dict[str, int]]]:
    """The description and the counts of an input's sample, or of each that its table names."""
    sample = intake.sample
    parts = counts.partition_by("sample_id", "subject_id", as_dict=True) or {
        (sample.sample_id, sample.subject_id): counts
    }
    return [
        (
            {"sample_id": name, "subject_id": subject, "timepoint": sample.timepoint, **sample.extra},
            {
                **intake.lost,
                **dict(own.select("fate", "reads").rows()),
                **own.select("sequences", "copies", "^cells$").sum().row(0, named=True),
            },
        )
        for (name, subject), own in parts.items()
    ]


def _column_name(fate: str) -> str:
    return fate.lower().replace(",", "").replace(" ", "_")
