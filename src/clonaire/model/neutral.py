"""A model from textbook figures alone: where fitting starts, and what it shrinks towards."""

import re
from functools import cache
from itertools import product

import numpy as np

from clonaire.kernels.arrays import Floats, Ints
from clonaire.model.parameters import CONTEXTS, INSERTS, TRIMS, V_CODONS, Model, Mutation, Recombination
from clonaire.nomenclature.loci import HEAVY, LOCI

# Hot and cold spots as 5-mers around the mutated base: WRC/GYW, WA, TW and SYC/GRS.
_SPOTS = {
    "[AT][AG]C..|..G[CT][AT]": 3.0,
    ".[AT]A..": 1.8,
    "..T[AT].": 1.2,
    "[CG][CT]C..|..G[AG][CG]": 0.3,
    ".....": 0.7,
}


def neutral_model() -> Model:
    heavy = Recombination(
        trims={
            "v3": _lengths(2, TRIMS),
            "d5": _lengths(5, TRIMS),
            "d3": _lengths(5, TRIMS),
            "j5": _lengths(6, TRIMS),
        },
        n1=_lengths(7, INSERTS),
        n2=_lengths(7, INSERTS),
        direct=_lengths(12, INSERTS),
        without_d=0.03,
        n_bases=np.tile([0.2, 0.3, 0.3, 0.2], (4, 1)),
    )
    light_trims = {**heavy.trims, "v3": _lengths(3, TRIMS), "j5": _lengths(2, TRIMS)}
    light = Recombination(light_trims, heavy.n1, heavy.n2, _lengths(1.5, INSERTS), 1.0, heavy.n_bases)
    return Model(_hot_spots(), {name: heavy if name in HEAVY else light for name in LOCI})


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
