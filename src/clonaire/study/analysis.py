"""Annotating and grouping all samples, a subject at a time. The tables wait on disk for their clone ids."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.genotype import count_alleles, genotype_table
from clonaire.annotation.sampling import Sample
from clonaire.executors import Workers
from clonaire.formats.ids import UniqueIds
from clonaire.germlines.reference import Reference
from clonaire.grouping.cells import count_cells, find_roles, has_cells, pairing
from clonaire.grouping.components import number_clones
from clonaire.grouping.likelihood.method import Evidence, evidence, group
from clonaire.pipeline import annotate_batch, survey
from clonaire.placement.callers import Caller, Method, fit_caller
from clonaire.progress import progress_bar
from clonaire.study.digest import digest, use_calls
from clonaire.study.intake import READS, Intake


class Part(NamedTuple):
    """One batch of one sample."""

    sample: int
    path: Path
    columns: list[str]
    digest: pl.DataFrame


@dataclass(frozen=True)
class Analysis:
    parts: list[Part]  # In the order of the input.
    rows: (
        pl.DataFrame
    )  # Their digests, with `clone_id`, the number of the `input` and its subject as `batch`.
    genotypes: pl.DataFrame
    annotators: dict[str, Annotator]


class _Task(NamedTuple):
    sample: int
    path: Path
    reads: pl.DataFrame
    has_sequences: bool


def analyse(
    intakes: Sequence[Intake],
    reference: Reference,
    method: Method,
    spool: Path,
    workers: Workers,
    *,
    progress: bool,
) -> Analysis:
    samples: dict[str, Sample] = defaultdict(Sample)
    with progress_bar("Reading", shown=progress):
        hashes = [
            survey(
                intake.batches,
                samples[intake.sample.subject_id] if intake.sample.has_sequences else Sample(),
                workers,
            )
            for intake in intakes
        ]
    ids, paths = (
        UniqueIds(part for sample in hashes for part in sample),
        (spool / f"{n}.arrow" for n in count()),
    )

    def tasks(numbers: list[int]) -> Iterator[_Task]:
        for number in numbers:
            for batch in intakes[number].batches():
                yield _Task(number, next(paths), ids.rename(batch), intakes[number].sample.has_sequences)

    parts: list[Part] = []
    genotypes, annotators = [], {}
    for subject in dict.fromkeys(intake.sample.subject_id for intake in intakes):
        numbers = [number for number, intake in enumerate(intakes) if intake.sample.subject_id == subject]
        with progress_bar(f"Learning {subject}", shown=progress):
            caller = fit_caller(
                samples.pop(subject, Sample()).sequences(), reference, method, workers, subject
            )
        total = sum(part.size for number in numbers for part in hashes[number])
        own, genotype = _analyse_subject(subject, tasks(numbers), total, caller, workers, progress)
        parts += own
        genotypes += genotype
        annotators[subject] = caller.annotator
    parts.sort(key=lambda part: part.sample)
    return Analysis(parts, _with_clone_ids(parts), pl.concat(genotypes), annotators)


def _analyse_subject(
    subject: str, tasks: Iterator[_Task], total: int, caller: Caller, workers: Workers, progress: bool
) -> tuple[list[Part], list[pl.DataFrame]]:
    parts, evidences, alleles = [], [], defaultdict(list)
    with progress_bar(f"Annotating {subject}", total, shown=progress) as advance:
        for part, found, counts in workers.map(_annotate, tasks, caller):
            parts.append(part)
            evidences.append(found)
            for name, frame in counts.items():
                alleles[name].append(frame)
            advance(part.digest.height)
    rows = pl.concat((part.digest for part in parts), how="diagonal_relaxed")
    subjects = rows["subject_id"].rank("dense").to_numpy()  # One table may hold several.
    with progress_bar(f"Grouping {subject}", total, shown=progress) as advance:
        roles = find_roles(rows, evidences) if has_cells(rows) else None
        pairs = None if roles is None else pairing(roles)
        labels = group(
            evidences, caller.annotator, workers, subjects=subjects, pairing=pairs, advance=advance
        )
    rows = rows.with_columns(label=labels, batch=pl.lit(subject))
    if roles is not None:
        rows = rows.with_columns(*roles["role", "stands_for_cell"], count_cells(roles, rows["copies"]))
    labelled, start = [], 0
    for part in parts:
        labelled.append(part._replace(digest=rows.slice(start, part.digest.height)))
        start += part.digest.height
    genotypes = [
        genotype_table(counts, caller.annotator).select(pl.lit(name).alias("subject_id"), pl.all())
        for name, counts in sorted(alleles.items())
    ]
    return labelled, genotypes


def _annotate(task: _Task, caller: Caller) -> tuple[Part, Evidence, dict[str, pl.DataFrame]]:
    annotated, frames = annotate_batch(task.reads if task.has_sequences else task.reads.clear(), caller)
    table, found = (
        (annotated, evidence(frames)) if task.has_sequences else use_calls(task.reads, caller.annotator)
    )
    by_subject = annotated.partition_by("subject_id", as_dict=True) or {("",): annotated}
    stored = table.drop(READS)
    stored.write_ipc(task.path, compression="lz4")
    part = Part(task.sample, task.path, stored.columns, digest(table, is_ours=task.has_sequences))
    return part, found, {str(name): count_alleles(rows) for (name,), rows in by_subject.items()}


def _with_clone_ids(parts: list[Part]) -> pl.DataFrame:
    rows = pl.concat((part.digest.with_columns(input=part.sample) for part in parts), how="diagonal_relaxed")
    labels = rows.select(
        pl.when(pl.col("label").is_not_null()).then(pl.struct("batch", "label").rank("dense"))
    )
    content = rows.select("subject_id", "locus", "junction", "junction_aa", "v_call", "j_call")
    return rows.drop("label").with_columns(
        clone_id=number_clones(labels.to_series(), rows["copies"], content)
    )
