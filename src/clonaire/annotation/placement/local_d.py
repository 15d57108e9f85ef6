"""IgSCUEAL's D calls: the best local alignment of each D, either way round, with ties kept."""

import numpy as np

from clonaire.annotation.calls import Calls, rank
from clonaire.annotation.d_grid import MAX_LANES
from clonaire.annotation.frames import paired_range
from clonaire.annotation.index import WINDOW, Index
from clonaire.germlines.reference import MAX_D_LENGTH
from clonaire.kernels.align import Scoring, align_in_band
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import Record, Records, kernel, record_type, records

_SCORING = Scoring(match=5, mismatch=4, gap_open=15, gap_extend=5, start_bonus=0)
_ALIGNER = record_type(
    scores=(np.int64, MAX_LANES // 2),
    pairs=(np.int32, MAX_D_LENGTH),
    cells=(np.int16, (MAX_D_LENGTH + 2) * (MAX_D_LENGTH + 2 * WINDOW + 1)),
)


def align_ds(frames: Records, index: Index, calls: Calls) -> None:
    """Add a D, where there is one, between each path's V and J."""
    _align_ds(frames, index.loci, index.d, records(_ALIGNER, 1), calls.paths, calls.d)


@kernel
def _align_ds(
    frames: Records, loci: Records, lanes: Records, aligners: Records, paths: Records, rankings: Records
) -> None:
    count, scores = lanes[0].alleles, aligners[0].scores
    for row in range(frames.size):
        path, query = paths[row], frames[row].bases[paths[row].v_end : paths[row].j_start]
        locus = loci[frames[row].locus]
        if not locus.has_d or query.size == 0:
            continue
        best = ties = 0
        for entry in range(2 * count):
            is_own = locus.d_range[0] <= entry % count < locus.d_range[1]
            scores[entry] = _align_entry(lanes[0], entry, query, aligners[0]) if is_own else 0
            best = entry if scores[entry] > scores[best] else best
        if scores[best] == 0:
            continue
        # An inverted D counts only if it beats every forward one.
        rivals = scores[best : (best // count + 1) * count]
        for score in rivals:
            ties += score == rivals[0]
        for at in range(rivals.size):
            if rivals[at] == rivals[0]:
                rank((best + at) % count, 1 / ties, rankings[row])
        _align_entry(lanes[0], best, query, aligners[0])
        first, last = lanes[0].starts[best], lanes[0].starts[best + 1] - 1
        start, end = _longest_block(aligners[0].pairs[: last - first])
        path.d, path.d_inverted, path.d_lane = best % count, best >= count, first + start
        path.d_start = path.v_end + aligners[0].pairs[start]
        path.d_end = path.d_start + end - start


@kernel
def _align_entry(lanes: Record, entry: int, query: Bytes, aligner: Record) -> int:
    template = lanes.bases[lanes.starts[entry] : lanes.starts[entry + 1] - 1]
    width, pairs = template.size + query.size, aligner.pairs[: template.size]
    return align_in_band(template, query, -template.size, width, _SCORING, aligner.cells[:], pairs)


@kernel
def _longest_block(pairs: Ints) -> tuple[int, int]:
    """The longest part of an alignment that has no gap. The table gives D's coordinates without gaps."""
    start, end = paired_range(pairs)
    best = (start, start + 1)
    for at in range(start + 1, end):
        if pairs[at - 1] < 0 or pairs[at] != pairs[at - 1] + 1:
            start = at
        elif at + 1 - start > best[1] - best[0]:
            best = (start, at + 1)
    return best
