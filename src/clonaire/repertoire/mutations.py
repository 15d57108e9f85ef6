"""Silent and replacing mutations in each region of V, from alignments in IMGT's columns."""

import numpy as np
import polars as pl

from clonaire.arrays import Bytes, Ints
from clonaire.sequences.alphabet import CODES, RESIDUES, N

REGIONS = ("FWR1", "CDR1", "FWR2", "CDR2", "FWR3")
KINDS = ("bases", "mutations", "silent", "replacing")
_EDGES = 3 * np.array([0, 26, 38, 55, 65, 104])
_WIDTH = int(_EDGES[-1])
_REGION_OF = np.repeat(np.arange(len(REGIONS)), np.diff(_EDGES))
_CACHED_ROWS = 1024
_SILENT, _REPLACING, _NEITHER = range(3)


def _effects() -> Bytes:
    """By the three codes of a germline codon, the place in it and the new base."""
    old, new = RESIDUES[..., None], (RESIDUES.transpose(1, 2, 0)[None], RESIDUES.transpose(0, 2, 1)[:, None])
    is_changed = np.stack([old != one for one in (*new, RESIDUES[:, :, None])], axis=3)
    return np.where(old[..., None] == ord("X"), _NEITHER, is_changed).astype(np.uint8)


_EFFECTS = _effects()
_ANY_CASE = np.minimum(CODES, CODES[np.arange(256) ^ 32]).tobytes()


def count_mutations(reads: pl.Series, germlines: pl.Series) -> Ints:
    """Counts by row, region and kind. They are 0 where the germline has no IMGT gap: every V has some."""
    counts = np.zeros((reads.len(), len(REGIONS), len(KINDS)), np.int16)
    rows = (germlines.str.contains(".", literal=True) & reads.is_not_null()).arg_true()
    if rows.len():
        letters = [_letters(column.gather(rows)) for column in (reads, germlines)]
        places = rows.to_numpy()
        for start in range(0, rows.len(), _CACHED_ROWS):
            part = slice(start, start + _CACHED_ROWS)
            counts[places[part]] = _compare(*(_codes(one[part]) for one in letters))
    return counts


def _letters(alignments: pl.Series) -> Bytes:
    fitted = alignments.str.pad_end(_WIDTH, ".").cast(pl.Binary).bin.head(_WIDTH)
    return fitted.bin.reinterpret(dtype=pl.Array(pl.UInt8, _WIDTH)).to_numpy()


def _codes(letters: Bytes) -> Bytes:
    return np.frombuffer(letters.tobytes().translate(_ANY_CASE), np.uint8).reshape(letters.shape)


def _compare(reads: Bytes, germlines: Bytes) -> Ints:
    is_compared = (reads | germlines) < N
    at = np.flatnonzero(is_compared & (reads != germlines))
    rows, columns = np.divmod(at, _WIDTH)
    place, flat = columns % 3, germlines.ravel()
    codon = at - place
    effects = _EFFECTS[flat[codon], flat[codon + 1], flat[codon + 2], place, reads.ravel()[at]]
    slots = (rows * len(REGIONS) + _REGION_OF[columns]) * 3 + effects
    found = np.bincount(slots, minlength=len(reads) * len(REGIONS) * 3).reshape(len(reads), -1, 3)
    bases = np.add.reduceat(is_compared.view(np.uint8), _EDGES[:-1], axis=1, dtype=np.uint8)
    return np.stack([bases, found.sum(axis=2), found[..., _SILENT], found[..., _REPLACING]], axis=2)
