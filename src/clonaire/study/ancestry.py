"""The ancestors of a shard's lineages, and the way of their masked germlines back to the rows."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.landmarks import LANDMARKS
from clonaire.clonality.genealogy.chains import CALLS, MASK, ancestor_table, chain_numbers, voters
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.runtime.executors import Workers
from clonaire.store.rows import Part, detached
from clonaire.study.buckets import Buckets
from clonaire.study.shards import Shard

_SHARED = (MASK, "ancestor_junction")
NO_MASKS = pl.DataFrame(schema={"clone_id": pl.UInt32} | dict.fromkeys(_SHARED, pl.String))


def with_chains(rows: pl.DataFrame, shard: Shard) -> pl.DataFrame:
    """A lineage of bulk reads is one chain. One of cells has a chain for each rearrangement."""
    return rows.with_columns(chain=chain_numbers(rows) if shard.has_cells else "clone_id")


def members_of(rows: pl.DataFrame) -> pl.DataFrame:
    """The aligned rows that are not alone in their chain. One that is has its ancestor in its digest.

    T cells are left out, since they are as they were made.
    """
    is_t_cell = pl.col("locus").is_in(T_CELL_LOCI).fill_null(False)
    return rows.filter(pl.col("chain").is_duplicated(), ~is_t_cell).drop_nulls("key")


def find_ancestors(members: pl.DataFrame, annotators: Mapping[str, Annotator]) -> pl.DataFrame:
    subjects = members.partition_by("subject_id", as_dict=True)
    if not subjects:  # Any subject gives the empty table its columns.
        subjects = {(min(annotators),): members}
    return pl.concat(
        ancestor_table(
            voters(own.select("chain", "key", "sequence", LANDMARKS)), annotators[subject], Workers(1)
        )
        for (subject,), own in subjects.items()
    )


def with_ancestors(rows: pl.DataFrame, ancestors: pl.DataFrame) -> pl.DataFrame:
    """The same rows, with the calls and the `ancestor_junction` of their chains."""
    shared = rows.select("chain").join(
        ancestors.drop("sequence", MASK), "chain", "left", maintain_order="left"
    )
    is_pooled, pooled = shared["locus"].is_not_null(), shared.select(*CALLS, ancestor_junction="junction")
    return rows.with_columns(column.zip_with(is_pooled, rows[column.name]) for column in pooled)


def post_masks(rows: pl.DataFrame, masks: pl.DataFrame, bucket: int, buckets: Buckets) -> pl.DataFrame:
    """Send the mask and `junction` of each `chain` to the stretches that hold these rows of a bucket.

    Return those of the large lineages, most of whose rows the bucket does not list.
    """
    rows, masks = (
        rows.select("row", "clone_id", "chain"),
        masks.select("chain", MASK, ancestor_junction="junction"),
    )
    large = rows.filter(pl.col("row").is_null()).unique("chain")
    rows, starts = rows.drop_nulls("row"), [own.start for own in buckets.spans]
    rows = rows.with_columns(bucket=np.searchsorted(starts, rows["row"].to_numpy(), "right") - 1)
    posted = rows.group_by("bucket", "chain").agg("row").join(masks, "chain").drop("chain")
    buckets.piles.sort_out("masks", bucket, posted)
    return detached(large.join(masks, "chain").select("clone_id", *_SHARED))


def masks_of_parts(
    stretch: int, rows: pl.DataFrame, buckets: Buckets, of_large: pl.DataFrame
) -> Iterator[tuple[Part, pl.DataFrame]]:
    """To `clone_id` and `takes_mask`, add the mask and `ancestor_junction`. Null means a row's own."""
    start = buckets.spans[stretch].start
    rows = rows.with_row_index("row", start).join(of_large, "clone_id", "left", maintain_order="left")
    if frames := buckets.piles.pile(f"masks/{stretch}"):
        rows = rows.update(pl.concat(frames).explode("row"), on="row")
    rows = rows.drop("row").with_columns(pl.when("takes_mask").then(pl.col(_SHARED)))
    for part in buckets.stretches[stretch]:
        yield part, rows.slice(buckets.shard.starts[part] - start, part.height)
