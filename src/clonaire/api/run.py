"""`run`: the whole job, from any inputs to a folder of results."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TypedDict, Unpack

import polars as pl

from clonaire.api.libraries import plan_libraries
from clonaire.api.prepare import Paths, listed
from clonaire.api.sources import Choices, Germlines, ModelLike
from clonaire.cll.inputs import sort_inputs
from clonaire.cll.settings import settings_for
from clonaire.cll.workup import work_up
from clonaire.clonality.grouping.methods import configure
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike
from clonaire.formats.inputs import SampleInput, resolve_inputs
from clonaire.formats.tables import TableFormat
from clonaire.model.parameters import Model
from clonaire.preparation.protocols import Protocol
from clonaire.repertoire.labels import SAMPLE, find_by
from clonaire.repertoire.lineages import with_samples
from clonaire.reporting.study import write_report
from clonaire.runtime.compiling import compile_ahead
from clonaire.runtime.executors import open_workers, thread_count
from clonaire.runtime.progress import progress_bar, say
from clonaire.store.finished import REPORT, SUBJECT_GERMLINES, RunFolder, stored_rows
from clonaire.store.record import RECORD, write_record
from clonaire.study.arrivals import arrivals, prepare_samples
from clonaire.study.checks import check_cells
from clonaire.study.folder import check_run_folder, locked, result_files, staged
from clonaire.study.intake import Study, take_in
from clonaire.study.job import checksums, input_files, job_id
from clonaire.study.learning import Learner
from clonaire.study.references import check_bare_calls
from clonaire.study.stages import Outcome, Plan, keep_tables, run_stages

_LINEAGES_HELD = 200_000


class Library(TypedDict, total=False):
    """The keywords of `run` that describe raw reads, as in `prepare`. None stands for the default."""

    protocol: Protocol | None
    primers: Paths | None
    umi: str | None
    primer_length: int | str | None
    min_reads: int | None
    min_quality: int | None


@dataclass(frozen=True)
class Run:
    """The small tables of a finished run. The rows themselves are in `rearrangements.tsv` in its folder."""

    folder: Path
    fates: pl.DataFrame
    samples: pl.DataFrame
    genotype: pl.DataFrame
    cells: pl.DataFrame | None  # None for bulk data.
    cll: pl.DataFrame | None  # None unless the protocol is `cll`.
    lineage_count: int
    germlines: dict[str, str]  # The name of each subject's set.
    _lineages: list[pl.DataFrame] | None = field(repr=False)

    @cached_property
    def lineages(self) -> pl.DataFrame:
        """One row for each lineage. A large run's table is read from its folder when first asked for."""
        table = pl.concat(self._lineages or RunFolder(self.folder).lineages())
        return with_samples(table, self.samples["sample_id"].unique(maintain_order=True).to_list())


