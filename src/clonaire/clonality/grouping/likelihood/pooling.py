"""The pooled profile of a group: its members' consensus, which has lost their errors and late mutations."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.junction_summary import naive_site
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.clonality.grouping.likelihood.gaps import ALIGNMENT, align_junctions
from clonaire.clonality.grouping.likelihood.profiles import DEPTHS, PROFILE, unpack
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.kernels.align import UNPAIRED
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.bits import fill_planes
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.runtime.executors import Workers
from clonaire.runtime.shelf import Take, take_any

VOTERS = 32  # More members would hardly change a consensus.
_CLEAR_LEAD = np.float32(0.8)  # A base is left unknown if a rival has this share of its votes.
_MEMBERS = (1 << 12, 1 << 16)  # The fewest and the most in one task.

_POLL = record_type(votes=(np.float32, (N + 1, FRAME_WIDTH)), bases=(np.uint8, FRAME_WIDTH))


def voters_of(places: Ints, labels: Ints, is_new: Flags, workers: Workers) -> Iterator[tuple[Ints, Ints]]:
    """Tasks for `pool_places`: the first members of the new groups, which are a random sample of them."""
    rows = np.flatnonzero(is_new[labels])
    rows = rows[np.argsort(labels[rows], kind="stable")]
    bounds = run_bounds(labels[rows])
    rows = rows[np.arange(rows.size) - np.repeat(bounds[:-1], np.diff(bounds)) < VOTERS]
    bounds = run_bounds(labels[rows])
    wanted = [own.start for own in workers.slices(rows.size, *_MEMBERS)]
    for first, last in pairwise(np.unique(np.searchsorted(bounds, [*wanted, rows.size]))):
        yield places[rows[bounds[first] : bounds[last]]], bounds[first : last + 1] - bounds[first]


def pool_places(voters: tuple[Ints, Ints], take: Take, index: Index) -> Records:
    return pool((take_any(take, voters[0]), voters[1]), index)


def pool(groups: tuple[Records, Ints], index: Index) -> Records:
    """A weighed profile for each group, from the members of all groups in a row and their bounds."""
    members, bounds = groups
    ancestors = records(PROFILE, bounds.size - 1)
    _pool(members, bounds, index.v, records(ALIGNMENT, 1), records(_POLL, 1), ancestors)
    weigh(ancestors, index)
    # A few members that lie far from their consensus may agree by chance, which is partly why they joined.
    sizes = np.diff(bounds)
    mutated = np.add.reduceat(members.mutated, bounds[:-1]) / sizes
    ancestors.doubt = np.maximum(mutated - ancestors.mutated, 0) / np.sqrt(sizes)
    ancestors.depth = np.searchsorted(DEPTHS, mutated)
    return ancestors


@kernel
def _pool(
    members: Records,
    bounds: Ints,
    genes: Records,
    scratch: Records,
    polls: Records,
    ancestors: Records,
) -> None:
    for group in range(ancestors.size):
        voters, ancestor = members[bounds[group] : bounds[group + 1]], ancestors[group]
        typical = voters[_most_typical(voters)]
        ancestor.length, ancestor.locus = typical.length, typical.locus
        ancestor.v, ancestor.v_rarity = typical.v, typical.v_rarity
        end, poll = ANCHOR + typical.length, polls[0]
        for base in range(N):
            for site in range(end):
                poll.votes[base, site] = 0
        for voter in range(voters.size):
            _vote(voters[voter], typical, genes[typical.v], scratch[0], poll)
        _find_winners(poll, end)
        fill_planes(poll.bases[:end], ancestor.planes, 0)


@kernel
def _most_typical(voters: Records) -> int:
    """The member whose length, and then whose allele, most others have; of those, the least mutated."""
    best, most = 0, 0.0
    for one in range(voters.size):
        alike = -float(voters[one].mutated)
        for other in range(voters.size):
            alike += 2 * (voters[one].length == voters[other].length) + (voters[one].v == voters[other].v)
        if alike > most:
            best, most = one, alike
    return best


@kernel
def _vote(voter: Record, typical: Record, gene: Record, alignment: Record, poll: Record) -> None:
    """A mutation counts for less than a germline base, since it may have come after the ancestor."""
    unpack(voter, 0, ANCHOR, poll.bases[:])
    for base in range(N):
        for site in range(ANCHOR):
            weight = np.float32(1) if gene.bases[site] == base else np.float32(0.6)
            poll.votes[base, site] += weight if poll.bases[site] == base else np.float32(0)
    align_junctions(typical, voter, float(typical.mutated + voter.mutated), alignment)
    for at in range(typical.length):
        if alignment.pairs[at] != UNPAIRED:
            poll.votes[alignment.facing[0, at], ANCHOR + at] += (
                1 - 0.4 * naive_site(voter, alignment.pairs[at])[1]
            )


@kernel
def _find_winners(poll: Record, end: int) -> None:
    for site in range(np.uint64(end)):
        most = max(
            max(poll.votes[0, site], poll.votes[1, site]), max(poll.votes[2, site], poll.votes[3, site])
        )
        rivals = winner = np.uint8(0)
        for base in range(N):
            is_close = poll.votes[base, site] >= _CLEAR_LEAD * most
            rivals, winner = np.uint8(rivals + is_close), np.uint8(base) if is_close else winner
        poll.bases[site] = winner if rivals == 1 else np.uint8(N)
