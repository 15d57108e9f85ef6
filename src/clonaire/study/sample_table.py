"""One row for each sample: where its reads went, and how diverse it is."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from clonaire.annotation.fates import FATES
from clonaire.formats.inputs import SampleInput
from clonaire.nomenclature.loci import HEAVY, T_CELL_LOCI
from clonaire.repertoire.cells import B_CELL, T_CELL
from clonaire.repertoire.rarefaction import MEASURES, measures_of_counts

SAMPLE = ("sample_id", "subject_id")
_CELL_COLUMNS = {B_CELL: "b_cells", T_CELL: "t_cells"}


def describe_samples(samples: Sequence[SampleInput], counts: pl.DataFrame) -> pl.DataFrame:
    """Each input's sample, or each that its table names, with what a sheet says of it."""
    times = pl.col("timepoint").drop_nulls()
    named = (
        counts.group_by("input", *SAMPLE, maintain_order=True)
        .agg(pl.when(times.n_unique() == 1).then(times.first()))
        .rows_by_key("input")
    )
    entries = [
        {"sample_id": name, "subject_id": subject, "timepoint": one.timepoint or timepoint, **one.extra}
        for number, one in enumerate(samples)
        for name, subject, timepoint in named.get(number, [(one.sample_id, one.subject_id, None)])
    ]
    return (
        pl.DataFrame(entries, infer_schema_length=None)
        .cast(pl.String)
        .unique(SAMPLE, keep="first", maintain_order=True)
    )


def sample_table(
    given: pl.DataFrame,
    lost: Mapping[tuple[str, str], Mapping[str, int]],
    counts: pl.DataFrame,
    abundance: pl.DataFrame,
    cells: pl.DataFrame | None,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The table for the samples of `describe_samples`, and the `fate` and `reads` of the whole study.

    `lost` has the raw reads that gave no row, by sample and subject and then by reason.
    """
    sums = defaultdict[tuple[str, str], Counter[str]](Counter)
    for sample, reasons in lost.items():
        sums[sample].update(reasons)
    by_fate = counts.select(*SAMPLE, "fate", "reads", "sequences", "copies")
    for name, subject, fate, reads, sequences, copies in by_fate.rows():
        sums[name, subject].update({fate: reads}, sequences=sequences, copies=copies)
    by_type = [] if cells is None else cells.group_by(*SAMPLE, "cell_type").len().rows()
    for name, subject, cell_type, count in by_type:
        sums[name, subject].update({"cells": count, _CELL_COLUMNS.get(cell_type, ""): count})
    fates = list(
        dict.fromkeys(
            [*FATES, *sorted(counts["fate"]), *(fate for reasons in lost.values() for fate in reasons)]
        )
    )
    others = ["sequences", "copies", *["cells"] * (cells is not None)]
    if any(cell_type == T_CELL for _, _, cell_type, _ in by_type):
        others += _CELL_COLUMNS.values()
    figures = pl.DataFrame(
        {name: [sums[key][name] for key in given.select(SAMPLE).rows()] for name in (*fates, *others)}
    )
    totals = figures.select(fates).sum().unpivot(variable_name="fate", value_name="reads")
    figures = figures.select(
        pl.sum_horizontal(fates).alias("reads"),
        *(pl.col(fate).alias(_column_name(fate)) for fate in fates),
        *others,
    )
    spread = given.select(SAMPLE).join(_spread(abundance), SAMPLE, "left", maintain_order="left")
    figures = figures.hstack(spread.drop(SAMPLE).with_columns(pl.col("^(lineages|clonotypes)$").fill_null(0)))
    return _make_way(given, figures.columns).hstack(figures), totals


def _make_way(given: pl.DataFrame, ours: list[str]) -> pl.DataFrame:
    """A sheet's column that has one of our names gets `original_` in front, until the name is free."""
    for name in (name for name in ours if name in given):
        free = f"original_{name}"
        while free in given:
            free = f"original_{free}"
        given = given.rename({name: free})
    return given


def _spread(abundance: pl.DataFrame) -> pl.DataFrame:
    """From how many `lineages` have so many `copies`. Light chains count only without heavy ones.

    The measures of spread are the antibodies' if there are any, since B and T cells are not one repertoire.
    """
    is_heavy, lineages = pl.col("locus").is_in(HEAVY), pl.col("lineages")
    is_t_cell = pl.col("locus").is_in(T_CELL_LOCI).fill_null(False)
    counted = abundance.filter(is_heavy | ~is_heavy.any().over(*SAMPLE, is_t_cell))
    clonotypes = counted.group_by(SAMPLE).agg(clonotypes=lineages.filter(is_t_cell).sum())
    sizes = counted.filter(~is_t_cell | is_t_cell.all().over(SAMPLE))
    sizes = sizes.group_by(*SAMPLE, "copies").agg(lineages.sum()).sort("copies")
    samples = sizes.group_by(SAMPLE).agg("copies", "lineages")
    lists = zip(samples["copies"], samples["lineages"], strict=True)
    found = [measures_of_counts(size.to_numpy(), count.to_numpy()) for size, count in lists]
    figures = pl.DataFrame(np.reshape(found, (-1, len(MEASURES))), MEASURES, orient="row")
    total = (pl.col("copies") * lineages).list.sum()
    spread = samples.select(
        *SAMPLE,
        lineages.list.sum(),
        largest_share=(pl.col("copies").list.max() / total).round_sig_figs(4),
        effective_lineages=figures["shannon"].round(1),
        gini=figures["gini"].round(4) + 0.0,
    )
    return spread.join(clonotypes, SAMPLE, "left") if clonotypes["clonotypes"].sum() else spread


def _column_name(fate: str) -> str:
    return fate.lower().replace(",", "").replace(" ", "_")
