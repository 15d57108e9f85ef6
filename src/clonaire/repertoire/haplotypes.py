"""Which V and D alleles lie on which chromosome, and which genes a chromosome lacks.

A rearrangement joins genes of one chromosome. So if a subject has two alleles of a J gene, each of them is an
anchor that tells its chromosome's lineages from the other's.
"""

import numpy as np
import polars as pl

from clonaire.repertoire.call_counts import GENE, count_pairings, gene_counts, name_alleles
from clonaire.repertoire.deletions import find_deletions
from clonaire.repertoire.exemplars import OWNER
from clonaire.repertoire.phasing import MOST_ALLELES, phase

DELETED = "deleted"
_SURE = 0.9  # Calls that are less probable are not listed.
_LEAST_ANCHORED, _LEAST_ANCHOR_SHARE = 25, 0.2  # The lineages of an anchor, and its share of its J gene's.
_LEAST_TELLING, _TELLING_SHARE, _TELLING_GENES = 8, 0.25, 3  # The same for the two alleles of a V gene.
_LEAST_CROSSING, _MOST_CROSSING = 0.01, 0.25
_WRONG_DS = 0.03  # D is short and often miscalled, which looks like more crossing.
_SIDES = ("first", "second")
_COLUMNS = (*GENE, "anchor", "allele", "probability", "lineages", "lineages_other")


