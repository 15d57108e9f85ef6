"""One read beside its germline, a row for each column of the alignment."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.kernels.jit import Record

_REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
_FWR4_CODON = 118
ALIGNMENT = pl.Schema(
    {
        "at": pl.Int64,  # In the frame; null for an inserted base.
        "position": pl.Int64,
        "imgt_codon": pl.String,
        "imgt_base": pl.Int64,
        "region": pl.String,
        "segment": pl.String,
        "read": pl.String,
        "germline": pl.String,
    }
)


def align_read(row: Mapping[str, Any], frame: Record, path: Record, index: Index) -> pl.DataFrame:
    """`row` is the read's row in the AIRR table, whose alignments lack the insertions."""
    return pl.DataFrame(list(_columns(row, frame, path, index)), ALIGNMENT, orient="row")


def cdr3_codon(codon: int, length: int) -> str:
    """IMGT numbers a CDR3 from both ends, with gaps or extra codons at the top of the loop."""
    from_end = length - 1 - codon
    if codon <= from_end:
        return str(105 + codon) if codon <= 6 else f"111.{codon - 6}"
    return str(117 - from_end) if from_end <= 5 else f"112.{from_end - 5}"


def _columns(row: Mapping[str, Any], frame: Record, path: Record, index: Index) -> Iterator[tuple[Any, ...]]:
    columns, origin, read = index.v.column[path.v].tolist(), frame.origin.tolist(), row["sequence"]
    for at in range(path.v_start, path.j_end):
        is_v, segment = at < path.v_end, _segment(at, path)
        column = columns[at] if is_v else columns[path.v_end - 1] + 1 + at - path.v_end
        first, *inserted = [*range(origin[at] + 1, origin[at + 1] + 1)] or [None]
        numbers = _codon(at, columns, row, frame), column + 1 if is_v else None
        letters = read[first - 1] if first else "-", row["germline_alignment"][column]
        yield at, first, *numbers, _region(origin[at] + 1, row), segment, *letters
        for position in inserted:
            yield None, position, None, None, _region(position, row), segment, read[position - 1], "-"


def _segment(at: int, path: Record) -> str:
    ends = {"V": path.v_end, "N1" if path.d >= 0 else "N": path.d_start, "D": path.d_end, "N2": path.j_start}
    return next((name for name, end in ends.items() if at < end), "J")


def _region(position: int, row: Mapping[str, Any]) -> str | None:
    for name in _REGIONS:
        if row[f"{name}_start"] and row[f"{name}_start"] <= position <= row[f"{name}_end"]:
            return name.upper()
    return None


def _codon(at: int, columns: list[int], row: Mapping[str, Any], frame: Record) -> str | None:
    """The codons of a CDR3 have no numbers unless it is whole and in frame."""
    if at < ANCHOR + 3:
        return str(columns[at] // 3 + 1)
    if row["j_call"] and at >= frame.j_anchor:
        return str(_FWR4_CODON + (at - frame.j_anchor) // 3)
    length, spare = divmod(frame.j_anchor - ANCHOR - 3, 3)
    return cdr3_codon((at - ANCHOR - 3) // 3, length) if row["junction"] and not spare else None
