"""Silent and replacing mutations in each region of V, from alignments in IMGT's columns."""

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import CODES, RESIDUES, N
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel

REGIONS = ("FWR1", "CDR1", "FWR2", "CDR2", "FWR3")
KINDS = ("bases", "mutations", "silent", "replacing")
_EDGES = 3 * np.array([0, 26, 38, 55, 65, 104])  # The first IMGT column of each region, and the end of FWR3.
WIDTH = int(_EDGES[-1])
REGION_OF = np.repeat(np.arange(len(REGIONS)), np.diff(_EDGES))  # For each of IMGT's columns.
IS_CDR = np.array([region.startswith("CDR") for region in REGIONS], np.uint8)[REGION_OF]
_NEITHER = 2  # The effect of a change in a codon that is not fully known. Silent is 0 and replacing is 1.
_A, _C, _G, _T = b"ACGT"
_UPPER = np.uint8(0xDF)  # A letter is put in upper case by a bitwise and with this.


def _effects() -> Bytes:
    """Tell whether each change of a base is silent (0), replacing (1) or neither.

    The table is indexed by the three codes of the germline codon, the place in it and the new base.
    """
    old, new = RESIDUES[..., None], (RESIDUES.transpose(1, 2, 0)[None], RESIDUES.transpose(0, 2, 1)[:, None])
    is_changed = np.stack([old != one for one in (*new, RESIDUES[:, :, None])], axis=3)
    return np.where(old[..., None] == ord("X"), _NEITHER, is_changed).astype(np.uint8)


_EFFECTS = np.ascontiguousarray(_effects())


def count_mutations(reads: pl.Series, germlines: pl.Series) -> Bytes:
    """Count each row's mutations. The result is indexed by [kind, region, row].

    The counts are 0 for a germline without IMGT's gaps, since every gapped V has some.
    """
    counts = np.zeros((len(KINDS), len(REGIONS), reads.len()), np.uint8)
    rows = (germlines.str.contains(".", literal=True) & reads.is_not_null()).arg_true()
    if rows.len():
        ours, theirs = (v_letters(column.gather(rows)) for column in (reads, germlines))
        _count_rows(ours, theirs, rows.to_numpy().astype(np.int64), _EFFECTS, counts)
    return counts


def v_letters(alignments: pl.Series) -> Bytes:
    """The letters of each alignment up to the end of the conserved Cys, as rows of one width."""
    if (alignments.str.len_bytes() < WIDTH).any():
        alignments = alignments.str.pad_end(WIDTH, ".")
    fitted = alignments.cast(pl.Binary).bin.head(WIDTH)
    return fitted.bin.reinterpret(dtype=pl.Array(pl.UInt8, WIDTH)).to_numpy(writable=True)


@kernel
def _count_rows(reads: Bytes, germlines: Bytes, rows: Ints, effects: Bytes, counts: Bytes) -> None:
    for at in range(rows.size):
        for region in range(len(REGIONS)):
            start, end = _EDGES[region], _EDGES[region + 1]
            _count_region(
                reads[at, start:end], germlines[at, start:end], effects, counts[:, region, rows[at]]
            )


@kernel
def _count_region(read: Bytes, germline: Bytes, effects: Bytes, counts: Bytes) -> None:
    """Count each of the KINDS in some whole codons."""
    bases = 0
    for at in range(read.size):
        bases += _is_base(read[at]) & _is_base(germline[at])
    counts[0] = bases
    for at in range(read.size):
        if read[at] != germline[at] and N != code_of(read[at]) != code_of(germline[at]) != N:
            codon = germline[at - at % 3 :]
            effect = effects[
                code_of(codon[0]), code_of(codon[1]), code_of(codon[2]), at % 3, code_of(read[at])
            ]
            counts[1] += 1
            if effect != _NEITHER:
                counts[2 + effect] += 1


@kernel
def _is_base(letter: int) -> bool:
    upper = letter & _UPPER
    return bool((upper == _A) | (upper == _C) | (upper == _G) | (upper == _T))


@kernel
def code_of(letter: int) -> int:
    return int(CODES[letter & _UPPER])
