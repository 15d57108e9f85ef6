"""What a work-up makes of its inputs: raw reads, Sanger sequences and controls."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from clonaire.cll.settings import Settings
from clonaire.errors import InputError
from clonaire.formats.inputs import RawReads, SampleInput
from clonaire.formats.reads import Input

CONTROLS = ("positive", "polyclonal", "blank")


def sort_inputs(samples: Sequence[SampleInput], settings: Settings) -> list[SampleInput]:
    """FASTQ is raw. FASTA stays as it is, and without a sheet each Sanger sequence is a patient."""
    for sample in samples:
        if (control := control_of(sample.extra)) not in (None, *CONTROLS):
            raise InputError(
                f"{sample.sheet.name if sample.sheet else 'The sheet'}: sample {sample.sample_id!r} has the "
                f"control {control!r}. Write {', '.join(CONTROLS)}, or nothing for a patient."
            )
    return [_sorted(sample, settings, is_alone=len(samples) == 1) for sample in samples]


def control_of(columns: Mapping[str, Any]) -> str | None:
    """Return the kind of control that a sample is, by its cells in the sheet."""
    cells = (cell for name, cell in columns.items() if name.strip().lower() == "control")
    return (next(cells, None) or "").strip().lower() or None


def _sorted(sample: SampleInput, settings: Settings, *, is_alone: bool) -> SampleInput:
    raw, sources = list(sample.raw), []
    for source in sample.sources:
        first = next(source.batches())
        if "cell_id" in first and first["cell_id"].count():
            raise InputError(
                f"{source.source.name} holds single cells, whose counts are no measure of a clone. "
                "Leave out --protocol cll, and see lineages.tsv for the cells of each."
            )
        if source.kind == "sanger" and not sample.sheet and first.height > 1:
            named = first.with_columns(sequence_description=pl.lit(None, pl.String))
            sources.append(_patients_apart(source, named, "" if is_alone else f"{sample.sample_id} "))
        elif source.kind != "reads":
            sources.append(source)
        elif first["quality"].count():
            raw.append(RawReads(source.source.path, None))
        elif (
            sample.sheet or "duplicate_count" in first or not 1 < first.height <= settings.max_sanger_records
        ):
            sources.append(source)
        else:
            sources.append(_patients_apart(source, first, "" if is_alone else f"{sample.sample_id} "))
    return replace(sample, sources=tuple(sources), raw=tuple(raw))


def _patients_apart(source: Input, records: pl.DataFrame, prefix: str) -> Input:
    """The whole header is the name, since `Patient 1` and `Patient 2` have one id."""
    header = pl.concat_str("sequence_id", "sequence_description", separator=" ", ignore_nulls=True)
    number = pl.format("record {}", pl.int_range(1, pl.len() + 1))
    name = prefix + pl.when(header != "").then(header).otherwise(number)
    named = records.with_columns(sample_id=name, subject_id=name)
    return replace(source, batches=lambda: iter([named]))
