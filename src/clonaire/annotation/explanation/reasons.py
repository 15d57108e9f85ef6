"""Why a read got its calls: the prior and the sites that set each alternative behind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.explanation.alignment import ALIGNMENT, align_read
from clonaire.annotation.explanation.fits import Fit, fit_ds, fit_genes
from clonaire.annotation.passes import annotate_batch
from clonaire.annotation.placement.callers import Caller
from clonaire.annotation.text_kernels import LISTED
from clonaire.formats.supports import WHOLE, split_supports
from clonaire.germlines.reference import Allele
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.jit import Record

TELLING = 1.0  # Bits that make a site worth listing though the alleles agree there, as at a hot spot.
_LETTERS = ("A", "C", "G", "T", "N", None)
_CANDIDATES = pl.Schema(
    dict.fromkeys(("segment", "allele"), pl.String)
    | dict.fromkeys(("probability", "prior", "prior_bits", "site_bits", "other_bits", "bits"), pl.Float64)
)
_SITES = pl.Schema(
    {"segment": pl.String, "at": pl.Int64, "allele": pl.String, "base": pl.String, "bits": pl.Float64}
)
_PLACEMENTS = {"V": "v_placement", "J": "j_placement", "VJ": "vj_placement"}


@dataclass(frozen=True)
class Explanation:
    """The calls of one read, and the evidence for them.

    Evidence is in bits: the log2 odds for the call against another allele. docs/explain.md describes the
    columns of each frame.
    """

    row: dict[str, Any]  # Its row in the table of `annotate`.
    alignment: pl.DataFrame
    candidates: pl.DataFrame
    placements: pl.DataFrame
    sites: pl.DataFrame
    notes: tuple[str, ...] = ()


class _Contest(NamedTuple):
    """The alleles of one segment. The dictionaries go by allele number."""

    segment: str
    alleles: Sequence[Allele]
    probabilities: dict[int, float | None]  # The call comes first.
    priors: Floats | None
    fits: dict[int, Fit]


def explain_read(read: pl.DataFrame, caller: Caller, *, is_igscueal: bool) -> Explanation:
    """`read` is a batch of one."""
    table, frames = annotate_batch(read, caller)
    calls, row, annotator = caller.call(frames).calls, table.row(0, named=True), caller.annotator
    frame, path = frames[0], calls.paths[0]
    contests = [
        _contest(segment, rankings[0], frame, path, annotator, is_igscueal)
        for segment, rankings in zip("VDJ", (calls.v, calls.d, calls.j), strict=True)
        if row[f"{segment.lower()}_call"]
    ]
    alignment = align_read(row, frame, path, annotator.index) if contests else ALIGNMENT.to_frame()
    candidates = [line for contest in contests for line in _candidate_rows(contest)]
    sites = pl.DataFrame([line for contest in contests for line in _site_rows(contest)], _SITES, orient="row")
    sites = sites.join(alignment.drop("segment"), "at", maintain_order="left").select(
        "segment", "position", "imgt_codon", "imgt_base", "read", "allele", "base", "bits"
    )
    return Explanation(
        row,
        alignment.drop("at"),
        pl.DataFrame(candidates, _CANDIDATES, orient="row"),
        _placements(table),
        sites,
    )


def _contest(
    segment: str, ranking: Record, frame: Record, path: Record, annotator: Annotator, is_igscueal: bool
) -> _Contest:
    reference, index = annotator.reference, annotator.index
    alleles = {"V": reference.v, "D": reference.d, "J": reference.j}[segment]
    priors = None if is_igscueal else annotator.model.usage(alleles)
    ranked = zip(ranking.alleles[: ranking.listed].tolist(), ranking.probabilities.tolist(), strict=False)
    shown: dict[int, float | None] = {
        number: probability
        for place, (number, probability) in enumerate(ranked)
        if probability >= LISTED or place == 0
    }
    if segment == "D":  # IgSCUEAL aligns D, and weighs no evidence for it.
        fits = {} if is_igscueal else fit_ds(list(shown), frame, path, index)
        return _Contest(segment, alleles, shown, priors, fits)
    tree = reference.trees[alleles[next(iter(shown))].locus, "V" if segment == "V" else "J"]
    fits = fit_genes(segment, frame, path, index, tree.model if is_igscueal else None)
    if len(shown) == 1 and len(fits) > 1:
        shown[_runner_up({number: fit for number, fit in fits.items() if number not in shown}, priors)] = None
    return _Contest(segment, alleles, shown, priors, {number: fits[number] for number in shown})


def _runner_up(fits: dict[int, Fit], priors: Floats | None) -> int:
    """A sure call is explained by what rules out the next best."""
    return max(fits, key=lambda n: fits[n].bits.sum() + (0 if priors is None else np.log2(priors[n])))


def _candidate_rows(contest: _Contest) -> Iterator[tuple[Any, ...]]:
    (call, best), priors = next(iter(contest.probabilities.items())), contest.priors
    telling = _telling_sites(list(contest.fits.values()))
    for number, probability in contest.probabilities.items():
        prior = prior_bits = site_bits = other_bits = None
        bits = np.log2(best / probability) if best and probability else None
        if priors is not None:
            prior, prior_bits = priors[number], np.log2(priors[call] / priors[number])
        if contest.fits:
            site_bits = (contest.fits[call].bits - contest.fits[number].bits)[telling].sum()
            other_bits = None if bits is None else bits - site_bits - (prior_bits or 0)
        name = contest.alleles[number].name
        yield contest.segment, name, probability, prior, prior_bits, site_bits, other_bits, bits


def _site_rows(contest: _Contest) -> Iterator[tuple[Any, ...]]:
    fits = list(contest.fits.values())
    for at in _telling_sites(fits).tolist():
        for number, fit in contest.fits.items():
            base, bits = _LETTERS[fit.bases[at]], fits[0].bits[at] - fit.bits[at]
            yield contest.segment, at, contest.alleles[number].name, base, bits


def _telling_sites(fits: list[Fit]) -> Ints:
    """Where any allele differs from the first."""
    differs = [(fit.bases != fits[0].bases) | (abs(fit.bits - fits[0].bits) >= TELLING) for fit in fits]
    return np.flatnonzero(np.any(differs, axis=0))


def _placements(table: pl.DataFrame) -> pl.DataFrame:
    return pl.concat(
        split_supports(table[column]).select(
            segment=pl.lit(segment), label="label", support=(pl.col("support") / WHOLE).round(3)
        )
        for segment, column in _PLACEMENTS.items()
        if column in table
    )
