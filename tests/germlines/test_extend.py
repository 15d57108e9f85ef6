import numpy as np
import pytest

from clonaire.germlines.extend import add_variants, substitute
from clonaire.germlines.store import load_reference, save_reference

HUMAN = load_reference("human")


def clades(germline):
    tips = ({allele.name} for allele in germline.alleles)
    return [frozenset(below) for below in germline.tree.gather(tips, lambda parts: set().union(*parts))]


def test_substitutions_are_named_as_tigger_does():
    variant = substitute(HUMAN.by_name["IGHV1-8*02"], {233: "T"})
    assert variant.allele.name == "IGHV1-8*02_G234T"
    assert variant.allele.gapped[:312] == HUMAN.by_name["IGHV1-8*03"].gapped[:312]


@pytest.mark.parametrize("ending", [{}, {"cut": 2}, {"added": "GAT"}])
def test_variants_are_tips_beside_their_parents_and_can_be_saved(tmp_path, ending):
    heavy = HUMAN.alleles("V", "IGH")
    parents = [heavy[0], heavy[-1], heavy[50], HUMAN.v[-1]]
    variants = [substitute(a, {200: "A" if a.gapped[200] != "A" else "C"}, **ending) for a in parents]
    enlarged = add_variants(HUMAN, variants)
    save_reference(enlarged, tmp_path)
    loaded = load_reference(tmp_path)
    assert loaded == enlarged
    new_names = {variant.allele.name for variant in variants}
    for reference in (enlarged, loaded):
        for allele, parent in variants:
            germline, before = reference.trees[allele.locus, "V"], HUMAN.trees[allele.locus, "V"]
            tree = germline.tree
            assert germline.alleles == reference.alleles("V", allele.locus)
            assert tree.labels[: tree.tip_count] == tuple(tip.name for tip in germline.alleles)
            assert (tree.parents[:-1] > np.arange(tree.size - 1)).all()
            assert [row.size for row in germline.columns] == [len(tip.completed) for tip in germline.alleles]
            assert {allele.name, parent.name} in clades(germline)
            assert {clade - new_names for clade in clades(germline)} - {frozenset()} == set(clades(before))
