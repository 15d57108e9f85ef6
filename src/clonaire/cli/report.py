"""The `report` command."""

from pathlib import Path

from clonaire.cli.options import Force, Input, Out, Quiet, Threads, limit_threads


def report(
    results: Input,
    /,
    *,
    out: Out,
    samples: Path | None = None,
    by: str | None = None,
    germlines: str | None = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Write one HTML page of a run or of a table, which opens offline.

    Parameters
    ----------
    results
        The folder of a run, or a table of rearrangements from any tool.
    out
        The page, ending in .html.
    samples
        For a table: a sheet with the time points of its samples.
    by
        Compare the groups that this column names, as in `stats`.
    germlines
        For a table: the reference that it was annotated with, for the germline trees. Default: human.
    """
    limit_threads(threads)
    from clonaire.api.report import report

    report(
        results,
        out,
        samples=samples,
        by=by,
        germlines=germlines,
        threads=threads,
        force=force,
        progress=not quiet,
    )
