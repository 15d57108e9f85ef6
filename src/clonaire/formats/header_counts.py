"""Counts in the headers of reads, as pRESTO, USEARCH, VSEARCH and MIGEC write them."""

from collections.abc import Iterable

import polars as pl

_END = r"(?:[|;\s]|$)"
_NUMBERS = r"(\d{1,15}(?:,\d{1,15})*)" + _END
_PATTERNS = {
    "duplicate_count": [r"(?i)(?:[|;\s]DUPCOUNT=|;size=)" + _NUMBERS],
    # In raw reads MIGEC puts the UMI's qualities there, which can be digits too, but are more.
    "consensus_count": [r"(?i)[|;\s]CONSCOUNT=" + _NUMBERS, r"\bUMI:[ACGTN]+:(\d{1,7})" + _END],
    "umi_count": [r"(?i)[|;\s]UMICOUNT=" + _NUMBERS],
}


def counts_in(headers: pl.Series) -> list[str]:
    """The columns that at least one header gives a count for."""
    if not headers.str.contains_any(["count=", ";size=", "umi:"], ascii_case_insensitive=True).any():
        return []
    return [
        name for name, forms in _PATTERNS.items() if any(headers.str.contains(form).any() for form in forms)
    ]


def header_counts(headers: pl.Series, columns: Iterable[str]) -> list[pl.Series]:
    """Null where a header has none. pRESTO lists a count for each mate, and the lower one holds for both."""
    cells = {name: pl.coalesce(headers.str.extract(form) for form in _PATTERNS[name]) for name in columns}
    lists = [cell.str.split(",").cast(pl.List(pl.Int64)).alias(name) for name, cell in cells.items()]
    return [pl.select(counts.list.min()).to_series() for counts in lists]


def molecules(headers: pl.Series, columns: list[str]) -> list[pl.Series]:
    """A `umi_count` of 1 where the only kind of count is that of a consensus, which is one molecule."""
    if columns != ["consensus_count"]:
        return []
    return [header_counts(headers, columns)[0].clip(1, 1).alias("umi_count")]
