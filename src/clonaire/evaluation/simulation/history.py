"""Lineages as naive sequences and the edits on each branch, from which any node can be spelled out.

A node is held in its naive sequence's coordinates, one byte a site. An edit is a site and the bits that
it flips, so the edits above a node can be applied in any order.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from clonaire.evaluation.simulation.trees import NAIVE, Forest
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import CODES, LETTERS
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed, allocate, pack, to_series

# A site's byte: the base, whether it is deleted, and how many naive codons up to here are repeated after it.
BASE, DELETED, REPEAT_SHIFT = 3, 4, 3
# An edit has 16 bits. The low ones change a site's byte, and those from here up name the site.
SITE_SHIFT = 5
MAX_SITES = 1 << (16 - SITE_SHIFT)
_SYMBOLS = np.frombuffer(b"ACGT----", np.uint8)
_FACTS = ["mutations", "inserted", "deleted", "junction_from", "junction_to"]
_MUTATIONS, _INSERTED, _DELETED, _JUNCTION_FROM, _JUNCTION_TO = range(len(_FACTS))


class History(NamedTuple):
    pieces: Packed  # Coded bases: each V up to its anchor, each J after its anchor, each junction.
    recipes: Ints  # (lineages, 3): the pieces of each naive sequence.
    lineage: Ints
    parent: Ints
    edits: NDArray[np.uint16]
    edit_offsets: Ints


def unmutated(reference: Reference, joins: pl.DataFrame, forest: Forest) -> History:
    """A history with no edits yet, for one rearrangement a lineage."""
    genes = [v.completed[: v.anchor] for v in reference.v] + [
        j.completed[j.anchor + 3 :] for j in reference.j
    ]
    pieces = pack(pl.concat([pl.Series(genes), joins["naive_junction"]]))
    v, j = (joins[segment].to_numpy().astype(np.int64) for segment in "vj")
    recipes = np.column_stack([v, len(genes) + np.arange(joins.height), len(reference.v) + j])
    no_edits = np.zeros(0, np.uint16), np.zeros(forest.parent.size + 1, np.int64)
    # A cell has a real base where the reference is unsure; A is as good as any.
    pieces.data[:] = CODES[pieces.data] & BASE
    return History(pieces, recipes, *forest[:2], *no_edits)


def naive_lengths(history: History) -> Ints:
    return np.asarray(np.diff(history.pieces.offsets)[history.recipes].sum(axis=1))


def spell(history: History, nodes: Ints) -> pl.DataFrame:
    """The nodes' sequences, their alignments to the naive sequences, and how they differ from them."""
    nodes = nodes.copy()  # A read-only array would compile the kernel again.
    recipes = history.recipes[history.lineage[nodes]]
    lengths = (history.pieces.offsets[recipes + 1] - history.pieces.offsets[recipes]).sum(axis=1)
    naives, alignments = allocate(lengths), allocate(lengths)
    # Room for a repeat of three codons after every codon. Only the part that is used is ever touched.
    sequences = Packed(np.empty(4 * naives.data.size, np.uint8), np.zeros_like(naives.offsets))
    facts = np.zeros((nodes.size, len(_FACTS)), np.int64)
    _spell(history, nodes, naives, alignments, sequences, facts)
    sequences = sequences._replace(data=sequences.data[: sequences.offsets[-1]].copy())
    return pl.DataFrame(facts, _FACTS, orient="row").with_columns(
        sequence=to_series(sequences), alignment=to_series(alignments), naive_sequence=to_series(naives)
    )


@kernel
def fill_naive(history: History, lineage: int, naive: Bytes) -> tuple[int, int, int]:
    """Write a naive sequence; return where its junction starts and ends, and its length."""
    start = end = size = 0
    for part in range(3):
        piece = history.recipes[lineage, part]
        bases = history.pieces.data[history.pieces.offsets[piece] : history.pieces.offsets[piece + 1]]
        place = naive[size:]
        for at in range(bases.size):
            place[at] = bases[at]
        start, end, size = end, size, size + bases.size
    return start, end, size


@kernel
def fill_node(history: History, node: int, naive: Bytes, sites: Bytes) -> None:
    for at in range(sites.size):
        sites[at] = naive[at]
    while node != NAIVE:
        for at in range(history.edit_offsets[node], history.edit_offsets[node + 1]):
            edit = history.edits[at]
            sites[edit >> SITE_SHIFT] ^= edit & (1 << SITE_SHIFT) - 1
        node = history.parent[node]


@kernel
def count_mutations(naive: Bytes, sites: Bytes) -> int:
    count = 0
    for at in range(sites.size):
        count += (sites[at] & BASE != naive[at]) & (sites[at] & DELETED == 0)
    return count


@kernel
def _spell(
    history: History, nodes: Ints, naives: Packed, alignments: Packed, sequences: Packed, facts: Ints
) -> None:
    for row in range(nodes.size):
        first, last = naives.offsets[row], naives.offsets[row + 1]
        naive, sites = naives.data[first:last], alignments.data[first:last]
        start, end, _ = fill_naive(history, history.lineage[nodes[row]], naive)
        fill_node(history, nodes[row], naive, sites)
        sequence = sequences.data[sequences.offsets[row] :]
        facts[row, _MUTATIONS] = count_mutations(naive, sites)
        flags = 0
        for at in range(sites.size):
            flags |= sites[at]
        if flags > BASE:
            size = _spell_with_indels(naive, sites, sequence, start, end, facts[row])
        else:
            size, facts[row, _JUNCTION_FROM], facts[row, _JUNCTION_TO] = sites.size, start, end
            _to_letters(sites, sequence)
        _to_letters(sites, sites)
        _to_letters(naive, naive)
        sequences.offsets[row + 1] = sequences.offsets[row] + size


@kernel
def _to_letters(sites: Bytes, letters: Bytes) -> None:
    for at in range(sites.size):
        letters[at] = _SYMBOLS[sites[at] & (BASE | DELETED)]


@kernel
def _spell_with_indels(naive: Bytes, sites: Bytes, sequence: Bytes, start: int, end: int, facts: Ints) -> int:
    size = 0
    for at in range(sites.size):
        if at == start:
            facts[_JUNCTION_FROM] = size
        if sites[at] & DELETED:
            facts[_DELETED] += 1
        else:
            sequence[size] = LETTERS[sites[at] & BASE]
            size += 1
        if at == end - 1:
            facts[_JUNCTION_TO] = size
        repeated = 3 * (sites[at] >> REPEAT_SHIFT)
        if repeated:
            _to_letters(naive[at + 1 - repeated : at + 1], sequence[size:])
            facts[_INSERTED] += repeated
            size += repeated
    return size
