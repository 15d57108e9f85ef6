"""From a sample's files to its records, each marked with its sample and subject."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from clonaire.formats.grids import on_one_line
from clonaire.formats.inputs import RawReads, SampleInput
from clonaire.formats.reads import BATCH_SIZE, Batches
from clonaire.formats.values import text_cells
from clonaire.nomenclature.call_text import first_allele
from clonaire.preparation.fates import LAST_KEPT
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.from_files import prepare_sample
from clonaire.runtime.executors import Workers
from clonaire.runtime.shuffle import frame_bytes
from clonaire.study.spool import Spool

# Columns that only this package sees. No name in a user's table can hold a tab.
READS = "\treads"  # How many of the reads that came in a record stands for.
IS_BARE = "\tis_bare"  # Whether it has calls and a junction, but no sequence to annotate.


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


def described(sample: SampleInput) -> dict[str, str]:
    """What a sheet says of a sample."""
    cells = {"timepoint": sample.timepoint, **sample.extra}
    return {name: value for name, value in cells.items() if value is not None}


def take_in(
    samples: list[SampleInput], recipe: Recipe | None, spool: Spool, workers: Workers, *, progress: bool
) -> list[Intake]:
    """Prepare the raw reads, where there are any, and keep their sequences in the spool."""
    intakes, is_alone = [], len(samples) == 1
    for number, sample in enumerate(samples):
        step = f"prepared-{number}" if sample.raw else None
        if step and recipe and not spool.has(step):
            sequences, fates = prepare_sample(
                sample.raw, recipe, workers, name=sample.sample_id, progress=progress
            )
            ids = pl.col("sequence_id") if is_alone else f"{sample.sample_id}_" + pl.col("sequence_id")
            sequences = sequences.with_columns(
                ids.alias("sequence_id"), pl.coalesce("consensus_count", "duplicate_count").alias(READS)
            )
            spool.save(step, {"sequences": frame_bytes(sequences), "fates": frame_bytes(fates)})
        intakes.append(_intake(sample, spool, step, is_alone=is_alone))
    return intakes


def _intake(sample: SampleInput, spool: Spool, step: str | None, *, is_alone: bool) -> Intake:
    records = sample.batches([lambda: spool.frame(step, "sequences").iter_slices(BATCH_SIZE)] if step else [])

    def batches() -> Iterator[pl.DataFrame]:
        return (_marked(batch, sample, is_alone=is_alone) for batch in records())

    return Intake(
        sample, batches, dict(spool.frame(step, "fates").slice(LAST_KEPT + 1).rows()) if step else {}
    )


def _marked(batch: pl.DataFrame, sample: SampleInput, *, is_alone: bool) -> pl.DataFrame:
    batch = batch.with_columns(
        pl.col(READS).fill_null(1) if READS in batch else pl.lit(1, pl.Int64).alias(READS),
        *_owners(batch, sample),
        *_gaps_filled(batch, sample),
        (_is_bare(batch) if sample.has_sequences else pl.lit(True)).alias(IS_BARE),
    )
    if is_alone or "cell_id" not in batch:
        return batch
    return batch.with_columns(cell_id=_cell_prefix(sample) + "_" + text_cells(batch["cell_id"]))


def _owners(batch: pl.DataFrame, sample: SampleInput) -> Iterator[pl.Expr]:
    """A table's own sample and subject stand unless a sheet overrules them, and are kept even then."""
    for name, value in (("sample_id", sample.sample_id), ("subject_id", sample.subject_id)):
        if name in batch and not sample.sheet:
            yield on_one_line(pl.col(name).cast(pl.String).str.strip_chars()).fill_null(value)
            continue
        yield pl.lit(value).alias(name)
        if name in batch:
            yield pl.col(name).alias(f"original_{name}")


def _gaps_filled(batch: pl.DataFrame, sample: SampleInput) -> Iterator[pl.Series]:
    """A sheet's columns that a table has too. The others are added only when the rows are written."""
    for name, value in described(sample).items():
        if name in batch and batch[name].has_nulls():
            yield batch[name].cast(pl.String).fill_null(value)


def _cell_prefix(sample: SampleInput) -> pl.Expr:
    """From each row's sample, since tables that name one sample share its cells."""
    name, subject = pl.col("sample_id"), pl.col("subject_id")
    return name if sample.sheet else pl.when(name == subject).then(name).otherwise(subject + "_" + name)


def _is_bare(batch: pl.DataFrame) -> pl.Expr:
    if not {"v_call", "j_call", "junction"} <= set(batch.columns):
        return pl.lit(False)
    sequence, junction = (
        pl.col(name).cast(pl.String).str.len_bytes().fill_null(0) for name in ("sequence", "junction")
    )
    return (sequence <= junction) & first_allele(batch["v_call"]).is_not_null()
