"""The rows that Dowser's formatClones accepts, with the columns that it reads."""

import polars as pl

from clonaire.formats.row import regular
from clonaire.formats.values import text_cells
from clonaire.nomenclature.call_text import first_gene
from clonaire.nomenclature.loci import HEAVY, T_CELL_LOCI
from clonaire.repertoire.partners import cell_numbers

MASK = "germline_alignment_d_mask"
NEEDED = ("sequence_id", "clone_id", "v_call", "j_call", "junction", "sequence_alignment", MASK)

_IN_FRAME_STOP = r"(?i)^(?:...)*(?:TAA|TAG|TGA)"
_IS_HEAVY = pl.col("locus").is_in(HEAVY)
# The rows that descend from one rearrangement.
_CHAIN = pl.struct("clone_id", "locus", light=pl.when(~_IS_HEAVY).then("_subgroup"))


def for_dowser(table: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, int]]:
    """The rows, and how many were left out for each reason."""
    rows = table.with_columns(
        regular(table)["locus"],
        text_cells(table["clone_id"]),
        junction_length=pl.col("junction").str.len_bytes(),
        _cell=cell_numbers(table),
        _genes=first_gene(table["v_call"]) + first_gene(table["j_call"]),
    )
    left_out: dict[str, int] = {}

    def drop(reason: str, is_unfit: pl.Expr) -> None:
        nonlocal rows
        before, rows = rows.height, rows.filter(~is_unfit.fill_null(False))
        if rows.height < before:
            left_out[reason] = before - rows.height

    heavies, in_cell = _IS_HEAVY.sum().over("_cell"), pl.col("_cell").is_not_null()
    drop("T-cell receptor", pl.col("locus").is_in(T_CELL_LOCI))
    drop("no clone_id", pl.col("clone_id").is_null())
    drop("no alignment", pl.any_horizontal(pl.col(*NEEDED, "locus").is_null()))
    drop("stop codon", pl.col("sequence_alignment").str.contains(_IN_FRAME_STOP))
    drop("cell with several heavy chains", in_cell & (heavies > 1))
    rows = _with_subgroups(rows)
    drop(
        "junction of another length than its lineage's",
        pl.col("junction_length") != _usual("junction_length"),
    )
    drop("light chain without a heavy chain", in_cell & (heavies == 0))
    rows = _with_one_germline(rows)
    if rows["_cell"].count():
        rows = rows.with_columns(clone_subgroup="_subgroup")
        if rows["_cell"].drop_nulls().n_unique() > rows["cell_id"].drop_nulls().n_unique():
            rows = rows.with_columns(cell_id=pl.format("{}_{}", "cell_id", pl.col("_cell").rank("dense")))
    return _with_unique_ids(rows).drop("_cell", "_genes", "_subgroup"), left_out


def _usual(column: str) -> pl.Expr:
    return pl.col(column).mode().min().over(_CHAIN)


def _with_subgroups(rows: pl.DataFrame) -> pl.DataFrame:
    """1 for a lineage's commonest light chain, 2 for the next. A heavy chain goes with its cell's first."""
    is_light = ~_IS_HEAVY & pl.col("_cell").is_not_null()
    # A cell's two light chains are two rearrangements, however alike they are.
    turn = pl.struct("junction", "sequence_id").rank("ordinal").over("_cell", "_genes", "junction_length")
    kind = pl.when(is_light).then(pl.format("{} {} {}", "_genes", "junction_length", turn))
    order = pl.struct(rarity=-pl.len().over("clone_id", "_kind").cast(pl.Int64), kind="_kind")
    return (
        rows.with_columns(_kind=kind)
        .with_columns(_subgroup=pl.when(is_light).then(order))
        .with_columns(pl.when(is_light).then(pl.col("_subgroup").rank("dense").over("clone_id")))
        .with_columns(pl.coalesce("_subgroup", pl.col("_subgroup").min().over("_cell"), 1))
        .drop("_kind")
    )


def _with_one_germline(rows: pl.DataFrame) -> pl.DataFrame:
    """Each chain gets the commonest of its longest germlines, and its reads are padded to that length."""
    size = pl.col(MASK).str.len_bytes()
    germline = pl.col(MASK).filter(size == size.max()).mode().min().over(_CHAIN)
    return rows.with_columns(germline).with_columns(
        pl.col("sequence_alignment").str.pad_end(size, "N").str.head(size)
    )


def _with_unique_ids(rows: pl.DataFrame) -> pl.DataFrame:
    while rows["sequence_id"].is_duplicated().any():
        turn = pl.int_range(1, pl.len() + 1).over("sequence_id")
        rows = rows.with_columns(
            sequence_id=pl.when(turn > 1)
            .then(pl.format("{}_{}", "sequence_id", turn))
            .otherwise("sequence_id"),
            original_id=pl.coalesce(pl.col("^original_id$"), pl.when(turn > 1).then("sequence_id")),
        )
    return rows
