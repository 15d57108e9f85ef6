"""Reads that are not one clean domain each: those of scFvs, and noisy long reads.

An input is judged by its first reads, so that ordinary ones cost next to nothing.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain

import polars as pl

from clonaire.annotation.domains import could_be_joined, split_domains
from clonaire.annotation.index import Index, index_reference
from clonaire.discovery.long_reads.method import FATES, find_consensuses
from clonaire.discovery.long_reads.noise import are_noisy, could_be_noisy
from clonaire.errors import UsageError
from clonaire.formats.files import Source
from clonaire.formats.inputs import SampleInput
from clonaire.formats.reads import BATCH_SIZE, Input, open_input
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.preparation.steps import Prepared
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.progress import progress_bar

LONG_READS = "long-reads"
_LOOKED_AT = 300
_JOINED_SHARE = 0.02  # Fewer reads with two domains than this are accidents of PCR.
_log = logging.getLogger("clonaire")


@lru_cache(maxsize=1)
def _index(reference: Reference | None) -> Index:
    """Human genes are close enough to those of other mammals to show where a domain lies."""
    return index_reference(reference or load_reference())


def with_domains(batches: Iterator[pl.DataFrame], reference: Reference | None) -> Iterator[pl.DataFrame]:
    """If the reads hold several domains, each gets a row. A table that has calls is left as it is."""
    for first in batches:
        every = chain([first], batches)
        yield from (
            (split_domains(one, _index(reference)) for one in every)
            if _are_joined(first, reference)
            else every
        )


def _are_joined(reads: pl.DataFrame, reference: Reference | None) -> bool:
    if "v_call" in reads or not (is_long := could_be_joined(reads)).any():
        return False
    looked_at = reads.filter(is_long).head(_LOOKED_AT)
    gained = split_domains(looked_at, _index(reference)).height - looked_at.height
    return bool(gained / looked_at.height * int(is_long.sum()) >= _JOINED_SHARE * reads.height)


def warn_of_noise(
    batches: Iterator[pl.DataFrame], name: str, reference: Reference | None
) -> Iterator[pl.DataFrame]:
    """For a command that owes a row to every read."""
    for number, batch in enumerate(batches):
        if number == 0 and _is_noisy(batch, reference):
            _log.warning(
                f"{name} holds noisy long reads, whose frameshifts and mutations are mostly errors. For the "
                f"antibodies themselves, use `clonaire run`, or `clonaire prepare --protocol {LONG_READS}`."
            )
        yield batch


def _is_noisy(reads: pl.DataFrame, reference: Reference | None) -> bool:
    is_candidate = "v_call" not in reads and could_be_noisy(reads["sequence"])
    return is_candidate and are_noisy(reads["sequence"], _index(reference))


@dataclass(frozen=True)
class LongReads:
    """How to make consensuses, and of which inputs of each sample."""

    reference: Reference | None
    min_reads: int | None
    inputs: Sequence[Sequence[Input]] = ()

    def prepare(self, inputs: Iterable[Input], workers: Workers, name: str, *, progress: bool) -> Prepared:
        batches = (batch for one in inputs for batch in one.batches())
        with progress_bar(f"Preparing {name}", shown=progress):
            found = find_consensuses(batches, _index(self.reference), workers, self.min_reads)
        if 2 * found.fates[1] > found.fates.sum():
            _log.warning(
                f"{name}: about {found.error:.1%} of the bases are wrong, and most rearrangements have "
                f"fewer than {found.min_reads} reads to mend them. Sequence deeper, or lower --min-reads."
            )
        sequences = found.sequences.select(
            sequence_id=pl.format("seq{}", pl.int_range(1, pl.len() + 1)),
            sequence="sequence",
            duplicate_count="reads",
            consensus_count="reads",
            umi_count=pl.lit(None, pl.Int64),
        )
        return Prepared(sequences, pl.DataFrame({"fate": FATES, "reads": found.fates}))


def long_read_options(layout: Mapping[str, object], reference: Reference | None) -> LongReads:
    """Check the options that came with the protocol. A `min_reads` of None depends on the errors."""
    for name in layout.keys() - {"protocol", "min_reads"}:
        raise UsageError(
            f"--{name.replace('_', '-')} does not apply to --protocol {LONG_READS}. Leave it out."
        )
    least = layout.get("min_reads")
    if isinstance(least, int) and least < 1:
        raise UsageError(f"--min-reads is {least}. Give 1 or more.")
    return LongReads(reference, least if isinstance(least, int) else None)


def set_long_reads_aside(
    samples: list[SampleInput], layout: Mapping[str, object], reference: Reference | None
) -> tuple[list[SampleInput], LongReads]:
    """The samples without their long reads: all reads under that protocol, or else those that are noisy."""
    is_told = layout.get("protocol") == LONG_READS
    if layout and not is_told:
        return samples, LongReads(reference, None)
    options, rest, aside = long_read_options(layout, reference), [], []
    for sample in samples:
        if is_told and any(r2 for _, r2 in sample.raw):
            raise UsageError(
                f"Sample {sample.sample_id} has pairs of reads. Leave out --protocol {LONG_READS}."
            )
        singles = {raw: open_input(Source(raw.r1)) for raw in sample.raw if raw.r2 is None}
        candidates = [one for one in (*sample.sources, *singles.values()) if one.kind == "reads"]
        long = [one for one in candidates if is_told or _is_noisy(next(one.batches()), reference)]
        if long and not is_told:
            _log.warning(
                f"{sample.sample_id} holds noisy long reads, so it is run with --protocol {LONG_READS}."
            )
        sources = tuple(one for one in sample.sources if one not in long)
        rest.append(
            replace(
                sample, sources=sources, raw=tuple(raw for raw in sample.raw if singles.get(raw) not in long)
            )
        )
        aside.append(long)
    if is_told and not any(aside):
        raise UsageError("--protocol is for raw reads, and the inputs are tables or contigs. Leave it out.")
    return rest, replace(options, inputs=aside if any(aside) else ())


def with_consensuses(
    samples: list[SampleInput],
    lost: list[dict[str, int]],
    long: LongReads,
    work: Parts,
    workers: Workers,
    *,
    progress: bool,
) -> tuple[list[SampleInput], list[dict[str, int]]]:
    """Add to each sample the consensuses of its long reads, and to its lost reads those in none."""
    samples, lost = list(samples), list(lost)
    for number, inputs in enumerate(long.inputs):
        if not inputs:
            continue
        sample, name = samples[number], f"consensuses/{number}"
        if not work.has(f"{name}-fates"):
            sequences, fates = long.prepare(inputs, workers, sample.sample_id, progress=progress)
            prefix = f"{sample.sample_id}_" if samples[1:] else ""
            work.write(name, sequences.with_columns(sequence_id=prefix + pl.col("sequence_id")))
            work.write(f"{name}-fates", fates)
        consensuses = replace(inputs[0], batches=partial(_stored, work, name))
        samples[number] = replace(sample, sources=(*sample.sources, consensuses))
        lost[number] = lost[number] | dict(work.read(f"{name}-fates").slice(1).rows())
    return samples, lost


def _stored(work: Parts, name: str) -> Iterator[pl.DataFrame]:
    sequences = work.read(name)
    return sequences.iter_slices(BATCH_SIZE) if sequences.height else iter([sequences])
