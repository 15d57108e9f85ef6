"""Clusters of like proteins from different subjects. Each lies around one centre, so none can chain."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel

NO_CENTRE = -1


def find_stars(residues: Bytes, subjects: Ints, bounds: Ints, radius: int) -> tuple[Ints, Bytes]:
    """Each protein's centre, and how many residues it is from that. `residues` is (protein, place).

    Only the proteins between two bounds are compared. Those with the most and closest neighbours in other
    subjects become centres first, and the earlier protein wins a tie.
    """
    subjects, count = subjects.astype(np.int32), len(residues)
    support, scratch = np.zeros(count, np.int64), np.empty(count, np.uint8)
    _count_support(np.ascontiguousarray(residues.T), subjects, bounds, radius, scratch, support)
    runs = np.repeat(np.arange(bounds.size - 1), np.diff(bounds))
    rows = np.flatnonzero(support)
    rows = rows[np.lexsort((-support[rows], runs[rows]))]
    kept_bounds = np.searchsorted(runs[rows], np.arange(bounds.size))
    claimed, apart = np.full(rows.size, NO_CENTRE), np.zeros(rows.size, np.uint8)
    _claim(
        np.ascontiguousarray(residues[rows].T), subjects[rows], kept_bounds, radius, scratch, claimed, apart
    )
    centres, distances = np.full(count, NO_CENTRE), np.zeros(count, np.uint8)
    centres[rows], distances[rows] = np.where(claimed == NO_CENTRE, NO_CENTRE, rows[claimed]), apart
    return centres, distances


@kernel
def _count_support(
    places: Bytes, subjects: Ints, bounds: Ints, radius: int, scratch: Bytes, support: Ints
) -> None:
    for run in range(bounds.size - 1):
        start, end = bounds[run], bounds[run + 1]
        others, distances = subjects[start:end], scratch[: end - start]
        for one in range(start, end):
            _measure(places, one, start, distances)
            total, subject, reach = 0, subjects[one], np.uint8(radius + 1)
            for other in range(distances.size):
                total += int(np.uint8((reach - min(distances[other], reach)) * (others[other] != subject)))
            support[one] = total


@kernel
def _claim(
    places: Bytes, subjects: Ints, bounds: Ints, radius: int, scratch: Bytes, centres: Ints, apart: Bytes
) -> None:
    for run in range(bounds.size - 1):
        start, end = bounds[run], bounds[run + 1]
        distances = scratch[: end - start]
        for one in range(start, end):
            if centres[one] != NO_CENTRE:
                continue
            _measure(places, one, start, distances)
            is_public = False
            for other in range(start, end):
                is_free = (distances[other - start] <= radius) & (centres[other] == NO_CENTRE)
                is_public |= is_free & (subjects[other] != subjects[one])
            for other in range(start, end if is_public else start):
                if distances[other - start] <= radius and centres[other] == NO_CENTRE:
                    centres[other], apart[other] = one, distances[other - start]


@kernel
def _measure(places: Bytes, one: int, start: int, distances: Bytes) -> None:
    """Count the differences between one protein and each of those from `start` on.

    The proteins run along the last axis, so that the loop vectorises.
    """
    for other in range(distances.size):
        distances[other] = 0
    for place in range(len(places)):
        residue, others = places[place, one], places[place, start:]
        for other in range(distances.size):
            distances[other] += others[other] != residue
