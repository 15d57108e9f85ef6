"""The clonotypes of one subject's T cells, from the parts of a shard."""

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.index import index_reference
from clonaire.clonality.clonotypes.method import SOURCES, find_clonotypes, read_evidence
from clonaire.formats.row import CELL
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.store.rows import Part
from clonaire.study.shards import Shard

_DIGESTED = (
    *CELL,
    "locus",
    "v_call",
    "j_call",
    "junction",
    "copies",
    "productive",
    "is_usable",
    "is_background",
)


def label_t_cells(
    shard: Shard, subject: str, weights: pl.DataFrame, annotator: Annotator | None
) -> pl.Series:
    """A label for each of the subject's rows that is a T cell's. `weights` has the rows' roles, if any."""
    rows = pl.concat(_t_cell_rows(shard, part) for part in shard.subjects[subject])
    rows = rows.with_columns(
        pl.col("row") - shard.starts[shard.subjects[subject][0]],
        cell=pl.when(pl.col("cell_id").is_not_null()).then(pl.struct(CELL).rank("dense")),
    )
    if "stands_for_cell" in weights:
        is_best = weights["stands_for_cell"].gather(rows["row"])
        rows = rows.sort(pl.lit(~is_best), "junction")
    # The methods that go by calls have no reference. Genes that this one lacks only make merging rarer.
    reference = annotator.reference if annotator else load_reference()
    labels = find_clonotypes(rows, reference, annotator.index if annotator else index_reference(reference))
    return pl.repeat(None, weights.height, dtype=pl.Int64, eager=True).scatter(rows["row"], labels)


def _t_cell_rows(shard: Shard, part: Part) -> pl.DataFrame:
    rows = shard.digest(part, list(_DIGESTED)).hstack(read_evidence(shard.rows(part, list(SOURCES))))
    is_stray = pl.col("is_background") & pl.col("cell_id").is_not_null()
    return rows.filter(pl.col("locus").is_in(T_CELL_LOCI), "is_usable", ~is_stray)
