from itertools import product

import numpy as np
import pytest

from clonaire.phylo.descent import Fit, best_descent
from clonaire.phylo.parsimony import parents_of, regraft_by_parsimony
from clonaire.phylo.sites import Sites


def ladder(tips):
    """Tip 0 at the root, and the last two tips furthest from it."""
    inner = [[tips - 2 - step, tips - 1 + step] for step in range(tips - 1)]
    return np.array([[-1, -1]] * tips + inner)


def random_sites(rng, columns):
    return Sites((rng.gamma(2, 1 / 6, (4, 4, columns)) * (1 - np.eye(4))[:, :, None]).astype(np.float32))


def nested(children, node=-1):
    return (
        node if children[node, 0] < 0 else tuple(nested(children, child) for child in children[node].tolist())
    )


def changes(tree, column):
    if isinstance(tree, int):
        return ({column[tree]} if column[tree] < 4 else {0, 1, 2, 3}), 0
    (left, one), (right, other) = (changes(side, column) for side in tree)
    return (left & right or left | right), one + other + (not left & right)


def prunings(tree):
    if isinstance(tree, tuple):
        for side, other in (tree, tree[::-1]):
            yield side, other
            yield from ((cut, (rest, other)) for cut, rest in prunings(side))


def graftings(cut, tree):
    yield cut, tree
    if isinstance(tree, tuple):
        for side, other in (tree, tree[::-1]):
            yield from ((grown, other) for grown in graftings(cut, side))


@pytest.mark.parametrize("seed", range(4))
def test_no_regraft_is_more_parsimonious(seed):
    rng = np.random.default_rng(seed)
    alignment, costs = rng.choice(5, (8, 25), p=[0.5, 0.3, 0.1, 0.05, 0.05]), rng.choice([1.0, 3.0], 25)
    children = ladder(8)
    regraft_by_parsimony(children, alignment, costs)

    def cost(tree):
        return sum(
            weight * changes((0, tree), column)[1] for column, weight in zip(alignment.T, costs, strict=True)
        )

    outgroup, tree = nested(children)
    assert outgroup == 0
    assert sorted(children[8:].ravel()) == list(range(14))
    assert cost(tree) == min(cost(other) for cut, rest in prunings(tree) for other in graftings(cut, rest))


def transitions(sites, length):
    odds = np.eye(4)[:, :, None] + length * sites.rates
    return odds / odds.sum(1, keepdims=True)


def enumerated(fit, rows):
    """The log likelihood, summed over the bases of all inner nodes."""
    parents, total = parents_of(fit.children), 0
    matrices, columns = [transitions(fit.sites, length) for length in fit.lengths], np.arange(rows.shape[1])
    for inner in product(range(4), repeat=len(rows) - 1):
        bases = [*rows, *inner]
        total += np.prod(
            [matrices[node][bases[up], bases[node], columns] for node, up in enumerate(parents[:-1])], 0
        )
    return np.log(total).sum()


def test_fitted_lengths_are_the_likeliest():
    rng = np.random.default_rng(1)
    rows = np.where(rng.random((4, 200)) < 0.2, rng.integers(4, size=(4, 200)), rng.integers(4, size=200))
    rows[2:, :15] = (rows[0, :15] + 1) % 4
    fit = Fit(ladder(4), rows, random_sites(rng, 200))
    for _ in range(30):
        fit.fit_lengths()
    best, fitted = enumerated(fit, rows), fit.lengths.copy()
    for node, factor in product(range(1, 6), (0.9, 1.1)):
        fit.lengths = fitted * np.where(np.arange(7) == node, factor, 1)
        assert enumerated(fit, rows) < best


def with_changes(*columns):
    rows = np.zeros((len(columns), 300), np.uint8)
    for row, changed in zip(rows, columns, strict=True):
        row[changed] = 1
    return rows


def hot_at(column, factor):
    rates = np.repeat((1 - np.eye(4, dtype=np.float32))[:, :, None] / 3, 300, axis=2)
    rates[:, :, column] *= factor
    return Sites(rates)


@pytest.mark.parametrize(("hot", "sisters"), [(0, {1, 2}), (1, {2, 3})])
def test_likelihood_trusts_the_colder_of_two_rival_mutations(hot, sisters):
    fit = Fit(ladder(4), with_changes([], [1, 10], [0, 1, 11], [0, 12]), hot_at(hot, 8))
    fit.fit_lengths()
    fit.interchange()
    assert sisters in [set(pair) for pair in fit.children.tolist()]


@pytest.mark.parametrize(("factor", "is_shared"), [(0.3, True), (12, False)])
def test_one_mutation_in_a_hot_spot_makes_no_clade(factor, is_shared):
    rows = with_changes([], [0, *range(10, 18)], [0, *range(20, 28)], [*range(30, 38)])
    tree = best_descent(rows[0], rows[1:], hot_at(0, factor))
    assert (tree.states[tree.tips] == rows[1:]).all()
    assert tree.states[tree.parents[tree.tips[0]], 0] == is_shared
