"""The second step of annotation: probabilities for the alleles of located reads, and one path for each."""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.junction_summary import SUMMARY, is_plain, summarise_junction
from clonaire.annotation.layout import ANCHOR, CALL, FOUND, J_SIDE, MAX_LISTED, NO_J, RANKING, V_SIDE
from clonaire.annotation.paths import BEST, DICE, SCRATCH, choose_lone_v, choose_path, merge_inverted
from clonaire.annotation.weigh import Posterior, new_posterior, weigh_read
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Record, Records, kernel, records

_WORTH_LISTING = 1e-3


class Calls(NamedTuple):
    """For each read, a CALL and the RANKING of each segment."""

    paths: Records
    v: Records
    d: Records
    j: Records


def call_reads(
    frames: Records, index: Index, dice: Floats | None = None, summaries: Records | None = None
) -> Calls:
    """The best path of each read or, given DICE numbers for each, a path drawn from its posterior.

    Given a blank SUMMARY for each read, it fills those of the plain frames.
    """
    calls = Calls(records(CALL, frames.size), *(records(RANKING, frames.size) for _ in "vdj"))
    dice = np.full((frames.size, DICE), BEST) if dice is None else dice
    summaries = records(SUMMARY, 0) if summaries is None else summaries
    _call_reads(frames, index, dice, new_posterior(index), np.empty(SCRATCH), calls, summaries)
    return calls


def rank_rows(probabilities: Floats, first_allele: int = 0) -> Records:
    """A RANKING for each row of a matrix whose columns are alleles."""
    rankings = records(RANKING, len(probabilities))
    _rank_rows(probabilities, first_allele, rankings)
    return rankings


@kernel
def _rank_rows(probabilities: Floats, first_allele: int, rankings: Records) -> None:
    for row in range(rankings.size):
        for allele in range(probabilities.shape[1]):
            rank(first_allele + allele, probabilities[row, allele], rankings[row])


@kernel
def _call_reads(
    frames: Records,
    index: Index,
    dice: Floats,
    posterior: Posterior,
    scratch: Floats,
    calls: Calls,
    summaries: Records,
) -> None:
    v_side, j_side, lanes = posterior.sides[V_SIDE], posterior.sides[J_SIDE], index.d[0]
    for row in range(frames.size):
        frame, path = frames[row], calls.paths[row]
        if frame.failure != FOUND and frame.failure != NO_J:
            path.v = path.d = path.j = -1
            continue
        path.rate, _, entries = weighed = weigh_read(frame, index, posterior)
        _rank_side(v_side, calls.v[row])
        if frame.failure == NO_J:
            choose_lone_v(v_side, dice[row], path)
            _keep_to_own_bases(frame, index, path)
            continue
        locus = index.loci[frame.locus]
        choose_path(posterior, locus, index, entries, dice[row], scratch, path)
        _keep_to_own_bases(frame, index, path)
        _rank_side(j_side, calls.j[row])
        merge_inverted(posterior.sweeps.weights[0].entries[:entries], lanes.alleles, scratch)
        for allele in range(locus.d_range[0], locus.d_range[1]):
            rank(allele, scratch[allele], calls.d[row])
        if summaries.size and is_plain(frame):
            summarise_junction(frame, index, posterior, weighed, summaries[row])


@kernel
def _keep_to_own_bases(frame: Record, index: Index, path: Record) -> None:
    """The alleles that were chosen may be shorter than those that the read was aligned to."""
    v = index.v[path.v]
    path.v_start, path.v_end = max(frame.v_start, v.own_start), min(path.v_end, v.own_end)
    if path.j < 0:
        path.d_start = path.d_end = path.j_start = path.j_end = path.v_end
    else:
        path.j_end = min(frame.j_end, frame.j_anchor + ANCHOR - index.j[path.j].start)


@kernel
def _rank_side(side: Record, ranking: Record) -> None:
    for candidate in range(side.count):
        rank(side.alleles[candidate], side.posterior[candidate], ranking)


@kernel
def rank(allele: int, probability: float, ranking: Record) -> None:
    """Put an allele in its place. Of equals, the first to come stays first."""
    if ranking.listed and probability < min(_WORTH_LISTING, ranking.probabilities[0]):
        return
    at, rounded = ranking.listed, np.float32(probability)
    while at and ranking.probabilities[at - 1] < rounded:
        if at < MAX_LISTED:
            ranking.alleles[at], ranking.probabilities[at] = (
                ranking.alleles[at - 1],
                ranking.probabilities[at - 1],
            )
        at -= 1
    if at < MAX_LISTED:
        ranking.alleles[at], ranking.probabilities[at] = allele, rounded
    ranking.listed = min(ranking.listed + 1, MAX_LISTED)
