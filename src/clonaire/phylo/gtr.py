"""The general time-reversible model of substitution."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Floats


class Spectrum(NamedTuple):
    """The transition matrix for length t is right @ diag(exp(values * t)) @ left. values[0] is 0."""

    values: Floats
    right: Floats
    left: Floats


@dataclass(frozen=True)
class Gtr:
    rates: tuple[float, ...] = (1.0,) * 6  # AC, AG, AT, CG, CT, GT; only their ratios matter.
    frequencies: tuple[float, ...] = (0.25,) * 4

    @cached_property
    def spectrum(self) -> Spectrum:
        """Scaled to one substitution per unit of length."""
        frequencies, rates = np.array(self.frequencies), np.zeros((4, 4))
        rates[np.triu_indices(4, 1)] = self.rates
        rates += rates.T
        leaving, root = rates @ frequencies, np.sqrt(frequencies)
        symmetric = (rates * np.outer(root, root) - np.diag(leaving)) / (frequencies @ leaving)
        values, vectors = np.linalg.eigh(symmetric)
        values, vectors = values[::-1].copy(), vectors[:, ::-1].copy()
        values[0], vectors[:, 0] = 0.0, root
        return Spectrum(values, vectors / root[:, None], (vectors.T * root).copy())

    def transitions(self, lengths: float | Floats) -> Floats:
        """P(base below | base above) as [..., above, below], for one length or an array of them."""
        values, right, left = self.spectrum
        change = np.expm1(np.multiply.outer(lengths, values))  # Keeps short branches exact.
        matrices: Floats = np.eye(4) + (right * change[..., None, :]) @ left
        return matrices
