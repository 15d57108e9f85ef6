"""Identity to the germline over IMGT codons 1 to 104, against the closest known allele."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import CODES, N, encode
from clonaire.kernels.arrays import Bytes
from clonaire.nomenclature.loci import ANTIBODY_HEAVY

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
    def indel_lengths(self) -> list[int]:
        runs = groupby((column.read == "-", column.germline == "-") for column in self.columns)
        return [len(list(run)) for gaps, run in runs if any(gaps)]

    @property
    def indels(self) -> int:
        return len(self.indel_lengths)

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
        self._known, self._found = known.alleles("V", ANTIBODY_HEAVY), found
        self._letters = letter_rows(pl.Series([allele.gapped for allele in self._known], dtype=pl.String))

    def is_new(self, name: str) -> bool:
        return all(name not in allele.names for allele in self._known)

    def is_pseudogene(self, name: str) -> bool:
        return self._found.by_name[name].is_pseudogene

    def compare(self, row: Mapping[str, Any]) -> Comparison:
        """`row` is one of our AIRR rows, with a junction."""
        read = _read_columns(row)
        called = self._identity(read, row["v_call"].split(",")[0])
        closest, *ties = self._closest(called)
        likely = dict.fromkeys([called.allele, *re.findall(r"([^,:]+):", row["v_candidates"] or "")])
        rivals = [self._identity(read, name) for name in likely if name != closest]
        return Comparison(
            self._identity(read, closest), ties, [one for one in rivals if one.compared >= called.compared]
        )

    def _identity(self, read: list[tuple[int | None, str]], name: str) -> Identity:
        gapped = self._found.by_name[name].gapped
        columns = (Column(at, base, "-" if at is None else gapped[at : at + 1] or ".") for at, base in read)
        return Identity(name, tuple(columns))

    def _closest(self, called: Identity) -> list[str]:
        """An allele that is shorter than the called one would hide mutations, and a longer one deletions."""
        places = [column.imgt for column in called.columns if column.imgt is not None]
        gaps = np.setdiff1d(np.arange(places[0], places[-1]), places)
        compared = [column for column in called.columns if column.is_compared]
        read = encode("".join(column.read for column in compared))
        germlines = CODES[self._letters[:, [column.imgt or 0 for column in compared]]]
        fits = (germlines != N).all(axis=1) & (self._letters[:, gaps] == ord(".")).all(axis=1)
        mismatches = np.where(fits, (germlines != read).sum(axis=1), read.size)
        best = [self._known[at] for at in np.flatnonzero(fits & (mismatches == mismatches.min()))]
        best.sort(key=lambda allele: (called.allele not in allele.names, allele.rare))
        return [name for allele in best for name in allele.call.split(",")] or [called.allele]


def letter_rows(alignments: pl.Series) -> Bytes:
    """ASCII as [row, column], filled up with dots."""
    width = alignments.str.len_bytes().to_numpy().max(initial=1)
    text = alignments.str.pad_end(int(width), ".").str.join("").cast(pl.Binary).item()
    return np.frombuffer(text, np.uint8).reshape(-1, width)


def _read_columns(row: Mapping[str, Any]) -> list[tuple[int | None, str]]:
    """Each base with its IMGT column, up to the end of codon 104 even if V was trimmed before it."""
    insertions = {int(at): bases for at, bases in re.findall(r"(\d+):(\w+)", row["insertions"] or "")}
    position, end = int(row["v_sequence_start"]), int(row["cdr3_start"])
    columns: list[tuple[int | None, str]] = []
    for at, base in enumerate(row["sequence_alignment"]):
        if base != "." and position < end:
            columns.append((at, base))
            position += base != "-"
            inserted = insertions.pop(position, "") if position < end else ""
            columns += [(None, letter) for letter in inserted]
            position += len(inserted)
    return columns
