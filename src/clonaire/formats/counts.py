"""Counts in the headers of reads, as pRESTO, USEARCH, VSEARCH and MIGEC write them."""

from collections.abc import Iterable

import polars as pl

_NUMBERS = r"(\d{1,15}(?:,\d{1,15})*)(?:[|;\s]|$)"
_TAGS = {
    "duplicate_count": r"(?:[|;\s]DUPCOUNT=|;size=)",
    "consensus_count": r"(?:[|;\s]CONSCOUNT=|\bUMI:[ACGTN]+:)",
    "umi_count": r"[|;\s]UMICOUNT=",
}


def counts_in(headers: pl.Series) -> list[str]:
    """The columns that at least one header gives a count for."""
    if not headers.str.contains_any(["count=", ";size=", "umi:"], ascii_case_insensitive=True).any():
        return []
    return [column for column, tag in _TAGS.items() if headers.str.contains(f"(?i){tag}{_NUMBERS}").any()]


def header_counts(headers: pl.Series, columns: Iterable[str]) -> list[pl.Series]:
    """Null where a header has none. pRESTO lists a count for each mate, and the lower one holds for both."""
    cells = {column: headers.str.extract(f"(?i){_TAGS[column]}{_NUMBERS}") for column in columns}
    return [
        cell.str.split(",").cast(pl.List(pl.Int64)).list.min().alias(name) for name, cell in cells.items()
    ]
