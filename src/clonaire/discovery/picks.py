"""The short list: the best member of each lineage, ranked, as a sheet to order from."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from clonaire.discovery import members
from clonaire.discovery.liabilities import REGIONS_READ, count_liabilities
from clonaire.discovery.ranking import LINEAGE, SAMPLE, TERMS, Contrast, lineage_sizes, rank_lineages
from clonaire.discovery.synthesis import side_by_side
from clonaire.formats.row import SOURCES, filled, names, regular, truth
from clonaire.nomenclature.loci import HEAVY

TOP = 50  # The lineages in a list, unless the user asks for another number.
READ = tuple(dict.fromkeys((*SOURCES, *members.READ, *REGIONS_READ)))
_SHOWN = (
    *("rank", "clone_id", "score", *(f"{name}_term" for name in TERMS)),
    *("copies", "same_protein", "enrichment", "mutation", "liability_count"),
)


class Ranking(NamedTuple):
    lineages: pl.DataFrame  # The best first, each with the `row` and the `light_row` of its member.
    unproductive: int  # The lineages that have no member to order.


def samples_in(keys: pl.DataFrame) -> pl.DataFrame:
    """The distinct samples of some rows, by the columns of SAMPLE."""
    distinct = filled(keys, SAMPLE).select(SAMPLE).unique()
    return pl.DataFrame([names(cells) for cells in distinct]).unique()


def rank_table(
    batches: Iterable[pl.DataFrame], name: str, contrast: Contrast, weights: Mapping[str, float]
) -> Ranking:
    """The batches have those columns of READ that their table has. Messages call it `name`."""
    outlines, start = [], 0
    for batch in batches:
        outlines.append(_outline(batch, name, start))
        start += batch.height
    chains = pl.concat(outlines)
    sizes = lineage_sizes(members.lineage_rows(chains), contrast)
    best = members.best_members(chains).join(sizes, on=LINEAGE, nulls_equal=True, maintain_order="left")
    return Ranking(rank_lineages(best, weights), sizes.height - best.height)


def _outline(batch: pl.DataFrame, name: str, start: int) -> pl.DataFrame:
    given = filled(batch, READ)
    texts = given.select("clone_id", "sequence_id", "sequence_aa", "flags", *REGIONS_READ).cast(pl.String)
    rows = regular(batch, name, start).with_columns(
        *texts,
        names(given["timepoint"]),
        truth(given["complete_vdj"]).alias("complete_vdj"),
        given["v_identity"].cast(pl.Float64, strict=False),
        liability_count=pl.Series(count_liabilities(texts, texts["sequence_aa"])),
    )
    return members.outline(rows.with_row_index("row", offset=start))


def rows_of(lineages: pl.DataFrame) -> pl.Series:
    """The numbers of the rows that these lineages were picked by, in order."""
    return pl.concat([lineages["row"], lineages["light_row"]]).drop_nulls().unique().sort()


def order_sheet(lineages: pl.DataFrame, chains: pl.DataFrame) -> pl.DataFrame:
    """One row for each lineage. `chains` has the variable region of each of the `rows_of` the lineages."""
    leading, light = (
        pl.Series(rows_of(lineages).search_sorted(lineages[name])).set(lineages[name].is_null(), None)
        for name in ("row", "light_row")
    )
    places = chains.select(pl.col("^(subject|sample|cell)_id$")).select(pl.all().gather(leading))
    chains = chains.drop(*places.columns, "clone_id", strict=False)
    figures = lineages.select(_SHOWN).with_columns(
        pl.col("mutation").round(4), pl.col("enrichment").round_sig_figs(3)
    )
    if "cell_id" not in places or not places["cell_id"].count():
        return pl.DataFrame([*figures, *places.drop("cell_id", strict=False), *chains[leading]])
    is_heavy = chains["locus"].gather(leading).is_in(HEAVY).fill_null(True)
    pairs = side_by_side(chains, leading.set(~is_heavy, None), light.zip_with(is_heavy, leading))
    return pl.DataFrame([*figures, *places, lineages["pairing"], *pairs])
