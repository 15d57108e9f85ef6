"""The genes that a subject lacks on both chromosomes: absent, though the library would have shown them."""

from pathlib import Path

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Floats
from clonaire.nomenclature.names import family_of
from clonaire.repertoire.call_counts import GENE
from clonaire.repertoire.exemplars import OWNER

USUAL_SHARES = Path(__file__).with_name("usual_shares.tsv")  # Made by scripts/fit_usual_shares.py.
_SEGMENT = (*OWNER, "segment")
_KIND = ("locus", "segment", "gene")
# A carrier of a gene has this many lineages with it, and this much of the highest share.
_LEAST_CARRIED, _LEAST_OF_TOP = 10, 0.04
_LARGE_COHORT = 5  # If so many subjects all lack a gene, their primers or germlines are the likelier cause.
_SAME_SPECIES = 0.8  # The share of V calls that must name genes of the shipped table, for it to apply.
_WHOLE = 0.25  # A family has been amplified if it has this much of its usual share.
_RAREST_D = 0.01  # A rarer D is so short that its calls come and go with the priors of the caller.
# Nobody lacks genes that make up so much of the usual repertoire. Such a library was selected.
_ABSENT, _MOST_ABSENT = 0.1, 0.3
_PRIOR = 0.1  # The chance that a subject lacks a gene, before its reads are seen.
# A gene's use as a multiple of the expected: log-normal with a heavy tail if it is there, and what wrong
# calls give if it is not.
_LOG_MULTIPLES = np.linspace(-9, 4, 131)
_IF_PRESENT = (1 + (_LOG_MULTIPLES / 0.7) ** 2 / 6) ** -3.5
_IF_DELETED = np.exp(-(((_LOG_MULTIPLES + 6) / 1.5) ** 2) / 2)


def find_deletions(genes: pl.DataFrame) -> pl.DataFrame:
    """The `probability` that each subject lacks each gene. `genes` has the `count` of those that it has.

    A subject is held against the shipped shares if they suit its library, and else against the cohort's own.
    """
    own = carriers(genes).with_columns(is_in_cohort=True)
    grid = _expected(genes, own)
    if (shipped := _shipped(genes, own)) is not None:
        suited = _expected(genes, shipped)
        grid = pl.concat([suited, grid.join(suited, _SEGMENT, "anti", nulls_equal=True)])
    grid = grid.filter(pl.col("count") < _WHOLE * pl.col("expected")).sort(GENE)
    return grid.select(*GENE, probability=pl.Series(_chances(*grid["count", "expected"].to_numpy().T)))


def _expected(genes: pl.DataFrame, usual: pl.DataFrame) -> pl.DataFrame:
    """The `count` and the `expected` count of each gene, wherever the library allows it to be judged.

    Primers favour whole families, so a V gene is measured against the rest of its family. The only gene of a
    family is measured against all others, if other subjects show it and this one lacks no other family.
    """
    usual = usual.filter((pl.col("segment") != "D") | (pl.col("least_share") >= _RAREST_D))
    grid = genes.select(_SEGMENT).unique().join(_with_families(usual), ["locus", "segment"])
    grid = grid.join(genes, GENE, "left", nulls_equal=True).with_columns(pl.col("count", "own").fill_null(0))
    family = (*_SEGMENT, "family")

    def rest(column: str, of: tuple[str, ...]) -> pl.Expr:
        return pl.sum(column).over(of) - pl.col(column)

    usual_count = pl.sum("share").over(family) * pl.sum("own").over(_SEGMENT)
    grid = grid.sort(GENE).with_columns(is_faint=pl.sum("own").over(family) < _WHOLE * usual_count)
    depth = (
        pl.when(pl.len().over(family) > 1)
        .then(rest("own", family) / rest("share", family))
        .when(pl.col("is_in_cohort") & (rest("is_faint", _SEGMENT) == 0))
        .then(rest("own", _SEGMENT) / rest("share", _SEGMENT))
    )
    grid = grid.with_columns(expected=depth * pl.col("least_share"))
    grid = grid.filter((pl.col("expected") > 0) | (pl.col("count") > 0))
    absent = pl.col("share").filter(pl.col("count") < _ABSENT * pl.col("expected")).sum() / pl.sum("share")
    grid = grid.filter(absent.over(_SEGMENT) <= _MOST_ABSENT).drop_nulls("expected")
    return grid.select(*GENE, "count", "expected")


def carriers(genes: pl.DataFrame) -> pl.DataFrame:
    """For each gene that some subject plainly has: its median `share` in such subjects, and a low one."""
    share = pl.col("own") / pl.sum("own").over(_SEGMENT)
    shares = genes.with_columns(share=share).filter(pl.col("own") >= _LEAST_CARRIED)
    shares = shares.filter(pl.col("share") >= _LEAST_OF_TOP * pl.max("share").over(_KIND))
    return shares.group_by(_KIND).agg(pl.median("share"), least_share=pl.quantile("share", 0.1, "lower"))


def _shipped(genes: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame | None:
    """The shares for a small human cohort, whose `own` may lack a gene by chance."""
    if genes["subject_id"].n_unique() >= _LARGE_COHORT:
        return None
    shipped = pl.read_csv(USUAL_SHARES, separator="\t").cast({"locus": pl.Categorical})
    v_genes = genes.filter(pl.col("locus").is_in(shipped["locus"].implode()), segment="V")
    if v_genes.join(shipped, _KIND, "semi")["own"].sum() < _SAME_SPECIES * int(v_genes["own"].sum()):
        return None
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
