"""The cell and the chain of each row."""

import polars as pl

from clonaire.formats.values import text_cells
from clonaire.nomenclature.call_text import first_locus
from clonaire.nomenclature.loci import LOCI


def cell_numbers(table: pl.DataFrame) -> pl.Series:
    """A number for each row that has a `cell_id`. Barcodes recur in other samples, as other cells."""
    if "cell_id" not in table:
        return pl.repeat(None, table.height, dtype=pl.UInt32, eager=True)
    ids = text_cells(table["cell_id"])
    keys = table.select(*(name for name in ("subject_id", "sample_id") if name in table), ids)
    return keys.to_struct().rank("dense").set(ids.is_null(), None)


def with_partners(table: pl.DataFrame, is_chosen: pl.Series, is_fit: pl.Series) -> pl.Series:
    """The chosen rows, and the other antibody chains of their cells that are fit."""
    cells = cell_numbers(table)
    is_partner = cells.is_in(cells.filter(is_chosen).drop_nulls().implode()).fill_null(False)
    if "v_call" in table:
        is_partner &= loci(table).is_in(LOCI).fill_null(False)
    return is_chosen | (is_partner & is_fit)


def loci(table: pl.DataFrame) -> pl.Series:
    """The V gene's name tells the locus where the table does not."""
    named = first_locus(table["v_call"])
    return (text_cells(table["locus"]).fill_null(named) if "locus" in table else named).alias("locus")
