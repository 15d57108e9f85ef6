"""Lineages by likelihood for the rows of a table, whichever program made it."""

from collections.abc import Callable

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator, fit_annotator
from clonaire.annotation.index import Index
from clonaire.annotation.locate import locate
from clonaire.annotation.sampling import Subsample
from clonaire.clonality.grouping.likelihood.called import from_calls
from clonaire.clonality.grouping.likelihood.method import Evidence, evidence
from clonaire.germlines.reference import Reference
from clonaire.kernels.arrays import Words
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import join_records, take_records
from clonaire.kernels.packed import pack
from clonaire.model.parameters import Model
from clonaire.runtime.executors import Workers

_BATCH = 4096


def realign(
    rows: pl.DataFrame, reference: Reference, model: Model, workers: Workers, advance: Callable[[int], None]
) -> tuple[Evidence, Annotator]:
    """The evidence of each row, and the annotator that `annotate` would fit to its sequences.

    Rows have a clean `sequence` and `junction`, `v_call` and `j_call`, any of which may be null. The calls
    serve only where the sequence gives no junction. The figures for `advance` add up to the number of rows.
    """
    sequences = rows["sequence"]
    hashes = np.concatenate(list(workers.map(_hash, _batches(sequences))))
    hashes, firsts, copies = np.unique(hashes, return_index=True, return_inverse=True)
    distinct, sample, parts = sequences.gather(firsts), Subsample(), []
    sample.add(distinct, hashes)
    annotator = fit_annotator(sample.sequences(), reference, model, workers)
    for part in workers.map(_locate, _batches(distinct), annotator.index):
        parts.append(part)
        advance(part.size)
    profiles = take_records(join_records(parts), copies)
    if (lacking := np.flatnonzero(profiles.length == 0)).size:
        profiles[lacking] = from_calls(rows[lacking], annotator.reference)
    advance(rows.height - firsts.size)
    return profiles, annotator


def _batches(sequences: pl.Series) -> list[pl.Series]:
    return [sequences.slice(start, _BATCH) for start in range(0, sequences.len(), _BATCH)]


def _hash(sequences: pl.Series) -> Words:
    return hash_sequences(pack(sequences))


def _locate(sequences: pl.Series, index: Index) -> Evidence:
    return evidence(locate(pack(sequences), index))
