"""What the unmutated sequence may have been, base by base, across a read's junction window."""

from clonaire.annotation.d_sweeps import first_cell
from clonaire.annotation.index import Index
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.weigh import Posterior
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel
from clonaire.kernels.vectors import WIDTH

_NEGLIGIBLE = 1e-4
_UNCOVERED = 5e-4  # One D is not laid out at a position that it covers with less chance.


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
        if posterior.sweeps.weights[0].entries[entry] > _NEGLIGIBLE:
            _add_d(posterior, index, entry, total, window)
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
def _add_d(posterior: Posterior, index: Index, entry: int, total: float, profile: Floats) -> None:
    """The sweeps from the two sides meet at each base, which both have counted."""
    side, states, d = posterior.sides[V_SIDE], posterior.sweeps.states, posterior.sweeps.weights[0]
    lanes, first, place = index.d[0], first_cell(index.d_grid[0], entry), index.d_grid[0].places[entry]
    bases = lanes.bases[lanes.starts[entry] : lanes.starts[entry + 1] - 1]
    begun, ended = 0.0, 0.0
    for at in range(d.first[V_SIDE], side.width - d.first[J_SIDE]):
        begun += _edge(posterior, J_SIDE, place, side.width - at) / total
        covering, ended = begun - ended, ended + _edge(posterior, V_SIDE, place, at + 1) / total
        if covering < _UNCOVERED:
            continue
        weight = d.unit[V_SIDE] * d.unit[J_SIDE] / (total * side.scale[at])
        odds = d.odds[side.bases[side.start + at], first:]
        ahead, behind = states[V_SIDE, at + 1, first:], states[J_SIDE, side.width - at, first:]
        for base in range(bases.size):
            cell = WIDTH * base
            profile[at, bases[base]] += weight * ahead[cell] * behind[cell] / odds[cell]


@kernel
def _edge(posterior: Posterior, near: int, place: int, end: int) -> float:
    """The weight of all paths in which a D, seen from one side, ends after so many window positions."""
    sweeps, far = posterior.sweeps, posterior.sides[1 - near]
    return float(
        sweeps.leaving[near, end, place] * sweeps.weights[0].unit[near] * far.entering[far.width - end]
    )
