"""The field's usual rule: the same genes and junction length, then single linkage on Hamming distance."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.values import text_cells
from clonaire.kernels.alphabet import LETTERS, N
from clonaire.kernels.arrays import Ints, Words
from clonaire.kernels.bits import popcount
from clonaire.kernels.components import connected_components, run_bounds
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import pack
from clonaire.nomenclature.call_text import genes


@dataclass(frozen=True)
class Threshold:
    """The groups of Change-O's `DefineClones.py --model ham --norm len --act set`."""

    threshold: float = 0.15

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise UsageError(f"--threshold is a share of the junction, from 0 to 1, not {self.threshold}.")

    def columns(self, present: Collection[str]) -> list[str]:
        return ["junction"]

    def group(self, reads: pl.DataFrame) -> pl.Series:
        """A label for each read; null if its junction is missing or has a letter other than ACGT."""
        junction = text_cells(reads["junction"]).str.to_uppercase()
        rows = reads.select(junction, "block", "v_call", "j_call", length=junction.str.len_bytes())
        pools = rows.select(pl.struct("block", "length").rank("dense")).to_series()
        for calls in (rows["j_call"], rows["v_call"]):
            pools = _split_by_gene(pools, calls)
        rows = rows.select("junction", "length", pool=pools)
        distinct = rows.filter(pl.col("junction").str.contains("^[ACGT]+$")).unique()
        distinct = distinct.sort("length", "pool", "junction")
        labels = np.empty(distinct.height, np.int64)
        bounds = run_bounds(distinct["length"].to_numpy())
        for start, end in pairwise(bounds):
            labels[start:end] = start + self._link(distinct[start:end])
        labelled = distinct.with_columns(label=labels)
        return rows.join(labelled, on=["pool", "junction"], how="left", maintain_order="left")["label"]

    def _link(self, rows: pl.DataFrame) -> Ints:
        """Labels for junctions of one length, sorted by pool."""
        length = rows["length"][0]
        # Dividing, as Change-O does, and multiplying the threshold can round differently.
        limit = int(np.sum(np.arange(1, length + 1) / length <= self.threshold))
        bases = np.zeros((rows.height, -(-length // 16) * 16), np.uint8)
        bases[:, :length] = pack(rows["junction"]).data.reshape(-1, length)
        one_hot = np.packbits(bases[:, :, None] == LETTERS[:N]).view(np.uint64).reshape(rows.height, -1)
        labels, queue = np.empty(rows.height, np.int64), np.arange(rows.height)
        _link_pools(one_hot, run_bounds(rows["pool"].to_numpy()), limit, queue, labels)
        return labels


def _split_by_gene(pools: pl.Series, calls: pl.Series) -> pl.Series:
    """Split each pool by gene. Genes that any call in the pool lists together count as one."""
    rows = pl.DataFrame({"pool": pools, "call": calls})
    cells = rows.unique()
    listed = cells.with_columns(gene=genes(cells["call"])).explode("gene")
    listed = listed.with_columns(node=pl.struct("pool", "gene").rank("dense") - 1)
    listed = listed.with_columns(first=pl.col("node").min().over("pool", "call"))
    roots = connected_components(listed.height, listed["first"].to_numpy(), listed["node"].to_numpy())
    parts = listed.select("pool", "call", part=roots[listed["node"].to_numpy()]).unique()
    return rows.join(parts, on=["pool", "call"], how="left", maintain_order="left")["part"]


@kernel
def _link_pools(junctions: Words, bounds: Ints, limit: int, queue: Ints, labels: Ints) -> None:
    for pool in range(bounds.size - 1):
        start, end = bounds[pool], bounds[pool + 1]
        while start < end:
            start += _grow_lineage(junctions, limit, queue[start:end], labels)


@kernel
def _grow_lineage(junctions: Words, limit: int, queue: Ints, labels: Ints) -> int:
    """Move all that chains to queue[0] to the front, label it, and return how many that is.

    The queue reads: members, candidates, the rest. A member is compared with candidates alone, and by the
    triangle inequality the rest are too far from the seed to matter yet, so a large lineage costs little.
    """
    seed, members, candidates, reach = queue[0], 1, 1, -1
    done = 0
    while done < members:
        member = queue[done]
        labels[member] = seed
        needed = _mismatches(junctions, seed, member) + limit
        if needed > reach:
            reach = needed
            candidates = _bring_forward(junctions, seed, reach, queue, candidates)
        members = _bring_forward(junctions, member, limit, queue[:candidates], members)
        done += 1
    return members


@kernel
def _bring_forward(junctions: Words, centre: int, radius: int, queue: Ints, front: int) -> int:
    """Grow queue[:front] by the later entries within `radius` of `centre`, and return its new size."""
    for at in range(front, queue.size):
        if _mismatches(junctions, centre, queue[at]) <= radius:
            queue[front], queue[at] = queue[at], queue[front]
            front += 1
    return front


@kernel
def _mismatches(junctions: Words, first: int, second: int) -> int:
    count = 0
    for word in range(junctions.shape[1]):
        count += popcount(junctions[first, word] & ~junctions[second, word])
    return count
