"""Gene calls against known ones: the columns of IgSCUEAL's Table 1, and calibration."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from clonaire.evaluation.comparison.figures import Figures, percent
from clonaire.nomenclature.call_text import allele_names, candidate_names
from clonaire.nomenclature.names import gene_of

_BINS = 10


def score_segment(reads: pl.DataFrame, synonyms: Mapping[str, frozenset[str]]) -> Figures:
    """Score the text columns `call` and `candidates`, and the number `probability`, against `known`.

    Reads with no known call do not count. `synonyms` gives all the names of an allele's sequence.
    """
    cases = reads.group_by("known", "call", _without_probabilities("candidates"), _bin("probability")).agg(
        pl.len(), pl.col("probability").sum()
    )
    count: Counter[str] = Counter()
    excess, stated = [0.0] * _BINS, 0
    for known, call, candidates, bin_, size, probability in cases.iter_rows():
        right = {name for allele in allele_names(known) for name in synonyms.get(allele, [allele])}
        if not right:
            continue
        outcomes = _outcomes(allele_names(call), candidate_names(candidates), right)
        count.update({outcome: size * times for outcome, times in outcomes.items()})
        if bin_ is not None:
            excess[bin_] += probability - size * outcomes["allele"]
            stated += size
    shares = ("allele", "gene", "correct", "alternative", "wrong", "wrong_gene", "unassigned")
    figures = {name: percent(count[name], count["reads"]) for name in shares}
    if count["candidates"]:
        figures["set_coverage"] = percent(count["covered"], count["reads"])
        figures["set_size"] = round(count["candidates"] / count["reads"], 2)
    if stated:
        figures["calibration_error"] = percent(sum(map(abs, excess)), stated)
    return figures


def score_junctions(found: pl.Series, known: pl.Series) -> Figures:
    exact = (found.str.to_uppercase() == known.str.to_uppercase()).filter(known != "")
    return {"junction_exact": percent(int(exact.sum()), exact.len())} if exact.len() else {}


def _outcomes(calls: list[str], candidates: list[str], right: set[str]) -> dict[str, int]:
    first = bool(calls) and calls[0] in right
    gene = bool(calls) and gene_of(calls[0]) in map(gene_of, right)
    correct = bool(calls) and not right.isdisjoint(calls + candidates)
    return {
        "reads": 1,
        "allele": first,
        "gene": gene,
        "correct": correct,
        "alternative": correct and not first,
        "wrong": bool(calls) and not correct,
        "wrong_gene": bool(calls) and not correct and not gene,
        "unassigned": not calls,
        "covered": not right.isdisjoint(candidates),
        "candidates": len(candidates),
    }


def _without_probabilities(column: str) -> pl.Expr:
    """Drop the candidates' probabilities, so that a million cells become a few thousand cases."""
    return pl.col(column).str.replace_all(r":[^:,]*(,|$)", ":$1")


def _bin(column: str) -> pl.Expr:
    return (pl.col(column) * _BINS).cast(pl.Int64).clip(upper_bound=_BINS - 1).alias("bin")
