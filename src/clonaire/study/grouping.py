"""The third stage: a shard's rows are grouped into lineages, and each lineage is traced to its ancestor.

It writes `changes/N` for each part, and a few tables for the shard. Its lineages are numbered from 1, by
size. `numbering` turns those numbers into the study's.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby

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
from clonaire.store.rows import Part
from clonaire.study.ancestry import Masks, find_ancestors, members_of, with_ancestors, with_chains
from clonaire.study.buckets import fill_buckets, take_buckets
from clonaire.study.changes import alignment_changes, stray_flags
from clonaire.study.cloning import find_clones
from clonaire.study.forest import Saplings
from clonaire.study.outsiders import without_outsiders
from clonaire.study.shards import Shard

Changes = Iterator[tuple[Part, pl.DataFrame]]

_IS_ALIGNED = ~pl.col("is_bare")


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
        found, masks = fill_buckets(shard, clones, piles, workers), Masks(shard, piles)
        cells = None if found.cells is None else cell_table(found.cells.rename({"molecules": "umi_count"}))
        totals = found.counts.group_by(SAMPLE_LOCUS).agg(total=pl.sum("grouped"))
        saplings, abundances, ranges = Saplings(shard, clones), [], []

        def traced(bucket: pl.DataFrame) -> pl.DataFrame:
            rows = with_chains(bucket, shard)
            ancestors = find_ancestors(members_of(rows), annotators, workers)
            masks.add(rows.filter(_IS_ALIGNED), ancestors)
            saplings.add(rows, ancestors)
            return with_ancestors(rows, ancestors)

        for number, bucket in enumerate(
            workers.ahead(map(traced, workers.ahead(take_buckets(piles, found))))
        ):
            rows = bucket if cells is None else without_followers(bucket)
            table, sizes = lineage_table(rows), sample_sizes(rows, totals)
            table = table if cells is None else with_cells(table, cells.join(table, "clone_id", "semi"))
            shard.work.write(shard.name(f"lineages/{number}"), with_sizes(table, sizes))
            abundances.append(sizes.group_by(*SAMPLE_LOCUS, "copies").agg(lineages=pl.len().cast(pl.Int64)))
            ranges.append(table.select(first=pl.min("clone_id"), last=pl.max("clone_id")))
        changes = _aligned(masks.changes(clones, _IS_ALIGNED), shard, annotators, workers)
        _save_changes(shard, clones, changes, method)
    tables = {"counts": found.counts, "abundance": pl.concat(abundances), "buckets": pl.concat(ranges)}
    for name, table in (tables | saplings.tables() | ({} if cells is None else {"cells": cells})).items():
        shard.work.write(shard.name(name), table)
    _save_sizes(shard, clones)


def group_table(
    shard: Shard, workers: Workers, advance: Advance, method: ByCalls | None, fits: Fits, is_ours: bool
) -> None:
    """Group a table that keeps its own annotation. Only our alignments can take our ancestors' masks."""
    annotators = {} if method else {subject: fits.annotator(subject) for subject in shard.subjects}
    clones = without_outsiders(find_clones(shard, method, annotators, workers, advance), shard)
    with temporary_parts(shard.work.folder) as piles:
        masks = Masks(shard, piles)
        if MASK in shard.digest(shard.parts[0], ["copies", MASK]):
            for bucket in take_buckets(piles, fill_buckets(shard, clones, piles, workers)):
                rows = with_chains(bucket, shard)
                shared = commonest_masks(rows).with_columns(junction=pl.lit(None, pl.String))
                if is_ours and annotators:
                    ancestors = find_ancestors(members_of(rows), annotators, workers)
                    shared = shared.update(ancestors.select("chain", MASK, "junction"), on="chain")
                masks.add(rows, shared)
        changes = masks.changes(clones, pl.lit(True))
        if is_ours:
            changes = _aligned(changes, shard, annotators, workers)
        else:
            changes = ((part, shared["clone_id", MASK]) for part, shared in changes)
        _save_changes(shard, clones, changes, method)
    _save_sizes(shard, clones)


def _aligned(shared: Changes, shard: Shard, annotators: Mapping[str, Annotator], workers: Workers) -> Changes:
    """Add the changes that put each row's alignment on the columns of its lineage's mask."""
    for subject, own in groupby(shared, lambda task: task[0].subject):
        found = workers.map(alignment_changes, own, shard, annotators.get(subject))
        yield from zip(shard.subjects[subject], found, strict=True)


def _save_changes(shard: Shard, clones: pl.DataFrame, changes: Changes, method: ByCalls | None) -> None:
    means = _mean_placements(shard, clones) if isinstance(method, SharedCalls) else pl.DataFrame()
    for part, own in changes:
        rows = slice(shard.starts[part], shard.starts[part] + part.height)
        flags = stray_flags(part, clones["is_stray"][rows], shard)
        shard.work.write(f"changes/{part.number}", own.hstack([*means[rows], *flags]))


def _mean_placements(shard: Shard, clones: pl.DataFrame) -> pl.DataFrame:
    rows = pl.concat((shard.rows(part, list(PLACEMENTS)) for part in shard.parts), how="diagonal_relaxed")
    return with_mean_placements(rows.with_columns(clones["clone_id"])).select("^clone_._placement$")


def _save_sizes(shard: Shard, clones: pl.DataFrame) -> None:
    """How many `lineages` have so many `copies`. It comes last, and so marks a shard that is done."""
    totals = np.bincount(clones["clone_id"].fill_null(0).to_numpy(), clones["copies"].to_numpy())[1:]
    sizes = pl.Series("copies", totals.astype(np.int64)).value_counts(name="lineages")
    shard.work.write(shard.name("sizes"), sizes.sort("copies", descending=True))
