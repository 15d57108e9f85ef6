"""Reading our own TSV files, a block at a time and only some of their columns."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import Source
from clonaire.formats.scanning import line_blocks


class Columns(NamedTuple):
    """Names with spaces between them. Nothing is guessed from the cells: a sample may be called 007."""

    texts: str
    numbers: str = ""
    flags: str = ""

    @property
    def names(self) -> list[str]:
        return " ".join(self).split()

    def typed(self, cells: pl.DataFrame) -> pl.DataFrame:
        """From text. A column that is missing is added, empty."""
        lacking = (
            pl.repeat(None, pl.len(), dtype=pl.String).alias(one) for one in self.names if one not in cells
        )
        return cells.with_columns(lacking).with_columns(
            pl.col(self.numbers.split()).cast(pl.Float64, strict=False),
            pl.col(self.flags.split()).str.contains("^(?i:t|true|1|yes)$"),
        )


def header_of(path: Path) -> list[str]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as stream:
        return stream.readline().rstrip("\r\n").split("\t")


def scan(path: Path, names: list[str]) -> Iterator[pl.DataFrame]:
    """Those of the columns that the file has, as text. A file that is missing has no rows."""
    header = header_of(path) if path.is_file() else []
    places = [place for place, name in enumerate(header) if name in set(names)]
    yield pl.DataFrame(schema={header[place]: pl.String for place in places})
    for block in line_blocks(Source(path)) if places else ():
        try:
            schema = dict.fromkeys(header, pl.String)
            yield pl.read_csv(
                block, has_header=False, separator="\t", quote_char=None, schema=schema, columns=places
            )
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{path} is damaged ({cause}). Copy it again, or run again.") from error


def read(path: Path, columns: Columns) -> pl.DataFrame:
    return columns.typed(pl.concat(scan(path, columns.names)))


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A chosen string keeps its whole block alive; a computed one does not."""
    return rows.with_columns(pl.col(pl.String) + "")
