"""The mutations of each row's V as a short text, and the mutations that a lineage's rows agree on.

A mutation is a number that tells its place, its new base and its kind. The text has two letters for each.
"""

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import RESIDUES, C, N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed, pack, to_series
from clonaire.model.parameters import CONTEXTS, Mutation
from clonaire.repertoire.mutations import IS_CDR, WIDTH, code_of, v_letters

# The kinds of mutation. One that makes a stop, or lies in an incomplete codon, is of no use.
SILENT, IN_CDR, IN_FWR, _USELESS = range(4)
_KINDS = 4
_NUMBERS = WIDTH * 4 * _KINDS
_LETTER_BITS = 7  # Text must be ASCII.
_LETTER = (1 << _LETTER_BITS) - 1
SILENT_CHANGE, _REPLACING_CHANGE, _USELESS_CHANGE = range(3)


def _changes() -> Bytes:
    """What a new base does, by the codon as a number in base five, the place in it and that base."""
    changes = np.full((5, 5, 5, 3, 4), _USELESS_CHANGE, np.uint8)
    for *codon, place, base in np.ndindex(4, 4, 4, 3, 4):
        old, new = RESIDUES[*codon], RESIDUES[*codon[:place], base, *codon[place + 1 :]]
        if base != codon[place] and ord("*") not in (old, new):
            changes[*codon, place, base] = SILENT_CHANGE if old == new else _REPLACING_CHANGE
    return changes.reshape(-1, 3, 4)


CHANGES = _changes()
_FIVEMERS = np.arange(CONTEXTS)[:, None] >> 2 * np.arange(4, -1, -1) & 3
# By 5-mer, its place in the codon, the new base and the change. The codon always lies within the 5-mer.
_IS_CHANGE = np.eye(3)[
    np.stack([CHANGES[_FIVEMERS[:, 2 - at : 5 - at] @ [25, 5, 1], at] for at in range(3)], axis=1)
][..., :_USELESS_CHANGE]


def read_variants(reads: pl.Series, germlines: pl.Series, neutral: Mutation) -> pl.DataFrame:
    """For alignments in IMGT's columns: the text of their mutations as `variant`, or null if there are none.

    `cdr_odds` and `fwr_odds` are the replacing mutations of that region for each silent one anywhere in V,
    as the neutral model expects them over the bases that the row has.
    """
    has_gaps = germlines.str.contains(".", literal=True).fill_null(False) & reads.is_not_null()
    rows = reads.len()
    rates = neutral.mutability[:, None] * neutral.substitution
    sums = np.einsum("fb,fpbc->fpc", rates, _IS_CHANGE)
    texts = Packed(np.empty(2 * WIDTH * rows, np.uint8), np.zeros(rows + 1, np.int64))
    expected, scratch = np.zeros((rows, _USELESS)), np.empty(WIDTH + 2, np.int64)
    if has_gaps.any():
        read_letters, germline_letters = v_letters(reads.fill_null("")), v_letters(germlines.fill_null(""))
        germline_letters = germline_letters * has_gaps.to_numpy()[:, None]  # Only gaps tell the regions.
        _read_rows(read_letters, germline_letters, CHANGES, sums, IS_CDR, scratch, texts, expected)
    odds = expected / np.maximum(expected[:, [SILENT]], np.finfo(np.float32).eps)
    return pl.DataFrame(
        {
            "variant": to_series(Packed(texts.data[: texts.offsets[-1]].copy(), texts.offsets)),
            "cdr_odds": odds[:, IN_CDR].astype(np.float32),
            "fwr_odds": odds[:, IN_FWR].astype(np.float32),
        }
    )


def count_shared(mutations: pl.Series, bounds: Ints) -> Ints:
    """For each run of rows, the mutations of each kind that two of them have, or that its only row has."""
    counts = np.zeros((bounds.size - 1, _USELESS), np.int16)
    _count_shared(pack(mutations), bounds, np.zeros(_NUMBERS, np.int64), counts)
    return counts


@kernel
def _read_rows(
    reads: Bytes,
    germlines: Bytes,
    changes: Bytes,
    sums: Floats,
    is_cdr: Bytes,
    fivemers: Ints,
    texts: Packed,
    expected: Floats,
) -> None:
    end = 0
    for row in range(len(reads)):
        read, germline = reads[row], germlines[row]
        _find_fivemers(germline, fivemers)
        silent = in_cdr = in_fwr = 0.0
        for start in range(0, WIDTH, 3):
            first, second, third = (
                code_of(germline[start]),
                code_of(germline[start + 1]),
                code_of(germline[start + 2]),
            )
            if max(first, second, third) == N:
                continue
            replacing = 0.0
            for at in range(start, start + 3):
                base = code_of(read[at])
                if base == N:
                    continue
                silent += sums[fivemers[at], at - start, SILENT_CHANGE]
                replacing += sums[fivemers[at], at - start, _REPLACING_CHANGE]
                change = changes[25 * first + 5 * second + third, at - start, base]
                if change != _USELESS_CHANGE:
                    kind = SILENT if change == SILENT_CHANGE else IN_CDR if is_cdr[at] else IN_FWR
                    number = (4 * at + base) * _KINDS + kind
                    texts.data[end], texts.data[end + 1] = number >> _LETTER_BITS, number & _LETTER
                    end += 2
            in_cdr += replacing * is_cdr[start]
            in_fwr += replacing * (1 - is_cdr[start])
        expected[row, SILENT], expected[row, IN_CDR], expected[row, IN_FWR] = silent, in_cdr, in_fwr
        texts.offsets[row + 1] = end


@kernel
def _find_fivemers(germline: Bytes, fivemers: Ints) -> None:
    """The 5-mer around each base, across IMGT's gaps. As in the model, those past the ends count as C."""
    window, last, before_last = C * 0b0101, WIDTH, WIDTH
    for at in range(WIDTH + 2):
        base = code_of(germline[at]) if at < WIDTH else C
        if base != N:
            window = (window * 4 + base) % CONTEXTS
            fivemers[before_last] = window
            last, before_last = at, last


@kernel
def _count_shared(texts: Packed, bounds: Ints, seen: Ints, counts: Ints) -> None:
    for run in range(bounds.size - 1):
        text = texts.data[texts.offsets[bounds[run]] : texts.offsets[bounds[run + 1]]]
        enough = min(bounds[run + 1] - bounds[run], 2)
        for at in range(0, text.size, 2):
            number = np.int64(text[at]) << _LETTER_BITS | text[at + 1]
            seen[number] += 1
            counts[run, number % _KINDS] += seen[number] == enough
        for at in range(0, text.size, 2):
            seen[np.int64(text[at]) << _LETTER_BITS | text[at + 1]] = 0
