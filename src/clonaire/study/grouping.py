"""The third stage: a shard's rows are grouped into lineages, and each lineage is traced to its ancestor.

It writes `changes/N` for each part, and a few tables for the shard. Its lineages are numbered from 1, by
size. `numbering` turns those numbers into the study's.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.genealogy.chains import MASK
from clonaire.clonality.genealogy.masks import commonest_masks
from clonaire.clonality.grouping.methods import ByCalls
from clonaire.clonality.grouping.shared_calls import PLACEMENTS, SharedCalls, with_mean_placements
from clonaire.repertoire.cells import cell_table, with_cells, without_followers
from clonaire.repertoire.lineages import SAMPLE_LOCUS, lineage_table, sample_sizes, with_sizes
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import temporary_parts
from clonaire.runtime.progress import Advance
from clonaire.store.fits import Fits
from clonaire.study.ancestry import (
    NO_MASKS,
    find_ancestors,
    masks_of_parts,
    members_of,
    post_masks,
    with_ancestors,
    with_chains,
)
from clonaire.study.buckets import Buckets, fill_buckets
from clonaire.study.changes import alignment_changes, stray_flags
from clonaire.study.cloning import find_clones
from clonaire.study.forest import largest_lineages, saplings
from clonaire.study.outsiders import without_outsiders
from clonaire.study.shards import Shard

Annotators = Mapping[str, Annotator]


class _Whole(NamedTuple):
    """What a bucket needs to know of its whole shard."""

    totals: pl.DataFrame  # The copies that are in lineages, by sample and locus.
    cells: pl.DataFrame | None
    largest: pl.DataFrame


def group_and_describe(
    shard: Shard, workers: Workers, advance: Advance, method: ByCalls | None, fits: Fits
) -> None:
    """Group a shard of a run, and sum up its lineages.

    It leaves the tables `counts`, `abundance`, `cells`, `lineages/N`, `buckets` and `sizes`.
    """
    if shard.work.has(shard.name("sizes")):
        advance(shard.height)
        return
    annotators = {subject: fits.annotator(subject) for subject in shard.subjects}
    clones = without_outsiders(find_clones(shard, method, annotators, workers, advance), shard)
    with temporary_parts(shard.work.folder) as piles:
        buckets, counts, chains = fill_buckets(Buckets.plan(shard, piles, workers), clones, workers)
        cells = None if chains is None else cell_table(chains.rename({"molecules": "umi_count"}))
        totals = counts.group_by(SAMPLE_LOCUS).agg(total=pl.sum("grouped"))
        whole = _Whole(totals, cells, largest_lineages(shard, clones))
        found = list(workers.map(_describe_bucket, range(buckets.count), buckets, annotators, whole))
        tables = {name: pl.concat(one[name] for one in found) for name in found[0]}
        clones = clones.with_columns(takes_mask=~pl.col("is_bare"))
        _save_changes(buckets, clones, tables.pop("masks"), method, annotators, workers)
    for name, table in (tables | {"counts": counts} | ({} if cells is None else {"cells": cells})).items():
        shard.work.write(shard.name(name), table)
    _save_sizes(shard, clones)


def _describe_bucket(
    number: int, buckets: Buckets, annotators: Annotators, whole: _Whole
) -> dict[str, pl.DataFrame]:
    """Write the bucket's lineages, and return its share of the shard's small tables."""
    shard, cells, rows = buckets.shard, whole.cells, with_chains(buckets.rows(number), buckets.shard)
    ancestors = find_ancestors(members_of(rows), annotators)
    found = saplings(rows, ancestors, whole.largest)
    found["masks"] = post_masks(rows.filter(~pl.col("is_bare")), ancestors, number, buckets)
    rows = with_ancestors(rows, ancestors)
    rows = rows if cells is None else without_followers(rows)
    table, sizes = lineage_table(rows), sample_sizes(rows, whole.totals)
    table = table if cells is None else with_cells(table, cells.join(table, "clone_id", "semi"))
    shard.work.write(shard.name(f"lineages/{number}"), with_sizes(table, sizes))
    return found | {
        "abundance": sizes.group_by(*SAMPLE_LOCUS, "copies").agg(lineages=pl.len().cast(pl.Int64)),
        "buckets": table.select(first=pl.min("clone_id"), last=pl.max("clone_id")),
    }


def group_table(
    shard: Shard, workers: Workers, advance: Advance, method: ByCalls | None, fits: Fits, is_ours: bool
) -> None:
    """Group a table that keeps its own annotation. Only our alignments can take our ancestors' masks."""
    annotators = {} if method else {subject: fits.annotator(subject) for subject in shard.subjects}
    clones = without_outsiders(find_clones(shard, method, annotators, workers, advance), shard)
    with temporary_parts(shard.work.folder) as piles:
        buckets, of_large = Buckets.plan(shard, piles, workers), NO_MASKS
        if MASK in shard.digest(shard.parts[0], ["copies", MASK]):
            buckets, own = fill_buckets(buckets, clones, workers).buckets, annotators if is_ours else {}
            of_large = pl.concat(workers.map(_mask_bucket, range(buckets.count), buckets, own))
        clones = clones.with_columns(takes_mask=True)
        _save_changes(buckets, clones, of_large, method, annotators if is_ours else None, workers)
    _save_sizes(shard, clones)


