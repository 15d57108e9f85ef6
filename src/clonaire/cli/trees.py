"""The `trees` command."""

import sys
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, RunGermlines, Scheduler, Threads, limit_threads


def trees(
    table: Input,
    /,
    *,
    out: Out,
    clone: Annotated[tuple[str, ...], Parameter(negative="", show_default=False)] = (),
    largest: int = 100,
    max_tips: int = 1000,
    germlines: RunGermlines = None,
    model: str | None = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Infer the unmutated ancestor of each lineage, and build trees rooted on it.

    Parameters
    ----------
    table
        An AIRR table with sequences and clone_id, or the folder of a run; - for standard input.
    out
        The folder for the Newick, FASTA, JSON and tables.
    clone
        Only the lineage with this clone_id. Repeat it for more.
    largest
        How many lineages get a tree.
    max_tips
        Search on so many distinct sequences of a lineage, and attach the rest.
    model
        `default`, or a model file. Default: the run's.
    """
    limit_threads(threads)
    from clonaire.api.trees import trees as build

    result = build(
        table,
        out,
        clones=clone,
        largest=largest,
        max_tips=max_tips,
        germlines=germlines,
        model=model,
        threads=threads,
        scheduler=scheduler,
        force=force,
        progress=not quiet,
    )
    if not quiet:
        lines = [f"Ancestors: {result.ancestors.height:,}. Trees: {result.trees.height:,}."]
        lines += [
            f"Lineage {tree['clone_id']}: {tree['attached']:,} of {tree['sequences']:,} sequences were "
            "attached to the tree of a subsample."
            for tree in result.trees.to_dicts()
            if tree["attached"]
        ]
        print(*lines, f"Results are in {out}", sep="\n", file=sys.stderr)
