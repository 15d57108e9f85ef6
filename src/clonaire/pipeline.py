"""The stages in order, over batches of reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from clonaire.annotation.columns import rearrangements
from clonaire.annotation.fates import count_fates
from clonaire.annotation.locate import locate
from clonaire.annotation.sampling import Sample
from clonaire.arrays import Words
from clonaire.executors import Workers
from clonaire.formats.ids import UniqueIds, hash_ids
from clonaire.formats.reads import Batches
from clonaire.formats.tables import TableFormat, encode_part
from clonaire.germlines.reference import Reference
from clonaire.placement.callers import Caller, Method, fit_caller
from clonaire.progress import progress_bar
from clonaire.sequences.hashing import hash_sequences
from clonaire.sequences.packed import pack


@dataclass(frozen=True)
class Survey:
    """What a first pass over the reads found."""

    batches: Batches
    id_hashes: list[Words]
    caller: Caller

    @property
    def reads(self) -> int:
        return sum(hashes.size for hashes in self.id_hashes)

    def named_batches(self) -> Iterator[pl.DataFrame]:
        """The reads again, with unique ids."""
        return map(UniqueIds(self.id_hashes).rename, self.batches())


def survey(
    batches: Batches, reference: Reference, method: Method, workers: Workers, *, progress: bool
) -> Survey:
    """Check all of the input and learn from a sample of it, before anything is written."""
    sample, id_hashes = Sample(), []
    with progress_bar("Reading and learning", shown=progress):
        for sequences, hashes, ids in workers.map(_hash_batch, batches()):
            sample.add(sequences, hashes)
            id_hashes.append(ids)
        return Survey(batches, id_hashes, fit_caller(sample.sequences(), reference, method, workers))


def _hash_batch(reads: pl.DataFrame) -> tuple[pl.Series, Words, Words]:
    return reads["sequence"], hash_sequences(pack(reads["sequence"])), hash_ids(reads["sequence_id"])


def annotate_batch(reads: pl.DataFrame, caller: Caller) -> pl.DataFrame:
    sequences = pack(reads["sequence"])
    frames = locate(sequences, caller.annotator.index)
    return rearrangements(reads, sequences, frames, caller.call(frames), caller.annotator)


class Part(NamedTuple):
    """Annotated reads, ready to be written."""

    encoded: memoryview
    fates: pl.DataFrame


def annotate_part(numbered: tuple[int, pl.DataFrame], caller: Caller, kind: TableFormat) -> Part:
    table = annotate_batch(numbered[1], caller)
    return Part(encode_part(table, kind, header=numbered[0] == 0), count_fates(table))
