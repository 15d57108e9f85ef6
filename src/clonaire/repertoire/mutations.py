"""Silent and replacing mutations in each region of V, from alignments in IMGT's columns."""

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import CODES, RESIDUES, N
from clonaire.kernels.arrays import Bytes, Flags

REGIONS = ("FWR1", "CDR1", "FWR2", "CDR2", "FWR3")
KINDS = ("bases", "mutations", "silent", "replacing")
_EDGES = 3 * np.array([0, 26, 38, 55, 65, 104])  # The first IMGT column of each region, and the end of FWR3.
WIDTH = int(_EDGES[-1])
REGION_OF = np.repeat(np.arange(len(REGIONS)), np.diff(_EDGES))  # For each of IMGT's columns.
IS_CDR = np.array([region.startswith("CDR") for region in REGIONS], np.uint8)[REGION_OF]
_CACHED_ROWS = 512  # Rows are compared this many at a time, so that they stay in the processor's cache.
_NEITHER = 2  # The effect of a change in a codon that is not fully known. Silent is 0 and replacing is 1.
_CODE_COUNT = N + 1  # The four bases and N.
_UPPER = np.uint8(0xDF)  # A letter is put in upper case by a bitwise and with this.
# For each base of a part, the first of its row's and region's three counters.
_SLOTS = 3 * np.repeat(np.arange(_CACHED_ROWS * len(REGIONS)), np.tile(np.diff(_EDGES), _CACHED_ROWS))


def _effects() -> Bytes:
    """Tell whether each change of a base is silent (0), replacing (1) or neither.

    The table is indexed by the three codes of the germline codon, the place in it and the new base.
    """
    old, new = RESIDUES[..., None], (RESIDUES.transpose(1, 2, 0)[None], RESIDUES.transpose(0, 2, 1)[:, None])
    is_changed = np.stack([old != one for one in (*new, RESIDUES[:, :, None])], axis=3)
    return np.where(old[..., None] == ord("X"), _NEITHER, is_changed).astype(np.uint8)


_EFFECTS = _effects().ravel()


def count_mutations(reads: pl.Series, germlines: pl.Series) -> Bytes:
    """Count each row's mutations. The result is indexed by [kind, region, row].

    The counts are 0 for a germline without IMGT's gaps, since every gapped V has some.
    """
    counts = np.zeros((len(KINDS), len(REGIONS), reads.len()), np.uint8)
    rows = (germlines.str.contains(".", literal=True) & reads.is_not_null()).arg_true()
    if rows.len():
        letters = [v_letters(column.gather(rows)) for column in (reads, germlines)]
        parts = (slice(start, start + _CACHED_ROWS) for start in range(0, rows.len(), _CACHED_ROWS))
        found = [_compare(*(one[part] for one in letters)) for part in parts]
        counts[..., rows.to_numpy()] = np.concatenate(found, axis=1).transpose(0, 2, 1)
    return counts


def v_letters(alignments: pl.Series) -> Bytes:
    """The letters of each alignment up to the end of the conserved Cys, as rows of one width."""
    if (alignments.str.len_bytes() < WIDTH).any():
        alignments = alignments.str.pad_end(WIDTH, ".")
    fitted = alignments.cast(pl.Binary).bin.head(WIDTH)
    return fitted.bin.reinterpret(dtype=pl.Array(pl.UInt8, WIDTH)).to_numpy()


def _is_base(letters: Bytes) -> Flags:
    return np.asarray(
        (letters == ord("A")) | (letters == ord("C")) | (letters == ord("G")) | (letters == ord("T"))
    )


def _compare(reads: Bytes, germlines: Bytes) -> Bytes:
    reads, germlines = reads & _UPPER, germlines & _UPPER
    is_compared = _is_base(reads) & _is_base(germlines)
    at = np.flatnonzero(is_compared & (reads != germlines))
    codon = at // 3 * 3
    first, second, third = (CODES.take(germlines.ravel()[place:].take(codon)) for place in range(3))
    # The flat index into _EFFECTS of the germline codon, the place in it and the read's base.
    triplet = ((first * _CODE_COUNT + second) * _CODE_COUNT + third).astype(np.int64)
    change = (triplet * 3 + at - codon) * _CODE_COUNT + CODES.take(reads.take(at))
    found = np.bincount(_SLOTS.take(at) + _EFFECTS.take(change), minlength=len(reads) * len(REGIONS) * 3)
    silent, replacing, neither = found.astype(np.uint8).reshape(len(reads), -1, 3).transpose(2, 0, 1)
    bases = np.add.reduceat(is_compared.view(np.uint8), _EDGES[:-1], axis=1, dtype=np.uint8)
    return np.stack([bases, silent + replacing + neither, silent, replacing])
