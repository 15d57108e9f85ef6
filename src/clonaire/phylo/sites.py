"""A model of substitution in which every column has rates of its own, and time runs one way.

Along a branch of length t, the odds of a change against none are t times its rate. Likelihood vectors are
[base, column] in single precision. Kernels take WIDTH columns at a time, so they get `padded` arrays.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import kernel
from clonaire.kernels.vectors import WIDTH, Vector, load, spread, store, total

SHORTEST, LONGEST = 1e-6, 2.0


class Rates(NamedTuple):
    """Padded with columns that never change."""

    changing: Floats  # [base above, base below, column]
    leaving: Floats  # [base above, column]


@dataclass(frozen=True, eq=False)
class Sites:
    rates: Floats  # [base above, base below, column], with a diagonal of zeros.

    @cached_property
    def for_kernels(self) -> Rates:
        changing = padded(self.rates.astype(np.float32), 0)
        return Rates(changing, changing.sum(1))

    def up(self, below: Floats, length: float) -> Floats:
        """`carry_up` for any number of columns."""
        vectors = padded(below.astype(np.float32), 1)
        carry_up(self.for_kernels, vectors, np.float32(length), carried := np.empty_like(vectors))
        return np.asarray(carried[:, : below.shape[1]])


def padded(columns: Any, value: float) -> Any:
    more = np.full((*columns.shape[:-1], -columns.shape[-1] % WIDTH), value, columns.dtype)
    return np.ascontiguousarray(np.concatenate([columns, more], axis=-1))


def scaled(vectors: Floats) -> Floats:
    return np.asarray(vectors / vectors.sum(-2, keepdims=True))


@kernel
def carry_up(rates: Rates, below: Floats, length: np.float32, out: Floats) -> None:
    """P(what lies below a branch | the base at its top)."""
    time = spread(length)
    for at in range(0, below.shape[1], WIDTH):
        for base in range(4):
            either = load(below[base], at) + time * _changed(rates, below, base, at)
            store(out[base], at, either * _staying(rates, base, at, time))


@kernel
def carry_down(rates: Rates, above: Floats, length: np.float32, out: Floats) -> None:
    """P(what lies above a branch, and the base at its foot)."""
    time = spread(length)
    for at in range(0, above.shape[1], WIDTH):
        a, c = (
            load(above[0], at) * _staying(rates, 0, at, time),
            load(above[1], at) * _staying(rates, 1, at, time),
        )
        g, t = (
            load(above[2], at) * _staying(rates, 2, at, time),
            load(above[3], at) * _staying(rates, 3, at, time),
        )
        for base, kept in enumerate((a, c, g, t)):
            arriving = a * load(rates.changing[0, base], at) + c * load(rates.changing[1, base], at)
            arriving = (
                arriving + g * load(rates.changing[2, base], at) + t * load(rates.changing[3, base], at)
            )
            store(out[base], at, kept + time * arriving)


@kernel
def refit(rates: Rates, above: Floats, below: Floats, length: np.float32) -> np.float32:
    """One step of EM: the length at which a branch should have as many changes as it seems to.

    A length of exactly 0 stays so.
    """
    time, changes, room = spread(length), spread(0), spread(0)
    for at in range(0, above.shape[1] if length else 0, WIDTH):
        changed = either = exposed = spread(0)
        for base in range(4):
            staying = _staying(rates, base, at, time)
            kept = load(above[base], at) * staying
            moved = kept * _changed(rates, below, base, at) * time
            both = moved + kept * load(below[base], at)
            changed, either = changed + moved, either + both
            exposed = exposed + both * staying * load(rates.leaving[base], at)
        changes, room = changes + changed / either, room + exposed / either
    return np.float32(min(max(float(total(changes) / total(room)), SHORTEST), LONGEST) if length else 0.0)


@kernel
def combine(one: Floats, other: Floats, out: Floats) -> None:
    """The product of two vectors, scaled so that each column adds up to 1. `out` may be one of them."""
    for at in range(0, one.shape[1], WIDTH):
        scale = spread(1) / overlap(one, other, at)
        for base in range(4):
            store(out[base], at, load(one[base], at) * load(other[base], at) * scale)


@kernel
def multiply(one: Floats, other: Floats, out: Floats) -> None:
    for base in range(4):
        for at in range(0, one.shape[1], WIDTH):
            store(out[base], at, load(one[base], at) * load(other[base], at))


@kernel
def overlap(one: Floats, other: Floats, at: int) -> Vector:
    """The likelihood of some columns, from the two vectors that meet at a node."""
    found = spread(0)
    for base in range(4):
        found = found + load(one[base], at) * load(other[base], at)
    return found


@kernel
def _staying(rates: Rates, base: int, at: int, time: Vector) -> Vector:
    return spread(1) / (spread(1) + time * load(rates.leaving[base], at))


@kernel
def _changed(rates: Rates, below: Floats, base: int, at: int) -> Vector:
    return overlap(rates.changing[base], below, at)
