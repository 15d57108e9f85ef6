"""Selection pressure as BASELINe measures it (Yaari, Uduman and Kleinstein 2012), with its focused test.

A region's replacing mutations are set against the silent ones of all V. Sigma is the logarithm of those odds
over the odds that a neutral model expects.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.components import run_bounds
from clonaire.repertoire.facts import STRATUM
from clonaire.repertoire.variants import IN_CDR, IN_FWR, SILENT, count_shared

_LINEAGE = (*STRATUM, "clone")
_REGIONS = {"CDR": IN_CDR, "FWR": IN_FWR}
# So many distinct sequences stand for a lineage. In many more, the hot spots would all be used up.
_MOST_VARIANTS = 32
# The prior is Beta(a, a), with a = n / (n + this) for n mutations. Like the prior that BASELINe tabulates, it
# keeps the mean of sigma nearly unbiased when there are few.
_PRIOR_MUTATIONS = 1.6
_LOG_ODDS = np.linspace(-20, 20, 801)
_LOG_CHANCES = -np.logaddexp(0, [-_LOG_ODDS, _LOG_ODDS])
_TAIL, _NORMAL_QUANTILE = 0.025, 1.96


class Selection(NamedTuple):
    samples: pl.DataFrame
    lineages: pl.DataFrame


def few_variants(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Each lineage's distinct sequences, up to a limit. A hash picks them, so their order cannot matter."""
    rows = pl.concat(parts)
    keys = rows.select(
        "cdr_odds", "fwr_odds", lineage=pl.struct(_LINEAGE).hash(), variant=pl.col("variant").hash()
    )
    lineage, variant = pl.col("lineage"), pl.col("variant")
    keys = keys.with_row_index("row").sort("lineage", "variant", "cdr_odds", "fwr_odds")
    keys = keys.filter(lineage.ne_missing(lineage.shift()) | variant.ne_missing(variant.shift()))
    return rows[keys.filter(lineage.ne_missing(lineage.shift(_MOST_VARIANTS)))["row"]]


def measure_selection(variants: pl.DataFrame) -> Selection:
    """`variants` is what `few_variants` gives. Every mutated lineage weighs the same in its sample."""
    bounds = run_bounds(variants.select(pl.struct(_LINEAGE).hash()).to_series().to_numpy())
    counts = count_shared(variants["variant"], bounds)
    lineages = variants.select(*_LINEAGE, "cdr_odds", "fwr_odds")[bounds[:-1]]
    lineages = lineages.with_columns(silent=counts[:, SILENT])
    mutated = np.flatnonzero(counts.any(axis=1))
    lineages, counts = lineages[mutated], counts[mutated]
    samples = []
    for region, kind in _REGIONS.items():
        name = region.lower()
        figures = _sigmas(counts[:, kind], counts[:, SILENT], lineages[f"{name}_odds"].to_numpy())
        samples.append(_mean_sigmas(lineages.select(STRATUM).hstack(figures), region))
        lineages = lineages.drop(f"{name}_odds").hstack(
            figures.drop("variance")
            .with_columns(pl.col(pl.Float32).round(3))
            .select(pl.all().name.prefix(f"{name}_"))
        )
    return Selection(pl.concat(samples), lineages)


def _sigmas(replacing: Ints, silent: Ints, neutral_odds: Floats) -> pl.DataFrame:
    """There is no sigma where no mutation counts, or where the reads do not cover the region."""
    kinds, of_lineage = np.unique(replacing.astype(np.int32) << 16 | silent, return_inverse=True)
    mean, variance, low, high = _posteriors(kinds >> 16, kinds & 0xFFFF).astype(np.float32)[:, of_lineage]
    is_known = (replacing + silent > 0) & (neutral_odds > 0)
    neutral = np.log(np.where(is_known, neutral_odds, np.nan))
    figures = {"sigma": mean - neutral, "low": low - neutral, "high": high - neutral, "variance": variance}
    return pl.DataFrame({"replacing": replacing, **figures}, nan_to_null=True)


def _posteriors(replacing: Ints, silent: Ints) -> Floats:
    """The mean, the variance and the 95% interval of the log odds of a replacing mutation."""
    prior = (replacing + silent) / (replacing + silent + _PRIOR_MUTATIONS)
    logs = np.column_stack([replacing + prior, silent + prior]) @ _LOG_CHANCES
    weights = np.exp(logs - logs.max(axis=1, keepdims=True))
    weights /= weights.sum(axis=1, keepdims=True)
    mean, step = weights @ _LOG_ODDS, _LOG_ODDS[1] - _LOG_ODDS[0]
    sums, rows, ends = weights.cumsum(axis=1), np.arange(len(weights)), []
    for share in (_TAIL, 1 - _TAIL):
        at = (sums < share).sum(axis=1)
        ends.append(_LOG_ODDS[at] + step * (0.5 - (sums[rows, at] - share) / weights[rows, at]))
    return np.array([mean, weights @ _LOG_ODDS**2 - mean**2, *ends])


def _mean_sigmas(lineages: pl.DataFrame, region: str) -> pl.DataFrame:
    """The mean of many posteriors is close to normal."""

    def total(column: str) -> pl.Expr:
        # Whole numbers add up to the same in any order.
        return (pl.col(column).cast(pl.Float64) * 2**20).round().cast(pl.Int64).sum() / 2**20

    sigma, margin = total("sigma") / pl.len(), _NORMAL_QUANTILE * total("variance").sqrt() / pl.len()
    return (
        lineages.drop_nulls("sigma")
        .group_by(STRATUM)
        .agg(
            region=pl.lit(region),
            lineages=pl.len().cast(pl.Int64),
            sigma=sigma,
            low=sigma - margin,
            high=sigma + margin,
        )
    )
