"""`run`: the whole job, from any inputs to a folder of results."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict, Unpack

import polars as pl

from clonaire.annotation.placement.callers import load_method
from clonaire.api.prepare import Paths, listed, make_recipe
from clonaire.cll.inputs import sort_inputs
from clonaire.cll.settings import settings_for
from clonaire.cll.workup import work_up
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike
from clonaire.formats.inputs import SampleInput, resolve_inputs
from clonaire.germlines.extend import add_variants
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference, save_reference
from clonaire.model.parameters import Model
from clonaire.preparation.protocols import Protocol
from clonaire.reporting.row_index import RowIndex
from clonaire.reporting.study import write_report
from clonaire.runtime.executors import open_workers
from clonaire.runtime.shuffle import Shuffle
from clonaire.study.annotating import Study, annotate_study
from clonaire.study.cloning import find_clones
from clonaire.study.folder import GERMLINES, RECORD, REPORT, check_run_folder, locked, staged
from clonaire.study.intake import as_raw, take_in
from clonaire.study.record import checksums, input_files, job_id, write_record
from clonaire.study.tables import write_tables

_LINEAGES_HELD = 200_000


class Library(TypedDict, total=False):
    """How raw reads are laid out, as for `prepare`. None stands for the default."""

    protocol: Protocol | None
    primers: Paths | None
    umi: str | None
    primer_length: int | None
    min_reads: int | None
    min_quality: int | None


@dataclass(frozen=True)
class Run:
    """The small tables of a run. The large one is `rearrangements.tsv` in its folder."""

    folder: Path
    fates: pl.DataFrame
    samples: pl.DataFrame
    genotype: pl.DataFrame
    cells: pl.DataFrame | None  # None for bulk data.
    cll: pl.DataFrame | None  # Only with that protocol.
    lineage_count: int
    _lineages: pl.LazyFrame = field(repr=False)

    @cached_property
    def lineages(self) -> pl.DataFrame:
        """Those of a large run are read from its folder when first asked for."""
        return self._lineages.collect()


def run(
    inputs: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    settings: PathLike | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
    **library: Unpack[Library],
) -> Run:
    """Annotate reads, tables, Cell Ranger folders or the samples of a sheet, and group them into lineages."""
    started, clock, folder = datetime.now(UTC), time.perf_counter(), Path(out)
    cll = settings_for(library.get("protocol"), settings)
    given = resolve_inputs(listed(inputs))
    files = input_files(given) | _option_files(settings, library.get("primers"))
    if all(sample.is_empty for sample in given):
        raise InputError(
            f"{next(iter(files.values()))} holds no sequences. Check that it is the file you meant."
        )
    protected = [*files, germlines, model]
    check_run_folder(folder, force=force, inputs=protected)
    reference, method = load_reference(germlines), load_method(model)
    layout: dict[str, Any] = {name: value for name, value in library.items() if value is not None}
    samples = sort_inputs(given, cll) if cll else _with_layout(given, layout)
    recipe = make_recipe(reference, **layout) if layout or any(sample.raw for sample in samples) else None

    with open_workers(threads, scheduler) as workers, locked(folder):
        check_run_folder(folder, force=force, inputs=protected)  # Another run may have just finished.
        sums = checksums(files)
        names = [(one.sample_id, one.subject_id, len(one.paths), len(one.raw)) for one in samples]
        with (
            staged(folder, job_id(sums, names, reference, method, recipe, cll)) as (results, spool),
            Shuffle(spool.folder) as noted,
        ):
            index = RowIndex(results / "rearrangements.tsv", noted)
            intakes = take_in(samples, recipe, spool, workers, progress=progress)
            study = annotate_study(intakes, reference, method, spool, workers, progress=progress)
            clones = find_clones(study, workers, progress=progress)
            tables = write_tables(study, clones, index, results, workers, progress=progress)
            save_reference(_with_new_alleles(reference, study), results / GERMLINES)
            cases = work_up(results, reference, cll) if cll else None
            write_record(
                results / RECORD,
                inputs=sums,
                settings={
                    "germlines": reference.name,
                    "germline_source": reference.source,
                    "model": "given in Python" if isinstance(model, Model) else model,
                    **({"scheduler": scheduler} if scheduler else {"threads": workers.count}),
                    **layout,
                    **({"cll": asdict(cll)} if cll else {}),
                },
                warnings={name: one.warnings for name, one in study.annotators.items() if one.warnings},
                started=started.isoformat(timespec="seconds"),
                seconds=round(time.perf_counter() - clock, 1),
            )
            write_report(results, results / REPORT, index=index)
        count = clones.select(pl.max("clone_id")).item() or 0
        lineages = _scan_lineages(folder / "lineages.tsv", tables.lineage_schema, count)
    return Run(folder, tables.fates, tables.samples, study.genotypes, tables.cells, cases, count, lineages)


def _option_files(*options: Paths | None) -> dict[Path, str]:
    """But for pipes, which can be read only once."""
    paths = (path for option in options for path in listed(option))
    return {Path(path): str(path) for path in paths if Path(path).is_file()}


def _with_layout(samples: list[SampleInput], layout: dict[str, Any]) -> list[SampleInput]:
    samples = [as_raw(sample) for sample in samples] if layout else samples
    if layout and not any(sample.raw for sample in samples):
        raise UsageError(
            f"--{next(iter(layout)).replace('_', '-')} is for raw reads, and the inputs are tables or "
            "contigs. Leave it out."
        )
    return samples


def _with_new_alleles(reference: Reference, study: Study) -> Reference:
    variants = {
        new.variant.allele.name: new.variant for one in study.annotators.values() for new in one.new_alleles
    }
    return add_variants(reference, list(variants.values()))


def _scan_lineages(path: Path, schema: pl.Schema, count: int) -> pl.LazyFrame:
    as_written = pl.Schema({**schema, "productive": pl.String()})
    table = pl.scan_csv(path.absolute(), separator="\t", quote_char=None, schema=as_written, glob=False)
    table = table.with_columns(pl.col("productive") == "T")
    return table if count > _LINEAGES_HELD else table.collect().lazy()
