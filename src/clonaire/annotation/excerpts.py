"""The columns that only repeat parts of others. They are half of a table's text, so no store keeps them."""

import polars as pl

from clonaire.germlines.reference import MAX_D_LENGTH

_REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
_MASK = "germline_alignment_d_mask"


def _part(name: str, start: pl.Expr | int, end: pl.Expr) -> pl.Expr:
    """Bytes are cut at once, where Polars would count the letters of text."""
    return pl.when(end > start).then(pl.col(name).cast(pl.Binary).bin.slice(start, (end - start).clip(0)))


def _excerpts() -> dict[str, pl.Expr]:
    parts = {name: _part("sequence", pl.col(f"{name}_start") - 1, pl.col(f"{name}_end")) for name in _REGIONS}
    for segment in "vdj":
        start, end = pl.col(f"{segment}_alignment_start") - 1, pl.col(f"{segment}_alignment_end")
        for whole in ("sequence_alignment", "germline_alignment"):
            parts[f"{segment}_{whole}"] = _part(whole, start, end)
            parts[f"{segment}_{whole}_aa"] = _part(f"{whole}_aa", (start + 2) // 3, end // 3)
    germline, start, end = (
        pl.col("germline_alignment"),
        pl.col("d_alignment_start") - 1,
        pl.col("d_alignment_end"),
    )
    before, after = germline.cast(pl.Binary).bin.head(start), germline.cast(pl.Binary).bin.slice(end)
    masked = pl.concat_str(
        before.cast(pl.String), pl.lit("N" * MAX_D_LENGTH).str.head(end - start), after.cast(pl.String)
    )
    return {name: part.cast(pl.String) for name, part in parts.items()} | {_MASK: masked.fill_null(germline)}


EXCERPTS = _excerpts()


def with_excerpts(table: pl.DataFrame) -> pl.DataFrame:
    return table.lazy().with_columns(**EXCERPTS).collect(engine="in-memory")  # Streaming is slower for this.


def placeholder(name: str, height: int) -> pl.Series:
    """It holds the place of a column, such as one of the EXCERPTS."""
    return pl.Series(name, dtype=pl.String).clear(height)
