"""Choosing the bundled set for a subject whose species was not given."""

import numpy as np
import polars as pl

from clonaire.annotation.species.fit import Fit, bundled, fit_to
from clonaire.annotation.species.words import bundled_species, count_words, species_number, species_of
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import bundled_names
from clonaire.kernels.arrays import Floats
from clonaire.kernels.packed import pack

_TRIED_READS = 400
_LEAST_WORDS = 24  # A read with fewer words of any species is taken for no receptor, and has no vote.
_LEAST_VOTES = 0.1  # The share of the votes for which a species is tried.
# What a read must save, in mismatches and as a share of its V, to be clearly of another species.
_CLEAR = (4, 0.02)
# Between two other sets, the mean saving in mismatches must be so large, after some standard errors are off.
_MEAN_GAIN, _ERRORS, _LEAST_SPREAD = 0.5, 2.0, 2.0


def better_germlines(sample: pl.Series, reference: Reference) -> str | None:
    """The bundled set that most reads fit clearly better than the reference, if there is one.

    Any first part of the `sample` must be a fair one.
    """
    tried = sample.head(_TRIED_READS)
    counts = count_words(pack(tried), np.arange(tried.len()))
    has_vote = counts.max(axis=1) >= _LEAST_WORDS
    if not (species := _likely_species(counts[has_vote], species_number(reference))):
        return None
    reads = pack(tried.filter(has_vote))
    # A larger set has more of its species' loci and genes, so a smaller one has to prove itself.
    species.sort(key=lambda name: -len(bundled(name).v))
    own, fits = fit_to(reference, reads), {name: fit_to(bundled(name), reads) for name in species}
    # A read counts by the length of its V, so that one with no more than a primer counts for little.
    lengths = np.max([fit.aligned for fit in (own, *fits.values())], axis=0)
    is_clear = np.any([fit.beats(own, *_CLEAR) for fit in fits.values()], axis=0)
    if 2 * lengths[is_clear].sum() <= lengths.sum():
        return None
    best = _winner(fits)
    strains = (name for name in bundled_names() if name != best and species_of(name) == best)
    return _winner({best: fits[best], **{name: fit_to(bundled(name), reads) for name in strains}})


def _likely_species(counts: Floats, own: int | None) -> list[str]:
    """Each read votes for the species with most of its words. If half choose their `own`, none is likely."""
    is_foreign = counts.max(axis=1) > (0 if own is None else counts[:, own])
    if 2 * is_foreign.sum() <= is_foreign.size:
        return []
    votes = np.bincount(counts[is_foreign].argmax(axis=1))
    least = min(_LEAST_VOTES * votes.sum(), votes.max())
    return [bundled_species()[number] for number in np.flatnonzero(votes >= least)]


def _winner(fits: dict[str, Fit]) -> str:
    """The first set, unless others are clearly better. Then it is the best of those."""
    first = next(iter(fits.values()))
    gains = {name: _sure_gain(fit, first) for name, fit in fits.items()}
    return max(fits, key=lambda name: _MEAN_GAIN if fits[name] is first else gains[name])


def _sure_gain(fit: Fit, other: Fit) -> float:
    """Return a lower bound on how much better the reads fit one set than the other.

    Only the reads that both sets can align count, since a set may lack a locus.
    """
    gains = fit.gain_over(other)[(fit.aligned > 0) & (other.aligned > 0)]
    if not gains.size:
        return 0.0
    return float(gains.mean() - _ERRORS * max(gains.std(), _LEAST_SPREAD) / np.sqrt(gains.size))
