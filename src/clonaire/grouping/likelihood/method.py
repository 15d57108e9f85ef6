"""Lineages by likelihood, as a stage that never needs all sequences at once.

    parts = [evidence(frames) for each batch of located reads]    # On any thread; 392 bytes a read.
    labels = group(parts, annotator, workers)                     # One Int64 for each read, in order.

A read without a V, a J or a junction between them gets a null. `components.number_clones` turns the labels
into `clone_id`; they are below the number of reads.
The partition depends only on the annotator and on the set of distinct reads.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.arrays import Ints
from clonaire.executors import Workers
from clonaire.germlines.reference import LOCI
from clonaire.grouping.components import run_bounds
from clonaire.grouping.likelihood.merging import merge
from clonaire.grouping.likelihood.profiles import PROFILE, from_frames, hash_profiles
from clonaire.grouping.likelihood.weighing import weigh
from clonaire.jit import Records, records, take_records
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
    loci = np.concatenate([np.where(part.length > 0, part.locus, -1) for part in parts])
    blocks = loci + (0 if subjects is None else subjects.astype(np.int64) * len(LOCI))
    hashes, rows = np.concatenate([hash_profiles(part) for part in parts]), np.flatnonzero(loci >= 0)
    rows = rows[np.lexsort((hashes[rows], blocks[rows]))]
    copies = run_bounds(hashes[rows] + blocks[rows].astype(np.uint64))
    distinct = rows[copies[:-1]]
    reads = _gather(parts, distinct)
    advance(loci.size - reads.size)

    starts = range(0, reads.size, _CHUNK)
    chunks = workers.map(weigh, (reads[start : start + _CHUNK] for start in starts), annotator.index)
    for start, chunk in zip(starts, chunks, strict=True):
        reads[start : start + _CHUNK] = chunk
        advance(chunk.size)
    found = np.empty(reads.size, np.int64)
    for start, end in pairwise(run_bounds(blocks[distinct])):
        found[start:end] = start + merge(reads[start:end], annotator, workers)
    labels = np.zeros(loci.size, np.int64)
    labels[rows] = np.repeat(found, np.diff(copies))
    return masked_series("label", labels, loci >= 0)


def _gather(parts: Sequence[Evidence], rows: Ints) -> Records:
    """Those rows of all the parts in a row, without first making a copy of the whole."""
    gathered, order = records(PROFILE, rows.size), np.argsort(rows)
    starts = np.cumsum([0] + [part.size for part in parts])
    bounds = pairwise(np.searchsorted(rows[order], starts))
    for part, start, (first, last) in zip(parts, starts, bounds, strict=False):
        gathered[order[first:last]] = take_records(part, rows[order[first:last]] - start)
    return gathered
