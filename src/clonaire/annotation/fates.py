"""Where the reads went."""

from collections.abc import Iterable

import polars as pl

from clonaire.annotation.incomplete import INCOMPLETE
from clonaire.annotation.layout import FAILURES
from clonaire.formats.row import regular

FATES = ("productive", "not productive", *FAILURES[1:], *INCOMPLETE)
# Of rows that came with calls and without a sequence.
UNUSABLE, UNSTATED = "no usable calls", "productive not stated"


def fate() -> pl.Expr:
    """Every read has exactly one."""
    return pl.coalesce("failure", pl.when("productive").then(pl.lit(FATES[0])).otherwise(pl.lit(FATES[1])))


def count_fates(table: pl.DataFrame) -> pl.DataFrame:
    """Count the reads that met each fate. A row counts for all the reads that it stands for."""
    return table.select(fate=fate(), reads=regular(table)["reads"]).group_by("fate").sum()


def add_fates(counts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The totals, in the order of FATES and with none left out."""
    zeros = pl.DataFrame({"fate": FATES, "reads": 0}, {"fate": pl.String, "reads": pl.Int64})
    return pl.concat([zeros, *counts]).group_by("fate", maintain_order=True).sum()
