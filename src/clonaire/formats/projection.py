"""A few columns of a table that may be far too large to read whole."""

from collections.abc import Sequence

import polars as pl

from clonaire.formats.dialects import to_airr
from clonaire.formats.files import Source
from clonaire.formats.grids import HEAD_BYTES, find_header
from clonaire.formats.tables import TableLike, read_grid, table_name

_SMALL = 1 << 24  # Bytes. Below this the reader that mends untidy files is quick enough.
_AIRR = {"sequence_id", "sequence", "v_call", "j_call", "junction"}


def read_columns(table: TableLike, wanted: Sequence[str]) -> pl.DataFrame:
    """Those of the wanted AIRR columns that the table has, as text."""
    if isinstance(table, pl.DataFrame):
        cells = table
    else:
        source = Source(table)
        scanned = _scan(source, wanted)
        cells = read_grid(source).cells if scanned is None else scanned
    frame = to_airr(cells, table_name(table))
    return frame.select(pl.col(name).cast(pl.String) for name in wanted if name in frame)


def _scan(source: Source, wanted: Sequence[str]) -> pl.DataFrame | None:
    """None unless the file is large and plain AIRR. The whole reader mends the rest, or names the fault."""
    if source.path.stat().st_size < _SMALL:
        return None
    with source.open() as read:
        head = read(HEAD_BYTES)
    header = find_header(head)
    try:
        if head.startswith(b"PAR1"):
            rows = pl.scan_parquet(source.path, glob=False)
        elif header.separator == "\t" and not header.start and b'\t"' not in head and _ends_well(source):
            rows = pl.scan_csv(source.path, separator="\t", quote_char=None, infer_schema=False, glob=False)
        else:
            return None
        names = rows.collect_schema().names()
        if not _AIRR.issubset(names):
            return None
        cells = rows.select(name for name in wanted if name in names).collect(engine="streaming")
    except (pl.exceptions.PolarsError, OSError):
        return None
    is_joined = (cells["v_call"].cast(pl.String) == "v_call").any()
    return None if is_joined or cells["sequence_id"].has_nulls() else cells


def _ends_well(source: Source) -> bool:
    """Polars would pad a row that was cut short. A gzipped file has a checksum to show that."""
    with source.path.open("rb") as stream:
        is_gzipped = stream.read(2) == b"\x1f\x8b"
        stream.seek(-1, 2)
        return is_gzipped or stream.read(1) == b"\n"
