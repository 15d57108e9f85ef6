"""Trees, cut down to what a page draws."""

import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.reporting.tables import Columns

_NODES = Columns(
    "clone_id node_id parent_id mutations replacements light_mutations light_replacements",
    "length copies",
    "observed",
)
_TREES = Columns("clone_id", "sequences")
# Parents come first, so any start of a tree is a tree. This much holds all that a run searches on.
_MOST_NODES = 500


def lineage_trees(all_nodes: pl.DataFrame, trees: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The first `nodes` of each tree. Identical reads become one node, which counts their `sequences`."""
    is_twin = (pl.col("length") == 0) & pl.all_horizontal(pl.col("mutations", "light_mutations").is_null())
    is_twin &= pl.col("parent_id").is_not_null()
    rows = _NODES.of(all_nodes).with_columns(sequences=pl.col("observed").cast(pl.Int64))
    kept = rows.filter(~is_twin).filter(pl.int_range(pl.len()).over("clone_id") < _MOST_NODES)
    homes = kept.select("clone_id", parent_id="node_id")
    twins = rows.filter(is_twin).join(homes, homes.columns, "semi", maintain_order="left")
    # The ancestor is never a read, so the reads that equal it keep a node of their own.
    reads = kept.filter("observed").select("clone_id", parent_id="node_id", home="node_id")
    more = _pooled(twins, "parent_id").join(reads, homes.columns, "left", maintain_order="left")
    more = more.with_columns(node_id=pl.coalesce("home", "node_id")).select(kept.columns)
    nodes = _pooled(pl.concat([kept, more]), "node_id")
    changes = pl.sum_horizontal(pl.col("mutations", "light_mutations").str.count_matches(",") + 1)
    nodes = nodes.with_columns(pl.when("observed").then("copies"), changes=changes)
    return {"nodes": nodes, "trees": _TREES.of(trees)}


def _pooled(nodes: pl.DataFrame, key: str) -> pl.DataFrame:
    """The first node of each group, with the counts of all."""
    firsts = pl.exclude("copies", "sequences").first()
    groups = nodes.group_by("clone_id", key, maintain_order=True)
    return groups.agg(firsts, pl.sum("copies", "sequences")).select(nodes.columns)


def germline_trees(reference: Reference, placement: pl.DataFrame) -> list[dict[str, object]]:
    """Return the germline trees that sequences were placed on, with parents before their children."""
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
