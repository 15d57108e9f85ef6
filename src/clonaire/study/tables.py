"""From the clone ids to the tables and trees of a run."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.formats.genealogies import write_tree_folder
from clonaire.formats.tables import Encoded, encode_part, write_parts, write_table
from clonaire.repertoire.cells import cell_table, with_cells, without_followers
from clonaire.repertoire.lineages import SAMPLE_LOCUS, lineage_table, sample_sizes, with_samples
from clonaire.repertoire.summary import summarise, write_stats
from clonaire.reporting.row_index import RowIndex
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.runtime.shuffle import Shuffle
from clonaire.study.ancestry import Ancestry
from clonaire.study.annotating import Study
from clonaire.study.buckets import fill_buckets, take_buckets
from clonaire.study.folder import STATS, TREES
from clonaire.study.masks import Masks
from clonaire.study.rearrangements import write_rearrangements
from clonaire.study.samples import describe_samples, sample_table

_CELLS_A_SLICE = 1 << 22  # Of lineages.tsv, which has two columns for each sample.


class Tables(NamedTuple):
    fates: pl.DataFrame
    samples: pl.DataFrame
    cells: pl.DataFrame | None
    lineage_schema: pl.Schema


def write_tables(
    study: Study, clones: pl.DataFrame, index: RowIndex, out: Path, workers: Workers, *, progress: bool
) -> Tables:
    with Shuffle(study.spool.folder) as to_rows:
        masks = Masks(study, to_rows)
        tables = _write_summaries(
            study, clones, Ancestry(study, clones, masks, workers), out, workers, progress
        )
        counted = write_rearrangements(study, clones, masks, index, workers, progress=progress)
    write_stats(summarise(counted, tables.samples), out / STATS)
    write_table(study.genotypes, out / "genotype.tsv")
    return tables


def _write_summaries(
    study: Study, clones: pl.DataFrame, ancestry: Ancestry, out: Path, workers: Workers, progress: bool
) -> Tables:
    abundances, schemas = list[pl.DataFrame](), list[pl.Schema]()

    def lineage_parts(buckets: Iterator[pl.DataFrame]) -> Iterator[Encoded]:
        for bucket in workers.ahead(map(ancestry.trace, workers.ahead(buckets))):
            rows = bucket if cells is None else without_followers(bucket)
            table, sizes = lineage_table(rows), sample_sizes(rows, totals)
            table = table if cells is None else with_cells(table, cells.join(table, "clone_id", "semi"))
            abundances.append(sizes.group_by(*SAMPLE_LOCUS, "copies").agg(lineages=pl.len().cast(pl.Int64)))
            step = max(_CELLS_A_SLICE // len(names), 1)
            for start in range(0, max(table.height, 1), step):
                part = with_samples(table.slice(start, step), sizes, names)
                yield encode_part(part, "tsv", header=not schemas)
                schemas.append(part.schema)
            advance(int(bucket["sequences"].sum()))

    bar = progress_bar("Inferring ancestors and trees", clones["clone_id"].count(), shown=progress)
    with Shuffle(study.spool.folder) as to_lineages, bar as advance:
        found = fill_buckets(study, clones, to_lineages, workers)
        cells = None if found.cells is None else cell_table(found.cells)
        totals = found.counts.group_by(SAMPLE_LOCUS).agg(total=pl.sum("grouped"))
        given = describe_samples(study.intakes, found.counts)
        names = given["sample_id"].unique(maintain_order=True).to_list()
        write_parts(lineage_parts(take_buckets(to_lineages, found)), out / "lineages.tsv")
    write_tree_folder(out / TREES, ancestry.trees())
    samples, fates = sample_table(given, study.intakes, found.counts, pl.concat(abundances), cells)
    write_table(samples, out / "samples.tsv")
    if cells is not None:
        write_table(cells, out / "cells.tsv")
    return Tables(fates, samples, cells, schemas[0])
