"""Alleles that a sample's reads cannot tell apart, because they differ only where the reads do not reach.

Learning treats them as one. If it weighed them against each other, the slightest flaw in the model would
add up over many reads, and one of them would win for no good reason.
"""

from collections.abc import Sequence

import numpy as np

from clonaire.germlines.reference import Allele
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records
from clonaire.nomenclature.names import family_of

_SELDOM = 0.05  # A base that a smaller share of the reads has counts as out of reach.


def group_look_alikes(alleles: Sequence[Allele], genes: Records, called: Ints, starts: Ints) -> Ints:
    """For each V or J allele, the number of its group.

    `called` has each read's allele, and `starts` the site of that gene at which the read begins. Each family
    may have a primer of its own, and so its own reach.
    """
    labels = [family_of(allele.gene) or allele.locus for allele in alleles]
    families = np.unique(labels, return_inverse=True)[1]
    reach = np.zeros(families.max() + 1, np.int64)
    for family in np.unique(families[called]):
        reach[family] = np.quantile(starts[families[called] == family], _SELDOM, method="lower")
    seen = np.where(np.arange(genes.bases.shape[1]) >= reach[families, None], genes.bases, N).astype(np.uint8)
    numbers: dict[tuple[int, bytes], int] = {}
    keys = zip(families.tolist(), map(bytes, seen), strict=True)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
