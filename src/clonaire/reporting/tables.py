"""Reading our own TSV files, a block at a time and only some of their columns."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.scanning import parse_block
from clonaire.formats.values import says_yes

BLOCK_BYTES, _BLOCKS_IN_A_BATCH = 1 << 23, 5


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
        return filled(cells, self.names).with_columns(
            pl.col(self.numbers.split()).cast(pl.Float64, strict=False),
            says_yes(pl.col(self.flags.split())),
        )


def filled(cells: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """With an empty column for each name that is missing."""
    present, blank = set(cells.columns), pl.repeat(None, cells.height, dtype=pl.String, eager=True)
    return cells.hstack([blank.alias(name) for name in dict.fromkeys(names) if name not in present])


def header_of(path: Path) -> list[str]:
    with path.open(encoding="utf-8", errors="replace", newline="\n") as stream:
        return stream.readline().rstrip("\r\n").split("\t")


def scan(path: Path, names: Collection[str]) -> Iterator[pl.DataFrame]:
    """Those of the columns that the file has, as text, in one batch or more. A missing file has no rows."""
    header = header_of(path) if path.is_file() else []
    kept = [name for name in header if name in names]
    parts = [pl.DataFrame(schema=dict.fromkeys(kept, pl.String))]
    for block in _blocks(path) if kept else ():
        if len(parts) > _BLOCKS_IN_A_BATCH:
            yield pl.concat(parts)
            del parts[1:]
        try:
            parts.append(parse_block(block, header, kept))
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{path} is damaged ({cause}). Copy it again, or run again.") from error
    yield pl.concat(parts)


def _blocks(path: Path) -> Iterator[bytes]:
    """Whole lines, after the header. A plain file lets us find a block's end first, and copy it only once."""
    with path.open("rb") as stream:
        start, size = len(stream.readline()), path.stat().st_size
        while start < size:
            stream.seek(start + BLOCK_BYTES)
            end = min(start + BLOCK_BYTES + len(stream.readline()), size)
            stream.seek(start)
            yield stream.read(end - start)
            start = end


def read(path: Path, columns: Columns) -> pl.DataFrame:
    if not path.is_file():  # Most runs lack some tables, and this is quicker.
        kinds = zip(columns, (pl.String, pl.Float64, pl.Boolean), strict=True)
        return pl.DataFrame(schema={name: kind for names, kind in kinds for name in names.split()})
    return columns.typed(pl.concat(scan(path, columns.names)))


def detached(rows: pl.DataFrame) -> pl.DataFrame:
    """A chosen string keeps its whole block alive; a computed one does not."""
    return rows.with_columns(pl.col(pl.String) + "")
