"""Groups from links, and numbers for groups that depend on their content alone."""

import numpy as np
import polars as pl

from clonaire.arrays import Ints
from clonaire.jit import kernel


@kernel
def find_root(parents: Ints, node: int) -> int:
    """The smallest member of a node's set. `parents` starts as `np.arange(count)`."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def unite(parents: Ints, first: int, second: int) -> None:
    first, second = find_root(parents, first), find_root(parents, second)
    parents[max(first, second)] = min(first, second)


@kernel
def flatten(parents: Ints) -> None:
    """Point every node at its root, which turns `parents` into labels."""
    for node in range(parents.size):
        parents[node] = parents[parents[node]]  # A parent comes before its child, so it is done.


def connected_components(count: int, firsts: Ints, seconds: Ints) -> Ints:
    """For each of `count` nodes, the smallest node that the links firsts[i] - seconds[i] join it to."""
    parents = np.arange(count)
    _unite_pairs(parents, firsts.astype(np.int64), seconds.astype(np.int64))
    flatten(parents)
    return parents


@kernel
def _unite_pairs(parents: Ints, firsts: Ints, seconds: Ints) -> None:
    for link in range(firsts.size):
        unite(parents, firsts[link], seconds[link])


def run_bounds(values: Ints) -> Ints:
    """Run i of equal values is values[bounds[i] : bounds[i + 1]]."""
    is_bound = np.ones(values.size + 1, np.bool_)
    is_bound[1:-1] = values[1:] != values[:-1]
    return np.flatnonzero(is_bound)


def number_clones(labels: pl.Series, copies: pl.Series, content: pl.DataFrame) -> pl.Series:
    """Renumber each row's group from 1: most copies first, then by the group's least row of `content`.

    Labels may be of any type, and a null stays null.
    """
    rows = pl.DataFrame({"label": labels, "content": content.to_struct()})
    ranks = (
        rows.drop_nulls("label")
        .with_columns(pl.col("content").rank("dense"))
        .group_by("label")
        .agg(pl.col("content").min())
        .sort("content", "label")
        .with_row_index("rank")
    )
    return number_by_size(
        rows.select("label").join(ranks, "label", "left", maintain_order="left")["rank"], copies
    )


def number_by_size(labels: pl.Series, copies: pl.Series) -> pl.Series:
    """The same for labels that are small whole numbers, and whose order settles ties."""
    shifted = (labels + 1).fill_null(0).to_numpy()
    present = np.flatnonzero(np.bincount(shifted)[1:]) + 1
    totals = np.bincount(shifted, copies.to_numpy())
    numbers = np.zeros(totals.size, np.uint32)
    numbers[present[np.argsort(-totals[present], kind="stable")]] = np.arange(1, present.size + 1)
    return pl.Series("clone_id", numbers[shifted]).replace(0, None)
