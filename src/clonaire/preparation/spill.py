"""Raw pairs that wait on disk, so that memory need not hold a whole run of the sequencer."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import polars as pl

from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import Pairs
from clonaire.runtime.parts import Parts

BUCKETS = 61  # A prime, so that every base of a UMI counts.
_BATCHES_AT_ONCE = 8  # Fewer would make many small files.
_ARRAYS = {"calls": np.uint8, "lengths": np.int64, "umis": np.uint64, "reads": np.int64}


def in_buckets(pairs: Pairs) -> pl.DataFrame:
    """A row for each `bucket`, with the arrays of its pairs as bytes. A UMI's reads all fall in one."""
    buckets = (pairs.umis % np.uint64(BUCKETS)).astype(np.uint8)
    order = np.argsort(buckets, kind="stable")
    (calls, offsets), umis, reads = pairs.take(order)
    rows = []
    for bucket, (first, last) in enumerate(pairwise(np.searchsorted(buckets[order], np.arange(BUCKETS + 1)))):
        own = offsets[2 * first : 2 * last + 1]
        arrays = calls[own[0] : own[-1]], np.diff(own), umis[first:last], reads[first:last]
        rows += [(bucket, *(array.tobytes() for array in arrays))] if last > first else []
    return pl.DataFrame(rows, {"bucket": pl.Int64, **dict.fromkeys(_ARRAYS, pl.Binary)}, orient="row")


def by_bucket(batches: Iterator[pl.DataFrame], parts: Parts) -> Iterator[Pairs]:
    """Set all the batches of `in_buckets` aside, and then give them back a bucket at a time."""
    for turn, some in enumerate(iter(lambda: list(islice(batches, _BATCHES_AT_ONCE)), [])):
        parts.sort_out("pairs", turn, pl.concat(some))
    return _drained(parts)


def _drained(parts: Parts) -> Iterator[Pairs]:
    for bucket in range(BUCKETS):
        if pile := parts.pile(f"pairs/{bucket}"):
            parts.clear(f"pairs/{bucket}")
            yield _as_pairs(pl.concat(pile))


def mapped(path: Path, parts: Iterable[Pairs]) -> Pairs | None:
    """All the parts as one. They are read in any order, so the system pages them in from a file."""
    kept = []
    with path.open("wb") as file:
        for part in parts:
            file.write(part.mates.data.data)
            kept.append((np.diff(part.mates.offsets), part.umis, part.reads))
        file.write(b"\0")  # An empty file cannot be mapped.
    if not kept:
        return None
    lengths, umis, reads = map(np.concatenate, zip(*kept, strict=True))
    return Pairs(
        Packed(np.asarray(np.memmap(path, np.uint8, "r+")), np.append(0, np.cumsum(lengths))), umis, reads
    )


def _as_pairs(rows: pl.DataFrame) -> Pairs:
    calls, lengths, umis, reads = (
        np.frombuffer(bytearray().join(rows[name]), kind) for name, kind in _ARRAYS.items()
    )
    return Pairs(Packed(calls, np.append(0, np.cumsum(lengths))), umis, reads)
