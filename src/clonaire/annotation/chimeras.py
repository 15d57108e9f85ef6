"""PCR chimeras: is a V better explained by one allele, or by a switch from one to another?

Alleles are compared on IMGT's columns, since the two may have CDRs of different lengths.
The odds are equations 6 and 7 of docs/model.md.
"""

import math
from typing import NamedTuple

import numpy as np

from clonaire.annotation.index import COLUMN_WORDS, Index
from clonaire.annotation.layout import ANCHOR, FOUND, NO_J
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Flags, Floats, Ints, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, fill_planes, popcount
from clonaire.kernels.jit import Record, Records, kernel, record_type, records

_CHIMERIC = 0.02  # The prior share of reads that switch template in V.
# Selection makes mutations converge on other genes more often than the model expects. So even odds are not
# enough for a flag, and each mismatch that a switch leaves unexplained raises the bar.
_FLAGGED, _CONVERGENCE = 6.0, 0.2
_LEAST_USE = 2e-4  # Rarer alleles are not tried as a template.
_UNEVEN = 0.1  # The chance that the two parts of one molecule seem to have mutated at different rates.
_SHAPE, _SCALE = 0.7, 0.08  # Of the gamma prior on the mutation rate.
_FEWEST_SAVED = 3  # A switch is weighed only if it saves so many mismatches.
_MISMATCH = 4  # Its rough cost in nats, by which the search trades mismatches against priors.
# A primer for another gene looks like a switch. A read that starts well before V has none in it.
_PRIMER, _LEADER = 27, 50

_COLUMNS, _BLOCK = 64 * COLUMN_WORDS, 32
_BLOCKS = _COLUMNS // _BLOCK
_LOW_HALF = np.uint64(2**_BLOCK - 1)
_READ = record_type(bases=(np.uint8, _COLUMNS), planes=(np.uint64, (3, COLUMN_WORDS)))


class _Templates(NamedTuple):
    """The alleles in common use, in the order of the index."""

    alleles: Ints
    starts: Ints  # Of each locus.
    planes: Words  # (plane, word, template)
    costs: Ints  # Of their priors, in nats.
    totals: Ints  # Scratch: the mismatches of each template before each block.


def find_chimeras(frames: Records, alleles: Ints, index: Index, *, mosaic_genes: bool) -> Flags:
    """Which reads join two molecules, given the V allele that fits each best on its own.

    With `mosaic_genes` a true V may look like pieces of several known ones, and only J can show a chimera.
    """
    is_switched = False if mosaic_genes else switch_odds(frames, alleles, index) >= _FLAGGED
    return np.asarray(frames.has_foreign_j | is_switched)


def switch_odds(frames: Records, alleles: Ints, index: Index) -> Floats:
    """The log odds of a switch inside V, less the allowance for convergence.

    They are minus infinity where no switch is worth weighing.
    """
    used = np.flatnonzero(index.v.prior >= _LEAST_USE)
    templates = _Templates(
        used,
        np.searchsorted(index.v.locus[used], np.arange(index.loci.size + 1)),
        np.ascontiguousarray(index.column_planes[:, :, used]),
        np.rint(-np.log(index.v.prior[used])).astype(np.int32),
        np.zeros((_BLOCKS + 1, used.size), np.int32),
    )
    odds = np.full(frames.size, -np.inf)
    _switch_odds(frames, np.array(alleles), index.v, index.column_planes, templates, records(_READ, 1), odds)
    return odds


@kernel
def _switch_odds(
    frames: Records,
    alleles: Ints,
    genes: Records,
    planes: Words,
    templates: _Templates,
    reads: Records,
    odds: Floats,
) -> None:
    read = reads[0]
    for row in range(frames.size):
        frame, allele = frames[row], alleles[row]
        if (frame.failure != FOUND and frame.failure != NO_J) or frame.mutated * ANCHOR < _FEWEST_SAVED:
            continue
        _lay_on_columns(frame, genes[allele], read)
        mismatches = _count(read, planes, allele)
        if mismatches < _FEWEST_SAVED:
            continue
        first, second = _best_pair(read, templates, genes[allele].locus)
        if first == second:
            continue
        switch, places, left = _best_switch(read, planes, first, second)
        if mismatches - left >= _FEWEST_SAVED:
            odds[row] = _log_odds(read, genes, (allele, first, second), switch) + math.log(places / _COLUMNS)
            odds[row] -= _CONVERGENCE * left


@kernel
def _lay_on_columns(frame: Record, gene: Record, read: Record) -> None:
    for column in range(_COLUMNS):
        read.bases[column] = N
    start = frame.v_start + _PRIMER * (frame.origin[frame.v_start] < _LEADER)
    for site in range(max(start, gene.start), min(ANCHOR, frame.end)):
        if 0 <= gene.column[site] < _COLUMNS:
            read.bases[np.uint64(gene.column[site])] = frame.bases[site]
    fill_planes(read.bases[:], read.planes[:, :], 0)


