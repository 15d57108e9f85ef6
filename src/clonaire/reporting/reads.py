"""What a report keeps of the reads: a few of each listed lineage, and some sums over all its members."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.formats.flags import CHIMERA, FLAGS, flagged
from clonaire.formats.row import CELL, SOURCES, filled, regular
from clonaire.formats.values import text_cells
from clonaire.reporting.tables import Columns
from clonaire.store.rows import detached

_REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
READ = Columns(
    "sequence_id sample_id subject_id cell_id clone_id locus failure flags sequence v_call d_call j_call "
    "c_call junction junction_aa v_candidates d_candidates j_candidates v_placement j_placement "
    "sequence_alignment germline_alignment germline_alignment_d_mask insertions",
    "v_probability d_probability j_probability v_identity d_identity j_identity c_identity v_mutations "
    "v_sequence_start v_sequence_end d_sequence_start d_sequence_end j_sequence_start "
    + " ".join(f"{region}_start {region}_end" for region in _REGIONS),
    "productive complete_vdj rev_comp vj_in_frame stop_codon v_frameshift j_frameshift d_inverted",
)
COUNTED = (*SOURCES, "clone_id", "failure", "sequence_id", "junction_aa", "v_identity", FLAGS)
# A listed lineage shows at most this many members, and this many clonotypes.
_MOST_OF_ONE, _CLONOTYPES = 25, 20
_SHOWN = 6000  # Members. Once the larger lineages have used these up, each further one shows a single member.
_SEARCHED = 50_000  # Members whose names and junctions the page can find.
_UNGROUPED, _WITHOUT_LINEAGES = 50, 2000  # Rows of each locus that are in no lineage.
_BATCHES_AT_ONCE = 16
_LONGEST = 10_000  # Bases. A longer record is listed without them.
_MUTATION_UNITS = 10_000  # Whole numbers add up alike in any order.
_MEMBER = ("clone_id", "subject_id", "sample_id")

Passes = Callable[[], Iterable[pl.DataFrame]]  # Each call goes through the `counted` rows again.


class Excerpt(NamedTuple):
    reads: pl.DataFrame  # Those that are not `is_picked` are there only because they were wanted.
    members: pl.DataFrame  # The names and junctions of many more.
    has_more_members: bool
    clonotypes: pl.DataFrame  # The largest of each lineage, with the number of all its `clonotypes`.
    mutation: pl.DataFrame  # Of each lineage in each sample.
    total: int  # Of all rows.


def counted(batches: Iterable[pl.DataFrame], also: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
    """From batches of COUNTED: each `row` by number, with its regular columns, and `also` these as text."""
    start = 0
    for batch in _in_large_batches(batches):
        facts, cells = regular(batch), filled(batch, (*COUNTED, *also))
        yield facts.with_row_index("row", start).with_columns(
            *cells["failure", "sequence_id", "junction_aa", *also].cast(pl.String),
            cells["v_identity"].cast(pl.Float64, strict=False).set(flagged(cells, CHIMERA), None),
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
    passes: Passes, lineages: pl.DataFrame, wanted: pl.Series, fetch: Callable[[pl.Series], pl.DataFrame]
) -> Excerpt:
    """The reads with most copies in each of the `lineages`, and those whose ids are `wanted`.

    `fetch` gives the columns of READ for the rows that a mask picks.
    """
    quotas = _quotas(lineages)
    is_wanted = pl.col("sequence_id").is_in(wanted.implode())

    def sifted(rows: pl.DataFrame) -> pl.DataFrame:
        return detached(rows.filter(is_wanted | _picked(rows, quotas, "searched")))

    pile, clonotypes, mutation, total = [], [], [], 0
    for rows in passes():
        total += rows.height
        pile.append(sifted(rows))
        if _has_doubled(pile):
            pile = [sifted(pl.concat(pile))]
        own = rows.select(*_MEMBER, "locus", "junction_aa", "copies", "v_identity")
        own = own.join(lineages, ["clone_id", "locus"], "semi")
        mutation.append(_mutation_sums(own))
        clonotypes.append(_add_up(own.drop_nulls("junction_aa")))
        if _has_doubled(clonotypes):
            clonotypes = [_add_up(pl.concat(clonotypes))]
    held = sifted(pl.concat(pile))
    chosen = held.with_columns(is_picked=_picked(held, quotas, "shown")).filter(
        pl.col("is_picked") | is_wanted
    )
    if chosen.drop_nulls(["cell_id", "clone_id"]).height:
        chosen = _as_whole_cells(chosen, passes, lineages)
    mean = (pl.sum("mutation") / pl.sum("measured") / _MUTATION_UNITS).round(4)
    members = held.drop_nulls("clone_id").join(chosen, "row", "anti", maintain_order="left")
    return Excerpt(
        _fetched(chosen, total, quotas, fetch),
        members["clone_id", "sequence_id", "cell_id", "junction_aa"],
        bool((quotas["sequences"] > quotas["searched"]).any()),
        _largest_clonotypes(_add_up(pl.concat(clonotypes))),
        pl.concat(mutation).group_by(_MEMBER).agg(mean),
        total,
    )


def _quotas(lineages: pl.DataFrame) -> pl.DataFrame:
    """How many members of each lineage are `shown` and can be `searched`. The last row is for no lineage."""
    sizes = lineages["sequences"].fill_null(1).cast(pl.Int64).to_numpy()
    shown = np.where(np.cumsum(np.minimum(sizes, _MOST_OF_ONE)) <= _SHOWN, _MOST_OF_ONE, 1)
    # Small lineages can be searched whole, and the large ones share evenly what those leave.
    rising = np.sort(sizes)
    shares = (_SEARCHED - np.cumsum(rising) + rising) // np.arange(sizes.size, 0, -1)
    level = shares[rising > shares][0] if (rising > shares).any() else _SEARCHED
    ungrouped = _UNGROUPED if lineages.height else _WITHOUT_LINEAGES
    quotas = lineages.select("clone_id", "sequences").with_columns(
        shown=shown, searched=np.maximum(shown, level)
    )
    return pl.concat([quotas, pl.DataFrame({"shown": ungrouped, "searched": ungrouped})], how="diagonal")


def _has_doubled(pile: list[pl.DataFrame]) -> bool:
    """Since it was last boiled down to one frame."""
    return sum(part.height for part in pile[1:]) > max(pile[0].height, _SHOWN)


def _picked(rows: pl.DataFrame, quotas: pl.DataFrame, quota: str) -> pl.Series:
    """Whether each row is within its lineage's quota. Ties go by lot, lest one sample supply them all."""
    narrow = rows.select("clone_id", "locus", "copies", "sequence_id").with_row_index("at")
    lot = pl.col("sequence_id").hash()
    ranked = narrow.join(quotas, "clone_id", nulls_equal=True).sort(-pl.col("copies"), lot, "at")
    best = ranked.filter(pl.int_range(pl.len()).over("clone_id", "locus") < pl.col(quota))
    return narrow["at"].is_in(best["at"].implode())


