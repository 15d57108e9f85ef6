"""The columns that a page takes from a table, and their types there."""

from typing import NamedTuple

import polars as pl

from clonaire.formats.row import filled, truth


class Columns(NamedTuple):
    """Names with spaces between them. Nothing is guessed from the cells: a sample may be called 007."""

    texts: str
    numbers: str = ""
    flags: str = ""

    @property
    def names(self) -> list[str]:
        return " ".join(self).split()

    def typed(self, table: pl.DataFrame) -> pl.DataFrame:
        """From text or from any type. A column that is missing is added, empty."""
        table = filled(table, self.names)
        return table.with_columns(
            pl.col(self.texts.split()).cast(pl.String),
            pl.col(self.numbers.split()).cast(pl.Float64, strict=False),
            *(truth(table[name]) for name in self.flags.split()),
        )

    def of(self, table: pl.DataFrame) -> pl.DataFrame:
        """These columns alone."""
        return self.typed(table)[self.names]
