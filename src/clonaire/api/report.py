"""`report`: one page for the folder of a run, or for any table of rearrangements."""

from pathlib import Path

import polars as pl

from clonaire.api.sources import Choices, Germlines, files_of, open_table
from clonaire.api.stats import count_table, stats
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.tables import TableLike
from clonaire.reporting.page import check_page_name
from clonaire.reporting.single_table import write_table_report
from clonaire.reporting.study import write_report
from clonaire.runtime.progress import progress_bar
from clonaire.store.finished import STATS, RunFolder, run_in


def report(
    results: TableLike,
    out: PathLike,
    *,
    samples: TableLike | None = None,
    by: str | None = None,
    germlines: Germlines = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> None:
    """Write an HTML report of a run's folder, or of any table of rearrangements.

    For a table, `samples` gives the time points, and `germlines` is the reference that it was annotated with.
    `by` names the groups to compare, as in `stats`. docs/report.md describes the views.
    """
    check_page_name(out)
    check_output(out, force=force, inputs=files_of(results, samples))
    if run := run_in(results):
        if samples is not None or germlines is not None:
            raise UsageError(f"{results} has its own samples and germlines. Leave out those options.")
        is_counted = by is None and _has_statistics(run)
        counted = None if is_counted else stats(results, by=by, threads=threads, progress=progress)
        with progress_bar("Writing the report", shown=progress):
            write_report(run, out, stats=counted)
        return
    if not isinstance(results, pl.DataFrame) and Path(results).is_dir():
        raise InputError(f"{results} has no run.json. Give the folder of a finished run, or a table.")
    choices, table = Choices.of(germlines, None), open_table(results)
    counted = count_table(table, samples, by=by, germlines=germlines, threads=threads, progress=progress)
    calls = counted.usage.filter(segment="V", level="allele").select(v_call="name", rows="sequences")
    reference = choices.learner(table.run, calls, table.name, strict=False).reference
    with progress_bar("Writing the report", shown=progress):
        write_table_report(table.rows, out, stats=counted, reference=reference)


def _has_statistics(run: RunFolder) -> bool:
    """Tell whether the run's own statistics will do. An older run counted mutation by sequences only."""
    totals, mutation = (run.table(f"{STATS}/{name}") for name in ("totals", "mutation"))
    return totals.width > 0 and (mutation.is_empty() or "bases_lineages" in mutation)
