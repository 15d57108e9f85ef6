"""What a report keeps of the reads: a few of each listed lineage, and the lineages' clonotypes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from clonaire.formats.row import SOURCES, filled, regular
from clonaire.formats.values import text_cells
from clonaire.reporting.tables import Columns
from clonaire.store.rows import detached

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
    *SOURCES,
    "clone_id",
    "failure",
    "sequence_id",
    "junction_aa",
)  # All that it takes to choose reads.
_MOST_OF_ONE, _CLONOTYPES = 25, 20
# The lineage in place n keeps this over n of its reads, so a report's size grows slowly with its list.
_ALLOWANCE = 2000
_BATCHES_AT_ONCE = 16
_UNGROUPED = 50  # Of each locus; a table without lineages keeps the whole allowance.
_LONGEST = 10_000  # Bases. A longer record is listed without them.


class Excerpt(NamedTuple):
    reads: pl.DataFrame
    clonotypes: pl.DataFrame  # The largest of each lineage, with the number of all its `clonotypes`.
    total: int  # Of all rows.


def counted(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """From batches of COUNTED: each `row` by number, with its regular columns."""
    start = 0
    for batch in _in_large_batches(batches):
        facts, cells = regular(batch), filled(batch, COUNTED)
        yield facts.with_row_index("row", start).with_columns(
            *cells["failure", "sequence_id", "junction_aa"].cast(pl.String),
            pl.col("sample_id").fill_null("all"),
            clone_id=text_cells(cells["clone_id"]).set(facts["is_background"], None),
        )
        start += batch.height


def _in_large_batches(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Each batch is joined to the list of lineages, at a fixed cost."""
    rest = iter(batches)
    while some := list(islice(rest, _BATCHES_AT_ONCE)):
        yield pl.concat(some)


def excerpt(
    batches: Iterable[pl.DataFrame],
    lineages: pl.DataFrame,
    wanted: pl.Series,
    fetch: Callable[[pl.Series], pl.DataFrame],
) -> Excerpt:
    """The reads with most copies in each of the `lineages`, and those whose ids are `wanted`.

    `batches` are `counted`, and `fetch` gives the columns of READ for the rows that a mask picks.
    """
    share = (_ALLOWANCE // pl.int_range(1, pl.len() + 1)).clip(1, _MOST_OF_ONE)
    ungrouped = pl.DataFrame({"quota": [_UNGROUPED if lineages.height else _ALLOWANCE]})
    quotas = pl.concat([lineages.select("clone_id", quota=share), ungrouped], how="diagonal")
    is_wanted = pl.col("sequence_id").is_in(wanted.implode())
    pile, clonotypes, total = [], [], 0
    for rows in batches:
        total += rows.height
        pile.append(detached(rows.filter(is_wanted | _picked(rows, quotas))))
        if _has_doubled(pile):
            pile = [detached((held := pl.concat(pile)).filter(is_wanted | _picked(held, quotas)))]
        members = rows["clone_id", "locus", "junction_aa", "copies"].drop_nulls("junction_aa")
        clonotypes.append(_add_up(members.join(lineages, ["clone_id", "locus"], "semi")))
        if _has_doubled(clonotypes):
            clonotypes = [_add_up(pl.concat(clonotypes))]
    held = pl.concat(pile)
    chosen = held.with_columns(is_picked=_picked(held, quotas)).filter(pl.col("is_picked") | is_wanted)
    is_chosen = pl.repeat(False, total, eager=True).scatter(chosen["row"], True)
    known = chosen["row", "copies", "sample_id", "subject_id", "clone_id", "locus", "is_picked"]
    reads = READ.of(fetch(is_chosen)).with_columns(*known)["row", "copies", *READ.names, "is_picked"]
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
