"""The two passes over a set of reads: one to check them and learn from them, one to annotate them."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from clonaire.annotation.airr_columns import rearrangements
from clonaire.annotation.fates import count_fates
from clonaire.annotation.locate import locate
from clonaire.annotation.placement.callers import Caller, Method, fit_caller
from clonaire.annotation.sampling import Subsample
from clonaire.formats.ids import UniqueIds, hash_ids
from clonaire.formats.reads import Batches
from clonaire.formats.tables import Encoded, TableFormat, encode_part
from clonaire.germlines.reference import Reference
from clonaire.kernels.arrays import Words
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import pack
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar


def survey(batches: Batches, sample: Subsample, workers: Workers) -> list[Words]:
    """Read everything once, so that bad input shows before any work. Return the hashes of the ids."""
    id_hashes = []
    for reads, hashes, ids in workers.map(hash_batch, (one["sequence_id", "sequence"] for one in batches())):
        sample.add(reads["sequence"], hashes)
        id_hashes.append(ids)
    return id_hashes


def hash_batch(reads: pl.DataFrame) -> tuple[pl.DataFrame, Words, Words]:
    """The reads, and the hashes of their sequences and of their ids."""
    return reads, hash_sequences(pack(reads["sequence"])), hash_ids(reads["sequence_id"])


class Ready(NamedTuple):
    """One subject's reads with unique ids, and what has been learned from them."""

    batches: Iterator[pl.DataFrame]
    total: int
    caller: Caller


def get_ready(
    batches: Batches, reference: Reference, method: Method, workers: Workers, *, progress: bool
) -> Ready:
    sample = Subsample()
    with progress_bar("Reading and learning", shown=progress):
        ids = UniqueIds(survey(batches, sample, workers))
        caller = fit_caller(sample.sequences(), reference, method, workers)
    return Ready(map(ids.rename, batches()), ids.count, caller)


def annotate_batch(reads: pl.DataFrame, caller: Caller) -> tuple[pl.DataFrame, Records]:
    """The table, and the frames that the reads were laid in."""
    sequences = pack(reads["sequence"])
    frames = locate(sequences, caller.annotator.index)
    return rearrangements(reads, sequences, frames, caller.call(frames), caller.annotator), frames


class Part(NamedTuple):
    """Annotated reads, ready to be written."""

    encoded: Encoded
    fates: pl.DataFrame


def annotate_part(numbered: tuple[int, pl.DataFrame], caller: Caller, kind: TableFormat) -> Part:
    table, _ = annotate_batch(numbered[1], caller)
    return Part(encode_part(table, kind, header=numbered[0] == 0), count_fates(table))
