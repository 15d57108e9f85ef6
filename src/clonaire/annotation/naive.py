"""What the unmutated sequence may have been, base by base, across a read's junction window."""

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.junction import trace_entry
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.weigh import Posterior
from clonaire.arrays import Floats
from clonaire.jit import Record, Records, kernel
from clonaire.sequences.alphabet import N

_NEGLIGIBLE = 1e-4


@kernel
def naive_profile(posterior: Posterior, index: Index, total: float, entries: int, profile: Floats) -> None:
    """After `weigh_read`, set profile[i, base] to the chance that a gene put that base at window position i.

    Column N gets the rest: the chance that the position lies in an N region.
    """
    v_side, j_side = posterior.sides[V_SIDE], posterior.sides[J_SIDE]
    window = profile[: v_side.width]
    for at in range(v_side.width):
        for base in range(N + 1):
            window[at, base] = 0
    _add_genes(v_side, index.v, total, window[::1])
    _add_genes(j_side, index.j, total, window[::-1])
    for entry in range(entries):
        if posterior.d[0].entries[entry] > _NEGLIGIBLE:
            _add_d(posterior, index.d, entry, total, window)
    for at in range(v_side.width):
        window[at, N] = max(1 - window[at, 0] - window[at, 1] - window[at, 2] - window[at, 3], 0)


@kernel
def _add_genes(side: Record, genes: Records, total: float, profile: Floats) -> None:
    for candidate in range(side.count):
        if side.posterior[candidate] > _NEGLIGIBLE:
            gene, covering = genes[side.alleles[candidate]], 0.0
            for at in range(min(side.reach, gene.end - side.start) - 1, -1, -1):
                covering += side.ends[candidate, at + 1] * side.rest[at + 1] / total
                profile[at, gene.bases[side.start + at]] += covering


@kernel
def _add_d(posterior: Posterior, lanes: Records, entry: int, total: float, profile: Floats) -> None:
    """The sweeps from the two sides meet at each base, which both have counted."""
    side, forward, backward = posterior.sides[V_SIDE], posterior.sweeps[V_SIDE], posterior.sweeps[J_SIDE]
    length, first = trace_entry(side, lanes[V_SIDE], entry, forward), lanes[V_SIDE].starts[entry]
    trace_entry(posterior.sides[J_SIDE], lanes[J_SIDE], entry, backward)
    bases = lanes[V_SIDE].bases[first:]
    for at in range(forward.first, forward.last):
        weight = forward.unit * backward.unit / (total * side.scale[at])
        odds = forward.odds[side.bases[side.start + at], first:]
        ahead, behind = forward.traced[at + 1, 1:], backward.traced[side.width - at]
        for base in range(length):
            profile[at, bases[base]] += weight * ahead[base] * behind[np.uint64(length - base)] / odds[base]
