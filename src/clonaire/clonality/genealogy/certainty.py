"""How sure each base of an unmutated ancestor is."""

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import call_reads
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.annotation.paths import DICE
from clonaire.clonality.genealogy.ancestors import CODONS, Ancestors, gene_bases
from clonaire.clonality.genealogy.common import SITE_SHAPE
from clonaire.clonality.genealogy.members import SITES, between
from clonaire.kernels.alphabet import RESIDUES, N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import take_records
from clonaire.model.parameters import FWR4_PLACE, JUNCTION_PLACE, contexts
from clonaire.phylo.likelihood import TIP_VECTORS
from clonaire.phylo.sites import Sites, scaled

_DRAWS = 256
_DICE = np.random.PCG64(0).random_raw((_DRAWS, DICE)) / 2.0**64  # The raw stream never changes.
_IS_SENSE = (RESIDUES[:4, :4, :4] != ord("*")).astype(float)


def hypermutation(ancestors: Ancestors, lineage: int, annotator: Annotator) -> Floats:
    """Rates as [from, to, position], for each base between the ancestor's neighbours."""
    mutation = annotator.model.mutation
    places = np.where(ancestors.frames.j_anchor[lineage] + 3 > SITES, JUNCTION_PLACE, FWR4_PLACE)
    places[:ANCHOR] = annotator.index.v.place[ancestors.calls.paths.v[lineage], :ANCHOR]
    fivemers = contexts(ancestors.bases[lineage]) & ~0b110000 | np.arange(4)[:, None] << 4
    rates = (mutation.mutability[fivemers] * mutation.places[places])[:, None] * mutation.substitution[
        fivemers
    ].swapaxes(1, 2)
    return np.asarray(np.maximum(rates, 1e-3) * (1 - np.eye(4))[:, :, None], np.float32)


def base_probabilities(ancestors: Ancestors, lineage: int, annotator: Annotator) -> Floats:
    """P(base | members) as [base, position]: the mean over paths drawn from the posterior.

    The draws saw N wherever the common ancestor is in doubt, and so are weighted by what the members say
    there, and by the chance of having no stop codon.
    """
    frames = take_records(ancestors.frames, np.full(_DRAWS, lineage))
    paths = call_reads(frames, annotator.index, _DICE).paths
    genes = gene_bases(paths, frames.j_anchor, annotator.index)
    sites = Sites(_trunk_rates(ancestors, lineage, annotator))
    evidence = sites.up(ancestors.common.likelihoods[lineage], paths.rate[0])
    inserted = _inserted(ancestors, lineage, annotator.index)

    def joint(draws: Bytes, columns: Ints) -> Floats:
        bases = draws[:, columns]
        priors = np.where((bases == N)[:, None], inserted[:, columns], TIP_VECTORS[bases].swapaxes(1, 2))
        return np.asarray((priors + 1e-9) * evidence[:, columns])

    mean, codons = scaled(joint(genes[:1], SITES))[0], SITES[CODONS].reshape(-1, 3)
    is_varied = (genes != genes[0]).any(axis=0)[codons].any(axis=1)
    # Most codons are the same in all draws, and one draw does for those.
    for draws, columns in ((genes, codons[is_varied].ravel()), (genes[:1], codons[~is_varied].ravel())):
        chances = joint(draws, columns)
        weights, chances = np.log(chances.sum(1)[:, frames.bases[0, columns] == N]).sum(1), scaled(chances)
        if ancestors.is_productive[lineage]:
            weights += _forbid_stops(chances)
        weights = np.exp(weights - weights.max())
        mean[:, columns] = np.einsum("d,dbi->bi", weights / weights.sum(), chances)
    return np.asarray(mean)


def _trunk_rates(ancestors: Ancestors, lineage: int, annotator: Annotator) -> Floats:
    """`hypermutation` as this lineage's trunk had it. This is equation 17 of docs/model.md.

    A site that keeps changing on the tree is likely to have changed before the first split too.
    """
    rates, common = hypermutation(ancestors, lineage, annotator), ancestors.common[lineage]
    bases, in_junction = (
        ancestors.bases[lineage],
        between(np.array([ANCHOR]), ancestors.frames.j_anchor[[lineage]])[0],
    )
    expected = rates[bases % N, :, SITES].sum(1)
    expected /= np.mean(expected, where=(bases < N) & (SITES < ANCHOR))
    expected[in_junction] *= common.pace / expected[in_junction].mean()
    surprise = (SITE_SHAPE + common.changes) / (SITE_SHAPE + common.length * expected)
    longer = max(ancestors.frames.least_rate[lineage] / ancestors.calls.paths.rate[lineage], 1)
    return np.asarray(rates * surprise * np.where(in_junction, longer, 1), np.float32)


def _inserted(ancestors: Ancestors, lineage: int, index: Index) -> Floats:
    """The chance of each base in an N region, after the ancestor's base before it."""
    odds = index.loci.n_odds[ancestors.frames.locus[lineage]]
    return scaled(odds[np.roll(ancestors.bases[lineage], 1), :N].T)


def _forbid_stops(chances: Floats) -> Floats:
    """Condition [draw, base, position] in place, and return the log chance of the condition."""
    first, second, third = (chances[:, :, place::3] for place in range(3))
    rest = [
        np.einsum("abc,nbi,nci->nai", _IS_SENSE.transpose(order), one, other, optimize=True)
        for order, one, other in (
            ((0, 1, 2), second, third),
            ((1, 0, 2), first, third),
            ((2, 0, 1), first, second),
        )
    ]
    allowed = (first * rest[0]).sum(1, keepdims=True)
    for place, fitting in zip((first, second, third), rest, strict=True):
        place *= fitting / allowed
    return np.asarray(np.log(allowed).sum((1, 2)))
