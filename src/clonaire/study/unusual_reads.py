"""Reads that are not one clean domain each: those of scFvs, and noisy long reads.

An input is judged by its first reads, so that ordinary ones cost next to nothing.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from clonaire.annotation.domains import could_be_joined, split_domains
from clonaire.annotation.index import Index, index_reference
from clonaire.discovery.long_reads.method import FATES, find_consensuses
from clonaire.discovery.long_reads.noise import are_noisy, could_be_noisy
from clonaire.errors import UsageError
from clonaire.formats.mates import Openable, open_pair, read_pairs
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.preparation.protocols import LONG_READS
from clonaire.preparation.steps import Prepared
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar

_LOOKED_AT = 300
_JOINED_SHARE = 0.02  # Fewer reads with two domains than this are accidents of PCR.
_log = logging.getLogger("clonaire")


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
    """Pass the batches on, and warn if they are noisy long reads.

    This is for a command that owes a row to every read, and so cannot make consensuses.
    """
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
    """The recipe of a sample whose raw reads are noisy and long."""

    reference: Reference
    min_reads: int | None  # None: as many as the errors call for.

    def prepare(
        self,
        files: Sequence[tuple[Openable, Openable | None]],
        workers: Workers,
        name: str,
        *,
        progress: bool,
    ) -> Prepared:
        if any(r2 is not None for _, r2 in files):
            raise UsageError(
                f"{name} has pairs of reads, and long reads are single. Choose another protocol."
            )
        batches = (batch for pair in files for batch in read_pairs(*open_pair(*pair)))
        batches = (batch.select(sequence="r1", quality="r1_quality", copies="copies") for batch in batches)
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


def long_read_recipe(options: Mapping[str, object], reference: Reference) -> LongReads:
    """Check the options that came with the protocol."""
    for name in sorted(
        name for name in options.keys() - {"protocol", "min_reads"} if options[name] is not None
    ):
        raise UsageError(
            f"--{name.replace('_', '-')} does not apply to --protocol {LONG_READS}. Leave it out."
        )
    least = options.get("min_reads")
    if isinstance(least, int) and least < 1:
        raise UsageError(f"--min-reads is {least}. Give 1 or more.")
    return LongReads(reference, least if isinstance(least, int) else None)


def shows_long_reads(
    files: Sequence[tuple[Openable, Openable | None]], name: str, reference: Reference
) -> bool:
    """Whether the first file of a sample holds noisy long reads. If so, the user is told."""
    if not files or any(r2 is not None for _, r2 in files):
        return False
    first = next(read_pairs(*open_pair(*files[0])), None)
    if first is None or "r2" in first or not _is_noisy(first.select(sequence="r1"), reference):
        return False
    _log.warning(f"{name} holds noisy long reads, so it is prepared with --protocol {LONG_READS}.")
    return True
