"""Ways in which many reads come to share bases that the subject did not inherit."""

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR
from clonaire.arrays import Bytes, Flags, Ints
from clonaire.genotype.pileup import differing, distances
from clonaire.jit import Records
from clonaire.sequences.alphabet import N

_J_SITES = np.arange(-6, 27)  # From the anchor.
_LENGTH_SLACK = 2  # Sequencing errors change the length of a lineage's junction by a base or two.
_PARENT_EXCESS = 2.5  # A chimera is at least so many times rarer than each of its parents.


def junction_kinds(frames: Records, rows: Ints, index: Index) -> Ints:
    """A number that the reads of one lineage share, give or take errors, and most other reads do not.

    It is the junction's length. That varies little in light chains, so there the J gene counts too.
    """
    anchors = frames.j_anchor[rows]
    kinds, light = np.maximum(anchors - ANCHOR, 0), np.flatnonzero(frames.locus[rows] > 0)
    if light.size:
        bases = frames.bases[rows[light, None], anchors[light, None] + _J_SITES]
        genes = index.j.bases[:, ANCHOR - 1 - _J_SITES]
        kinds[light] += 300 * np.argmax((bases[:, None] == genes).sum(axis=-1), axis=1)
    return np.asarray(kinds)


def in_largest_lineage(kinds: Ints, is_carrier: Flags) -> Flags:
    """The reads, carriers or not, whose junction is of the kind that most carriers have."""
    return np.asarray(np.abs(kinds - np.argmax(np.bincount(kinds[is_carrier], minlength=1))) <= _LENGTH_SLACK)


def is_chimera(bases: Bytes, reads: int, alleles: Bytes, allele_reads: Ints) -> bool:
    """Whether the start of one far commoner allele and the end of another make up the sequence."""
    differs = differing(alleles[allele_reads >= _PARENT_EXCESS * reads], bases)
    if not differs.size:
        return False
    return bool(differs.argmax(axis=1).max() + differs[:, ::-1].argmax(axis=1).max() >= bases.size)


def is_slippage(bases: Bytes, rival: Bytes) -> bool:
    """Whether two sequences differ only in the lengths of runs of one base, which 454 often miscounts."""
    is_known = (bases | rival) < N
    first, second = (row[np.append(True, row[1:] != row[:-1])] for row in (bases[is_known], rival[is_known]))
    shared = min(first.size, second.size)
    return not distances(first[:shared], second[:shared])
