import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire.repertoire.expansion import find_expansion, q_values
from clonaire.repertoire.rarefaction import diversity_at, measures
from clonaire.repertoire.timepoints import in_time_order, times_in_names

SIZES = st.lists(st.sampled_from([1, 1, 2, 3, 50, 10**6]), min_size=1, max_size=30)


@given(SIZES)
def test_measures_match_their_definitions(sizes):
    shares = [size / sum(sizes) for size in sizes]
    entropy = -sum(share * math.log(share) for share in shares)
    gini = sum(abs(one - other) for one in shares for other in shares) / (2 * len(sizes))
    clonality = 1 - entropy / math.log(len(sizes)) if len(sizes) > 1 else 1
    expected = [len(sizes), math.exp(entropy), 1 / sum(share**2 for share in shares), gini, clonality]
    assert measures(np.array([0, *sizes])).tolist() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("sizes", [[1], [1, 1], [2], [1, 1, 1, 2], [1, 10**9, 10**9], [5] * 4, [1, 400]])
def test_estimates_lie_inside_their_intervals(sizes):
    for depth in (1, sum(sizes) // 2 + 1, sum(sizes)):
        found = diversity_at(np.array(sizes), depth)
        assert found["estimate"].is_between(found["low"], found["high"]).to_list() == [True] * 5


def test_rarefied_richness_and_its_spread_are_those_of_fresh_samples():
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.full(3000, 0.3))
    fresh = [np.count_nonzero(random.multinomial(1000, shares)) for _ in range(400)]
    sizes = random.multinomial(3000, shares)
    found = diversity_at(sizes[sizes > 0], 1000).row(0, named=True)
    assert found["low"] < np.mean(fresh) < found["high"]
    assert (found["high"] - found["estimate"]) / 1.96 == pytest.approx(np.std(fresh), rel=0.25)


@given(st.lists(st.tuples(st.sampled_from([1e-5, 0.01, 0.02, 0.5, 1]), st.integers(1, 3)), max_size=8))
def test_q_values_are_benjamini_and_hochbergs(tests):
    each = sorted(p for p, count in tests for _ in range(count))
    expected = [min(q * len(each) / rank for rank, q in enumerate(each, 1) if q >= p) for p, _ in tests]
    found = q_values(np.array([p for p, _ in tests]), np.array([count for _, count in tests]))
    assert found.tolist() == pytest.approx(expected)


def sizes(copies):
    return pl.DataFrame({"clone": np.arange(len(copies)), "copies": copies}).filter(pl.col("copies") > 0)


def expanded(before, after):
    return set(find_expansion(sizes(before), sizes(after)).tested.filter(pl.col("q_value") <= 0.05)["clone"])


def test_p_values_are_close_to_the_exact_binomial_tail():
    result = find_expansion(sizes([1, 0] * 5000 + [4]), sizes([0, 1] * 5000 + [18]))
    exact = sum(math.comb(22, count) for count in range(18, 23)) / 2**22
    assert result.tested["p_value"].to_list() == [pytest.approx(exact, rel=0.15)]


@pytest.mark.parametrize("reads_per_molecule", [1, 10])
def test_only_lineages_that_grew_are_found(reads_per_molecule):
    random = np.random.default_rng(1)
    shares = random.lognormal(0, 1.5, 5000)
    grown, shrunk = shares.copy(), shares.copy()
    grown[:10] += shares.sum() / 100
    shrunk[10] += shares.sum()  # Its loss doubles the share of every other.

    def draw(shares, molecules):
        owners = random.choice(shares.size, molecules, p=shares / shares.sum())
        return np.bincount(owners, random.geometric(1 / reads_per_molecule, molecules)).astype(int)

    assert expanded(draw(shrunk, 20_000), draw(grown, 8000)) == set(range(10))
    assert expanded(draw(shares, 8000), draw(shares, 20_000)) == set()


def test_a_burst_is_found_where_all_else_is_seen_once():
    assert expanded([0] * 30 + [1, 0] * 500, [200] * 30 + [0, 1] * 500) == set(range(30))


@pytest.mark.parametrize(
    "labels",
    [
        ["-1h", "+1h", "+7d"],
        ["0", "Day 7", "2 weeks", "m6", "1y"],
        ["2", "10"],
        ["day -3", "Baseline", "day 0", "day 7", "day 28"],
        ["pre-vaccination", "7 days post boost", "4 weeks post boost"],
        ["V2", "V10"],
        ["D-3", "D0", "D1.5"],
        ["2024-12-31", "2025-01-02"],
    ],
)
def test_time_points_are_put_in_order(labels):
    assert in_time_order(labels[::-1]) == labels


@pytest.mark.parametrize("labels", [["pre", "post"], ["3", "2w"], ["visit1", "boost2"], ["day-7", "day-14"]])
def test_no_order_is_guessed(labels):
    assert in_time_order(labels) is None


def test_names_of_samples_tell_times_only_with_units():
    assert times_in_names(["P1_+7d", "P1_-1h"]) == ["+7d", "-1h"]
    assert times_in_names(["baseline", "day 7"]) == ["baseline", "day 7"]
    for names in (["S1", "S2"], ["M1", "M2"], ["blood_7d", "node_14d"], ["1", "2"]):
        assert times_in_names(names) is None
