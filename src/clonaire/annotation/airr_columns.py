"""The AIRR Rearrangement columns of a batch of annotated reads. docs/columns.md describes each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import Calls
from clonaire.annotation.earlier import over_earlier
from clonaire.annotation.index import constant_genes
from clonaire.annotation.layout import ANCHOR, FAILURES, FRAME_WIDTH
from clonaire.annotation.text_kernels import (
    compare_alignments,
    find_in_reads,
    orient,
    write_alignments,
    write_calls,
    write_candidates,
    write_cigars,
    write_insertions,
)
from clonaire.germlines.reference import Allele
from clonaire.kernels.alphabet import COMPLEMENTS
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import (
    Packed,
    allocate,
    cut,
    masked_series,
    pack,
    pack_list,
    to_series,
    translate,
)
from clonaire.nomenclature.loci import LOCI

_REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3")
_LONGEST_CIGAR = 4 * FRAME_WIDTH
_FIRST_COLUMNS = (
    *("sequence_id", "sequence", "rev_comp", "productive", "locus"),
    *("v_call", "d_call", "j_call", "c_call", "junction", "junction_aa"),
    *("v_probability", "d_probability", "j_probability", "failure"),
)


class Placed(NamedTuple):
    """The calls for a batch, and its columns of placements."""

    calls: Calls
    columns: Sequence[pl.Series]


def rearrangements(
    reads: pl.DataFrame, sequences: Packed, frames: Records, placed: Placed, annotator: Annotator
) -> pl.DataFrame:
    """One row for each read. `sequences` is its `sequence` column, packed; other columns pass through."""
    batch = _Batch(sequences, frames, placed.calls, annotator)
    columns = over_earlier(reads, {column.name: column for column in (*placed.columns, *batch.columns())})
    if reads.schema.get("quality") == pl.String and reads["quality"].count():
        columns["quality"] = _oriented_qualities(reads["quality"], sequences, frames)
    return pl.DataFrame([*(columns.pop(name) for name in _FIRST_COLUMNS), *columns.values()])


def support_column(name: str, rankings: Records, labels: Packed) -> pl.Series:
    """`label:support,...`, best first."""
    return _written(name, rankings.size, _room_for(rankings, labels), write_candidates, rankings, labels)


def _room_for(rankings: Records, labels: Packed) -> int:
    return int(rankings.listed.sum() * (np.diff(labels.offsets).max(initial=0) + len(":0.000,")))


def _oriented_qualities(cells: pl.Series, sequences: Packed, frames: Records) -> pl.Series:
    """Only a cell with one character for each base holds qualities. Any other is the user's own."""
    given = pack(cells)
    is_turned = frames.reversed & (np.diff(given.offsets) == np.diff(sequences.offsets))
    if given.data.max(initial=0) > 127:
        is_turned &= cells.str.contains(r"^[!-~]*$").fill_null(False).to_numpy()
    return to_series(_oriented(given, is_turned, np.arange(256, dtype=np.uint8)), cells.name)


def _oriented(given: Packed, is_turned: Flags, complements: Any) -> Packed:
    oriented = Packed(np.empty_like(given.data), given.offsets)
    orient(given, np.ascontiguousarray(is_turned), complements, oriented)
    return oriented


def _written(name: str, rows: int, capacity: int, write: Callable[..., None], *arguments: Any) -> pl.Series:
    """The column that a kernel writes, cell after cell, into at most so many bytes."""
    cells = Packed(np.empty(capacity + 1, np.uint8), np.zeros(rows + 1, np.int64))
    write(*arguments, cells)
    return to_series(Packed(cells.data[: cells.offsets[-1]].copy(), cells.offsets), name)