def _as_whole_cells(chosen: pl.DataFrame, passes: Passes, lineages: pl.DataFrame) -> pl.DataFrame:
    """A cell is chosen by the chain of its lineage's own locus, and then comes with all its chains."""
    keys, is_in_cell = [*CELL, "clone_id"], pl.all_horizontal(pl.col("cell_id", "clone_id").is_not_null())
    leading = chosen.filter(is_in_cell).join(lineages, ["clone_id", "locus"], "semi")
    cells = leading.group_by(keys).agg(pl.any("is_picked"))
    chains = (detached(rows.join(cells, keys, nulls_equal=True)) for rows in passes())
    return pl.concat([chosen.filter(~is_in_cell), *chains]).sort("row")


def _fetched(
    chosen: pl.DataFrame, total: int, quotas: pl.DataFrame, fetch: Callable[[pl.Series], pl.DataFrame]
) -> pl.DataFrame:
    """The chosen rows with all the columns of READ, in the order of lineages and then of copies."""
    is_chosen = pl.repeat(False, total, eager=True).scatter(chosen["row"], True)
    known = chosen["row", "copies", *CELL, "clone_id", "locus", "is_picked"]
    reads = READ.of(fetch(is_chosen)).with_columns(*known)["row", "copies", *READ.names, "is_picked"]
    reads = reads.with_columns(
        pl.when(pl.col("sequence").str.len_bytes() <= _LONGEST).then("sequence"),
        pl.col("sequence_id").fill_null(pl.format("row {}", pl.col("row") + 1)),
    )
    places = quotas.with_row_index("place").select("clone_id", "place")
    reads = reads.join(places, "clone_id", "left", nulls_equal=True)
    return reads.sort("place", -pl.col("copies"), "sequence_id", "row", nulls_last=True).drop("place")


def _mutation_sums(members: pl.DataFrame) -> pl.DataFrame:
    identity = pl.col("v_identity")
    share = pl.when(identity > 1).then(identity / 100).otherwise(identity)  # IgBLAST gives percentages.
    mutation = ((1 - share) * _MUTATION_UNITS).round().cast(pl.Int64, strict=False)
    return detached(members.group_by(_MEMBER).agg(mutation=mutation.sum(), measured=mutation.count()))


def _add_up(members: pl.DataFrame) -> pl.DataFrame:
    return detached(members.group_by("clone_id", "junction_aa").agg(pl.sum("copies")))


def _largest_clonotypes(clonotypes: pl.DataFrame) -> pl.DataFrame:
    ranked = clonotypes.sort("clone_id", -pl.col("copies"), "junction_aa")
    ranked = ranked.with_columns(
        share=(pl.col("copies") / pl.sum("copies").over("clone_id")).round_sig_figs(4),
        clonotypes=pl.len().over("clone_id"),
    )
    return ranked.filter(pl.int_range(pl.len()).over("clone_id") < _CLONOTYPES)
