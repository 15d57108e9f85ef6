"""The column `flags`, which says why a row should not be taken at face value."""

import polars as pl

FLAGS = "flags"
CHIMERA, CONTAMINATION = "chimera", "contamination"
LOST_ANCHOR, PARTLY_ALIGNED, PSEUDOGENE = "lost anchor", "partly aligned", "pseudogene"
OTHER_SPECIES = "other species"
_SEPARATOR = "; "


def has_flag(*flags: str) -> pl.Expr:
    """Whether a row has any of these flags."""
    return pl.col(FLAGS).str.contains_any(list(flags)).fill_null(False)


def flagged(rows: pl.DataFrame, *flags: str) -> pl.Series:
    """The same for any table, whose column may be missing or have no text."""
    cells = rows.get_column(FLAGS, default=pl.repeat(None, rows.height, eager=True))
    return cells.cast(pl.String).to_frame(FLAGS).select(has_flag(*flags)).to_series()


def flags_where(conditions: dict[str, pl.Expr], earlier: pl.Expr | None = None) -> pl.Expr:
    """The column, with each flag on the rows that meet its condition, after any `earlier` flags."""
    raised = [pl.when(condition).then(pl.lit(flag)) for flag, condition in conditions.items()]
    cells = raised if earlier is None else [earlier, *raised]
    return pl.concat_str(cells, separator=_SEPARATOR, ignore_nulls=True).replace("", None).alias(FLAGS)
