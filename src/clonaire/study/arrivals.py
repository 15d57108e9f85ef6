"""From a sample's files to its records, each marked with its sample and subject."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from clonaire.formats.grids import on_one_line
from clonaire.formats.inputs import SampleInput
from clonaire.formats.reads import BATCH_SIZE
from clonaire.formats.row import names
from clonaire.formats.values import text_cells
from clonaire.germlines.reference import Reference
from clonaire.preparation.fates import LAST_KEPT
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.from_files import prepare_sample
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.study.unusual_reads import LongReads, with_domains


class Arrival(NamedTuple):
    """The records of one input. They are read once."""

    name: str  # Messages call the input by this name.
    subject: str  # Rows that name no subject get this one.
    batches: Iterator[pl.DataFrame]
    has_sequences: bool = True  # False for a table of calls and junctions alone.


class RawFacts(NamedTuple):
    """What preparing a sample's raw reads showed."""

    lost: dict[str, int]  # The reads that gave no row, by reason.
    collision_rate: float | None  # The share of UMIs that hold more than one molecule.


def described(sample: SampleInput) -> dict[str, str]:
    """What a sheet says of a sample."""
    cells = {"timepoint": sample.timepoint, **sample.extra}
    return {name: value for name, value in cells.items() if value is not None}


def prepare_samples(
    samples: list[SampleInput],
    recipes: Sequence[Recipe | LongReads | None],
    work: Parts,
    workers: Workers,
    *,
    progress: bool,
) -> list[RawFacts]:
    """Keep the sequences of each sample's raw reads in `work`."""
    facts = []
    for number, (sample, recipe) in enumerate(zip(samples, recipes, strict=True)):
        name = f"prepared/{number}-fates"
        if not (sample.raw and recipe):
            facts.append(RawFacts({}, None))
            continue
        if not work.has(name):
            if isinstance(recipe, LongReads):
                prepared, rate = (
                    recipe.prepare(sample.raw, workers, sample.sample_id, progress=progress),
                    None,
                )
            else:
                prepared, rate = prepare_sample(
                    sample.raw, recipe, workers, name=sample.sample_id, progress=progress
                )
            prefix = f"{sample.sample_id}_" if samples[1:] else ""
            ids = (prefix + pl.col("sequence_id")).alias("sequence_id")
            work.write(f"prepared/{number}", prepared.sequences.with_columns(ids))
            work.write(name, prepared.fates.with_columns(rate=pl.lit(rate, pl.Float64)))
        fates = work.read(name)
        kept = 1 if isinstance(recipe, LongReads) else LAST_KEPT + 1
        facts.append(RawFacts(dict(fates.drop("rate").slice(kept).rows()), fates["rate"][0]))
    return facts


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
    marked = (_marked(one, sample, is_alone=is_alone) for one in batches)
    return Arrival(name, sample.subject_id, marked, sample.has_sequences)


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
    """Return the text that keeps barcodes of different samples apart.

    It comes from each row's own sample, since tables that name one sample share its cells.
    """
    name, subject = pl.col("sample_id"), pl.col("subject_id")
    return name if sample.sheet else pl.when(name == subject).then(name).otherwise(subject + "_" + name)
