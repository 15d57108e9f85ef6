"""The second stage: each subject's model is learned, and each of its parts is annotated with it.

A task reads `reads/N`. It writes the whole table as `rows/N`, and for the later stages `digests/N`, the
`evidence/N` that grouping weighs, and the counts of `alleles/N`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeVar

import polars as pl

from clonaire.annotation.excerpts import with_excerpts
from clonaire.annotation.fates import UNUSABLE
from clonaire.annotation.genotype.table import count_alleles, genotype_table
from clonaire.annotation.index import Index
from clonaire.annotation.junction_summary import SUMMARY
from clonaire.annotation.landmarks import landmarks_of
from clonaire.annotation.layout import FAILURES, NO_J_ANCHOR, NO_V_ANCHOR
from clonaire.annotation.passes import annotate_batch
from clonaire.annotation.placement.callers import Caller
from clonaire.clonality.grouping.likelihood.called import from_calls
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, from_frames
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.formats.row import filled
from clonaire.germlines.extend import Variant
from clonaire.germlines.reference import Reference
from clonaire.kernels.jit import Records, records
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.progress import Advance
from clonaire.runtime.shelf import Box, write_box
from clonaire.store.fits import Fits
from clonaire.store.rows import ROW, Block, Part, Rows, blocks, common_schema, lean, stacked
from clonaire.study.digest import digest_annotated, digest_given, given_junctions
from clonaire.study.intake import IS_BARE, Study
from clonaire.study.learning import Learner, log_warnings, subsample_parts
from clonaire.study.shards import Shard

Result = TypeVar("Result")
Finish = Callable[[pl.DataFrame, bool], Result]  # It is given a table, and whether that is the first.


class Learned(NamedTuple):
    """What the folder of a run says of one subject."""

    germlines: str
    variants: list[Variant]
    warnings: tuple[str, ...]
    genotype: pl.DataFrame


def annotate_shard(
    shard: Shard, workers: Workers, advance: Advance, learner: Learner, fits: Fits
) -> dict[str, Learned]:
    found = {}
    for subject, parts in shard.subjects.items():
        if fits.has(subject):
            caller = fits.caller(subject)
        else:
            caller = learner.caller(subject, partial(subsample_parts, parts, shard.work, workers), workers)
            fits.save(subject, caller)
        for height in workers.map(_annotate_part, parts, shard.work, shard.annotated, caller):
            advance(height)
        annotator = caller.annotator
        genotype = genotype_table((shard.work.read(f"alleles/{part.number}") for part in parts), annotator)
        found[subject] = Learned(
            annotator.reference.name,
            [new.variant for new in annotator.new_alleles],
            annotator.warnings,
            genotype.select(pl.lit(subject).alias("subject_id"), pl.all()),
        )
    return found


def _annotate_part(part: Part, work: Parts, annotated: Parts, caller: Caller) -> int:
    if not work.has(f"alleles/{part.number}"):
        table, digest, profiles, alleles = _annotate(work.read(f"reads/{part.number}"), caller)
        annotated.write(f"rows/{part.number}", table)
        save_digest(part, digest, profiles, work)
        work.write(f"alleles/{part.number}", alleles)
        work.remove(f"reads/{part.number}")
    return part.height


def _annotate(
    reads: pl.DataFrame, caller: Caller
) -> tuple[pl.DataFrame, pl.DataFrame, Records, pl.DataFrame]:
    summaries = records(SUMMARY, reads.height)
    table, frames = annotate_batch(reads.drop(IS_BARE), caller, summaries, is_lean=True)
    profiles, landmarks = evidence_of(frames, summaries, table, caller.annotator.index), landmarks_of(frames)
    by_calls, has_calls = rows_by_calls(reads, profiles, caller.annotator.reference)
    is_aligned = pl.Series(profiles.length > 0)
    if not by_calls.any():
        return lean(table), digest_annotated(table, is_aligned, landmarks), profiles, count_alleles(table)
    profiles[by_calls.to_numpy()] = records(PROFILE, 1)
    table, is_usable = with_excerpts(table.filter(~by_calls)), has_calls.filter(by_calls)
    given = (
        reads.drop(IS_BARE).filter(by_calls).with_columns(failure=pl.when(~is_usable).then(pl.lit(UNUSABLE)))
    )
    tables = [table, given] if table.height else [given]
    digests = (
        digest_annotated(table, is_aligned.filter(~by_calls), landmarks.filter(~by_calls)),
        digest_given(given, is_usable),
    )
    return (
        stacked(tables, common_schema(one.schema for one in tables)),
        pl.concat(digests, how="diagonal").sort("place"),
        profiles,
        count_alleles(table),
    )


def evidence_of(frames: Records, summaries: Records, rows: pl.DataFrame, index: Index) -> Records:
    """Weighed profiles. Without an anchor there is no junction, and so such a row's is blank."""
    profiles, failures = from_frames(frames), filled(rows, ["failure"])["failure"].cast(pl.String)
    weigh(profiles, index, summaries)
    lacks_anchor = failures.is_in([FAILURES[NO_V_ANCHOR], FAILURES[NO_J_ANCHOR]]).fill_null(False)
    profiles[lacks_anchor.to_numpy()] = records(PROFILE, 1)
    return profiles


