"""Bases as the codes 0 to 4, and the genetic code."""

import numpy as np

from clonaire.kernels.arrays import Bytes

A, C, G, T, N = range(5)
LETTERS = np.frombuffer(b"ACGTN", np.uint8)
IUPAC = b"ACGTRYKMBVDHSWN"

# Indexed by ASCII. Every letter but A, C, G and T is N to the model.
CODES = np.full(256, N, np.uint8)
CODES[LETTERS] = range(5)
COMPLEMENTS = np.frombuffer(bytes.maketrans(IUPAC, b"TGCAYRMKVBHDSWN"), np.uint8)

# Indexed by the codes of a codon's three bases.
RESIDUES = np.full((5, 5, 5), ord("X"), np.uint8)
RESIDUES[:4, :4, :4] = np.frombuffer(
    b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF", np.uint8
).reshape(4, 4, 4)


def encode(sequence: str) -> Bytes:
    """The codes of an upper-case sequence."""
    return CODES[np.frombuffer(sequence.encode(), np.uint8)]


def decode(codes: Bytes) -> str:
    return LETTERS[codes].tobytes().decode()
