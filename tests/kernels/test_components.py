import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from clonaire.clonality.grouping.clone_ids import number_by_size, rank_by_content
from clonaire.kernels.components import connected_components

NODE = st.integers(0, 19)


@given(st.lists(st.tuples(NODE, NODE), max_size=25))
def test_components_match_relabelling(links):
    expected = list(range(20))
    for link in links:
        low, high = sorted(expected[node] for node in link)
        expected = [low if label == high else label for label in expected]
    firsts, seconds = np.array(links, int).reshape(-1, 2).T
    assert connected_components(20, firsts, seconds).tolist() == expected


@given(st.permutations(range(6)))
def test_clones_are_numbered_by_copies_then_content(order):
    rows = pl.DataFrame(
        {
            "label": [7, 7, 3, None, 5, 9],
            "copies": [1, 1, 2, 9, 4, 1],
            "junction": ["T", "A", "C", "A", "G", None],
            "expected": [2, 2, 3, None, 1, 4],
        }
    )[list(order)]
    numbers = number_by_size(rank_by_content(rows["label"], rows.select("junction")), rows["copies"])
    assert numbers.to_list() == rows["expected"].to_list()
