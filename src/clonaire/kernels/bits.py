"""Bases as bit planes, so that one popcount compares 64 of them."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload

from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Words
from clonaire.kernels.jit import kernel

# The rows of a set of planes: the two bits of each base's code, and whether the base is known.
HIGH, LOW, KNOWN = range(3)
ZERO, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)


def popcount(word: Any) -> int:
    return int(word).bit_count()


def _ctpop_signature(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


# Numba compiles neither `int.bit_count` nor `np.bitwise_count`, so kernels get the instruction itself.
_ctpop: Any = intrinsic(_ctpop_signature)
overload(popcount)(lambda word: lambda word: _ctpop(word))


def bits_of(bases: Bytes) -> Flags:
    """The three planes of an array of codes, with a flag for each base."""
    return np.ascontiguousarray([bases & 2 > 0, bases & 1 > 0, bases != N])


def planes_of(bases: Bytes) -> Words:
    """The same as words. The last axis must fill them."""
    return np.packbits(bits_of(bases), axis=-1, bitorder="little").view(np.uint64)


@kernel
def lowest_bit(word: np.uint64) -> int:
    """The position of the lowest set bit."""
    return popcount(~word & (word - ONE))


@kernel
def fill_planes(codes: Bytes, planes: Words, first_word: int) -> None:
    """Base i becomes bit i % 64 of planes[:, first_word + i // 64]. Other words are left alone."""
    for word in range((codes.size + 63) // 64):
        chunk = codes[64 * word : 64 * word + 64]
        high = low = known = ZERO
        for at in range(chunk.size):
            code, shift = np.uint64(chunk[at]), np.uint64(at)
            high |= (code >> ONE & ONE) << shift
            low |= (code & ONE) << shift
            known |= np.uint64(chunk[at] != N) << shift
        target = first_word + word
        planes[HIGH, target], planes[LOW, target], planes[KNOWN, target] = high, low, known


@kernel
def window(plane: Words, start: int) -> np.uint64:
    """The 64 bits from any position on. The word after the one that holds it must exist."""
    word, shift = np.uint64(start >> 6), np.uint64(start & 63)
    return np.uint64(plane[word] >> shift | plane[word + ONE] << ONE << (np.uint64(63) - shift))
