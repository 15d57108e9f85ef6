"""The distance between two clonotypes: a weighted mean over V, CDR3 and J."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import polars as pl

from clonaire.clonality.grouping.mobille.residues import (
    DIMENSIONS,
    LETTER_COUNT,
    RESIDUE_CODES,
    RESIDUE_VECTORS,
)
from clonaire.kernels.alphabet import CODES
from clonaire.kernels.arrays import Bytes, Floats, Words
from clonaire.kernels.bits import ALL, ONE, ZERO, popcount
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.packed import Packed, pack

Distance: TypeAlias = Literal["binary", "levenshtein", "kmer", "giana"]
DISTANCES: tuple[Distance, ...] = get_args(Distance)
BINARY, LEVENSHTEIN, KMER, GIANA = range(4)
V, CDR3, J = range(3)
TOLERANCE = 1e-9  # Distances closer than this are equal, whatever the rounding of their sums.

_KMER_BITS = 15  # Five bases of three bits, or three residues of five.
_SLOTS = 6  # GIANA's encoding adds up the residues by their position modulo this.

# Parts are equal just when they end at the same place in the text.
# Bit 2c + n of `letters` says that the CDR3 has over n of code c.
_CLONOTYPE = record_type(start=(np.int64, 3), end=(np.int64, 3), letters=np.uint64)
_METRIC = record_type(
    kinds=(np.int64, 3),
    weights=(np.float64, 3),
    # Scratch, which every kernel leaves zeroed.
    places=(np.uint64, LETTER_COUNT),
    kmers=(np.int32, 1 << _KMER_BITS),
    slots=(np.float64, (_SLOTS, DIMENSIONS)),
)


class Space(NamedTuple):
    """Clonotypes, and all that measuring between them takes. It holds scratch: one thread at a time."""

    clonotypes: Records
    text: Bytes
    metric: Record
    carries: Bytes


def build_space(parts: Sequence[pl.Series], kinds: Sequence[Distance], weights: Sequence[float]) -> Space:
    """Each argument is for V, CDR3 and J. A part is what its kind compares: a name, bases or residues."""
    clonotypes, metric = records(_CLONOTYPE, parts[CDR3].len()), records(_METRIC, 1)
    metric.kinds[0] = [DISTANCES.index(kind) for kind in kinds]
    metric.weights[0] = np.divide(weights, sum(weights))
    texts, used = [], 0
    for part, strings in enumerate(parts):
        number = strings.rank("dense").to_numpy()
        examples = np.empty(number.max(), np.int64)
        examples[number - 1] = np.arange(number.size)
        distinct = pack(strings.gather(examples))
        clonotypes.start[:, part] = used + distinct.offsets[number - 1]
        clonotypes.end[:, part] = used + distinct.offsets[number]
        codes = RESIDUE_CODES if part == CDR3 or kinds[part] == "giana" else CODES
        texts.append(codes[distinct.data])
        used += texts[-1].size
        if part == CDR3:
            letters = np.zeros(distinct.offsets.size - 1, np.uint64)
            _note_letters(Packed(texts[-1], distinct.offsets), letters)
            clonotypes.letters = letters[number - 1]
    longest = (clonotypes.end - clonotypes.start).max()
    return Space(clonotypes, np.concatenate(texts), metric[0], np.zeros(longest, np.uint8))


@kernel
def _note_letters(cdr3s: Packed, letters: Words) -> None:
    for row in range(letters.size):
        for at in range(cdr3s.offsets[row], cdr3s.offsets[row + 1]):
            once = ONE << np.uint64(2 * cdr3s.data[at])
            letters[row] |= once | (letters[row] & once) << ONE


@kernel
def _lower_bound(metric: Record, first: Record, second: Record) -> float:
    """What the distance is at least, for the price of a few instructions."""
    bound = 0.0
    for part in range(3):
        if metric.kinds[part] == BINARY and first.end[part] != second.end[part]:
            bound += metric.weights[part]
    if metric.kinds[CDR3] == LEVENSHTEIN:
        # Each letter that one has and the other lacks takes an edit.
        edits = max(popcount(first.letters & ~second.letters), popcount(second.letters & ~first.letters))
        longer = max(first.end[CDR3] - first.start[CDR3], second.end[CDR3] - second.start[CDR3])
        bound += metric.weights[CDR3] * edits / longer
    return bound


@kernel
def distance(space: Space, first: int, second: int, enough: float) -> float:
    """The distance between two clonotypes, or some value over `enough` if it is over that."""
    one, other, metric = space.clonotypes[first], space.clonotypes[second], space.metric
    if _lower_bound(metric, one, other) > enough + TOLERANCE:
        return np.inf
    total = 0.0
    for part in (CDR3, J, V):  # The cheapest first.
        if total > enough or one.end[part] == other.end[part] or metric.weights[part] == 0:
            continue
        left = space.text[one.start[part] : one.end[part]]
        right = space.text[other.start[part] : other.end[part]]
        apart = 1.0
        if metric.kinds[part] == LEVENSHTEIN:
            apart = _edits(left, right, metric.places, space.carries) / max(left.size, right.size)
        elif metric.kinds[part] == KMER:
            apart = _kmer_distance(left, right, 3 if part == CDR3 else 5, metric)
        elif metric.kinds[part] == GIANA:
            apart = _giana_distance(left, right, metric.slots)
        total += metric.weights[part] * apart
    return total


@kernel
def _edits(left: Bytes, right: Bytes, places: Words, carries: Bytes) -> int:
    """Levenshtein distance by Myers's bit vectors (J. ACM 46: 395, 1999), 64 letters of `left` at a time."""
    start, left_end, right_end = 0, left.size, right.size
    while start < min(left_end, right_end) and left[start] == right[start]:
        start += 1
    while start < min(left_end, right_end) and left[left_end - 1] == right[right_end - 1]:
        left_end, right_end = left_end - 1, right_end - 1
    edits = right_end - start
    for at in range(start, right_end):
        carries[at] = 1
    for block in range(start, left_end, 64):
        rows = left[block : min(block + 64, left_end)]
        edits += _advance(rows, right[start:right_end], places, carries[start:])
    return edits


