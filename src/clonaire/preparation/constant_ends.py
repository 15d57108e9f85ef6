"""An amplicon that ends in a constant region ends in a primer, whether or not we were told its sequence.

A primer shows the class that it bound. Where the genes of that class differ, its bases say nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import longest, string
from clonaire.preparation.offsets import NO_OVERLAP, Scratch, best_offset, make_scratch
from clonaire.preparation.orienting import WORD, germline_calls, word_at

_LONGEST_PRIMER = 30
_SEARCHED = 72  # A tag or a tail may follow the primer.
_MISMATCH, _ENOUGH = 2, 15  # The cost of a mismatch where a match gains 1, and the score of a sure match.
_BASES_PER_DIFFERENCE, _LEAST_OVERLAP = 4, 60  # Genes of one class are more alike, over at least so many.
_NOWHERE = -1


class Constants(NamedTuple):
    calls: Bytes  # The genes, one after another.
    is_telling: Flags  # Another gene of the class has another base here.
    places: Ints  # One place of each word.


def make_constants(regions: Sequence[str]) -> Constants:
    genes = germline_calls(pl.Series(sorted(set(regions)), dtype=pl.String))
    constants = Constants(genes.data, np.zeros(genes.data.size, bool), np.full(4**WORD, _NOWHERE, np.int32))
    _index(genes, make_scratch(longest(genes)), constants)
    return constants


@kernel
def _index(genes: Packed, scratch: Scratch, constants: Constants) -> None:
    for row in range(genes.offsets.size - 1):
        gene, start = string(genes, row), genes.offsets[row]
        for at in range(gene.size - WORD + 1):
            constants.places[word_at(gene[at:])] = start + at
        for other in range(genes.offsets.size - 1):
            offset = best_offset(gene, string(genes, other), scratch)
            if offset != NO_OVERLAP:
                first = max(offset, 0)
                _mark(
                    gene[first:],
                    string(genes, other)[first - offset :],
                    constants.is_telling[start + first :],
                )


@kernel
def _mark(gene: Bytes, other: Bytes, is_telling: Flags) -> None:
    size, differences = min(gene.size, other.size), 0
    for at in range(size):
        differences += gene[at] != other[at]
    if size >= _LEAST_OVERLAP and differences * _BASES_PER_DIFFERENCE <= size:
        for at in range(size):
            is_telling[at] |= gene[at] != other[at]


@kernel
def hide_subclasses(fragments: Packed, rows: Ints, constants: Constants) -> None:
    """Make unknown the telling bases that a primer may have put at the end of these fragments."""
    for row in rows:
        tail = string(fragments, row)[-_SEARCHED:]
        for at in range(tail.size - WORD, -1, -1):
            place = constants.places[word_at(tail[at:])]
            if place != _NOWHERE:
                skipped = max(at - place, 0)
                start = place - at + skipped
                if _hide(tail[skipped:], constants.calls[start:], constants.is_telling[start:]):
                    break


@kernel
def _hide(tail: Bytes, gene: Bytes, is_telling: Flags) -> bool:
    """If the two match well, the primer ends where the match does. Return whether they do."""
    size, score, best, end = min(tail.size, gene.size), 0, 0, 0
    for at in range(size):
        score = max(score + (1 if (tail[at] ^ gene[at]) & 3 == 0 or is_telling[at] else -_MISMATCH), 0)
        if score > best:
            best, end = score, at + 1
    if best >= _ENOUGH:
        for at in range(max(end - _LONGEST_PRIMER, 0), size):
            tail[at] = 0 if is_telling[at] else tail[at]
    return best >= _ENOUGH
