import itertools
import re
import shutil
import subprocess

import numpy as np
import pytest
from phylo.random_trees import MODEL, evolve, random_tree

from clonaire.kernels.alphabet import decode
from clonaire.phylo.likelihood import log_likelihood, partials
from clonaire.phylo.newick import to_newick
from clonaire.phylo.tree import Tree


def joint_probabilities(tree, column):
    """The probability of every assignment of bases to nodes that fits the tips."""
    choices = [range(4) if base == 4 else [base] for base in column] + [range(4)] * (tree.size - len(column))
    transitions = MODEL.transitions(tree.lengths)
    for bases in itertools.product(*choices):
        steps = (transitions[node, bases[tree.parents[node]], bases[node]] for node in range(tree.size - 1))
        yield bases, MODEL.frequencies[bases[-1]] * np.prod(list(steps))


def test_transitions_are_the_exponential_of_the_rates():
    rates = np.zeros((4, 4))
    for (i, j), rate in zip(itertools.combinations(range(4), 2), MODEL.rates, strict=True):
        rates[i, j], rates[j, i] = rate * MODEL.frequencies[j], rate * MODEL.frequencies[i]
    rates = (rates - np.diag(rates.sum(1))) / (rates.sum(1) @ MODEL.frequencies)
    expected = np.linalg.matrix_power(np.eye(4) + rates * 0.3 / 2**22, 2**22)
    assert MODEL.transitions(0.3) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_likelihood_and_ancestors_match_brute_force(seed):
    random = np.random.default_rng(seed)
    tree = random_tree(random, seed % 5 + 1, most_children=3)
    alignment = evolve(random, tree, 5, unknown=0.2)
    found = partials(tree, MODEL, alignment)
    for at, column in enumerate(alignment.T):
        marginals = np.zeros((tree.size, 4))
        for bases, probability in joint_probabilities(tree, column):
            marginals[range(tree.size), bases] += probability
        assert found.column_log_likelihoods[at] == pytest.approx(np.log(marginals[0].sum()))
        profiles = np.array([found.profile(node)[at] for node in range(tree.size)])
        assert profiles == pytest.approx(marginals / marginals[0].sum())


def test_a_point_on_a_branch_is_like_a_node_put_there():
    alignment = np.array([[0, 1, 2], [0, 3, 4]], np.uint8)
    off_centre, at_point = (
        partials(Tree(np.array([2, 2, -1]), np.array(lengths), ("a", "b", "")), MODEL, alignment)
        for lengths in ([0.3, 0.1, 0], [0.05, 0.35, 0])
    )
    assert off_centre.profile(0, 0.05) == pytest.approx(at_point.profile(2))


@pytest.mark.skipif(not shutil.which("iqtree2"), reason="needs IQ-TREE (Debian: iqtree)")
def test_likelihood_matches_iq_tree(tmp_path):
    random = np.random.default_rng(0)
    tree = random_tree(random, 60)
    alignment = evolve(random, tree, 300)
    (tmp_path / "a.fa").write_text("".join(f">t{tip}\n{decode(row)}\n" for tip, row in enumerate(alignment)))
    (tmp_path / "t.nwk").write_text(to_newick(tree))
    rates, frequencies = (",".join(map(str, values)) for values in (MODEL.rates[:5], MODEL.frequencies))
    call = ["iqtree2", "-s", "a.fa", "-te", "t.nwk", "-blfix", "-m", f"GTR{{{rates}}}+F{{{frequencies}}}"]
    subprocess.run([*call, "-T", "1"], cwd=tmp_path, check=True, capture_output=True)
    theirs = re.search(r"Log-likelihood of the tree: (\S+)", (tmp_path / "a.fa.iqtree").read_text())[1]
    assert log_likelihood(tree, MODEL, alignment) == pytest.approx(float(theirs), abs=0.001)
