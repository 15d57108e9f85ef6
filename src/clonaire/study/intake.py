"""From a sample's files to its records, each marked with its sample and subject."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from clonaire.api.prepare import prepare_sample
from clonaire.executors import Workers
from clonaire.formats.inputs import RawReads, SampleInput
from clonaire.formats.reads import BATCH_SIZE, Batches
from clonaire.preparation.fates import LAST_KEPT
from clonaire.preparation.finishing import Recipe

# A column that only this package sees: how many of the reads that came in a record stands for.
READS = "_reads"


@dataclass(frozen=True)
class Intake:
    sample: SampleInput
    batches: Batches
    lost: dict[str, int]  # Raw reads that gave no record, by reason.


def as_raw(sample: SampleInput) -> SampleInput:
    """Single files of reads are raw too once the user has described the library."""
    singles = tuple(RawReads(source.source.path, None) for source in sample.sources if source.kind == "reads")
    others = tuple(source for source in sample.sources if source.kind != "reads")
    return replace(sample, sources=others, raw=sample.raw + singles)


def take_in(
    sample: SampleInput,
    recipe: Recipe | None,
    spool: Path,
    workers: Workers,
    *,
    is_alone: bool,
    progress: bool,
) -> Intake:
    """Prepare the raw reads, if there are any, and keep their sequences in the file `spool`."""
    prepared: list[Batches] = []
    lost: dict[str, int] = {}
    if sample.raw and recipe:
        sequences, fates = prepare_sample(
            sample.raw, recipe, workers, name=sample.sample_id, progress=progress
        )
        lost = dict(fates.slice(LAST_KEPT + 1).rows())
        ids = pl.col("sequence_id") if is_alone else _prefixed(sample, "sequence_id")
        sequences.with_columns(ids, pl.coalesce("consensus_count", "duplicate_count").alias(READS)).write_ipc(
            spool
        )
        prepared.append(lambda: pl.read_ipc(spool.read_bytes()).iter_slices(BATCH_SIZE))
    records = sample.batches(prepared)

    def batches() -> Iterator[pl.DataFrame]:
        return (_marked(batch, sample, is_alone=is_alone) for batch in records())

    return Intake(sample, batches, lost)


def _marked(batch: pl.DataFrame, sample: SampleInput, *, is_alone: bool) -> pl.DataFrame:
    """A table's own sample and subject stand unless a sheet overrules them, and are kept even then."""
    marks = [pl.col(READS).fill_null(1) if READS in batch else pl.lit(1, pl.Int64).alias(READS)]
    for name, value in (("sample_id", sample.sample_id), ("subject_id", sample.subject_id)):
        if name in batch and not sample.sheet:
            marks.append(pl.col(name).cast(pl.String).str.strip_chars().fill_null(value))
        else:
            marks += [pl.lit(value).alias(name), *[pl.col(name).alias(f"original_{name}")] * (name in batch)]
    if "cell_id" in batch and not is_alone:
        marks.append(_prefixed(sample, "cell_id"))
    return batch.with_columns(marks)


def _prefixed(sample: SampleInput, column: str) -> pl.Expr:
    return (pl.lit(f"{sample.sample_id}_") + pl.col(column).cast(pl.String)).alias(column)
