"""From a sample's files to its records, each marked with its sample and subject."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from clonaire.formats.grids import on_one_line
from clonaire.formats.inputs import RawReads, SampleInput
from clonaire.formats.reads import BATCH_SIZE
from clonaire.formats.row import names
from clonaire.formats.values import text_cells
from clonaire.germlines.reference import Reference
from clonaire.preparation.fates import LAST_KEPT
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.from_files import prepare_sample
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.study.unusual_reads import with_domains


class Arrival(NamedTuple):
    """The records of one input. They are read once."""

    name: str  # For messages.
    subject: str  # Of rows that name none.
    batches: Iterator[pl.DataFrame]


def as_raw(sample: SampleInput) -> SampleInput:
    """Single files of reads are raw too once the user has described the library."""
    singles = tuple(RawReads(source.source.path, None) for source in sample.sources if source.kind == "reads")
    others = tuple(source for source in sample.sources if source.kind != "reads")
    return replace(sample, sources=others, raw=sample.raw + singles)


def described(sample: SampleInput) -> dict[str, str]:
    """What a sheet says of a sample."""
    cells = {"timepoint": sample.timepoint, **sample.extra}
    return {name: value for name, value in cells.items() if value is not None}


def prepare_samples(
    samples: list[SampleInput], recipe: Recipe | None, work: Parts, workers: Workers, *, progress: bool
) -> list[dict[str, int]]:
    """Keep the sequences of each sample's raw reads in `work`. Return its lost reads, by reason."""
    lost = []
    for number, sample in enumerate(samples):
        fates = f"prepared/{number}-fates"
        if sample.raw and recipe and not work.has(fates):
            prepared = prepare_sample(sample.raw, recipe, workers, name=sample.sample_id, progress=progress)
            prefix = f"{sample.sample_id}_" if samples[1:] else ""
            ids = (prefix + pl.col("sequence_id")).alias("sequence_id")
            work.write(f"prepared/{number}", prepared.sequences.with_columns(ids))
            work.write(fates, prepared.fates)
        lost.append(dict(work.read(fates).slice(LAST_KEPT + 1).rows()) if sample.raw else {})
    return lost


def arrivals(
    samples: list[SampleInput], work: Parts, reference: Reference | None = None
) -> Iterator[Arrival]:
    """Call it after `prepare_samples`."""
    for number, sample in enumerate(samples):
        yield _arrival(sample, work, f"prepared/{number}", reference, is_alone=len(samples) == 1)


def _arrival(
    sample: SampleInput, work: Parts, prepared: str, reference: Reference | None, *, is_alone: bool
) -> Arrival:
    records = sample.batches([lambda: work.read(prepared).iter_slices(BATCH_SIZE)] if sample.raw else [])
    name = sample.sources[0].source.name if len(sample.sources) == 1 else f"Sample {sample.sample_id}"
    batches = with_domains(records(), reference)
    return Arrival(name, sample.subject_id, (_marked(one, sample, is_alone=is_alone) for one in batches))


def _marked(batch: pl.DataFrame, sample: SampleInput, *, is_alone: bool) -> pl.DataFrame:
    batch = batch.with_columns(*_owners(batch, sample), *_from_sheet(batch, sample))
    if is_alone or "cell_id" not in batch:
        return batch
    return batch.with_columns(cell_id=_cell_prefix(sample) + "_" + text_cells(batch["cell_id"]))


def _owners(batch: pl.DataFrame, sample: SampleInput) -> Iterator[pl.Expr]:
    """A table's own sample and subject stand unless a sheet overrules them, and are kept even then."""
    for name, value in (("sample_id", sample.sample_id), ("subject_id", sample.subject_id)):
        if name in batch and not sample.sheet:
            yield on_one_line(pl.lit(names(batch[name]))).fill_null(value).alias(name)
            continue
        yield pl.lit(value).alias(name)
        if name in batch:
            yield pl.col(name).alias(f"original_{name}")


def _from_sheet(batch: pl.DataFrame, sample: SampleInput) -> Iterator[pl.Expr]:
    """A row's own value goes before the sheet's."""
    for name, value in described(sample).items():
        if name not in batch:
            yield pl.lit(value).alias(name)
        elif batch[name].has_nulls():
            yield pl.col(name).cast(pl.String).fill_null(value)


def _cell_prefix(sample: SampleInput) -> pl.Expr:
    """From each row's sample, since tables that name one sample share its cells."""
    name, subject = pl.col("sample_id"), pl.col("subject_id")
    return name if sample.sheet else pl.when(name == subject).then(name).otherwise(subject + "_" + name)
