"""Strings set aside in a temporary file, so that memory need not hold a whole run of the sequencer."""

import os
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from clonaire.kernels.arrays import Ints, Words
from clonaire.kernels.packed import Packed, allocate
from clonaire.preparation.base_calls import Pairs

BUCKETS = 61  # A prime, so that every base of a UMI counts.


class Stored(NamedTuple):
    """Strings that lie one after another in the file."""

    position: int
    lengths: Ints


def store(file: IO[bytes], strings: Packed) -> Stored:
    position = file.seek(0, os.SEEK_END)
    file.write(strings.data.data)
    return Stored(position, np.diff(strings.offsets).astype(np.int32))


def load(file: IO[bytes], parts: Sequence[Stored]) -> Packed:
    strings, at = allocate(np.concatenate([part.lengths for part in parts])), 0
    for part in parts:
        size = int(part.lengths.sum())
        file.seek(part.position)
        strings.data[at : at + size] = np.frombuffer(file.read(size), np.uint8)
        at += size
    return strings


def sort_by_bucket(pairs: Pairs) -> tuple[Pairs, Ints]:
    """The pairs, and where each bucket of them starts. All the reads of a UMI fall in one bucket."""
    buckets = (pairs.umis % np.uint64(BUCKETS)).astype(np.uint8)
    order = np.argsort(buckets, kind="stable")
    return pairs.take(order), np.searchsorted(buckets[order], np.arange(BUCKETS + 1))


class Buckets:
    """Takes batches of raw pairs, and gives them back a bucket at a time."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.count = file, 0
        self._parts: list[list[tuple[Stored, Words, Ints]]] = [[] for _ in range(BUCKETS)]

    def add(self, pairs: Pairs, bounds: Ints) -> None:
        self.count += pairs.umis.size
        position, lengths = store(self._file, pairs.mates)
        for parts, first, last in zip(self._parts, bounds, bounds[1:], strict=False):
            if last > first:
                mates = Stored(position + int(pairs.mates.offsets[2 * first]), lengths[2 * first : 2 * last])
                parts.append((mates, pairs.umis[first:last], pairs.reads[first:last]))

    def __iter__(self) -> Iterator[Pairs]:
        for parts in filter(None, self._parts):
            mates, umis, reads = zip(*parts, strict=True)
            yield Pairs(load(self._file, mates), np.concatenate(umis), np.concatenate(reads))


def join_pairs(file: IO[bytes], parts: Iterator[Pairs]) -> Pairs:
    """All the parts, mapped from an empty file, so that the system can page them out. There must be some."""
    lengths, umis, reads = zip(
        *((store(file, part.mates).lengths, part.umis, part.reads) for part in parts), strict=True
    )
    file.write(b"\0")  # An empty file cannot be mapped.
    file.flush()
    offsets = np.append(0, np.cumsum(np.concatenate(lengths), dtype=np.int64))
    mates = Packed(np.asarray(np.memmap(file, np.uint8, "r+")), offsets)
    return Pairs(mates, np.concatenate(umis), np.concatenate(reads))
