"""The posterior of one located read: its mutation rate, its alleles and its junction."""

import math
from typing import NamedTuple

import numpy as np

from clonaire.annotation.d_cover import COVER
from clonaire.annotation.d_sweeps import Sweeps, new_sweeps
from clonaire.annotation.frames import count_differences
from clonaire.annotation.index import INVERTED_SEED, MAX_ALLELES, WINDOW, Index
from clonaire.annotation.junction import sum_junction
from clonaire.annotation.layout import ANCHOR, FOUND, GENE_WORDS, J_SIDE, V_SIDE
from clonaire.annotation.sides import SIDE, admit_doubts, weigh_side
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, ZERO, fill_planes, popcount
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.model.parameters import mutated_share

_HOPELESS_V, _HOPELESS_J = 18.0, 45.0  # More of J than of V lies in the window, where it can catch up.
_MISMATCH_NATS = 2.5  # What a mismatch costs at a hot spot, which is the least that it can.
_DOUBT = 8  # Bases at the inner end of a local alignment that may match by chance.
_NAIVE = record_type(chances=(np.float64, (WINDOW, N + 1)), cover=COVER)


class Posterior(NamedTuple):
    """Scratch space, which holds the sums for the read that was weighed last."""

    sides: Records
    sweeps: Sweeps
    planes: Words
    distances: Ints
    naive: Records


def new_posterior(index: Index) -> Posterior:
    planes, distances = np.zeros((3, GENE_WORDS), np.uint64), np.zeros(MAX_ALLELES, np.int64)
    return Posterior(records(SIDE, 2), new_sweeps(index.d_grid[0]), planes, distances, records(_NAIVE, 1))


@kernel
def weigh_read(frame: Record, index: Index, posterior: Posterior) -> tuple[float, float, int]:
    """Fill the posterior. Return the mutation rate, the total weight and how many Ds were weighed."""
    v_side, j_side, locus = posterior.sides[V_SIDE], posterior.sides[J_SIDE], index.loci[frame.locus]
    _open_v_side(frame, locus.n_odds[:, :], v_side)
    closest = _shortlist(v_side, index, frame.template, posterior)
    _drop_unlikely(v_side, index.v, posterior.distances)
    rate = np.float32(_mutation_rate(index.v[closest], v_side))
    admit_doubts(frame, v_side, 0, 1)
    weigh_side(v_side, index.v, rate, _HOPELESS_V)
    if frame.failure != FOUND:
        return float(rate), _close_lone_side(v_side), 0
    _open_j_side(frame, v_side, locus, j_side)
    admit_doubts(frame, j_side, frame.j_anchor + ANCHOR - 1, -1)
    later_rate = max(rate, np.float32(frame.least_rate))
    weigh_side(j_side, index.j, later_rate, _HOPELESS_J)
    between = frame.bases[frame.v_fit_end - 3 : frame.j_fit_start + 3]
    orientations = 1 + _has_seed(between, index.inverted_seeds) if locus.has_d else 0
    total = sum_junction(posterior.sides, locus, index.d_grid[0], orientations, later_rate, posterior.sweeps)
    return float(rate), total, orientations * index.d[0].alleles


@kernel
def log_read_odds(posterior: Posterior, total: float) -> float:
    """The log odds of the whole read, from the start of V to the end of J, against random bases."""
    v_side, odds = posterior.sides[V_SIDE], total
    for at in range(v_side.width):
        odds /= v_side.scale[at]
    return float(math.log(odds) + v_side.log_scale + posterior.sides[J_SIDE].log_scale)


@kernel
def _open_v_side(frame: Record, n_odds: Floats, side: Record) -> None:
    start = max(min(frame.v_fit_end - _DOUBT, ANCHOR), frame.v_gap_end)
    end = min(frame.end, frame.v_fit_end + 2 * _DOUBT)
    if frame.failure == FOUND:
        end = min(max(frame.j_anchor + 3, frame.j_fit_start + _DOUBT), frame.j_gap_start)
        start = min(start, end)
    side.first, side.start, side.width = frame.v_start, start, end - start
    side.is_cut = False
    for at in range(end):
        side.bases[at] = frame.bases[at]
    for at in range(side.width):
        side.scale[at] = 1 / n_odds[frame.bases[start + at - 1], frame.bases[start + at]]


