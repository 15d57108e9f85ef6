"""Estimates that move from a default towards a sample's counts as far as the counts justify."""

from collections.abc import Sequence

import numpy as np

from clonaire.kernels.arrays import Floats, Ints

_STRENGTHS = np.array([3000.0, 1000, 300, 100, 30, 10])


def shrink(counts: Floats, default: Floats, strength: float) -> Floats:
    """Distributions along the last axis, as if `strength` more draws had come from the default."""
    return np.asarray((counts + strength * default) / (counts.sum(axis=-1, keepdims=True) + strength))


def shrink_rows(counts: Floats, defaults: Sequence[Floats]) -> Floats:
    """Shrink each row with the default and strength that best predict each draw from all the others."""
    rows, bins = np.nonzero(counts)
    seen, totals = counts[rows, bins], counts.sum(axis=1)[rows]
    strengths = _STRENGTHS[:, None]
    fits = [
        np.log((np.maximum(seen - 1, 0) + strengths * default[rows, bins] + 1e-12) / (totals - 1 + strengths))
        @ seen
        for default in defaults
    ]
    best, strength = np.unravel_index(np.argmax(fits), (len(defaults), _STRENGTHS.size))
    return shrink(counts, defaults[int(best)], _STRENGTHS[strength])


def sum_by(groups: Ints, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(groups, values, size), float)
