"""The `prepare` command."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.closing import print_fates
from clonaire.cli.options import Force, Germlines, Input, Out, Quiet, Scheduler, Threads, limit_threads
from clonaire.preparation.protocols import Protocol

Primers = Annotated[
    list[Path] | None,
    Parameter(
        help="FASTA of the primers of both ends. Repeat the option for more files. "
        "`none` if the reads have no primers.",
        negative="",
    ),
]
Umi = Annotated[
    str | None,
    Parameter(
        help="What a read starts with: N for a base of the UMI, X for one to skip, a linker as it is. "
        "`NNNNNNNNNNNN` is the first 12 bases of R1; `R2:N{12}TCTTGGG` is on R2, before a linker. "
        "`none` if the reads have no UMI."
    ),
]


def prepare(
    r1: Input,
    r2: Path | None = None,
    /,
    *,
    out: Out,
    protocol: Protocol | None = None,
    primers: Primers = None,
    umi: Umi = None,
    primer_length: str | None = None,
    min_reads: int | None = None,
    min_quality: int = 3,
    germlines: Germlines = "human",
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Turn raw reads into distinct sequences with counts: merge pairs, remove primers and use UMIs.

    Unless an option describes the library, its UMI and primers are found from the reads.

    Parameters
    ----------
    r1
        FASTQ or FASTA, plain or gzipped; - for standard input.
    r2
        The mates, in the same order.
    out
        The sequences, as .fasta or .fasta.gz, or as a table; - for standard output.
    protocol
        A common layout. The other options override it.
    primer_length
        How many bases to cut from an end where no primer of --primers is found. `23,20` is for the V end
        and the J end.
    min_reads
        Leave out molecules with fewer reads of their UMI, or consensuses of fewer long reads.
    min_quality
        Bases that are still poorer than this after merging become N.
    """
    options = dict(locals())
    limit_threads(threads)
    from clonaire.api.prepare import prepare

    prepared = prepare(progress=not options.pop("quiet"), **options)
    if not quiet:
        print_fates(prepared.fates)
