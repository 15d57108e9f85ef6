"""The genes that a subject lacks on both chromosomes: absent, though the library would have shown them."""

from pathlib import Path

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Floats
from clonaire.nomenclature.names import family_of
from clonaire.repertoire.call_counts import GENE
from clonaire.repertoire.exemplars import OWNER

USUAL_SHARES = Path(__file__).with_name("usual_shares.tsv")  # Made by scripts/fit_usual_shares.py.
_KIND = ("locus", "segment", "gene")
_LEAST_CARRIED, _LEAST_OF_TOP = (
    10,
    0.04,
)  # A carrier has so many lineages, and this much of the highest share.
_LARGE_COHORT = 5  # If so many subjects all lack a gene, their primers or germlines are the likelier cause.
_SAME_SPECIES = 0.8  # The share of V calls that must name genes of the shipped table, for it to apply.
_WHOLE = 0.25  # A family has been amplified if it has this much of its usual share.
_RAREST_D = 0.01  # A rarer D is so short that its calls come and go with the priors of the caller.
_PRIOR = 0.1
# A gene's use as a multiple of the expected: log-normal with a heavy tail if it is there, and what wrong
# calls give if it is not.
_LOG_MULTIPLES = np.linspace(-9, 4, 131)
_IF_PRESENT = (1 + (_LOG_MULTIPLES / 0.7) ** 2 / 6) ** -3.5
_IF_DELETED = np.exp(-(((_LOG_MULTIPLES + 6) / 1.5) ** 2) / 2)


def find_deletions(genes: pl.DataFrame) -> pl.DataFrame:
    """The `probability` that each subject lacks each gene. `genes` has the `count` of those that it has.

    Primers favour whole families, so a V gene is measured against the rest of its family. The only gene of a
    family is measured against all others, if other subjects show it and this one lacks no other family.
    """
    usual = _usual(genes).filter((pl.col("segment") != "D") | (pl.col("least_share") >= _RAREST_D))
    grid = genes.select(*OWNER, "segment").unique().join(usual, ["locus", "segment"])
    grid = grid.join(genes, GENE, "left", nulls_equal=True).with_columns(pl.col("count", "own").fill_null(0))
    grid = _with_families(grid).sort(GENE)
    segment, family = (*OWNER, "segment"), (*OWNER, "segment", "family")

    def rest(column: str, of: tuple[str, ...]) -> pl.Expr:
        return pl.sum(column).over(of) - pl.col(column)

    is_lone = pl.len().over(family) == 1
    is_faint = pl.sum("own").over(family) < _WHOLE * pl.sum("share").over(family) * pl.sum("own").over(
        segment
    )
    grid = grid.with_columns(is_lone=is_lone, is_faint=is_faint)
    is_judged = pl.col("is_in_cohort") & (rest("is_faint", segment) == 0)
    depth = (
        pl.when(~pl.col("is_lone"))
        .then(rest("own", family) / rest("share", family))
        .when(is_judged)
        .then(rest("own", segment) / rest("share", segment))
    )
    grid = grid.with_columns(expected=depth * pl.col("least_share"))
    grid = grid.filter(pl.col("expected").is_finite(), pl.col("count") < _WHOLE * pl.col("expected"))
    return grid.select(*GENE, probability=pl.Series(_chances(*grid["count", "expected"].to_numpy().T)))


def carriers(genes: pl.DataFrame) -> pl.DataFrame:
    """For each gene that some subject plainly has: its median `share` in such subjects, and a low one."""
    share = pl.col("own") / pl.sum("own").over(*OWNER, "segment")
    shares = genes.with_columns(share=share).filter(pl.col("own") >= _LEAST_CARRIED)
    shares = shares.filter(pl.col("share") >= _LEAST_OF_TOP * pl.max("share").over(_KIND))
    return shares.group_by(_KIND).agg(pl.median("share"), least_share=pl.quantile("share", 0.1, "lower"))


def _usual(genes: pl.DataFrame) -> pl.DataFrame:
    """The cohort's own shares. A small human cohort gets the shipped ones, which have more genes."""
    own = carriers(genes).with_columns(is_in_cohort=True)
    if genes["subject_id"].n_unique() >= _LARGE_COHORT:
        return own
    shipped = pl.read_csv(USUAL_SHARES, separator="\t").cast({"locus": pl.Categorical})
    v_genes = genes.filter(pl.col("locus").is_in(shipped["locus"].implode()), segment="V")
    if v_genes.join(shipped, _KIND, "semi")["own"].sum() < _SAME_SPECIES * int(v_genes["own"].sum()):
        return own
    is_in_cohort = pl.col("gene").is_in(own["gene"].implode())
    return pl.concat([shipped.with_columns(is_in_cohort=is_in_cohort), own.join(shipped, _KIND, "anti")])


def _with_families(genes: pl.DataFrame) -> pl.DataFrame:
    """No primer lies in D, so all its genes are one family."""
    families = {gene: family_of(gene) or gene for gene in genes["gene"].unique()}
    return genes.with_columns(family=pl.when(segment="V").then(pl.col("gene").replace(families)))


def _chances(counts: Floats, expected: Floats) -> Floats:
    logs = counts[:, None] * _LOG_MULTIPLES - expected[:, None] * np.exp(_LOG_MULTIPLES)
    likelihoods = np.exp(logs - logs.max(axis=1, keepdims=True))
    deleted = _PRIOR * likelihoods @ _IF_DELETED / _IF_DELETED.sum()
    return np.asarray(deleted / (deleted + (1 - _PRIOR) * likelihoods @ _IF_PRESENT / _IF_PRESENT.sum()))
