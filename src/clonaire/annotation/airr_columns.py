"""The AIRR Rearrangement columns of a batch of annotated reads. docs/columns.md describes each."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.alignment_columns import Alignments
from clonaire.annotation.annotator import Annotator
from clonaire.annotation.batch import Batch, oriented, written
from clonaire.annotation.calls import Calls
from clonaire.annotation.chimeras import find_chimeras
from clonaire.annotation.domain_columns import Domain
from clonaire.annotation.earlier import over_earlier
from clonaire.annotation.excerpts import placeholder
from clonaire.annotation.incomplete import name_incomplete_joins
from clonaire.annotation.index import constant_genes
from clonaire.annotation.species.strays import find_strays
from clonaire.annotation.text_kernels import write_calls, write_candidates
from clonaire.formats.flags import (
    CHIMERA,
    FLAGS,
    LOST_ANCHOR,
    OTHER_SPECIES,
    PARTLY_ALIGNED,
    PSEUDOGENE,
    flags_where,
)
from clonaire.formats.qualities import has_qualities
from clonaire.germlines.reference import Reference
from clonaire.germlines.sharing import once_for_each_reference
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import Packed, masked_series, pack, pack_list, to_series
from clonaire.nomenclature.loci import LOCI

_FIRST_COLUMNS = (
    *("sequence_id", "sequence", "rev_comp", "productive", "locus"),
    *("v_call", "d_call", "j_call", "c_call", "junction", "junction_aa"),
    *("v_probability", "d_probability", "j_probability", "failure", FLAGS),
)


class Placed(NamedTuple):
    """The calls for a batch, and its columns of placements."""

    calls: Calls
    columns: Sequence[pl.Series]


def rearrangements(
    reads: pl.DataFrame,
    sequences: Packed,
    frames: Records,
    placed: Placed,
    annotator: Annotator,
    *,
    flags: bool = True,
) -> pl.DataFrame:
    """One row for each read. `sequences` is its `sequence` column, packed; other columns pass through.

    `with_excerpts` fills in the columns that repeat parts of others. Without `flags` that column is null.
    """
    new = (*placed.columns, *_columns(Batch(sequences, frames, placed.calls, annotator), flags=flags))
    columns = over_earlier(reads, {column.name: column for column in new})
    if has_qualities(reads):
        columns["quality"] = _oriented_qualities(reads["quality"], sequences, frames)
    table = pl.DataFrame([*(columns.pop(name) for name in _FIRST_COLUMNS), *columns.values()])
    return table.with_columns(name_incomplete_joins(table, annotator.reference))


def support_column(name: str, rankings: Records, labels: Packed) -> pl.Series:
    """`label:support,...`, best first."""
    return written(name, rankings.size, _room_for(rankings, labels), write_candidates, rankings, labels)


def _room_for(rankings: Records, labels: Packed) -> int:
    return int(rankings.listed.sum() * (np.diff(labels.offsets).max(initial=0) + len(":0.000,")))


def _oriented_qualities(cells: pl.Series, sequences: Packed, frames: Records) -> pl.Series:
    """Only a cell with one character for each base holds qualities. Any other is the user's own."""
    given = pack(cells)
    is_turned = frames.reversed & (np.diff(given.offsets) == np.diff(sequences.offsets))
    if given.data.max(initial=0) > 127:
        is_turned &= cells.str.contains(r"^[!-~]*$").fill_null(False).to_numpy()
    return to_series(oriented(given, is_turned, np.arange(256, dtype=np.uint8)), cells.name)


def _columns(batch: Batch, *, flags: bool) -> Iterator[pl.Series]:
    frames, paths, reference, domain = batch.frames, batch.paths, batch.reference, Domain(batch)
    yield to_series(batch.reads, "sequence")
    yield masked_series("rev_comp", frames.reversed, batch.has_v)
    yield pl.Series("locus", [*LOCI, None]).gather(np.where(batch.has_v, frames.locus, len(LOCI)))
    yield _flags(batch, domain) if flags else placeholder(FLAGS, frames.size)
    yield from _calls("v", reference, batch.calls.v, paths.v)
    yield from _calls("d", reference, batch.calls.d, paths.d)
    yield from _calls("j", reference, batch.calls.j, paths.j)
    yield masked_series("d_inverted", paths.d_inverted, batch.has_d)
    yield from domain.columns()
    yield from Alignments(batch, domain.is_productive).columns()
    yield from _constant(batch)


def _flags(batch: Batch, domain: Domain) -> pl.Series:
    frames, alleles, reference = batch.frames, batch.paths.v, batch.reference
    chimeras = find_chimeras(frames, alleles, batch.index, mosaic_genes=batch.annotator.has_mosaic_genes)
    strays = find_strays(batch.reads, frames, reference)
    raised = {
        CHIMERA: chimeras & ~strays,  # A foreign V is often a little closer to two genes than to one.
        LOST_ANCHOR: domain.lost_anchor,
        OTHER_SPECIES: strays,
        PARTLY_ALIGNED: np.array(frames.is_partial),
        PSEUDOGENE: np.array([allele.is_pseudogene for allele in reference.v])[alleles] & batch.has_v,
    }
    return pl.DataFrame(raised).select(flags_where({flag: pl.col(flag) for flag in raised})).to_series()


@once_for_each_reference
def _names_and_calls(reference: Reference, segment: str) -> tuple[Packed, Packed]:
    alleles = getattr(reference, segment)
    return pack_list([allele.name for allele in alleles]), pack_list([allele.call for allele in alleles])


def _calls(segment: str, reference: Reference, rankings: Records, chosen: Ints) -> Iterator[pl.Series]:
    names, calls = _names_and_calls(reference, segment)
    probabilities, capacity = rankings.probabilities[:, 0].astype(float), _room_for(rankings, calls)
    yield written(f"{segment}_call", chosen.size, capacity, write_calls, rankings, chosen.copy(), calls)
    yield masked_series(f"{segment}_probability", probabilities.round(4).clip(0, 1), chosen >= 0)
    yield support_column(f"{segment}_candidates", rankings, names)


def _constant(batch: Batch) -> Iterator[pl.Series]:
    frames, genes = batch.frames, constant_genes(batch.reference)
    ties, rows = np.unique(frames.c_genes, return_inverse=True)
    calls = [
        ",".join(gene for bit, gene in enumerate(genes) if tie >> bit & 1) or None for tie in ties.tolist()
    ]
    is_present, length = frames.c_genes != 0, np.maximum(frames.c_end - frames.c_start, 1)
    yield pl.Series("c_call", calls, pl.String).gather(rows)
    yield masked_series("c_sequence_start", frames.c_start + 1, is_present)
    yield masked_series("c_sequence_end", frames.c_end, is_present)
    yield masked_series("c_identity", (frames.c_matches / length).round(4), is_present)
