"""The `explain` command."""

import shutil
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Germlines, Input, ModelName, Quiet, Threads, limit_threads


def explain(
    reads: Input,
    /,
    *,
    id: Annotated[str, Parameter(allow_leading_hyphen=True)],
    out: Annotated[Path | None, Parameter(name=["--out", "-o"], allow_leading_hyphen=True)] = None,
    germlines: Germlines = "human",
    model: ModelName = "default",
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Show one read's alignment, its alternative alleles and the sites that decide between them.

    Parameters
    ----------
    reads
        FASTA, FASTQ or a table with sequences. The model is learned from all of it, as `annotate` does.
    id
        The read's sequence_id, or its header up to the first space.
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
