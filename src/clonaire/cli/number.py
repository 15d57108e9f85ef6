"""The `number` command."""

import sys
from typing import Literal

from clonaire.cli.options import Force, Input, Out, Quiet, RunGermlines, Threads, limit_threads


def number(
    sequences: Input,
    /,
    *,
    out: Out,
    scheme: Literal["imgt", "kabat", "chothia"] = "imgt",
    germlines: RunGermlines = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Number the residues of each variable domain.

    Parameters
    ----------
    sequences
        DNA or protein, as FASTA, a table or the folder of a run; - for standard input.
    out
        One row for each domain and a column for each position, as .tsv, .csv or .parquet.
    scheme
        Whose positions to give.
    """
    limit_threads(threads)
    from clonaire.api.number import number

    table = number(
        sequences, out, scheme=scheme, germlines=germlines, threads=threads, force=force, progress=not quiet
    )
    if not quiet:
        print(f"Rows: {table.height:,}, of which {table['notes'].count():,} have a note.", file=sys.stderr)
