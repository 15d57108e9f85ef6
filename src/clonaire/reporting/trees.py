"""Trees, cut down to what a page draws."""

from pathlib import Path

import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.reporting.tables import Columns, detached, read, scan

_NODES = Columns(
    "clone_id node_id parent_id mutations replacements light_replacements",
    "length copies",
    "observed attached",
)
_TREES = Columns("clone_id", "sequences attached")


def lineage_trees(folder: Path) -> dict[str, pl.DataFrame]:
    """Reads that were attached after the search are left out, and identical reads become one node."""
    is_searched = ~pl.col("attached")
    parts = (
        detached(_NODES.typed(cells).filter(is_searched))
        for cells in scan(folder / "nodes.tsv", _NODES.names)
    )
    nodes = pl.concat(parts).drop("attached")
    parents = nodes.select("clone_id", parent_id="node_id", is_under_read="observed")
    nodes = nodes.join(parents, ["clone_id", "parent_id"], "left", maintain_order="left")
    is_inner = pl.col("node_id").is_in(pl.col("parent_id").implode()).over("clone_id")
    is_twin = (pl.col("length") == 0) & pl.col("is_under_read").fill_null(False) & ~is_inner
    twins = nodes.filter(is_twin).group_by("clone_id", node_id="parent_id").agg(more=pl.sum("copies"))
    # A twin of an attached read has lost its parent.
    is_rooted = pl.col("parent_id").is_null() | pl.col("is_under_read").is_not_null()
    drawn = nodes.filter(~is_twin, is_rooted).join(
        twins, ["clone_id", "node_id"], "left", maintain_order="left"
    )
    drawn = drawn.with_columns(pl.col("copies") + pl.col("more").fill_null(0)).drop("more", "is_under_read")
    return {"nodes": drawn, "trees": read(folder / "trees.tsv", _TREES)}


def germline_trees(reference: Reference, placement: pl.DataFrame) -> list[dict[str, object]]:
    """Those that sequences were placed on, with parents first."""
    trees: list[dict[str, object]] = []
    for locus, segment in sorted(set(placement.select("locus", "segment").rows()) & set(reference.trees)):
        tree = reference.trees[locus, segment].tree
        nodes = [
            {"parent": tree.size - 1 - parent if parent >= 0 else -1, "length": length, "label": label}
            for parent, length, label in zip(
                tree.parents.tolist(), tree.lengths.tolist(), tree.labels, strict=True
            )
        ]
        trees.append({"locus": locus, "segment": segment, "nodes": nodes[::-1]})
    return trees
