"""Annotating all samples, each subject with its own alleles. The batches wait on disk for their clone ids."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.genotype.table import count_alleles, genotype_table
from clonaire.annotation.passes import annotate_batch, hash_batch
from clonaire.annotation.placement.callers import Caller, Method, fit_caller
from clonaire.annotation.sampling import Subsample
from clonaire.clonality.grouping.likelihood.method import Evidence, evidence
from clonaire.clonality.grouping.likelihood.profiles import PROFILE
from clonaire.clonality.grouping.roles import has_cells
from clonaire.formats.ids import UniqueIds
from clonaire.germlines.reference import Reference
from clonaire.kernels.jit import join_records, records, take_records
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.runtime.shuffle import frame_bytes
from clonaire.study.checks import Checks
from clonaire.study.digest import digest_annotated, use_calls
from clonaire.study.intake import IS_BARE, READS, Intake
from clonaire.study.spool import Spool

_PLACE = "\tplace"


class Part(NamedTuple):
    """One batch of one input. Its step in the spool has its `table`, `digest` and `evidence`."""

    step: str
    intake: int
    start: int  # Among the rows of the whole study.
    height: int


@dataclass(frozen=True)
class Study:
    intakes: Sequence[Intake]
    spool: Spool
    parts: list[Part]  # In the order of the input.
    parts_of: dict[str, list[Part]]  # Each subject.
    annotators: dict[str, Annotator]
    columns: list[str]
    has_cells: bool
    genotypes: pl.DataFrame

    @property
    def height(self) -> int:
        return self.parts[-1].start + self.parts[-1].height

    def digest(self, part: Part, columns: list[str] | None = None) -> pl.DataFrame:
        return self.spool.frame(part.step, "digest", columns).with_row_index("row", part.start)

    def evidence(self, part: Part) -> Evidence:
        """Blank for rows that have calls alone."""
        return np.frombuffer(self.spool.read(part.step, "evidence"), PROFILE)


class _Annotated(NamedTuple):
    table: pl.DataFrame
    digest: pl.DataFrame
    evidence: Evidence
    alleles: pl.DataFrame


def annotate_study(
    intakes: Sequence[Intake],
    reference: Reference,
    method: Method,
    spool: Spool,
    workers: Workers,
    *,
    progress: bool,
) -> Study:
    with progress_bar("Reading", shown=progress):
        samples, ids = _survey(intakes, reference, workers)
    callers = {}
    for subject in list(samples):
        with progress_bar(f"Learning {subject}", shown=progress):
            callers[subject] = fit_caller(
                samples.pop(subject).sequences(), reference, method, workers, subject
            )
    parts, begun = list[Part](), deque[Part]()

    def tasks() -> Iterator[tuple[pl.DataFrame, str]]:
        start = 0
        for number, intake in enumerate(intakes):
            for batch in map(ids.rename, intake.batches()):
                parts.append(Part(f"batch-{len(parts)}", number, start, batch.height))
                start += batch.height
                if spool.has(parts[-1].step):
                    advance(batch.height)
                else:
                    begun.append(parts[-1])
                    yield batch, intake.sample.subject_id

    with progress_bar("Annotating", ids.count, shown=progress) as advance:
        for members in workers.map(_annotate, tasks(), callers):
            spool.save(begun[0].step, members)
            advance(begun.popleft().height)
    return _take_stock(intakes, spool, parts, {subject: one.annotator for subject, one in callers.items()})


def _survey(
    intakes: Sequence[Intake], reference: Reference, workers: Workers
) -> tuple[dict[str, Subsample], UniqueIds]:
    """Read everything once, so that bad input shows before any work. Pick the reads to learn from."""
    samples, id_hashes, checks = defaultdict[str, Subsample](Subsample), [], Checks()
    for intake in intakes:
        batches = (
            batch.select("sequence_id", "sequence", "subject_id", IS_BARE) for batch in checks.batches(intake)
        )
        for batch, hashes, ids in workers.map(hash_batch, batches):
            id_hashes.append(ids)
            for (subject, is_bare), own in _kinds(batch, intake.sample.subject_id).items():
                own = own.clear() if is_bare else own
                samples[subject].add(own["sequence"], hashes[own[_PLACE].to_numpy()])
    checks.finish(reference)
    return samples, UniqueIds(id_hashes)


def _kinds(batch: pl.DataFrame, subject: str) -> dict[tuple[str, bool], pl.DataFrame]:
    """By subject and IS_BARE: a table may hold any mix. An empty batch is of its input's subject."""
    batch = batch.with_row_index(_PLACE)
    return batch.partition_by("subject_id", IS_BARE, as_dict=True) or {(subject, False): batch}


