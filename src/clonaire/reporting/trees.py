"""Trees, cut down to what a page draws."""

from pathlib import Path

import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.reporting.tables import Columns, detached, read, scan

_NODES = Columns(
    "clone_id node_id parent_id mutations replacements light_mutations light_replacements",
    "length copies",
    "observed",
)
_TREES = Columns("clone_id", "sequences")
# Parents come first, so any start of a tree is a tree. This much holds all that a run searches on.
_MOST_NODES = 500


def lineage_trees(folder: Path) -> dict[str, pl.DataFrame]:
    """The first `nodes` of each tree. Identical reads become one node, which counts their `sequences`."""
    is_twin = (pl.col("length") == 0) & pl.all_horizontal(pl.col("mutations", "light_mutations").is_null())
    is_twin &= pl.col("parent_id").is_not_null()
    kept: list[pl.DataFrame] = []
    twins = []
    for cells in scan(folder / "nodes.tsv", _NODES.names):
        rows = _NODES.typed(cells).with_columns(sequences=pl.col("observed").cast(pl.Int64))
        distinct = pl.concat([*kept, rows.filter(~is_twin)])
        kept = [detached(distinct.filter(pl.int_range(pl.len()).over("clone_id") < _MOST_NODES))]
        homes = kept[0].select("clone_id", parent_id="node_id")
        own = rows.filter(is_twin).join(homes, homes.columns, "semi", maintain_order="left")
        twins.append(detached(_pooled(own, "parent_id")))
    # The ancestor is never a read, so the reads that equal it keep a node of their own.
    reads = kept[0].filter("observed").select("clone_id", parent_id="node_id", home="node_id")
    more = _pooled(pl.concat(twins), "parent_id").join(reads, homes.columns, "left", maintain_order="left")
    more = more.with_columns(node_id=pl.coalesce("home", "node_id")).select(kept[0].columns)
    nodes = _pooled(pl.concat([kept[0], more]), "node_id")
    nodes = nodes.with_columns(pl.when("observed").then("copies"))
    return {"nodes": nodes, "trees": read(folder / "trees.tsv", _TREES)}


def _pooled(nodes: pl.DataFrame, key: str) -> pl.DataFrame:
    """The first node of each group, with the counts of all."""
    firsts = pl.exclude("copies", "sequences").first()
    groups = nodes.group_by("clone_id", key, maintain_order=True)
    return groups.agg(firsts, pl.sum("copies", "sequences")).select(nodes.columns)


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
