"""The report of a run's folder, or of one table."""

from pathlib import Path
from typing import Any

import polars as pl

from clonaire import __version__
from clonaire.annotation.fates import FATES
from clonaire.formats.files import PathLike
from clonaire.formats.scanning import scan_table
from clonaire.formats.tables import TableLike, table_name
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.reporting.lineages import STRATUM, Listing, list_from_counts, list_from_file
from clonaire.reporting.methods import Record
from clonaire.reporting.page import write_page
from clonaire.reporting.reads import COUNTED, EXCERPTED, Excerpt, counted, excerpt
from clonaire.reporting.samples import count_cells, read_cll, read_samples, sample_warnings
from clonaire.reporting.statistics import read_statistics
from clonaire.reporting.tables import Columns, read, scan
from clonaire.reporting.trees import germline_trees, lineage_trees

_GENOTYPE = Columns("subject_id locus allele tied_with", "reads unmutated probability gene_share", "new")
_OF_A_RUN = ("genotype", "cells", "nodes", "trees", "cll", "dominant")
_FROM_TOP_READ = ("v_call", "d_call", "j_call", "junction", "junction_aa", "productive")


def write_report(folder: PathLike, out: PathLike, *, stats: PathLike | None = None) -> None:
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
    _write(title, tables, listing, reads, load_reference(folder / "germlines"), facts, out)


def write_table_report(table: TableLike, out: PathLike, *, stats: PathLike, reference: Reference) -> None:
    """From any table of rearrangements, which is read twice. `stats` holds the tables of `stats`."""
    tables = {**read_statistics(Path(stats)), **dict.fromkeys(_OF_A_RUN, pl.DataFrame())}
    counts, tables["fates"], has_cells = _count(table)
    # Some tools number the clones of each subject from 1.
    is_shared = counts.select("clone_id", "subject_id").unique()["clone_id"].is_duplicated().any()
    clone_id = (
        pl.concat_str("subject_id", "clone_id", separator="_", ignore_nulls=True) if is_shared else "clone_id"
    )
    renamed = pl.when(pl.col("clone_id").is_not_null()).then(clone_id).alias("clone_id")
    tables["expansion"] = tables["expansion"].with_columns(renamed)
    listing = list_from_counts(counts.with_columns(renamed), tables["expansion"]["clone_id"])
    batches = (batch.with_columns(renamed) for batch in counted(scan_table(table, EXCERPTED)))
    reads = excerpt(batches, listing.lineages, pl.Series(dtype=pl.String))
    tops = reads.reads.unique(["clone_id", "locus"], keep="first").select(
        "clone_id", "locus", *_FROM_TOP_READ
    )
    lineages = listing.lineages.join(tops, ["clone_id", "locus"], "left", maintain_order="left")
    tables["samples"] = _table_samples(tables)
    name = Path(table_name(table)).name
    facts = {
        "methods": f"Calls and lineages are those of {name}, summarised with clonaire {__version__}.",
        "settings": [("clonaire", __version__), ("germline trees", reference.name)],
        "inputs": [],
        "warnings": [],
        "has_cells": has_cells,
    }
    _write(name, tables, listing._replace(lineages=lineages), reads, reference, facts, out)


def _count(table: TableLike) -> tuple[pl.DataFrame, pl.DataFrame, bool]:
    """The size of each lineage in each stratum, the fates of the reads, and whether there are cells."""
    sizes, fates, has_cells = [], [], False
    outcome = pl.when("productive").then(pl.lit(FATES[0])).when(~pl.col("productive")).then(pl.lit(FATES[1]))
    fate = pl.coalesce("failure", outcome, pl.lit("not stated"))
    for batch in counted(scan_table(table, COUNTED)):
        batch = Columns("", flags="productive").typed(batch)
        members = batch.drop_nulls("clone_id").with_columns(pl.col("locus").fill_null("unknown"))
        sizes.append(members.group_by(*STRATUM, "clone_id").agg(pl.sum("copies"), sequences=pl.len()))
        fates.append(batch.group_by("subject_id", "sample_id", fate=fate).agg(reads=pl.len()))
        has_cells |= batch["cell_id"].count() > 0
    return (
        pl.concat(sizes).group_by(*STRATUM, "clone_id").sum(),
        pl.concat(fates).group_by("subject_id", "sample_id", "fate").sum().sort(pl.all()),
        has_cells,
    )


def _table_samples(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    keys = ["subject_id", "sample_id"]
    productive = pl.col("reads").filter(fate=FATES[0]).sum()
    is_stated = (pl.col("fate") != "not stated").any()
    reads = (
        tables["fates"].group_by(keys).agg(pl.sum("reads"), productive=pl.when(is_stated).then(productive))
    )
    samples = (
        tables["totals"].group_by(keys, maintain_order=True).agg(pl.first("timepoint"), pl.sum("copies"))
    )
    return samples.join(reads, keys, "left", nulls_equal=True, maintain_order="left")


def _write(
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
    samples = tables["samples"]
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
