"""The `annotate` command."""

from clonaire.cli.closing import print_fates
from clonaire.cli.options import (
    Force,
    Germlines,
    Input,
    ModelName,
    Out,
    Quiet,
    Scheduler,
    Threads,
    limit_threads,
)


def annotate(
    reads: Input,
    /,
    *,
    out: Out,
    germlines: Germlines = "human",
    model: ModelName = "default",
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Assign V, D and J genes to each read and write an AIRR table.

    Parameters
    ----------
    reads
        FASTA or FASTQ, plain or gzipped; - for standard input.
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
