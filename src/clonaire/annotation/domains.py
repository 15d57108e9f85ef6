"""Reads that hold several variable domains, as an scFv does, are cut into one row for each."""

import numpy as np
import polars as pl

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FOUND, NO_J
from clonaire.annotation.locate import locate
from clonaire.formats.row import filled
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import pack

SPAN = pl.Schema(
    {
        "row": pl.Int64,  # Of the read.
        "reversed": pl.Boolean,
        "locus": pl.Int64,
        # Positions in the read as it was given. Those of the junction are null for a V without a J.
        **dict.fromkeys(("start", "end", "junction_start", "junction_end"), pl.Int64),
        "slips": pl.Int64,  # The insertions and deletions in V that shift its frame.
        "v_length": pl.Int64,
    }
)
_SHORTEST_DOMAIN = 120  # Less than this beside a domain is not searched for another.
_SHORTEST_PAIR = 400
_OF_THE_READ = ("cell_id", "original_id")


def find_spans(sequences: pl.Series, index: Index) -> pl.DataFrame:
    """A SPAN for each domain, in order along the read. They all lie on the strand of the best one."""
    stretches = pl.DataFrame({"end": sequences.str.len_bytes().fill_null(0).cast(pl.Int64)})
    stretches = stretches.select(row=pl.int_range(pl.len()), start=pl.lit(0, pl.Int64), end="end")
    found = [pl.DataFrame(schema=SPAN)]
    while stretches.height:
        spans = _locate_in(sequences, stretches, index)
        found.append(spans.select(SPAN.names()))
        sides = [
            spans.select("row", start="first", end="start"),
            spans.select("row", start="end", end="last"),
        ]
        stretches = pl.concat(sides).filter(pl.col("end") - pl.col("start") >= _SHORTEST_DOMAIN)
    is_on_strand = pl.col("reversed") == pl.col("reversed").first().over("row")
    # A piece of V beside a domain of its own locus is that domain's start, before a long indel.
    is_piece = pl.col("junction_start").is_null() & (pl.len().over("row", "locus") > 1)
    return pl.concat(found).filter(is_on_strand).filter(~is_piece).sort("row", "start")


def _locate_in(sequences: pl.Series, stretches: pl.DataFrame, index: Index) -> pl.DataFrame:
    """The best domain of each stretch that has one, beside the stretch's `first` and `last` position."""
    first, last = stretches["start"], stretches["end"]
    frames = locate(pack(sequences.gather(stretches["row"]).str.slice(first, last - first)), index)
    has_j, rows = frames.failure == FOUND, np.arange(frames.size)
    # What lies beside a partly aligned V is the rest of it, and no second domain.
    is_domain = (has_j | (frames.failure == NO_J)) & ~frames.is_partial
    spans = stretches.select("row", first="start", last="end").with_columns(
        reversed=frames.reversed, locus=frames.locus
    )
    for (start, end), edges in (
        (("start", "end"), (frames.v_start, np.where(has_j, frames.j_end, frames.v_fit_end))),
        (("junction_start", "junction_end"), (ANCHOR, np.minimum(frames.j_anchor + 3, frames.end))),
    ):
        low, high = (pl.Series(frames.origin[rows, edge]) for edge in edges)
        spans = spans.with_columns(
            pl.when("reversed").then(last - high).otherwise(first + low).alias(start),
            pl.when("reversed").then(last - low).otherwise(first + high).alias(end),
        )
    return spans.with_columns(
        pl.when(pl.Series(has_j)).then(pl.col("junction_start", "junction_end")),
        slips=pl.Series(_count_slips(frames), dtype=pl.Int64),
        v_length=pl.Series(frames.v_fit_end - frames.v_start),
    ).filter(is_domain, pl.col("start") < pl.col("end"))


def _count_slips(frames: Records) -> Ints:
    """A run of deleted bases counts once, and not at all if it is whole codons."""
    sites = np.arange(ANCHOR)
    steps = np.diff(frames.origin[:, : ANCHOR + 1], axis=1)
    is_inside = (frames.v_start[:, None] <= sites) & (sites < frames.v_fit_end[:, None] - 1)
    rows, ends = np.nonzero(is_inside & (steps != 0))
    phases = (frames.origin[rows, ends + 1] - ends) % 3
    has_slipped = (rows[1:] == rows[:-1]) & (phases[1:] != phases[:-1])
    return np.bincount(rows[1:][has_slipped], minlength=frames.size)


def could_be_joined(reads: pl.DataFrame) -> pl.Series:
    """Whether each read is long enough for two domains. A cell's contig with two is an artefact."""
    is_long = (reads["sequence"].str.len_bytes() >= _SHORTEST_PAIR).fill_null(False)
    return is_long & reads["cell_id"].is_null() if "cell_id" in reads else is_long


def split_domains(reads: pl.DataFrame, index: Index) -> pl.DataFrame:
    """A read with several domains is cut in the middle of each linker. No base is lost."""
    rows = could_be_joined(reads).arg_true()
    spans = find_spans(reads["sequence"].gather(rows), index).filter(pl.col("row").is_duplicated())
    cuts = spans.select(
        _read=pl.lit(rows).gather("row"),
        _start=((pl.col("start") + pl.col("end").shift(1).over("row")) // 2).fill_null(0),
        _end=(pl.col("end") + pl.col("start").shift(-1).over("row")) // 2,
        _order=pl.when("reversed").then(-pl.col("start")).otherwise("start"),
    ).sort("_read", "_order")
    parts = filled(reads, _OF_THE_READ).with_row_index("_read")
    parts = parts.join(cuts, on="_read", how="left", maintain_order="left_right")
    # Only a cell with one character for each base holds qualities.
    texts = [pl.col(name) for name in ("sequence", "quality") if reads.schema.get(name) == pl.String]
    is_cut, length = pl.col("_start").is_not_null(), pl.col("sequence").str.len_bytes()
    parts = parts.with_columns(
        pl.when(is_cut & (text.str.len_bytes() == length))
        .then(text.str.slice(pl.col("_start"), pl.col("_end") - pl.col("_start")))
        .otherwise(text)
        for text in texts
    )
    return name_domains(parts, "_read").drop(cuts.columns)


def name_domains(rows: pl.DataFrame, read: str) -> pl.DataFrame:
    """Rows with one value in the column `read` are numbered, and become one cell with that read's id."""
    is_part, given = pl.col(read).is_duplicated(), pl.col("sequence_id")
    numbered = pl.format("{}_{}", given, pl.int_range(1, pl.len() + 1).over(read))
    return rows.with_columns(
        *(pl.coalesce(pl.col(name).cast(pl.String), pl.when(is_part).then(given)) for name in _OF_THE_READ),
        sequence_id=pl.when(is_part).then(numbered).otherwise(given),
    )
