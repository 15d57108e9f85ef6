"""A reference and a model that were fitted to one sample, ready to annotate its reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from clonaire.annotation.chimeras import find_chimeras
from clonaire.annotation.frameshifts import frameshift_warnings
from clonaire.annotation.genotype.discovery import NewAllele, find_new_alleles
from clonaire.annotation.genotype.misfit import misfit_warnings
from clonaire.annotation.genotype.pileup import pile_up
from clonaire.annotation.index import Index, index_reference
from clonaire.annotation.learning import CHUNK, learn
from clonaire.annotation.locate import locate
from clonaire.annotation.sampling import distinct_rearrangements
from clonaire.annotation.weights import apply_model
from clonaire.germlines.extend import add_variants
from clonaire.germlines.reference import Reference
from clonaire.kernels.jit import Records, join_records, take_records
from clonaire.kernels.packed import pack
from clonaire.model.parameters import Model
from clonaire.nomenclature.loci import LOCI
from clonaire.runtime.executors import Workers

_SWAYING_SAMPLE = 200  # The few chimeras among fewer rearrangements cannot sway the model.


@dataclass(frozen=True)
class Annotator:
    reference: Reference  # With the new alleles.
    model: Model
    index: Index
    rearrangements: Mapping[str, int] = field(default_factory=dict)  # That were learned from, by locus.
    new_alleles: tuple[NewAllele, ...] = ()
    warnings: tuple[str, ...] = ()
    is_misfit: bool = False  # Whether the reads seem to be of another species.

    @property
    def has_mosaic_genes(self) -> bool:
        """Whether a true V may look like pieces of several alleles, as a chimera does."""
        return self.reference.gene_conversion or self.is_misfit


def fit_annotator(sample: pl.Series, reference: Reference, default: Model, workers: Workers) -> Annotator:
    """Learn from the sequences that `sampling.Subsample` picked."""
    return fit_sample(sample, reference, default, workers)[0]


def fit_sample(
    sample: pl.Series, reference: Reference, default: Model, workers: Workers
) -> tuple[Annotator, Records]:
    """First new alleles, then the model. Also gives the frames that it learned from."""
    index, default = index_reference(reference), default.for_genes(reference.v)
    frames = _locate_sample(sample, index, workers)
    rows = distinct_rearrangements(frames)
    pileup = pile_up(frames, rows, index, default)
    misfits = misfit_warnings(sample, frames, pileup, index, reference)
    warnings = misfits + frameshift_warnings(frames)
    new_alleles = () if misfits else find_new_alleles(frames, pileup, index, reference, default.mutation)
    if new_alleles:
        reference = add_variants(reference, [new.variant for new in new_alleles])
        index = index_reference(reference)
        frames = locate_rearrangements(sample, index, workers)
    else:
        frames = take_records(frames, rows)
    # New alleles come first, since one may look like a chimera of two that are known.
    if frames.size >= _SWAYING_SAMPLE:
        is_mosaic, unfitted = (
            reference.gene_conversion or bool(misfits),
            apply_model(index, reference, default),
        )
        frames = take_records(
            frames, ~find_chimeras(frames, frames.template, unfitted, mosaic_genes=is_mosaic)
        )
    model = learn(frames, index, reference, default, workers)
    sizes = {name: int((frames.locus == number).sum()) for number, name in enumerate(LOCI)}
    index = apply_model(index, reference, model)
    return Annotator(reference, model, index, sizes, new_alleles, warnings, bool(misfits)), frames


def check_species(sample: pl.Series, annotator: Annotator, workers: Workers) -> Annotator:
    """Add the warnings to an annotator that was not fitted to the sample."""
    frames, index = _locate_sample(sample, annotator.index, workers), annotator.index
    pileup = pile_up(frames, distinct_rearrangements(frames), index, annotator.model)
    misfits = misfit_warnings(sample, frames, pileup, index, annotator.reference)
    return replace(annotator, warnings=misfits + frameshift_warnings(frames), is_misfit=bool(misfits))


def locate_rearrangements(sample: pl.Series, index: Index, workers: Workers) -> Records:
    """The frame of one read for each rearrangement."""
    frames = _locate_sample(sample, index, workers)
    return take_records(frames, distinct_rearrangements(frames))


def _locate_sample(sample: pl.Series, index: Index, workers: Workers) -> Records:
    chunks = (pack(sample.slice(start, CHUNK)) for start in range(0, sample.len() + 1, CHUNK))
    return join_records(list(workers.map(locate, chunks, index)))
