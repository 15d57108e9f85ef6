"""Finding primers that nobody named. They show as changes that unrelated reads share at their ends."""

import numpy as np

from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import GOOD, longest, string
from clonaire.preparation.offsets import NO_OVERLAP, Scratch, best_offset, make_scratch
from clonaire.preparation.orienting import Guide, likest_gene

_USUAL_LENGTH = 20  # A primer's last bases match, so they show no change.
_ZONE = 45  # Of a read's end, within which a primer and a spacer lie.
_J_ZONE = 28  # A primer that reached further into J would cover the end of the junction.
_INSIDE = slice(30, 160)  # These bases show how many changes reads share through alleles and hot spots.
_V_IN_JUNCTION = 15
_SHARED, _FEWEST_SHARING = 0.2, 3  # Of the reads of a gene.
_EXCESS, _FEWEST_CHANGES, _LEAST_SHARE = 3, 8, 0.03
_PLAIN_SHARE = 0.4
_UNSEEN, _SAME = -2, -1


def find_primer_lengths(fragments: Packed, v_genes: Guide, j_genes: Guide) -> tuple[int, int]:
    """How many bases to cut from the start and from the end, or 0. Fragments are on the coding strand."""
    v, j = (_laid_on(fragments, genes) for genes in (v_genes, j_genes))
    # Reads that differ in a gene or in the distance between the two are not of one lineage.
    kinds = np.stack([v[:, 0], j[:, 0], j[:, 1] - v[:, 1]], axis=1)
    rows = np.unique(kinds, axis=0, return_index=True)[1]
    rows = rows[np.minimum(v[rows, 1], j[rows, 1]) != NO_OVERLAP]
    if rows.size < _FEWEST_CHANGES:
        return 0, 0
    from_start = np.broadcast_to(np.arange(_INSIDE.stop), (rows.size, _INSIDE.stop))
    from_end = np.diff(fragments.offsets)[rows, None] - 1 - np.arange(_ZONE)
    in_v = _changes(fragments, rows, from_start, v_genes.genes, v[rows], slice(None, -_V_IN_JUNCTION))
    in_j = _changes(fragments, rows, from_end, j_genes.genes, j[rows], slice(-_J_ZONE, None))
    # A primer changes every read alike, and so stands out best in those that have mutated least.
    load = (in_v[:, _INSIDE] > _SAME).sum(axis=1)
    plain = load <= np.quantile(load, _PLAIN_SHARE)
    shared_v, shared_j = _shared(in_v[plain], v[rows[plain], 0]), _shared(in_j[plain], j[rows[plain], 0])
    usual = plain.sum() * (shared_v[_INSIDE].sum() + 1) / ((in_v[plain, _INSIDE] != _UNSEEN).sum() + 1)
    start = _length(shared_v[:_ZONE], usual, plain.sum())
    end = _length(shared_j, usual, plain.sum())
    # All reads are cut alike, so those that end soonest after J set the limit.
    past_j = from_end[:, 0] + 1 - j[rows, 1] - np.diff(j_genes.genes.offsets)[j[rows, 0]]
    is_safe = end <= np.quantile(past_j, _LEAST_SHARE) + _J_ZONE
    # Alone, the few bases of J cannot tell a primer from alleles that the reference lacks.
    return start, end if start and is_safe else 0


def _length(changes: Ints, usual: float, reads: int) -> int:
    """The stretch from the end in which shared changes are most in excess."""
    excess = np.cumsum(changes - max(_EXCESS * usual, _LEAST_SHARE * reads / _USUAL_LENGTH))
    end = int(excess.argmax()) + 1
    is_primed = excess.max() >= max(_FEWEST_CHANGES, _LEAST_SHARE * reads)
    # One change may be an allele that the reference lacks.
    return max(end, _USUAL_LENGTH) if is_primed and np.count_nonzero(changes[:end]) > 1 else 0


def _changes(fragments: Packed, rows: Ints, columns: Ints, genes: Packed, laid: Ints, part: slice) -> Ints:
    """_UNSEEN, _SAME, or a number for each change. The `part` of the genes is counted from their ends."""
    gene, places = laid[:, :1], columns - laid[:, 1:]
    to_end = places - np.diff(genes.offsets)[gene]
    is_seen = (places >= 0) & (to_end >= (part.start or to_end)) & (to_end < (part.stop or 0))
    is_seen &= (columns >= 0) & (columns < np.diff(fragments.offsets)[rows, None])
    calls: Bytes = fragments.data.take(fragments.offsets[rows, None] + columns, mode="clip")
    places = genes.offsets[gene] + places
    changes = np.where((calls ^ genes.data.take(places, mode="clip")) & 3, 4 * places + (calls & 3), _SAME)
    return np.where(is_seen & (calls >= GOOD), changes, _UNSEEN)


def _shared(changes: Ints, genes: Ints) -> Ints:
    """For each column, the reads with a change that others of their gene have too."""
    read, column = np.nonzero(changes > _SAME)
    _, change, sharing = np.unique(changes[read, column], return_inverse=True, return_counts=True)
    needed = np.maximum(_SHARED * np.bincount(genes)[genes[read]], _FEWEST_SHARING)
    return np.bincount(column[sharing[change] >= needed], minlength=changes.shape[1])


def _laid_on(fragments: Packed, guide: Guide) -> Ints:
    """For each fragment, the gene that is most like it and where that starts."""
    laid = np.empty((fragments.offsets.size - 1, 2), np.int64)
    votes = np.empty(guide.genes.offsets.size - 1, np.int64)
    _lay(fragments, guide, votes, make_scratch(max(longest(fragments), longest(guide.genes))), laid)
    return laid


@kernel
def _lay(fragments: Packed, guide: Guide, votes: Ints, scratch: Scratch, laid: Ints) -> None:
    for row in range(laid.shape[0]):
        fragment = string(fragments, row)
        laid[row, 0] = likest_gene(fragment, fragment[1:], guide, votes)
        laid[row, 1] = best_offset(fragment, string(guide.genes, laid[row, 0]), scratch)
