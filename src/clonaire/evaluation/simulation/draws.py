"""Random draws for whole arrays at once."""

import numpy as np
from numpy.random import Generator

from clonaire.kernels.arrays import Floats, Ints


def choose(rng: Generator, weights: Floats, count: int) -> Ints:
    """Draw `count` indices, each with a chance in proportion to its weight."""
    return rng.choice(weights.size, count, p=weights / weights.sum())


def choose_by_row(rng: Generator, weights: Floats, rows: Ints) -> Ints:
    """For each of `rows`, a column in proportion to that row's weights."""
    bounds = np.cumsum(weights, axis=1)
    # Row r is laid on the interval [r, r + 1], so that one search serves all rows.
    bounds = bounds / bounds[:, -1:] + np.arange(len(weights))[:, None]
    columns: Ints = np.searchsorted(bounds.ravel(), rows + rng.uniform(0, 1 - 1e-9, rows.size), side="right")
    return columns % int(weights.shape[1])


def scatter(rng: Generator, size: int, rate: float) -> Ints:
    """The positions, of so many, that are hit when each has this chance."""
    return rng.choice(size, rng.binomial(size, rate), replace=False, shuffle=False)
