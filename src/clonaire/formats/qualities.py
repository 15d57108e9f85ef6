"""Which bases are doubtful, and how a FASTA file of `prepare` marks them: in lower case."""

import numpy as np
import polars as pl

from clonaire.kernels.packed import Packed, pack, to_series

SURE_QUALITY = 20  # Below this, more than one base in a hundred is wrong, which rivals hypermutation.
NO_QUALITY = ord("!")  # The letter for a quality of 0.
_CASE_BIT = np.uint8(ord("a") - ord("A"))
_OF_LOWER_CASE, _OF_UPPER_CASE = np.uint8(NO_QUALITY + 10), np.uint8(NO_QUALITY + 30)


def has_qualities(reads: pl.DataFrame) -> bool:
    return reads.schema.get("quality") == pl.String and reads["quality"].count() > 0


def doubts_in_lower_case(reads: pl.DataFrame) -> pl.Series:
    """The column `sequence`, for a format that has no qualities."""
    if not has_qualities(reads):
        return reads["sequence"]
    rows = reads["quality"].is_not_null().arg_true()
    letters, scores = pack(reads["sequence"].gather(rows)), pack(reads["quality"].gather(rows))
    letters.data[(scores.data < NO_QUALITY + SURE_QUALITY) & (letters.data != ord("N"))] |= _CASE_BIT
    return reads["sequence"].clone().scatter(rows, to_series(letters))


def doubts_from_case(reads: pl.DataFrame) -> pl.DataFrame:
    """The reverse. A sequence that is wholly in one case says nothing of its qualities."""
    given = reads["sequence"]
    is_marked = given.str.contains("[a-z]") & given.str.contains("[A-Z]") & reads["quality"].is_null()
    letters = pack(given.gather(rows := is_marked.arg_true()))
    scores = np.where(letters.data & _CASE_BIT, _OF_LOWER_CASE, _OF_UPPER_CASE)
    qualities = reads["quality"].clone().scatter(rows, to_series(Packed(scores, letters.offsets)))
    return reads.with_columns(qualities, given.str.to_uppercase())
