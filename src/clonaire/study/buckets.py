"""Bringing the rows of each lineage together, in buckets of lineages that fit in memory."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from clonaire.clonality.genealogy.chains import MASK, content_keys
from clonaire.formats.flags import CONTAMINATION
from clonaire.kernels.arrays import Flags, Ints
from clonaire.repertoire.lineages import DESCRIBED, collapse, countable
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.store.rows import Part, detached
from clonaire.study.shards import Shard

LARGE = 10_000  # Rows. Only so many of a lineage bring their sequences.
_BUCKET_ROWS = 1 << 17
_OF_CELLS = cs.exclude("sequence", "ancestor_junction", cs.ends_with("_placement", "_probability", "_mask"))
_FOR_ANCESTORS = ("sequence", "sequence_id", "cell_id", "key", MASK)


class Sorted(NamedTuple):
    """What is learned while the rows go into their buckets."""

    buckets: int
    blank: pl.DataFrame
    counts: pl.DataFrame  # `reads`, `copies` and `sequences` by input, subject, sample, time, locus and fate.
    cells: pl.DataFrame | None  # The digests of single cells.


def stretches(shard: Shard) -> list[list[Part]]:
    """Parts that follow each other, with about as many rows as a bucket."""
    return [list(parts) for _, parts in groupby(shard.parts, lambda part: shard.starts[part] // _BUCKET_ROWS)]


def fill_buckets(shard: Shard, clones: pl.DataFrame, piles: Parts, workers: Workers) -> Sorted:
    """Buckets go by `clone_id`. Their rows are `countable` digests; collapsed ones have no `row`."""
    ids = clones["clone_id"].fill_null(0).to_numpy()
    sizes = np.bincount(ids, minlength=1)
    sizes[0] = 0
    buckets = (np.cumsum(np.minimum(sizes, LARGE)) // _BUCKET_ROWS).astype(np.uint32)
    # A cell's chains have ancestors of their own, which a sample of the rows might miss.
    is_large = (sizes > LARGE) & (not shard.has_cells)
    is_picked, is_typical = _sample_large(shard, clones, is_large[ids])
    counts, cells = [], []
    for start, rows in workers.ahead(_digests(shard, parts) for parts in stretches(shard)):
        own = slice(start, start + rows.height)
        rows = rows.with_columns(*clones[own])
        rows = rows.with_columns(fate=pl.when("is_stray").then(pl.lit(CONTAMINATION)).otherwise("fate")).drop(
            "is_stray"
        )
        counts.append(_count(rows))
        cells += [detached(rows.drop_nulls("role").select(_OF_CELLS))] if shard.has_cells else []
        rows = countable(
            rows.drop(
                "input", "place", "timepoint", "fate", "reads", "molecules", "is_background", "is_usable"
            )
        ).with_columns(
            *(pl.when(pl.Series(sizes[ids[own]] > 1)).then(name) for name in _FOR_ANCESTORS if name in rows),
            bucket=buckets[ids[own]],
        )
        is_thinned = is_large[ids[own]] & ~is_picked[own]
        rows = rows.with_columns(
            pl.when(pl.Series(is_typical[own] | ~is_thinned)).then(name) for name in DESCRIBED
        )
        piles.sort_out("rows", rows.filter(~is_thinned & (ids[own] > 0)))
        piles.sort_out("rows", collapse(rows.filter(is_thinned), "is_bare", "bucket"))
    return Sorted(
        int(buckets[-1]) + 1,
        rows.clear().drop("bucket"),
        pl.concat(counts),
        pl.concat(cells, how="diagonal") if cells else None,
    )


def take_buckets(piles: Parts, found: Sorted) -> Iterator[pl.DataFrame]:
    """Yield the rows of each bucket in turn. There is always one bucket, even if it is empty."""
    for bucket in range(found.buckets):
        yield pl.concat([found.blank, *piles.drain(f"rows/{bucket}")], how="diagonal", rechunk=True)


def _digests(shard: Shard, parts: list[Part]) -> tuple[int, pl.DataFrame]:
    rows = pl.concat((shard.digest(part).with_columns(input=part.input) for part in parts), how="diagonal")
    return shard.starts[parts[0]], rows


def _count(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by(
        "input", "subject_id", "sample_id", "timepoint", "locus", "fate", maintain_order=True
    ).agg(
        pl.sum("reads", "copies"),
        first_row=pl.min("place"),
        sequences=pl.len().cast(pl.Int64),
        grouped=pl.col("copies").filter(pl.col("clone_id").is_not_null()).sum(),
    )


def _sample_large(shard: Shard, clones: pl.DataFrame, in_large: Flags) -> tuple[Flags, Flags]:
    """Which rows of large lineages keep their sequence, and which have their lineage's commonest junction."""
    is_picked, is_typical = np.zeros_like(in_large), np.zeros_like(in_large)
    rows = np.flatnonzero(in_large)
    if not rows.size:
        return is_picked, is_typical
    keys, junctions = np.empty((2, in_large.size), np.uint64)
    for part in shard.parts:
        digest, own = (
            shard.digest(part, ["key", "junction"]),
            slice(shard.starts[part], shard.starts[part] + part.height),
        )
        keys[own] = digest["key"].fill_null(np.iinfo(np.uint64).max).to_numpy()
        junctions[own] = content_keys(digest["junction"]).to_numpy()
    ids, copies = clones["clone_id"].gather(rows).to_numpy(), clones["copies"].to_numpy()
    order = np.argsort(ids, kind="stable")
    for members in np.split(rows[order], np.flatnonzero(np.diff(ids[order])) + 1):
        is_picked[members[_distinct_first(keys[members])[:LARGE]]] = True
        kinds = np.unique(junctions[members], return_inverse=True)[1]
        is_typical[members[kinds == np.bincount(kinds, copies[members]).argmax()]] = True
    return is_picked, is_typical


def _distinct_first(keys: Ints) -> Ints:
    """The order of rising keys, with the repeats moved to the end."""
    order = np.argsort(keys, kind="stable")
    is_repeat = np.append(False, np.diff(keys[order]) == 0)
    return np.concatenate([order[~is_repeat], order[is_repeat]])
