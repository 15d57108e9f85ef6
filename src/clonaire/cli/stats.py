"""The `stats` command."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, RunGermlines, Threads, limit_threads


def stats(
    table: Input,
    /,
    *,
    out: Out,
    samples: Path | None = None,
    by: str | None = None,
    productive: Annotated[bool, Parameter(negative="")] = False,
    depth: int | None = None,
    fdr: float = 0.05,
    model: Input | None = None,
    germlines: RunGermlines = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Count genes, mutation, diversity and selection, and compare time points, subjects and groups.

    Parameters
    ----------
    table
        An AIRR table, or the folder of a run; - for standard input.
    out
        A folder for the tables.
    samples
        A sheet with sample_id and timepoint. Default: a run's samples.tsv.
    by
        Compare the groups that this column names, in the sheet or in the table.
    productive
        Count productive rows only.
    depth
        The copies at which diversity is compared. Default: the smallest sample that has not all but failed.
    fdr
        The false-discovery rate among expanded lineages.
    model
        The neutral model for selection: a table of 5-mers such as S5F. Default: ours, from silent mutations.
    """
    limit_threads(threads)
    from clonaire.api.stats import stats

    result = stats(
        table,
        out,
        samples=samples,
        by=by,
        productive=productive,
        depth=depth,
        fdr=fdr,
        model=model,
        germlines=germlines,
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
    if tested := result.groups["q_value"].count():
        found = (result.groups["q_value"] < fdr).sum()
        lines.append(f"Differences by {by} with q under {fdr}: {found:,} of {tested:,}.")
    print(*lines, *result.notes, f"Results are in {out}", sep="\n", file=sys.stderr)