class _Batch:
    """Turns frame positions into read positions, alignment columns and text."""

    def __init__(self, sequences: Packed, frames: Records, calls: Calls, annotator: Annotator) -> None:
        self.frames, self.calls, self.paths = frames, calls, calls.paths
        self.reference, self.index = annotator.reference, annotator.index
        self.reads = _oriented(sequences, frames.reversed, COMPLEMENTS.copy())
        paths = calls.paths
        self.has_v, self.has_d, self.has_j = paths.v >= 0, paths.d >= 0, paths.j >= 0
        self.v_width = (self.index.v.column[paths.v, paths.v_end - 1] + np.int64(1)) * self.has_v
        self.width = self.column_of(paths.j_end)
        self.aligned, self.germlines, self.masked = (allocate(self.width) for _ in range(3))
        write_alignments(self.reads, frames, paths, self.index, self.aligned, self.germlines, self.masked)
        self.alignments = [
            (f"{name}_alignment", bases, translate(bases, np.zeros_like(self.width), self.width))
            for name, bases in (("sequence", self.aligned), ("germline", self.germlines))
        ]

    def in_read(self, positions: Ints | int) -> Ints:
        found = np.empty(self.frames.size, np.int64)
        found[:] = positions
        find_in_reads(self.frames, found)
        return found

    def column_of(self, positions: Ints) -> Ints:
        """For positions from the end of V on."""
        return np.asarray(self.v_width + positions - self.paths.v_end)

    def columns(self) -> Iterator[pl.Series]:
        frames, paths = self.frames, self.paths
        yield to_series(self.reads, "sequence")
        yield masked_series("rev_comp", frames.reversed, self.has_v)
        yield pl.Series("locus", [*LOCI, None]).gather(np.where(self.has_v, frames.locus, len(LOCI)))
        yield pl.Series("failure", FAILURES).gather(frames.failure)
        yield from self._calls("v", self.reference.v, self.calls.v, paths.v)
        yield from self._calls("d", self.reference.d, self.calls.d, paths.d)
        yield from self._calls("j", self.reference.j, self.calls.j, paths.j)
        yield masked_series("d_inverted", paths.d_inverted, self.has_d)
        yield from self._status()
        for name, bases, residues in self.alignments:
            yield from (to_series(bases, name), to_series(residues, f"{name}_aa"))
        yield to_series(self.masked, "germline_alignment_d_mask")
        yield _written(
            "insertions",
            frames.size,
            6 * self.reads.data.size,
            write_insertions,
            self.reads,
            frames,
            paths,
        )
        yield from self._segments()
        yield from self._regions()
        yield from self._constant()

    def _calls(
        self, segment: str, alleles: Sequence[Allele], rankings: Records, chosen: Ints
    ) -> Iterator[pl.Series]:
        names = pack_list([allele.name for allele in alleles])
        all_names = pack_list([",".join(allele.names) for allele in alleles])
        capacity = _room_for(rankings, all_names)
        yield _written(
            f"{segment}_call", chosen.size, capacity, write_calls, rankings, chosen.copy(), all_names
        )
        yield masked_series(
            f"{segment}_probability",
            rankings.probabilities[:, 0].astype(float).round(4).clip(0, 1),
            chosen >= 0,
        )
        yield support_column(f"{segment}_candidates", rankings, names)

    def _status(self) -> Iterator[pl.Series]:
        paths, anchor = self.paths, self.frames.j_anchor
        first_codon = paths.v_start + (ANCHOR - paths.v_start) % 3
        protein = to_series(
            translate(self.reads, self.in_read(first_codon), self.in_read(paths.j_end)), "sequence_aa"
        )
        has_stop = protein.str.contains("*", literal=True).fill_null(False).to_numpy()
        v_shifted = self._is_shifted(first_codon, np.minimum(paths.v_end, ANCHOR))
        j_shifted = self._is_shifted(np.maximum(anchor, paths.j_start), paths.j_end)
        in_frame = (anchor - ANCHOR + self._inserted(ANCHOR, anchor)) % 3 == 0
        spare = (ANCHOR - self.index.j.start[paths.j]) % 3
        is_complete = (paths.v_start <= self.index.v.start[paths.v]) & (
            paths.j_end + spare >= anchor + ANCHOR - self.index.j.start[paths.j]
        )
        yield protein
        yield masked_series("productive", in_frame & ~(has_stop | v_shifted | j_shifted), self.has_j)
        yield masked_series("vj_in_frame", in_frame, self.has_j)
        yield masked_series("stop_codon", has_stop, self.has_v)
        yield masked_series("v_frameshift", v_shifted, self.has_v)
        yield masked_series("j_frameshift", j_shifted, self.has_j)
        yield masked_series("complete_vdj", is_complete & self.has_j, self.has_v)

    def _inserted(self, start: Ints | int, end: Ints) -> Ints:
        """Inserted less deleted bases, in the aligned part of a range."""
        start, end = (np.clip(edge, self.paths.v_start, self.paths.j_end) for edge in (start, end))
        return self.in_read(end) - self.in_read(start) - (end - start)

    def _is_shifted(self, start: Ints, end: Ints) -> Flags:
        return np.asarray((self._inserted(start, end) % 3 != 0) & (start < end))

    def _alignments(self, prefix: str, start: Ints, end: Ints) -> Iterator[pl.Series]:
        for name, bases, residues in self.alignments:
            yield to_series(cut(bases, start, end), f"{prefix}{name}")
            yield to_series(cut(residues, (start + 2) // 3, end // 3), f"{prefix}{name}_aa")

    def _segments(self) -> Iterator[pl.Series]:
        paths, index, starts = self.paths, self.index, self.index.d.starts[0]
        entry = paths.d + paths.d_inverted * index.d.alleles[0]
        d_after = starts[entry + 1] - 1 - paths.d_lane - (paths.d_end - paths.d_start)
        d_skipped = np.where(paths.d_inverted, d_after, paths.d_lane - starts[entry])
        j_skipped = index.j.end[paths.j] - (self.frames.j_anchor + ANCHOR - paths.j_start)
        yield from self._segment("v", paths.v_start, paths.v_end, paths.v_start - index.v.own_start[paths.v])
        yield from self._segment("d", paths.d_start, paths.d_end, d_skipped)
        yield from self._segment("j", paths.j_start, paths.j_end, j_skipped)
        for name, start, end, is_present in (
            ("np1", paths.v_end, paths.d_start, self.has_j),
            ("np2", paths.d_end, paths.j_start, self.has_d),
        ):
            first, last = self.in_read(start), self.in_read(end)
            yield to_series(cut(self.reads, first, last), name)
            yield masked_series(f"{name}_length", last - first, is_present)

    def _segment(self, name: str, start: Ints, end: Ints, skipped: Ints) -> Iterator[pl.Series]:
        start, end, is_present = start.copy(), end.copy(), start < end
        # V is written from IMGT's first column, as Change-O needs.
        first, last = self.column_of(start) * (name != "v"), self.column_of(end)
        germline_start = skipped * (name != "v")
        for kind, begins, ends in (
            ("sequence", self.in_read(start), self.in_read(end)),
            ("germline", germline_start, germline_start + last - first),
            ("alignment", first, last),
        ):
            yield masked_series(f"{name}_{kind}_start", begins + 1, is_present)
            yield masked_series(f"{name}_{kind}_end", ends, is_present)
        matches, mismatches = counts = np.empty((2, start.size), np.int64)
        compare_alignments(self.aligned, self.germlines, first, last, counts)
        compared = matches + mismatches
        yield masked_series(f"{name}_identity", (matches / np.maximum(compared, 1)).round(4), compared > 0)
        yield masked_series(f"{name}_score", matches - mismatches, is_present)
        lengths, capacity = np.diff(self.reads.offsets), start.size * _LONGEST_CIGAR
        yield _written(
            f"{name}_cigar",
            start.size,
            capacity,
            write_cigars,
            self.frames,
            start,
            end,
            skipped,
            lengths,
        )
        yield from self._alignments(f"{name}_", first, last)

    def _regions(self) -> Iterator[pl.Series]:
        paths, anchor = self.paths, self.frames.j_anchor
        has_junction = (
            self.has_j & (paths.v_start <= ANCHOR) & (anchor >= ANCHOR + 3) & (anchor + 3 <= self.frames.end)
        )
        first, last = self.in_read(ANCHOR) * has_junction, self.in_read(anchor + 3) * has_junction
        yield to_series(cut(self.reads, first, last), "junction")
        yield to_series(translate(self.reads, first, last), "junction_aa")
        yield masked_series("junction_length", last - first, has_junction)
        yield masked_series("junction_aa_length", (last - first) // 3, has_junction)
        v_last = np.where(has_junction, ANCHOR + 3, np.minimum(paths.v_end, ANCHOR + 3))
        edges = [
            np.clip(edge, paths.v_start, v_last) for edge in (0, *self.index.v.regions[paths.v].T, v_last)
        ]
        for name, start, end in zip(_REGIONS, edges, edges[1:], strict=False):
            yield from self._region(name, start, end, ANCHOR, self.has_v)
        yield from self._region("cdr3", v_last, anchor, ANCHOR, has_junction)
        yield from self._region("fwr4", anchor, paths.j_end - (paths.j_end - anchor) % 3, anchor, self.has_j)

    def _region(
        self, name: str, start: Ints, end: Ints, codon: Ints | int, is_known: Flags
    ) -> Iterator[pl.Series]:
        """`codon` is any position at which a codon of the region's reading frame starts."""
        first, last = self.in_read(start), self.in_read(end) * is_known
        yield to_series(cut(self.reads, first, last), name)
        yield to_series(translate(self.reads, self.in_read(start + (codon - start) % 3), last), f"{name}_aa")
        yield masked_series(f"{name}_start", first + 1, first < last)
        yield masked_series(f"{name}_end", last, first < last)

    def _constant(self) -> Iterator[pl.Series]:
        frames, genes = self.frames, constant_genes(self.reference)
        ties, rows = np.unique(frames.c_genes, return_inverse=True)
        calls = [
            ",".join(gene for bit, gene in enumerate(genes) if tie >> bit & 1) or None
            for tie in ties.tolist()
        ]
        is_present, length = frames.c_genes != 0, np.maximum(frames.c_end - frames.c_start, 1)
        yield pl.Series("c_call", calls, pl.String).gather(rows)
        yield masked_series("c_sequence_start", frames.c_start + 1, is_present)
        yield masked_series("c_sequence_end", frames.c_end, is_present)
        yield masked_series("c_identity", (frames.c_matches / length).round(4), is_present)
