"""Bringing the rows of each lineage together, in buckets of lineages that fit in memory."""

from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl
import polars.selectors as cs

from clonaire.annotation.landmarks import LANDMARKS
from clonaire.clonality.genealogy.chains import MASK, content_keys
from clonaire.formats.flags import CONTAMINATION
from clonaire.kernels.arrays import Flags, Ints, Words
from clonaire.repertoire.lineages import DESCRIBED, collapse, countable
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.store.rows import Part, detached
from clonaire.study.shards import Shard

LARGE = 10_000  # Rows. Only so many of a lineage bring their sequences.
_BUCKET_ROWS = 1 << 17  # At most.
_ROUTE = ("bucket", "has_relatives", "is_thinned", "is_typical")
_ONLY_COUNTED = ("input", "place", "timepoint", "fate", "reads", "molecules", "is_background", "is_usable")
_OF_CELLS = cs.exclude(
    "sequence", LANDMARKS, "ancestor_junction", cs.ends_with("_placement", "_probability", "_mask")
)
_FOR_ANCESTORS = ("sequence", "sequence_id", "cell_id", "key", MASK)


@dataclass(frozen=True)
class Buckets:
    """Rows go from stretches of parts into buckets of lineages, and their masks go back, through `piles`."""

    shard: Shard
    piles: Parts
    size: int  # The rows of a bucket, roughly.
    stretches: list[list[Part]]
    count: int = 0  # These two are known once the buckets are filled.
    blank: pl.DataFrame = field(default_factory=pl.DataFrame)

    @classmethod
    def plan(cls, shard: Shard, piles: Parts, workers: Workers) -> Self:
        """Each stretch leaves a file in each bucket, so neither may be small."""
        size = workers.step(shard.height // 2, _BUCKET_ROWS // 8, _BUCKET_ROWS)
        length = workers.step(shard.height, _BUCKET_ROWS // 4, _BUCKET_ROWS)
        stretches = groupby(shard.parts, lambda part: shard.starts[part] // length)
        return cls(shard, piles, size, [list(parts) for _, parts in stretches])

    @property
    def spans(self) -> list[slice]:
        """The rows of each stretch."""
        starts = [*(self.shard.starts[parts[0]] for parts in self.stretches), self.shard.height]
        return [slice(start, end) for start, end in pairwise(starts)]

    def rows(self, number: int) -> pl.DataFrame:
        return pl.concat([self.blank, *self.piles.pile(f"rows/{number}")], how="diagonal", rechunk=True)


class Filled(NamedTuple):
    """What is learned while the rows go into their buckets."""

    buckets: Buckets
    counts: pl.DataFrame  # `reads`, `copies` and `sequences` by input, subject, sample, time, locus and fate.
    cells: pl.DataFrame | None  # The digests of single cells.


def fill_buckets(buckets: Buckets, clones: pl.DataFrame, workers: Workers) -> Filled:
    """Buckets go by `clone_id`, and there is always one. Their rows are `countable` digests.

    Collapsed rows have no `row`.
    """
    ids = clones["clone_id"].fill_null(0).to_numpy()
    sizes = np.bincount(ids, minlength=1)
    sizes[0] = 0
    numbers = (np.cumsum(np.minimum(sizes, LARGE)) // buckets.size).astype(np.uint32)
    # A cell's chains have ancestors of their own, which a sample of the rows might miss.
    in_large = ((sizes > LARGE) & (not buckets.shard.has_cells))[ids]
    is_picked, is_typical = _sample_large(buckets, clones, in_large, workers)
    routes = (
        clones[own].with_columns(
            bucket=numbers[ids[own]],
            has_relatives=sizes[ids[own]] > 1,
            is_thinned=in_large[own] & ~is_picked[own],
            is_typical=is_typical[own],
        )
        for own in buckets.spans
    )
    blanks, counts, cells = zip(*workers.map(_sort_out, enumerate(routes), buckets), strict=True)
    return Filled(
        replace(buckets, count=int(numbers[-1]) + 1, blank=blanks[-1]),
        pl.concat(counts),
        pl.concat(cells, how="diagonal") if buckets.shard.has_cells else None,
    )


def _sort_out(
    task: tuple[int, pl.DataFrame], buckets: Buckets
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None]:
    """Put a stretch into the buckets. Return a blank frame, its counts, and the digests of its cells."""
    (number, routes), shard = task, buckets.shard
    digests = (shard.digest(part).with_columns(input=part.input) for part in buckets.stretches[number])
    rows = pl.concat(digests, how="diagonal").with_columns(*routes.drop(_ROUTE))
    rows = rows.with_columns(fate=pl.when("is_stray").then(pl.lit(CONTAMINATION)).otherwise("fate"))
    rows, is_thinned = rows.drop("is_stray"), routes["is_thinned"]
    counts, cells = (
        _count(rows),
        detached(rows.drop_nulls("role").select(_OF_CELLS)) if shard.has_cells else None,
    )
    rows = countable(rows.drop(_ONLY_COUNTED)).with_columns(
        *(pl.when(routes["has_relatives"]).then(name) for name in _FOR_ANCESTORS if name in rows),
        routes["bucket"],
    )
    buckets.piles.sort_out("rows", 2 * number, rows.filter(~is_thinned & routes["clone_id"].is_not_null()))
    if is_thinned.any():
        described = (pl.when(routes["is_typical"].filter(is_thinned)).then(name) for name in DESCRIBED)
        thinned = rows.filter(is_thinned).with_columns(described)
        buckets.piles.sort_out("rows", 2 * number + 1, collapse(thinned, "is_bare", "bucket"))
    return rows.clear().drop("bucket"), counts, cells


def _count(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by(
        "input", "subject_id", "sample_id", "timepoint", "locus", "fate", maintain_order=True
    ).agg(
        pl.sum("reads", "copies"),
        first_row=pl.min("place"),
        sequences=pl.len().cast(pl.Int64),
        grouped=pl.col("copies").filter(pl.col("clone_id").is_not_null()).sum(),
    )


def _sample_large(
    buckets: Buckets, clones: pl.DataFrame, in_large: Flags, workers: Workers
) -> tuple[Flags, Flags]:
    """Which rows of large lineages keep their sequence, and which have their lineage's commonest junction."""
    is_picked, is_typical = np.zeros_like(in_large), np.zeros_like(in_large)
    rows = np.flatnonzero(in_large)
    if not rows.size:
        return is_picked, is_typical
    tasks = zip(buckets.stretches, (in_large[own] for own in buckets.spans), strict=True)
    keys, junctions = np.hstack(list(workers.map(_keys_and_junctions, tasks, buckets.shard)))
    ids, copies = (clones[name].gather(rows).to_numpy() for name in ("clone_id", "copies"))
    order = np.argsort(ids, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1):
        is_picked[rows[members[_distinct_first(keys[members])[:LARGE]]]] = True
        kinds = np.unique(junctions[members], return_inverse=True)[1]
        is_typical[rows[members[kinds == np.bincount(kinds, copies[members]).argmax()]]] = True
    return is_picked, is_typical


def _keys_and_junctions(task: tuple[list[Part], Flags], shard: Shard) -> Words:
    rows = pl.concat(shard.digest(part, ["key", "junction"]) for part in task[0]).filter(task[1])
    return np.array(
        [rows["key"].fill_null(np.iinfo(np.uint64).max), content_keys(rows["junction"])], np.uint64
    )


def _distinct_first(keys: Ints) -> Ints:
    """The order of rising keys, with the repeats moved to the end."""
    order = np.argsort(keys, kind="stable")
    is_repeat = np.append(False, np.diff(keys[order]) == 0)
    return np.concatenate([order[~is_repeat], order[is_repeat]])
