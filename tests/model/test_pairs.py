import numpy as np
import pytest

from clonaire.model.telling_sites import fit_pair

GERMLINE, HITS = np.array([[2], [0]], np.uint8), np.full((2, 1, 4), 0.3)


def reads(hot, rates, heat=12):
    """Two alleles, equally used. The site of one is hot, and mutates to C or T."""
    rng = np.random.default_rng(hot)
    alleles = rng.integers(2, size=rates.size)
    is_hit = (alleles == hot) & (rng.random(rates.size) < heat * rates / (1 + heat * rates))
    return np.where(is_hit, rng.choice([1, 3], rates.size), GERMLINE[alleles, 0])[:, None]


@pytest.mark.parametrize("hot", [0, 1])
def test_third_bases_go_to_the_allele_that_thins_out(hot):
    rates = np.linspace(0.002, 0.15, 2000)
    pair = fit_pair(reads(hot, rates), rates, GERMLINE, HITS)
    assert pair.hits[hot, 0, 1] > 3 * pair.hits[1 - hot, 0, 1]


def test_the_five_mers_stand_where_they_fit_or_nothing_can_be_told():
    varied, equal = np.linspace(0.002, 0.15, 2000), np.full(2000, 0.1)
    assert fit_pair(reads(0, varied, heat=0.6)[:200], varied[:200], GERMLINE, HITS) is None
    assert fit_pair(reads(0, equal), equal, GERMLINE, HITS) is None
