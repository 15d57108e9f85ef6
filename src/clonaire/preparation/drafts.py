"""A draft of each molecule, from the reads that have exactly the same UMI."""

import numpy as np

from clonaire.kernels.arrays import Ints, Words
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import Pairs, longest
from clonaire.preparation.consensus import group_rows, vote
from clonaire.preparation.likeness import lay_on
from clonaire.preparation.offsets import Scratch, make_scratch

# A read is compared with at most so many molecules, which keeps the work linear if the UMI is no UMI.
_MOST_SEEDS = 256
_KEYS = np.random.PCG64(1).random_raw(1024).astype(np.uint32)


def draft_molecules(pairs: Pairs) -> list[Pairs]:
    """Neither the drafts nor their order depend on the order of the pairs."""
    ranks = np.empty_like(pairs.umis)
    _rank(pairs.mates, _KEYS, ranks)
    rows: Ints = np.lexsort((pairs.reads, ranks, pairs.umis))
    labels, shifts = np.empty_like(rows), np.zeros((rows.size, 2), np.int64)
    seeds, scratch = np.empty(_MOST_SEEDS, np.int64), make_scratch(longest(pairs.mates))
    _label(pairs.mates, rows, run_bounds(pairs.umis[rows]), seeds, scratch, labels, shifts)
    drafts = []
    while rows.size:
        groups = group_rows(rows, labels, shifts)
        voted, dissent = vote(pairs, groups)
        is_mixed = np.logical_or.reduceat(dissent, groups.bounds[:-1])
        drafts.append(voted.take(np.flatnonzero(~is_mixed)))
        group = np.repeat(np.arange(is_mixed.size), np.diff(groups.bounds))
        rows, labels = groups.rows[is_mixed[group]], (2 * group + dissent)[is_mixed[group]]
    return drafts


@kernel
def _rank(mates: Packed, keys: Ints, ranks: Words) -> None:
    """Numbers that put the best pairs first, and break ties by a hash of the content."""
    for row in range(ranks.size):
        calls = mates.data[mates.offsets[2 * row] : mates.offsets[2 * row + 2]][: keys.size]
        quality = content = np.uint32(0)
        for at in range(calls.size):
            quality = np.uint32(quality + (calls[at] >> 2))
            content = np.uint32(content + keys[at] * calls[at])
        ranks[row] = ~(np.uint64(quality) << np.uint64(32) | np.uint64(content))


@kernel
def _label(
    mates: Packed, rows: Ints, bounds: Ints, seeds: Ints, scratch: Scratch, labels: Ints, shifts: Ints
) -> None:
    """Within a UMI each read joins the first seed that it is like, or becomes one."""
    for umi in range(bounds.size - 1):
        count = 0
        for at in range(bounds[umi], bounds[umi + 1]):
            labels[at] = at
            for seed in seeds[:count]:
                if lay_on(mates, rows[seed], rows[at], shifts[rows[at]], scratch):
                    labels[at] = seed
                    break
            if labels[at] == at and count < seeds.size:
                seeds[count] = at
                count += 1
