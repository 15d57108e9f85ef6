"""A hash that names a sequence whichever strand it was read from."""

import numpy as np

from clonaire.kernels.alphabet import COMPLEMENTS
from clonaire.kernels.arrays import Bytes, Words
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed

_KEYS = np.random.PCG64(0).random_raw(1 << 15)  # The raw stream is the same in every NumPy release.


def hash_sequences(sequences: Packed) -> Words:
    hashes = np.empty(sequences.offsets.size - 1, np.uint64)
    _hash_sequences(sequences, _KEYS, hashes)
    return hashes


@kernel
def _hash_sequences(sequences: Packed, keys: Words, hashes: Words) -> None:
    for row in range(hashes.size):
        letters = sequences.data[sequences.offsets[row] : sequences.offsets[row + 1]]
        hashes[row] = _hash(letters[: keys.size], keys)


@kernel
def _hash(letters: Bytes, keys: Words) -> np.uint64:
    forward = reverse = np.uint64(0)
    for at in range(letters.size):
        forward += keys[at] * np.uint64(letters[at])
        reverse += keys[np.uint64(letters.size - 1 - at)] * np.uint64(COMPLEMENTS[letters[at]])
    mixed = min(forward, reverse)
    return (mixed ^ mixed >> np.uint64(31)) * np.uint64(0x9E3779B97F4A7C15)
