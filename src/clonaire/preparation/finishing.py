"""From pairs to the sequences that annotation gets."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.formats.qualities import NO_QUALITY, SURE_QUALITY
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed, cut, to_series
from clonaire.preparation.base_calls import Pairs, string
from clonaire.preparation.constant_ends import Constants, hide_subclasses
from clonaire.preparation.fates import LAST_KEPT, NO_PRIMER, TOO_SHORT, count_fates
from clonaire.preparation.fragments import merge_pairs
from clonaire.preparation.orienting import Guide
from clonaire.preparation.primers import NOT_FOUND, Primers, find_primers
from clonaire.preparation.protocols import Library

# Two hashes name a sequence. `key` is the same in every release, so it can also break ties in the order.
# Of its copies, the one with the lowest `doubt` gives it its qualities.
ROW_TYPES = {
    **dict.fromkeys(("key", "check", "umi"), pl.UInt64),
    **{"reads": pl.Int64, "kept": pl.Boolean, "doubt": pl.UInt32},
}
# Copies are ranked by their doubtful bases. The rank's low bits hold a hash that settles ties.
_TIE_BITS = 22
_FEWEST_KNOWN = 30
_A, _C, _G, _T, _N = b"ACGTN"


class Recipe(NamedTuple):
    """All that is the same for every sample of a study."""

    library: Library
    primers: Primers
    guide: Guide
    constants: Constants


class Finished(NamedTuple):
    sequences: pl.DataFrame  # `sequence`, and `quality` where a base is doubtful.
    rows: pl.DataFrame  # One for each sequence, with the columns of ROW_TYPES.
    fates: Ints


def finish(pairs: Pairs, recipe: Recipe) -> Finished:
    """Merge the mates, take out the primers, and write N for the poor bases."""
    library, primers = recipe.library, recipe.primers
    fragments, fates = merge_pairs(pairs.mates, recipe.guide)
    cuts = find_primers(fragments, primers)
    lacks_primers = (cuts == NOT_FOUND).all(axis=1) & bool(primers.longest)
    hide_subclasses(fragments, np.flatnonzero(cuts[:, 1] == NOT_FOUND), recipe.constants)
    cuts = np.where(cuts == NOT_FOUND, library.primer_lengths or primers.longest, cuts)
    sequences = cut(fragments, cuts[:, 0], np.diff(fragments.offsets) - cuts[:, 1])
    scores = Packed((sequences.data >> 2) + np.uint8(NO_QUALITY), sequences.offsets)
    known, doubtful = np.empty((2, fates.size), np.int64)
    _spell(sequences, library.min_quality, known, doubtful)
    texts = pl.DataFrame([to_series(sequences, "sequence"), to_series(scores, "quality")])
    texts = texts.with_columns(pl.when(pl.Series(doubtful > 0)).then("quality"))
    # The hash settles ties, which the order of the reads must not.
    ties = (texts["quality"].hash() % 2**_TIE_BITS).to_numpy().astype(np.int64)
    fates[known < _FEWEST_KNOWN] = TOO_SHORT
    fates[lacks_primers] = NO_PRIMER
    columns = (
        hash_sequences(sequences),
        texts["sequence"].hash(),
        pairs.umis,
        pairs.reads,
        fates <= LAST_KEPT,
        (np.minimum(doubtful, 2 ** (32 - _TIE_BITS) - 1) << _TIE_BITS | ties).astype(np.uint32),
    )
    rows = pl.DataFrame(dict(zip(ROW_TYPES, columns, strict=True)))
    return Finished(texts, rows, count_fates(fates, pairs.reads))


@kernel
def _spell(sequences: Packed, min_quality: int, known: Ints, doubtful: Ints) -> None:
    for row in range(known.size):
        doubtful[row] = _count_between(string(sequences, row), min_quality << 2, SURE_QUALITY << 2)
        known[row] = _spell_one(string(sequences, row), np.uint8(min_quality << 2))


@kernel
def _count_between(calls: Bytes, low: int, high: int) -> int:
    count = 0
    for at in range(calls.size):
        count += (calls[at] >= np.uint8(low)) & (calls[at] < np.uint8(high))
    return count


@kernel
def _spell_one(calls: Bytes, least: np.uint8) -> int:
    """Turn calls into letters in place, and count those that are not N."""
    known = 0
    for at in range(calls.size):
        call = calls[at]
        letter = (_T if call & 1 else _G) if call & 2 else (_C if call & 1 else _A)
        calls[at] = letter if call >= least else _N
        known += call >= least
    return known
