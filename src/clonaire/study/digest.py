"""The few columns of every row that stay in memory until the summaries are made."""

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.fates import fate
from clonaire.formats.calls import first_locus, joined_alleles
from clonaire.formats.cells import text_cells
from clonaire.formats.reads import clean_sequences
from clonaire.genealogy.chains import content_keys
from clonaire.genealogy.lone import lone_junctions
from clonaire.grouping.cells import cell_columns
from clonaire.grouping.likelihood.called import from_calls
from clonaire.grouping.likelihood.method import Evidence
from clonaire.grouping.shared_calls import PLACEMENTS
from clonaire.study.intake import READS

UNUSABLE = "no usable calls"
_TEXT = (
    "sample_id",
    "subject_id",
    "locus",
    "v_call",
    "d_call",
    "j_call",
    "c_call",
    "junction",
    "junction_aa",
)
_OURS: dict[str, type[pl.DataType]] = {  # Null for rows that we did not annotate.
    **dict.fromkeys(("v_probability", "d_probability", "j_probability"), pl.Float64),
    **dict.fromkeys((*PLACEMENTS, "ancestor_junction"), pl.String),
    "key": pl.UInt64,
}


def digest(table: pl.DataFrame, *, is_ours: bool) -> pl.DataFrame:
    """Of an annotated batch, or of one from `use_calls`."""

    def column(name: str) -> pl.Expr:
        return pl.col(name) if name in table else pl.lit(None).alias(name)

    productive = column("productive").cast(pl.String).str.to_uppercase().str.starts_with("T")
    rows = table.with_columns(productive=productive).select(
        *(column(name).cast(pl.String) for name in _TEXT),
        "productive",
        fate=fate(),
        reads=READS,
        copies=column("duplicate_count").cast(pl.Int64).fill_null(1),
        mutation=1 - pl.col("v_identity") if is_ours else pl.lit(None, pl.Float64),
    )
    if "cell_id" in table:
        rows = rows.hstack(cell_columns(table).drop(_TEXT, strict=False))
    if is_ours:
        ours = table.select(column(name).cast(kind) for name, kind in _OURS.items())
        return rows.hstack(ours.with_columns(content_keys(table["sequence"]), lone_junctions(table)))
    rows = rows.with_columns(pl.lit(None, kind).alias(name) for name, kind in _OURS.items())
    calls = (joined_alleles(rows[name]).alias(name) for name in ("v_call", "d_call", "j_call"))
    return rows.with_columns(*calls, pl.col("junction").str.to_uppercase(), locus=first_locus(rows["v_call"]))


def use_calls(rows: pl.DataFrame, annotator: Annotator) -> tuple[pl.DataFrame, Evidence]:
    """Rows with calls and junctions alone pass through, and say in `failure` if they cannot be grouped."""
    given = rows["junction"] if "junction" in rows else rows["sequence"]
    junctions = clean_sequences(text_cells(given), f"Sample {rows['sample_id'].first()!s}")
    found = from_calls(rows.select("v_call", "j_call", junction=junctions), annotator.reference)
    return rows.with_columns(failure=pl.when(pl.Series(found.length == 0)).then(pl.lit(UNUSABLE))), found
