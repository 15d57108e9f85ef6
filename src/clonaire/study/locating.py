"""The second stage for a table that keeps its own annotation: its reads are aligned only to be grouped."""

from functools import partial

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import call_reads
from clonaire.annotation.doubts import mark_doubts
from clonaire.annotation.junction_summary import SUMMARY
from clonaire.annotation.locate import locate
from clonaire.clonality.genealogy.chains import MASK, content_keys
from clonaire.clonality.grouping.likelihood.profiles import PROFILE
from clonaire.formats.flags import CONTAMINATION, FLAGS, flagged
from clonaire.kernels.jit import records
from clonaire.kernels.packed import pack
from clonaire.nomenclature.call_text import first_allele
from clonaire.nomenclature.loci import LOCI
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.progress import Advance
from clonaire.store.fits import Fits
from clonaire.store.rows import ROW, Part
from clonaire.study.annotating import evidence_of, rows_by_calls, save_digest
from clonaire.study.digest import digest_given, tree_sequences
from clonaire.study.intake import BASES
from clonaire.study.learning import Learner, subsample_parts
from clonaire.study.shards import Shard


def locate_shard(
    shard: Shard, workers: Workers, advance: Advance, learner: Learner | None, fits: Fits
) -> dict[str, tuple[str, ...]]:
    """Return each subject's warnings. Without a learner nothing is aligned: the method needs only calls."""
    warnings = {}
    for subject, parts in shard.subjects.items():
        annotator = None
        if learner:
            caller = learner.caller(subject, partial(subsample_parts, parts, shard.work, workers), workers)
            fits.save(subject, caller)
            annotator, warnings[subject] = caller.annotator, caller.annotator.warnings
        for height in workers.map(_locate_part, parts, shard.work, annotator):
            advance(height)
    _keep_strays(shard)
    return warnings


def _keep_strays(shard: Shard) -> None:
    """Reads that a run found to have leaked from another subject stay out of the lineages."""
    if FLAGS in shard.schema(shard.parts[0]):
        frames = (shard.rows(part, [FLAGS]) for part in shard.parts)
        strays = pl.concat(rows.filter(flagged(rows, CONTAMINATION)).select(place=ROW) for rows in frames)
        if strays.height:
            shard.work.write(shard.name("strays"), strays)


def _locate_part(part: Part, work: Parts, annotator: Annotator | None) -> int:
    reads = work.read(f"reads/{part.number}")
    if annotator is None:
        is_called = first_allele(reads["v_call"]).is_not_null() & first_allele(reads["j_call"]).is_not_null()
        digest, profiles = digest_given(reads, is_called), records(PROFILE, 0)
    else:
        sequences = pack(reads[BASES])
        frames = locate(sequences, annotator.index)
        mark_doubts(frames, sequences, reads)
        call_reads(frames, annotator.index, summaries=(summaries := records(SUMMARY, frames.size)))
        profiles = evidence_of(frames, summaries, reads, annotator.index)
        by_calls, has_calls = rows_by_calls(reads, profiles, annotator.reference)
        profiles[by_calls.to_numpy()] = records(PROFILE, 1)
        is_aligned = pl.Series(profiles.length > 0)
        digest = digest_given(reads, is_aligned | has_calls).with_columns(
            sequence=pl.when(~by_calls).then(tree_sequences(reads.with_columns(sequence=BASES))),
            key=pl.when(~by_calls).then(content_keys(reads[BASES])),
            locus=pl.when(is_aligned).then(pl.Series(LOCI).gather(profiles.locus)).otherwise("locus"),
        )
    save_digest(part, digest.with_columns(reads.select(pl.col(f"^{MASK}$").cast(pl.String))), profiles, work)
    return part.height
