"""The model's parameters. They name genes and alleles, so one model serves any reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numba.extending import register_jitable

from clonaire.germlines.reference import Allele
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.nomenclature.loci import ANTIBODY_LOCI

End: TypeAlias = Literal["v3", "d5", "d3", "j5"]

TRIMS = 64  # Trims of 0 to 63 bases; a longer one is as likely as the last.
INSERTS = 128  # Likewise for the lengths of N regions.
CONTEXTS = 4**5
V_CODONS = 104
# The prior of a rare allele against a common one. One base outweighs it in a read with no other mutation.
RARE = 0.003


@dataclass(frozen=True)
class Mutation:
    """Somatic hypermutation. A site's mutability is that of its germline 5-mer times that of its place."""

    mutability: Floats  # (CONTEXTS,), near 1 on average.
    substitution: Floats  # (CONTEXTS, 4): the new base, given that the middle one changes.
    places: Floats  # (V_CODONS + 2,): each IMGT codon of V, then the junction, then FWR4.


JUNCTION_PLACE, FWR4_PLACE = V_CODONS, V_CODONS + 1


@dataclass(frozen=True)
class Recombination:
    """How the genes of one locus are joined."""

    trims: Mapping[End, Floats]  # (TRIMS,) for each gene end, over all genes.
    n1: Floats  # (INSERTS,): between V and D.
    n2: Floats  # Between D and J.
    direct: Floats  # Between V and J where there is no D.
    without_d: float  # The share of rearrangements with no base of D left; 1 for light chains.
    n_bases: Floats  # (4, 4): the next base of an N region, given the one before.


@dataclass(frozen=True)
class Model:
    """The chances of each allele, trimming, N region and mutation. docs/model.md has the equations."""

    mutation: Mutation
    loci: Mapping[str, Recombination]
    gene_trims: Mapping[str, Mapping[End, Floats]] = field(default_factory=dict)
    gene_usage: Mapping[str, float] = field(default_factory=dict)  # Relative; a gene not named has 1.
    allele_usage: Mapping[str, float] = field(default_factory=dict)  # Learned; overrides gene_usage.
    # Learned for single sites, by allele and distance past its anchor: the mutability towards each base.
    site_hits: Mapping[str, Mapping[int, Floats]] = field(default_factory=dict)
    # How many chromosomes carried each allele, among the donors that the defaults were fitted on.
    allele_copies: Mapping[str, float] = field(default_factory=dict)
    # Learned: the groups of alleles that differ only where the sample's reads do not reach.
    look_alikes: Sequence[tuple[str, ...]] = ()

    def for_genes(self, alleles: Sequence[Allele]) -> "Model":
        """Species reuse each other's gene names, so what is known of a gene holds only if most are known."""
        telling = (allele for allele in alleles if allele.locus in ANTIBODY_LOCI and not allele.rare)
        is_known = [allele.gene in self.gene_trims for allele in telling]
        return (
            self
            if 2 * sum(is_known) > len(is_known) or not self.gene_trims
            else Model(self.mutation, self.loci)
        )

    def trim(self, allele: Allele, end: End) -> Floats:
        """The chance of each number of bases being cut from one end of an allele."""
        return self.gene_trims.get(allele.gene, {}).get(end, self.loci[allele.locus].trims[end])

    def usage(self, alleles: Sequence[Allele]) -> Floats:
        """The prior of each allele of one segment. The priors of a locus add up to 1."""
        weights = np.array([self.allele_usage.get(allele.name, np.nan) for allele in alleles])
        if np.isnan(weights).any():
            weights = np.where(np.isnan(weights), self._unlearned_usage(alleles), weights)
        loci = np.unique([allele.locus for allele in alleles], return_inverse=True)[1]
        return weights / np.bincount(loci, weights)[loci] if alleles else weights

    def _unlearned_usage(self, alleles: Sequence[Allele]) -> Floats:
        """The alleles of a gene share its use. A gene with none but rare alleles is rare itself."""
        weights = np.array([(RARE if a.rare else 1) + self.allele_copies.get(a.name, 0) for a in alleles])
        genes = np.unique([allele.gene for allele in alleles], return_inverse=True)[1]
        shares = weights / np.maximum(np.bincount(genes, weights), 1)[genes]
        return np.asarray(shares * [self.gene_usage.get(allele.gene, 1.0) for allele in alleles])


def contexts(codes: Bytes) -> Ints:
    """The 5-mer around each base along the last axis, as a number. Unknown neighbours count as C."""
    known = np.where(codes == N, 1, codes).astype(np.int16)
    padded = np.pad(known, [(0, 0)] * (codes.ndim - 1) + [(2, 2)], constant_values=1)
    size = codes.shape[-1]
    return np.asarray(sum(padded[..., at : at + size] << 2 * (4 - at) for at in range(5)))


@register_jitable
def mutated_share(rate: Any, mutability: Any) -> Any:
    """The chance that a site differs from its germline. Repeated hits level it off at three quarters."""
    hits = rate * mutability
    return hits / (np.float32(1) + hits * np.float32(4 / 3))  # Single precision stays single.
