"""The steps of preparation in order, for one sample."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Ints
from clonaire.kernels.packed import pack, to_series
from clonaire.preparation.base_calls import Pairs
from clonaire.preparation.consensus import Groups, vote
from clonaire.preparation.correction import correct_umis, find_strays, share_in_main_molecules
from clonaire.preparation.drafts import draft_molecules
from clonaire.preparation.fates import FATES, NO_PRIMER, NO_UMI, STRAY, TOO_FEW, fate_table
from clonaire.preparation.finishing import ROW_TYPES, Finished, Recipe, finish
from clonaire.preparation.spill import by_bucket, in_buckets, mapped
from clonaire.preparation.tags import read_tags
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts, temporary_parts

_MOST_ROWS = 2**32
_MOLECULES_PER_TASK = 1 << 13
_ADVICE = {NO_UMI: "Check --umi and --protocol.", NO_PRIMER: "Check --primers, and the length of the UMI."}
_log = logging.getLogger("clonaire")


class Prepared(NamedTuple):
    """What `prepare` made of a sample: its distinct `sequences`, and the `fates` of its reads."""

    sequences: pl.DataFrame  # sequence_id, sequence, duplicate_count, consensus_count, umi_count, quality.
    fates: pl.DataFrame  # fate and reads. They add up to the pairs that came in.


class Outcome(NamedTuple):
    prepared: Prepared
    collision_rate: float | None  # The share of UMIs that hold more than one molecule.


def prepare_batches(batches: Iterable[pl.DataFrame], recipe: Recipe, workers: Workers, name: str) -> Outcome:
    """Batches are frames as `formats.mates.read_pairs` gives them. Warnings call the sample `name`."""
    fates, has_umis = np.zeros(len(FATES), np.int64), bool(recipe.library.umi_length)

    def counted() -> Iterator[pl.DataFrame]:
        for batch in batches:
            fates[NO_UMI] += batch["copies"].sum()  # Until they meet another fate.
            yield batch

    with temporary_parts() as waiting:
        if has_umis:
            parts = _molecules(counted(), recipe, workers, fates, waiting, name)
        else:
            parts = workers.map(_finish_reads, counted(), recipe)
        rows = _set_aside(parts, fates, waiting)
        sequences = _collapse(rows, waiting, has_umis=has_umis)
    fates[NO_UMI] -= fates.sum() - fates[NO_UMI]
    for fate, advice in _ADVICE.items():
        if 2 * fates[fate] > fates.sum():
            _log.warning(f"{name}: most reads have {FATES[fate]}. {advice}")
    is_shared = pl.concat(rows).filter("kept")["umi"].unique_counts() > 1 if has_umis else pl.Series()
    rate = round(int(is_shared.sum()) / is_shared.len(), 4) if is_shared.len() else None
    return Outcome(Prepared(sequences, fate_table(fates)), rate)


def _finish_reads(batch: pl.DataFrame, recipe: Recipe) -> Finished:
    return finish(read_tags(batch, recipe.library), recipe)


def _sort_reads(batch: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    return in_buckets(read_tags(batch, recipe.library))


def _finish_molecules(task: tuple[Pairs, Groups], recipe: Recipe) -> Finished:
    return finish(vote(*task)[0], recipe)


def _molecules(
    batches: Iterable[pl.DataFrame], recipe: Recipe, workers: Workers, fates: Ints, waiting: Parts, name: str
) -> Iterator[Finished]:
    library, buckets = recipe.library, by_bucket(workers.map(_sort_reads, batches, recipe), waiting)
    drafts = mapped(waiting.path("drafts", ""), chain.from_iterable(workers.map(draft_molecules, buckets)))
    if drafts is None:
        return
    if drafts.reads.size < 4**library.umi_length and share_in_main_molecules(drafts) < 0.5:
        _log.warning(f"{name}: most reads share their UMI with other molecules. {_ADVICE[NO_UMI]}")
    groups = correct_umis(drafts, library.umi_length)
    reads = np.add.reduceat(drafts.reads[groups.rows], groups.bounds[:-1])
    is_stray = find_strays(drafts.umis[groups.rows[groups.bounds[:-1]]], reads)
    is_small = (reads < library.min_reads) & ~is_stray
    fates[STRAY], fates[TOO_FEW] = reads[is_stray].sum(), reads[is_small].sum()
    tasks = _tasks(drafts, groups, np.flatnonzero(~is_stray & ~is_small))
    yield from workers.map(_finish_molecules, tasks, recipe)


def _tasks(drafts: Pairs, groups: Groups, wanted: Ints) -> Iterator[tuple[Pairs, Groups]]:
    """The wanted groups in parts, each with a copy of its own drafts."""
    for first in range(0, wanted.size, _MOLECULES_PER_TASK):
        part = wanted[first : first + _MOLECULES_PER_TASK]
        sizes = groups.bounds[part + 1] - groups.bounds[part]
        bounds = np.append(0, np.cumsum(sizes))
        places = np.arange(bounds[-1])
        rows = groups.rows[places + np.repeat(groups.bounds[part] - bounds[:-1], sizes)]
        yield drafts.take(rows), Groups(places, bounds, groups.shifts[rows])


def _set_aside(parts: Iterable[Finished], fates: Ints, waiting: Parts) -> list[pl.DataFrame]:
    """The rows of each part, the first being empty. Their sequences wait on disk."""
    tables = [pl.DataFrame(schema=ROW_TYPES)]
    for part in parts:
        waiting.write(f"sequences/{len(tables)}", part.sequences)
        tables.append(part.rows)
        fates += part.fates
    return tables


def _collapse(tables: list[pl.DataFrame], waiting: Parts, *, has_umis: bool) -> pl.DataFrame:
    """The distinct sequences, the most abundant first. Only one copy of each is ever in memory."""
    copies = pl.col("umi").n_unique() if has_umis else pl.col("reads").sum()
    rank = pl.col("doubt").cast(pl.UInt64) * _MOST_ROWS + pl.row_index()
    counts = (
        pl.concat(tables)
        .with_columns(row=rank)
        .filter("kept")
        .group_by("key", "check")
        .agg(pl.col("row").min() % _MOST_ROWS, copies=copies.cast(pl.Int64), reads=pl.col("reads").sum())
        .sort("row")
    )
    rows, first = counts["row"].to_numpy().astype(np.int64), 0
    texts = [pl.DataFrame(schema={"sequence": pl.String, "quality": pl.String})]
    for number, table in enumerate(tables[1:], 1):
        start, end = np.searchsorted(rows, [first, first + table.height])
        wanted = waiting.read(f"sequences/{number}")[rows[start:end] - first]
        # Copies, which let the other sequences go.
        texts.append(pl.DataFrame([to_series(pack(column), column.name) for column in wanted]))
        first += table.height
    return (
        counts.hstack(pl.concat(texts))
        .sort("copies", "reads", "key", "check", descending=True)
        .select(
            sequence_id=pl.format("seq{}", pl.int_range(1, pl.len() + 1)),
            sequence="sequence",
            duplicate_count="copies",
            consensus_count="reads",
            umi_count=pl.when(has_umis).then("copies"),
            quality="quality",
        )
    )
