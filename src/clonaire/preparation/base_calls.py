"""A base and its quality in one byte, `quality << 2 | code`. An unknown base has quality 0."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from clonaire.kernels.arrays import Bytes, Ints, Words
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed, allocate, pack

TOP_QUALITY = 63
GOOD = 15 << 2  # The least call that is evidence of a layout.
_A, _C, _G, _T, _NO_QUALITY = b"ACGT!"
_FASTA_QUALITY = 30

# The bases that each IUPAC code stands for, as bits in the order of their codes.
BASE_SETS = {letter: bits for bits, letter in enumerate("ACMGRSVTWYHKDBN", start=1)}


class Pairs(NamedTuple):
    """Raw pairs, or the consensus of several."""

    mates: Packed  # Row i has the strings 2i and 2i + 1, as they were read. An unpaired read has no second.
    umis: Words  # Two bits for each base.
    reads: Ints  # How many raw pairs each row stands for.

    def take(self, rows: Ints) -> "Pairs":
        strings = (2 * rows[:, None] + np.arange(2)).ravel()
        return Pairs(take_strings(self.mates, strings), self.umis[rows], self.reads[rows])


def to_calls(sequences: pl.Series, qualities: pl.Series) -> Packed:
    """Sequences in upper case, with Phred+33 qualities or none."""
    if qualities.has_nulls():
        plain = pl.lit("").str.pad_end(sequences.str.len_bytes(), chr(_NO_QUALITY + _FASTA_QUALITY))
        qualities = pl.select(pl.coalesce(qualities, plain)).to_series()
    calls = pack(sequences)
    _encode(calls.data, pack(qualities).data)
    return calls


def take_strings(packed: Packed, rows: Ints, skipped: Ints | int = 0) -> Packed:
    """A copy of some strings, each without so many of its first bytes."""
    starts = packed.offsets[rows] + skipped
    taken = allocate(packed.offsets[rows + 1] - starts)
    _gather(packed.data, starts, taken)
    return taken


def first_calls(packed: Packed, rows: Ints, count: int) -> Bytes:
    """A row for each of these strings. Those that are too short go on as unknown bases."""
    places = packed.offsets[rows, None] + np.arange(count)
    padded = np.append(packed.data, np.uint8(0))
    return np.asarray(padded[np.where(places < packed.offsets[rows + 1, None], places, -1)])


def longest(packed: Packed) -> int:
    return int(np.diff(packed.offsets).max(initial=0))


@njit(inline="always")  # A kernel keeps no reference counts, so it cannot return a slice.
def string(packed: Packed, row: int) -> Bytes:
    return packed.data[packed.offsets[row] : packed.offsets[row + 1]]


@kernel
def copy(source: Bytes, target: Bytes) -> None:
    for at in range(min(source.size, target.size)):
        target[at] = source[at]


@kernel
def reverse_complement(calls: Bytes, out: Bytes) -> None:
    for at in range(calls.size):
        out[at] = calls[np.uint64(calls.size - 1 - at)] ^ 3


@kernel
def _gather(data: Bytes, starts: Ints, taken: Packed) -> None:
    for row in range(starts.size):
        copy(data[starts[row] :], string(taken, row))


@kernel
def _encode(letters: Bytes, qualities: Bytes) -> None:
    """Encode the bases in place. This uses arithmetic, because a table would not vectorise."""
    for at in range(letters.size):
        letter = letters[at]
        is_known = (letter == _A) | (letter == _C) | (letter == _G) | (letter == _T)
        quality = min(np.uint8(qualities[at] - _NO_QUALITY), np.uint8(TOP_QUALITY))
        letters[at] = (quality << 2 | (letter >> 1 ^ letter >> 2) & 3) if is_known else 0
