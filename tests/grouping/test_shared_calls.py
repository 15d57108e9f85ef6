from collections import Counter

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire import InputError
from clonaire.clonality.grouping.shared_calls import SharedCalls, mean_placements, with_mean_placements
from clonaire.formats.supports import check_supports

SUPPORTS = st.dictionaries(st.sampled_from("abcdef"), st.sampled_from([10, 99, 100, 300]), min_size=1)


def cell(supports):
    return ",".join(f"{label}:{support / 1000:.3f}" for label, support in supports.items())


def parts(labels):
    return [list(labels).index(label) for label in labels]


def grouped(**columns):
    reads = pl.DataFrame({"block": 1, "v_call": "V", "j_call": "J"} | columns)
    return parts(SharedCalls().group(reads))


@given(st.lists(st.tuples(st.integers(0, 1), SUPPORTS, SUPPORTS), min_size=1))
def test_groups_match_a_comparison_of_all_pairs(reads):
    sets = []
    for block, v, j in reads:
        joint = {(block, a, b): v[a] * j[b] for a in v for b in j}
        sets.append({pair for pair in joint if joint[pair] >= min(10_000, max(joint.values()))})
    labels = list(range(len(reads)))
    for first, one in enumerate(sets):
        for second, other in enumerate(sets):
            if one & other:
                labels = [labels[first] if label == labels[second] else label for label in labels]
    blocks, v, j = zip(*reads, strict=True)
    found = grouped(block=blocks, v_placement=list(map(cell, v)), j_placement=list(map(cell, j)))
    assert found == parts(labels)


def test_each_row_uses_the_best_that_it_has():
    assert grouped(
        vj_placement=["a|x:0.5,b|y:0.5", None, "", None, None],
        v_placement=["a:0.5,b:0.5", "b:1.000", "a:1.000", None, "NA"],
        j_placement=["x:0.5,y:0.5", "y:1.000", "y:1.000", None, None],
        v_call=["z", "z", "z", "a", "z"],
        j_call=["z", "z", "z", "x", "z"],
    ) == [0, 0, 2, 0, 4]


def test_ties_of_other_tools_chain():
    calls = ["IGHV1-2*02", "Homsap IGHV1-2*02 F, or Homsap IGHV1-2*04 F", "IGHV1-2*04", "IGHV1-2*06"]
    assert grouped(v_call=calls) == [0, 0, 0, 3]


@given(st.lists(st.tuples(st.none() | st.integers(1, 4), st.none() | SUPPORTS)))
def test_means_match_plain_python(rows):
    cells = [(clone, supports and cell(supports)) for clone, supports in rows]
    means = mean_placements(
        pl.DataFrame(cells, {"clone_id": pl.Int64, "v_placement": pl.String}, orient="row")
    )
    assert sorted(means["clone_id"]) == sorted({clone for clone, _ in rows if clone})
    for clone, found in means.rows():
        own = [Counter(supports) for other, supports in rows if other == clone and supports]
        totals = sum(own, Counter())
        expected = {
            label: round(total / len(own)) for label, total in totals.items() if total >= 10 * len(own)
        }
        assert set(found.split(",") if found else []) == set(cell(expected).split(",")) - {""}


def test_rows_get_their_lineages_means_best_first():
    rows = pl.DataFrame(
        {"clone_id": ["1", None, "2", "1"], "j_placement": ["a:1", "a:1", "c:1.000", "b:0.6,a:0.4"]}
    )
    expected = pl.Series(["a:0.700,b:0.300", None, "c:1.000", "a:0.700,b:0.300"])
    assert with_mean_placements(rows).equals(rows.with_columns(clone_j_placement=expected))
    assert with_mean_placements(rows.select("clone_id")).columns == ["clone_id"]


@pytest.mark.parametrize("wrong", ["a", "a:0,5", "a:1.5", "a:nan", ":0.5", "a:0.5,"])
def test_a_malformed_cell_is_named(wrong):
    with pytest.raises(InputError, match=r"in\.tsv, row 3: v_placement"):
        check_supports(pl.Series("v_placement", ["a:b:0.5,c:1", None, wrong]), "in.tsv")
