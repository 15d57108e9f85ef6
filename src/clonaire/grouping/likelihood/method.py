"""Lineages by likelihood, as a stage that never needs all sequences at once.

    parts = [evidence(frames) for each batch of located reads]    # On any thread; 392 bytes a read.
    labels = group(parts, annotator, workers)                     # One Int64 for each read, in order.

A read without a V, a J or a junction between them gets a null. `components.number_clones` turns the labels
into `clone_id`. The partition depends only on the annotator and on the set of distinct reads.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.arrays import Ints
from clonaire.executors import Workers
from clonaire.grouping.components import run_bounds
from clonaire.grouping.likelihood.merging import merge
from clonaire.grouping.likelihood.profiles import from_frames, hash_profiles
from clonaire.grouping.likelihood.weighing import weigh
from clonaire.jit import Records, join_records, take_records
from clonaire.sequences.packed import masked_series

Evidence: TypeAlias = Records  # One PROFILE for each read, not yet weighed.

_CHUNK = 2048


def evidence(frames: Records) -> Evidence:
    """All that grouping needs of one batch of located reads."""
    return from_frames(frames)


def group(
    parts: Sequence[Evidence],
    annotator: Annotator,
    workers: Workers,
    *,
    subjects: Ints | None = None,
    advance: Callable[[int], None] = lambda reads: None,
) -> pl.Series:
    """A label for each read. No label spans two loci, or two of the numbers in `subjects`.

    `advance` is told how many reads have been dealt with; its figures add up to the number of reads.
    """
    profiles = join_records(parts)
    blocks = profiles.locus + (0 if subjects is None else subjects.astype(np.int64) << 16)
    hashes, rows = hash_profiles(profiles), np.flatnonzero(profiles.length)
    rows = rows[np.lexsort((hashes[rows], blocks[rows]))]
    labels, bounds = np.full(profiles.size, -1), run_bounds(blocks[rows])
    advance(profiles.size - rows.size)
    for start, end in pairwise(bounds):
        block = rows[start:end]
        copies = run_bounds(hashes[block])
        distinct, weighed = block[copies[:-1]], []
        chunks = (
            take_records(profiles, distinct[at : at + _CHUNK]) for at in range(0, distinct.size, _CHUNK)
        )
        for chunk in workers.map(weigh, chunks, annotator.index):
            weighed.append(chunk)
            advance(chunk.size)
        labels[block] = start + np.repeat(merge(join_records(weighed), annotator, workers), np.diff(copies))
        advance(block.size - distinct.size)
    return masked_series("label", labels, labels >= 0)
