"""Sums over every way to join V, N1, D, N2 and J across a window of the read."""

import numpy as np

from clonaire.annotation.index import FIRST_LANE, MAX_LANES, WINDOW
from clonaire.annotation.layout import J_SIDE, V_SIDE
from clonaire.annotation.sides import dot, site_odds
from clonaire.arrays import Floats
from clonaire.germlines.reference import MAX_D_LENGTH
from clonaire.jit import Record, Records, kernel, record_type
from clonaire.sequences.alphabet import A, C, G, N, T

_NEGLIGIBLE = 1e-5  # Of the best way into the window: a D cannot start where V is still that much better.
# The lanes are single precision for speed. These bounds keep them clear of overflow and of slow denormals.
_FLOOR, _CEILING = np.float32(1e-12), np.float32(1e30)

_BLOCK = 64  # Lanes are swept in whole blocks, which spares the loop a slow remainder.

# One pass over the D lanes, from one side. A state is the weight with which this side's gene, an N region and
# a D up to some lane explain the window up to some position.
SWEEP = record_type(
    odds=(np.float32, (5, MAX_LANES)),  # That each lane gave each base.
    states=(np.float32, (2, MAX_LANES)),  # Before and after the current position.
    ending=(np.float32, MAX_LANES),  # Over all positions, times the weight of the other side.
    traced=(np.float32, (WINDOW + 1, MAX_D_LENGTH + 1)),  # All states of one D. Column i + 1 is its base i.
    leaving=(np.float64, WINDOW + 1),  # The weight of that D ending at each position.
    first=np.int64,  # The window positions that a D may cover.
    last=np.int64,
    unit=np.float64,  # What the states were divided by.
)

D_WEIGHTS = record_type(without=np.float64, entries=(np.float64, MAX_LANES // 2))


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
            sweep, used = sweeps[near], lanes[near].starts[entries] - FIRST_LANE
            count = FIRST_LANE + used + -used % _BLOCK
            sweep.first, sweep.last = firsts[near], sides[near].width - firsts[1 - near]
            _fill_odds(lanes[near], entries, count, rate, sweep)
            # One side's `ending` is enough to weigh the Ds.
            per_unit = 1 / sweeps[J_SIDE].unit if near == V_SIDE else 0.0
            _sweep(sides[near], sides[1 - near], per_unit, lanes[near], count, sweep)
    total = 0.0
    for near in range(2):
        total, d.without = _close(sides[near], locus.inserts[near], locus.direct[:])
    if entries:
        _weigh_entries(
            lanes[V_SIDE], entries, sweeps[V_SIDE], sweeps[V_SIDE].unit * sweeps[J_SIDE].unit / total, d
        )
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
def _fill_odds(lanes: Record, entries: int, count: int, rate: np.float32, sweep: Record) -> None:
    odds = sweep.odds
    for lane in range(count):
        a, c = site_odds(lanes, lane, A, rate), site_odds(lanes, lane, C, rate)
        g, t = site_odds(lanes, lane, G, rate), site_odds(lanes, lane, T, rate)
        odds[A, lane], odds[C, lane], odds[G, lane], odds[T, lane], odds[N, lane] = a, c, g, t, 1
    for base in range(N + 1):
        for entry in range(entries):
            odds[base, lanes.starts[entry] - 1] = 0  # No path leads from one allele into the next,
        for lane in range(lanes.starts[entries] - 1, count):
            odds[base, lane] = 0  # nor on to those that are not weighed.


@kernel
def _sweep(side: Record, other: Record, per_unit: float, lanes: Record, count: int, sweep: Record) -> None:
    """Along each diagonal, the sum over both trims of D is a linear recurrence."""
    for lane in range(count):
        sweep.states[sweep.first & 1, lane] = sweep.ending[lane] = 0
    ending = sweep.ending[FIRST_LANE:count]
    for at in range(sweep.first, sweep.last):
        after, beyond = sweep.states[~at & 1, FIRST_LANE:count], side.width - at - 1
        before = sweep.states[at & 1, FIRST_LANE - 1 :]
        other.crossed[beyond] = _advance(side, at, lanes, FIRST_LANE - 1, sweep, before, after)
        onwards = np.float32(other.entering[beyond] * per_unit)
        if onwards > _FLOOR:
            for lane in range(ending.size):
                ending[lane] += after[lane] * onwards


@kernel
def trace_entry(side: Record, lanes: Record, entry: int, sweep: Record) -> int:
    """Repeat the sweep for one D, and keep its states in `traced` and `leaving`. Return its length."""
    gap = lanes.starts[entry] - 1
    length = lanes.starts[entry + 1] - gap - 2
    for lane in range(length):
        sweep.traced[sweep.first, lane] = 0
    for at in range(sweep.first, sweep.last):
        sweep.leaving[at + 1] = _advance(
            side, at, lanes, gap, sweep, sweep.traced[at], sweep.traced[at + 1, 1 : length + 1]
        )
    return int(length)


@kernel
def _advance(
    side: Record, at: int, lanes: Record, gap: int, sweep: Record, before: Floats, after: Floats
) -> float:
    """Take in one base, for the lanes after lane `gap`. Return the weight of a D ending here."""
    entering, scale = max(np.float32(side.entering[at] / sweep.unit), _FLOOR), np.float32(side.scale[at])
    odds = sweep.odds[side.bases[side.start + at], gap + 1 :]
    opens, closes, leaving = lanes.opens[gap + 1 :], lanes.closes[gap + 1 :], np.float32(0)
    for lane in range(after.size):
        state = (before[lane] + entering * opens[lane]) * (odds[lane] * scale)
        after[lane] = state = state if state < _CEILING else _CEILING
        leaving += state * closes[lane]
    return float(leaving * sweep.unit)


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
        # In the precision of a ranking, so that the path and the call break ties alike.
        side.posterior[candidate] = np.float32(dot(side.rest[: side.reach + 1], side.ends[candidate]) / total)
    return total, without_d / total


@kernel
def _weigh_entries(lanes: Record, entries: int, sweep: Record, unit: float, d: Record) -> None:
    for entry in range(entries):
        first, last = lanes.starts[entry], lanes.starts[entry + 1] - 1
        d.entries[entry] = dot(sweep.ending[first:last], lanes.closes[first:last]) * unit