def run(
    inputs: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    germlines: Germlines = None,
    model: ModelLike = None,
    method: str = "likelihood",
    tables: TableFormat = "tsv",
    by: str | None = None,
    settings: PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
    **library: Unpack[Library],
) -> Run:
    """Annotate reads, tables, Cell Ranger folders or the samples of a sheet, and group them into lineages.

    `method` is any method of `lineages`, and `tables` is the form in which the large tables are written.
    `by` is a column of the sheet that names groups to compare.
    """
    started, clock, folder = datetime.now(UTC), time.perf_counter(), Path(out)
    cll, by_calls = settings_for(library.get("protocol"), settings), configure(method, {})
    tell, draft = partial(say, shown=progress), Path(f"{folder.resolve()}.samples.csv")
    compile_ahead("run", thread_count(threads))
    given = resolve_inputs(listed(inputs), draft=draft, say=tell)
    files = input_files(given) | _option_files(settings, library.get("primers"))
    _check_not_empty(given, files)
    _check_by(by, given)
    protected = [*files, germlines, model]
    check_run_folder(folder, force=force, inputs=protected)
    choices = Choices.of(germlines, model, calls_genes=True)
    samples, recipes, layout = plan_libraries(
        sort_inputs(given, cll) if cll else given,
        {name: value for name, value in library.items() if value is not None},
        choices.reference,
        tell,
    )

    with open_workers(threads, scheduler) as workers, locked(folder):
        check_run_folder(folder, force=force, inputs=protected)  # Another run may have just finished.
        sums = checksums(files)
        options = {
            "method": method,
            "tables": tables,
            **({"scheduler": scheduler} if scheduler else {"threads": workers.count}),
            **({"by": by} if by else {}),
            **layout,
            **({"cll": asdict(cll)} if cll else {}),
        }
        names = [(one.sample_id, one.subject_id, len(one.paths), len(one.raw)) for one in samples]
        with staged(folder, job_id(sums, names, choices, method, recipes, cll)) as stage:
            (results, work, store), annotated = stage, stage.for_rows(tables)
            workers.share(work.folder)
            raw = prepare_samples(samples, recipes, work, workers, progress=progress)
            with progress_bar("Reading", shown=progress):
                batches = arrivals(samples, work, choices.reference)
                study = take_in(batches, work, annotated, workers, check=check_cells)
            learner = _learner(study, choices, is_cll=bool(cll))
            plan = Plan(samples, raw, learner, by_calls, tables, by, screens=not cll)
            found = run_stages(study, plan, store, results, workers, progress=progress)
            cases = None
            if cll:
                rows = stored_rows(results)
                cases = work_up(rows.batches, found.samples, results, found.reference, cll)
            keep_tables(store, {"cll": cases})
            write_record(
                results,
                inputs=sums,
                settings=_what_annotated(found, model) | options,
                warnings=found.warnings,
                started=started.isoformat(timespec="seconds"),
                seconds=round(time.perf_counter() - clock, 1),
                files=[*result_files(results), REPORT, RECORD],
            )
            workers.run(_write_report, results)
        return _finished(folder, found, cases)


def _write_report(results: Path) -> None:
    write_report(RunFolder(results), results / REPORT)


def _learner(study: Study, choices: Choices, *, is_cll: bool) -> Learner:
    learner = choices.learner(None, study.calls, "The input", strict=False)
    check_bare_calls(study.calls, learner.reference)
    return replace(learner, chooses=False) if is_cll else learner  # CLL is a human disease.


def _what_annotated(found: Outcome, model: ModelLike) -> dict[str, object]:
    """The germlines and the model, for `run.json`."""
    return {
        "germlines": found.reference.name,
        "germline_source": found.reference.source,
        **({SUBJECT_GERMLINES: found.germlines} if len({*found.germlines.values()}) > 1 else {}),
        "model": "given in Python" if isinstance(model, Model) else model or "default",
    }


def _finished(folder: Path, found: Outcome, cases: pl.DataFrame | None) -> Run:
    count = found.lineage_count
    lineages = list(RunFolder(folder).lineages()) if count <= _LINEAGES_HELD else None
    return Run(
        folder,
        found.fates,
        found.samples,
        found.genotype,
        found.cells,
        cases,
        count,
        found.germlines,
        lineages,
    )


def _check_not_empty(samples: Sequence[SampleInput], files: dict[Path, str]) -> None:
    if all(sample.is_empty for sample in samples):
        raise InputError(
            f"{next(iter(files.values()))} holds no sequences. Check that it is the file you meant."
        )


def _check_by(by: str | None, samples: Sequence[SampleInput]) -> None:
    columns = ["timepoint", *dict.fromkeys(name for sample in samples for name in sample.extra)]
    if by is not None and not find_by([*columns, *SAMPLE], by):
        raise UsageError(
            f"No sample sheet has a column named {by}. Add one, or give --by {' or '.join(columns)}."
        )


def _option_files(*options: Paths | None) -> dict[Path, str]:
    """Return the files that options name. Pipes are left out, since they can be read only once."""
    paths = (path for option in options for path in listed(option))
    return {Path(path): str(path) for path in paths if Path(path).is_file()}
