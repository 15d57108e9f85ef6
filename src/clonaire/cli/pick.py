"""The `pick` command."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, RunGermlines, Threads, limit_threads
from clonaire.errors import UsageError

Repeated = Annotated[tuple[str, ...], Parameter(negative="", show_default=False)]


def pick(
    results: Input,
    /,
    *,
    out: Out,
    top: int = 50,
    weight: Repeated = (),
    before: Repeated = (),
    after: Repeated = (),
    known: Path | None = None,
    scheme: Literal["imgt", "kabat", "chothia"] = "imgt",
    germlines: RunGermlines = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Rank the lineages, and list the member of each to order.

    Parameters
    ----------
    results
        The folder of a run, or a table with clone_id.
    out
        The sheet, as .csv, .tsv or .parquet; or the chains, as .fasta (DNA) or .faa (protein).
    top
        How many lineages to list; 0 for all.
    weight
        Such as mutation=2. The terms are size, mutation, liabilities, enrichment and faults. Each weighs 1.
    before
        The sample or time point that enrichment starts from. Default: each subject's first time point.
    after
        The sample or time point that it leads to. Default: the last.
    known
        Known antibodies, as DNA or protein. Each lineage is told its closest one.
    scheme
        Whose CDRs and positions to give.
    """
    limit_threads(threads)
    from clonaire.api.pick import pick

    sheet = pick(
        results,
        out,
        top=top,
        weights=dict(map(_term_and_weight, weight)),
        before=before,
        after=after,
        known=known,
        scheme=scheme,
        germlines=germlines,
        threads=threads,
        force=force,
        progress=not quiet,
    )
    if not quiet:
        print(f"Lineages listed: {sheet.height:,}.", file=sys.stderr)


def _term_and_weight(given: str) -> tuple[str, float]:
    term, _, weight = given.partition("=")
    try:
        return term.strip(), float(weight)
    except ValueError:
        raise UsageError(f"--weight is {given!r}. Give a term and a number, such as mutation=2.") from None
