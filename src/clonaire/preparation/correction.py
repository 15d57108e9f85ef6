"""Errors in UMIs. A draft joins a larger one whose UMI is nearly the same, if their sequences agree too."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Flags, Ints, Words
from clonaire.kernels.bits import ONE, popcount
from clonaire.kernels.components import flatten, run_bounds
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import Pairs, longest
from clonaire.preparation.consensus import Groups, group_rows
from clonaire.preparation.likeness import count_alike, lay_on
from clonaire.preparation.offsets import Scratch, make_scratch

_BLOCKS = 4  # A UMI is cut into this many blocks. Two UMIs that differ in few bases agree in most of them.
_TOLERATED_CHANCE = 0.02  # That a true molecule of one read is taken for an error, on weak evidence.
_SAMPLE = 4096
_OUTVOTES_A_READ = 3  # A molecule with this many reads makes a lone read under the same UMI suspect.
_LOW_BITS = np.uint64(0x5555555555555555)


class _Search(NamedTuple):
    """The drafts in runs that agree in part of the UMI, the largest of each run first."""

    ranks: Ints
    bounds: Ints
    umis: Words
    reads: Ints
    is_orphan: Flags
    distance: int
    smallest_parent: int


def correct_umis(drafts: Pairs, umi_length: int) -> Groups:
    """The drafts of each molecule, the largest first."""
    rows = np.argsort(-drafts.reads, kind="stable")  # By rank.
    umis, reads, parents = drafts.umis[rows], drafts.reads[rows], np.arange(rows.size)
    shifts, scratch = np.zeros((rows.size, 2), np.int64), make_scratch(longest(drafts.mates))
    chance = _expected_twins(drafts) / 4**umi_length
    is_safe = {n: chance * comb(umi_length, n) * 3**n < _TOLERATED_CHANCE for n in (1, 2)}
    # One read beside one read, or two errors in a UMI, are believed only where chance would not do as much.
    for distance, smallest_parent in [(1, 2), *[(1, 1)] * is_safe[1], *[(2, 2)] * is_safe[2]]:
        is_orphan = parents == np.arange(rows.size)
        if (distance, smallest_parent) != (1, 2):
            is_orphan &= reads == 1
        for mask in _masks(umi_length, distance):
            ranks = np.argsort(umis & mask, kind="stable")
            bounds = run_bounds(umis[ranks] & mask)
            search = _Search(
                ranks, bounds, umis[ranks], reads[ranks], is_orphan[ranks], distance, smallest_parent
            )
            _adopt(drafts.mates, rows, search, scratch, parents, shifts)
    _add_up_shifts(rows, parents, shifts)
    flatten(parents)
    return group_rows(rows, parents, shifts)


def find_strays(umis: Words, reads: Ints) -> Flags:
    """Lone reads under the UMI of a well-read molecule: mostly chimeras, or reads that slipped a base."""
    return np.asarray((reads == 1) & np.isin(umis, umis[reads >= _OUTVOTES_A_READ]))


def share_in_main_molecules(drafts: Pairs) -> float:
    """The share of reads that belong to the largest draft of their UMI."""
    order = np.argsort(drafts.umis)
    largest = np.maximum.reduceat(drafts.reads[order], run_bounds(drafts.umis[order])[:-1])
    return float(largest.sum() / drafts.reads.sum())


def _masks(umi_length: int, distance: int) -> list[np.uint64]:
    """Two UMIs within the distance are equal under at least one of these."""
    edges = [4 ** (umi_length * block // _BLOCKS) for block in range(_BLOCKS + 1)]
    blocks = [edges[block + 1] - edges[block] for block in range(_BLOCKS)]
    return [np.uint64(sum(kept)) for kept in combinations(blocks, _BLOCKS - distance)]


def _expected_twins(drafts: Pairs) -> float:
    """How many drafts look like a given one, whatever their UMIs: many in a clonal sample."""
    count = drafts.reads.size
    drawn = (np.random.PCG64(0).random_raw((_SAMPLE, 2)) % np.uint64(count)).astype(np.int64)
    return count * count_alike(drafts.mates, drawn) / _SAMPLE


@kernel
def _adopt(mates: Packed, rows: Ints, search: _Search, scratch: Scratch, parents: Ints, shifts: Ints) -> None:
    """Give each orphan the largest parent that fits. As in UMI-tools, n reads need a parent of 2n - 1."""
    for run in range(search.bounds.size - 1):
        for child in range(search.bounds[run], search.bounds[run + 1]):
            if not search.is_orphan[child]:
                continue
            rank, needed = search.ranks[child], max(2 * search.reads[child] - 1, search.smallest_parent)
            for other in range(search.bounds[run], child):
                if search.reads[other] < needed or search.ranks[other] >= parents[rank]:
                    break
                differ = search.umis[child] ^ search.umis[other]
                if popcount((differ | differ >> ONE) & _LOW_BITS) == search.distance and lay_on(
                    mates, rows[search.ranks[other]], rows[rank], shifts[rows[rank]], scratch
                ):
                    parents[rank] = search.ranks[other]


@kernel
def _add_up_shifts(rows: Ints, parents: Ints, shifts: Ints) -> None:
    """Turn shifts against the parent into shifts against the root, whose own are 0. Parents come first."""
    for rank in range(rows.size):
        for side in range(2):
            shifts[rows[rank], side] += shifts[rows[parents[rank]], side]
