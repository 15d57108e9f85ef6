"""The few columns of every row that the summaries are made from."""

import polars as pl

from clonaire.annotation.fates import UNSTATED, UNUSABLE, fate
from clonaire.clonality.genealogy.chains import content_keys
from clonaire.clonality.genealogy.lone import lone_junctions
from clonaire.clonality.grouping.likelihood.called import from_calls
from clonaire.clonality.grouping.roles import cell_columns
from clonaire.clonality.grouping.shared_calls import PLACEMENTS
from clonaire.formats.reads import clean_sequences
from clonaire.formats.values import says_yes, text_cells
from clonaire.germlines.reference import Reference
from clonaire.nomenclature.call_text import first_locus, joined_alleles
from clonaire.study.intake import READS

_CALLS = ("v_call", "d_call", "j_call")
_TEXT = (
    "sequence_id",
    "cell_id",
    "sample_id",
    "subject_id",
    "locus",
    *_CALLS,
    "c_call",
    "junction",
    "junction_aa",
)
_PROBABILITIES = ("v_probability", "d_probability", "j_probability")
_OURS: dict[str, type[pl.DataType]] = {  # Null for rows that we did not annotate.
    **dict.fromkeys((*_PROBABILITIES, "mutation"), pl.Float64),
    **dict.fromkeys((*PLACEMENTS, "sequence", "ancestor_junction"), pl.String),
    "key": pl.UInt64,
}


def digest_annotated(table: pl.DataFrame) -> pl.DataFrame:
    ours = table.select(*_PROBABILITIES, *PLACEMENTS, "sequence", mutation=1 - pl.col("v_identity"))
    ours = ours.with_columns(content_keys(table["sequence"]), lone_junctions(table))
    return _common(table).hstack(ours.select(pl.col(name).cast(kind) for name, kind in _OURS.items()))


def use_calls(rows: pl.DataFrame, reference: Reference) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Rows with calls and junctions alone, with a `failure` if they cannot be grouped, and their digest."""
    given = rows["junction"] if "junction" in rows else rows["sequence"]
    junctions = clean_sequences(text_cells(given), f"Sample {rows['sample_id'].first()!s}").alias("junction")
    found = from_calls(rows.select("v_call", "j_call", junctions), reference)
    table = rows.with_columns(failure=pl.when(pl.Series(found.length == 0)).then(pl.lit(UNUSABLE)))
    is_unstated = pl.col("productive").is_null() & table["failure"].is_null()
    return table, _common(table).with_columns(
        *(pl.lit(None, kind).alias(name) for name, kind in _OURS.items()),
        *(joined_alleles(table[name]).alias(name) for name in _CALLS if name in table),
        junctions,
        locus=first_locus(table["v_call"]),
        fate=pl.when(is_unstated).then(pl.lit(UNSTATED)).otherwise("fate"),
    )


def _common(table: pl.DataFrame) -> pl.DataFrame:
    def column(name: str) -> pl.Expr:
        return pl.col(name) if name in table else pl.lit(None).alias(name)

    productive = says_yes(column("productive"))
    rows = table.with_columns(productive=productive).select(
        *(column(name).cast(pl.String) for name in _TEXT),
        "productive",
        timepoint=text_cells(table["timepoint"]) if "timepoint" in table else pl.lit(None, pl.String),
        fate=fate(),
        reads=READS,
        copies=column("duplicate_count").cast(pl.Int64).fill_null(1),
    )
    return rows.with_columns(*cell_columns(table)) if "cell_id" in table else rows
