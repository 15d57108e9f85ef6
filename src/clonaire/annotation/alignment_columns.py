"""The columns that lay a read beside its germline, as a whole and gene by gene."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from clonaire.annotation.batch import Batch, written
from clonaire.annotation.excerpts import placeholder
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.annotation.text_kernels import (
    compare_alignments,
    write_alignments,
    write_cigars,
    write_insertions,
)
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.packed import Packed, allocate, cut, masked_series, to_series, translate

_LONGEST_CIGAR = 4 * FRAME_WIDTH
_STOP, _UNCLEAR_RESIDUE, _UNCLEAR_BASE = b"*XN"


class Alignments:
    def __init__(self, batch: Batch, is_productive: Flags) -> None:
        self._batch, paths = batch, batch.paths
        self._v_width = (batch.index.v.column[paths.v, paths.v_end - 1] + np.int64(1)) * batch.has_v
        width = self._column_of(paths.j_end)
        self._aligned, self._germlines = texts = [allocate(width) for _ in range(2)]
        write_alignments(batch.reads, batch.frames, paths, batch.index, *texts)
        read_aa, germline_aa = (translate(bases, np.zeros_like(width), width) for bases in texts)
        self._doubt_stops(germline_aa, is_productive)
        self._texts = [
            ("sequence_alignment", self._aligned, read_aa),
            ("germline_alignment", self._germlines, germline_aa),
        ]

    def columns(self) -> Iterator[pl.Series]:
        batch = self._batch
        for name, bases, residues in self._texts:
            yield from (to_series(bases, name), to_series(residues, f"{name}_aa"))
        yield placeholder("germline_alignment_d_mask", batch.frames.size)
        rows, capacity = batch.frames.size, 6 * batch.reads.data.size
        yield written("insertions", rows, capacity, write_insertions, batch.reads, batch.frames, batch.paths)
        yield from self._segments()

    def _doubt_stops(self, germline_aa: Packed, is_productive: Flags) -> None:
        """A cell born with a stop codon would not have lived to mutate it, so no gene gave that base."""
        stops = np.flatnonzero(germline_aa.data == _STOP)
        rows = np.searchsorted(germline_aa.offsets, stops, side="right") - 1
        stops, rows = stops[is_productive[rows]], rows[is_productive[rows]]
        germline_aa.data[stops] = _UNCLEAR_RESIDUE
        codons = self._germlines.offsets[rows] + 3 * (stops - germline_aa.offsets[rows])
        at = (codons[:, None] + np.arange(3)).ravel()
        differs = (self._aligned.data[at] != self._germlines.data[at]).reshape(-1, 3)
        # Between two indels the read's own codons lie elsewhere, and it may have all three bases.
        at = at[(differs | ~differs.any(axis=1, keepdims=True)).ravel()]
        self._germlines.data[at] = _UNCLEAR_BASE

    def _column_of(self, positions: Ints) -> Ints:
        """Return the alignment's columns for positions that lie at or after the end of V."""
        return np.asarray(self._v_width + positions - self._batch.paths.v_end)

    def _segments(self) -> Iterator[pl.Series]:
        batch = self._batch
        paths, index, starts = batch.paths, batch.index, batch.index.d.starts[0]
        entry = paths.d + paths.d_inverted * index.d.alleles[0]
        d_after = starts[entry + 1] - 1 - paths.d_lane - (paths.d_end - paths.d_start)
        d_skipped = np.where(paths.d_inverted, d_after, paths.d_lane - starts[entry])
        j_skipped = index.j.end[paths.j] - (batch.frames.j_anchor + ANCHOR - paths.j_start)
        yield from self._segment("v", paths.v_start, paths.v_end, paths.v_start - index.v.own_start[paths.v])
        yield from self._segment("d", paths.d_start, paths.d_end, d_skipped)
        yield from self._segment("j", paths.j_start, paths.j_end, j_skipped)
        second = batch.second_ds
        has_second, names = (
            second.d >= 0,
            pl.Series([*(d.call for d in batch.reference.d), None], dtype=pl.String),
        )
        yield names.gather(second.d).alias("d2_call")
        yield masked_series("d2_sequence_start", batch.in_read(second.start) + 1, has_second)
        yield masked_series("d2_sequence_end", batch.in_read(second.end), has_second)
        for name, start, end, is_present in (
            ("np1", paths.v_end, paths.d_start, batch.has_j),
            ("np2", paths.d_end, second.start, batch.has_d),
            ("np3", second.end, paths.j_start, has_second),
        ):
            first, last = batch.in_read(start), batch.in_read(end)
            yield to_series(cut(batch.reads, first, last), name)
            yield masked_series(f"{name}_length", last - first, is_present)

    def _segment(self, name: str, start: Ints, end: Ints, skipped: Ints) -> Iterator[pl.Series]:
        batch = self._batch
        start, end, is_present = start.copy(), end.copy(), start < end
        # V is written from IMGT's first column, as Change-O needs.
        first, last = self._column_of(start) * (name != "v"), self._column_of(end)
        germline_start = skipped * (name != "v")
        for kind, begins, ends in (
            ("sequence", batch.in_read(start), batch.in_read(end)),
            ("germline", germline_start, germline_start + last - first),
            ("alignment", first, last),
        ):
            yield masked_series(f"{name}_{kind}_start", begins + 1, is_present)
            yield masked_series(f"{name}_{kind}_end", ends, is_present)
        matches, mismatches = counts = np.empty((2, start.size), np.int64)
        compare_alignments(self._aligned, self._germlines, first, last, counts)
        compared = matches + mismatches
        yield masked_series(f"{name}_identity", (matches / np.maximum(compared, 1)).round(4), compared > 0)
        yield masked_series(f"{name}_score", matches - mismatches, is_present)
        if name == "v":
            yield masked_series("v_mutations", mismatches, compared > 0)
        ranges = (batch.frames, start, end, skipped, np.diff(batch.reads.offsets))
        yield written(f"{name}_cigar", start.size, start.size * _LONGEST_CIGAR, write_cigars, *ranges)
        for text, *_ in self._texts:
            yield from (placeholder(f"{name}_{text}{ending}", start.size) for ending in ("", "_aa"))
