"""Fitting the model to a sample: a few rounds of EM, with one path drawn for each rearrangement."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clonaire.annotation.calls import Calls, call_reads
from clonaire.annotation.counting import count_sites, count_trims
from clonaire.annotation.genotype.look_alikes import group_look_alikes
from clonaire.annotation.heterozygous import refit_pairs
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.annotation.paths import DICE
from clonaire.annotation.weights import apply_model
from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.jit import Records, join_records
from clonaire.model.fitting import add_lost_ds, fit_joins, fit_mutation, fit_trims
from clonaire.model.parameters import RARE, End, Model
from clonaire.model.shrinkage import sum_by
from clonaire.model.usage import Candidates, fit_usage
from clonaire.nomenclature.loci import LOCI
from clonaire.runtime.executors import Workers

ROUNDS = (1500, 3000, 6000, 12_000)  # How many rearrangements each round looks at: early ones only aim.
CHUNK = 750
_NEGLIGIBLE = 1e-4  # A candidate with a lower probability is left out of the counts.


def learn(
    frames: Records,
    index: Index,
    reference: Reference,
    default: Model,
    workers: Workers,
    rounds: Sequence[int] = ROUNDS,
) -> Model:
    """The model for the sample that these distinct rearrangements come from."""
    if not frames.size:
        return default
    model = default
    for number, size in enumerate(rounds):
        model = _reopened(model, reference) if number else default
        part, weighed = frames[:size], apply_model(index, reference, model)
        dice = np.random.Generator(np.random.PCG64(number)).random((part.size, DICE))
        calls = call_in_chunks(part, weighed, dice, workers)
        model = _refit(part, calls, weighed, reference, model, default)
    return refit_pairs(part, calls.paths, apply_model(index, reference, default), reference, model)


def call_in_chunks(frames: Records, index: Index, dice: Floats | None, workers: Workers) -> Calls:
    slices = (slice(start, start + CHUNK) for start in range(0, max(frames.size, 1), CHUNK))
    chunks = ((frames[rows], None if dice is None else dice[rows]) for rows in slices)
    return Calls(*map(join_records, zip(*workers.map(_call_chunk, chunks, index), strict=True)))


def _call_chunk(chunk: tuple[Records, Floats | None], index: Index) -> Calls:
    return call_reads(chunk[0], index, chunk[1])


def _refit(
    frames: Records, calls: Calls, index: Index, reference: Reference, current: Model, default: Model
) -> Model:
    mutations, joins = count_sites(frames, calls.paths, index)
    trims = count_trims(frames, calls.paths, index)
    add_lost_ds(reference.d, trims, current)
    alleles_at: dict[End, Sequence[Allele]] = {
        "v3": reference.v,
        "d5": reference.d,
        "d3": reference.d,
        "j5": reference.j,
    }
    locus_trims: dict[str, dict[End, Floats]] = defaultdict(dict)
    gene_trims: dict[str, dict[End, Floats]] = defaultdict(dict)
    for end, alleles in alleles_at.items():
        for fitted, table in zip(
            fit_trims(alleles, trims[end], end, default), (locus_trims, gene_trims), strict=True
        ):
            for name, distribution in fitted.items():
                table[name][end] = distribution
    usage, look_alikes = _refit_usage(frames, calls, index, reference, current, default)
    return Model(
        mutation=fit_mutation(mutations, default.mutation),
        loci={
            name: fit_joins(joins, at, locus_trims[name], default.loci[name]) for at, name in enumerate(LOCI)
        },
        gene_trims=dict(gene_trims),
        gene_usage=default.gene_usage,
        allele_usage=usage,
        look_alikes=look_alikes,
    )


def _refit_usage(
    frames: Records, calls: Calls, index: Index, reference: Reference, current: Model, default: Model
) -> tuple[dict[str, float], tuple[tuple[str, ...], ...]]:
    """The reads to expect of each allele, and the names of the alleles that had to be fitted together."""
    paths = calls.paths
    j_starts = frames.j_anchor + ANCHOR - frames.j_end
    segments = (
        (reference.v, calls.v, group_look_alikes(reference.v, index.v, paths.v, frames.v_start)),
        (reference.d, calls.d, np.arange(len(reference.d))),
        (reference.j, calls.j, group_look_alikes(reference.j, index.j, paths.j, j_starts)),
    )
    usage: dict[str, float] = {}
    look_alikes: list[tuple[str, ...]] = []
    for alleles, rankings, groups in segments:
        if alleles:
            names, priors = np.array([allele.name for allele in alleles]), current.usage(alleles)
            candidates = _candidates(rankings, priors)
            expected = fit_usage(candidates, _genes(alleles), groups, priors, default.usage(alleles))
            usage |= zip(names.tolist(), expected.tolist(), strict=True)
            shared = np.flatnonzero(np.bincount(groups) > 1)
            look_alikes += (tuple(names[groups == group].tolist()) for group in shared)
    return usage, tuple(look_alikes)


def _candidates(rankings: Records, priors: Floats) -> Candidates:
    widest = rankings.listed.max()
    reads, ranks = np.nonzero(
        (np.arange(widest) < rankings.listed[:, None]) & (rankings.probabilities[:, :widest] > _NEGLIGIBLE)
    )
    alleles = rankings.alleles[reads, ranks].astype(np.int64)
    return Candidates(reads, alleles, rankings.probabilities[reads, ranks] / priors[alleles])


def _reopened(model: Model, reference: Reference) -> Model:
    """No allele is less likely than a rare one. An early round sees few reads, and may have missed it."""
    usage = dict(model.allele_usage)
    for alleles in (reference.v, reference.d, reference.j):
        genes, expected = _genes(alleles), np.array([usage[allele.name] for allele in alleles])
        raised = np.maximum(expected, RARE * sum_by(genes, expected)[genes])
        usage |= zip((allele.name for allele in alleles), raised.tolist(), strict=True)
    return replace(model, allele_usage=usage)


def _genes(alleles: Sequence[Allele]) -> Ints:
    return np.unique([allele.gene for allele in alleles], return_inverse=True)[1]
