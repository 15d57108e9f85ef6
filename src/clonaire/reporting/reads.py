"""What a report keeps of the reads: a few of each listed lineage, and the lineages' clonotypes."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import polars as pl

from clonaire.formats.values import is_false, text_cells
from clonaire.nomenclature.call_text import first_locus
from clonaire.reporting.tables import Columns, detached, filled

_REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
READ = Columns(
    "sequence_id sample_id subject_id clone_id locus failure sequence v_call d_call j_call c_call junction "
    "junction_aa v_candidates d_candidates j_candidates v_placement j_placement sequence_alignment "
    "germline_alignment germline_alignment_d_mask insertions",
    "v_probability v_identity d_identity j_identity c_identity v_sequence_start v_sequence_end "
    "d_sequence_start d_sequence_end j_sequence_start "
    + " ".join(f"{region}_start {region}_end" for region in _REGIONS),
    "productive complete_vdj rev_comp vj_in_frame stop_codon v_frameshift j_frameshift d_inverted",
)
COUNTED = (
    *("sample_id", "subject_id", "clone_id", "locus", "v_call", "cell_id", "duplicate_count"),
    *("is_cell", "high_confidence", "productive", "failure"),
)
SIFTED = ("sequence_id", "junction_aa")  # With those, all that it takes to choose the reads.
EXCERPTED = tuple(dict.fromkeys([*COUNTED, *READ.names]))
_MOST_OF_ONE, _CLONOTYPES = 25, 20
# The lineage in place n keeps this over n of its reads, so a report's size grows slowly with its list.
_ALLOWANCE = 2000
_UNGROUPED = 50  # Of each locus; a table without lineages keeps the whole allowance.
_LONGEST = 10_000  # Bases. A longer record is listed without them.


class Excerpt(NamedTuple):
    reads: pl.DataFrame
    clonotypes: pl.DataFrame  # The largest of each lineage, with the number of all its `clonotypes`.
    total: int  # Of all rows.


def counted(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Number each `row` of batches of text, and give it its stratum and `copies` as `stats` does."""
    start = 0
    for batch in batches:
        cells = filled(batch, COUNTED).with_row_index("row", start)
        start += cells.height
        duplicates = cells["duplicate_count"].cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
        is_background = is_false(cells["is_cell"]) | is_false(cells["high_confidence"])
        loci = text_cells(cells["locus"]).str.to_uppercase()
        yield cells.with_columns(
            pl.col("subject_id").str.strip_chars().replace("", None),
            pl.col("sample_id").str.strip_chars().replace("", None).fill_null("all"),
            clone_id=text_cells(cells["clone_id"]).set(is_background, None),
            locus=loci.fill_null(first_locus(cells["v_call"])) if loci.has_nulls() else loci,
            copies=duplicates.set(text_cells(cells["cell_id"]).is_not_null(), 1).fill_null(1),
        )


def excerpt(
    batches: Iterable[pl.DataFrame],
    lineages: pl.DataFrame,
    wanted: pl.Series,
    widen: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows,
) -> Excerpt:
    """The reads with most copies in each of the `lineages`, and those whose ids are `wanted`.

    `widen` adds to the chosen rows any columns that the batches leave out.
    """
    share = (_ALLOWANCE // pl.int_range(1, pl.len() + 1)).clip(1, _MOST_OF_ONE)
    ungrouped = pl.DataFrame({"quota": [_UNGROUPED if lineages.height else _ALLOWANCE]})
    quotas = pl.concat([lineages.select("clone_id", quota=share), ungrouped], how="diagonal")
    is_wanted = pl.col("sequence_id").is_in(wanted.implode())
    pile, clonotypes, total = [], [], 0
    for batch in batches:
        total += batch.height
        rows = filled(batch, SIFTED)
        pile.append(detached(rows.filter(is_wanted | _picked(rows, quotas))))
        if _has_doubled(pile):
            pile = [detached((held := pl.concat(pile)).filter(is_wanted | _picked(held, quotas)))]
        members = rows["clone_id", "locus", "junction_aa", "copies"].drop_nulls("junction_aa")
        clonotypes.append(_add_up(members.join(lineages, ["clone_id", "locus"], "semi")))
        if _has_doubled(clonotypes):
            clonotypes = [_add_up(pl.concat(clonotypes))]
    held = pl.concat(pile)
    chosen = held.with_columns(is_picked=_picked(held, quotas)).filter(pl.col("is_picked") | is_wanted)
    reads = READ.typed(widen(chosen))["row", "copies", *READ.names, "is_picked"]
    reads = reads.with_columns(pl.when(pl.col("sequence").str.len_bytes() <= _LONGEST).then("sequence"))
    places = quotas.with_row_index("place").select("clone_id", "place")
    reads = reads.join(places, "clone_id", "left", nulls_equal=True)
    reads = reads.sort("place", -pl.col("copies"), "sequence_id", "row", nulls_last=True).drop("place")
    return Excerpt(reads, _largest_clonotypes(_add_up(pl.concat(clonotypes))), total)


def _has_doubled(pile: list[pl.DataFrame]) -> bool:
    """Since it was last boiled down to one frame."""
    return sum(part.height for part in pile[1:]) > max(pile[0].height, _ALLOWANCE)


def _picked(rows: pl.DataFrame, quotas: pl.DataFrame) -> pl.Series:
    """Whether each row is within its lineage's quota. Ties go by lot, lest one sample supply them all."""
    narrow = rows.select("clone_id", "locus", "copies", "sequence_id").with_row_index("at")
    lot = pl.col("sequence_id").hash()
    ranked = narrow.join(quotas, "clone_id", nulls_equal=True).sort(-pl.col("copies"), lot, "at")
    best = ranked.filter(pl.int_range(pl.len()).over("clone_id", "locus") < pl.col("quota"))
    return narrow["at"].is_in(best["at"].implode())


def _add_up(members: pl.DataFrame) -> pl.DataFrame:
    return detached(members.group_by("clone_id", "junction_aa").agg(pl.sum("copies")))


def _largest_clonotypes(clonotypes: pl.DataFrame) -> pl.DataFrame:
    ranked = clonotypes.sort("clone_id", -pl.col("copies"), "junction_aa")
    ranked = ranked.with_columns(
        share=(pl.col("copies") / pl.sum("copies").over("clone_id")).round_sig_figs(4),
        clonotypes=pl.len().over("clone_id"),
    )
    return ranked.filter(pl.int_range(pl.len()).over("clone_id") < _CLONOTYPES)
