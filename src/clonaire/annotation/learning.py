"""Fitting the model to a sample: a few rounds of EM, with one path drawn for each rearrangement."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clonaire.annotation.calls import Calls, call_reads
from clonaire.annotation.counting import count_sites, count_trims
from clonaire.annotation.genotype.look_alikes import group_look_alikes
from clonaire.annotation.heterozygous import PAIR_READS, refit_pairs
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
_FEW_READS, _FEW_ROUNDS = 300, 2  # So small a sample moves the model little, and soon settles.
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
    model, segments = default, list[_Segment]()
    for number, size in enumerate(rounds[: _FEW_ROUNDS if frames.size < _FEW_READS else None]):
        model = _reopened(model, segments)
        part, weighed = frames[:size], apply_model(index, reference, model)
        dice = np.random.Generator(np.random.PCG64(number)).random((part.size, DICE))
        calls = call_in_chunks(part, weighed, dice, workers)
        segments = segments or _segments(part, calls.paths, index, reference, default)
        usage = _refit_usage(segments, calls, model)
        model = replace(_refit(part, calls, weighed, reference, model, default), allele_usage=usage)
    model = replace(model, look_alikes=tuple(_look_alikes(segments)))
    if frames.size < PAIR_READS:
        return model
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
    return Model(
        mutation=fit_mutation(mutations, default.mutation),
        loci={
            name: fit_joins(joins, at, locus_trims[name], default.loci[name]) for at, name in enumerate(LOCI)
        },
        gene_trims=dict(gene_trims),
        gene_usage=default.gene_usage,
    )


class _Segment(NamedTuple):
    """The V, the D or the J alleles, with what stays the same from round to round."""

    alleles: Sequence[Allele]
    genes: Ints
    groups: Ints  # Of look-alikes.
    default: Floats


def _segments(
    frames: Records, paths: Records, index: Index, reference: Reference, default: Model
) -> list[_Segment]:
    j_starts = frames.j_anchor + ANCHOR - frames.j_end
    groups = (
        group_look_alikes(reference.v, index.v, paths.v, frames.v_start),
        np.arange(len(reference.d)),
        group_look_alikes(reference.j, index.j, paths.j, j_starts),
    )
    return [
        _Segment(
            alleles,
            np.unique([one.gene for one in alleles], return_inverse=True)[1],
            own,
            default.usage(alleles),
        )
        for alleles, own in zip((reference.v, reference.d, reference.j), groups, strict=True)
    ]


def _refit_usage(segments: Sequence[_Segment], calls: Calls, current: Model) -> dict[str, float]:
    """The reads to expect of each allele."""
    usage: dict[str, float] = {}
    for (alleles, genes, groups, default), rankings in zip(
        segments, (calls.v, calls.d, calls.j), strict=True
    ):
        if alleles:
            priors = current.usage(alleles)
            expected = fit_usage(_candidates(rankings, priors), genes, groups, priors, default)
            usage |= zip((allele.name for allele in alleles), expected.tolist(), strict=True)
    return usage


def _look_alikes(segments: Sequence[_Segment]) -> Iterator[tuple[str, ...]]:
    for alleles, _, groups, _ in segments:
        for group in np.flatnonzero(np.bincount(groups) > 1):
            yield tuple(alleles[number].name for number in np.flatnonzero(groups == group).tolist())


def _candidates(rankings: Records, priors: Floats) -> Candidates:
    widest = rankings.listed.max()
    reads, ranks = np.nonzero(
        (np.arange(widest) < rankings.listed[:, None]) & (rankings.probabilities[:, :widest] > _NEGLIGIBLE)
    )
    alleles = rankings.alleles[reads, ranks].astype(np.int64)
    return Candidates(reads, alleles, rankings.probabilities[reads, ranks] / priors[alleles])


def _reopened(model: Model, segments: Sequence[_Segment]) -> Model:
    """No allele is less likely than a rare one. An early round sees few reads, and may have missed it."""
    usage = dict(model.allele_usage)
    for alleles, genes, _, _ in segments:
        expected = np.array([usage[allele.name] for allele in alleles])
        raised = np.maximum(expected, RARE * sum_by(genes, expected)[genes])
        usage |= zip((allele.name for allele in alleles), raised.tolist(), strict=True)
    return replace(model, allele_usage=usage)
