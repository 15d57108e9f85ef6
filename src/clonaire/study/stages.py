"""The stages of a run in order, from the study that was taken in to its tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import polars as pl

from clonaire.clonality.contamination import leak_warnings
from clonaire.clonality.grouping.methods import ByCalls
from clonaire.formats.genealogies import write_tree_folder
from clonaire.formats.inputs import SampleInput
from clonaire.formats.tables import TableFormat, write_table
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import save_reference
from clonaire.model.parameters import Model
from clonaire.repertoire.labels import read_labels
from clonaire.repertoire.summary import TABLES, Stats, summarise, write_stats
from clonaire.repertoire.tally import Tally
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.progress import progress_bar
from clonaire.store.finished import GERMLINES, STATS, TREES
from clonaire.store.fits import Fits
from clonaire.study.annotating import Learned, annotate_shard
from clonaire.study.arrivals import RawFacts, described
from clonaire.study.exporting import Renumbering, write_lineages, write_rearrangements
from clonaire.study.forest import grow_forest
from clonaire.study.grouping import group_and_describe
from clonaire.study.intake import Study
from clonaire.study.learning import Learner, log_warnings, with_variants
from clonaire.study.numbering import Numbering, number_lineages
from clonaire.study.sample_table import describe_samples, sample_table
from clonaire.study.screening import screen
from clonaire.study.shards import Shard, map_shards, shards_of

Warnings = dict[str, tuple[str, ...]]  # By subject.


class Plan(NamedTuple):
    """What the user asked of a run."""

    samples: Sequence[SampleInput]
    raw: Sequence[RawFacts]  # For each sample.
    learner: Learner
    method: ByCalls | None
    tables: TableFormat
    by: str | None  # The column of the sheet that names groups to compare.
    screens: bool = True  # Whether reads that leaked between subjects are taken out.


class Outcome(NamedTuple):
    fates: pl.DataFrame
    samples: pl.DataFrame
    genotype: pl.DataFrame
    cells: pl.DataFrame | None
    lineage_count: int
    warnings: Warnings
    reference: Reference  # The set that most subjects have.
    germlines: dict[str, str]  # The name of each subject's.


def run_stages(
    study: Study, plan: Plan, store: Parts, out: Path, workers: Workers, *, progress: bool
) -> Outcome:
    """Fill the store, and write every table into `out`."""
    shards, fits = shards_of(study), Fits(store, {plan.learner.reference.name: plan.learner.reference})
    with progress_bar("Annotating", study.height, shown=progress) as advance:
        by_shard = map_shards(annotate_shard, shards, workers, advance, plan.learner, fits)
    learned = {subject: one for found in by_shard for subject, one in found.items()}
    germlines = {subject: learned[subject].germlines for subject in study.parts_of}
    reference = fits.reference(_usual_germlines(study, germlines))
    genotype = _write_alleles({subject: learned[subject] for subject in germlines}, reference, fits, out)

    warnings = {subject: one.warnings for subject, one in learned.items() if one.warnings}
    if plan.screens and (leaks := screen(shards)) is not None:
        warnings = _report_leaks(leaks, warnings, store, out)

    with progress_bar("Grouping", study.height, shown=progress) as advance:
        map_shards(group_and_describe, shards, workers, advance, plan.method, fits)
    numberings, count = number_lineages(shards)

    with progress_bar("Writing", study.height, shown=progress) as advance:
        write_tree_folder(out / TREES, trees := grow_forest(shards, numberings, fits, workers))
        samples, fates, cells = _write_samples(shards, numberings, plan, out)
        names = samples["sample_id"].unique(maintain_order=True).to_list()
        write_lineages(shards, numberings, count, names, store, out / f"lineages.{plan.tables}", workers)
        from_sheet = [name for sample in plan.samples for name in described(sample)]
        path, renumbering = out / f"rearrangements.{plan.tables}", Renumbering.of(shards, numberings)
        counted = write_rearrangements(study, renumbering, from_sheet, path, workers, advance)
        model = plan.learner.method if isinstance(plan.learner.method, Model) else "default"
        labels = None if plan.by is None else read_labels(samples, plan.by, "The sheet")
        summary = partial(summarise, samples=samples, by=labels, germlines=reference, model=model)
        workers.run(_write_statistics, counted, summary, store, out)
    keep_tables(store, {f"{TREES}/{name}": trees[name] for name in ("nodes", "trees")})
    keep_tables(store, {"samples": samples, "genotype": genotype, "cells": cells})
    return Outcome(fates, samples, genotype, cells, count, warnings, reference, germlines)


def _usual_germlines(study: Study, germlines: Mapping[str, str]) -> str:
    """The set of most subjects. One without reads has no say, and a tie goes to the largest subject."""
    heights = {subject: sum(part.height for part in parts) for subject, parts in study.parts_of.items()}
    by_size = sorted(heights, key=lambda subject: -heights[subject])
    return mode(germlines[subject] for subject in by_size if heights[subject] or not study.height)


def keep_tables(store: Parts, tables: Mapping[str, pl.DataFrame | None]) -> None:
    """For `RunFolder.table`."""
    for name, table in tables.items():
        if table is not None:
            store.write(f"tables/{name}", table)


def _report_leaks(leaks: pl.DataFrame, warnings: Warnings, store: Parts, out: Path) -> Warnings:
    """Write the pairs of samples, and add what each subject is told of them to its warnings."""
    write_table(leaks, out / "contamination.tsv")
    keep_tables(store, {"contamination": leaks})
    told = leak_warnings(leaks)
    for subject, lines in told.items():
        log_warnings(subject, lines)
    return warnings | {subject: warnings.get(subject, ()) + lines for subject, lines in told.items()}


def _write_statistics(counted: Tally, summary: Callable[[Tally], Stats], store: Parts, out: Path) -> None:
    write_stats(stats := summary(counted), out / STATS)
    keep_tables(store, {f"{STATS}/{name}": getattr(stats, name) for name in TABLES})


def _write_alleles(learned: Mapping[str, Learned], usual: Reference, fits: Fits, out: Path) -> pl.DataFrame:
    """Any set but the `usual` one gets a folder of its own inside that one's."""
    for subject, one in learned.items():
        log_warnings(subject, one.warnings)
    fits.save_references(names := {one.germlines for one in learned.values()})
    for name in names:
        variants = (variant for one in learned.values() if one.germlines == name for variant in one.variants)
        folder = out / GERMLINES if name == usual.name else out / GERMLINES / name
        save_reference(with_variants(fits.reference(name), variants), folder)
    genotype = pl.concat(one.genotype for one in learned.values())
    write_table(genotype, out / "genotype.tsv")
    return genotype


