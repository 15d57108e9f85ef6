"""Setting a proposed allele against every other explanation of its reads."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clonaire.annotation.genotype.artefacts import in_largest_lineage, is_chimera, is_slippage, junction_kinds
from clonaire.annotation.genotype.evidence import Sites, mutation_rates, weigh_allele
from clonaire.annotation.genotype.pileup import LEAST_READS, WIDTH, Pileup, differing, distances, groups
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FOUND
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.jit import Records
from clonaire.model.parameters import CONTEXTS, Mutation

MAX_SUBSTITUTIONS = 10  # A sequence that is farther from all known alleles may well be another gene.
_CLOSE = 3  # Substitutions.
_ENOUGH = 10.0  # The log Bayes factor that is needed against each rival.
_LEAST_KINDS = 3  # Of junction, beside that of the largest lineage.
_LEAST_OUTSIDE = 0.25  # The share of all carriers that must lie outside that lineage.
# The least share of the reads beside a rival. Systematic errors can fake a rarer allele.
_FAR_SHARE, _CLOSE_SHARE, _SLIPPAGE_SHARE = 0.02, 0.12, 0.35


class Verdict(NamedTuple):
    """A proposal that stood."""

    bases: Bytes
    rows: Ints  # The frames of its rearrangements.
    evidence: float


class Trial:
    """`frames` are all reads of a sample, and `pileup` has one for each rearrangement."""

    def __init__(self, frames: Records, pileup: Pileup, index: Index, mutation: Mutation) -> None:
        self.frames, self.pileup, self.index, self.mutation = frames, pileup, index, mutation
        self.known = np.ascontiguousarray(index.v.bases[:, :WIDTH])
        self.sizes = np.bincount(pileup.templates, minlength=len(self.known))

    def mismatches_saved(self, bases: Bytes) -> int:
        near = self._closest(bases)[self.pileup.templates]
        return int(
            np.maximum(self.pileup.distances[near] - distances(self.pileup.bases[near], bases), 0).sum()
        )

    def judge(self, bases: Bytes, accepted: Sequence[Verdict]) -> Verdict | None:
        """The proposal, less any bases that a hot spot explains, if it stands."""
        alleles = np.vstack([self.known, *(other.bases for other in accepted)])
        sizes = np.append(self.sizes, [other.rows.size for other in accepted])
        apart, known = distances(alleles, bases), len(self.known)
        if apart.min() == 0 or apart[:known].min() > MAX_SUBSTITUTIONS:
            return None
        # Rivals are the closest alleles, and common ones whose most mutated reads may look like the proposal.
        is_close, is_related = apart <= apart.min() + _CLOSE, apart <= apart.min() + MAX_SUBSTITUTIONS
        is_rival = is_close | is_related & (sizes > sizes[is_close].sum())
        rivals = alleles[np.flatnonzero(is_rival)[np.argsort(apart[is_rival], kind="stable")]]
        near = (is_rival[:known] | self._closest(bases))[self.pileup.templates]
        reads, rows = self.pileup.bases[near], self.pileup.rows[near]
        best = self.pileup.distances[near]
        for other in alleles[known:][is_related[known:]]:
            best = np.minimum(best, distances(reads, other))
        is_carrier, kinds = distances(reads, bases) < best, junction_kinds(self.frames, rows)
        is_free = ~in_largest_lineage(kinds, is_carrier)
        free_kinds = kinds[is_carrier & is_free]
        if free_kinds.size < LEAST_READS or np.unique((free_kinds - ANCHOR + 1) // 3).size < _LEAST_KINDS:
            return None
        if _is_contradicted(bases, reads[is_carrier]):
            return None
        contest = _Contest(bases, reads[is_free], best[is_free], *self._noise(apart[:known]))
        evidence = np.inf
        for rival in rivals:
            if (evidence := min(evidence, contest.against(rival))) < _ENOUGH:
                return None
        for site in np.flatnonzero(differing(bases, rivals[0])) if apart.min() > 1 else ():
            simpler = bases.copy()
            simpler[site] = rivals[0, site]
            if contest.against(simpler) < _ENOUGH / 3:
                return self.judge(simpler, accepted)
        if is_chimera(bases, int(is_carrier.sum()), alleles, sizes) or self._is_borrowed(bases, rivals):
            return None
        return Verdict(bases, rows[is_carrier], evidence)

    def _closest(self, bases: Bytes) -> Flags:
        apart = distances(self.known, bases)
        return np.asarray(apart <= apart.min() + _CLOSE)

    def _noise(self, apart: Ints) -> tuple[Floats, Floats]:
        """How mutable and how often trimmed each site of the nearest allele is.

        A 5-mer that is far hotter in the sample's other genes than in the model is taken to be so here too.
        """
        parent = int(apart.argmin())
        contexts, places = self.index.v.context[parent, :WIDTH], self.index.v.place[parent, :WIDTH]
        changed, seen = (apart > apart.min() + _CLOSE).astype(np.float32) @ self._changes_by_context
        overall = (changed.sum() + 1) / (seen.sum() + 1)
        elsewhere = changed / (seen - changed + 20) / overall
        modelled = self.mutation.mutability[contexts] * self.mutation.places[places]
        return np.maximum(np.maximum(modelled, elsewhere[contexts]), 0.5), self.pileup.trimmed[parent]

    @cached_property
    def _changes_by_context(self) -> Floats:
        """Mismatches and bases seen, each as (template, 5-mer)."""
        counts, contexts = (
            np.zeros((2, len(self.known), CONTEXTS), np.float32),
            self.index.v.context[:, :WIDTH],
        )
        for template, rows in groups(self.pileup.templates):
            reads = self.pileup.bases[rows]
            for table, flags in zip(counts, (differing(reads, self.known[template]), reads < N), strict=True):
                table[template] = np.bincount(contexts[template], flags.sum(axis=0, dtype=np.int32), CONTEXTS)
        return counts

    def _is_borrowed(self, bases: Bytes, rivals: Bytes) -> bool:
        """Whether one lineage has most of the reads: chimeras lend its mutations to other junctions."""
        frames = self.frames
        rows = np.flatnonzero(self._closest(bases)[frames.template] & (frames.failure == FOUND))
        reads = frames.bases[rows, :WIDTH]
        rows = rows[distances(reads, bases) < np.min([distances(reads, rival) for rival in rivals], axis=0)]
        is_inside = in_largest_lineage(junction_kinds(frames, rows), rows >= 0)
        return bool((~is_inside).sum() <= _LEAST_OUTSIDE * rows.size)


def _is_contradicted(bases: Bytes, carriers: Bytes) -> bool:
    """Whether its own reads hardly have some base of a proposal. Then it only resembles their source."""
    seen = (carriers < N).sum(axis=0)
    return bool(((seen >= LEAST_READS) & (differing(carriers, bases).sum(axis=0) > 0.8 * seen)).any())


class _Contest:
    """The reads around one proposal. `best` is their distance from the closest allele so far."""

    def __init__(self, bases: Bytes, reads: Bytes, best: Ints, mutability: Floats, trimmed: Floats) -> None:
        self.bases, self.reads, self.best, self.mutability, self.trimmed = (
            bases,
            reads,
            best,
            mutability,
            trimmed,
        )
        self.distances, self.lengths = distances(reads, bases), (reads < N).sum(axis=1, dtype=np.int16)

    def against(self, rival: Bytes) -> float:
        """The log Bayes factor, on the reads that no third allele fits better."""
        at = np.flatnonzero(differing(self.bases, rival))
        deciding = self.reads[:, at]
        elsewhere = self.distances - distances(deciding, self.bases[at])
        is_theirs = np.minimum(self.distances, elsewhere + distances(deciding, rival[at])) <= self.best
        is_theirs &= (deciding < N).any(axis=1)
        if not is_theirs.any():
            return 0.0
        share = _CLOSE_SHARE if at.size <= _CLOSE else _FAR_SHARE
        return weigh_allele(
            deciding[is_theirs],
            mutation_rates(elsewhere[is_theirs], self.lengths[is_theirs]),
            Sites(rival[at], self.bases[at], self.mutability[at], self.trimmed[at]),
            _SLIPPAGE_SHARE if is_slippage(self.bases, rival) else share,
        )
