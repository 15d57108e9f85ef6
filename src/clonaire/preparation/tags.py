"""Reading and removing what comes before the insert: spacers, linkers and the UMI."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Bytes, Ints, Words
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import BASE_SETS, Pairs, string, take_strings, to_calls
from clonaire.preparation.protocols import Library

_LONGEST_SPACER = 40
_MOST_UNKNOWN = 2  # In a UMI. They are read as A, and then corrected like any other error.
_SKIPPED, _UMI = 0, BASE_SETS["N"]
_NOT_FOUND = -1


class _Pattern(NamedTuple):
    bases: Bytes  # The set of bases that each place may have, or _SKIPPED or _UMI.
    latest_start: int
    mismatches: int  # The most that are allowed.


def read_tags(batch: pl.DataFrame, library: Library) -> Pairs:
    """The pairs of a batch that fit the library's patterns, without those bases."""
    count = batch.height
    if "r2" not in batch.columns:
        batch = batch.with_columns(r2=pl.lit(""), r2_quality=pl.lit(""))
    calls = to_calls(*(pl.concat([batch[f"r1{part}"], batch[f"r2{part}"]]) for part in ("", "_quality")))
    mates, tags = np.arange(2 * count).reshape(2, count).T.copy(), np.zeros((count, 2), np.int64)
    umis = np.zeros(count, np.uint64)
    if any(library.patterns):
        first, second = map(_compile, library.patterns)
        _find_tags(calls, first, second, mates, tags, umis)
    found = (tags != _NOT_FOUND).all(axis=1)
    inserts = take_strings(calls, mates[found].ravel(), tags[found].ravel())
    return Pairs(inserts, umis[found], batch["copies"].to_numpy()[found])


def _compile(pattern: str) -> _Pattern:
    bases = np.array([BASE_SETS.get(letter, _SKIPPED) for letter in pattern.lstrip("*")], np.uint8)
    linker = int(np.count_nonzero((bases != _SKIPPED) & (bases != _UMI)))
    if "*" in pattern:  # Among many places, a short linker with an error would be found by chance.
        return _Pattern(bases, _LONGEST_SPACER, max(linker - 5, 0) // 5)
    return _Pattern(bases, 0, (linker + 2) // 5)


@kernel
def _find_tags(
    calls: Packed, first: _Pattern, second: _Pattern, mates: Ints, tags: Ints, umis: Words
) -> None:
    """Fill in the length of each tag and the UMIs, and swap the mates that fit only the other way round."""
    for row in range(umis.size):
        for _ in range(2):
            one, other = string(calls, mates[row, 0]), string(calls, mates[row, 1])
            tags[row, 0], tags[row, 1] = _tag_end(one, first), _tag_end(other, second)
            if min(tags[row, 0], tags[row, 1]) != _NOT_FOUND:
                unknown = _append_umi(one[: tags[row, 0]], first, umis[row:])
                unknown += _append_umi(other[: tags[row, 1]], second, umis[row:])
                if unknown > _MOST_UNKNOWN:
                    tags[row, 0] = _NOT_FOUND
                break
            if not (_has_linker(first) or _has_linker(second)):
                break
            mates[row, 0], mates[row, 1] = mates[row, 1], mates[row, 0]


@kernel
def _has_linker(pattern: _Pattern) -> bool:
    return pattern.mismatches + pattern.latest_start > 0


@kernel
def _tag_end(read: Bytes, pattern: _Pattern) -> int:
    """The end of the first of the best matches."""
    end, fewest = _NOT_FOUND, pattern.mismatches + 1
    for start in range(min(pattern.latest_start, read.size - pattern.bases.size) + 1):
        mismatches = 0
        for at in range(pattern.bases.size):
            call, allowed = read[start + at], pattern.bases[at]
            if allowed != _SKIPPED and allowed != _UMI:
                mismatches += call < 4 or not allowed >> (call & 3) & 1
        if mismatches < fewest:
            end, fewest = start + pattern.bases.size, mismatches
        if not fewest:
            break
    return end


@kernel
def _append_umi(tag: Bytes, pattern: _Pattern, umi: Words) -> int:
    """Add the tag's UMI bases to umi[0], and return how many were unknown."""
    unknown = 0
    for at in range(pattern.bases.size):
        if pattern.bases[at] == _UMI:
            call = tag[tag.size - pattern.bases.size + at]
            umi[0] = umi[0] << np.uint64(2) | np.uint64(call & 3)
            unknown += call < 4
    return unknown
