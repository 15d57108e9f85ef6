"""What the unmutated sequence may have been, base by base, across a read's junction window."""

from clonaire.annotation.d_cover import add_cover, open_cover
from clonaire.annotation.index import Index
from clonaire.annotation.junction import fill_rest
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.paths import BEST, choose
from clonaire.annotation.weigh import Posterior
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel

_NEGLIGIBLE = 1e-4


@kernel
def naive_profile(
    posterior: Posterior, index: Index, locus: Record, total: float, entries: int, least: float
) -> None:
    """After `weigh_read`, set chances[i, base] to the chance that a gene put that base at window position i.

    Column N gets the rest: the chance that the position lies in an N region, or in a D whose posterior is
    below `least`.
    """
    v_side, j_side = posterior.sides[V_SIDE], posterior.sides[J_SIDE]
    window = posterior.naive[0].chances[: v_side.width]
    for at in range(v_side.width):
        for base in range(N + 1):
            window[at, base] = 0
    if entries:
        _add_ds(posterior, index, total, entries, least)
    v_total = fill_rest(v_side, locus.inserts[V_SIDE], locus.direct[:])[0]
    _add_genes(v_side, index.v, v_total, window[::1])
    _add_genes(j_side, index.j, total, window[::-1])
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
def _add_ds(posterior: Posterior, index: Index, total: float, entries: int, least: float) -> None:
    """Also set the V side's `crossed`, for which the likely Ds stand in for all. That spares a sweep."""
    d, lanes, naive = posterior.sweeps.weights[0], index.d[0], posterior.naive[0]
    open_cover(posterior.sides, d, naive.cover)
    likeliest, laid = choose(d.entries[:entries], BEST), _NEGLIGIBLE**2
    for entry in range(entries):
        if d.entries[entry] > least or entry == likeliest:
            bases = lanes.bases[lanes.starts[entry] : lanes.starts[entry + 1] - 1]
            add_cover(bases, entry, index.d_grid[0], d, naive.cover)
            laid += d.entries[entry]
    first, unit = d.first[V_SIDE], d.unit[V_SIDE] * d.unit[J_SIDE] / total
    crossed = posterior.sides[V_SIDE].crossed[first:]
    for at in range(naive.cover.size):
        crossed[at] = naive.cover.begun[at] * d.unit[J_SIDE] * (1 - d.without) / laid
        for base in range(N):
            naive.chances[first + at, base] += unit * naive.cover.weights[base, at]
