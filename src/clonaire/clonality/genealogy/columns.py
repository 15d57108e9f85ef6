"""One alignment for each lineage: the rows' alignments, on the columns of their ancestor's germline.

SHazaM, Alakazam, Dowser and scirpy compare `sequence_alignment` with the shared germline letter by letter.
"""

import numpy as np
import polars as pl
import polars.selectors as cs

from clonaire.annotation.airr_columns import Placed, rearrangements
from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import call_reads
from clonaire.annotation.excerpts import with_excerpts
from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.genealogy.chains import MASK, locate_whole
from clonaire.clonality.genealogy.indels import take_out_indels
from clonaire.formats.flags import FLAGS
from clonaire.kernels.alphabet import CODES
from clonaire.kernels.jit import take_records
from clonaire.kernels.packed import Packed, pack

WIDTH = "j_alignment_end"
PADDED = (
    *(f"{part}{kind}_alignment" for part in ("", "j_") for kind in ("sequence", "germline")),
    *(WIDTH, "j_germline_end"),
)
_OUT_OF_STEP = 0.25  # A junction that differs so much from its ancestor's may hold two indels that cancel.
# What the junction's length has no bearing on.
_UNCHANGED = (
    cs.by_name("sequence_id", "sequence", "rev_comp", "locus", FLAGS, MASK)
    | cs.starts_with("c_")
    | cs.matches("^[vj]_(call|probability|candidates)$")
)


def may_not_fit(rows: pl.DataFrame) -> pl.Series:
    """Which rows need `realigned`, from `junction`, WIDTH, MASK and `ancestor_junction`."""
    lengths = rows.select(pl.col("junction", "ancestor_junction").str.len_bytes())
    is_even = (lengths["junction"] == lengths["ancestor_junction"]).fill_null(False)
    own, ancestral = (pack(rows[name].filter(is_even)) for name in lengths.columns)
    differing = np.diff(np.append(0, np.cumsum(own.data != ancestral.data))[own.offsets])
    is_odd = (~is_even).scatter(is_even.arg_true(), differing > _OUT_OF_STEP * np.diff(own.offsets))
    return (is_odd | (rows[WIDTH] > rows[MASK].str.len_bytes())).fill_null(False) & lengths[
        "ancestor_junction"
    ].is_not_null()


def realigned(rows: pl.DataFrame, annotator: Annotator) -> pl.DataFrame:
    """`row` and the new columns of the rows whose junctions have indels, or that reach past their germline.

    Rows have `row`, `sequence`, WIDTH, MASK and `ancestor_junction`. Each is annotated again, with the indels
    of its junction taken out like those of its V.
    """
    rows, frames = locate_whole(rows, annotator)
    letters, index = pack(rows["ancestor_junction"]), annotator.index
    is_changed = take_out_indels(frames, Packed(CODES[letters.data], letters.offsets), np.arange(rows.height))
    last = (
        ANCHOR - index.v.column[frames.template, ANCHOR] + rows[MASK].str.len_bytes().to_numpy().astype(int)
    )
    is_changed |= (rows[WIDTH] > rows[MASK].str.len_bytes()).to_numpy()
    frames.j_end = np.minimum(frames.j_end, last)
    rows, frames = rows.filter(is_changed), take_records(frames, is_changed)
    reads, placed = rows.select("sequence", sequence_id="row"), Placed(call_reads(frames, index), ())
    table = with_excerpts(
        rearrangements(reads, pack(rows["sequence"]), frames, placed, annotator, flags=False)
    )
    # Change-O rebuilds a germline from these lengths, so they count the columns of the alignment.
    after_v = pl.coalesce("d_alignment_start", "j_alignment_start") - pl.col("v_alignment_end") - 1
    after_d = pl.col("j_alignment_start") - pl.col("d_alignment_end") - 1
    return table.drop(_UNCHANGED).with_columns(rows["row"], np1_length=after_v, np2_length=after_d)


def padded(rows: pl.DataFrame) -> pl.DataFrame:
    """PADDED, for rows that stop short of the end of their MASK. The read gets dots, as it has before V."""
    lacking = pl.col(MASK).str.len_bytes().cast(pl.Int64) - pl.col(WIDTH)
    rest = pl.col(MASK).str.slice(pl.col(WIDTH))
    return rows.select(
        pl.col(PADDED[0], PADDED[2]) + rest.str.replace_all(".", "."),
        pl.col(PADDED[1], PADDED[3]) + rest,
        pl.col(PADDED[4:]) + lacking,
    )
