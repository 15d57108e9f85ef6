"""The report of a run's folder."""

from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from clonaire.formats.files import PathLike
from clonaire.germlines.reference import Reference
from clonaire.nomenclature.loci import HEAVY, T_CELL_LOCI
from clonaire.repertoire.summary import Stats
from clonaire.reporting.alignments import line_up, with_protein
from clonaire.reporting.lineages import Listing, list_from_run
from clonaire.reporting.methods import Methods
from clonaire.reporting.page import write_page
from clonaire.reporting.reads import COUNTED, READ, Excerpt, counted, excerpt
from clonaire.reporting.samples import (
    count_cells,
    read_cll,
    read_samples,
    sample_warnings,
    with_shallow,
    with_unstated_blank,
)
from clonaire.reporting.short_list import short_list
from clonaire.reporting.sketches import sketch_trees
from clonaire.reporting.statistics import page_statistics, with_unresolved
from clonaire.reporting.tables import Columns
from clonaire.reporting.trees import germline_trees, lineage_trees
from clonaire.store.finished import STATS, TREES, RunFolder

_GENOTYPE = Columns("subject_id locus allele tied_with", "reads unmutated probability gene_share", "new")


def write_report(run: RunFolder, out: PathLike, *, stats: Stats | None = None) -> None:
    """The statistics are the run's own unless others are given."""
    record, rows = Methods(run.record), run.rows()
    tables = {
        **read_samples(run.table("samples"), has_umis=record.has_umis),
        **page_statistics(lambda name: getattr(stats, name) if stats else run.table(f"{STATS}/{name}")),
        **lineage_trees(run.table(f"{TREES}/nodes"), run.table(f"{TREES}/trees")),
        **read_cll(run.table("cll")),
        "genotype": _GENOTYPE.of(run.table("genotype")),
        "picks": short_list(run),
        "cells": count_cells(run.table("cells")),
    }
    wanted = pl.concat(tables[name]["clone_id"] for name in ("trees", "expansion", "dominant")).drop_nulls()
    listing = list_from_run(run.lineages(), wanted)
    named = pl.concat([tables["nodes"].filter("observed")["node_id"], tables["dominant"]["sequence_id"]])
    fetch = partial(rows.rows, wanted=READ.names)
    reads = excerpt(lambda: counted(rows.batches(COUNTED)), listing.lineages, named, fetch)
    if Path(out).resolve().parent != run.folder.resolve():
        tables["cll"] = tables["cll"].drop("page")  # The links would lead nowhere.
    facts = {
        "methods": record.paragraph(tables | {"lineages": listing.lineages}, run.reference),
        "settings": record.pairs(),
        "inputs": record.inputs,
        "warnings": record.warnings,
        "has_umis": record.has_umis,
        "cll_settings": record.settings.get("cll"),
    }
    title = record.title(tables["samples"]["sample_id"].to_list())
    write_study(title, tables, listing, reads, run.reference, facts, out)


def write_study(
    title: str,
    tables: dict[str, pl.DataFrame],
    listing: Listing,
    reads: Excerpt,
    reference: Reference,
    facts: dict[str, Any],
    out: PathLike,
) -> None:
    tables = _with_distinct_samples(
        with_unresolved(tables, reference) | _lineage_tables(tables, listing, reads)
    )
    samples = with_unstated_blank(tables["samples"], tables["fates"])
    # A CLL run has limits of its own, and may hold one Sanger read beside an amplicon's thousands.
    samples = tables["samples"] = samples if tables["cll"].height else with_shallow(samples)
    if tables["cll"].height:  # A blank should be empty.
        samples = samples.join(tables["cll"].filter(control="blank"), "sample_id", "anti")
    data = {
        **tables,
        "has_cells": tables["cells"].height > 0,
        **facts,
        "warnings": [*facts["warnings"], *sample_warnings(samples, tables["fates"])],
        "heavy_loci": HEAVY,
        "t_cell_loci": T_CELL_LOCI,
        "has_more_members": reads.has_more_members,
        "lineage_count": listing.total,
        "sequence_count": reads.total,
        "germline_trees": germline_trees(reference, tables["placement"]),
    }
    write_page("report.js", title, data, out)


def _lineage_tables(
    tables: dict[str, pl.DataFrame], listing: Listing, reads: Excerpt
) -> dict[str, pl.DataFrame]:
    lineages, trees = listing.lineages, tables["trees"]
    alignments = line_up(reads.reads.filter("is_picked"), lineages)
    sketches = sketch_trees(
        alignments, reads.reads, lineages.join(trees, "clone_id", "anti") if trees.height else lineages
    )
    keys = ["clone_id", "subject_id", "sample_id"]
    return {
        "lineages": lineages,
        "sizes": listing.sizes.join(reads.mutation, keys, "left", nulls_equal=True, maintain_order="left"),
        "reads": with_protein(reads.reads).drop("germline_alignment_d_mask"),
        "members": reads.members,
        "clonotypes": reads.clonotypes,
        "aligned": alignments.members,
        "blocks": alignments.blocks,
        "numberings": alignments.numberings,
        **{name: pl.concat([tables[name], more], how="diagonal_relaxed") for name, more in sketches.items()},
    }


def _with_distinct_samples(tables: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """The page knows a sample by its name, so one that several subjects have gets the subject's in front."""
    names = tables["samples"]["sample_id"]
    if (shared := names.filter(names.is_duplicated())).is_empty():
        return tables

    def qualified(column: str) -> pl.Expr:
        longer = pl.concat_str("subject_id", column, separator=": ", ignore_nulls=True)
        return pl.when(pl.col(column).is_in(shared.implode())).then(longer).otherwise(column).alias(column)

    return {
        name: table.with_columns(
            qualified(one) for one in ("sample_id", "sample_a", "sample_b") if one in table
        )
        for name, table in tables.items()
    }
