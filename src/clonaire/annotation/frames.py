"""Laying an aligned read in its frame."""

from clonaire.annotation.layout import FRAME_WIDTH
from clonaire.kernels.align import UNPAIRED
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import Record, kernel


@kernel
def paired_range(pairs: Ints) -> tuple[int, int]:
    """The first template position that is paired, and the one after the last."""
    start, end = 0, pairs.size
    while start < end and pairs[start] == UNPAIRED:
        start += 1
    while end > start and pairs[end - 1] == UNPAIRED:
        end -= 1
    return start, end


@kernel
def lay_pairs(read: Bytes, pairs: Ints, start: int, frame: Record) -> None:
    """From `start` on, lay the read bases that `pairs` names, and then the rest of the read.

    The first and the last of the pairs must be paired.
    """
    bases, origin = frame.bases[start:], frame.origin[start:]
    following = pairs[pairs.size - 1]
    for at in range(pairs.size - 1, -1, -1):
        is_deleted = pairs[at] == UNPAIRED
        following = following if is_deleted else pairs[at]
        bases[at], origin[at] = N if is_deleted else read[following], following
    lay_diagonal(read, pairs[pairs.size - 1] + 1, start + pairs.size, frame)


@kernel
def read_pairs(frame: Record, start: int, end: int, pairs: Ints) -> None:
    """The reverse of `lay_pairs`, for a stretch of the frame. `pairs` is indexed by frame position."""
    for at in range(pairs.size):
        is_paired = start <= at < end and frame.origin[at] != frame.origin[at + 1]
        pairs[at] = frame.origin[at] if is_paired else UNPAIRED


@kernel
def lay_diagonal(read: Bytes, position: int, start: int, frame: Record) -> None:
    """Lay read[position:] from `start` on, without gaps."""
    rest, bases, origin = read[position:], frame.bases[start:], frame.origin[start:]
    for at in range(bases.size):
        bases[at] = N
    for at in range(min(rest.size, bases.size)):
        bases[at] = rest[at]
    for at in range(origin.size):
        origin[at] = position + min(at, rest.size)
    frame.end = min(start + rest.size, FRAME_WIDTH)


@kernel
def gap_range(frame: Record, start: int, end: int) -> tuple[int, int, int]:
    """The number of gaps in a stretch, and the smallest range that holds them with a base on each side."""
    count, first, last = 0, end, start
    if is_gapless(frame.origin[start:end]):
        return count, first, last
    for at in range(start, end - 1):
        step = frame.origin[at + 1] - frame.origin[at]
        if step != 1:
            count += step != 0 or frame.origin[at] != frame.origin[at - 1]
            first, last = min(first, at - (step == 0)), at + 2
    return count, first, last


@kernel
def is_gapless(origin: Ints) -> bool:
    following, gaps = origin[1:], 0
    for at in range(following.size):
        gaps += following[at] - origin[at] != 1
    return gaps == 0


@kernel
def count_differences(first: Bytes, second: Bytes) -> tuple[int, int]:
    """How many positions differ, and how many are known in both."""
    differing = known = 0
    for at in range(first.size):
        is_known = (first[at] | second[at]) < N
        known += is_known
        differing += is_known & (first[at] != second[at])
    return differing, known
