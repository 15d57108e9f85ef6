"""What a set of paths says about mutation and recombination."""

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats
from clonaire.kernels.jit import Record, Records, kernel
from clonaire.model.fitting import JoinCounts, MutationCounts, tally
from clonaire.model.parameters import CONTEXTS, INSERTS, TRIMS, V_CODONS, End, mutated_share
from clonaire.nomenclature.loci import HYPERMUTATES, LOCI


def count_sites(frames: Records, paths: Records, index: Index) -> tuple[MutationCounts, JoinCounts]:
    places, n_bases = (V_CODONS + 2, CONTEXTS), np.zeros((len(LOCI), 4, 4))
    mutations = MutationCounts(np.zeros(places), np.zeros(places), np.zeros((CONTEXTS, 4)))
    _count_sites(frames, paths, index, mutations, n_bases)
    has_d, loci = paths.d >= 0, frames.locus
    n1, n2 = paths.d_start - paths.v_end, paths.j_start - paths.d_end
    lengths = (
        tally(loci[rows], size[rows], len(LOCI), INSERTS)
        for rows, size in ((has_d, n1), (has_d, n2), (~has_d, n1))
    )
    return mutations, JoinCounts(next(lengths), next(lengths), next(lengths), n_bases)


def count_trims(frames: Records, paths: Records, index: Index) -> dict[End, Floats]:
    """For each gene end, a histogram for each allele."""
    forward = (paths.d >= 0) & ~paths.d_inverted
    d, lane, length = paths.d[forward], paths.d_lane[forward], (paths.d_end - paths.d_start)[forward]
    starts, d_count = index.d.starts[0], index.d.alleles[0]
    j_trim = index.j.end[paths.j] - (frames.j_anchor + ANCHOR - paths.j_start)
    return {
        "v3": tally(paths.v, index.v.own_end[paths.v] - paths.v_end, index.v.size, TRIMS),
        "d5": tally(d, lane - starts[d], d_count, TRIMS),
        "d3": tally(d, starts[d + 1] - 1 - lane - length, d_count, TRIMS),
        "j5": tally(paths.j, j_trim, index.j.size, TRIMS),
    }


@kernel
def _count_sites(
    frames: Records, paths: Records, index: Index, counts: MutationCounts, n_bases: Floats
) -> None:
    for row in range(frames.size):
        frame, path = frames[row], paths[row]
        bases = frame.bases
        if HYPERMUTATES[frame.locus]:
            _count_mutations(frame, path, index, counts)
        for start, end in ((path.v_end, path.d_start), (path.d_end, path.j_start)):
            for at in range(start, end):
                if (bases[at - 1] | bases[at]) < N:
                    n_bases[frame.locus, bases[at - 1], bases[at]] += 1


@kernel
def _count_mutations(frame: Record, path: Record, index: Index, counts: MutationCounts) -> None:
    bases, j_site = frame.bases, frame.j_anchor + ANCHOR - 1 - path.j_start
    forwards, backwards = np.int64(1), np.int64(-1)
    _count_gene(index.v[path.v], path.v_start, forwards, bases[path.v_start : path.v_end], path.rate, counts)
    _count_gene(index.j[path.j], j_site, backwards, bases[path.j_start : path.j_end], path.rate, counts)
    _count_gene(index.d[0], path.d_lane, forwards, bases[path.d_start : path.d_end], path.rate, counts)


@kernel
def _count_gene(
    gene: Record, first: int, step: np.int64, bases: Bytes, rate: float, counts: MutationCounts
) -> None:
    for at in range(bases.size):
        site = first + step * at
        if (bases[at] | gene.bases[site]) < N:
            place, context, mutability = gene.place[site], gene.context[site], gene.mutability[site]
            counts.exposure[place, context] += mutated_share(rate, mutability) / mutability
            if bases[at] != gene.bases[site]:
                counts.observed[place, context] += 1
                counts.new_bases[context, bases[at]] += 1