def _annotate(task: tuple[pl.DataFrame, str], callers: Mapping[str, Caller]) -> dict[str, bytes]:
    kinds = _kinds(*task)
    pieces = [
        _annotate_kind(own.drop(_PLACE, IS_BARE), subject, callers[subject], is_bare=is_bare)
        for (subject, is_bare), own in kinds.items()
    ]
    whole = _interleave(pieces, [own[_PLACE] for own in kinds.values()]) if pieces[1:] else pieces[0]
    subjects = sorted({subject for subject, _ in kinds})
    outline = {"columns": [whole.table.columns], "subjects": [subjects], "has_cells": has_cells(whole.digest)}
    frames = {
        "table": whole.table,
        "digest": whole.digest,
        "alleles": whole.alleles,
        "outline": pl.DataFrame(outline),
    }
    members = {name: frame_bytes(frame) for name, frame in frames.items()}
    return members | {"evidence": whole.evidence.tobytes()}


def _annotate_kind(reads: pl.DataFrame, subject: str, caller: Caller, *, is_bare: bool) -> _Annotated:
    table, frames = annotate_batch(reads.clear() if is_bare else reads, caller)
    alleles = count_alleles(table).with_columns(subject=pl.lit(subject))
    if is_bare:
        table, digest = use_calls(reads, caller.annotator.reference)
        return _Annotated(table.drop(READS), digest, records(PROFILE, reads.height), alleles)
    return _Annotated(table.drop(READS), digest_annotated(table), evidence(frames), alleles)


def _interleave(pieces: list[_Annotated], places: list[pl.Series]) -> _Annotated:
    tables, digests, evidences, alleles = zip(*pieces, strict=True)
    order = pl.concat(places).arg_sort().to_numpy()
    if any(table.schema != tables[0].schema for table in tables):  # Given cells are text.
        flags = pl.selectors.boolean().replace_strict({True: "T", False: "F"}, default=None)
        tables = tuple(table.with_columns(flags) for table in tables)
    return _Annotated(
        pl.concat(tables, how="diagonal_relaxed")[order],
        pl.concat(digests, how="diagonal")[order],
        take_records(join_records(evidences), order),
        pl.concat(alleles),
    )


def _take_stock(
    intakes: Sequence[Intake], spool: Spool, parts: list[Part], annotators: dict[str, Annotator]
) -> Study:
    outlines = pl.concat(spool.frame(part.step, "outline") for part in parts)
    parts_of = defaultdict(list)
    for part, subjects in zip(parts, outlines["subjects"].to_list(), strict=True):
        for subject in subjects:
            parts_of[subject].append(part)
    genotypes = [
        genotype_table(
            (spool.frame(part.step, "alleles").filter(subject=subject) for part in parts_of[subject]),
            annotator,
        ).select(pl.lit(subject).alias("subject_id"), pl.all())
        for subject, annotator in annotators.items()
    ]
    # In one order, wherever in a table the rows with calls alone may be.
    widest_first = sorted(outlines["columns"].to_list(), key=lambda names: "v_placement" not in names)
    columns = list(dict.fromkeys(name for names in widest_first for name in (*names, "clone_id")))
    return Study(
        intakes,
        spool,
        parts,
        parts_of,
        annotators,
        columns,
        outlines["has_cells"].any(),
        pl.concat(genotypes),
    )
