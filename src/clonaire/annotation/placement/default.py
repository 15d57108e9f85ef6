"""Placement in the default model: could a read come from a point near its best allele, and not from a tip?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clonaire.annotation.airr_columns import Placed, support_column
from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import Calls, call_reads, rank
from clonaire.annotation.index import index_reference
from clonaire.annotation.layout import ANCHOR, RANKING
from clonaire.annotation.learning import call_in_chunks
from clonaire.annotation.placement.neighbours import NEIGHBOURS, Neighbours, find_neighbours
from clonaire.annotation.placement.points import Segment, weigh_site
from clonaire.annotation.placement.strangers import find_strangers
from clonaire.annotation.text_kernels import LISTED
from clonaire.germlines.reference import Reference
from clonaire.germlines.sharing import once_for_each_reference
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import Record, Records, kernel, records
from clonaire.kernels.packed import Packed, pack_list
from clonaire.kernels.vectors import SAFE_FACTORS, Vector, carry, load, spread
from clonaire.model.parameters import mutated_share
from clonaire.model.shrinkage import sum_by
from clonaire.nomenclature.loci import ANTIBODY_LOCI, LOCI, T_CELL_LOCI
from clonaire.runtime.executors import Workers

# The prior that a read's allele is missing from the reference, and how many reads that prior is worth.
MISSING = 0.01
# An allele's own estimate is drawn towards that of all alleles, with the weight of this many reads.
_MISSING_STRENGTH = 3.0
_SAMPLE = 3000  # Rearrangements to learn it from.


class Gaps(NamedTuple):
    """What a sample shows of the alleles that the reference lacks."""

    strangers: dict[int, Bytes]  # Whole genes, by the V allele that stands in for each.
    missing: list[Floats]  # For V and for J: the share of each allele's reads that are not truly its own.

    @classmethod
    def from_json(cls, strangers: dict[str, Floats], missing: list[Floats]) -> "Gaps":
        return cls({int(allele): bases.astype(np.uint8) for allele, bases in strangers.items()}, missing)


class _Tree(NamedTuple):
    segment: Segment
    neighbours: Neighbours
    labels: Packed
    missing: Floats  # For the reads closest to each allele.


@dataclass(frozen=True)
class DefaultCaller:
    annotator: Annotator
    gaps: Gaps
    trees: tuple[_Tree, ...]

    def call(self, frames: Records, summaries: Records | None = None) -> Placed:
        calls, columns = call_reads(frames, self.annotator.index, summaries=summaries), []
        for tree in self.trees:
            alleles, odds = _odds(tree, frames, calls, self.annotator)
            rankings, placements = calls.v if tree.segment == "V" else calls.j, records(RANKING, frames.size)
            support = np.zeros(tree.labels.offsets.size)
            _share_out(alleles, odds, tree.missing, tree.neighbours.labels, rankings, support, placements)
            columns.append(support_column(f"{tree.segment.lower()}_placement", placements, tree.labels))
        return Placed(calls, columns)


def fit_default_caller(annotator: Annotator, frames: Records, workers: Workers) -> DefaultCaller:
    """Learn, from distinct rearrangements, near which alleles the reference has gaps."""
    some, index = frames[:_SAMPLE], annotator.index
    calls, strangers = call_in_chunks(some, index, None, workers), find_strangers(frames, annotator)
    caller = default_caller(annotator, Gaps(strangers, [np.zeros(index.v.size), np.zeros(index.j.size)]))
    for tree in caller.trees:
        alleles, odds = _odds(tree, some, calls, annotator)
        tree.missing[:] = _fit_missing(alleles, odds.sum(axis=1), tree.missing.size)
    return caller


def default_caller(annotator: Annotator, gaps: Gaps) -> DefaultCaller:
    trees, new = [], {found.variant.allele.name for found in annotator.new_alleles}
    segments: tuple[Segment, Segment] = ("V", "J")
    # Reading the trees takes time, which a subject without T cells is spared.
    loci = LOCI if any(annotator.rearrangements.get(name) for name in T_CELL_LOCI) else ANTIBODY_LOCI
    for segment, genes, missing in zip(
        segments, (annotator.index.v, annotator.index.j), gaps.missing, strict=True
    ):
        if segment == "V" and (new or gaps.strangers):
            neighbours, labels = find_neighbours(
                annotator.reference, genes, segment, new, gaps.strangers, loci
            )
        else:
            neighbours, labels = _usual_neighbours(annotator.reference, segment, loci)
        trees.append(_Tree(segment, neighbours, pack_list(labels), missing))
    return DefaultCaller(annotator, gaps, tuple(trees))


@once_for_each_reference
def _usual_neighbours(
    reference: Reference, segment: Segment, loci: tuple[str, ...]
) -> tuple[Neighbours, list[str]]:
    """Most small subjects show nothing that the reference lacks, and so share these."""
    index = index_reference(reference)
    return find_neighbours(reference, index.v if segment == "V" else index.j, segment, (), {}, loci)


def _fit_missing(alleles: Ints, odds: Floats, count: int) -> Floats:
    missing, reads = np.full(count, MISSING), np.bincount(alleles, minlength=count)
    for _ in range(30):
        votes = missing[alleles] * odds / (missing[alleles] * odds + 1 - missing[alleles])
        overall = (votes.sum() + 100 * MISSING) / (alleles.size + 100)
        missing = (sum_by(alleles, votes, count) + _MISSING_STRENGTH * overall) / (reads + _MISSING_STRENGTH)
    return missing


def _odds(tree: _Tree, frames: Records, calls: Calls, annotator: Annotator) -> tuple[Ints, Floats]:
    """Each read's best allele, and for each neighbour its prior times its likelihood over the allele's."""
    is_v, index = tree.segment == "V", annotator.index
    alleles, odds = (calls.paths.v if is_v else calls.paths.j).copy(), np.ones((frames.size, NEIGHBOURS))
    genes, chances = index.v if is_v else index.j, np.empty(4, np.float32)
    _weigh_neighbours(frames, calls.paths, alleles, is_v, genes, tree.neighbours, chances, odds)
    return alleles, odds / odds[:, :1] * tree.neighbours.priors[alleles]


@kernel
def _weigh_neighbours(
    frames: Records,
    paths: Records,
    alleles: Ints,
    is_v: bool,
    genes: Records,
    neighbours: Neighbours,
    chances: Floats,
    weights: Floats,
) -> None:
    for row in range(frames.size):
        frame, path, allele = frames[row], paths[row], alleles[row]
        if allele < 0:
            continue
        start, end = (path.v_start, path.v_end) if is_v else (path.j_start, path.j_end)
        gene, recent = genes[allele], spread(1)
        for entry in range(neighbours.starts[allele], neighbours.starts[allele + 1]):
            site = neighbours.sites[entry]
            at = site if is_v else frame.j_anchor + ANCHOR - 1 - site
            base = frame.bases[at] if start <= at < end else N
            changed = np.float32(mutated_share(np.float32(path.rate), gene.mutability[site]))
            if base == gene.bases[site]:
                recent = recent * _of_match(neighbours.matching[entry], changed)
            elif base != N:
                _fill_chances(gene, site, base, changed, chances)
                weigh_site(neighbours.profiles[entry], chances, weights[row])
            if entry % SAFE_FACTORS == 0 or entry + 1 == neighbours.starts[allele + 1]:
                recent = carry(recent, weights[row])


@kernel
def _of_match(profile: Floats, changed: np.float32) -> Vector:
    """What `weigh_site` multiplies by, if the read has the allele's base. Other ancestral bases are alike."""
    return spread(changed * np.float32(1 / 3)) + load(profile, 0) * spread(
        np.float32(1) - changed * np.float32(4 / 3)
    )


