"""Sums over every way to join V, N1, D, N2 and J across a window of the read."""

import numpy as np

from clonaire.annotation.index import MAX_LANES, WINDOW
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.sides import dot, site_odds
from clonaire.arrays import Floats
from clonaire.jit import Record, Records, kernel, record_type
from clonaire.sequences.alphabet import N

_NEGLIGIBLE = 1e-7  # Of the best way into the window: a D cannot start where V is still that much better.
# The lanes are single precision for speed. These bounds keep them clear of overflow and of slow denormals.
_FLOOR, _CEILING = np.float32(1e-12), np.float32(1e30)

# One pass over the D lanes, from one side.
SWEEP = record_type(
    lanes=np.int64,
    first=np.int64,  # The window positions that a D may cover.
    last=np.int64,
    unit=np.float64,  # What the states were divided by.
    odds=(np.float32, (5, MAX_LANES)),  # That each lane gave each base.
    # Row i, lane t: this side's gene, an N region and a D up to lane t explain i bases of the window.
    states=(np.float32, (WINDOW + 1) * MAX_LANES),
)

D_WEIGHTS = record_type(
    without=np.float64, entries=(np.float64, MAX_LANES // 2), lanes=(np.float32, MAX_LANES)
)


@kernel
def sum_junction(
    sides: Records, locus: Record, lanes: Records, entries: int, rate: np.float32, sweeps: Records, d: Record
) -> float:
    """Set the posteriors of both sides' candidates and of the first `entries` Ds. Return the total weight."""
    for near in range(2):
        _enter(sides[near], sides[1 - near], locus.inserts[near])
    if entries:
        firsts = _first_entry(sides[V_SIDE], sweeps[V_SIDE]), _first_entry(sides[J_SIDE], sweeps[J_SIDE])
        for near in range(2):
            sweep = sweeps[near]
            sweep.lanes = lanes[near].starts[entries]
            sweep.first, sweep.last = firsts[near], sides[near].width - firsts[1 - near]
            _fill_odds(lanes[near], entries, rate, sweep)
            _sweep(sides[near], lanes[near], sweep, sides[1 - near].crossed[:])
    total = 0.0
    for near in range(2):
        total, d.without = _close(sides[near], locus.inserts[near], locus.direct[:])
    if entries:
        _weigh_entries(sides[J_SIDE], lanes[V_SIDE], entries, sweeps[V_SIDE], total, d)
    return total


@kernel
def _enter(side: Record, other: Record, inserts: Floats) -> None:
    size = side.width
    for at in range(size + 1):
        side.entering[at], side.crossed[at], side.facing[at] = 0, 0, other.total[size - at]
    for end in range(side.reach + 1):
        weight, entering = side.total[end], side.entering[end : size + 1]
        for length in range(entering.size):
            entering[length] += weight * inserts[length]


@kernel
def _first_entry(side: Record, sweep: Record) -> int:
    sweep.unit = 0
    for at in range(side.width + 1):
        sweep.unit = max(sweep.unit, side.entering[at])
    first = 0
    while side.entering[first] < _NEGLIGIBLE * sweep.unit:
        first += 1
    return first


@kernel
def _fill_odds(lanes: Record, entries: int, rate: np.float32, sweep: Record) -> None:
    for base in range(N + 1):
        odds = sweep.odds[base]
        for lane in range(sweep.lanes):
            odds[lane] = site_odds(lanes, lane, base, rate)
        for entry in range(entries + 1):
            odds[lanes.starts[entry] - 1] = 0  # No path leads from one allele into the next.


@kernel
def _sweep(side: Record, lanes: Record, sweep: Record, crossed: Floats) -> None:
    """Along each diagonal, the sum over both trims of D is a linear recurrence."""
    count = sweep.lanes
    before = sweep.states[sweep.first * count : (sweep.first + 1) * count]
    for lane in range(count):
        before[lane] = 0
    for at in range(sweep.first, sweep.last):
        after = sweep.states[(at + 1) * count : (at + 2) * count]
        entering = max(np.float32(side.entering[at] / sweep.unit), _FLOOR)
        odds, scale = sweep.odds[side.bases[side.start + at]], np.float32(side.scale[at])
        after[0] = 0
        leaving = _advance(before, entering, scale, odds[1:], lanes.opens[1:], lanes.closes[1:], after[1:])
        crossed[side.width - at - 1] = leaving * sweep.unit
        before = after


@kernel
def _advance(
    before: Floats,
    entering: np.float32,
    scale: np.float32,
    odds: Floats,
    opens: Floats,
    closes: Floats,
    after: Floats,
) -> float:
    leaving = np.float32(0)
    for lane in range(after.size):
        state = (before[lane] + entering * opens[lane]) * (odds[lane] * scale)
        after[lane] = state = state if state < _CEILING else _CEILING
        leaving += state * closes[lane]
    return float(leaving)


@kernel
def _close(side: Record, inserts: Floats, direct: Floats) -> tuple[float, float]:
    """Set the candidates' posteriors. Return the total weight, and the posterior that there is no D."""
    total = without_d = 0.0
    for end in range(side.reach + 1):
        joined = dot(side.facing[end : side.width + 1], direct)
        side.rest[end] = joined + dot(side.crossed[end : side.width + 1], inserts)
        total += side.total[end] * side.rest[end]
        without_d += side.total[end] * joined
    for candidate in range(side.count):
        side.posterior[candidate] = dot(side.rest[: side.reach + 1], side.ends[candidate]) / total
    return total, without_d / total


@kernel
def _weigh_entries(
    j_side: Record, lanes: Record, entries: int, sweep: Record, total: float, d: Record
) -> None:
    weights = d.lanes[: sweep.lanes]
    for lane in range(weights.size):
        weights[lane] = 0
    for end in range(sweep.first + 1, sweep.last + 1):
        onwards = j_side.entering[j_side.width - end] / total
        if onwards * j_side.crossed[j_side.width - end] > 1e-5:
            states, weight = sweep.states[end * sweep.lanes :], np.float32(onwards * sweep.unit)
            for lane in range(weights.size):
                weights[lane] += states[lane] * weight
    for entry in range(entries):
        d.entries[entry] = 0
        for lane in range(lanes.starts[entry], lanes.starts[entry + 1] - 1):
            d.entries[entry] += weights[lane] * lanes.closes[lane]
