import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phylo.random_trees import MODEL, evolve, random_tree, splits

from clonaire.phylo.likelihood import log_likelihood
from clonaire.phylo.newick import from_newick, to_newick
from clonaire.phylo.tree import Tree


@pytest.mark.parametrize("most_children", [2, 4])
def test_rerooting_moves_the_root_and_nothing_else(most_children):
    random = np.random.default_rng(0)
    tree = random_tree(random, 12, most_children)
    alignment = evolve(random, tree, 30)
    below = tree.gather(({tip} for tip in range(12)), lambda parts: set().union(*parts))
    for node in range(tree.size - 1):
        moved = tree.rerooted(node)
        sides = moved.gather(({tip} for tip in range(12)), lambda parts: set().union(*parts))
        assert below[node] in [sides[child] for child in moved.children[-1]]
        assert splits(moved) == splits(tree)
        assert log_likelihood(moved, MODEL, alignment) == pytest.approx(
            log_likelihood(tree, MODEL, alignment)
        )


@given(st.lists(st.text(), min_size=1, max_size=8, unique=True), st.integers(0, 99))
def test_newick_keeps_any_tree_and_any_names(tips, seed):
    shape = random_tree(np.random.default_rng(seed), len(tips), most_children=3)
    tree = Tree(shape.parents, shape.lengths, (*tips, *["in ner"] * (shape.size - len(tips))))
    back = from_newick(to_newick(tree), tuple(tips))
    assert (back.labels, splits(back)) == (tree.labels, splits(tree))
    assert back.lengths[: len(tips)].tolist() == tree.lengths[: len(tips)].tolist()


def test_newick_of_other_programs():
    tree = from_newick("[&R] ((a:1e-2, 'b''s':2)95:3,\n c);\n")
    assert (tree.labels, tree.parents.tolist()) == (("a", "b's", "c", "95", ""), [3, 3, 4, 4, -1])
    assert tree.lengths.tolist() == [0.01, 2, 0, 3, 0]


@pytest.mark.parametrize("text", ["", "(a,b)", "((a,b);", "(a,b));", "a,b;", "(a:x,b);", "(a,b);(c,d);"])
def test_faulty_newick_is_refused(text):
    with pytest.raises(ValueError, match=r"Newick|float"):
        from_newick(text)
