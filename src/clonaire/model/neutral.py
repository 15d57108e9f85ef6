"""A model from textbook figures alone: where fitting starts, and what it shrinks towards."""

import re
from functools import cache
from itertools import product

import numpy as np

from clonaire.kernels.arrays import Floats, Ints
from clonaire.model.parameters import CONTEXTS, INSERTS, TRIMS, V_CODONS, End, Model, Mutation, Recombination
from clonaire.nomenclature.loci import TABLE, Locus

# Hot and cold spots as 5-mers around the mutated base: WRC/GYW, WA, TW and SYC/GRS.
_SPOTS = {
    "[AT][AG]C..|..G[CT][AT]": 3.0,
    ".[AT]A..": 1.8,
    "..T[AT].": 1.2,
    "[CG][CT]C..|..G[AG][CG]": 0.3,
    ".....": 0.7,
}
# The mean number of bases cut from each gene end.
_HEAVY_TRIMS: dict[End, float] = {"v3": 2, "d5": 5, "d3": 5, "j5": 6}
_LIGHT_TRIMS: dict[End, float] = {**_HEAVY_TRIMS, "v3": 3, "j5": 2}
_T_CELL_TRIMS: dict[End, float] = {"v3": 4, "d5": 3, "d3": 3, "j5": 4.5}
# The share of joins that keep no base of their D, by whether the locus hypermutates. T cells have short Ds.
_LOST_DS = {True: 0.03, False: 0.1}
_WITH_LOST_D = 12 / 7  # The two N regions of such a join are together so many times as long as one.


def neutral_model() -> Model:
    return Model(_hot_spots(), {name: neutral_joins(locus) for name, locus in TABLE.items()})


def neutral_joins(locus: Locus) -> Recombination:
    """How a locus joins its genes, as far as the table of loci tells."""
    usual = _T_CELL_TRIMS if not locus.hypermutates else _HEAVY_TRIMS if locus.most_ds else _LIGHT_TRIMS
    inserts = _lengths(locus.n_length, INSERTS)
    return Recombination(
        trims={end: _lengths(mean, TRIMS) for end, mean in usual.items()},
        n1=inserts,
        n2=inserts,
        direct=_lengths(_WITH_LOST_D * locus.n_length, INSERTS) if locus.most_ds else inserts,
        without_d=_LOST_DS[locus.hypermutates] if locus.most_ds else 1.0,
        n_bases=np.tile([0.2, 0.3, 0.3, 0.2], (4, 1)),
    )


@cache
def spot_classes() -> Ints:
    """Which kind of hot or cold spot each 5-mer is."""
    patterns = [re.compile(pattern) for pattern in _SPOTS]
    fivemers = ("".join(bases) for bases in product("ACGT", repeat=5))
    return np.array(
        [next(kind for kind, spot in enumerate(patterns) if spot.fullmatch(text)) for text in fivemers]
    )


def _hot_spots() -> Mutation:
    middle = np.arange(CONTEXTS)[:, None] >> 4 & 3
    change = middle ^ np.arange(4)  # With A, C, G, T as 0 to 3, a transition flips the high bit.
    substitution = np.array([0, 0.25, 0.5, 0.25])[change]
    return Mutation(np.array(list(_SPOTS.values()))[spot_classes()], substitution, np.ones(V_CODONS + 2))


def _lengths(mean: float, size: int) -> Floats:
    """A geometric distribution, with a thin long tail for the rare extreme join."""
    lengths = np.arange(size)
    weights: Floats = (mean / (mean + 1)) ** lengths / (mean + 1) + 2e-4 * 0.95**lengths
    return weights / float(weights.sum())