@kernel
def _advance(rows: Bytes, columns: Bytes, places: Words, carries: Bytes) -> int:
    """Fill up to 64 rows of the edit matrix, and return how much its last column grows over them.

    carries[c] is the step into column c along the row above, then along the last row: 1 up, 2 down, 0 level.
    """
    for at in range(rows.size):
        places[rows[at]] |= ONE << np.uint64(at)
    rises, falls, last = ALL, ZERO, np.uint64(63)
    for at in range(columns.size):
        up_in, down_in = np.uint64(carries[at]) & ONE, np.uint64(carries[at]) >> ONE
        equal = places[columns[at]]
        vertical = equal | falls
        equal |= down_in
        horizontal = (((equal & rises) + rises) ^ rises) | equal
        up, down = falls | ~(horizontal | rises), rises & horizontal
        carries[at] = up >> last | down >> last << ONE
        up, down = up << ONE | up_in, down << ONE | down_in
        rises, falls = down | ~(vertical | up), up & vertical
    for at in range(rows.size):
        places[rows[at]] = ZERO
    used = ALL >> np.uint64(64 - rows.size)
    return popcount(rises & used) - popcount(falls & used)


@kernel
def _kmer_distance(left: Bytes, right: Bytes, k: int, metric: Record) -> float:
    """The share of the shorter string's k-mers that the other lacks. Repeats count as often as they occur."""
    shared = 0
    for strand, step in ((left, 1), (right, -1), (left, 0)):  # Count, match, clear.
        kmer = 0
        for at in range(strand.size):
            kmer = (kmer << _KMER_BITS // k | strand[at]) & ((1 << _KMER_BITS) - 1)
            if at >= k - 1:
                shared += step < 0 < metric.kmers[kmer]
                metric.kmers[kmer] = max(metric.kmers[kmer] + step, 0) if step else 0
    return 1 - shared / max(min(left.size, right.size) - k + 1, 1)


@kernel
def _giana_distance(left: Bytes, right: Bytes, slots: Floats) -> float:
    """Slot r sums the residues that lie r, r + 6, ... from the end; the distance is between those sums."""
    for strand, sign in ((left, 1.0), (right, -1.0)):
        for at in range(strand.size):
            for axis in range(DIMENSIONS):
                slots[(strand.size - at) % _SLOTS, axis] += sign * RESIDUE_VECTORS[strand[at], axis]
    squares = 0.0
    for slot in range(_SLOTS):
        for axis in range(DIMENSIONS):
            squares += slots[slot, axis] * slots[slot, axis]
            slots[slot, axis] = 0
    return float(np.sqrt(squares / slots.size))
