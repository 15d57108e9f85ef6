"""Each subject's own alleles and model: those that a run stored, or else learned from the subject's reads."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.doubts import sure_sequences
from clonaire.annotation.placement.callers import Caller, Method, fit_caller
from clonaire.annotation.sampling import Subsample
from clonaire.annotation.species.choice import better_germlines
from clonaire.annotation.species.fit import bundled
from clonaire.formats.reads import BATCH_SIZE, clean_sequences
from clonaire.germlines.extend import Variant, add_variants
from clonaire.germlines.reference import Reference
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.packed import pack
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.store.fits import Fits
from clonaire.store.rows import Part
from clonaire.study.digest import NO_BASE
from clonaire.study.intake import BASES, IS_BARE, bases_of

_PARTS_A_TASK = 8


@dataclass(frozen=True)
class Learner:
    reference: Reference
    method: Method
    stored: Fits | None = None  # The models of the run that the rows came from.
    chooses: bool = False  # Whether a subject gets another bundled set if its reads clearly fit that better.

    def caller(self, subject: str, subsample: Callable[[], pl.Series], workers: Workers) -> Caller:
        """`subsample` gives the reads to learn from, and is called only if they are needed."""
        if self.stored and self.stored.has(subject):
            return self.stored.caller(subject)
        sample = subsample()
        better = better_germlines(sample, self.reference) if self.chooses else None
        return fit_caller(sample, bundled(better) if better else self.reference, self.method, workers)

    def annotator(self, subject: str, subsample: Callable[[], pl.Series], workers: Workers) -> Annotator:
        """Return the subject's model for work that calls no genes, and warn if the reads do not fit it."""
        if self.stored and self.stored.has(subject):
            return self.stored.annotator(subject)
        annotator = self.caller(subject, subsample, workers).annotator
        log_warnings(subject, annotator.warnings)
        return annotator


def log_warnings(subject: str, warnings: Iterable[str]) -> None:
    for warning in warnings:
        logging.getLogger("clonaire").warning(f"{subject}: {warning}" if subject else warning)


def subsample_of(batches: Iterable[pl.Series]) -> pl.Series:
    """The same reads are picked in every command, however they are cut into batches."""
    subsample = Subsample()
    for sequences in batches:
        subsample.add(sequences, hash_sequences(pack(sequences)))
    return subsample.sequences()


def subsample_rows(rows: pl.DataFrame) -> pl.Series:
    """Pick the reads to learn from, out of rows with a `junction` and a `sequence` that may be unclean."""
    is_read = pl.col("sequence").str.len_bytes() > pl.col("junction").str.len_bytes().fill_null(0)
    picked = subsample_of(batch.filter(is_read)["sequence"] for batch in rows.iter_slices(BATCH_SIZE))
    return clean_sequences(picked.filter(~picked.str.contains(NO_BASE)), "The table")


def subsample_parts(parts: Sequence[Part], work: Parts, workers: Workers) -> pl.Series:
    tasks = [parts[at : at + _PARTS_A_TASK] for at in range(0, len(parts), _PARTS_A_TASK)]
    return subsample_of(workers.map(_subsample, tasks, work)) if tasks[1:] else _subsample(parts, work)


def _subsample(parts: Sequence[Part], work: Parts) -> pl.Series:
    frames = (work.read(f"reads/{part.number}", [BASES, "sequence", "quality", IS_BARE]) for part in parts)
    whole = (reads.with_columns(sequence=bases_of(reads)).filter(~pl.col(IS_BARE)) for reads in frames)
    return subsample_of(sure_sequences(reads).drop_nulls() for reads in whole)


def with_variants(reference: Reference, variants: Iterable[Variant]) -> Reference:
    """Add the new alleles of several subjects to a reference, each allele once."""
    new = {one.allele.name: one for one in variants if one.allele.name not in reference.by_name}
    return add_variants(reference, list(new.values()))
