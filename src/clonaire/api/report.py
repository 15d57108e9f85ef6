"""`report`: one page for the folder of a run, or for any table of rearrangements."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from clonaire.api.stats import stats
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source, check_output
from clonaire.formats.tables import TableLike
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.reporting.page import check_page_name
from clonaire.reporting.single_table import write_table_report
from clonaire.reporting.study import write_report
from clonaire.runtime.progress import progress_bar

_OF_A_RUN = ("run.json", "samples.tsv", "lineages.tsv", "rearrangements.tsv")


def report(
    results: TableLike,
    out: PathLike,
    *,
    samples: TableLike | None = None,
    germlines: PathLike | Reference | None = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> None:
    """Write the page of a run's folder or of a table.

    For a table, `samples` gives time points, and `germlines` the reference that it was annotated with.
    """
    check_page_name(out)
    check_output(out, force=force, inputs=[results, samples])
    with TemporaryDirectory(prefix="clonaire-") as scratch:
        if not isinstance(results, pl.DataFrame) and Path(results).is_dir():
            if samples is not None or germlines is not None:
                raise UsageError(f"{results} has its own samples and germlines. Leave out those options.")
            _report_run(Path(results), out, Path(scratch), threads, progress)
            return
        reference = load_reference("human" if germlines is None else germlines)
        source = (
            None if isinstance(results, pl.DataFrame) else Source(results)
        )  # A pipe can be read only once.
        table = results if source is None else source.path
        stats(table, scratch, samples=samples, threads=threads, progress=progress)
        with progress_bar("Writing the report", shown=progress):
            write_table_report(table, out, stats=scratch, reference=reference)


def _report_run(folder: Path, out: PathLike, scratch: Path, threads: int | None, progress: bool) -> None:
    if lacking := [name for name in _OF_A_RUN if not (folder / name).is_file()]:
        raise InputError(f"{folder} has no {lacking[0]}. Give the folder of a finished run, or a table.")
    has_stats = (folder / "stats" / "totals.tsv").is_file()
    if not has_stats:
        stats(folder, scratch, threads=threads, progress=progress)
    with progress_bar("Writing the report", shown=progress):
        write_report(folder, out, stats=None if has_stats else scratch)
