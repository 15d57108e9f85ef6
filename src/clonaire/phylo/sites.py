"""A model of substitution in which every column has rates of its own, and time runs one way.

Along a branch of length t, the odds of a change against none are t times its rate. Likelihood vectors are
[branch, base, column] and lengths are [branch], so that NumPy deals with many branches at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import kernel

SHORTEST, LONGEST = 1e-6, 2.0


@dataclass(frozen=True, eq=False)
class Sites:
    rates: Floats  # [base above, base below, column] in single precision, with a diagonal of zeros.

    @cached_property
    def leaving(self) -> Floats:
        return np.asarray(self.rates.sum(1))

    @cached_property
    def _reversed(self) -> Floats:
        return np.ascontiguousarray(self.rates.swapaxes(0, 1))

    def up(self, below: Floats, lengths: Floats) -> Floats:
        """P(what lies below a branch | the base at its top)."""
        times = lengths[:, None, None]
        return np.asarray((below + times * self._changed(below)) / (1 + times * self.leaving))

    def down(self, above: Floats, lengths: Floats) -> Floats:
        """P(what lies above a branch, and the base at its foot)."""
        times = lengths[:, None, None]
        kept = above / (1 + times * self.leaving)
        return np.asarray(kept + times * _times(self._reversed, kept))

    def refit(self, above: Floats, below: Floats, lengths: Floats) -> Floats:
        """One step of EM: the lengths at which branches should have as many changes as they seem to.

        A length of exactly 0 stays so.
        """
        times = lengths[:, None, None]
        staying = 1 / (1 + times * self.leaving)
        kept = above * staying
        changed = kept * self._changed(below) * times
        either = changed + kept * below
        scale = 1 / either.sum(1)
        changes = np.einsum("nac,nc->n", changed, scale)
        room = np.einsum("nac,nc->n", either * staying * self.leaving, scale)
        return np.asarray((changes / room).clip(SHORTEST, LONGEST) * (lengths > 0))

    def _changed(self, below: Floats) -> Floats:
        return _times(self.rates, below)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    """Each column's matrix times each branch's vector. `np.einsum` takes several times as long."""
    products = np.empty(vectors.shape, np.float32)
    _multiply(np.ascontiguousarray(matrices, np.float32), np.ascontiguousarray(vectors, np.float32), products)
    return products


@kernel
def _multiply(matrices: Floats, vectors: Floats, products: Floats) -> None:
    for branch in range(vectors.shape[0]):
        for base in range(4):
            for column in range(vectors.shape[2]):
                total = np.float32(0)
                for other in range(4):
                    total += matrices[base, other, column] * vectors[branch, other, column]
                products[branch, base, column] = total


def scaled(vectors: Floats) -> Floats:
    return np.asarray(vectors / vectors.sum(-2, keepdims=True))