def haplotype_table(exemplars: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """A row for each allele of each chromosome, and for each gene that one lacks."""
    calls = count_pairings(exemplars)
    anchors = _find_anchors(calls)
    sided = calls.join(anchors.select(*OWNER, "j_call", "side"), [*OWNER, "j_call"], nulls_equal=True)
    sure = name_alleles(calls.filter("is_sure"), "call").select(*OWNER, "call", "gene", "allele").unique()
    alleles = _by_side(sided.filter("is_sure").join(sure, [*OWNER, "call"], nulls_equal=True), "allele")
    anchors = (
        anchors.unique([*OWNER, "side"]).drop("j_call").join(_crossing(alleles), OWNER, nulls_equal=True)
    )
    anchors = anchors.filter(pl.col("crossing") <= _MOST_CROSSING)

    phased = _phased(alleles, anchors)
    # A chromosome lacks a V gene only if the doubtful calls of that gene agree.
    whole = _phased(
        _by_side(gene_counts(sided.filter(segment="V"), "side")).with_columns(allele="gene"), anchors
    )
    whole = whole.filter(allele=DELETED).select(*GENE, "side", "allele", of_all="probability")
    phased = phased.join(whole, [*GENE, "side", "allele"], "left", nulls_equal=True)
    phased = phased.with_columns(probability=pl.min_horizontal("probability", "of_all"))

    lacking = find_deletions(gene_counts(calls)).filter(pl.col("probability") >= _SURE)
    phased = phased.filter(pl.col("probability") >= _SURE).join(lacking, GENE, "anti", nulls_equal=True)
    sides = anchors.select(*OWNER, "side", "anchor")
    table = pl.concat(
        [
            phased.join(sides, [*OWNER, "side"], nulls_equal=True),
            lacking.join(sides, OWNER, "left", nulls_equal=True).with_columns(allele=pl.lit(DELETED)),
        ],
        how="diagonal",
    )
    _note_unanchored(calls, anchors, notes)
    table = (
        table.select(_COLUMNS).cast({pl.Categorical: pl.String}).with_columns(pl.col("probability").round(4))
    )
    return table.sort(*GENE, "anchor", "allele", descending=[name == "segment" for name in _COLUMNS[:6]])


def _find_anchors(calls: pl.DataFrame) -> pl.DataFrame:
    """The alleles of each subject's most used J gene that has two, with their `side` and their calls."""
    j_calls = calls.filter(segment="V").drop_nulls("j_call").group_by(*OWNER, "j_call").agg(pl.sum("count"))
    j_calls = name_alleles(j_calls, "j_call")
    alleles = j_calls.group_by(*OWNER, "gene", "allele").agg(pl.sum("count"))
    gene, count = (*OWNER, "gene"), pl.col("count")
    alleles = alleles.filter(count >= _LEAST_ANCHORED, count >= _LEAST_ANCHOR_SHARE * count.sum().over(gene))
    alleles = alleles.filter(pl.len().over(gene) == 2).with_columns(total=count.sum().over(gene))
    alleles = alleles.sort(-pl.col("total"), "gene", "allele").with_columns(
        side=pl.int_range(pl.len()).over(OWNER)
    )
    alleles = alleles.filter(pl.col("side") < len(_SIDES))
    alleles = alleles.select(*OWNER, "allele", "side", balance=count.first().over(OWNER) / pl.col("total"))
    return alleles.join(j_calls, [*OWNER, "allele"], nulls_equal=True).select(
        *OWNER, "j_call", "side", "balance", anchor="allele"
    )


def _by_side(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """The counts of the two sides as columns, and each gene's rows from the most used down."""
    sides = {name: pl.col("count").filter(side=side).sum() for side, name in enumerate(_SIDES)}
    table = rows.group_by(*GENE, *keys).agg(pl.sum("count"), **sides)
    table = table.sort(*GENE, -pl.col("count"), *keys)
    return table.with_columns(place=pl.int_range(pl.len()).over(GENE))


def _crossing(alleles: pl.DataFrame) -> pl.DataFrame:
    """The share of lineages that pair a V allele with the other chromosome's J, as PCR chimeras do.

    The genes with two alleles show it. It is near a half if the anchors are not those of two chromosomes.
    """
    count = pl.col("count")
    telling = alleles.filter(
        count >= _LEAST_TELLING, count >= _TELLING_SHARE * count.sum().over(GENE), segment="V"
    )
    straight = pl.col("first").first() + pl.col("second").last()
    genes = telling.filter(pl.len().over(GENE) == 2).group_by(GENE).agg(crossing=straight / count.sum())
    crossing = pl.min_horizontal(pl.col("crossing"), 1 - pl.col("crossing")).median()
    found = genes.group_by(OWNER).agg(crossing=pl.when(pl.len() >= _TELLING_GENES).then(crossing))
    found = alleles.select(OWNER).unique().join(found, OWNER, "left", nulls_equal=True)
    return found.with_columns(pl.col("crossing").fill_null(0).clip(_LEAST_CROSSING))


def _phased(alleles: pl.DataFrame, anchors: pl.DataFrame) -> pl.DataFrame:
    """The probability of each allele, and of a deletion, on each side."""
    owners = anchors.select(*OWNER, "balance", "crossing").unique()
    alleles = alleles.filter(pl.col("place") < MOST_ALLELES)
    alleles = alleles.join(owners, OWNER, nulls_equal=True, maintain_order="left")
    place = alleles["place"].to_numpy()
    gene, genes = np.cumsum(place == 0) - 1, alleles.filter(place=0)
    counts = np.zeros((genes.height, MOST_ALLELES, 2), np.int64)
    counts[gene, place] = alleles.select(_SIDES).to_numpy()
    crossing = genes["crossing"].to_numpy() + _WRONG_DS * (genes["segment"] == "D").to_numpy()
    present, deleted = phase(counts, genes["balance"].to_numpy(), crossing)
    genes = genes.with_columns(
        allele=pl.lit(DELETED), first=counts[..., 0].sum(1), second=counts[..., 1].sum(1)
    )
    return pl.concat(
        rows.select(
            *(*GENE, "allele"),
            side=pl.lit(side, pl.Int64),
            probability=pl.Series(chances[:, side]),
            lineages=_SIDES[side],
            lineages_other=_SIDES[1 - side],
        )
        for side in range(2)
        for rows, chances in ((alleles, present[gene, place]), (genes, deleted))
    )


def _note_unanchored(calls: pl.DataFrame, anchors: pl.DataFrame, notes: list[str]) -> None:
    subjects = calls.select("subject_id").unique()
    names = (
        subjects.join(anchors, "subject_id", "anti", nulls_equal=True)["subject_id"].cast(pl.String).sort()
    )
    if names.len():
        shown = ", ".join(names.fill_null("the subject").head(3))
        more = f" and {names.len() - 3:,} more" if names.len() > 3 else ""
        notes.append(
            f"No J gene tells the two chromosomes apart in {shown}{more}. There the haplotype table can "
            "list only the genes that both chromosomes lack."
        )
