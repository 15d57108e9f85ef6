"""The `annotate` command."""

from clonaire.cli.closing import print_fates
from clonaire.cli.options import (
    Force,
    Input,
    Out,
    Quiet,
    RunGermlines,
    RunModel,
    Scheduler,
    Threads,
    limit_threads,
)


def annotate(
    reads: Input,
    /,
    *,
    out: Out,
    germlines: RunGermlines = None,
    model: RunModel = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Assign V, D and J genes to each read and write an AIRR table.

    Parameters
    ----------
    reads
        FASTA, FASTQ, a table or the folder of a run; - for standard input. Proteins will do.
    out
        The table, as .tsv, .tsv.gz or .parquet; - for standard output.
    """
    limit_threads(threads)
    from clonaire.api.annotate import annotate_file

    fates = annotate_file(
        reads,
        out,
        germlines=germlines,
        model=model,
        threads=threads,
        scheduler=scheduler,
        force=force,
        progress=not quiet,
    )
    if not quiet:
        print_fates(fates)
