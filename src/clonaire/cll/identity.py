"""Identity to the germline over IMGT codons 1 to 104, against the closest known allele."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clonaire.arrays import Bytes
from clonaire.germlines.reference import Reference
from clonaire.sequences.alphabet import CODES, N

_BASES = frozenset("ACGT")


class Column(NamedTuple):
    imgt: int | None  # From 0. None for an inserted base.
    read: str
    germline: str

    @property
    def is_compared(self) -> bool:
        return self.read in _BASES and self.germline in _BASES

    @property
    def is_mismatch(self) -> bool:
        return self.is_compared and self.read != self.germline


@dataclass(frozen=True)
class Identity:
    allele: str
    columns: tuple[Column, ...]

    @property
    def compared(self) -> int:
        return sum(column.is_compared for column in self.columns)

    @property
    def mismatches(self) -> int:
        return sum(column.is_mismatch for column in self.columns)

    @property
    def indels(self) -> int:
        runs = groupby((column.read == "-", column.germline == "-") for column in self.columns)
        return sum(any(gaps) for gaps, _ in runs)

    @property
    def matches(self) -> int:
        """An insertion or deletion of any length costs one."""
        return self.compared - self.mismatches - self.indels

    @property
    def percent(self) -> float:
        return round(100 * self.matches / max(self.compared, 1), 2)

    @property
    def percent_without_indels(self) -> float:
        return round(100 * (self.matches + self.indels) / max(self.compared, 1), 2)


class Comparison(NamedTuple):
    closest: Identity
    ties: list[str]  # Other known alleles that are as close.
    rivals: list[Identity]  # The other alleles that annotation finds likely, new ones included.


class Alleles:
    """The heavy V alleles of the reference, and those that the run has `found` besides."""

    def __init__(self, known: Reference, found: Reference) -> None:
        self._known, self._found = known.alleles("V", "IGH"), found
        self._letters = letter_rows(pl.Series([allele.gapped for allele in self._known], dtype=pl.String))

    def is_new(self, name: str) -> bool:
        return all(name not in allele.names for allele in self._known)

    def compare(self, row: Mapping[str, Any]) -> Comparison:
        """`row` is one of our AIRR rows, with a junction."""
        called = Identity(row["v_call"].split(",")[0], _columns(row))
        closest, *ties = self._closest(called)
        names = dict.fromkeys([called.allele, *re.findall(r"([^,:]+):", row["v_candidates"] or "")])
        rivals = [self._against(name, called) for name in names if name != closest]
        return Comparison(
            self._against(closest, called), ties, [one for one in rivals if one.compared >= called.compared]
        )

    def _closest(self, called: Identity) -> list[str]:
        """Only alleles that have every compared base take part: a shorter one would hide mutations."""
        compared = [column for column in called.columns if column.is_compared]
        read = CODES[[ord(column.read) for column in compared]]
        germlines = CODES[self._letters[:, [column.imgt or 0 for column in compared]]]
        is_whole = (germlines != N).all(axis=1)
        mismatches = np.where(is_whole, (germlines != read).sum(axis=1), read.size)
        best = [self._known[at] for at in np.flatnonzero(is_whole & (mismatches == mismatches.min()))]
        best.sort(key=lambda allele: called.allele not in allele.names)
        return [name for allele in best for name in allele.names] or [called.allele]

    def _against(self, name: str, called: Identity) -> Identity:
        if name == called.allele:
            return called
        gapped = self._found.by_name[name].gapped
        columns = (
            Column(at, read, gapped[at : at + 1] or "N") if at is not None and base in _BASES else column
            for column in called.columns
            for at, read, base in [column]
        )
        return Identity(name, tuple(columns))


def letter_rows(alignments: pl.Series) -> Bytes:
    """ASCII as [row, column], filled up with dots."""
    width = alignments.str.len_bytes().to_numpy().max(initial=1)
    text = alignments.str.pad_end(int(width), ".").str.join("").cast(pl.Binary).item()
    return np.frombuffer(text, np.uint8).reshape(-1, width)


def _columns(row: Mapping[str, Any]) -> tuple[Column, ...]:
    """From the read's first base of V to the end of FWR3, with the insertions put back."""
    insertions = {int(at): bases for at, bases in re.findall(r"(\d+):(\w+)", row["insertions"] or "")}
    position, end, columns = int(row["v_sequence_start"]), int(row["cdr3_start"]), []
    for at, (read, base) in enumerate(zip(row["sequence_alignment"], row["germline_alignment"], strict=True)):
        if position >= end:
            break
        if read == ".":
            continue
        columns.append(Column(at, read, base))
        position += read != "-"
        if position < end and (inserted := insertions.pop(position, "")):
            columns += [Column(None, letter, "-") for letter in inserted]
            position += len(inserted)
    return tuple(columns)
