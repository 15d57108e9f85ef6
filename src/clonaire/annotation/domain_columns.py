"""The columns that describe a read as a protein domain: its junction, its regions and whether it can work."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from clonaire.annotation.batch import Batch
from clonaire.annotation.excerpts import placeholder
from clonaire.annotation.layout import ANCHOR, FAILURES, NO_J_ANCHOR, NO_V_ANCHOR
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.packed import cut, masked_series, to_series, translate

_V_REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3")
# Recombination may trim V a few codons past its Cys, and the junction then starts where the Cys would be.
_DEEPEST_TRIM = 15


class Domain:
    """Where each read's variable domain lies, in positions on the coding strand."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        frames, paths, anchor = batch.frames, batch.paths, batch.frames.j_anchor
        first_codon = paths.v_start + (ANCHOR - paths.v_start) % 3
        self._start, self._end = batch.in_read(first_codon), batch.in_read(paths.j_end)
        # The outer base of each anchor marks it, so an indel inside one belongs to the junction.
        self._cys = batch.in_read(ANCHOR)
        self._trp = np.minimum(batch.in_read(anchor + 2) + 1, batch.in_read(anchor + 3)) - 3

        # Where a partial allele ends, its record does and not the gene.
        genes = batch.index.v
        gene_end = np.where(paths.v_end >= genes.own_end[paths.v], genes.end[paths.v], paths.v_end)
        self._reaches_cys = (paths.v_start <= ANCHOR) & (gene_end >= ANCHOR - _DEEPEST_TRIM)
        self._reaches_cys &= (paths.j_start >= ANCHOR) & (anchor >= ANCHOR + 3)
        self._reaches_trp = anchor + 3 <= frames.end
        self._has_junction = batch.has_j & self._reaches_cys & self._reaches_trp

        self._protein = to_series(translate(batch.reads, self._start, self._end), "sequence_aa")
        self._has_stop = _flags(self._protein.str.contains("*", literal=True))
        v_end = np.minimum(paths.v_end, ANCHOR)
        self._v_shifted = _is_shifted(batch.in_read(v_end) - self._start, v_end - first_codon)
        self._j_shifted = _is_shifted(
            batch.in_read(paths.j_end) - self._trp, (paths.j_end - anchor) * self._reaches_trp
        )
        self._in_frame = (self._trp - self._cys) % 3 == 0

        self._junction = self._cys * self._has_junction, (self._trp + 3) * self._has_junction
        self._junction_aa = to_series(translate(batch.reads, *self._junction), "junction_aa")
        lacks_cys = self._has_junction & ~self._has_codon(self._cys, "CX")
        # A few J genes have another residue than Trp or Phe by birth, and those have lost the anchor too.
        lacks_trp = self._has_junction & ~self._has_codon(self._trp, "WFX")
        self.lost_anchor = lacks_cys | lacks_trp | (batch.has_j & ~self._reaches_cys)

        # A Cys that has mutated may still fold, but one that was cut away leaves no domain.
        never_had_cys = lacks_cys & (gene_end < ANCHOR + 2)
        is_broken = self._has_stop | self._v_shifted | self._j_shifted | never_had_cys | frames.is_partial
        self.is_productive = self._has_junction & self._in_frame & ~is_broken

    def columns(self) -> Iterator[pl.Series]:
        yield from self._status()
        yield from self._junction_columns()
        yield from self._regions()

    def _has_codon(self, positions: Ints, residues: str) -> Flags:
        found = translate(self._batch.reads, positions, positions + 3)
        is_one = np.append(np.isin(found.data, list(residues.encode())), False)
        return np.asarray(is_one[found.offsets[:-1]] & (np.diff(found.offsets) > 0))

    def _status(self) -> Iterator[pl.Series]:
        batch = self._batch
        paths, index, has_v, has_j = batch.paths, batch.index, batch.has_v, batch.has_j
        failures = np.select(
            [has_j & ~self._reaches_cys, has_j & ~self._reaches_trp],
            [NO_V_ANCHOR, NO_J_ANCHOR],
            batch.frames.failure,
        )
        j_codons = (ANCHOR - index.j.start[paths.j]) // 3
        has_both_ends = (paths.v_start <= index.v.start[paths.v]) & (
            paths.j_end >= batch.frames.j_anchor + 3 * j_codons
        )
        yield pl.Series("failure", FAILURES).gather(failures)
        yield self._protein
        yield masked_series("productive", self.is_productive, has_j & (failures != NO_J_ANCHOR))
        yield masked_series("vj_in_frame", self._in_frame, self._has_junction)
        yield masked_series("stop_codon", self._has_stop, has_v)
        yield masked_series("v_frameshift", self._v_shifted, has_v)
        yield masked_series("j_frameshift", self._j_shifted, has_j)
        yield masked_series("complete_vdj", has_both_ends & has_j, has_v)

    def _junction_columns(self) -> Iterator[pl.Series]:
        first, last = self._junction
        yield to_series(cut(self._batch.reads, first, last), "junction")
        yield self._junction_aa
        yield masked_series("junction_length", last - first, self._has_junction)
        yield masked_series("junction_aa_length", (last - first) // 3, self._has_junction)

    def _regions(self) -> Iterator[pl.Series]:
        batch, paths = self._batch, self._batch.paths
        v_last = np.where(self._has_junction, ANCHOR + 3, np.minimum(paths.v_end, ANCHOR + 3))
        sites = [np.clip(site, paths.v_start, v_last) for site in (0, *batch.index.v.regions[paths.v].T)]
        first = batch.in_read(paths.v_start)
        last = np.where(self._has_junction, self._cys + 3, batch.in_read(v_last))
        inner = (self._cdr_edge(site, is_start=number % 2 == 0) for number, site in enumerate(sites[1:]))
        edges = np.maximum.accumulate([first, *(np.clip(edge, first, last) for edge in inner), last])
        for name, site, (start, end) in zip(_V_REGIONS, sites, pairwise(edges), strict=True):
            # After a frameshift, each region takes up the germline's reading frame again.
            codon = np.where(self._v_shifted, batch.in_read(site + (ANCHOR - site) % 3), self._start)
            yield from self._region(name, start, end * batch.has_v, codon)
        yield from self._region("cdr3", last, self._trp * self._has_junction, self._cys)
        fwr4_end = self._end - (self._end - self._trp) % 3
        yield from self._region("fwr4", self._trp, fwr4_end * (batch.has_j & self._reaches_trp), self._trp)

    def _cdr_edge(self, sites: Ints, *, is_start: bool) -> Ints:
        """An insertion at the edge of a CDR belongs to the CDR, and so does a codon that lies across it."""
        edge, is_inside = self._batch.in_read(sites), sites > self._batch.paths.v_start
        if is_start:
            edge = np.where(is_inside, np.minimum(edge, self._batch.in_read(sites - 1) + 1), edge)
        to_codon = -((edge - self._start) % 3) if is_start else (self._start - edge) % 3
        return np.asarray(edge + to_codon * (is_inside & ~self._v_shifted))

    def _region(self, name: str, first: Ints, last: Ints, codon: Ints) -> Iterator[pl.Series]:
        """`codon` is any position at which a codon of the region's reading frame starts."""
        reads = self._batch.reads
        yield placeholder(name, first.size)
        yield to_series(translate(reads, first + (codon - first) % 3, last), f"{name}_aa")
        yield masked_series(f"{name}_start", first + 1, first < last)
        yield masked_series(f"{name}_end", last, first < last)


def _is_shifted(in_read: Ints, in_germline: Ints) -> Flags:
    """Whether the two lengths of a stretch leave different reading frames."""
    return np.asarray(((in_read - in_germline) % 3 != 0) & (in_germline > 0))


def _flags(column: pl.Series) -> Flags:
    return column.fill_null(False).to_numpy()
