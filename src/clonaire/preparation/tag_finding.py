"""Finding the random bases that reads start with, and whether they are a UMI."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import GOOD, Pairs, first_calls
from clonaire.preparation.likeness import count_alike
from clonaire.preparation.protocols import LONGEST_UMI

SHORTEST_FOUND_UMI = 8  # Fewer bases are too few to tell the molecules of a clone apart.
_LONGEST_TAG, _SHORTEST_RUN = 48, 4
_ANCHOR = 12  # Reads that share so many bases at one place are reads of one gene or one primer.
_COMPARED = 100  # Reads that share so many are copies of one molecule.
_PARTNERS, _FEWEST_PAIRS, _SHARE_PAIRED = 3, 10, 0.1
_PRESENT = 0.08  # A random place has at least three bases, each in so many of the reads.
_RANDOM = 0.55  # Random bases agree in a quarter of the pairs, and those of a template in nearly all.
_CONSTANT, _SHORTEST_LINKER = 0.8, 6
_LONGEST_STAGGER = 24
_FEWEST_DRAWS = 2048
_MOST_READS_PER_TAG = 500


class Sharing(NamedTuple):
    """How many reads have the tag of the read before them, once they are sorted by tag."""

    reads: int
    by_chance: float  # How many there would be if each read had drawn its tag anew.
    alike: int  # How many have that read's sequence too,
    alike_by_chance: float  # and how many would.
    tags: int

    @property
    def is_umi(self) -> bool:
        is_beyond_chance = self.alike >= 3 * self.alike_by_chance + 5
        is_explained = 3 * self.alike >= self.reads - self.by_chance
        return is_beyond_chance and is_explained and self.reads <= _MOST_READS_PER_TAG * self.tags

    @property
    def is_barcode(self) -> bool:
        """Whether tags recur that are not those of molecules: of cells, say, or of samples."""
        return not self.is_umi and self.reads >= 3 * self.by_chance + max(self.tags / 4, 20)


def find_tag(reads: Packed, rows: Ints) -> str:
    """The pattern of the start of these reads, with N for each random base. It is empty if there are none."""
    calls = first_calls(reads, rows, _LONGEST_STAGGER + _COMPARED)
    # Neighbours are compared, and a file may be sorted.
    calls = np.random.default_rng(0).permutation(calls[_keys(calls[:, :_COMPARED]).arg_unique().to_numpy()])
    shifts = _stagger(calls)
    if shifts is not None:
        columns = shifts[shifts >= 0, None] + np.arange(_COMPARED)
        pattern = _pattern(np.take_along_axis(calls[shifts >= 0], columns, 1))
        if pattern[:_ANCHOR].strip("ACGT") == "" and pattern:
            return "*" + pattern
    return _pattern(calls)


def measure_sharing(pairs: Pairs, tag_length: int) -> Sharing:
    """Neighbours in the order of tags are set against pairs of reads that are drawn at random."""
    order, count = np.argsort(pairs.umis, kind="stable"), pairs.umis.size
    same = np.flatnonzero(pairs.umis[order[1:]] == pairs.umis[order[:-1]])
    bases = (pairs.umis >> np.uint64(2 * place) & np.uint64(3) for place in range(tag_length))
    # Oligos are not mixed evenly, so tags collide more often than their length suggests.
    chance = np.prod([((np.bincount(column.astype(np.int64)) / count) ** 2).sum() for column in bases])
    by_chance = float(count + np.expm1(-count * chance) / chance)
    drawn = np.random.default_rng(0).integers(count, size=(max(same.size, _FEWEST_DRAWS), 2))
    background = (count_alike(pairs.mates, drawn) + 1) / (len(drawn) + 1)
    alike = count_alike(pairs.mates, np.stack([order[same], order[same + 1]], axis=1))
    return Sharing(same.size, by_chance, alike, by_chance * background, count - same.size)


def _pattern(calls: Bytes) -> str:
    """A tag ends where random bases give way to a template, at one place in all the reads."""
    head = calls[:, : _LONGEST_TAG + _ANCHOR]
    counts = np.stack([((head & 3 == code) & (head >= GOOD)).sum(axis=0) for code in range(4)])
    shares = counts / counts.sum(axis=0).clip(1)
    is_varied, is_constant = (shares > _PRESENT).sum(axis=0) > 2, shares.max(axis=0) > _CONSTANT
    for end in range(_LONGEST_TAG, _SHORTEST_RUN - 1, -1):
        if not is_varied[end - _SHORTEST_RUN : end].all():
            continue
        is_linked = is_constant[end : end + _SHORTEST_LINKER].all()
        first, second = _pairs_sharing(calls[:, end : end + (_SHORTEST_LINKER if is_linked else _ANCHOR)])
        is_random = is_varied[:end] & _disagree(calls[first, :end], calls[second, :end])
        if first.size >= max(_FEWEST_PAIRS, _SHARE_PAIRED * len(calls)) and is_random[-_SHORTEST_RUN:].all():
            is_linker = is_constant[:end] & (is_constant[:end].sum() >= _SHORTEST_LINKER)
            letters = np.where(is_linker, np.array([*"ACGT"])[counts.argmax(axis=0)[:end]], "X")
            return "".join(np.where(is_random & (np.cumsum(is_random) <= LONGEST_UMI), "N", letters))
    return ""


def _pairs_sharing(calls: Bytes) -> tuple[Ints, Ints]:
    """Pairs of rows that have the same bases, all of them known. A row is paired with a few others."""
    known = np.flatnonzero((calls > 3).all(axis=1))
    words = (calls[known] & 3).astype(np.int64) @ 4 ** np.arange(calls.shape[1])
    order = np.argsort(words, kind="stable")
    places = np.repeat(np.arange(order.size), _PARTNERS)
    others = places + np.tile(np.arange(1, _PARTNERS + 1), order.size)
    first, second = order[places[others < order.size]], order[others[others < order.size]]
    return known[first[words[first] == words[second]]], known[second[words[first] == words[second]]]


def _disagree(first: Bytes, second: Bytes) -> Flags:
    are_good = np.minimum(first, second) >= GOOD
    agreeing, compared = (are_good & ((first ^ second) & 3 == 0)).sum(axis=0), are_good.sum(axis=0)
    return np.asarray(agreeing < _RANDOM * compared)


def _stagger(calls: Bytes) -> Ints | None:
    """If spacers of several lengths come before a linker, where it starts in each read, or -1."""
    windows = np.lib.stride_tricks.sliding_window_view(calls[:, : _LONGEST_STAGGER + _ANCHOR] & 3, _ANCHOR, 1)
    words = windows.astype(np.int64) @ 4 ** np.arange(_ANCHOR)
    distinct, counts = np.unique(words, return_counts=True)
    found = [words == word for word in distinct[counts > _CONSTANT * len(calls)]]
    starts = [np.where(places.any(axis=1), places.argmax(axis=1), -1) for places in found]
    first = min(starts, key=lambda own: own[own >= 0].mean(), default=None)
    is_fixed = first is None or np.bincount(first + 1).max() > _CONSTANT * len(calls)
    return None if is_fixed else first


def _keys(calls: Bytes) -> pl.Series:
    return pl.DataFrame(np.ascontiguousarray(calls & 3).view(np.uint32)).hash_rows()
