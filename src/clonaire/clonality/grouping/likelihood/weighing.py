"""What the annotation model says of each profile on its own: how likely it is, and what was there first."""

import numpy as np

from clonaire.annotation.calls import call_reads
from clonaire.annotation.index import Index
from clonaire.annotation.junction_summary import SUMMARY
from clonaire.annotation.layout import ANCHOR, FRAME, FRAME_WIDTH, NAIVE_WIDTH, TAIL
from clonaire.clonality.grouping.likelihood.profiles import DEPTHS, has_v, unpack
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Record, Records, kernel, records

# The model starts its count of mutations at one half. Shown so many germline bases in place of a V that is
# known by its call alone, it thus takes the read to be as mutated as a typical memory cell.
_STAND_IN = 10
_CHUNK = 1024


def weigh(profiles: Records, index: Index, summaries: Records | None = None) -> Records:
    """Complete the profiles in place, and return them. Calling their reads may have given the `summaries`."""
    if summaries is not None:
        _take_summaries(summaries, np.arange(profiles.size), profiles)
    waiting = np.flatnonzero((profiles.length > 0) & ~profiles.is_weighed)
    for start in range(0, waiting.size, _CHUNK):
        rows = waiting[start : start + _CHUNK]
        frames, summaries = records(FRAME, rows.size), records(SUMMARY, rows.size)
        _lay_all(profiles, rows, index.v, frames)
        call_reads(frames, index, summaries=summaries)
        _take_summaries(summaries, rows, profiles)
    profiles.depth = np.searchsorted(DEPTHS, profiles.mutated)
    return profiles


@kernel
def _take_summaries(summaries: Records, rows: Ints, profiles: Records) -> None:
    for at in range(rows.size):
        summary, profile = summaries[at], profiles[rows[at]]
        if summary.is_weighed:
            profile.is_weighed, profile.mutated, profile.odds = True, summary.mutated, summary.odds
            for site in range(NAIVE_WIDTH):
                profile.naive[site] = summary.naive[site]
            if has_v(profile):
                profile.v, profile.v_rarity = summary.v, summary.v_rarity


@kernel
def _lay_all(profiles: Records, rows: Ints, genes: Records, frames: Records) -> None:
    for at in range(rows.size):
        _lay(profiles[rows[at]], genes[profiles[rows[at]].v], frames[at])


@kernel
def _lay(profile: Record, gene: Record, frame: Record) -> None:
    """A frame whose window is just the junction."""
    end = ANCHOR + profile.length
    for site in range(FRAME_WIDTH):
        frame.bases[site], frame.origin[site] = N, site
    unpack(profile, 0, end, frame.bases[:])
    if not has_v(profile):
        for site in range(ANCHOR - _STAND_IN, ANCHOR):
            frame.bases[site] = gene.bases[site]
    frame.v_start = 0
    while frame.v_start < ANCHOR - 1 and frame.bases[frame.v_start] == N:
        frame.v_start += 1
    frame.locus, frame.template = profile.locus, profile.v
    frame.v_gap_end = frame.v_fit_end = ANCHOR
    frame.j_anchor = end - TAIL - 3
    frame.j_gap_start = frame.j_fit_start = end - TAIL
    frame.j_end, frame.end = end, end + 1
