"""Lineages by likelihood, as a stage that never needs all sequences at once.

    parts = [evidence(frames) for each batch of located reads]    # On any thread; 392 bytes a read.
    labels = group(parts, annotator, workers)                     # One Int64 for each read, in order.

A read without a V, a J or a junction between them gets a null. `clone_ids.number_clones` turns the labels
into `clone_id`; they are below the number of reads.
The partition depends only on the annotator and on the set of distinct reads, or of distinct cells.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.grouping.likelihood.lights import Lights
from clonaire.clonality.grouping.likelihood.merging import merge
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, from_frames, hash_profiles
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.kernels.arrays import Ints, Words
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import Records, join_records, take_records
from clonaire.kernels.packed import masked_series
from clonaire.runtime.executors import Workers
from clonaire.runtime.shelf import Shelf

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
    parts: Iterable[Evidence],
    annotator: Annotator,
    workers: Workers,
    *,
    pairing: Pairing | None = None,
    scratch: Path | None = None,
    advance: Callable[[int], None] = lambda reads: None,
) -> pl.Series:
    """A label for each read of one subject. No label spans two loci.

    `parts` is gone through more than once, and may read from disk. The profiles wait in the folder `scratch`.
    `advance` is told how many reads have been dealt with; its figures add up to the number of reads.
    """
    loci, hashes = loci_and_hashes(parts)
    kinds, distinct = _distinct(loci, hashes, pairing)
    advance(loci.size - distinct.size)
    found = np.full(distinct.size + 1, -1)
    with Shelf(PROFILE, scratch) as shelf:
        for weighed in _weighed(parts, distinct, annotator, workers):
            advance(shelf.add(weighed).size)
        places = _ranks(distinct)
        for start, end in pairwise(run_bounds(loci[distinct])):
            lights = pairing and _lights(
                parts, pairing.lights[distinct[start:end]], hashes, annotator, workers
            )
            found[start:end] = start + merge(shelf, places[start:end], annotator, workers, lights)
    labels = found[kinds]
    if pairing:
        labels = np.append(labels, -1)[pairing.leaders]
    return masked_series("label", labels, labels >= 0)


def loci_and_hashes(parts: Iterable[Evidence]) -> tuple[Ints, Words]:
    """Return each read's locus and hash. The locus is -1 for a read that cannot be grouped."""
    both = [(np.where(part.length > 0, part.locus, -1), hash_profiles(part)) for part in parts]
    loci, hashes = map(np.concatenate, zip(*both, strict=True))
    return loci, hashes


def _distinct(loci: Ints, hashes: Words, pairing: Pairing | None) -> tuple[Ints, Ints]:
    """Each read's kind, or -1 if it is not grouped, and a row for each kind. They go by locus and hash."""
    is_grouped = loci >= 0
    if pairing:
        is_grouped &= pairing.leaders == np.arange(loci.size)
        # Odd factors, so that equal heavy chains are one read only if their light chains are equal too.
        hashes = hashes + np.append(hashes, np.uint64(0))[pairing.lights] @ np.array([3, 5], np.uint64)
    rows = np.flatnonzero(is_grouped)
    rows = rows[np.argsort(hashes[rows])]
    rows = rows[np.argsort(loci[rows], kind="stable")]
    bounds, kinds = run_bounds(hashes[rows] + loci[rows].astype(np.uint64)), np.full(loci.size, -1, np.int32)
    kinds[rows] = np.repeat(np.arange(bounds.size - 1), np.diff(bounds))
    return kinds, rows[bounds[:-1]]


def _lights(
    parts: Iterable[Evidence], rows: Ints, hashes: Words, annotator: Annotator, workers: Workers
) -> Lights | None:
    """Weigh the light chains. `rows` has two places for each read, and -1 where it lacks a chain."""
    present, places = rows >= 0, np.full(rows.shape, -1)
    if not present.any():
        return None
    _, firsts, places[present] = np.unique(hashes[rows[present]], return_index=True, return_inverse=True)
    distinct = rows[present][firsts]
    weighed = join_records(list(_weighed(parts, distinct, annotator, workers)))
    return Lights.of(take_records(weighed, _ranks(distinct)), places, annotator)


def _weighed(
    parts: Iterable[Evidence], rows: Ints, annotator: Annotator, workers: Workers
) -> Iterator[Records]:
    """Yield the weighed profiles of these rows, in rising order. Rows are counted across all the parts."""

    def chunks(wanted: Ints) -> Iterator[Records]:
        start = 0
        for part in parts:
            first, last = np.searchsorted(wanted, [start, start + part.size])
            for at in range(first, last, _CHUNK):
                yield take_records(part, wanted[at : min(at + _CHUNK, last)] - start)
            start += part.size

    return workers.map(weigh, chunks(np.sort(rows)), annotator.index)


def _ranks(rows: Ints) -> Ints:
    ranks = np.empty(rows.size, np.int32)
    ranks[np.argsort(rows)] = np.arange(rows.size)
    return ranks