def rows_by_calls(
    reads: pl.DataFrame, profiles: Records, reference: Reference
) -> tuple[pl.Series, pl.Series]:
    """Which rows keep the calls that they came with, and which of those can be grouped by them.

    A row's calls and junction serve if it has no more sequence than that, or one that gives no junction.
    """
    is_bare, has_calls = reads[IS_BARE], pl.repeat(False, reads.height, eager=True)
    doubtful = (is_bare | pl.Series(profiles.length == 0)).arg_true()
    if doubtful.len() and "v_call" in reads and "j_call" in reads:
        calls = reads[doubtful].select("v_call", "j_call", given_junctions(reads[doubtful], strict=False))
        has_calls.scatter(doubtful, pl.Series(from_calls(calls, reference).length > 0))
    return is_bare | has_calls, has_calls


def save_digest(part: Part, digest: pl.DataFrame, profiles: Records, work: Parts) -> None:
    """T cells are not grouped by likelihood, so their profiles are blanked."""
    if profiles.size:
        profiles.length[digest["locus"].is_in(T_CELL_LOCI).fill_null(False).to_numpy()] = 0
    write_box(evidence_box(part, work)[0], profiles)
    work.write(f"digests/{part.number}", digest)


def evidence_box(part: Part, work: Parts) -> Box:
    """What grouping weighs of a part's rows. It is blank for rows that are grouped by their calls."""
    return work.path(f"evidence/{part.number}", ".bin"), part.height


def annotated_tables(
    study: Study, learner: Learner, workers: Workers, advance: Advance, finish: Finish[Result]
) -> Iterator[Result]:
    """The stage by itself: every sequence is annotated, and `finish` is applied to the tables in order."""

    def caller(subject: str) -> Caller:
        subsample = partial(subsample_parts, study.parts_of[subject], study.work, workers)
        found = learner.caller(subject, subsample, workers)
        if learner.chooses and (name := found.annotator.reference.name) != learner.reference.name:
            log_warnings(subject, [f"The reads fit the germlines '{name}' best, so those are used."])
        log_warnings(subject, found.annotator.warnings)
        return found

    if len(study.parts_of) == 1:  # The parts are in the order of the rows, so no table need wait on disk.
        results = workers.map(_annotate_and_finish, study.parts, study.work, caller(*study.parts_of), finish)
        for part, result in zip(study.parts, results, strict=True):
            advance(part.height)
            yield result
        return
    for subject, parts in study.parts_of.items():
        schemas = list(workers.map(_annotate_and_keep, parts, study.work, caller(subject)))
        advance(sum(part.height for part in parts))
    yield from workers.map(_read_and_finish, blocks(study.parts), Rows(study.work, schemas[0]), finish)


def _table(part: Part, work: Parts, caller: Caller) -> pl.DataFrame:
    return annotate_batch(work.read(f"reads/{part.number}").drop(IS_BARE), caller)[0]


def _annotate_and_finish(part: Part, work: Parts, caller: Caller, finish: Finish[Result]) -> Result:
    return finish(_table(part, work, caller).drop(ROW), part.number == 0)


def _annotate_and_keep(part: Part, work: Parts, caller: Caller) -> pl.Schema:
    work.write(f"rows/{part.number}", lean(table := _table(part, work, caller)))
    return table.drop(ROW).schema


def _read_and_finish(block: Block, rows: Rows, finish: Finish[Result]) -> Result:
    return finish(rows.read(block), block[0].number == 0)
