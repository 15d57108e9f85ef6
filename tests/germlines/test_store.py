import json
import subprocess
import sys

import pytest

from clonaire.errors import InputError
from clonaire.germlines.store import bundled_names, load_reference, save_reference
from clonaire.nomenclature.loci import ANTIBODY_LOCI


@pytest.fixture
def folder(tmp_path):
    save_reference(load_reference("mouse"), tmp_path / "ref")
    return tmp_path / "ref"


def test_the_human_set_is_whole():
    human = load_reference("human")
    common = [[a for a in human.v + human.d + human.j if a.locus == n and not a.rare] for n in ANTIBODY_LOCI]
    assert list(map(len, common)) == [198 + 31 + 7, 64 + 7, 80 + 9]
    assert [(a.rare, a.is_pseudogene) for a in map(human.by_name.get, ("IGKV1-37*01", "IGHV3-30*05"))] == [
        (True, True),
        (True, False),
    ]
    assert {"IGHM", "IGHD", "IGHG1", "IGHG4", "IGHA2", "IGHE", "IGKC", "IGLC2"} <= {c.gene for c in human.c}


@pytest.mark.parametrize(
    ("alias", "name"),
    [
        ("IGHV4-NL1*01", "IGHV4-59*08"),
        ("IGKV1D-33*01", "IGKV1-33*01"),
        ("IGHD5-5*01", "IGHD5-18*01"),
        ("IGHV3-23D*01", "IGHV3-23*01"),
        ("IGHV1-69D*01", "IGHV1-69*01"),
        ("IGHV3-30-5*01", "IGHV3-30*18"),
    ],
)
def test_the_best_known_name_comes_first(alias, name):
    assert load_reference("human").by_name[alias].name == name


@pytest.mark.parametrize("name", bundled_names())
def test_bundled_anchors_are_the_conserved_residues(name):
    reference = load_reference(name)
    vs, js = ([allele for allele in alleles if not allele.rare] for alleles in (reference.v, reference.j))
    # TRAJ35 works with a Cys there, and the genome does not say which of its T-cell genes work.
    js = [j for j in js if j.locus in ANTIBODY_LOCI or (j.functionality and j.gene != "TRAJ35")]
    assert {j.sequence[j.anchor : j.anchor + 3] for j in js} <= {"TGG", "TTC", "TTT"}
    assert sum(v.completed[v.anchor : v.anchor + 3] not in ("TGT", "TGC") for v in vs) <= 3
    assert all(v.gapped[max(309, v.anchor) :] == v.completed[v.anchor :] for v in vs if not v.borrowed_end)
    assert all(len({alias.partition("*")[0] for alias in c.names}) == 1 for c in reference.c)


def test_a_saved_reference_loads_the_same_and_lists_every_alias(folder):
    mouse = load_reference("mouse")
    assert load_reference(folder) == mouse
    listed = [line[1:] for path in folder.glob("*.fasta") for line in path.read_text().split() if ">" in line]
    assert sorted(listed) == sorted(mouse.by_name)


def test_a_folder_of_the_first_format_still_opens(folder):
    index = json.loads((folder / "reference.json").read_text())
    for key in ("checksum", "species", "gene_conversion"):
        del index[key]
    for allele in (allele for segment in "VDJC" for allele in index[segment]["alleles"]):
        allele.pop("functionality", None)
        allele.pop("rare", None)
    (folder / "reference.json").write_text(json.dumps({**index, "format_version": 1}))
    assert [v.gapped for v in load_reference(folder).v] == [v.gapped for v in load_reference("mouse").v]


def test_a_call_leaves_out_stand_in_labels_but_not_twin_genes():
    assert load_reference("mouse").by_name["IGKV0-ZLYT*00"].call == "IGKV10-96*01"
    assert load_reference("human").by_name["IGHV3-23*01"].call == "IGHV3-23*01,IGHV3-23D*01"


def test_loading_needs_neither_numba_nor_polars():
    code = (
        "import sys; from clonaire.germlines.store import load_reference; load_reference('human');"
        "assert not {'numba', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_windows_line_ends_are_no_change(folder):
    (folder / "v.fasta").write_bytes((folder / "v.fasta").read_bytes().replace(b"\n", b"\r\n"))
    assert load_reference(folder) == load_reference("mouse")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("v.fasta", ">mine\nACGT\n", r"v\.fasta has changed"),
        ("reference.json", '{"format_version": 1', "is damaged"),
        ("reference.json", json.dumps({"format_version": 99}), "later clonaire"),
    ],
)
def test_a_changed_folder_is_refused(folder, file, content, message):
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=message):
        load_reference(folder)


def test_a_moved_landmark_is_refused(folder):
    index = folder / "reference.json"
    index.write_text(index.read_text().replace('"anchor": ', '"anchor": 9', 1))
    with pytest.raises(InputError, match=r"reference\.json has changed"):
        load_reference(folder)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"human, .*mouse, mouse-balbc"):
        load_reference("humna")
