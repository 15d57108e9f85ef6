"""Tables as TSV, gzipped TSV or Parquet."""

import io
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl
from xopen import xopen

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source, finished_file

TableFormat: TypeAlias = Literal["tsv", "tsv.gz", "parquet"]
TableLike: TypeAlias = PathLike | pl.DataFrame


def table_name(table: TableLike) -> str:
    """What to call a table in a message."""
    return "the table" if isinstance(table, pl.DataFrame) else str(table)


def read_table(table: TableLike, needed: Sequence[str] = ()) -> pl.DataFrame:
    """A frame with the needed columns. TSV cells stay text, so that they pass through unchanged."""
    frame = table if isinstance(table, pl.DataFrame) else _read(Source(table))
    if missing := [column for column in needed if column not in frame.columns]:
        raise InputError(
            f"{table_name(table)} has no column named {' or '.join(missing)}. "
            "Give a tab-separated AIRR table, such as `clonaire annotate` writes."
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


def encode_part(frame: pl.DataFrame, kind: TableFormat, *, header: bool) -> memoryview:
    """Some rows, ready for `write_parts`. This is the slow half of writing, and threads can share it."""
    buffer = io.BytesIO()
    if kind == "parquet":
        frame.write_ipc(buffer, compression="lz4")
        return buffer.getbuffer()
    if flags := [name for name, dtype in frame.schema.items() if dtype == pl.Boolean]:
        frame = frame.with_columns(pl.col(flags).cast(pl.UInt8).cast(pl.UInt32).cat.to(pl.Enum(["F", "T"])))
    frame.write_csv(buffer, separator="\t", quote_style="never", include_header=header)
    return compress(buffer.getbuffer()) if kind == "tsv.gz" else buffer.getbuffer()


def compress(data: bytes | memoryview) -> memoryview:
    """One gzip member. Members can simply be written one after another."""
    buffer = io.BytesIO()
    with xopen(buffer, "wb", format="gz", compresslevel=1, threads=0) as stream:
        stream.write(data)
    return buffer.getbuffer()


def write_parts(parts: Iterable[memoryview], path: PathLike) -> None:
    with finished_file(path) as stream:
        if table_format(path) != "parquet":
            stream.writelines(parts)
            return
        with tempfile.TemporaryDirectory(prefix=".clonaire-", dir=Path(path).parent) as folder:
            files = []
            for number, part in enumerate(parts):
                files.append(Path(folder, f"{number}.arrow"))
                files[-1].write_bytes(part)
            pl.scan_ipc(files, glob=False).sink_parquet(stream, row_group_size=1 << 15)


def _read(source: Source) -> pl.DataFrame:
    with source.open() as read:
        content = read(-1)
    try:
        return pl.read_parquet(content) if content.startswith(b"PAR1") else _parse_text(source.name, content)
    except pl.exceptions.NoDataError as error:
        raise InputError(f"{source.name} is empty. Check that it is the file you meant.") from error
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"{source.name} cannot be read ({cause}). Give it as UTF-8 TSV or Parquet."
        ) from error


def _parse_text(name: str, content: bytes) -> pl.DataFrame:
    # AIRR has no quoting, and qualities hold quote marks; but R quotes every name, the first included.
    quote = '"' if b'"' in content[:4] else None
    cells = pl.read_csv(content, separator="\t", infer_schema=False, quote_char=quote, has_header=False)
    header = [(cell or "").strip() for cell in cells.row(0)]
    if repeated := [column for column, count in Counter(header).items() if count > 1 and column]:
        raise InputError(f"{name}, line 1: two columns are named {repeated[0]}. Rename or remove one.")
    if not content.endswith((b"\n", b"\r")):
        last_line = content[content.rfind(b"\n") + 1 :]
        if last_line.strip() and last_line.count(b"\t") + 1 < len(header):
            raise InputError(f"{name}, line {cells.height}: the file ends inside this row. Copy it again.")
    cells.columns = [column or f"column_{number}" for number, column in enumerate(header, 1)]
    return cells.slice(1).filter(pl.any_horizontal(pl.all().is_not_null()))