@kernel
def _open_j_side(frame: Record, v_side: Record, locus: Record, side: Record) -> None:
    mirror = frame.j_anchor + ANCHOR - 1
    side.first, side.start = mirror + 1 - frame.j_end, mirror + 1 - v_side.start - v_side.width
    side.width, side.is_cut = v_side.width, frame.j_end == frame.end
    for at in range(side.first, side.start + side.width):
        side.bases[at] = frame.bases[mirror - at]
    for at in range(side.width):
        side.scale[at] = v_side.scale[side.width - 1 - at]
    side.count = locus.j_range[1] - locus.j_range[0]
    for candidate in range(side.count):
        side.alleles[candidate] = locus.j_range[0] + candidate


@kernel
def _shortlist(side: Record, index: Index, template: int, posterior: Posterior) -> int:
    """Make the template and the alleles with few mismatches the candidates, and return the closest."""
    planes, distances, kin = posterior.planes, posterior.distances, index.kin
    locus, found = index.loci[index.v[template].locus], 0
    for word in range(GENE_WORDS):
        planes[KNOWN, word] = ZERO
    fill_planes(side.bases[: side.start], planes, 0)
    least = _distance(planes, index.completed_planes, template, True)
    for run in range(locus.kin_range[0], locus.kin_range[1]):
        start, end = kin.bounds[run], kin.bounds[run + 1]
        if _distance(planes, kin.planes, run, False) <= least + _leeway(least) or start <= template < end:
            for allele in range(start, end):
                distances[allele] = _distance(planes, index.completed_planes, allele, True)
                side.alleles[found], found, least = allele, found + 1, min(least, distances[allele])
    limit, closest, side.count = least + _leeway(least), -1, 0
    for allele in side.alleles[:found]:
        side.alleles[side.count] = allele
        side.count += (distances[allele] <= limit) | (allele == template)
        closest = allele if closest < 0 and distances[allele] == least else closest
    return closest


@kernel
def _distance(read: Words, planes: Words, number: int, counts_lacking: bool) -> int:
    """The mismatches with an allele or a run of kin, and perhaps the read's bases that it lacks."""
    distance, at = 0, np.uint64(number)
    for word in range(GENE_WORDS):
        unequal = read[HIGH, word] ^ planes[HIGH, word, at] | read[LOW, word] ^ planes[LOW, word, at]
        known = planes[KNOWN, word, at]
        distance += popcount((unequal | ~known if counts_lacking else unequal & known) & read[KNOWN, word])
    return distance


@kernel
def _leeway(mismatches: int) -> int:
    """Return how many more mismatches than the closest allele another may have, and still be a candidate."""
    return 4 + mismatches // 10


@kernel
def _drop_unlikely(side: Record, genes: Records, distances: Ints) -> None:
    """Count a low prior as further mismatches. That spares the weighing of most rare or absent alleles."""
    costs, best = side.posterior, 0
    for candidate in range(side.count):
        allele = side.alleles[candidate]
        costs[candidate] = distances[allele] - math.log(genes[allele].prior) / _MISMATCH_NATS
        best = candidate if costs[candidate] < costs[best] else best
    limit, kept = costs[best] + _leeway(distances[side.alleles[best]]), 0
    for candidate in range(side.count):
        side.alleles[kept] = side.alleles[candidate]
        kept += costs[candidate] <= limit
    side.count = kept


@kernel
def _mutation_rate(gene: Record, side: Record) -> float:
    """The rate at which the gene would show as many mutations as it does, and half a mutation more."""
    germline, read = gene.bases[side.first : side.start], side.bases[side.first : side.start]
    differing, mutability = count_differences(germline, read)[0] + 0.5, gene.mutability[side.first :]
    rate = differing / read.size
    for _ in range(3):
        expected = np.float32(1e-9)
        for site in range(read.size):
            share = mutated_share(np.float32(rate), mutability[site])
            expected += share if (germline[site] | read[site]) < N else np.float32(0)
        rate = min(rate * differing / float(expected), 2.0)
    return float(rate)


@kernel
def _close_lone_side(side: Record) -> float:
    """Set the posterior of each V for a read without a J, in which anything may follow V."""
    total = 0.0
    for candidate in range(side.count):
        side.posterior[candidate] = 0
        for end in range(side.reach + 1):
            side.posterior[candidate] += side.ends[candidate, end]
        total += side.posterior[candidate]
    for candidate in range(side.count):
        side.posterior[candidate] = np.float32(side.posterior[candidate] / total)
    return total


@kernel
def _has_seed(bases: Bytes, seeds: Bytes) -> bool:
    word, found = ZERO, False
    for at in range(bases.size):
        word = (word << np.uint64(2) | np.uint64(bases[at] & 3)) & np.uint64(4**INVERTED_SEED - 1)
        is_listed = seeds[word >> np.uint64(3)] >> (word & np.uint64(7)) & ONE
        found |= (is_listed == ONE) & (at >= INVERTED_SEED - 1)
    return found
