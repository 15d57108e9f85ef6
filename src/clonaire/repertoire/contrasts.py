"""Whether two groups of subjects differ, for many measures at once.

This is imported only when groups are compared, since SciPy is slow to load.
"""

import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

from clonaire.kernels.arrays import Flags, Floats

# The command line blocks SciPy, which Numba would otherwise take the time to load for every command.
if "scipy" in sys.modules and sys.modules["scipy"] is None:
    del sys.modules["scipy"]
from scipy import special, stats

LEAST_SUBJECTS = 3  # In each group, or so many pairs.
_LEAST_TO_POOL = 10  # Tests, before their variances tell each other anything.
_PRIOR_FREEDOMS = np.geomspace(0.5, 200, 60)
_NO_VARIANCE = 1e-20
_OUTLYING = 0.999  # A variance above this quantile is not like the others.


class Contrast(NamedTuple):
    """For each measure: the second group less the first, and the variance and degrees of freedom of that.

    These are NaN where there is no test.
    """

    effect: Floats
    variance: Floats
    freedom: Floats
    is_used: Flags  # (group, measure, subject)


def contrast(values: Floats) -> Contrast:
    """`values` is (group, measure, subject), with NaN for a subject that is not in the group.

    Subjects in both groups get a paired t-test, and the others Welch's. If there are enough for both tests,
    the two estimates are averaged by their precision.
    """
    is_given = ~np.isnan(values)
    is_paired = is_given.all(axis=0)
    is_single = is_given & ~is_paired
    has_pairs = is_paired.sum(axis=1) >= LEAST_SUBJECTS
    has_singles = (is_single.sum(axis=2) >= LEAST_SUBJECTS).all(axis=0)
    parts = np.full((2, 3, values.shape[1]), np.nan)
    for part, is_possible, is_in, test in (
        (parts[0], has_pairs, is_given & is_paired, _paired),
        (parts[1], has_singles, is_single, _unpaired),
    ):
        # Most measures have the same subjects, and SciPy takes all those in one call.
        rows = np.flatnonzero(is_possible)
        designs, of_row = np.unique(np.hstack(list(is_in[:, rows])), axis=0, return_inverse=True)
        for number, design in enumerate(designs):
            alike = rows[of_row == number]
            first, second = (values[side, alike][:, has] for side, has in enumerate(design.reshape(2, -1)))
            part[:, alike] = test(first, second)
    is_used = is_given & (is_paired & has_pairs[:, None] | is_single & has_singles[:, None])
    return Contrast(*_averaged(*parts.transpose(1, 0, 2)), is_used)


def moderate(found: Contrast, rows: Flags, sampling: Floats, room: Floats) -> Contrast:
    """Let the genes in `rows` learn from each other how much usage varies, as limma does (Smyth 2004).

    `sampling` is the part of each variance that counting alone would give. The rest is taken to be in
    proportion to `room`. A gene that varies far more than the others keeps its own variance.
    """
    rows = rows & ~np.isnan(found.variance)
    if rows.sum() < _LEAST_TO_POOL:
        return found
    own, freedom = found.variance[rows], found.freedom[rows]
    typical = sampling[rows] + room[rows] * max(float(np.median((own - sampling[rows]) / room[rows])), 0)
    typical *= np.median(own / typical / stats.chi2.median(freedom) * freedom)
    is_alike = own / typical * freedom < stats.chi2.ppf(_OUTLYING, freedom)
    # The spread of the log variances, beyond what their own degrees of freedom explain, gives the prior's.
    logs = np.log(own / typical) - special.digamma(freedom / 2) + np.log(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2).mean()
    prior = _PRIOR_FREEDOMS[np.abs(special.polygamma(1, _PRIOR_FREEDOMS / 2) - excess).argmin()] * is_alike
    variance, pooled = found.variance.copy(), found.freedom.copy()
    variance[rows], pooled[rows] = (prior * typical + freedom * own) / (prior + freedom), prior + freedom
    return found._replace(variance=variance, freedom=pooled)


def margins_and_p_values(found: Contrast) -> tuple[Floats, Floats]:
    """Half the width of the 95% interval, and the two-sided p-value."""
    error = np.sqrt(found.variance)
    return stats.t.ppf(0.975, found.freedom) * error, 2 * stats.t.sf(
        np.abs(found.effect) / error, found.freedom
    )


def rank_p_value(first: Floats, second: Floats) -> float:
    """Mann and Whitney's, which assumes no shape."""
    return float(stats.mannwhitneyu(first, second).pvalue)


def _paired(first: Floats, second: Floats) -> Floats:
    return _estimate(stats.ttest_rel, first, second)


def _unpaired(first: Floats, second: Floats) -> Floats:
    """Welch's test trusts a small group that is tight by luck, so the variance is never below Student's."""
    found = _estimate(stats.ttest_ind, first, second, equal_var=False)
    found[1] = np.maximum(found[1], _estimate(stats.ttest_ind, first, second)[1])
    return found


def _estimate(test: Any, first: Floats, second: Floats, **options: bool) -> Floats:
    """The effect, the variance and the degrees of freedom of one of SciPy's tests."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Of values that do not vary.
        result = test(second, first, axis=1, **options)
        low, high = result.confidence_interval(0.95)
    variance = ((high - low) / 2 / stats.t.ppf(0.975, result.df)) ** 2
    return np.where(variance > _NO_VARIANCE, [(low + high) / 2, variance, result.df], np.nan)


def _averaged(effects: Floats, variances: Floats, freedoms: Floats) -> tuple[Floats, Floats, Floats]:
    """Meier's (1953) mean of independent estimates, which allows for the weights being estimates too."""
    precision = np.nansum(1 / variances, axis=0)
    precision[precision == 0] = np.nan
    weights = 1 / variances / precision
    variance = (1 + 4 * np.nansum(weights * (1 - weights) / freedoms, axis=0)) / precision
    nothing = 0 * precision
    effect = np.nansum(weights * effects, axis=0) + nothing
    return effect, variance, 1 / (np.nansum(weights**2 / freedoms, axis=0) + nothing)
