"""The report of a run's folder."""

from pathlib import Path
from typing import Any

import polars as pl

from clonaire.formats.files import PathLike
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.reporting.lineages import Listing, list_from_file
from clonaire.reporting.methods import Record
from clonaire.reporting.page import write_page
from clonaire.reporting.reads import EXCERPTED, Excerpt, counted, excerpt
from clonaire.reporting.row_index import RowIndex
from clonaire.reporting.samples import (
    count_cells,
    read_cll,
    read_samples,
    sample_warnings,
    with_unstated_blank,
)
from clonaire.reporting.statistics import read_statistics
from clonaire.reporting.tables import Columns, read, scan
from clonaire.reporting.trees import germline_trees, lineage_trees

_GENOTYPE = Columns("subject_id locus allele tied_with", "reads unmutated probability gene_share", "new")


def write_report(
    folder: PathLike, out: PathLike, *, stats: PathLike | None = None, index: RowIndex | None = None
) -> None:
    """From the folder of a run. `stats` holds the tables of `stats`, and by default is the run's own."""
    folder = Path(folder)
    record = Record(folder / "run.json")
    tables = {
        **read_samples(folder / "samples.tsv", has_umis=record.has_umis),
        **read_statistics(Path(stats or folder / "stats")),
        **lineage_trees(folder / "trees"),
        **read_cll(folder / "cll.tsv"),
        "genotype": read(folder / "genotype.tsv", _GENOTYPE),
        "cells": count_cells(folder / "cells.tsv"),
    }
    wanted = pl.concat(tables[name]["clone_id"] for name in ("trees", "expansion", "dominant")).drop_nulls()
    listing = list_from_file(folder / "lineages.tsv", wanted)
    named = pl.concat([tables["nodes"].filter("observed")["node_id"], tables["dominant"]["sequence_id"]])
    if index:
        reads = excerpt(counted(index.batches()), listing.lineages, named, index.widen)
    else:
        reads = excerpt(counted(scan(folder / "rearrangements.tsv", EXCERPTED)), listing.lineages, named)
    if Path(out).resolve().parent != folder.resolve():
        tables["cll"] = tables["cll"].drop("page")  # The links would lead nowhere.
    facts = {
        "methods": record.paragraph(
            has_cells=tables["cells"].height > 0,
            has_trees=tables["trees"].height > 0,
            has_given_calls=tables["usage"].height > 0 and tables["placement"].is_empty(),
        ),
        "settings": record.pairs(),
        "inputs": record.inputs,
        "warnings": record.warnings,
        "has_umis": record.has_umis,
        "cll_settings": record.settings.get("cll"),
    }
    title = record.title(tables["samples"]["sample_id"].to_list())
    write_study(title, tables, listing, reads, load_reference(folder / "germlines"), facts, out)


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
        tables | {"lineages": listing.lineages, "sizes": listing.sizes, "reads": reads.reads}
    )
    samples = tables["samples"] = with_unstated_blank(tables["samples"], tables["fates"])
    if tables["cll"].height:  # A blank should be empty.
        samples = samples.join(tables["cll"].filter(control="blank"), "sample_id", "anti")
    data = {
        **tables,
        "has_cells": tables["cells"].height > 0,
        **facts,
        "warnings": [*facts["warnings"], *sample_warnings(samples, tables["fates"])],
        "clonotypes": reads.clonotypes,
        "lineage_count": listing.total,
        "sequence_count": reads.total,
        "germline_trees": germline_trees(reference, tables["placement"]),
    }
    write_page("report.js", title, data, out)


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
