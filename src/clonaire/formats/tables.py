"""Reading tables of any kind, and writing them as TSV, gzipped TSV or Parquet."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl
import polars.selectors as cs
from xopen import xopen

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source, finished_file
from clonaire.formats.grids import Grid, on_one_line
from clonaire.formats.headers import is_plain
from clonaire.formats.parquet_joins import ParquetJoiner, ParquetPart
from clonaire.formats.scanning import Scanner
from clonaire.runtime.parts import parquet_bytes

TableFormat: TypeAlias = Literal["tsv", "tsv.gz", "parquet"]
ENDINGS: tuple[TableFormat, ...] = ("tsv", "tsv.gz", "parquet")
TableLike: TypeAlias = PathLike | pl.DataFrame
# Text is in pieces, since joining them takes a third as long as making them.
Encoded: TypeAlias = list[bytes] | ParquetPart

_IN_CACHE = 1 << 17  # Text is scanned this many bytes at a time, so that it stays in the processor's cache.


def table_name(table: TableLike) -> str:
    """What to call a table in a message."""
    return "the table" if isinstance(table, pl.DataFrame) else str(table)


def read_table(table: TableLike, needed: Sequence[str] = ()) -> pl.DataFrame:
    """A frame with the needed AIRR columns, whichever tool wrote it. Text stays text, to pass through."""
    return with_needed(Scanner(table).whole(), needed, table_name(table))


def read_grid(source: Source) -> Grid:
    """The cells of a small file, under the names that it gives them."""
    return Scanner(source).grid()


def with_needed(frame: pl.DataFrame, needed: Sequence[str], name: str) -> pl.DataFrame:
    """The frame, unless it lacks a needed column."""
    if missing := [column for column in needed if column not in frame.columns]:
        raise InputError(
            f"{name} has no column named {' or '.join(missing)}. "
            "Give an AIRR table, such as `clonaire annotate` writes."
        )
    return frame


def table_format(path: PathLike) -> TableFormat:
    """The format that an output's suffix asks for."""
    name = Path(path).name.lower()
    if name.endswith((".csv", ".csv.gz", ".xlsx", ".xls", ".json", ".zip")):
        raise UsageError(
            f"{path}: tables are written as .tsv, .tsv.gz or .parquet. Use one of those endings."
        )
    return "parquet" if name.endswith(".parquet") else "tsv.gz" if name.endswith(".gz") else "tsv"


def write_table(frame: pl.DataFrame, path: PathLike) -> None:
    kind = table_format(path)
    parts = frame.iter_slices(1 << 15) if frame.height else [frame]
    write_parts((encode_part(part, kind, header=not number) for number, part in enumerate(parts)), path)


def encode_part(frame: pl.DataFrame, kind: TableFormat, *, header: bool) -> Encoded:
    """Some rows, ready for `write_parts`. This is the slow half of writing, and threads can share it."""
    if kind == "parquet":
        return ParquetPart.of(parquet_bytes(frame))
    if flags := [name for name, dtype in frame.schema.items() if dtype == pl.Boolean]:
        frame = frame.with_columns(pl.col(flags).cast(pl.UInt8).cast(pl.UInt32).cat.to(pl.Enum(["F", "T"])))
    check_plain(frame)
    text = _tsv(frame, header=header)
    # Frames and Parquet may bring tabs and line breaks in cells. Counting is far cheaper than replacing.
    if sum(map(_count_controls, text)) > frame.width * (frame.height + header):
        frame = frame.with_columns(
            on_one_line((cs.string(include_categorical=True) | cs.enum()).cast(pl.String))
        )
        text = _tsv(frame.rename(lambda name: " ".join(name.split())), header=header)
    return [compress(*text)] if kind == "tsv.gz" else text


def check_plain(frame: pl.DataFrame) -> None:
    for name, dtype in frame.schema.items():
        if not is_plain(dtype):
            raise UsageError(f"Text cannot hold {name}, a {dtype}. Drop that column, or write Parquet.")


class _Pieces(list[bytes]):
    """A file that keeps what it is given."""

    def write(self, piece: bytes) -> int:
        self.append(piece)
        return len(piece)

    def flush(self) -> None:
        pass


def _tsv(frame: pl.DataFrame, *, header: bool) -> list[bytes]:
    """A cell that holds a quote mark, as qualities may, is quoted as AIRR's readers expect."""
    pieces: Any = _Pieces()
    frame.write_csv(pieces, separator="\t", quote_style="never", include_header=header)
    if any(b'"' in piece for piece in pieces):
        cells = (cs.string(include_categorical=True) | cs.enum()).cast(pl.String)
        quoted = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
        frame = frame.with_columns(
            pl.when(~cells.str.contains('"', literal=True)).then(cells).otherwise(quoted)
        )
        pieces = _Pieces()
        frame.write_csv(pieces, separator="\t", quote_style="never", include_header=header)
    return list(pieces)


def _count_controls(text: bytes) -> int:
    letters = np.frombuffer(text, np.uint8)
    starts = range(0, letters.size, _IN_CACHE)
    return sum(int(np.count_nonzero(letters[at : at + _IN_CACHE] <= ord("\r"))) for at in starts)


def compress(*pieces: bytes) -> bytes:
    """One gzip member. Members can simply be written one after another."""
    buffer = io.BytesIO()
    with xopen(buffer, "wb", format="gz", compresslevel=1, threads=0) as stream:
        stream.writelines(pieces)
    return buffer.getvalue()


def write_parts(parts: Iterable[Encoded], path: PathLike) -> None:
    with table_writer(path) as write:
        for part in parts:
            write(part)


@contextmanager
def table_writer(path: PathLike) -> Iterator[Callable[[Any], None]]:
    """A function that takes each `Encoded` part in turn. The file appears if the block ends well."""
    with finished_file(path) as stream:
        if table_format(path) != "parquet":
            yield stream.writelines
            return
        joiner = ParquetJoiner(stream)
        yield joiner.add
        joiner.finish()
