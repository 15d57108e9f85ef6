"""Improving a tree by pruning each subtree and grafting it where it fits best."""

import numpy as np

from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import kernel
from clonaire.phylo.messages import SHORTEST, Web, best_length, branch_log_likelihood, join, link, refresh

RADIUS = 12  # In branches from the pruning point.
SPARE_ROWS = RADIUS + 3  # One message for each step of the walk, one for the graft, and two for `join`.
# In log likelihood. A place that loses more than the first is not worth fitting its branch lengths,
# and past one that loses more than the second, the walk turns back.
_PROMISING, _HOPELESS, _MIN_GAIN = 8.0, 25.0, 0.01


@kernel
def regraft_all(web: Web, walk: Ints) -> int:
    """Try to move each subtree once, and return how many moved. `walk` is scratch of [RADIUS + 4, 3]."""
    moves = 0
    for stem in range(web.across.size):
        if web.beside[stem] >= 0:
            target, near, far, pendant = _best_place(web, stem, walk)
            if target >= 0:
                _move(web, stem, target, near, far, pendant)
                moves += 1
    return moves


@kernel
def _best_place(web: Web, stem: int, walk: Ints) -> tuple[int, float, float, float]:
    """For the subtree across from `stem`: the slot of a better branch or -1, and the three new lengths."""
    subtree, left = web.across[stem], web.across[web.beside[stem]]
    right, slots = web.across[web.beside[web.beside[stem]]], web.across.size
    refresh(web, stem)
    refresh(web, subtree)
    now = branch_log_likelihood(web, stem, subtree, web.lengths[stem])
    best, place, graft = now + _MIN_GAIN, (-1, 0.0, 0.0, 0.0), slots + RADIUS
    top = depth = int(np.intp(0))  # A plain 0 would compile another copy of what it is passed to.
    top = _push(web, walk, _push(web, walk, top, left, depth), right, depth)
    while top:
        top -= 1
        entry, target, depth = walk[top, 0], walk[top, 1], walk[top, 2]
        # The near end of the target gets the message that the walk brings, as if the subtree were gone.
        behind, length = slots + depth - 1, web.lengths[entry]
        if depth == 0:
            behind, length = left + right - entry, web.lengths[left] + web.lengths[right]
        aside = web.beside[target] if web.beside[target] != entry else web.beside[entry]
        near, far, half = slots + depth, web.across[target], max(web.lengths[target] / 2, SHORTEST)
        join(web, behind, length, web.across[aside], web.lengths[aside], near)
        join(web, near, half, far, half, graft)
        score = branch_log_likelihood(web, graft, subtree, web.lengths[stem])
        if score > now - _PROMISING:
            score, lengths = _fit_graft(web, near, far, subtree, half, graft)
            if score > best:
                best, place = score, (target, lengths[0], lengths[1], lengths[2])
        if score > now - _HOPELESS and depth + 1 < RADIUS:
            top = _push(web, walk, top, far, depth + 1)
    return place


@kernel
def _push(web: Web, walk: Ints, top: int, entry: int, depth: int) -> int:
    """Queue the two branches that lead on from the node which the walk enters by this slot."""
    target = web.beside[entry]
    while target >= 0 and target != entry:
        walk[top, 0], walk[top, 1], walk[top, 2] = entry, target, depth
        top, target = top + 1, web.beside[target]
    return top


@kernel
def _fit_graft(
    web: Web, near: int, far: int, subtree: int, half: float, graft: int
) -> tuple[float, tuple[float, float, float]]:
    """Fit the three branches at the graft once each, starting from the message that `graft` holds."""
    pendant = best_length(web, graft, subtree, web.lengths[subtree])
    join(web, far, half, subtree, pendant, graft)
    to_near = best_length(web, graft, near, half)
    join(web, near, to_near, subtree, pendant, graft)
    to_far = best_length(web, graft, far, half)
    return branch_log_likelihood(web, graft, far, to_far), (to_near, to_far, pendant)


@kernel
def _move(web: Web, stem: int, target: int, near: float, far: float, pendant: float) -> None:
    first, second, beyond = web.beside[stem], web.beside[web.beside[stem]], web.across[target]
    for slot in range(web.across.size):
        web.fresh[slot] = web.beside[slot] < 0
    link(web, web.across[first], web.across[second], web.lengths[first] + web.lengths[second])
    link(web, first, target, near)
    link(web, second, beyond, far)
    link(web, stem, web.across[stem], pendant)
