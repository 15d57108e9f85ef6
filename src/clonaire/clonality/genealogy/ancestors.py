"""The unmutated ancestors of lineages.

The members give their last common ancestor, with N where they leave it in doubt. That is weighed like any
read, and the genes of its best path undo the mutations that all members share.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from clonaire.annotation.airr_columns import Placed, rearrangements
from clonaire.annotation.annotator import Annotator
from clonaire.annotation.calls import Calls, call_reads
from clonaire.annotation.excerpts import with_excerpts
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH, GENE_WIDTH
from clonaire.clonality.genealogy.common import USUAL_PACE, common_ancestors
from clonaire.clonality.genealogy.members import between, lay_members, typical_members
from clonaire.kernels.alphabet import LETTERS, RESIDUES, A, G, N, T
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import Records, kernel, take_records
from clonaire.kernels.packed import Packed, to_series

CODONS = slice(ANCHOR % 3, FRAME_WIDTH - (FRAME_WIDTH - ANCHOR) % 3)  # The positions, in V's reading frame.
_SURE = 0.8  # A base of the common ancestor with less of the likelihood is left for the genes to settle.
_SENSE = np.array([codon for codon in product(range(4), repeat=3) if RESIDUES[codon] != ord("*")])
_AGAINST_GENE = 1e-3  # When a stop codon is mended, each base that contradicts its gene is weighted by this.
_HIDDEN_TRUNK = 0.5  # The share of the members' later mutations that the junction may have had on the trunk.


@dataclass(frozen=True)
class Ancestors:
    """One entry for each lineage. Positions are those of its frame."""

    frames: Records  # Of the last common ancestor.
    common: Records  # What the members say of it.
    calls: Calls
    is_productive: Flags
    bases: Bytes  # Of the unmutated ancestor, from the start of V to the end of J, with N outside.


def infer_ancestors(members: Records, groups: Ints, index: Index) -> Ancestors:
    """Infer each lineage's ancestor from the frames of its members, which all have a V and a J.

    The members are sorted by `groups`, which numbers their lineages from 0.
    """
    frames, bounds = take_records(members, typical_members(members, groups)), run_bounds(groups)
    laid = np.minimum(lay_members(members, frames, groups, index), N)
    common = common_ancestors(laid, bounds, np.asarray(index.v.bases[frames.template]), frames.j_anchor)
    likelihoods = np.asarray(common.likelihoods)
    with_stops = np.add.reduceat(find_stops(laid).any(1), bounds[:-1], dtype=int)
    is_productive = ((frames.j_anchor - ANCHOR) % 3 == 0) & (2 * with_stops <= np.diff(bounds))
    likeliest, chances = np.asarray(common.likeliest), np.asarray(common.chances)
    frames.bases, frames.origin = np.where(chances > _SURE, likeliest, N), np.arange(FRAME_WIDTH + 1)
    frames.reversed, frames.c_genes = False, 0
    frames.v_start = np.maximum(
        np.minimum.reduceat(members.v_start, bounds[:-1]), index.v.start[frames.template]
    )
    for edge in ("j_end", "end"):
        beyond = np.maximum.reduceat(members[edge] - members.j_anchor, bounds[:-1])
        frames[edge] = np.minimum(frames.j_anchor + beyond, FRAME_WIDTH)
    frames.least_rate, frames.has_doubts = (
        _junction_rates(members.mutated, bounds, frames, common, index),
        False,
    )
    calls = call_reads(frames, index)
    genes = gene_bases(calls.paths, frames.j_anchor, index)
    bases = np.where(genes < N, genes, likeliest)
    bases[~between(*extents(calls.paths, frames.j_anchor, index))] = N
    for lineage, codon in np.argwhere(find_stops(bases) & is_productive[:, None]):
        at = CODONS.start + 3 * codon + np.arange(3)
        against = (genes[lineage, at] < N) & (genes[lineage, at] != _SENSE)
        weights = (likelihoods[lineage][_SENSE, at] + _AGAINST_GENE) * np.where(against, _AGAINST_GENE, 1)
        bases[lineage, at] = _SENSE[weights.prod(1).argmax()]
    return Ancestors(frames, common, calls, is_productive, bases)


def _junction_rates(mutated: Floats, bounds: Ints, frames: Records, common: Records, index: Index) -> Floats:
    """How mutated the junction of each common ancestor may be. V alone makes it seem too little.

    Selection changes the junction first, and the same change arises on several branches, so a part of what
    looks inherited came later. Both grow with the time that the lineage has had. A lone read gets 0.
    This is equation 16 of docs/model.md.
    """
    own, genes = frames.bases[:, :ANCHOR], index.v.bases[frames.template, :ANCHOR]
    is_known, sizes = (own | genes) < N, np.diff(bounds)
    trunk = (((own != genes) & is_known).sum(1) + 0.5) / np.maximum(is_known.sum(1), 1)
    later = np.maximum(np.add.reduceat(mutated, bounds[:-1]) / sizes - trunk, 0)
    return np.asarray((trunk + _HIDDEN_TRUNK * later) * common.pace / USUAL_PACE * (sizes > 1))


def describe(ancestors: Ancestors, annotator: Annotator) -> pl.DataFrame:
    """The AIRR columns of each ancestor. The alignments reach as far as any member does."""
    count = ancestors.frames.size
    letters = Packed(LETTERS[ancestors.bases].ravel(), np.arange(count + 1) * FRAME_WIDTH)
    reads = pl.DataFrame({"sequence_id": np.arange(count), "sequence": to_series(letters)})
    table = rearrangements(
        reads, letters, ancestors.frames, Placed(ancestors.calls, ()), annotator, flags=False
    )
    return with_excerpts(table).with_columns(pl.col("sequence").str.strip_chars("N"))


def gene_bases(paths: Records, j_anchors: Ints, index: Index) -> Bytes:
    """What the genes of each path put at each position; N in the N regions."""
    bases = np.full((paths.size, FRAME_WIDTH), N, np.uint8)
    _lay_genes(paths, np.array(j_anchors), index.v, index.d, index.j, bases)
    return bases


@kernel
def _lay_genes(paths: Records, j_anchors: Ints, v: Records, d: Records, j: Records, bases: Bytes) -> None:
    for row in range(paths.size):
        path, own, mirror = paths[row], bases[row], j_anchors[row] + ANCHOR - 1
        for at in range(min(path.v_end, GENE_WIDTH)):
            own[at] = v[path.v].bases[at]
        for at in range(path.d_start, path.d_end):
            own[at] = d[0].bases[path.d_lane - path.d_start + at]
        for at in range(path.j_start, min(mirror + 1 - j[path.j].start, FRAME_WIDTH)):
            own[at] = j[path.j].bases[mirror - at]


def extents(paths: Records, j_anchors: Ints, index: Index) -> tuple[Ints, Ints]:
    """Where each path's whole V starts, and where its whole J ends."""
    return index.v.start[paths.v], np.minimum(j_anchors + ANCHOR - index.j.start[paths.j], FRAME_WIDTH)


def find_stops(bases: Bytes) -> Flags:
    """Tell which codons are stops. The result is indexed by [row, codon]."""
    first, second, third = (np.ascontiguousarray(bases[:, CODONS][:, place::3]) for place in range(3))
    return np.asarray(
        (first == T) & ((second == A) & ((third == A) | (third == G)) | (second == G) & (third == A))
    )
