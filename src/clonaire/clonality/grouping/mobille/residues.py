"""Amino acids as small codes, and as the vectors of the GIANA distance."""

import numpy as np

from clonaire.kernels.arrays import Floats

LETTER_COUNT = 32
DIMENSIONS = 16

# Indexed by ASCII, and in alphabetical order. A stop, a gap and IMGT's frameshift sign are letters too.
_LETTERS = b"#*.ABCDEFGHIJKLMNOPQRSTUVWXYZ"
RESIDUE_CODES = np.full(256, len(_LETTERS), np.uint8)
RESIDUE_CODES[list(_LETTERS)] = range(len(_LETTERS))

# BLOSUM62 (Henikoff and Henikoff, 1992) below its diagonal.
_BLOSUM_ORDER = b"ARNDCQEGHILKMFPSTWYV"
_BLOSUM = """
-1
-2  0
-2 -2  1
 0 -3 -3 -3
-1  1  0  0 -3
-1  0  0  2 -4  2
 0 -2  0 -1 -3 -2 -2
-2  0  1 -1 -3  0  0 -2
-1 -3 -3 -3 -1 -3 -3 -4 -3
-1 -2 -3 -4 -1 -2 -3 -4 -3  2
-1  2  0 -1 -3  1  1 -2 -1 -3 -2
-1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1
-2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0
-1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4
 1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1
 0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1
-3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2
-2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2
 0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1
"""


def _embed() -> Floats:
    """Classical scaling, so that squared distances come near 4 - score. Other letters lie at the centre."""
    count = len(_BLOSUM_ORDER)
    squared = np.zeros((count, count))
    squared[np.tril_indices(count, -1)] = 4 - np.array(_BLOSUM.split(), int)
    centring = np.eye(count) - 1 / count
    variances, axes = np.linalg.eigh(centring @ (squared + squared.T) @ centring / -2)
    vectors = np.zeros((LETTER_COUNT, DIMENSIONS))
    vectors[RESIDUE_CODES[list(_BLOSUM_ORDER)]] = axes[:, -DIMENSIONS:] * np.sqrt(variances[-DIMENSIONS:])
    return vectors


RESIDUE_VECTORS = _embed()