def _mask_bucket(number: int, buckets: Buckets, annotators: Annotators) -> pl.DataFrame:
    rows = with_chains(buckets.rows(number), buckets.shard)
    shared = commonest_masks(rows).with_columns(junction=pl.lit(None, pl.String))
    if annotators:
        ancestors = find_ancestors(members_of(rows), annotators)
        shared = shared.update(ancestors.select("chain", MASK, "junction"), on="chain")
    return post_masks(rows, shared, number, buckets)


def _save_changes(
    buckets: Buckets,
    clones: pl.DataFrame,
    of_large: pl.DataFrame,
    method: ByCalls | None,
    annotators: Annotators | None,
    workers: Workers,
) -> None:
    """Without `annotators`, even an empty set of them, the alignments are another tool's and stay so."""
    rows = clones.select("clone_id", "takes_mask", "is_stray")
    rows = rows.hstack(_mean_placements(buckets.shard, clones)) if isinstance(method, SharedCalls) else rows
    tasks = ((number, rows[own]) for number, own in enumerate(buckets.spans))
    list(workers.map(_change_stretch, tasks, buckets, of_large, annotators))


def _change_stretch(
    task: tuple[int, pl.DataFrame], buckets: Buckets, of_large: pl.DataFrame, annotators: Annotators | None
) -> None:
    shard = buckets.shard
    for part, rows in masks_of_parts(*task, buckets, of_large):
        if annotators is None:
            changes = rows["clone_id", MASK]
        else:
            changes = alignment_changes(part, rows, shard, annotators.get(part.subject))
        more = [*rows.select("^clone_._placement$"), *stray_flags(part, rows["is_stray"], shard)]
        shard.changes.write(f"changes/{part.number}", changes.hstack(more))


def _mean_placements(shard: Shard, clones: pl.DataFrame) -> pl.DataFrame:
    rows = pl.concat((shard.rows(part, list(PLACEMENTS)) for part in shard.parts), how="diagonal_relaxed")
    return with_mean_placements(rows.with_columns(clones["clone_id"])).select("^clone_._placement$")


def _save_sizes(shard: Shard, clones: pl.DataFrame) -> None:
    """How many `lineages` have so many `copies`. It comes last, and so marks a shard that is done."""
    totals = np.bincount(clones["clone_id"].fill_null(0).to_numpy(), clones["copies"].to_numpy())[1:]
    sizes = pl.Series("copies", totals.astype(np.int64)).value_counts(name="lineages")
    shard.work.write(shard.name("sizes"), sizes.sort("copies", descending=True))
