"""What the members of a lineage say of their last common ancestor, through a quick tree.

The two groups that share the most mutations of V are joined, again and again. So a mutation that a large
late clade carries counts once, where a consensus would count it for every read.
"""

import numpy as np

from clonaire.annotation.frames import count_differences
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel

_SHORTEST = 0.5 / ANCHOR  # A branch with no mutation in V may still have one elsewhere.


def common_ancestors(members: Bytes, bounds: Ints, germlines: Bytes) -> Floats:
    """P(members[bounds[i] : bounds[i + 1]] | their common ancestor's base) as [i, base, position], scaled.

    `germlines` holds the V of each group.
    """
    most = int(np.diff(bounds).max())
    shared, sizes = np.empty((most, most)), np.empty(most)
    vectors, roots = (np.empty((count, 4, FRAME_WIDTH), np.float32) for count in (most, len(germlines)))
    _common_ancestors(members, bounds, germlines, shared, sizes, vectors, roots)
    return np.asarray(roots / roots.sum(1, keepdims=True))


@kernel
def _common_ancestors(
    members: Bytes,
    bounds: Ints,
    germlines: Bytes,
    shared: Floats,
    sizes: Floats,
    vectors: Floats,
    roots: Floats,
) -> None:
    """shared[a, b < a] is how far from the germline two groups part, and shared[a, a] how far one lies."""
    for group in range(germlines.shape[0]):
        first, count = bounds[group], bounds[group + 1] - bounds[group]
        for one in range(count):
            sizes[one], shared[one, one] = 1, _distance(members[first + one], germlines[group])
            for other in range(one):
                apart = _distance(members[first + one], members[first + other])
                shared[one, other] = (shared[one, one] + shared[other, other] - apart) / 2
            for base in range(4):
                for at in range(FRAME_WIDTH):
                    vectors[one, base, at] = (members[first + one, at] == base) | (
                        members[first + one, at] >= N
                    )
        for _ in range(count - 1):
            depth, kept, gone = -np.inf, 0, 0
            for one in range(count):
                for other in range(one if sizes[one] else 0):
                    if shared[one, other] > depth and sizes[other]:
                        depth, kept, gone = shared[one, other], other, one
            _join(vectors[kept], shared[kept, kept] - depth, vectors[gone], shared[gone, gone] - depth)
            share = sizes[gone] / (sizes[kept] + sizes[gone])
            for other in range(count):
                row, column = max(kept, other), min(kept, other)
                shared[row, column] += share * (
                    shared[max(gone, other), min(gone, other)] - shared[row, column]
                )
            shared[kept, kept], sizes[kept], sizes[gone] = depth, sizes[kept] + sizes[gone], 0
        for base in range(4):
            for at in range(FRAME_WIDTH):
                roots[group, base, at] = vectors[0, base, at]


@kernel
def _distance(one: Bytes, other: Bytes) -> float:
    """Mutations for each site of V, hidden ones included: the inverse of `mutated_share`."""
    differing, known = count_differences(one[:ANCHOR], other[:ANCHOR])
    share = min(differing / max(known, 1), 0.6)
    return share / (1 - share * 4 / 3)


@kernel
def _join(one: Floats, one_length: float, other: Floats, other_length: float) -> None:
    """Make the first the vector of the parent of both."""
    first, second = (
        np.float32((max(one_length, 0.0) + _SHORTEST) / 3),
        np.float32((max(other_length, 0.0) + _SHORTEST) / 3),
    )
    for at in range(FRAME_WIDTH):
        one_scale = np.float32(1) / (one[0, at] + one[1, at] + one[2, at] + one[3, at])
        other_scale = np.float32(1) / (other[0, at] + other[1, at] + other[2, at] + other[3, at])
        for base in range(4):
            one[base, at] = (one[base, at] * one_scale + first) * (other[base, at] * other_scale + second)
