"""A second D, in the loci that can join two. It is sought in what the first leaves unexplained."""

import numpy as np

from clonaire.annotation.calls import Calls
from clonaire.annotation.index import Index
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.nomenclature.loci import TABLE

_TWO_DS = tuple(locus.most_ds > 1 for locus in TABLE.values())
_MOST_CHANCE = 0.05  # That the untemplated bases hold so long a stretch of a D by themselves.

# In frame positions. A missing D is -1, and starts and ends at j_start.
SECOND_D = record_type(d=np.int64, lane=np.int64, start=np.int64, end=np.int64, chance=np.float64)


def add_second_ds(frames: Records, calls: Calls, index: Index) -> Records:
    """A SECOND_D for each read. Where the new D lies nearer to V, it takes the other's place in the call."""
    seconds = records(SECOND_D, frames.size)
    _add_second_ds(frames, calls, index.loci, index.d, seconds)
    return seconds


@kernel
def _add_second_ds(frames: Records, calls: Calls, loci: Records, lanes: Records, seconds: Records) -> None:
    for row in range(frames.size):
        frame, path, second = frames[row], calls.paths[row], seconds[row]
        second.d, second.start, second.end, second.chance = -1, path.j_start, path.j_start, _MOST_CHANCE
        if path.d < 0 or path.d_inverted or not _TWO_DS[frame.locus]:
            continue
        # D genes are numbered in their order on the chromosome, which a join keeps.
        for allele in range(loci[frame.locus].d_range[0], loci[frame.locus].d_range[1]):
            if allele < path.d:
                _try_d(frame, path.v_end, path.d_start, lanes[0], allele, second)
            elif allele > path.d:
                _try_d(frame, path.d_end, path.j_start, lanes[0], allele, second)
        if 0 <= second.d < path.d:
            _change_places(path, second, calls.d[row])


@kernel
def _try_d(frame: Record, start: int, end: int, lanes: Record, allele: int, second: Record) -> None:
    """Keep the stretch of the allele that is least likely to lie between `start` and `end` by chance."""
    first, last = lanes.starts[allele], lanes.starts[allele + 1] - 1
    for at in range(start, end):
        for lane in range(first, last):
            size = 0
            while size < min(end - at, last - lane) and frame.bases[at + size] == lanes.bases[lane + size]:
                size += 1
            chance = (end - start - size + 1) * (last - first - size + 1) * 0.25**size
            if chance < second.chance:
                second.d, second.lane, second.chance = allele, lane, chance
                second.start, second.end = at, at + size


@kernel
def _change_places(path: Record, second: Record, ranking: Record) -> None:
    ranking.listed, ranking.alleles[0], ranking.probabilities[0] = 1, second.d, 1 - second.chance
    path.d, second.d = second.d, path.d
    path.d_lane, second.lane = second.lane, path.d_lane
    path.d_start, second.start = second.start, path.d_start
    path.d_end, second.end = second.end, path.d_end
