"""Ways in which many reads come to share bases that the subject did not inherit."""

import numpy as np

from clonaire.annotation.genotype.pileup import differing, distances
from clonaire.annotation.layout import FRAME_WIDTH
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.jit import Records
from clonaire.nomenclature.loci import ANTIBODY_HEAVY, LOCI

_LENGTH_SLACK = 2  # Sequencing errors change the length of a lineage's junction by a base or two.
_LONG_RUN = 4
_PARENT_EXCESS = 2.5  # A chimera is at least so many times rarer than each of its parents.


def junction_kinds(frames: Records, rows: Ints) -> Ints:
    """A number that the reads of one lineage share, give or take errors, and most other reads do not.

    It is the junction's length. Outside antibody heavy chains that varies little, so J counts too.
    """
    j_genes = np.where(frames.locus[rows] != LOCI.index(ANTIBODY_HEAVY), frames.j_template[rows], 0)
    return np.asarray(frames.j_anchor[rows] + FRAME_WIDTH * j_genes)


def in_largest_lineage(kinds: Ints, is_carrier: Flags) -> Flags:
    """The reads, carriers or not, whose junction is of the kind that most carriers have."""
    return np.asarray(np.abs(kinds - np.argmax(np.bincount(kinds[is_carrier], minlength=1))) <= _LENGTH_SLACK)


def is_chimera(bases: Bytes, reads: float, alleles: Bytes, allele_reads: Ints | Floats) -> bool:
    """Whether the start of one far commoner allele and the end of another make up the sequence."""
    differs = differing(alleles[allele_reads >= _PARENT_EXCESS * reads], bases)
    if not differs.size:
        return False
    return bool(differs.argmax(axis=1).max() + differs[:, ::-1].argmax(axis=1).max() >= bases.size)


def is_slippage(bases: Bytes, rival: Bytes) -> bool:
    """Whether miscounted runs of one base, which are common in 454 reads, could turn the rival into this."""
    is_known = (bases | rival) < N
    first, second = (row[np.append(True, row[1:] != row[:-1])] for row in (bases[is_known], rival[is_known]))
    shared = min(first.size, second.size)
    runs = np.cumsum(np.append(True, bases[1:] != bases[:-1]))
    extends_runs = (np.bincount(runs)[runs[differing(bases, rival)]] >= _LONG_RUN).all()
    return bool(extends_runs or not distances(first[:shared], second[:shared]))
