"""Fitting the model to a sample: a few rounds of EM, with one path drawn for each rearrangement."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from clonaire.annotation.calls import Calls, call_reads
from clonaire.annotation.counting import count_sites, count_trims
from clonaire.annotation.heterozygous import refit_pairs
from clonaire.annotation.index import Index
from clonaire.annotation.paths import DICE
from clonaire.annotation.weights import apply_model
from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.arrays import Floats
from clonaire.kernels.jit import Records, join_records
from clonaire.model.fitting import add_lost_ds, fit_joins, fit_mutation, fit_trims
from clonaire.model.parameters import End, Model
from clonaire.model.usage import fit_usage
from clonaire.nomenclature.loci import LOCI
from clonaire.runtime.executors import Workers

ROUNDS = (1500, 3000, 6000, 12_000)  # How many rearrangements each round looks at: early ones only aim.
CHUNK = 750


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
    usage: dict[str, float] = {}
    for alleles, rankings in ((reference.v, calls.v), (reference.d, calls.d), (reference.j, calls.j)):
        usage |= _usage(alleles, rankings, current, default)
    return Model(
        mutation=fit_mutation(mutations, default.mutation),
        loci={
            name: fit_joins(joins, at, locus_trims[name], default.loci[name]) for at, name in enumerate(LOCI)
        },
        gene_trims=dict(gene_trims),
        gene_usage=default.gene_usage,
        allele_usage=usage,
    )


def _usage(alleles: Sequence[Allele], rankings: Records, current: Model, default: Model) -> dict[str, float]:
    if not alleles:
        return {}
    widest = rankings.listed.max()
    reads, ranks = np.nonzero(
        (np.arange(widest) < rankings.listed[:, None]) & (rankings.probabilities[:, :widest] > 1e-4)
    )
    candidates = rankings.alleles[reads, ranks].astype(np.int64)
    likelihoods = rankings.probabilities[reads, ranks] / current.usage(alleles)[candidates]
    genes = np.unique([allele.gene for allele in alleles], return_inverse=True)[1]
    usage = fit_usage(reads, candidates, likelihoods, genes, current.usage(alleles), default.usage(alleles))
    return dict(zip((allele.name for allele in alleles), usage.tolist(), strict=True))
