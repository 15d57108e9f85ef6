"""The trees of a run. Each shard sets its largest lineages aside, and the study's largest get a tree."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from clonaire.annotation.landmarks import LANDMARKS
from clonaire.clonality.genealogy.lineage import Genealogy, genealogy, join_genealogies
from clonaire.repertoire.cells import without_followers
from clonaire.runtime.executors import Workers
from clonaire.store.fits import Fits
from clonaire.store.rows import detached
from clonaire.study.ancestry import members_of
from clonaire.study.numbering import Numbering
from clonaire.study.shards import Shard

# A run builds trees for this many lineages, if they have this many reads, each on at most this many tips.
TREES, FEWEST_READS, MAX_TIPS = 10, 3, 250
_OF_A_TIP = ("clone_id", "chain", "locus", "key", "copies", "sequence_id", "cell_id", "sequence")


def largest_lineages(shard: Shard, clones: pl.DataFrame) -> pl.DataFrame:
    """The `clone_id` and the `rows` of those of a shard that may get a tree."""
    grouped = (without_followers(clones) if shard.has_cells else clones).filter(
        is_bare=False, is_t_cell=False
    )
    sizes = np.bincount(grouped["clone_id"].drop_nulls().to_numpy())
    large = np.flatnonzero(sizes >= FEWEST_READS)
    largest = large[np.argsort(-sizes[large], kind="stable")[:TREES]]
    return pl.DataFrame({"clone_id": largest.astype(np.uint32), "rows": sizes[largest]})


def saplings(rows: pl.DataFrame, ancestors: pl.DataFrame, largest: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """What a bucket holds for the trees of the `largest_lineages`."""
    rows = rows.join(largest, "clone_id", "semi", maintain_order="left").filter(~pl.col("is_bare"))
    sizes = rows.group_by("chain").agg(pl.first("clone_id"), pl.sum("sequences"))
    lineages = rows.group_by("clone_id").agg(
        pl.first("subject_id"), unsampled=pl.col("sequences").filter(pl.col("row").is_null()).sum()
    )
    # A tree counts a cell for each of its chains.
    tips = members_of(rows).select(*_OF_A_TIP, LANDMARKS, "^role$")
    if "role" in tips:
        tips = tips.with_columns(copies=pl.when(pl.col("role").is_null()).then("copies").otherwise(1))
    return {
        "tips": detached(tips),
        "ancestors": detached(sizes.join(ancestors, "chain").sort("chain").drop("chain")),
        "largest": lineages.join(largest, "clone_id"),
    }


def grow_forest(
    shards: Sequence[Shard], numberings: Sequence[Numbering], fits: Fits, workers: Workers
) -> dict[str, pl.DataFrame]:
    """The tables for `write_tree_folder`."""

    def gathered(name: str, wanted: pl.DataFrame | None = None) -> pl.DataFrame:
        tables = (
            one.applied(shard.work.read(shard.name(name)))
            for shard, one in zip(shards, numberings, strict=True)
        )
        return pl.concat(
            table if wanted is None else table.join(wanted, "clone_id", "semi", maintain_order="left")
            for table in tables
        )

    largest = gathered("largest").sort(-pl.col("rows"), "clone_id").head(TREES)
    tips = gathered("tips", largest).partition_by("clone_id", as_dict=True)
    found: list[Genealogy] = []
    for (subject,), own in largest.partition_by("subject_id", as_dict=True).items():
        lineages = (tips.get((clone_id,)) for clone_id in own["clone_id"])
        grown = workers.map(
            genealogy, (one for one in lineages if one is not None), fits.annotator(subject), MAX_TIPS
        )
        for one in filter(None, grown):
            more = own.filter(clone_id=one.trees["clone_id"][0])["unsampled"].item()
            found.append(one._replace(trees=one.trees.with_columns(pl.col("left_out") + more)))
    tables = {"ancestors": gathered("ancestors", largest), **join_genealogies(found)._asdict()}
    return {name: table.sort("clone_id", maintain_order=True) for name, table in tables.items()}
