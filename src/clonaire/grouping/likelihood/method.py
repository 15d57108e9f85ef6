"""Lineages by likelihood, as a stage that never needs all sequences at once.

    parts = [evidence(frames) for each batch of located reads]    # On any thread; 392 bytes a read.
    labels = group(parts, annotator, workers)                     # One Int64 for each read, in order.

A read without a V, a J or a junction between them gets a null. `components.number_clones` turns the labels
into `clone_id`; they are below the number of reads.
The partition depends only on the annotator and on the set of distinct reads, or of distinct cells.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.arrays import Ints, Words
from clonaire.executors import Workers
from clonaire.germlines.reference import LOCI
from clonaire.grouping.components import run_bounds
from clonaire.grouping.likelihood.lights import Lights
from clonaire.grouping.likelihood.merging import merge
from clonaire.grouping.likelihood.profiles import PROFILE, from_frames, hash_profiles
from clonaire.grouping.likelihood.weighing import weigh
from clonaire.jit import Records, records, take_records
from clonaire.sequences.packed import masked_series

Evidence: TypeAlias = Records  # One PROFILE for each read, not yet weighed.

_CHUNK = 2048


class Pairing(NamedTuple):
    """How the reads of single cells belong together, by their rows. None is -1."""

    leaders: Ints  # The read whose label each takes. Only those that lead themselves are grouped.
    lights: Ints  # Two for each read: the light chains that are evidence for it.


def evidence(frames: Records) -> Evidence:
    """All that grouping needs of one batch of located reads."""
    return from_frames(frames)


def group(
    parts: Sequence[Evidence],
    annotator: Annotator,
    workers: Workers,
    *,
    subjects: Ints | None = None,
    pairing: Pairing | None = None,
    advance: Callable[[int], None] = lambda reads: None,
) -> pl.Series:
    """A label for each read. No label spans two loci, or two of the numbers in `subjects`.

    `advance` is told how many reads have been dealt with; its figures add up to the number of reads.
    """
    loci, own_hashes = loci_and_hashes(parts)
    hashes, is_grouped = own_hashes, loci >= 0
    if pairing:
        is_grouped &= pairing.leaders == np.arange(loci.size)
        # Odd factors, so that equal heavy chains are one read only if their light chains are equal too.
        hashes = hashes + np.append(hashes, np.uint64(0))[pairing.lights] @ np.array([3, 5], np.uint64)
    blocks = loci + (0 if subjects is None else subjects.astype(np.int64) * len(LOCI))
    rows = np.flatnonzero(is_grouped)
    rows = rows[np.lexsort((hashes[rows], blocks[rows]))]
    copies = run_bounds(hashes[rows] + blocks[rows].astype(np.uint64))
    distinct = rows[copies[:-1]]
    advance(loci.size - distinct.size)
    reads = _weighed(_gather(parts, distinct), annotator, workers, advance)

    found = np.empty(reads.size, np.int64)
    for start, end in pairwise(run_bounds(blocks[distinct])):
        lights = pairing and _lights(
            parts, pairing.lights[distinct[start:end]], own_hashes, annotator, workers
        )
        found[start:end] = start + merge(reads[start:end], annotator, workers, lights)
    labels = np.full(loci.size, -1)
    labels[rows] = np.repeat(found, np.diff(copies))
    if pairing:
        labels = np.append(labels, -1)[pairing.leaders]
    return masked_series("label", labels, labels >= 0)


def loci_and_hashes(parts: Sequence[Evidence]) -> tuple[Ints, Words]:
    """Of each read. The locus is -1 for one that cannot be grouped."""
    loci = np.concatenate([np.where(part.length > 0, part.locus, -1) for part in parts])
    return loci, np.concatenate([hash_profiles(part) for part in parts])


def _lights(
    parts: Sequence[Evidence], rows: Ints, hashes: Words, annotator: Annotator, workers: Workers
) -> Lights | None:
    """From two rows for each read."""
    present, places = rows >= 0, np.full(rows.shape, -1)
    if not present.any():
        return None
    _, firsts, places[present] = np.unique(hashes[rows[present]], return_index=True, return_inverse=True)
    return Lights.of(_weighed(_gather(parts, rows[present][firsts]), annotator, workers), places, annotator)


def _weighed(
    reads: Records,
    annotator: Annotator,
    workers: Workers,
    advance: Callable[[int], None] = lambda reads: None,
) -> Records:
    starts = range(0, reads.size, _CHUNK)
    chunks = workers.map(weigh, (reads[start : start + _CHUNK] for start in starts), annotator.index)
    for start, chunk in zip(starts, chunks, strict=True):
        reads[start : start + _CHUNK] = chunk
        advance(chunk.size)
    return reads


def _gather(parts: Sequence[Evidence], rows: Ints) -> Records:
    """Those rows of all the parts in a row, without first making a copy of the whole."""
    gathered, order = records(PROFILE, rows.size), np.argsort(rows)
    starts = np.cumsum([0] + [part.size for part in parts])
    bounds = pairwise(np.searchsorted(rows[order], starts))
    for part, start, (first, last) in zip(parts, starts, bounds, strict=False):
        gathered[order[first:last]] = take_records(part, rows[order[first:last]] - start)
    return gathered
