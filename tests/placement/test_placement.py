import numpy as np
import polars as pl
import pytest
from reads import HEAVY, HUMAN, annotate, bases, mutate, random_bases, row

import clonaire
from clonaire.annotation.placement.points import Points, profiles, weigh_site

TAIL = HEAVY[301:]


def supports(cell):
    return {label: float(support) for label, support in (item.split(":") for item in cell.split(","))}


@pytest.fixture(scope="module")
def incomplete(tmp_path_factory):
    folder = tmp_path_factory.mktemp("germlines")
    for segment in "VDJ":
        kept = [a for a in HUMAN.alleles(segment, "IGH") if segment != "V" or a.name.endswith("*01")]
        text = "".join(f">{a.name}\n{a.gapped}\n" for a in kept if a.gene not in ("IGHV1-24", "IGHV3-72"))
        (folder / segment).write_text(text)
    return clonaire.build_germlines(v=folder / "V", d=folder / "D", j=folder / "J")


def test_one_site_matches_a_matrix_product():
    rng = np.random.default_rng(0)
    profile, chances, weights = rng.random((4, 19), np.float32), rng.random(4, np.float32), rng.random(19)
    expected = weights * (chances @ profile)
    weigh_site(profile, chances, weights)
    np.testing.assert_allclose(weights, expected, rtol=1e-5)


def test_profiles_match_those_of_single_points():
    germlines = HUMAN.trees["IGH", "J"]
    points = Points(np.arange(germlines.tree.size - 1), germlines.tree.lengths[:-1] / 3)
    expected = [germlines.partials().profile(branch, height) for branch, height in zip(*points, strict=True)]
    np.testing.assert_allclose(profiles(germlines, points).transpose(2, 0, 1), expected, atol=1e-5)


def test_a_known_allele_is_placed_on_its_tip():
    found = row(HEAVY)
    assert supports(found["v_placement"])["IGHV3-23*01"] > 0.98
    assert supports(found["j_placement"])["IGHJ4*02"] > 0.98


def test_an_ancestor_of_several_genes_is_placed_between_them():
    germlines = HUMAN.trees["IGH", "V"]
    tip = [allele.name for allele in germlines.alleles].index("IGHV3-74*01")
    # The first such ancestor joins it only to orphons, which are nearly the same.
    node = [n for n in _ancestors(germlines.tree, tip) if germlines.tree.labels[n] == "IGHV3"][1]
    ancestor = germlines.partials().profile(node).argmax(axis=1)[germlines.columns[tip]]
    found = row("".join("ACGT"[base] for base in ancestor) + "CCCCC" + TAIL)
    assert supports(found["v_placement"])["IGHV3"] > 0.9
    assert found["v_probability"] < 0.1


def _ancestors(tree, node):
    while node >= 0:
        yield node
        node = tree.parents[node]


@pytest.mark.parametrize("allele", ["IGHV1-24*01", "IGHV3-72*01"])
def test_reads_of_a_missing_gene_are_given_to_no_other(incomplete, allele):
    reads = [mutate(bases(allele), 0.08, n) + random_bases(n % 20, n) + TAIL for n in range(60)]
    found = annotate(*reads, germlines=incomplete)
    assert (found["v_probability"] < 0.1).mean() > 0.9


def test_igscueal_multiplies_the_supports_of_v_and_j():
    found = row(mutate(HEAVY, 0.15), model="igscueal")
    v, j = supports(found["v_placement"]), supports(found["j_placement"])
    expected = {f"{a}|{b}": v[a] * j[b] for a in v for b in j if v[a] * j[b] >= 0.01}
    assert supports(found["vj_placement"]) == pytest.approx(expected, abs=1e-3)


def test_igscueal_learns_nothing_and_keeps_tied_ds():
    others = [bases("IGHV3-23*04") + "CCCCC" * n + TAIL for n in range(12)]
    read = HEAVY[60:296] + "CCCC" + "GGTATAGCAGC" + "CCCC" + HEAVY[-46:]
    alone = annotate(read, model="igscueal")
    assert annotate(read, *others, model="igscueal").head(1).equals(alone)
    assert {"IGHD6-13*01", "IGHD6-25*01"} <= set(alone["d_call"].item().split(","))


def test_annotating_again_drops_the_joint_column():
    assert "vj_placement" not in clonaire.annotate(
        pl.DataFrame({"sequence": [HEAVY], "vj_placement": ["a|b:1"]})
    )
