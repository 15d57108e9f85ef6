"""Which lineages have grown between two time points by more than sampling would explain."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Floats, Ints

_LEAST_COPIES = 5  # Independent ones. Smaller lineages could never be found, and would dilute the tests.
_OUTLYING = 3.5  # Standard deviations.
_MOST_WEIGHT = 10  # In independent copies: large lineages, which are the likeliest to change, must not rule.
_MARGIN = 2  # PCR favours a few molecules far more than its variance tells.
_ROUNDS = 20


class Expansion(NamedTuple):
    dispersion: float
    tested: pl.DataFrame


def find_expansion(before: pl.DataFrame, after: pl.DataFrame) -> Expansion:
    """Each has `clone` and `copies`. The result has a row for each lineage that was large enough to test.

    Given a lineage's copies at both times, those of the later time are binomial. Counts are first divided by
    the dispersion: how many copies are taken as one independent draw.
    """
    both = before.join(after, "clone", "full", coalesce=True, suffix="_after").fill_null(0)
    both = both.rename({"copies": "copies_before"})
    sizes = ["copies_before", "copies_after"]
    kinds = both.group_by(sizes).len().sort(sizes)
    earlier, later, count = (column.to_numpy().astype(float) for column in kinds)
    totals = earlier + later
    typical, variance = _fit_null(later, totals, count)
    dispersion = 1 + _MARGIN * (variance - 1)
    # A lineage must outgrow the steady ones too, since all gain share when a large one shrinks.
    chance = max(typical, count @ later / (count @ totals))
    is_tested = totals >= _LEAST_COPIES * dispersion
    scores = _scores(later[is_tested] / dispersion - 0.5, totals[is_tested] / dispersion, chance)
    p_values = np.array([math.erfc(score / math.sqrt(2)) / 2 for score in scores])
    tested = kinds.filter(is_tested).select(
        *sizes,
        share_before=pl.col("copies_before") / (count @ earlier),
        share_after=pl.col("copies_after") / (count @ later),
        fold=(pl.col("copies_after") + 0.5)
        / (pl.col("copies_before") + 0.5)
        * (count @ earlier)
        / (count @ later),
        p_value=pl.Series(p_values, dtype=pl.Float64),
        q_value=pl.Series(q_values(p_values, count[is_tested]), dtype=pl.Float64),
    )
    return Expansion(dispersion, both.join(tested, sizes))


def q_values(p_values: Floats, counts: Floats | Ints) -> Floats:
    """Benjamini and Hochberg's, where each p-value stands for so many tests."""
    order = np.argsort(p_values, kind="stable")
    scaled = p_values[order] * counts.sum() / np.cumsum(counts[order])
    return np.minimum.accumulate(scaled[::-1])[::-1][np.argsort(order)]


def _fit_null(later: Floats, totals: Floats, count: Floats) -> tuple[float, float]:
    """The later time's share of a steady lineage's copies, and the dispersion.

    The start gives each lineage one vote, so that a few large ones that changed cannot hide themselves.
    """
    chance = (count @ (later / totals) + 0.5) / (count.sum() + 1)
    dispersion = float(np.quantile(totals, 0.25, weights=count, method="inverted_cdf"))
    for _ in range(_ROUNDS):
        is_steady = np.abs(_scores(later / dispersion, totals / dispersion, chance)) < _OUTLYING
        if not is_steady.any():
            break
        weights = count * is_steady * np.minimum(_MOST_WEIGHT * dispersion / totals, 1)
        chance = (weights @ later + 0.5) / (weights @ totals + 1)
        squares = (later - chance * totals) ** 2 / (chance * (1 - chance))
        dispersion = max(weights @ squares / (weights @ totals), 1.0)
    return float(chance), float(dispersion)


def _scores(successes: Floats, trials: Floats, chance: float) -> Floats:
    """The signed root of the binomial deviance. Its normal tail is close to the exact one, even far out."""
    successes = successes.clip(0)
    deviance = sum(
        2 * seen * np.log(np.maximum(seen, 1e-300) / (trials * expected))
        for seen, expected in ((successes, chance), (trials - successes, 1 - chance))
    )
    return np.asarray(np.sign(successes - chance * trials) * np.sqrt(np.maximum(deviance, 0)))
