"""The lineages that a report lists: the largest of the study and of each sample, and any asked for."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from clonaire.nomenclature.loci import HEAVY
from clonaire.repertoire.lineages import SIZES, listed_sizes
from clonaire.reporting.tables import Columns
from clonaire.store.rows import detached

LARGEST, OF_EACH_SAMPLE = 2000, 100
STRATUM = ("subject_id", "sample_id", "locus")
COLUMNS = Columns(
    "clone_id subject_id locus v_call d_call j_call junction junction_aa isotypes ancestor_junction "
    "ancestor_junction_aa light_v_call light_j_call light_junction_aa",
    "copies sequences mutation v_probability d_probability j_probability light_agreement",
    "productive",
)


class Listing(NamedTuple):
    lineages: pl.DataFrame  # Largest first.
    sizes: pl.DataFrame  # Their `copies` and `share` in each sample that has them.
    total: int | None  # Of all lineages; None if the reads were not grouped.


def list_from_run(batches: Iterable[pl.DataFrame], wanted: Iterable[str]) -> Listing:
    """From the batches of `RunFolder.lineages`, which have the largest first."""
    asked = pl.col("clone_id").is_in(list(wanted)) | (pl.col("place") < LARGEST)
    kept, tops, depths, total = list[pl.DataFrame](), list[pl.DataFrame](), [], 0
    for batch in batches:
        table = COLUMNS.of(batch).with_columns(batch[SIZES]).with_row_index("place", total)
        total += table.height
        sizes = listed_sizes(table, "place", "subject_id", "locus")
        depths.append(sizes.group_by(STRATUM).agg(pl.sum("copies")))
        tops = [_top_of_samples(pl.concat([*tops, sizes]))]
        is_listed = asked | pl.col("place").is_in(tops[0]["place"].implode())
        kept = [detached(pl.concat([*kept, table]).filter(is_listed))]
    sizes = listed_sizes(kept[0], "place", "clone_id", "subject_id", "locus")
    return Listing(kept[0].drop("place", SIZES), _with_shares(sizes, pl.concat(depths)), total)


def list_from_counts(counts: pl.DataFrame, wanted: Iterable[str]) -> Listing:
    """From the `copies` and `sequences` of each `clone_id` in each stratum. The lineages lack their calls."""
    # A cell's light chains may have the `clone_id` of its heavy chain.
    first = pl.col("locus").sort_by(~pl.col("locus").is_in(HEAVY), "locus").first()
    own = counts.filter(pl.col("locus") == first.over("clone_id"))
    rows = own.group_by("clone_id").agg(pl.first("subject_id", "locus"), pl.sum("copies", "sequences"))
    rows = rows.sort(-pl.col("copies"), pl.col("clone_id").str.len_bytes(), "clone_id").with_row_index(
        "place"
    )
    sizes = own.filter(pl.col("copies") > 0).join(rows.select("clone_id", "place"), "clone_id")
    listed = rows.filter(
        pl.col("clone_id").is_in(list(wanted))
        | (pl.col("place") < LARGEST)
        | pl.col("place").is_in(_top_of_samples(sizes)["place"].implode())
    )
    shares = _with_shares(sizes.join(listed, "place", "semi"), sizes)
    return Listing(listed.drop("place"), shares, rows.height or None)


def _top_of_samples(sizes: pl.DataFrame) -> pl.DataFrame:
    ranked = sizes.sort("copies", "place", descending=[True, False])
    return ranked.filter(pl.int_range(pl.len()).over(STRATUM) < OF_EACH_SAMPLE)


def _with_shares(sizes: pl.DataFrame, everything: pl.DataFrame) -> pl.DataFrame:
    depths = everything.group_by(STRATUM).agg(depth=pl.sum("copies"))
    share = (pl.col("copies") / pl.col("depth")).round_sig_figs(6)
    sizes = sizes.join(depths, STRATUM, nulls_equal=True).sort("place", "sample_id")
    return sizes.select("clone_id", "subject_id", "sample_id", "copies", share=share)
