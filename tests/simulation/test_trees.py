import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire.api.simulate import simulate
from clonaire.evaluation.simulation.draws import choose_by_row
from clonaire.evaluation.simulation.settings import MOBILLE
from clonaire.evaluation.simulation.trees import (
    NAIVE,
    branching_trees,
    doubled,
    lineage_sizes,
    poisson_trees,
    stars,
)

SEEDS = st.integers(0, 2**32).map(np.random.default_rng)


@given(SEEDS, st.sampled_from(["repertoire", "lineage", "igscueal-clones", *MOBILLE]), st.integers(0, 5000))
def test_lineage_sizes_add_up(rng, protocol, total):
    sizes = lineage_sizes(rng, protocol, total)
    assert sizes.sum() == total
    assert (sizes > 0).all()


@pytest.mark.parametrize("grow", [branching_trees, poisson_trees, lambda rng, sizes: stars(sizes)])
@given(SEEDS, st.lists(st.integers(1, 200), min_size=1, max_size=8))
def test_trees_have_the_tips_asked_for_and_time_runs_forwards(grow, rng, sizes):
    forest = doubled(grow(rng, np.array(sizes)))
    assert np.bincount(forest.lineage[forest.is_tip]).tolist() == sizes * 2
    assert set(np.flatnonzero(~forest.is_tip)) == set(forest.parent) - {NAIVE}
    assert (forest.time[forest.is_tip] == 1).all()
    assert (forest.since_parent(forest.time) >= 0).all()
    for node, parent in enumerate(forest.parent):
        assert parent == NAIVE or (parent < node and forest.lineage[parent] == forest.lineage[node])


def test_each_row_is_drawn_by_its_own_weights():
    weights, rows = np.array([[1.0, 0, 3], [0, 5, 0]]), np.arange(8000) % 2
    columns = choose_by_row(np.random.default_rng(0), weights, rows)
    assert np.bincount(columns[rows == 0]) / 4000 == pytest.approx([0.25, 0, 0.75], abs=0.03)
    assert set(columns[rows == 1]) == {1}


@pytest.mark.parametrize(
    ("protocol", "largest"),
    [
        ("monoclonal", [0.73]),
        ("biallelic", [0.365, 0.365]),
        ("oligoclonal", [0.153, 0.102]),
        ("polyclonal", []),
    ],
)
def test_clonal_shapes_keep_their_shares_in_a_larger_sample(protocol, largest):
    sizes = simulate(protocol=protocol, reads=5000).truth["clone_id"].value_counts(sort=True)["count"]
    assert (sizes.filter(sizes > 50) / 5000).to_list() == pytest.approx(largest, abs=0.005)


def test_one_of_two_dominant_alleles_is_not_productive():
    clones = simulate(protocol="biallelic").truth.group_by("clone_id", "productive").len()
    assert sorted(clones.top_k(2, by="len")["productive"]) == [False, True]


def test_lambda0_is_about_the_mutations_of_one_division():
    nodes = simulate(protocol="polyclonal", reads=4000, lambda0=0.46).genealogy
    branches = nodes.join(nodes, left_on="parent_id", right_on="node_id")
    assert (branches["mutations"] - branches["mutations_right"]).mean() == pytest.approx(0.46, 0.2)
