"""Long reads in, one consensus for each rearrangement out.

Reads are gathered into rough groups by their junctions, and each group is separated into the relatives that
it holds. The consensuses are gathered in turn, which brings back the reads that errors had led astray.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.index import Index
from clonaire.discovery.long_reads.excerpts import as_arrays, cut_excerpts
from clonaire.discovery.long_reads.gathering import gather
from clonaire.discovery.long_reads.noise import error_rate
from clonaire.discovery.long_reads.polishing import with_doubts
from clonaire.discovery.long_reads.variants import separate
from clonaire.kernels.alphabet import decode
from clonaire.kernels.arrays import Ints
from clonaire.kernels.components import run_bounds
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.packed import pack
from clonaire.runtime.executors import Workers

FATES = ("in a consensus", "too few reads of its rearrangement", "no rearrangement")
# Up to each error rate, the reads that it takes for most consensuses to be exact.
_READS_NEEDED = ((0.004, 1), (0.03, 3), (0.07, 5), (1.0, 8))
_READS_PER_TASK = 2048
_DRAFT = pl.Schema({"sequence": pl.String(), "members": pl.List(pl.Int64), "pool": pl.Int64()})


class Consensuses(NamedTuple):
    sequences: pl.DataFrame  # `sequence` and its number of `reads`, the best supported first.
    fates: Ints  # The reads that met each of FATES.
    error: float
    min_reads: int


def find_consensuses(
    batches: Iterable[pl.DataFrame], index: Index, workers: Workers, min_reads: int | None = None
) -> Consensuses:
    """Batches have `sequence`, `quality` and `copies`. The order of the reads does not matter."""
    sizes: list[int] = []
    qualities = [pl.Series(dtype=pl.String)]

    def counted_batches() -> Iterator[pl.DataFrame]:
        for batch in batches:
            if not sizes:
                qualities.append(batch["quality"].cast(pl.String))
            sizes.append(int(batch["copies"].sum()))
            yield batch.select("sequence", pl.col("copies").cast(pl.Int64))
        yield pl.DataFrame(schema={"sequence": pl.String, "copies": pl.Int64})

    reads = pl.concat(workers.map(_cut_batch, counted_batches(), index))
    error = error_rate(reads, pl.concat(qualities))
    reads = reads.sort("slips", pl.lit(hash_sequences(pack(reads["bases"]))), "reversed")
    drafts = reads.select(
        sequence="bases", members=pl.concat_list(pl.int_range(pl.len())), pool=pl.int_range(pl.len())
    )
    drafts = _regroup(drafts, reads, reads, error, workers)
    drafts, excerpts = _best_first(drafts, index)
    drafts, excerpts = _best_first(_regroup(drafts, excerpts, reads, error, workers), index)
    core = excerpts["bases"].str.slice(excerpts["starts"], excerpts["ends"] - excerpts["starts"])
    members = drafts.select("sequence", "members", core=core).explode("members")
    members = members.with_columns(reads["copies"].gather(members["members"]))
    counted = members.group_by("core", maintain_order=True).agg(pl.first("sequence"), reads=pl.sum("copies"))
    needed = min_reads or next(count for most, count in _READS_NEEDED if error <= most)
    kept = counted.filter(pl.col("reads") >= needed).sort("reads", descending=True, maintain_order=True)
    used, usable = int(kept["reads"].sum()), int(reads["copies"].sum())
    fates = np.array([used, usable - used, sum(sizes) - usable])
    return Consensuses(kept.drop("core"), fates, error, needed)


def _cut_batch(batch: pl.DataFrame, index: Index) -> pl.DataFrame:
    excerpts = cut_excerpts(batch["sequence"], index)
    return excerpts.with_columns(batch["copies"].gather(excerpts["row"]))


def _best_first(drafts: pl.DataFrame, index: Index) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The drafts by their number of reads, and their excerpts."""
    drafts = drafts.sort(-pl.col("members").list.len().cast(pl.Int64), pl.col("members").list.min())
    parts = drafts.iter_slices(_READS_PER_TASK) if drafts.height else [drafts]
    excerpts = pl.concat(
        cut_excerpts(part["sequence"], index).with_columns(pl.col("row") + _READS_PER_TASK * number)
        for number, part in enumerate(parts)
    )
    return drafts[excerpts["row"]], excerpts


def _regroup(
    drafts: pl.DataFrame, excerpts: pl.DataFrame, reads: pl.DataFrame, error: float, workers: Workers
) -> pl.DataFrame:
    """Pool the reads of drafts that are alike and separate them anew, unless they came from one `pool`."""
    errors = error / np.minimum(drafts["members"].list.len().to_numpy(), 4)
    drafts = drafts.with_columns(leader=gather(as_arrays(excerpts), errors))
    is_pooled = pl.col("pool").n_unique().over("leader") > 1
    pooled = drafts.filter(is_pooled).explode("members").sort("leader", "members").select("leader", "members")
    pooled = pooled.with_columns(task=pl.int_range(pl.len()).min().over("leader") // _READS_PER_TASK)
    tasks = (part.hstack(reads[part["members"]]) for part in pooled.partition_by("task"))
    return pl.concat([drafts.filter(~is_pooled).drop("leader"), *workers.map(_separate_groups, tasks, error)])


def _separate_groups(reads: pl.DataFrame, error: float) -> pl.DataFrame:
    arrays, members, bounds = (
        as_arrays(reads),
        reads["members"].to_numpy(),
        run_bounds(reads["leader"].to_numpy()),
    )
    drafts = [
        (
            decode(with_doubts(group.template, arrays, group.rows)),
            members[group.rows].tolist(),
            members[start],
        )
        for start, end in pairwise(bounds)
        for group in separate(np.arange(start, end), arrays, error)
    ]
    return pl.DataFrame(drafts, _DRAFT, orient="row")
