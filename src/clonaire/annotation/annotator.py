"""A reference and a model that were fitted to one sample, ready to annotate its reads."""

from dataclasses import dataclass

import polars as pl

from clonaire.annotation.index import Index, index_reference
from clonaire.annotation.learning import CHUNK, learn
from clonaire.annotation.locate import locate
from clonaire.annotation.sampling import distinct_rearrangements
from clonaire.annotation.weights import apply_model
from clonaire.executors import Workers
from clonaire.germlines.reference import Reference
from clonaire.jit import Records, join_records, take_records
from clonaire.model.parameters import Model
from clonaire.sequences.packed import pack


@dataclass(frozen=True)
class Annotator:
    reference: Reference
    model: Model
    index: Index


def fit_annotator(sample: pl.Series, reference: Reference, default: Model, workers: Workers) -> Annotator:
    """Learn from the sequences that `sampling.Sample` picked."""
    index = index_reference(reference)
    frames = locate_rearrangements(sample, index, workers)
    model = learn(frames, index, reference, default, workers)
    return Annotator(reference, model, apply_model(index, reference, model))


def locate_rearrangements(sample: pl.Series, index: Index, workers: Workers) -> Records:
    """The frame of one read for each rearrangement."""
    chunks = (pack(sample.slice(start, CHUNK)) for start in range(0, sample.len() + 1, CHUNK))
    frames = join_records(list(workers.map(locate, chunks, index)))
    return take_records(frames, distinct_rearrangements(frames))
