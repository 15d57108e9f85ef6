"""The `stats` command."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, Threads, limit_threads


def stats(
    table: Input,
    /,
    *,
    out: Out,
    samples: Path | None = None,
    productive: Annotated[bool, Parameter(negative="")] = False,
    depth: int | None = None,
    fdr: float = 0.05,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Count gene usage, mutation, diversity, overlap and expansion.

    Parameters
    ----------
    table
        An AIRR table, or the folder of a run; - for standard input.
    out
        A folder for the tables.
    samples
        A sheet with sample_id and timepoint. Default: a run's samples.tsv.
    productive
        Count productive rows only.
    depth
        The copies at which diversity is compared. Default: the smallest sample that has not all but failed.
    fdr
        The false-discovery rate among expanded lineages.
    """
    limit_threads(threads)
    from clonaire.api.stats import stats

    result = stats(
        table,
        out,
        samples=samples,
        productive=productive,
        depth=depth,
        fdr=fdr,
        threads=threads,
        force=force,
        progress=not quiet,
    )
    if quiet:
        return
    totals = result.totals
    counted, names = (
        totals.drop_nulls("locus")["sequences"].sum(),
        totals.n_unique(["subject_id", "sample_id"]),
    )
    lines = [f"Rows counted: {counted:,} of {totals['sequences'].sum():,}. Samples: {names:,}."]
    if result.comparisons.height:
        expanded = result.expansion.n_unique(["subject_id", "clone_id"])
        lines.append(f"Lineages that expanded: {expanded:,}.")
    print(*lines, *result.notes, f"Results are in {out}", sep="\n", file=sys.stderr)
