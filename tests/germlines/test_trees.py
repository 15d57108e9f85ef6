import pickle

import numpy as np
import pytest

from clonaire.formats.germlines import Entry
from clonaire.germlines.assemble import build_reference
from clonaire.germlines.guide import bundled_guide
from clonaire.germlines.store import bundled_names, load_reference, save_reference
from clonaire.kernels.alphabet import encode
from clonaire.nomenclature.loci import LOCI
from clonaire.nomenclature.names import family_of
from clonaire.phylo.newick import to_newick

HUMAN = load_reference("human")


def build(v):
    named = {"V": v, "J": {"IGHJ4*02": HUMAN.by_name["IGHJ4*02"].sequence}}
    entries = {segment: [Entry("file", *item) for item in items.items()] for segment, items in named.items()}
    return build_reference("test", "", entries, bundled_guide())


def known(*names):
    return {name: HUMAN.by_name[name].sequence for name in names}


def clades(germline):
    below = germline.tree.gather(({a.name} for a in germline.alleles), lambda parts: set().union(*parts))
    return dict(zip(map(frozenset, below), germline.tree.labels, strict=True))


@pytest.mark.parametrize("name", bundled_names())
@pytest.mark.parametrize("segment", ["V", "J"])
def test_bundled_trees_fit_their_alleles(name, segment):
    reference = load_reference(name)
    loci = [locus for locus in LOCI if reference.alleles(segment, locus)]
    assert loci
    for locus in loci:
        check_tree(reference, locus, segment)


def check_tree(reference, locus, segment):
    germline = reference.trees[locus, segment]
    assert germline.alleles == reference.alleles(segment, locus)
    assert germline.tree.labels[: germline.tree.tip_count] == tuple(a.name for a in germline.alleles)
    assert all(germline.tree.labels)
    partials, anchors = germline.partials(), set()
    for tip, (allele, columns) in enumerate(zip(germline.alleles, germline.columns, strict=True)):
        codes, own = encode(allele.sequence), columns[len(allele.borrowed_start) :][: len(allele.sequence)]
        assert np.all(np.diff(columns) > 0)
        assert np.all((partials.profile(tip)[own].argmax(1) == codes) | (codes == 4))
        anchors.add(columns[allele.anchor])
    assert len(anchors) == 1


@pytest.mark.parametrize("locus", LOCI)
def test_the_human_root_divides_no_family(locus):
    germline = HUMAN.trees[locus, "V"]
    below = germline.tree.gather(({family_of(a.gene)} for a in germline.alleles), lambda f: set().union(*f))
    left, right = germline.tree.children[-1]
    assert not below[left] & below[right]


def test_a_family_keeps_its_label_around_one_that_arose_inside_it():
    labels = clades(HUMAN.trees["IGH", "V"])
    mixed = [tips for tips in labels if {family_of(tip) for tip in tips} == {"IGHV3", "IGHV8"}]
    assert labels[max(mixed, key=len)] == "IGHV3"


def test_labels_narrow_from_locus_to_allele():
    v1, v3 = ("IGHV1-2*02", "IGHV1-2*04", "IGHV1-18*01"), ("IGHV3-23*01", "IGHV3-7*01")
    labels = clades(build(known(*v1, *v3)).trees["IGH", "V"])
    assert [labels[frozenset(tips)] for tips in (v1[:1], v1[:2], v1, v3, v1 + v3)] == [
        "IGHV1-2*02", "IGHV1-2", "IGHV1", "IGHV3", "IGHV"
    ]  # fmt: skip


def test_families_are_inferred_where_names_tell_none():
    sequences = known("IGHV1-2*02", "IGHV1-18*01", "IGHV2-5*01", "IGHV2-26*01").values()
    labels = clades(build(dict(zip(("IGHV1-2*02", "x", "y", "z"), sequences, strict=True))).trees["IGH", "V"])
    assert (labels[frozenset(["IGHV1-2*02", "x"])], labels[frozenset("yz")]) == ("IGHV1", "y-like")


def test_insertions_get_columns_of_their_own_and_borrowed_bases_are_no_evidence():
    whole = HUMAN.by_name["IGHV3-23*01"].sequence
    germline = build({"a": whole, "b": whole[:123] + "TGGTGG" + whole[123:], "c": whole[30:]}).trees[
        "IGH", "V"
    ]
    a, b, c = germline.columns
    assert a.tolist() == c.tolist() == np.delete(b, range(123, 129)).tolist()
    assert np.all(germline.partials().below[2, :30] == 0.25)


def test_trees_do_not_depend_on_file_order_saving_or_pickling(tmp_path):
    sequences = known(*(allele.name for allele in HUMAN.v[:198:10]))
    built = build(sequences)
    save_reference(built, tmp_path)
    others = (
        build(dict(reversed(sequences.items()))),
        load_reference(tmp_path),
        pickle.loads(pickle.dumps(built)),
    )
    for other in others:
        assert to_newick(other.trees["IGH", "V"].tree) == to_newick(built.trees["IGH", "V"].tree)
        assert other.trees["IGH", "V"].model == built.trees["IGH", "V"].model
