from dataclasses import replace

import numpy as np
import pytest
from phylo.random_trees import MODEL, evolve, random_tree, splits

from clonaire.phylo.joining import neighbour_joining
from clonaire.phylo.likelihood import log_likelihood
from clonaire.phylo.search import Search, best_tree


@pytest.mark.parametrize("tips", [2, 3, 4, 9, 40])
def test_every_step_gains_and_the_kernels_agree_with_plain_pruning(tips):
    random = np.random.default_rng(tips)
    alignment = evolve(random, random_tree(random, tips), 150)
    search, score = Search(random_tree(random, tips), MODEL, alignment), -np.inf
    for step in [search.fit_lengths, search.regraft, search.fit_rates] * 3:
        step()
        previous, score = score, search.log_likelihood()
        assert score == pytest.approx(log_likelihood(search.tree(), search.model, alignment), abs=1e-6)
        assert score > previous - 1e-4


def test_regrafting_finds_the_true_tree_from_a_random_one():
    random = np.random.default_rng(0)
    truth = random_tree(random, 20)
    search = Search(random_tree(random, 20), MODEL, evolve(random, truth, 1000))
    for _ in range(8):
        search.fit_lengths()
        search.regraft()
    assert splits(search.tree()) == splits(truth)


def test_the_tree_and_the_rates_are_recovered_and_nothing_can_be_bettered():
    random = np.random.default_rng(1)
    truth = random_tree(random, 15)
    alignment = evolve(random, truth, 3000)
    tree, model = best_tree(alignment, truth.labels[:15])
    assert splits(tree) == splits(truth) == splits(neighbour_joining(alignment, truth.labels[:15]))
    assert np.array(model.rates) / sum(model.rates) * sum(MODEL.rates) == pytest.approx(MODEL.rates, rel=0.25)
    score = log_likelihood(tree, model, alignment)
    for change in np.vstack([np.eye(tree.size)[:-1], -np.eye(tree.size)[:-1]]) * 0.003:
        assert log_likelihood(replace(tree, lengths=tree.lengths + change), model, alignment) < score
    for factors in 1 + np.vstack([np.eye(6), -np.eye(6)]) * 0.02:
        assert log_likelihood(tree, replace(model, rates=tuple(model.rates * factors)), alignment) < score


@pytest.mark.parametrize("rows", [[[0, 1]], [[0, 1]] * 5, [[4, 4]] * 3, [[0, 4], [4, 1], [2, 2], [3, 3]]])
def test_alignments_with_little_to_say_still_get_a_tree(rows):
    alignment, labels = np.array(rows, np.uint8), tuple("abcde"[: len(rows)])
    tree, model = best_tree(alignment, labels)
    assert (tree.size, tree.labels[: len(rows)]) == (2 * len(rows) - 1, labels)
    assert np.isfinite(log_likelihood(tree, model, alignment))
