"""A sample's largest heavy-chain lineages, each with the one sequence that stands for it."""

from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
import polars as pl

from clonaire.cll.identity import Alleles, Comparison, Identity, letter_rows
from clonaire.cll.settings import Settings
from clonaire.formats.flags import CHIMERA, FLAGS, has_flag
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.nomenclature.names import gene_of

COLUMNS = (
    *("sample_id", "subject_id", "clone_id", "sequence_id", "sequence", "sequence_alignment"),
    *("v_call", "d_call", "j_call", "v_candidates", "v_sequence_start", "cdr3_start", "insertions"),
    *("productive", "vj_in_frame", "stop_codon", "v_frameshift", "j_frameshift"),
    *("junction", "junction_aa", "fwr4_aa", "cdr3_end", FLAGS),
)
LISTED = 5
_CALLS = np.frombuffer(b"ACGT-", np.uint8)
_LEAST_COVER = 0.1  # Of a lineage's copies, for a column to have a consensus.
_CAUSES = {
    ("vj_in_frame", "F"): "junction out of frame",
    ("v_frameshift", "T"): "frameshift in V",
    ("j_frameshift", "T"): "frameshift in J",
    ("stop_codon", "T"): "stop codon",
}


@dataclass(frozen=True)
class Rearrangement:
    row: dict[str, Any]  # Of `rearrangements.tsv`, as text.
    comparison: Comparison
    percent: float  # The lineage's share of the sample.
    sequence_percent: float  # The share of the sequences that are within `merge_bases` of this one.

    @property
    def identity(self) -> Identity:
        return self.comparison.closest

    @property
    def is_productive(self) -> bool:
        return bool(self.row["productive"] == "T")

    @property
    def defects(self) -> list[str]:
        return [cause for (column, value), cause in _CAUSES.items() if self.row[column] == value]

    def has_flag(self, flag: str) -> bool:
        return flag in (self.row[FLAGS] or "")

    def genes(self, segment: str) -> set[str]:
        return {gene_of(name) for name in (self.row[f"{segment}_call"] or "").split(",")}


def largest(
    rows: pl.LazyFrame, least_percent: float, alleles: Alleles, settings: Settings
) -> list[Rearrangement]:
    """All lineages of `least_percent` or more, and enough others to fill the list; the largest first.

    `rows` are those of one sample, with `COLUMNS`, `copies` and a distinct `row`.
    """
    sizes = (
        rows.group_by("clone_id")
        .agg(pl.sum("copies"), pl.min("junction"))
        .sort("copies", "junction", "clone_id", descending=True)
        .collect()
    )
    total = max(int(sizes["copies"].sum()), 1)
    count = (100 * sizes["copies"] / total >= least_percent).sum() + LISTED
    found: list[Rearrangement] = []
    for clone_id, copies, _ in sizes.head(int(count)).rows():
        row, near = _representative(rows.filter(clone_id=clone_id), settings.merge_bases)
        new = Rearrangement(row, alleles.compare(row), 100 * copies / total, 100 * near / total)
        _add(found, new, settings.merge_bases)
    return sorted(found, key=lambda one: -one.percent)


def is_within(first: str, second: str, edits: int) -> bool:
    """Whether so many substitutions, insertions and deletions of a base turn one into the other."""
    shared = sum(takewhile(bool, map(eq, first, second)))
    first, second = first[shared:], second[shared:]
    if not (first and second and edits):
        return max(len(first), len(second)) <= edits
    return any(is_within(first[a:], second[b:], edits - 1) for a, b in ((1, 1), (1, 0), (0, 1)))


def _add(found: list[Rearrangement], new: Rearrangement, edits: int) -> None:
    """A recurring indel error in the junction makes a lineage of its own, which would pass for an allele."""
    for at, old in enumerate(found):
        if is_within(old.row["sequence_alignment"], new.row["sequence_alignment"], edits):
            shares = old.percent + new.percent, old.sequence_percent + new.sequence_percent
            found[at] = replace(old, percent=shares[0], sequence_percent=shares[1])
            return
    found.append(new)


def _representative(lineage: pl.LazyFrame, edits: int) -> tuple[dict[str, Any], int]:
    """The row closest to the consensus, and the copies within `edits` of it.

    The commonest sequence would not do: short reads repeat most, and in a varied lineage none may repeat.
    """
    # Where most of a lineage is flagged, the rest would be no fair picture of it. It then gets no status.
    is_chimera = has_flag(CHIMERA)
    lineage = lineage.filter(is_chimera == (2 * (pl.col("copies") * is_chimera).sum() > pl.sum("copies")))
    members = lineage.select("row", "copies", "sequence_alignment").collect()
    letters, copies = letter_rows(members["sequence_alignment"]), members["copies"].to_numpy()
    consensus = _consensus(letters, copies)
    distances = ((letters != consensus) & (consensus > 0)).sum(axis=1)
    nearest = lineage.filter(
        pl.col("row").is_in(members["row"].filter(distances == distances.min()).implode())
    )
    # Insertions are not in the alignments, so they are put to the vote here.
    votes = pl.sum("copies").over("insertions")
    row = nearest.top_k(1, by=[votes, "copies", "productive", "sequence"]).collect().row(0, named=True)
    chosen = letters[members["row"].index_of(row["row"])]
    is_call = np.isin(np.arange(256), _CALLS)
    differences = ((letters != chosen) & is_call[letters] & is_call[chosen]).sum(axis=1)
    return row, int(copies[differences <= edits].sum())


def _consensus(letters: Bytes, copies: Ints) -> Bytes:
    """Zero where too few reads have a base."""
    votes = np.array([np.bincount(column, copies, 256)[_CALLS] for column in letters.T])
    return np.where(votes.sum(axis=1) >= _LEAST_COVER * copies.sum(), _CALLS[votes.argmax(axis=1)], 0)
