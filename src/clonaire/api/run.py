"""`run`: the whole job, from any inputs to a folder of results."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict, Unpack

import polars as pl

from clonaire.api.prepare import Paths, make_recipe
from clonaire.cll.inputs import sort_inputs
from clonaire.cll.settings import settings_for
from clonaire.cll.workup import work_up
from clonaire.errors import InputError
from clonaire.executors import Workers
from clonaire.formats.files import PathLike
from clonaire.formats.genealogies import write_tree_folder
from clonaire.formats.inputs import SampleInput, resolve_inputs
from clonaire.formats.tables import write_table
from clonaire.germlines.extend import add_variants
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference, save_reference
from clonaire.model.parameters import Model
from clonaire.placement.callers import load_method
from clonaire.preparation.protocols import Protocol
from clonaire.repertoire.cells import cell_table, with_cells, without_followers
from clonaire.repertoire.lineages import lineage_table
from clonaire.study.analysis import Analysis, analyse
from clonaire.study.ancestry import trace
from clonaire.study.folder import (
    GERMLINES,
    RECORD,
    TREES,
    check_run_folder,
    staged,
    write_rearrangements,
    write_record,
)
from clonaire.study.intake import as_raw, take_in
from clonaire.study.samples import sample_table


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
    lineages: pl.DataFrame
    genotype: pl.DataFrame
    cells: pl.DataFrame | None  # None for bulk data.


def run(
    inputs: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    settings: PathLike | None = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
    **library: Unpack[Library],
) -> Run:
    """Annotate reads, tables, Cell Ranger folders or the samples of a sheet, and group them into lineages."""
    started, clock, folder = datetime.now(UTC), time.perf_counter(), Path(out)
    cll = settings_for(library.get("protocol"), settings)
    given = resolve_inputs([inputs] if isinstance(inputs, str | os.PathLike) else inputs)
    files = _files(given) + ([Path(settings)] if settings else [])
    if all(sample.is_empty for sample in given):
        raise InputError(f"{files[0]} holds no sequences. Check that it is the file you meant.")
    check_run_folder(folder, force=force, inputs=[*files, germlines, model])
    reference, method = load_reference(germlines), load_method(model)
    layout: dict[str, Any] = {name: value for name, value in library.items() if value is not None}
    samples = sort_inputs(given, cll) if cll else [as_raw(sample) for sample in given] if layout else given
    recipe = make_recipe(reference, **layout) if layout or any(sample.raw for sample in samples) else None

    with Workers(threads) as workers, staged(folder) as stage:
        intakes = [
            take_in(
                sample,
                recipe,
                stage / f"prepared{number}",
                workers,
                is_alone=len(samples) == 1,
                progress=progress,
            )
            for number, sample in enumerate(samples)
        ]
        analysis = analyse(intakes, reference, method, stage, workers, progress=progress)
        ancestry = trace(analysis, workers, progress=progress)
        write_tree_folder(stage / TREES, ancestry.trees)
        write_rearrangements(
            analysis, ancestry.masks, stage / "rearrangements.tsv", workers, progress=progress
        )
        table, fates = sample_table(intakes, analysis.rows)
        names, cells = table["sample_id"].unique(maintain_order=True).to_list(), None
        if "role" in analysis.rows:
            cells = cell_table(analysis.rows)
            write_table(cells, stage / "cells.tsv")
            lineages = with_cells(lineage_table(without_followers(ancestry.rows), names), cells)
        else:
            lineages = lineage_table(ancestry.rows, names)
        for name, frame in (("samples", table), ("lineages", lineages), ("genotype", analysis.genotypes)):
            write_table(frame, stage / f"{name}.tsv")
        save_reference(_with_new_alleles(reference, analysis), stage / GERMLINES)
        if cll:
            work_up(stage, reference, cll)
        write_record(
            stage / RECORD,
            files,
            settings={
                "germlines": reference.name,
                "germline_source": reference.source,
                "model": "given in Python" if isinstance(model, Model) else model,
                "threads": workers.count,
                **layout,
                **({"cll": asdict(cll)} if cll else {}),
            },
            warnings={name: one.warnings for name, one in analysis.annotators.items() if one.warnings},
            started=started.isoformat(timespec="seconds"),
            seconds=round(time.perf_counter() - clock, 1),
        )
    return Run(folder, fates, table, lineages, analysis.genotypes, cells)


def _files(samples: list[SampleInput]) -> list[Path]:
    return [
        path for sample in samples for path in (*([sample.sheet.path] if sample.sheet else ()), *sample.paths)
    ]


def _with_new_alleles(reference: Reference, analysis: Analysis) -> Reference:
    variants = {
        new.variant.allele.name: new.variant
        for one in analysis.annotators.values()
        for new in one.new_alleles
    }
    return add_variants(reference, list(variants.values()))
