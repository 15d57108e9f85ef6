"""Reads whose residues must have the same positions, so that only one of them need be numbered."""

import polars as pl

from clonaire.formats.row import filled

SHAPED_BY = ("v_call", "v_cigar", "j_cigar", "v_identity", "cdr3_aa", "fwr4_aa")


def stand_ins(rows: pl.DataFrame) -> pl.Series:
    """For each row, the row to number in its place. Rows have `sequence_aa`, `locus` and any of SHAPED_BY.

    Reads have one shape if they have one V allele, no gaps, and regions of the same lengths. The least
    mutated stands for them, since mutations are what leads an alignment of proteins astray.
    """
    protein, cdr3, fwr4 = pl.col("sequence_aa"), pl.col("cdr3_aa"), pl.col("fwr4_aa")
    is_plain = protein.str.ends_with(cdr3 + fwr4) & ~(pl.col("v_cigar") + pl.col("j_cigar")).str.contains(
        "[ID]"
    )
    shape = pl.concat_str("v_call", *(part.str.len_bytes() for part in (protein, cdr3, fwr4)), separator=" ")
    keyed = filled(rows, SHAPED_BY).select(
        "locus",
        "sequence_aa",
        row=pl.row_index(),
        shape=pl.when(is_plain).then(shape).otherwise(protein),
        identity=pl.col("v_identity").cast(pl.Float64, strict=False).fill_null(0),
    )
    best_first = keyed.sort("identity", "sequence_aa", descending=True)
    chosen = best_first.select("row", stand_in=pl.col("row").first().over("locus", "shape"))
    return chosen.sort("row")["stand_in"]
