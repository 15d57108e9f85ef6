"""Where the raw reads went. A pair counts as one read, and has exactly one fate."""

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Ints

FATES = (
    "merged",
    "joined, gap measured",
    "joined, gap unknown",
    "unpaired",
    "no UMI or linker",
    "disagrees with its UMI",
    "too few reads of its UMI",
    "no primer",
    "too short",
)
MERGED, BRIDGED, JOINED, UNPAIRED, NO_UMI, STRAY, TOO_FEW, NO_PRIMER, TOO_SHORT = range(len(FATES))
LAST_KEPT = UNPAIRED


def count_fates(fates: Ints, reads: Ints) -> Ints:
    return np.bincount(fates, reads, len(FATES)).astype(np.int64)


def fate_table(counts: Ints) -> pl.DataFrame:
    return pl.DataFrame({"fate": FATES, "reads": counts})
