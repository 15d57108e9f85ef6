from functools import cache

import numpy as np
import pytest

from clonaire.germlines import motifs as profiles
from clonaire.germlines.guide import bundled_guide
from clonaire.germlines.store import load_reference
from clonaire.kernels.alphabet import RESIDUES, encode


def plain_score(sequence, profile):
    """The same alignment, by recursion from the other end."""

    @cache
    def rest(codon, at):
        if codon == profiles.V_CODONS:
            return 0.0
        ways = [profile.deletion[codon] + rest(codon + 1, at)]
        if len(sequence) - at < 3:
            ways.append(-profiles._PARTIAL * (codon <= 103))
        for bases in range(1, min(len(sequence) - at, 2) + 1):
            ways += [rest(after, at + bases) - profiles._FRAMESHIFT for after in (codon, codon + 1)]
        if len(sequence) - at >= 3:
            residue = RESIDUES[tuple(encode(sequence[at : at + 3]))]
            ways.append(profile.residues[codon, residue] + rest(codon + 1, at + 3))
            ways.append(profile.insertion[codon] + rest(codon, at + 3))
        return max(ways)

    late = [rest(codon, at) - profiles._PARTIAL for codon in range(106, -1, -1) for at in range(3)]
    return max(rest(0, 0), *late, *(rest(0, at) - profiles._LEADER for at in range(len(sequence))))


@pytest.mark.parametrize("seed", range(8))
def test_scores_match_a_plain_recursion(seed):
    random = np.random.default_rng(seed)
    allele = random.choice(load_reference("human").v)
    start, at, lost = random.integers(0, 60), random.integers(100, 200), random.integers(0, 7)
    extra = "".join(random.choice(list("ACGT"), random.integers(0, 7)))
    sequence = allele.sequence[start:at] + extra + allele.sequence[at + lost : random.integers(230, 330)]
    profile = bundled_guide().v[allele.locus]
    assert profiles.match_v(sequence, profile)[0] == pytest.approx(plain_score(sequence, profile))
