"""The `explain` command."""

import shutil
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Germlines, Input, ModelName, Quiet, Threads, limit_threads


def explain(
    reads: Input,
    /,
    *,
    id: Annotated[str, Parameter(allow_leading_hyphen=True)],
    germlines: Germlines = "human",
    model: ModelName = "default",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Show one read's alignment, its alternative alleles and the sites that decide between them.

    Parameters
    ----------
    reads
        FASTA, FASTQ or a table with sequences. The model is learned from all of it, as `annotate` does.
    id
        The read's sequence_id, or its header up to the first space.
    """
    limit_threads(threads)
    from clonaire.api.explain import explain
    from clonaire.explanation.text import as_text

    explanation = explain(reads, id, germlines=germlines, model=model, threads=threads, progress=not quiet)
    print(as_text(explanation, shutil.get_terminal_size((100, 24)).columns))
