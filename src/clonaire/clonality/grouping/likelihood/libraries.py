"""Junctions that no recombination made, as in a synthetic library: fixed ends around a random middle.

To the model of recombination those ends are rare, and two strangers that share them look like relatives.
Where a V allele's own junctions are better described base by base, that description takes its place.
"""

import math

import numpy as np

from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.grouping.likelihood.profiles import base_at
from clonaire.clonality.grouping.likelihood.voters import Voters
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Records, kernel, take_records
from clonaire.model.shrinkage import shrink

_PLACES = 96  # The first half of them count from V's anchor, and the others back from the end of the tail.
_FEWEST_VOTES = 40  # One lineage never has so many.


def fit_libraries(profiles: Records, voters: Voters, alleles: int) -> Floats:
    """Log odds against a random base, as [allele, place, base]. Empty unless some allele is a library's."""
    chosen, counts = take_records(profiles, voters.rows), np.zeros((alleles, _PLACES, N + 1))
    _count_bases(chosen, voters.weights, counts)
    odds = np.zeros(counts.shape, np.float32)
    odds[..., :N] = np.log(N * shrink(counts[..., :N], np.full(N, 1 / N), 1))
    # Reads are judged by the counts that they gave, which flatters them by a nat for each free parameter.
    gains = (counts * odds).sum(axis=(1, 2)) - (N - 1) * _PLACES
    gains -= np.bincount(chosen.v, voters.weights * chosen.odds, alleles)
    is_library = (gains > 0) & (np.bincount(chosen.v, voters.weights, alleles) >= _FEWEST_VOTES)
    odds[~is_library] = -math.inf
    return odds if is_library.any() else odds[:0]


def raise_odds(profiles: Records, libraries: Floats) -> None:
    """Give each profile of a library the odds that it has there, in place."""
    if libraries.size:
        _raise_odds(profiles, libraries)


@kernel
def _raise_odds(profiles: Records, libraries: Floats) -> None:
    for row in range(profiles.size):
        profile, odds = profiles[row], 0.0
        for at in range(profile.length):
            odds += libraries[profile.v, _place(at, profile.length), base_at(profile, ANCHOR + at)]
        profile.odds = max(profile.odds, odds)


@kernel
def _count_bases(profiles: Records, weights: Floats, counts: Floats) -> None:
    for row in range(profiles.size):
        profile = profiles[row]
        for at in range(profile.length):
            counts[profile.v, _place(at, profile.length), base_at(profile, ANCHOR + at)] += weights[row]


@kernel
def _place(at: int, length: int) -> int:
    """J and the tail are the longer end, so most sites are counted from there."""
    half = _PLACES // 2
    return min(at, half - 1) if 3 * at < length else half + min(length - 1 - at, half - 1)
