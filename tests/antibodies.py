"""Proteins and noisy reads for the tests of discovery."""

import numpy as np
from reads import reverse_complement

# Trastuzumab.
HEAVY_PROTEIN = (
    "EVQLVESGGGLVQPGGSLRLSCAASGFNIKDTYIHWVRQAPGKGLEWVARIYPTNGYTRYADSVKGRFTISADTSKNTAYLQMNSLRAEDTAVYYC"
    "SRWGGDGFYAMDYWGQGTLVTVSS"
)
LIGHT_PROTEIN = (
    "DIQMTQSPSSLSASVGDRVTITCRASQDVNTAVAWYQQKPGKAPKLLIYSASFLYSGVPSRFSGSRSGTDFTLTISSLQPEDFATYYC"
    "QQHYTTPPTFGQGTKVEIK"
)
LINKER = "GGTGGAGGCGGTTCAGGCGGAGGTGGCTCTGGCGGTGGCGGATCG"
_BASES = np.frombuffer(b"ACGT", np.uint8)


def noisy_reads(sequence, count, error, seed=0):
    """Reads of either strand, with as many substitutions as insertions and as deletions."""
    rng, bases, reads = np.random.default_rng(seed), np.frombuffer(sequence.encode(), np.uint8), []
    for _ in range(count):
        kinds = rng.random(bases.size) * 3 // error
        others = _BASES[(np.searchsorted(_BASES, bases) + rng.integers(1, 4, bases.size)) % 4]
        kept = np.select([kinds == 0, kinds == 1], [others, 0], bases.astype(int))
        letters = np.column_stack([kept, (kinds == 2) * rng.choice(_BASES, bases.size)]).astype(np.uint8)
        read = letters[letters > 0].tobytes().decode()
        reads.append(read if rng.random() < 0.5 else reverse_complement(read))
    return reads
