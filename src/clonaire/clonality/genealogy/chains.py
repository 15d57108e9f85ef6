"""The rearrangements of a table's lineages, and a row for the ancestor of each.

A lineage of bulk reads is one chain. A lineage of cells has a heavy chain and one light chain or more.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
import polars.selectors as cs

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.landmarks import locate_again
from clonaire.annotation.layout import ANCHOR, FOUND
from clonaire.clonality.genealogy.ancestors import Ancestors, describe, infer_ancestors
from clonaire.formats.row import CELL
from clonaire.kernels.components import run_bounds
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import Records, take_records
from clonaire.kernels.packed import pack
from clonaire.nomenclature.call_text import first_gene
from clonaire.nomenclature.loci import HEAVY, LIGHT
from clonaire.runtime.executors import Workers

VOTERS = 128  # So many distinct reads, picked by their hashes, nearly always span a lineage's first split.
MASK = "germline_alignment_d_mask"
CALLS = [f"{segment}_{kind}" for kind in ("call", "probability") for segment in "vdj"]
COLUMNS = ["locus", *CALLS, "junction", "junction_aa", "productive", "sequence", MASK]
_DISTAL_COPY = r"(V\d+)D-"  # Kappa has most V genes twice, and a mutated read may get either name.
_BATCH = 8192


def chain_numbers(rows: pl.DataFrame) -> pl.Series:
    """A number for each row with a `clone_id`, from that, `locus`, `v_call` and `junction`.

    Light chains share a number only with their relatives. The cells of one lineage may have rearranged
    different ones, and a cell that has two has rearranged twice, however alike they came out.
    """
    is_light = pl.col("locus").is_in(LIGHT) & pl.col("locus").is_in(HEAVY).any().over("clone_id")
    kind = pl.struct(
        "clone_id",
        "locus",
        gene=pl.when(is_light).then(first_gene(rows["v_call"]).str.replace(_DISTAL_COPY, "$1-")),
        length=pl.when(is_light).then(pl.col("junction").str.len_bytes()),
    )
    rows = rows.select(
        "clone_id", "junction", cs.by_name(*CELL, require_all=False), kind=kind, is_light=is_light
    )
    turn = pl.lit(None, pl.UInt32)
    if "cell_id" in rows:
        in_cell = pl.col("junction").rank("dense").over("kind", *(name for name in CELL if name in rows))
        turn = pl.when(pl.col("is_light")).then(
            pl.when(pl.col("cell_id").is_null()).then(1).otherwise(in_cell)
        )
    numbers = pl.struct("kind", turn=turn).rank("dense")
    return rows.select(chain=pl.when(pl.col("clone_id").is_not_null()).then(numbers)).to_series()


def content_keys(sequences: pl.Series) -> pl.Series:
    """What tells reads apart and puts them in an order, whatever their names, places and strands."""
    return pl.Series("key", hash_sequences(pack(sequences)))


def voters(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that ancestors are inferred from, sorted by `chain` and `key`."""
    ordered = rows.drop_nulls("chain").sort("chain", "key")
    is_new = pl.col("chain").ne_missing(pl.col("chain").shift())
    distinct = ordered.filter(is_new | (pl.col("key") != pl.col("key").shift()))
    place = pl.int_range(pl.len())
    return distinct.filter(place - pl.when(is_new).then(place).forward_fill() < VOTERS)


def ancestor_table(chosen: pl.DataFrame, annotator: Annotator, workers: Workers) -> pl.DataFrame:
    """`chain` and COLUMNS, for the chains of `voters` that have a `sequence` with a V and a J."""
    parts = [part for part in workers.map(_describe, _batches(chosen), annotator) if part is not None]
    blank = {"chain": pl.UInt32} | dict.fromkeys(COLUMNS, pl.String) | {"productive": pl.Boolean}
    return pl.concat(parts or [pl.DataFrame(schema=blank | dict.fromkeys(CALLS[3:], pl.Float64))])


def ancestors_of(chosen: pl.DataFrame, annotator: Annotator) -> tuple[pl.Series, Ancestors] | None:
    """The chains that have an ancestor, and their ancestors."""
    rows, frames = locate_whole(chosen, annotator)
    if rows.is_empty():
        return None
    groups = rows["chain"].rle_id().to_numpy().astype(np.int64)
    return rows["chain"].unique(maintain_order=True), infer_ancestors(frames, groups, annotator.index)


def locate_whole(rows: pl.DataFrame, annotator: Annotator) -> tuple[pl.DataFrame, Records]:
    """The rows whose `sequence` reaches from V into J, and their frames."""
    frames = locate_again(rows, annotator.index)
    is_whole = (frames.failure == FOUND) & (frames.j_anchor >= ANCHOR + 3)
    return (rows, frames) if is_whole.all() else (rows.filter(is_whole), take_records(frames, is_whole))


def _batches(chosen: pl.DataFrame) -> Iterator[pl.DataFrame]:
    bounds, start = run_bounds(chosen["chain"].to_numpy()), 0
    while start < chosen.height:
        end = int(bounds[np.searchsorted(bounds, min(start + _BATCH, chosen.height))])
        yield chosen[start:end]
        start = end


def _describe(chosen: pl.DataFrame, annotator: Annotator) -> pl.DataFrame | None:
    found = ancestors_of(chosen, annotator)
    return found and describe(found[1], annotator).select(found[0], *COLUMNS)