@kernel
def _fill_chances(gene: Record, site: int, base: int, changed: np.float32, chances: Floats) -> None:
    """The chance of a read's base under each ancestral base, at a site as mutable as the allele's."""
    for ancestral in range(4):
        chances[ancestral] = changed / 3
    chances[gene.bases[site]] = changed * gene.substitution[base, site]
    chances[base] = 1 - changed


@kernel
def _share_out(
    alleles: Ints,
    odds: Floats,
    missing: Floats,
    labels: Ints,
    rankings: Records,
    support: Floats,
    placements: Records,
) -> None:
    """Take the points' share out of the alleles' probabilities, and add both up by label."""
    for row in range(alleles.size):
        allele, ranking, weights = alleles[row], rankings[row], odds[row]
        if allele < 0:
            continue
        total = 1 - missing[allele]
        for point in range(NEIGHBOURS):
            total += missing[allele] * weights[point]
        for point in range(NEIGHBOURS):
            support[labels[allele, point]] += missing[allele] * weights[point] / total
        for at in range(ranking.listed):
            ranking.probabilities[at] *= max((1 - missing[allele]) / total, 1e-9)
            support[labels[ranking.alleles[at], 0]] += ranking.probabilities[at]
        for at in range(ranking.listed + NEIGHBOURS):
            label = (
                labels[ranking.alleles[at], 0] if at < ranking.listed else labels[allele, at - ranking.listed]
            )
            if support[label] >= LISTED:
                rank(label, support[label], placements[row])
            support[label] = 0
