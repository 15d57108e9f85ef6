"""Known alleles, by which new ones are recognised and numbered."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from clonaire.germlines.motifs import CYS, Profile, j_profile, v_profile
from clonaire.germlines.numbering import Numbered
from clonaire.germlines.reference import Allele
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import LOCI, T_CELL_LOCI

# Only the common alleles of these sets guide a build, so that bundling more changes nobody's own reference.
_GUIDE_SETS = ("human", "mouse", "mouse-balbc")
# A T-cell locus with so few V alleles learns from the others too. Its own count so many times as much.
_FEW, _OWN_WEIGHT = 50, 10


class Guide:
    """It uses only the segment, locus and gapped sequence of each allele, so raw IMGT data can start it."""

    def __init__(self, alleles: Sequence[Allele]) -> None:
        def gapped(segment: str, locus: str) -> list[str]:
            return [allele.gapped for allele in alleles if (allele.segment, allele.locus) == (segment, locus)]

        def profile(locus: str) -> Profile:
            own = gapped("V", locus)
            if locus not in T_CELL_LOCI or len(own) > _FEW:
                return v_profile(own)
            kin = [row for other in T_CELL_LOCI for row in gapped("V", other)]
            return v_profile(own * (_OWN_WEIGHT * len(kin) // len(own)) + kin)

        self.v = {locus: profile(locus) for locus in LOCI}
        self.j = {locus: j_profile(gapped("J", locus)) for locus in LOCI}
        self.whole_v = {locus: _whole(gapped("V", locus)) for locus in LOCI}
        self.c = [allele for allele in alleles if allele.segment == "C"]


@cache
def bundled_guide() -> Guide:
    alleles = (allele for known in map(load_reference, _GUIDE_SETS) for allele in known.v + known.j + known.c)
    return Guide([allele for allele in alleles if not allele.rare])


def _whole(gapped: Iterable[str]) -> list[Numbered]:
    return [
        Numbered(row.replace(".", ""), np.flatnonzero(np.frombuffer(row.encode(), np.uint8) != ord(".")), 0)
        for row in gapped
        if row[0] != "." and row[CYS : CYS + 3] in ("TGT", "TGC")
    ]
