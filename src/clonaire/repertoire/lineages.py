"""One row for each lineage. docs/run.md describes the columns."""

from collections.abc import Sequence

import polars as pl

from clonaire.clonality.genealogy.lone import residues
from clonaire.clonality.grouping.shared_calls import PLACEMENTS, mean_placements
from clonaire.nomenclature.loci import T_CELL_LOCI

SAMPLE_LOCUS = ("subject_id", "sample_id", "locus")
SIZES = "sizes"
_SHOWN = ("v_call", "d_call", "j_call", "junction", "junction_aa", "productive")
_ANCESTRAL = ("ancestor_junction", "v_probability", "d_probability", "j_probability")
DESCRIBED = (*_SHOWN, *_ANCESTRAL)  # Only of rows with a lineage's commonest junction are these needed.
_SUMS = ("copies", "sequences", "mutation", "measured")
_MUTATION_UNITS = 10_000  # Whole numbers add up alike in any order.


def countable(digests: pl.DataFrame) -> pl.DataFrame:
    """The rows that the other functions take. T cells have neither mutations nor an ancestor."""
    is_t_cell = pl.col("locus").is_in(T_CELL_LOCI).fill_null(False)
    return digests.with_columns(
        pl.when(~is_t_cell).then(pl.col("mutation", "ancestor_junction"))
    ).with_columns(
        sequences=pl.lit(1, pl.UInt32),
        mutation=(pl.col("mutation") * _MUTATION_UNITS).round().cast(pl.Int64),
        measured=pl.col("mutation").is_not_null().cast(pl.UInt32),
    )


def collapse(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Fewer rows that give the same table."""
    alike = rows.group_by("clone_id", *SAMPLE_LOCUS, "c_call", *PLACEMENTS, *_SHOWN, *keys)
    return alike.agg(pl.sum(*_SUMS), pl.max(*_ANCESTRAL))


def lineage_table(rows: pl.DataFrame) -> pl.DataFrame:
    """Make a row for each lineage, from rows that carry the calls and the ancestor of their lineage."""
    totals = rows.group_by("clone_id").agg(pl.first("subject_id", "locus"), pl.sum(*_SUMS))
    placements = mean_placements(rows, rows["sequences"])
    table = totals.join(_commonest(rows), "clone_id", "left").join(placements, "clone_id")
    table = table.join(_isotypes(rows), "clone_id", "left").sort("clone_id")
    return table.select(
        "clone_id",
        "subject_id",
        "locus",
        *_SHOWN,
        "copies",
        "sequences",
        (pl.col("mutation") / pl.col("measured") / _MUTATION_UNITS).fill_nan(None).round(4),
        "isotypes",
        "ancestor_junction",
        residues(table["ancestor_junction"]),
        *_ANCESTRAL[1:],
        *PLACEMENTS,
    )


def sample_sizes(rows: pl.DataFrame, totals: pl.DataFrame) -> pl.DataFrame:
    """Each lineage's `copies` and `share` in each sample that has it, from the `total` of each locus."""
    sizes = rows.group_by("clone_id", *SAMPLE_LOCUS).agg(pl.sum("copies")).filter(pl.col("copies") > 0)
    return sizes.join(totals, SAMPLE_LOCUS).with_columns(
        share=(pl.col("copies") / pl.col("total")).round_sig_figs(4)
    )


def with_sizes(table: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
    """Add the column SIZES, which lists each lineage's `sample_id`, `copies` and `share`."""
    lists = (
        sizes.sort("sample_id")
        .group_by("clone_id")
        .agg(pl.struct("sample_id", "copies", "share").alias(SIZES))
    )
    return table.join(lists, "clone_id", "left", maintain_order="left")


def listed_sizes(table: pl.DataFrame, *columns: str) -> pl.DataFrame:
    """A row for each entry of SIZES, with these columns of its lineage."""
    return table.select(*columns, SIZES).explode(SIZES).drop_nulls(SIZES).unnest(SIZES)


def sizes_from_columns(table: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `with_samples`, for a table that was exported."""
    samples = [name.removeprefix("copies_") for name in table.columns if name.startswith("copies_")]
    entries = (
        pl.struct(
            sample_id=pl.lit(name),
            copies=pl.col(f"copies_{name}").cast(pl.Int64),
            share=pl.col(f"share_{name}").cast(pl.Float64),
        )
        for name in samples
    )
    sizes = pl.concat_list(entries).list.filter(pl.element().struct["copies"] > 0)
    return table.select(pl.exclude("^(copies|share)_.*$"), sizes.alias(SIZES))


def with_samples(table: pl.DataFrame, samples: Sequence[str]) -> pl.DataFrame:
    """Replace SIZES with two columns for each sample."""
    by_sample = listed_sizes(table.with_row_index("place"), "place").partition_by("sample_id", as_dict=True)
    columns = []
    for sample in samples:
        own = by_sample.get((sample,))
        for name, kind in (("copies", pl.Int64), ("share", pl.Float64)):
            zeros = pl.zeros(table.height, kind, eager=True).alias(f"{name}_{sample}")
            columns.append(zeros if own is None else zeros.scatter(own["place"], own[name]))
    return table.drop(SIZES).hstack(columns)


def _commonest(rows: pl.DataFrame) -> pl.DataFrame:
    """The calls and the junction that most copies of each lineage have. Ties go by the alphabet."""
    rows = rows.drop_nulls("v_call").select("clone_id", *_SHOWN, "copies", *_ANCESTRAL)
    if (lacks := rows["junction"].is_null()).any():  # Such a row speaks only for a lineage that has no other.
        rows = rows.filter(~lacks | ~pl.col("clone_id").is_in(rows["clone_id"].filter(~lacks).implode()))
    is_alone = rows["clone_id"].is_unique()
    pooled = (
        rows.filter(~is_alone)
        .group_by("clone_id", *_SHOWN)
        .agg(pl.sum("copies"), pl.max(*_ANCESTRAL))
        .filter(pl.col("copies") == pl.max("copies").over("clone_id"))
        .sort("clone_id", *_SHOWN, nulls_last=True)
        .unique("clone_id", keep="first")
    )
    return pl.concat([pooled, rows.filter(is_alone)]).drop("copies")


def _isotypes(rows: pl.DataFrame) -> pl.DataFrame:
    seen = rows.select("clone_id", isotypes=pl.col("c_call").str.replace_all(",", "/")).drop_nulls().unique()
    return (
        seen.sort("isotypes")
        .group_by("clone_id")
        .agg("isotypes")
        .with_columns(pl.col("isotypes").list.join(","))
    )
