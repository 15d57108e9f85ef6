"""The few columns of every row that lineages and summaries are made from."""

import polars as pl

from clonaire.annotation.doubts import sure_sequences
from clonaire.annotation.fates import UNSTATED, UNUSABLE, fate
from clonaire.annotation.landmarks import LANDMARK_TYPE, LANDMARKS
from clonaire.clonality.genealogy.chains import content_keys
from clonaire.clonality.genealogy.lone import lone_junctions
from clonaire.clonality.grouping.shared_calls import PLACEMENTS
from clonaire.formats.flags import CHIMERA, flagged, has_flag
from clonaire.formats.reads import clean_sequences
from clonaire.formats.row import filled, regular
from clonaire.formats.values import text_cells
from clonaire.nomenclature.call_text import joined_alleles
from clonaire.store.rows import ROW

NO_BASE = r"[^A-Za-z\d*?.\s-]"
_CALLS = ("v_call", "d_call", "j_call")
_TEXT = ("sequence_id", *_CALLS, "c_call", "junction", "junction_aa", "timepoint", "failure")
_PROBABILITIES = ("v_probability", "d_probability", "j_probability")
_OURS: dict[str, type[pl.DataType] | pl.DataType] = {  # Null for rows that we did not align.
    **dict.fromkeys((*_PROBABILITIES, "mutation"), pl.Float64),
    **dict.fromkeys((*PLACEMENTS, "sequence", "ancestor_junction"), pl.String),
    "key": pl.UInt64,
    LANDMARKS: LANDMARK_TYPE,
}


def digest_annotated(table: pl.DataFrame, is_usable: pl.Series, landmarks: pl.Series) -> pl.DataFrame:
    """`is_usable` tells the rows that can be grouped."""
    mutation = pl.when(~has_flag(CHIMERA)).then(1 - pl.col("v_identity"))
    ours = table.select(*_PROBABILITIES, *PLACEMENTS, mutation=mutation)
    ours = ours.with_columns(
        tree_sequences(table), content_keys(table["sequence"]), lone_junctions(table), landmarks
    )
    return _common(table, is_usable).hstack(
        ours.select(pl.col(name).cast(kind) for name, kind in _OURS.items())
    )


def tree_sequences(rows: pl.DataFrame) -> pl.Series:
    """What ancestors and trees may take from each `sequence`: no doubtful base, and nothing of a chimera."""
    return sure_sequences(rows).set(flagged(rows, CHIMERA), None)


def digest_given(rows: pl.DataFrame, is_usable: pl.Series) -> pl.DataFrame:
    """Make the digest of rows that keep the calls that they came with."""
    rows = filled(rows, _TEXT).with_columns(failure=pl.when(~is_usable).then(pl.lit(UNUSABLE)))
    is_unstated = pl.col("productive").is_null() & pl.col("is_usable")
    return _common(rows, is_usable).with_columns(
        *(pl.lit(None, kind).alias(name) for name, kind in _OURS.items()),
        *(joined_alleles(rows[name]).alias(name) for name in _CALLS),
        given_junctions(rows, strict=False),
        fate=pl.when(is_unstated).then(pl.lit(UNSTATED)).otherwise("fate"),
    )


def given_junctions(
    rows: pl.DataFrame, name: str = "The table", first_row: int = 0, *, strict: bool = True
) -> pl.Series:
    """Unless `strict`, a junction that holds more than bases counts as none."""
    cells = text_cells(filled(rows, ["junction"])["junction"])
    if not strict:
        cells = cells.set(cells.str.contains(NO_BASE).fill_null(False), None)
    return clean_sequences(cells, name, first_row=first_row + 1)


def _common(table: pl.DataFrame, is_usable: pl.Series) -> pl.DataFrame:
    texts = filled(table, _TEXT)[list(_TEXT)].cast(pl.String)
    rows = regular(table).hstack(texts).with_columns(place=table[ROW])
    return rows.with_columns(
        pl.col("subject_id").fill_null(""), text_cells(texts["timepoint"]), fate=fate(), is_usable=is_usable
    ).drop("failure")