@kernel
def _differing(read: Record, planes: Words, word: int, allele: int) -> np.uint64:
    """One bit for each column at which the read has a base, and the allele another or none."""
    ours = read.planes
    unequal = ours[HIGH, word] ^ planes[HIGH, word, allele] | ours[LOW, word] ^ planes[LOW, word, allele]
    return np.uint64((unequal | ~planes[KNOWN, word, allele]) & ours[KNOWN, word])


@kernel
def _count(read: Record, planes: Words, allele: int) -> int:
    count = 0
    for word in range(COLUMN_WORDS):
        count += popcount(_differing(read, planes, word, allele))
    return count


@kernel
def _best_pair(read: Record, templates: _Templates, locus: int) -> tuple[int, int]:
    """The alleles that fit best before and after a switch between two blocks; -1 if there are none."""
    start, end, totals = templates.starts[locus], templates.starts[locus + 1], templates.totals
    if start == end:
        return -1, -1
    for word in range(COLUMN_WORDS):
        before, middle, after = totals[2 * word], totals[2 * word + 1], totals[2 * word + 2]
        for template in range(np.uint64(start), np.uint64(end)):
            differing = _differing(read, templates.planes, word, template)
            middle[template] = before[template] + _MISMATCH * popcount(differing & _LOW_HALF)
            after[template] = before[template] + _MISMATCH * popcount(differing)
    costs, whole, best = templates.costs[start:end], totals[_BLOCKS, start:end], (2**30, 0, 0)
    for block in range(1, _BLOCKS):
        # The template rides in the low bits of its cost, so that one minimum finds both.
        before, head, tail = totals[block, start:end], np.int32(2**30), np.int32(2**30)
        for template in range(costs.size):
            head = min(head, np.int32((before[template] + costs[template]) << 16 | template))
            tail = min(
                tail, np.int32((whole[template] - before[template] + costs[template]) << 16 | template)
            )
        if (head >> 16) + (tail >> 16) < best[0]:
            best = (int((head >> 16) + (tail >> 16)), int(head & 0xFFFF), int(tail & 0xFFFF))
    return templates.alleles[start + best[1]], templates.alleles[start + best[2]]


@kernel
def _best_switch(read: Record, planes: Words, first: int, second: int) -> tuple[int, int, int]:
    """The first column at which a switch leaves the fewest mismatches, how many do, and that number."""
    mismatches = _count(read, planes, second)
    switch, places, fewest = 0, 1, mismatches
    for word in range(COLUMN_WORDS):
        ahead, behind = _differing(read, planes, word, first), _differing(read, planes, word, second)
        for bit in range(64):
            mismatches += popcount(ahead >> np.uint64(bit) & ONE) - popcount(behind >> np.uint64(bit) & ONE)
            if mismatches < fewest:
                switch, places, fewest = 64 * word + bit + 1, 0, mismatches
            places += mismatches == fewest
    return switch, places, fewest


@kernel
def _log_odds(read: Record, genes: Records, alleles: tuple[int, int, int], switch: int) -> float:
    """Return the log odds of a switch between two alleles, against the read being of one allele alone.

    The switch is from the second of the three `alleles` to the third. The rival is the likeliest one.
    """
    alone, switched = -math.inf, math.log(_CHIMERIC)
    for role in range(3):
        gene = genes[alleles[role]]
        head, tail = _tally(read, gene, 0, switch), _tally(read, gene, switch, _COLUMNS)
        even = _log_likelihood((head[0] + tail[0], head[1] + tail[1], head[2] + tail[2]))
        uneven = _log_likelihood(head) + _log_likelihood(tail) + math.log(_UNEVEN)
        alone = max(alone, math.log(gene.prior) + max(even, uneven))
        if role:
            switched += math.log(gene.prior) + _log_likelihood(head if role == 1 else tail)
    return switched - alone


@kernel
def _tally(read: Record, gene: Record, start: int, end: int) -> tuple[float, float, float]:
    """Over some columns: the mutations, the log of how readily they arise, and the sum of the mutability."""
    mutations = readiness = exposure = 0.0
    lacking = 0
    for column in range(start, end):
        lacking += read.bases[column] != N
    for site in range(gene.start, ANCHOR):
        column = gene.column[site]
        if start <= column < end and read.bases[column] != N:
            base, lacking = read.bases[column], lacking - 1
            exposure += gene.mutability[site]
            if base != gene.bases[site]:
                mutations += 1
                readiness += math.log(gene.mutability[site] * gene.substitution[base, site])
    # Each codon that the allele lacks counts as two mutations of no particular kind.
    extra = 2 * lacking / 3
    return mutations + extra, readiness - extra * math.log(3), exposure


@kernel
def _log_likelihood(tally: tuple[float, float, float]) -> float:
    """Mutations are Poisson, and their rate is summed out."""
    mutations, readiness, exposure = tally
    rates = math.lgamma(mutations + _SHAPE) - math.lgamma(_SHAPE) - _SHAPE * math.log(_SCALE)
    return readiness + rates - (mutations + _SHAPE) * math.log(exposure + 1 / _SCALE)
