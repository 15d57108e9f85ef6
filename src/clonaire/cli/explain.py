"""The `explain` command."""

import shutil
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Quiet, RunGermlines, RunModel, Threads, limit_threads


def explain(
    reads: Input,
    /,
    *,
    id: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"], allow_leading_hyphen=True)] = None,
    germlines: RunGermlines = None,
    model: RunModel = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Show one read's alignment, its alternative alleles and the sites that decide between them.

    Parameters
    ----------
    reads
        FASTA, FASTQ, a table, the folder of a run, or one sequence itself.
    id
        The read's sequence_id, or its header up to the first space. It is needed if there are several reads.
    out
        Write a page, ending in .html, and print nothing.
    """
    limit_threads(threads)
    from clonaire.annotation.explanation.text import as_text
    from clonaire.api.explain import explain

    explanation = explain(
        reads, id, out, germlines=germlines, model=model, threads=threads, force=force, progress=not quiet
    )
    if out is None:
        print(as_text(explanation, shutil.get_terminal_size((100, 24)).columns))
