"""Lineages by likelihood, as a stage that never needs all sequences at once.

    boxes = [write_box(path, weigh(from_frames(frames), index)) for each batch of located reads]
    labels = group(Shelf(PROFILE, boxes), annotator, workers)    # One Int64 for each read, in order.

A read without a V, a J or a junction between them gets a null. `clone_ids.number_clones` turns the labels
into `clone_id`; they are below the number of reads.
The partition depends only on the annotator and on the set of distinct reads, or of distinct cells.
"""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.grouping.likelihood.lights import Lights
from clonaire.clonality.grouping.likelihood.merging import merge
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, hash_profiles
from clonaire.kernels.arrays import Ints, Words
from clonaire.kernels.components import run_bounds
from clonaire.kernels.packed import masked_series
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import temporary_parts
from clonaire.runtime.progress import Advance
from clonaire.runtime.shelf import Box, Shelf, read_box, take_any


class Pairing(NamedTuple):
    """How the reads of single cells belong together, by their rows. None is -1."""

    leaders: Ints  # The read whose label each takes. Only those that lead themselves are grouped.
    lights: Ints  # Two for each read: the light chains that are evidence for it.


def group(
    shelf: Shelf,
    annotator: Annotator,
    workers: Workers,
    *,
    pairing: Pairing | None = None,
    scratch: Path | None = None,
    advance: Advance = lambda reads: None,
) -> pl.Series:
    """A label for each weighed profile of one subject. No label spans two loci.

    Pooled profiles wait in the folder `scratch`. `advance` is told how many reads have been dealt with; its
    figures add up to the number of reads.
    """
    loci, hashes, ties = map(np.concatenate, zip(*workers.map(_identify, shelf.boxes), strict=True))
    kinds, distinct = _distinct(loci, hashes, ties, pairing)
    advance(loci.size - distinct.size)
    found, bounds = np.full(distinct.size + 1, -1), run_bounds(loci[distinct])
    lights = [
        pairing and _lights(shelf, pairing.lights[distinct[start:end]], hashes, ties, annotator)
        for start, end in pairwise(bounds)
    ]
    del loci, hashes, ties
    with temporary_parts(scratch) as work:
        for (start, end), own in zip(pairwise(bounds), lights, strict=True):
            found[start:end] = start + merge(shelf, distinct[start:end], annotator, work, workers, own)
            advance(int(end - start))
    labels = found[kinds]
    if pairing:
        labels = np.append(labels, -1)[pairing.leaders]
    return masked_series("label", labels, labels >= 0)


def _identify(box: Box) -> tuple[Ints, Words, Words]:
    """Each read's locus, which is -1 if it cannot be grouped, and its two hashes."""
    profiles = read_box(box, PROFILE)
    hashes, ties = hash_profiles(profiles)
    return np.where(profiles.length > 0, profiles.locus, -1), hashes, ties


def _distinct(loci: Ints, hashes: Words, ties: Words, pairing: Pairing | None) -> tuple[Ints, Ints]:
    """Each read's kind, or -1 if it is not grouped, and a row for each kind. They go by locus and hash."""
    is_grouped = loci >= 0
    if pairing:
        is_grouped &= pairing.leaders == np.arange(loci.size)
        # Odd factors, so that equal heavy chains are one read only if their light chains are equal too.
        hashes, ties = (
            own + np.append(own, np.uint64(0))[pairing.lights] @ np.array([3, 5], np.uint64)
            for own in (hashes, ties)
        )
    rows = np.flatnonzero(is_grouped)
    rows = rows[np.argsort(hashes[rows])]
    rows = rows[np.argsort(loci[rows], kind="stable")]
    bounds, kinds = run_bounds(hashes[rows] + loci[rows].astype(np.uint64)), np.full(loci.size, -1, np.int32)
    kinds[rows] = np.repeat(np.arange(bounds.size - 1), np.diff(bounds))
    return kinds, _representatives(rows, bounds, ties)


def _representatives(rows: Ints, bounds: Ints, ties: Words) -> Ints:
    """Of each run of rows, one with the least of the `ties`. So the order of the reads cannot matter."""
    keys = ties[rows] << np.uint64(32) | rows.astype(np.uint64)
    return np.minimum.reduceat(keys, bounds[:-1]).astype(np.uint32).astype(np.int64)


def _lights(shelf: Shelf, rows: Ints, hashes: Words, ties: Words, annotator: Annotator) -> Lights | None:
    """`rows` has two places for each read, and -1 where it lacks a light chain."""
    present, places = rows >= 0, np.full(rows.shape, -1)
    if not present.any():
        return None
    places[present] = kinds = np.unique(hashes[rows[present]], return_inverse=True)[1]
    order = np.argsort(kinds)
    distinct = _representatives(rows[present][order], run_bounds(kinds[order]), ties)
    return Lights.of(take_any(shelf.take, distinct), places, annotator)
