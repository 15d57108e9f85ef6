"""Quick trees by parsimony, for the listed lineages that have no tree by maximum likelihood."""

from itertools import pairwise

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import CODES
from clonaire.kernels.arrays import Ints
from clonaire.nomenclature.loci import TABLE
from clonaire.phylo.parsimony import parsimony_tree
from clonaire.reporting.alignments import Alignments, letter_matrix

_FEWEST_MEMBERS = 3


def sketch_trees(
    alignments: Alignments, reads: pl.DataFrame, lineages: pl.DataFrame
) -> dict[str, pl.DataFrame]:
    """The `nodes` and the `trees` of the `lineages`, each from the largest block of its own locus."""
    mutating = [name for name, locus in TABLE.items() if locus.hypermutates]
    own = lineages.filter(pl.col("locus").is_in(mutating)).select("clone_id", "locus", "sequences")
    sizes = alignments.members.group_by("block").len()
    blocks = alignments.blocks.join(sizes, "block").join(own, ["clone_id", "locus"])
    blocks = blocks.filter(pl.col("len") >= _FEWEST_MEMBERS).sort("len", "block", descending=[True, False])
    blocks = blocks.unique("clone_id", keep="first", maintain_order=True)
    trees = blocks.select("clone_id", "sequences", is_sketch=True)
    if blocks.is_empty():
        return {"nodes": pl.DataFrame(), "trees": trees}
    members = alignments.members.join(blocks, "block", "semi", maintain_order="left").join(
        reads.select("row", "sequence_id", "copies"), "row", maintain_order="left"
    )
    rows = pl.concat([blocks.select("block", "bases"), members], how="diagonal")
    nodes = _without_idle_branches(_binary_trees(rows.sort("block", maintain_order=True)))
    sites = pl.col("bases").str.count_matches("[^.]")
    nodes = nodes.join(blocks.select("block", "clone_id", sites=sites), "block", maintain_order="left")
    nodes = nodes.with_columns(length=(pl.col("changes") / pl.col("sites")).round_sig_figs(4))
    return {"nodes": nodes.drop("block", "sites"), "trees": trees}


def _binary_trees(rows: pl.DataFrame) -> pl.DataFrame:
    """Each block's germline comes before its members. Gives all nodes, with the place of their `parent`."""
    codes = CODES[letter_matrix(rows["bases"])]
    edges = [*rows["block"].is_first_distinct().arg_true(), rows.height]
    parents, changes, sources, first = [], [], [], 0
    for start, end in pairwise(edges):
        above, bases = parsimony_tree(codes[start:end])
        above[0] = 0
        parents.append(first + above)
        changes.append((bases != bases[above]).sum(axis=1))
        sources.append(np.append(np.arange(start, end), np.full(above.size - (end - start), start)))
        first += above.size
    # An inner node takes the germline's row, which names no read.
    nodes = rows.select("block", "sequence_id", "copies")[np.concatenate(sources)]
    return nodes.with_columns(parent=np.concatenate(parents), changes=np.concatenate(changes))


def _without_idle_branches(nodes: pl.DataFrame) -> pl.DataFrame:
    """A node without a change joins its parent. Reads that equal the ancestor keep one node of their own."""
    places, parents = np.arange(nodes.height), nodes["parent"].to_numpy()
    homes = _ends(np.where(nodes["changes"].to_numpy() > 0, places, parents))
    nodes = nodes.with_columns(home=homes, above=homes[parents[homes]], depth=_depths(parents)[homes])
    is_read = pl.col("sequence_id").is_not_null()
    is_naive = is_read & (pl.col("home") == pl.col("above"))
    kept = nodes.group_by("home", is_naive=is_naive, maintain_order=True).agg(
        pl.first("block", "above", "depth"),
        pl.max("changes"),
        read=pl.col("sequence_id").drop_nulls().first(),
        observed=is_read.any(),
        copies=pl.when(is_read.any()).then(pl.sum("copies")),
        sequences=is_read.sum(),
    )
    # Ids may repeat in another tool's table. Those of inferred nodes have a tab, which no read's has.
    name = pl.when(pl.col("read").is_first_distinct().over("block")).then("read")
    kept = kept.with_columns(node_id=pl.coalesce(name, pl.format("node\t{}", pl.int_range(pl.len()))))
    names = kept.filter(~pl.col("is_naive")).select(above="home", parent_id="node_id")
    kept = kept.join(names, "above").sort("block", "depth", "is_naive", "home")
    has_parent = pl.col("is_naive") | (pl.col("home") != pl.col("above"))
    return kept.select(
        "block",
        "node_id",
        pl.when(has_parent).then("parent_id"),
        "changes",
        "observed",
        "copies",
        "sequences",
    )


def _ends(steps: Ints) -> Ints:
    """Where each chain of steps comes to rest."""
    while (steps[steps] != steps).any():
        steps = steps[steps]
    return steps


def _depths(parents: Ints) -> Ints:
    """The branches above each node. A root is its own parent."""
    at: Ints = np.arange(parents.size)
    depths = np.zeros_like(parents)
    while (moves := parents[at] != at).any():
        at, depths = parents[at], depths + moves
    return depths
