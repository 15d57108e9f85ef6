"""IgSCUEAL (Frost et al. 2015), with placements and breakpoints enumerated instead of searched for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.airr_columns import Placed, support_column
from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import Calls, call_reads, rank_rows
from clonaire.annotation.index import index_reference
from clonaire.annotation.layout import ANCHOR, CALL, FOUND, NO_J, RANKING
from clonaire.annotation.placement.local_d import align_ds
from clonaire.annotation.placement.points import Points, Segment, profiles, site_columns, weigh_site
from clonaire.annotation.text_kernels import LISTED
from clonaire.annotation.weights import apply_model
from clonaire.germlines.reference import GermlineTree, Reference
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.jit import Records, kernel, records
from clonaire.kernels.packed import pack
from clonaire.model.parameters import Model
from clonaire.nomenclature.loci import LOCI

# The likelihood of a placement is the best over these points on the branch, and these lengths of the
# read's own branch, relative to its distance from the closest allele.
_HEIGHTS = np.array([0, 1 / 3, 2 / 3])  # The top of a branch is the foot of the next.
_PENDANTS = np.array([0.6, 1.0, 1.7])
_DOUBT = 12  # Breakpoints are tried from so far before the end of the local alignment.


class _Tree(NamedTuple):
    """The V or J tree of one locus."""

    germlines: GermlineTree
    first_allele: int
    columns: Ints  # [allele, site]
    profiles: Floats  # [column, base, branch and height]


class _Stretch(NamedTuple):
    """For each read, the frame positions first, first + step and so on, running towards the junction."""

    rows: Ints
    first: Ints
    step: int
    least: Ints  # How many of them the gene surely covers,
    most: Ints  # and how many it may.
    alleles: Ints  # The allele of the locus that the read was aligned to,
    site: Ints  # and its site at `first`.


@dataclass(frozen=True)
class IgscuealCaller:
    annotator: Annotator
    trees: dict[tuple[int, Segment], _Tree]
    labels: dict[Segment, list[str]]

    def call(self, frames: Records, summaries: Records | None = None) -> Placed:
        if summaries is not None:  # Grouping goes by the default model, whichever makes the calls.
            call_reads(frames, self.annotator.index, summaries=summaries)
        calls = Calls(records(CALL, frames.size), *(records(RANKING, frames.size) for _ in "vdj"))
        paths, columns = calls.paths, []
        paths.v = paths.d = paths.j = -1
        paths.rate = frames.mutated
        for segment, labels in self.labels.items():
            support = np.zeros((frames.size, len(labels)))
            for locus in range(len(LOCI)):
                if (locus, segment) in self.trees:
                    self._place(frames, locus, segment, calls, support)
            placements = rank_rows(support)
            columns.append(
                support_column(f"{segment.lower()}_placement", placements, pack(pl.Series(labels)))
            )
        align_ds(frames, self.annotator.index, calls)
        return Placed(calls, [*columns, _joint_assignments(*columns)])

    def _place(self, frames: Records, locus: int, segment: Segment, calls: Calls, support: Floats) -> None:
        tree, paths, index = self.trees[locus, segment], calls.paths, self.annotator.index
        genes = (index.v if segment == "V" else index.j)[tree.first_allele :][: tree.columns.shape[0]]
        stretch = (_v_stretch if segment == "V" else _j_stretch)(frames, paths, locus, tree, genes)
        rows = stretch.rows
        weights, covered = _akaike_weights(frames, stretch, tree)
        labels = np.array([self.labels[segment].index(label) for label in tree.germlines.tree.labels])
        support[rows] = weights @ (labels[:, None] == np.arange(support.shape[1]))
        shares = _allele_shares(weights, stretch, genes)
        best = shares.astype(np.float32).argmax(axis=1)  # As a ranking breaks ties.
        covered = np.minimum(covered, genes.own_end[best] - stretch.site)
        skipped = np.maximum(genes.own_start[best] - stretch.site, 0)
        (calls.v if segment == "V" else calls.j)[rows] = rank_rows(shares, tree.first_allele)
        if segment == "V":
            paths.v[rows], paths.v_start[rows] = tree.first_allele + best, stretch.first + skipped
            for edge in (paths.v_end, paths.d_start, paths.d_end, paths.j_start, paths.j_end):
                edge[rows] = stretch.first + covered
        else:
            paths.j[rows], paths.j_end[rows] = tree.first_allele + best, stretch.first + 1 - skipped
            for edge in (paths.d_start, paths.d_end, paths.j_start):
                edge[rows] = stretch.first + 1 - covered


def igscueal_caller(reference: Reference, model: Model) -> IgscuealCaller:
    """Nothing is learned from the sample. `model` serves only to group the reads into lineages later."""
    index = apply_model(index_reference(reference), reference, model)
    trees: dict[tuple[int, Segment], _Tree] = {}
    labels: dict[Segment, list[str]] = {"V": [], "J": []}
    for segment, genes in zip(labels, (index.v, index.j), strict=True):
        for locus in np.unique(genes.locus).tolist():
            germlines, (first, last) = (
                reference.trees[LOCI[locus], segment],
                np.searchsorted(genes.locus, [locus, locus + 1]),
            )
            tree = germlines.tree
            points = Points(
                np.repeat(np.arange(tree.size), _HEIGHTS.size), np.outer(tree.lengths, _HEIGHTS).ravel()
            )
            columns = site_columns(germlines, genes[first:last], segment)
            trees[locus, segment] = _Tree(germlines, first, columns, profiles(germlines, points))
            labels[segment] = list(dict.fromkeys([*labels[segment], *tree.labels]))
    return IgscuealCaller(Annotator(reference, model, index), trees, labels)


def _v_stretch(frames: Records, paths: Records, locus: int, tree: _Tree, genes: Records) -> _Stretch:
    is_own = (frames.template >= tree.first_allele) & (frames.template < tree.first_allele + genes.size)
    rows = np.flatnonzero(is_own & np.isin(frames.failure, (FOUND, NO_J)))
    alleles, first = frames.template[rows] - tree.first_allele, frames.v_start[rows]
    limit = np.where(frames.failure[rows] == FOUND, frames.j_gap_start[rows], frames.end[rows])
    last = np.minimum(genes.end[alleles], limit)
    sure = np.minimum(np.maximum(frames.v_fit_end[rows] - _DOUBT, frames.v_gap_end[rows]), last)
    return _Stretch(rows, first, 1, sure - first, last - first, alleles, first)


def _j_stretch(frames: Records, paths: Records, locus: int, tree: _Tree, genes: Records) -> _Stretch:
    rows = np.flatnonzero((frames.locus == locus) & (frames.failure == FOUND))
    alleles, end = frames.j_template[rows] - tree.first_allele, frames.j_end[rows]
    site = frames.j_anchor[rows] + ANCHOR - end
    most = np.minimum(genes.end[alleles] - site, end - paths.v_end[rows])
    least = np.minimum(end - np.minimum(frames.j_fit_start[rows] + _DOUBT, frames.j_gap_start[rows]), most)
    return _Stretch(rows, end - 1, -1, least, most, alleles, site)


def _akaike_weights(frames: Records, stretch: _Stretch, tree: _Tree) -> tuple[Floats, Ints]:
    """The weight of each branch over all breakpoints, and the bases before the best breakpoint.

    All these models have the same sites and the same number of parameters, so their AICc penalties are
    equal and the weights are their likelihoods, scaled to add up to 1.
    """
    model, branches = tree.germlines.model, tree.germlines.tree.size
    distances = -0.75 * np.log1p(-np.minimum(frames.mutated[stretch.rows], 0.6) / 0.75)
    # As odds against unaligned bases, [read, pendant length, read base, ancestral base].
    odds = (model.transitions(np.outer(distances, _PENDANTS)) / model.frequencies).swapaxes(2, 3)
    weights, covered = np.zeros((stretch.rows.size, branches)), np.zeros(stretch.rows.size, np.int64)
    scratch = np.empty((_PENDANTS.size, tree.profiles.shape[2]))
    odds = np.ascontiguousarray(odds, np.float32)
    _weigh_branches(frames, stretch, tree.columns, tree.profiles, odds, scratch, weights, covered)
    weights[:, -1] *= branches == 1  # The root has no branch, unless it is the only allele.
    return weights / weights.sum(axis=1, keepdims=True), covered


@kernel
def _weigh_branches(
    frames: Records,
    stretch: _Stretch,
    columns: Ints,
    profiles: Floats,
    odds: Floats,
    points: Floats,
    weights: Floats,
    covered: Ints,
) -> None:
    for read in range(stretch.rows.size):
        bases, sites = frames[stretch.rows[read]].bases, columns[stretch.alleles[read], stretch.site[read] :]
        points[:] = 1
        best = 0.0
        for count in range(1, stretch.most[read] + 1):
            base = bases[stretch.first[read] + stretch.step * (count - 1)]
            for pendant in range(points.shape[0] if base != N else 0):
                weigh_site(profiles[sites[count - 1]], odds[read, pendant, base], points[pendant])
            if count >= stretch.least[read]:
                total = _add_breakpoint(points, weights[read])
                if total > best:
                    best, covered[read] = total, count


@kernel
def _add_breakpoint(points: Floats, weights: Floats) -> float:
    total = 0.0
    for branch in range(weights.size):
        best = 0.0
        for pendant in range(points.shape[0]):
            for point in range(branch * _HEIGHTS.size, (branch + 1) * _HEIGHTS.size):
                best = max(best, points[pendant, point])
        weights[branch] += best
        total += best
    return total


def _allele_shares(weights: Floats, stretch: _Stretch, genes: Records) -> Floats:
    """The weights of the alleles' own branches, scaled to add up to 1."""
    # The table shows the read on its allele, which must therefore fit the alignment.
    fits = genes.shape_id[stretch.alleles, None] == genes.shape_id
    fits &= (genes.own_end >= (stretch.site + stretch.least)[:, None]) & (
        genes.own_start < (stretch.site + stretch.least)[:, None]
    )
    fits[np.arange(fits.shape[0]), stretch.alleles] = True
    shares = (weights[:, : genes.size] + 1e-100) * fits
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _joint_assignments(v: pl.Series, j: pl.Series) -> pl.Series:
    """`V|J:support` for each pair of labels with enough support."""
    pairs = pl.DataFrame([v, j]).select(pl.all().str.split(",")).with_row_index()
    label, support = (
        pl.col(v.name, j.name).str.replace(":[^:]*$", ""),
        pl.col(v.name, j.name).str.slice(-5).cast(float),
    )
    pairs = (
        pairs.explode(v.name)
        .explode(j.name)
        .select(
            "index", pair=pl.concat_str(label, separator="|"), support=pl.reduce(lambda a, b: a * b, support)
        )
    )
    cells = (
        pairs.filter(pl.col("support") >= LISTED)
        .sort("support", descending=True, maintain_order=True)
        .group_by("index")
        .agg(pl.format("{}:{}", "pair", pl.col("support").round(3)).str.join(","))
    )
    return (
        pl.repeat(None, v.len(), dtype=pl.String, eager=True)
        .scatter(cells["index"], cells["pair"])
        .alias("vj_placement")
    )
