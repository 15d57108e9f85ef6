"""What the V genes tell of a raw pair: its strand, and how far apart mates lie that do not overlap."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import string, to_calls
from clonaire.preparation.offsets import NO_OVERLAP, Scratch, best_offset

WORD = 9
_GERMLINE_QUALITY = "+"  # 10: about one base in ten may be mutated.
_CLEAR_STRAND = 8  # More words of one strand than of the other. Chance gives about 3.


class Guide(NamedTuple):
    genes: Packed  # As calls: the V alleles, and then their reverse complements.
    holders: Ints  # The genes that have word w are holders[bounds[w] : bounds[w + 1]].
    bounds: Ints
    strands: Ints  # For each word: 1 if only the coding strands have it, -1 if only the others, or 0.


def germline_calls(genes: pl.Series) -> Packed:
    return to_calls(genes, genes.str.replace_all(".", _GERMLINE_QUALITY))


def make_guide(alleles: Sequence[str]) -> Guide:
    coding = germline_calls(pl.Series(alleles))
    data = np.concatenate([coding.data, coding.data[::-1] ^ np.uint8(3)])
    offsets = np.concatenate([coding.offsets[:-1], data.size - coding.offsets[::-1]])
    words = np.zeros(data.size - WORD + 1, np.int64)
    for at in range(WORD):
        words = words << 2 | data[at : at + words.size] & 3
    holders = np.repeat(np.arange(offsets.size - 1), np.diff(offsets))
    is_whole = holders[: words.size] == holders[WORD - 1 :]
    words, holders = words[is_whole], holders[: words.size][is_whole]
    is_coding = holders < len(alleles)
    forward, backward = (np.bincount(words[side], minlength=4**WORD) for side in (is_coding, ~is_coding))
    bounds = np.append(0, np.cumsum(forward + backward))
    strands = (forward > 0).astype(np.int8) - (backward > 0)
    return Guide(Packed(data, offsets), np.sort(words << 32 | holders).astype(np.int32), bounds, strands)


def are_backward(mates: Packed, guide: Guide) -> Flags:
    """Whether R1 of each pair reads against the coding strand, by either mate. Unclear pairs go with most."""
    leads = np.empty(mates.offsets.size - 1, np.int64)
    _find_leads(mates, guide, leads)
    lead = leads[::2] - leads[1::2]
    is_clear = abs(lead) >= _CLEAR_STRAND
    return np.where(is_clear, lead, lead[is_clear].sum()) < 0


@kernel
def _find_leads(reads: Packed, guide: Guide, leads: Ints) -> None:
    for row in range(leads.size):
        leads[row] = _lead(string(reads, row), guide)


@kernel
def is_backward(calls: Bytes, guide: Guide) -> bool:
    return _lead(calls, guide) <= -_CLEAR_STRAND


@kernel
def _lead(calls: Bytes, guide: Guide) -> int:
    """How many more words are of the coding strand than of the other."""
    lead = 0
    for start in range(0, calls.size - WORD + 1, WORD // 2):
        lead += guide.strands[word_at(calls[start:])]
    return lead


@kernel
def guided_offset(left: Bytes, right: Bytes, guide: Guide, votes: Ints, scratch: Scratch) -> int:
    """Like `best_offset`, but by laying both on the V gene that is most like them."""
    bases = string(guide.genes, likest_gene(left, right, guide, votes))
    to_gene, from_gene = best_offset(left, bases, scratch), best_offset(bases, right, scratch)
    return NO_OVERLAP if min(to_gene, from_gene) == NO_OVERLAP else to_gene + from_gene


@kernel
def likest_gene(left: Bytes, right: Bytes, guide: Guide, votes: Ints) -> int:
    for gene in range(votes.size):
        votes[gene] = 0
    _vote(left, guide, votes)
    _vote(right, guide, votes)
    best = 0
    for gene in range(votes.size):
        best = gene if votes[gene] > votes[best] else best
    return best


@kernel
def _vote(calls: Bytes, guide: Guide, votes: Ints) -> None:
    for start in range(0, calls.size - WORD + 1, WORD // 2):
        word = word_at(calls[start:])
        for gene in guide.holders[guide.bounds[word] : guide.bounds[word + 1]]:
            votes[gene] += 1


@kernel
def word_at(calls: Bytes) -> int:
    word = 0
    for at in range(WORD):
        word = word << 2 | calls[at] & 3
    return word
