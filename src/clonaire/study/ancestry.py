"""The ancestors of a shard's lineages, and the way of their masked germlines back to the rows."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.genealogy.chains import CALLS, MASK, ancestor_table, chain_numbers, voters
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.store.rows import Part, detached
from clonaire.study.buckets import stretches
from clonaire.study.shards import Shard

_SHARED = (MASK, "ancestor_junction")


def with_chains(rows: pl.DataFrame, shard: Shard) -> pl.DataFrame:
    """A lineage of bulk reads is one chain. One of cells has a chain for each rearrangement."""
    return rows.with_columns(chain=chain_numbers(rows) if shard.has_cells else "clone_id")


def members_of(rows: pl.DataFrame) -> pl.DataFrame:
    """The aligned rows that are not alone in their chain. One that is has its ancestor in its digest.

    T cells are left out, since they are as they were made.
    """
    is_t_cell = pl.col("locus").is_in(T_CELL_LOCI).fill_null(False)
    return rows.filter(pl.col("chain").is_duplicated(), ~is_t_cell).drop_nulls("key")


def find_ancestors(
    members: pl.DataFrame, annotators: Mapping[str, Annotator], workers: Workers
) -> pl.DataFrame:
    subjects = members.partition_by("subject_id", as_dict=True)
    if not subjects:  # Any subject gives the empty table its columns.
        subjects = {(min(annotators),): members}
    return pl.concat(
        ancestor_table(voters(own.select("chain", "key", "sequence")), annotators[subject], workers)
        for (subject,), own in subjects.items()
    )


def with_ancestors(rows: pl.DataFrame, ancestors: pl.DataFrame) -> pl.DataFrame:
    """The same rows, with the calls and the `ancestor_junction` of their chains."""
    shared = rows.select("chain").join(
        ancestors.drop("sequence", MASK), "chain", "left", maintain_order="left"
    )
    is_pooled, pooled = shared["locus"].is_not_null(), shared.select(*CALLS, ancestor_junction="junction")
    return rows.with_columns(column.zip_with(is_pooled, rows[column.name]) for column in pooled)


class Masks:
    """Takes the masks of the chains a bucket at a time, and gives them back by part."""

    def __init__(self, shard: Shard, piles: Parts) -> None:
        self._shard, self._stretches, self._piles = shard, stretches(shard), piles
        self._of_large = [pl.DataFrame(schema={"clone_id": pl.UInt32} | dict.fromkeys(_SHARED, pl.String))]

    def add(self, rows: pl.DataFrame, masks: pl.DataFrame) -> None:
        """The rows of a bucket that are to get a mask, and the mask and `junction` of each `chain`."""
        rows, masks = (
            rows.select("row", "clone_id", "chain"),
            masks.select("chain", MASK, ancestor_junction="junction"),
        )
        large = rows.filter(pl.col("row").is_null()).unique("chain")
        self._of_large.append(detached(large.join(masks, "chain").select("clone_id", *_SHARED)))
        rows, starts = rows.drop_nulls("row"), [self._shard.starts[parts[0]] for parts in self._stretches]
        rows = rows.with_columns(bucket=np.searchsorted(starts, rows["row"].to_numpy(), "right") - 1)
        self._piles.sort_out(
            "masks", rows.group_by("bucket", "chain").agg("row").join(masks, "chain").drop("chain")
        )

    def changes(self, clones: pl.DataFrame, takes_mask: pl.Expr) -> Iterator[tuple[Part, pl.DataFrame]]:
        """The `clone_id`, mask and `ancestor_junction` of each part's rows. Null means a row's own."""
        of_large = pl.concat(self._of_large)
        for number, parts in enumerate(self._stretches):
            start = self._shard.starts[parts[0]]
            rows = clones.slice(start, sum(part.height for part in parts)).with_row_index("row", start)
            rows = rows.join(of_large, "clone_id", "left", maintain_order="left")
            if frames := self._piles.drain(f"masks/{number}"):
                rows = rows.update(pl.concat(frames).explode("row"), on="row")
            rows = rows.select("clone_id", pl.when(takes_mask).then(pl.col(_SHARED)))
            for part in parts:
                yield part, rows.slice(self._shard.starts[part] - start, part.height)
