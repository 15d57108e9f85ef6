"""The report of one table of rearrangements, from any tool. It has to make up what a run would have."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from clonaire import __version__
from clonaire.annotation.fates import FATES, UNSTATED
from clonaire.clonality.genealogy.lone import residues
from clonaire.formats.files import PathLike
from clonaire.formats.scanning import Scanner
from clonaire.germlines.reference import Reference
from clonaire.nomenclature.call_text import joined_alleles
from clonaire.repertoire.summary import Stats
from clonaire.reporting.lineages import STRATUM, list_from_counts
from clonaire.reporting.methods import statistics_sentences
from clonaire.reporting.reads import COUNTED, READ, counted, excerpt
from clonaire.reporting.statistics import page_statistics
from clonaire.reporting.study import write_study
from clonaire.store.rows import StoredTable, detached

_OF_A_RUN = ("genotype", "cells", "nodes", "trees", "cll", "dominant")
_CALLS = ("v_call", "d_call", "j_call")
_JUNCTION = ("junction", "junction_aa")


def write_table_report(
    table: Scanner | StoredTable, out: PathLike, *, stats: Stats, reference: Reference
) -> None:
    """From any table of rearrangements, which is read several times."""
    tables = {**page_statistics(partial(getattr, stats)), **dict.fromkeys(_OF_A_RUN, pl.DataFrame())}
    counts, tables["fates"], has_cells = _count(table)
    # Some tools number the clones of each subject from 1.
    is_shared = counts.select("clone_id", "subject_id").unique()["clone_id"].is_duplicated().any()
    clone_id = (
        pl.concat_str("subject_id", "clone_id", separator="_", ignore_nulls=True) if is_shared else "clone_id"
    )
    renamed = pl.when(pl.col("clone_id").is_not_null()).then(clone_id).alias("clone_id")
    tables["expansion"] = tables["expansion"].with_columns(renamed)
    listing = list_from_counts(counts.with_columns(renamed), tables["expansion"]["clone_id"])

    def passes(*also: str) -> Iterator[pl.DataFrame]:
        batches = map(_tidied, table.batches((*COUNTED, "junction", "d_call")))
        return (batch.with_columns(renamed) for batch in counted(batches, also))

    reads = excerpt(
        passes,
        listing.lineages,
        pl.Series(dtype=pl.String),
        lambda mask: _tidied(table.rows(mask, READ.names)),
    )
    commonest = _commonest(passes(*_CALLS, "junction"), listing.lineages)
    lineages = listing.lineages.join(commonest, "clone_id", "left", maintain_order="left")
    tables["samples"] = _table_samples(tables)
    name = Path(table.name).name
    facts = {
        "methods": " ".join(
            [
                f"Calls and lineages were taken from {name} and summarised with clonaire {__version__}.",
                *statistics_sentences(tables),
            ]
        ),
        "settings": [("clonaire", __version__), ("germline trees", reference.name)],
        "inputs": [],
        "warnings": [],
        "has_cells": has_cells,
    }
    write_study(name, tables, listing._replace(lineages=lineages), reads, reference, facts, out)


def _commonest(batches: Iterable[pl.DataFrame], lineages: pl.DataFrame) -> pl.DataFrame:
    """Each lineage's commonest junction, with that junction's commonest calls. Ties go by the alphabet."""
    keys = ("clone_id", *_JUNCTION, *_CALLS, "productive")
    own = (batch.join(lineages, ["clone_id", "locus"], "semi") for batch in batches)
    kinds = (
        pl.concat(detached(rows.group_by(keys).agg(pl.sum("copies"))) for rows in own).group_by(keys).sum()
    )
    weight = pl.when(pl.coalesce(_JUNCTION).is_not_null()).then(pl.sum("copies").over("clone_id", *_JUNCTION))
    ranked = kinds.sort(-weight, *_JUNCTION, -pl.col("copies"), *keys, nulls_last=True)
    return ranked.unique("clone_id", keep="first").drop("copies")


def _tidied(batch: pl.DataFrame) -> pl.DataFrame:
    """With bare names in its calls, and with the junction's protein if it has only the DNA."""
    batch = batch.with_columns(
        joined_alleles(batch[name]).replace("", None) for name in _CALLS if name in batch
    )
    if "junction" in batch and "junction_aa" not in batch:
        return batch.with_columns(junction_aa=residues(batch["junction"]))
    return batch


def _count(table: Scanner | StoredTable) -> tuple[pl.DataFrame, pl.DataFrame, bool]:
    """The size of each lineage in each stratum, the fates of the reads, and whether there are cells."""
    sizes, fates, has_cells = [], [], False
    outcome = pl.when("productive").then(pl.lit(FATES[0])).when(~pl.col("productive")).then(pl.lit(FATES[1]))
    fate = pl.coalesce("failure", outcome, pl.lit(UNSTATED))
    for batch in counted(table.batches(COUNTED)):
        members = batch.drop_nulls("clone_id").with_columns(pl.col("locus").fill_null("unknown"))
        sizes.append(members.group_by(*STRATUM, "clone_id").agg(pl.sum("copies"), sequences=pl.len()))
        fates.append(batch.group_by("subject_id", "sample_id", fate=fate).agg(pl.sum("reads")))
        has_cells |= batch["cell_id"].count() > 0
    return (
        pl.concat(sizes).group_by(*STRATUM, "clone_id").sum(),
        pl.concat(fates).group_by("subject_id", "sample_id", "fate").sum().sort(pl.all()),
        has_cells,
    )


def _table_samples(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    keys = ["subject_id", "sample_id"]
    productive = pl.col("reads").filter(fate=FATES[0]).sum()
    reads = tables["fates"].group_by(keys).agg(pl.sum("reads"), productive=productive)
    samples = (
        tables["totals"].group_by(keys, maintain_order=True).agg(pl.first("timepoint"), pl.sum("copies"))
    )
    return samples.join(reads, keys, "left", nulls_equal=True, maintain_order="left")
