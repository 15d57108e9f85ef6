"""Likelihood kernels for an unrooted tree that keeps changing.

A tip has one slot and an inner node has three; a branch pairs two slots. A slot's message is the likelihood
of all that lies behind it, away from its branch. Messages are computed only when they are stale and needed.
They are held in the model's eigenbasis, where carrying one along a branch is four multiplications.
"""

import math
from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.jit import kernel

SHORTEST, LONGEST = 1e-6, 5.0


class Web(NamedTuple):
    """Arrays by slot. `messages` and `logs` have spare rows past the slots."""

    across: Ints  # The slot at the other end of the branch.
    beside: Ints  # The next slot of the same node; -1 for a tip.
    lengths: Floats
    fresh: Flags
    messages: Floats  # [slot, eigenvector, column], scaled so that eigenvector 0 has weight 1.
    logs: Floats  # What the scaling took out, summed over columns.
    stack: Ints
    values: Floats  # These three are the model's spectrum.
    right: Floats
    left: Floats


@kernel
def join(web: Web, first: int, first_length: float, second: int, second_length: float, out: int) -> None:
    """The message of a node to which two others are carried."""
    one, other, result = web.messages[-1], web.messages[-2], web.messages[out]
    _transform(web.right, web.values, first_length, web.messages[first], one)
    _transform(web.right, web.values, second_length, web.messages[second], other)
    for base in range(4):
        for column in range(one.shape[1]):
            one[base, column] *= other[base, column]
    _transform(web.left, web.values, 0.0, one, result)
    web.logs[out] = web.logs[first] + web.logs[second] + _sum_of_logs(result[0])
    for column in range(one.shape[1]):
        scale = 1 / result[0, column]
        for vector in range(4):
            result[vector, column] *= scale


@kernel
def branch_log_likelihood(web: Web, first: int, second: int, length: float) -> float:
    """That of the whole tree, from the messages at both ends of one branch."""
    one, other, sites = web.messages[first], web.messages[second], web.messages[-1, 0]
    a, b, c = _decay(web.values, length)
    for at in range(sites.size):
        sites[at] = (
            1 + a * one[1, at] * other[1, at] + b * one[2, at] * other[2, at] + c * one[3, at] * other[3, at]
        )
    return float(web.logs[first] + web.logs[second] + _sum_of_logs(sites))


@kernel
def best_length(web: Web, first: int, second: int, length: float) -> float:
    """Newton's method on t * slope, which is nearly linear in t, inside a shrinking bracket."""
    low, high = 0.0, LONGEST
    for _ in range(30):
        slope, curvature = _derivatives(web.messages[first], web.messages[second], web.values, length)
        if slope > 0:
            low = length
        else:
            high = length
        bend = slope + length * curvature
        better = length - length * slope / bend if bend < 0 else 10 * length * (slope > 0)
        if not low <= better <= high:
            better = (low + high) / 2 if better > high or low > 0 else SHORTEST
        previous, length = length, max(better, SHORTEST)
        if abs(length - previous) < 1e-3 * previous:
            break
    return length


@kernel
def refresh(web: Web, slot: int) -> None:
    """Bring a slot's message up to date."""
    web.stack[0], depth = slot, 0
    while depth >= 0 and not web.fresh[slot]:
        top = web.stack[depth]
        first, second = web.across[web.beside[top]], web.across[web.beside[web.beside[top]]]
        if web.fresh[first] and web.fresh[second]:
            join(web, first, web.lengths[first], second, web.lengths[second], top)
            web.fresh[top] = True
            depth -= 1
        else:
            depth += 1
            web.stack[depth] = second if web.fresh[first] else first


@kernel
def link(web: Web, first: int, second: int, length: float) -> None:
    """Make a branch, or change its length. The messages that cross it go stale."""
    web.across[first], web.across[second] = second, first
    web.lengths[first] = web.lengths[second] = length
    web.stack[0], web.stack[1], depth = first, second, 1
    while depth >= 0:
        entry = web.stack[depth]
        depth -= 1
        slot = web.beside[entry]
        while slot >= 0 and slot != entry:
            if web.fresh[slot]:  # What lies past a stale message is stale already.
                web.fresh[slot] = False
                depth += 1
                web.stack[depth] = web.across[slot]
            slot = web.beside[slot]


@kernel
def fit_lengths(web: Web) -> None:
    """Fit each branch once, given the others."""
    for slot in range(web.across.size):
        other = web.across[slot]
        if other < slot:
            refresh(web, slot)
            refresh(web, other)
            length = best_length(web, slot, other, web.lengths[slot])
            if length != web.lengths[slot]:
                link(web, slot, other, length)


@kernel
def _transform(matrix: Floats, values: Floats, length: float, source: Floats, out: Floats) -> None:
    decay = _decay(values, length)
    for row in range(4):
        a, b, c = matrix[row, 1] * decay[0], matrix[row, 2] * decay[1], matrix[row, 3] * decay[2]
        steady = matrix[row, 0]
        for at in range(source.shape[1]):
            out[row, at] = steady * source[0, at] + a * source[1, at] + b * source[2, at] + c * source[3, at]


@kernel
def _derivatives(one: Floats, other: Floats, values: Floats, length: float) -> tuple[float, float]:
    decay, x, y, z = _decay(values, length), values[1], values[2], values[3]
    slope = curvature = 0.0
    for at in range(one.shape[1]):
        a = decay[0] * one[1, at] * other[1, at]
        b = decay[1] * one[2, at] * other[2, at]
        c = decay[2] * one[3, at] * other[3, at]
        scale = 1 / (1 + a + b + c)
        rise = (a * x + b * y + c * z) * scale
        slope += rise
        curvature += (a * x * x + b * y * y + c * z * z) * scale - rise * rise
    return slope, curvature


@kernel
def _decay(values: Floats, length: float) -> tuple[float, float, float]:
    return math.exp(values[1] * length), math.exp(values[2] * length), math.exp(values[3] * length)


@kernel
def _sum_of_logs(factors: Floats) -> float:
    """One logarithm for every sixteen factors, which SHORTEST keeps from underflowing."""
    total = 0.0
    for start in range(0, factors.size, 16):
        product = 1.0
        for factor in factors[start : start + 16]:
            product *= factor
        total += np.log(product)
    return total
