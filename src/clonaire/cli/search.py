"""The `search` command."""

import sys
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, RunGermlines, Threads, limit_threads


def search(
    table: Input,
    /,
    *,
    seeds: Input,
    out: Out,
    subject: str | None = None,
    convergent: Annotated[bool, Parameter(negative="")] = False,
    similarity: float = 0.8,
    germlines: RunGermlines = None,
    model: str | None = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Find the reads that are related to known antibodies.

    Parameters
    ----------
    table
        An AIRR table or the folder of a run; - for standard input.
    seeds
        The antibodies, as DNA or protein, in FASTA or in a table.
    out
        One row for each hit, as .tsv, .tsv.gz or .parquet.
    subject
        The subject_id that the seeds came from. Default: that of each seed's best hit.
    convergent
        Also list similar antibodies of other subjects, which are not relatives.
    similarity
        With --convergent, the least share of CDR3 residues in common with the seed.
    model
        `default`, or a model file. Default: the run's.
    """
    limit_threads(threads)
    from clonaire.api.search import search

    found = search(
        table,
        out,
        seeds=seeds,
        subject=subject,
        convergent=convergent,
        similarity=similarity,
        germlines=germlines,
        model=model,
        threads=threads,
        force=force,
        progress=not quiet,
    )
    if quiet:
        return
    relatives, fruitful = (found.hits["relation"] == "relative").sum(), (found.seeds["relatives"] > 0).sum()
    lines = [f"Relatives: {relatives:,}, of {fruitful:,} of {found.seeds.height:,} seeds."]
    if convergent:
        lines.append(f"Convergent antibodies: {found.hits.height - relatives:,}.")
    elif found.seeds["in_other_subjects"].sum():
        lines.append("Reads of other subjects resemble a seed too. --convergent lists them.")
    print(*lines, sep="\n", file=sys.stderr)
