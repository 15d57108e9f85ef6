"""The ancestors of a study's lineages, and trees for the largest."""

import numpy as np
import polars as pl

from clonaire.clonality.genealogy.chains import CALLS, MASK, ancestor_table, chain_numbers, voters
from clonaire.clonality.genealogy.lineage import Genealogy, genealogy, join_genealogies
from clonaire.repertoire.cells import without_followers
from clonaire.runtime.executors import Workers
from clonaire.study.annotating import Study
from clonaire.study.masks import Masks

TREES, FEWEST_READS, MAX_TIPS = 10, 3, 250


class Ancestry:
    """Gathers the masks and the trees, as the buckets of lineages go by."""

    def __init__(self, study: Study, clones: pl.DataFrame, masks: Masks, workers: Workers) -> None:
        self._study, self._masks, self._workers = study, masks, workers
        grouped = (without_followers(clones) if study.has_cells else clones).filter(~pl.col("is_bare"))
        sizes = np.bincount(grouped["clone_id"].drop_nulls().to_numpy())
        large = np.flatnonzero(sizes >= FEWEST_READS)
        self._largest = large[np.argsort(-sizes[large], kind="stable")[:TREES]].tolist()
        self._ancestors, self._found = list[pl.DataFrame](), list[Genealogy]()

    def trace(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The same rows, with the calls and the `ancestor_junction` of their lineages.

        A row that is alone in its lineage costs nothing here: its digest has its ancestor already.
        """
        rows = rows.with_columns(chain=chain_numbers(rows) if self._study.has_cells else "clone_id")
        members = rows.filter(pl.col("chain").is_duplicated()).drop_nulls("key")
        subjects = members.partition_by("subject_id", as_dict=True)
        if not subjects:  # Any subject gives the empty tables their columns.
            subjects = {(min(self._study.annotators),): members}
        ancestors = pl.concat(self._of_subject(own, subject, rows) for (subject,), own in subjects.items())
        self._masks.add(
            rows.filter(~pl.col("is_bare")).select("row", "clone_id", "chain"),
            ancestors.select("chain", MASK),
        )
        shared = rows.select("chain").join(
            ancestors.drop("sequence", MASK), "chain", "left", maintain_order="left"
        )
        is_pooled = shared["locus"].is_not_null()
        pooled = shared.select(*CALLS, ancestor_junction="junction")
        return rows.with_columns(column.zip_with(is_pooled, rows[column.name]) for column in pooled)

    def trees(self) -> dict[str, pl.DataFrame]:
        """For `write_tree_folder`."""
        tables = {"ancestors": pl.concat(self._ancestors), **join_genealogies(self._found)._asdict()}
        return {name: table.sort("clone_id", maintain_order=True) for name, table in tables.items()}

    def _of_subject(self, members: pl.DataFrame, subject: str, rows: pl.DataFrame) -> pl.DataFrame:
        annotator, has_tree = self._study.annotators[subject], pl.col("clone_id").is_in(self._largest)
        ancestors = ancestor_table(
            voters(members.select("chain", "key", "sequence")), annotator, self._workers
        )
        counted = rows.filter(has_tree, ~pl.col("is_bare"), subject_id=subject)
        sizes = counted.group_by("chain").agg(pl.first("clone_id"), pl.sum("sequences"))
        self._ancestors.append(sizes.join(ancestors, "chain").sort("chain").drop("chain"))
        # A tree counts a cell for each of its chains.
        copies = pl.col("copies").clip(pl.col("role").is_not_null().cast(int)) if "role" in rows else "copies"
        reads = members.filter(has_tree).select(
            "clone_id", "chain", "locus", "key", copies, "sequence_id", "cell_id", "sequence"
        )
        unsampled = counted.filter(pl.col("row").is_null())
        for found in self._workers.map(genealogy, reads.partition_by("clone_id"), annotator, MAX_TIPS):
            if found:
                more = unsampled.filter(clone_id=found.trees["clone_id"][0])["sequences"].sum()
                self._found.append(found._replace(trees=found.trees.with_columns(pl.col("left_out") + more)))
        return ancestors