def _write_samples(
    shards: Sequence[Shard], numberings: Sequence[Numbering], plan: Plan, out: Path
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None]:
    """The samples, the fates of all reads, and the cells."""

    def tables(name: str) -> list[pl.DataFrame]:
        return [shard.work.read(shard.name(name)) for shard in shards]

    counts, cells = pl.concat(tables("counts")).sort("input", "first_row"), None
    if shards[0].has_cells:
        cells = pl.concat(map(Numbering.applied, numberings, tables("cells")))
        cells = cells.sort("clone_id", "subject_id", "sample_id", "cell_id", nulls_last=True)
        write_table(cells, out / f"cells.{plan.tables}")
    lost = defaultdict[tuple[str, str], Counter[str]](Counter)
    rates = {}
    for sample, raw in zip(plan.samples, plan.raw, strict=True):
        lost[sample.sample_id, sample.subject_id].update(raw.lost)
        rates[sample.sample_id, sample.subject_id] = raw.collision_rate
    given = describe_samples(plan.samples, counts)
    samples, fates = sample_table(given, lost, counts, pl.concat(tables("abundance")), cells)
    if any(rate is not None for rate in rates.values()):
        found = [rates.get(key) for key in samples.select("sample_id", "subject_id").rows()]
        samples = samples.with_columns(umi_collision_rate=pl.Series(found, dtype=pl.Float64))
    write_table(samples, out / "samples.tsv")
    return samples, fates, cells
