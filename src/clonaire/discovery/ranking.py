"""Lineages in the order of a score, which is a sum of terms that the user can see and weigh."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from clonaire.errors import UsageError
from clonaire.repertoire.timepoints import in_time_order

LINEAGE, SAMPLE = ("subject_id", "clone_id"), ("subject_id", "sample_id", "timepoint")
_MOST_MUTATION = 0.15  # Beyond this, more mutation is as often a wrong call as further maturation.

# With a weight of 1, each term is in points, and a doubling of the lineage is one point.
TERMS = {
    "size": pl.col("copies").log(2),
    "mutation": pl.col("mutation").clip(0, _MOST_MUTATION) / 0.05,
    "liabilities": pl.col("liability_count") / -4,
    "enrichment": pl.col("enrichment").log(2),
    "faults": pl.col("faults") * -10.0,
}


class Contrast(NamedTuple):
    """The samples that enrichment compares, each by the columns of SAMPLE."""

    before: pl.DataFrame
    after: pl.DataFrame


def first_and_last(samples: pl.DataFrame) -> Contrast:
    """Each subject's first time point and its last, where their names tell the order."""
    sides: tuple[list[pl.DataFrame], ...] = [samples.clear()], [samples.clear()]
    for own in samples.drop_nulls("timepoint").partition_by("subject_id"):
        times = in_time_order(own["timepoint"].unique().to_list()) or []
        for side, time in zip(sides, times[:1] + times[-1:] if times[1:] else (), strict=False):
            side.append(own.filter(timepoint=time))
    return Contrast(*map(pl.concat, sides))


def all_weights(given: Mapping[str, float]) -> dict[str, float]:
    for name, weight in given.items():
        if name not in TERMS:
            raise UsageError(f"There is no term {name!r} to weigh. Choose from {', '.join(TERMS)}.")
        if not math.isfinite(weight):
            raise UsageError(f"The weight of {name} is {weight}. Give a number, such as 0 or 2.")
    return {name: float(given.get(name, 1)) for name in TERMS}


def lineage_sizes(members: pl.DataFrame, contrast: Contrast) -> pl.DataFrame:
    """The `copies` of each lineage, and its `enrichment`: the factor by which its share has grown."""
    for side, samples in contrast._asdict().items():
        marked = samples.select(*SAMPLE, pl.lit(1).alias(side))
        members = members.join(marked, on=SAMPLE, how="left", nulls_equal=True)
    sizes = members.group_by(LINEAGE).agg(
        pl.col("copies").sum(), *((pl.col(side) * pl.col("copies")).sum() for side in Contrast._fields)
    )
    totals = [pl.col(side).sum().over("subject_id") for side in Contrast._fields]
    # One copy in the smaller sample is added to both shares, so that a few copies show little change.
    least = 1 / pl.min_horizontal(totals)
    before, after = (
        pl.col(side) / total + least for side, total in zip(Contrast._fields, totals, strict=True)
    )
    enrichment = pl.when(totals[0] > 0, totals[1] > 0).then(after / before)
    return sizes.select(*LINEAGE, "copies", enrichment=enrichment)


def rank_lineages(lineages: pl.DataFrame, weights: Mapping[str, float]) -> pl.DataFrame:
    """The best first, with `rank`, `score` and a column for each weighted term. Ties keep their order."""
    terms = {
        f"{name}_term": (weights[name] * term).fill_null(0).round(3).replace(0.0, 0.0)
        for name, term in TERMS.items()
    }
    scored = lineages.with_columns(**terms).with_columns(score=pl.sum_horizontal(list(terms)).round(3))
    return scored.sort("score", descending=True, maintain_order=True).with_row_index("rank", offset=1)
