"""Many strings in one buffer: the form in which kernels take and give text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import nanoarrow as na
import numpy as np
import polars as pl
from numpy.typing import NDArray

from clonaire.kernels.alphabet import CODES, RESIDUES
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import kernel

_TEXT, _FLAG = na.c_schema(na.large_string()), na.c_schema(na.bool_())
_NUMBERS = {np.dtype(np.int64): na.c_schema(na.int64()), np.dtype(np.float64): na.c_schema(na.float64())}


class Packed(NamedTuple):
    """String i is data[offsets[i] : offsets[i + 1]]."""

    data: Bytes
    offsets: Ints


def allocate(lengths: Ints) -> Packed:
    """Room for strings of the given lengths, for a kernel to fill."""
    offsets = np.zeros(lengths.size + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return Packed(np.empty(offsets[-1], np.uint8), offsets)


def pack(strings: pl.Series) -> Packed:
    """Copy a column of text; a null becomes an empty string."""
    strings = strings.fill_null("")
    packed = allocate(strings.str.len_bytes().to_numpy())
    if packed.data.size:
        packed.data[:] = np.frombuffer(strings.str.join("").cast(pl.Binary).item(), np.uint8)
    return packed


def pack_list(strings: Sequence[str]) -> Packed:
    """For a few strings, which are not worth a call to Polars."""
    encoded = [string.encode() for string in strings]
    packed = allocate(np.fromiter(map(len, encoded), np.int64))
    packed.data[:] = np.frombuffer(b"".join(encoded), np.uint8)
    return packed


def to_series(packed: Packed, name: str = "") -> pl.Series:
    """A column in which empty strings are null. It shares the buffer, which must not change again."""
    return _series(name, _TEXT, packed.offsets[1:] > packed.offsets[:-1], packed.offsets, packed.data)


def masked_series(name: str, values: NDArray[Any], is_present: Flags) -> pl.Series:
    """A column of flags, integers or floats that is null where `is_present` is false."""
    if values.dtype == np.bool_:
        return _series(name, _FLAG, is_present, np.packbits(values, bitorder="little"))
    return _series(name, _NUMBERS[values.dtype], is_present, np.ascontiguousarray(values))


def _series(name: str, kind: Any, is_present: Flags, *buffers: NDArray[Any]) -> pl.Series:
    validity = np.packbits(is_present, bitorder="little")
    column = na.c_array_from_buffers(kind, is_present.size, [validity, *buffers], validation_level="none")
    return pl.Series(column).alias(name)


def cut(packed: Packed, starts: Ints, ends: Ints) -> Packed:
    """The part [start, end) of each string, as far as the string has it."""
    sources, lengths = _clip(packed, starts, ends)
    parts = allocate(lengths)
    _copy_parts(packed.data, sources, parts)
    return parts


def translate(packed: Packed, starts: Ints, ends: Ints) -> Packed:
    """The whole codons in [start, end) of each string. Three gaps give that gap; an unclear codon gives X."""
    sources, lengths = _clip(packed, starts, ends)
    proteins = allocate(lengths // 3)
    _translate_parts(packed.data, sources, proteins)
    return proteins


def _clip(packed: Packed, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    sizes = packed.offsets[1:] - packed.offsets[:-1]
    starts = np.minimum(np.maximum(starts, 0), sizes)
    return packed.offsets[:-1] + starts, np.maximum(np.minimum(ends, sizes) - starts, 0)


@kernel
def _copy_parts(data: Bytes, sources: Ints, parts: Packed) -> None:
    for row in range(sources.size):
        source, part = data[sources[row] :], parts.data[parts.offsets[row] : parts.offsets[row + 1]]
        for at in range(part.size):
            part[at] = source[at]


@kernel
def _translate_parts(data: Bytes, sources: Ints, proteins: Packed) -> None:
    for row in range(sources.size):
        bases = data[sources[row] :]
        protein = proteins.data[proteins.offsets[row] : proteins.offsets[row + 1]]
        for at in range(protein.size):
            first, second, third = bases[3 * at], bases[3 * at + 1], bases[3 * at + 2]
            is_gap = (first | second | third) < 64  # Dots and dashes sort before all letters.
            protein[at] = first if is_gap else RESIDUES[CODES[first], CODES[second], CODES[third]]
