import json
import random
import shutil
import subprocess
from dataclasses import replace

import pytest

from clonaire.api.germlines import build_germlines, list_germlines, show_germlines
from clonaire.cli.germlines import germlines
from clonaire.errors import InputError, UsageError
from clonaire.formats.reads import read_fasta
from clonaire.germlines.extend import of_loci
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import ANTIBODY_LOCI

HUMAN = load_reference("human")
V, J = HUMAN.by_name["IGHV3-23*01"], HUMAN.by_name["IGHJ4*02"]


@pytest.fixture
def fasta(tmp_path):
    def write(name, sequences):
        pairs = sequences.items() if isinstance(sequences, dict) else sequences
        (tmp_path / name).write_text("".join(f">{header}\n{bases}\n" for header, bases in pairs))
        return tmp_path / name

    return write


@pytest.fixture
def build(fasta):
    def run(v=None, j=None, out=None, force=False, **others):
        segments = {"v": v or {V.name: V.sequence}, "j": j or {J.name: J.sequence}, **others}
        files = {key: fasta(f"{key}.fasta", sequences) for key, sequences in segments.items()}
        return build_germlines(**files, out=out, force=force)

    return run


def landmarks(allele):
    return allele.locus, allele.gapped, allele.anchor, allele.regions


def test_bare_sequences_get_imgts_landmarks_whatever_their_names(build):
    antibodies = of_loci(HUMAN, ANTIBODY_LOCI)
    known = {"v": antibodies.v[::9], "j": antibodies.j, "c": antibodies.c[::11]}
    names = {allele: f"seq{at}" for at, allele in enumerate(sum(known.values(), ()))}
    built = build(**{key: {names[a]: a.sequence.lower() for a in alleles} for key, alleles in known.items()})
    assert [landmarks(built.by_name[name]) for name in names.values()] == list(map(landmarks, names))


@pytest.mark.parametrize(("start", "end"), [(1, 296), (40, 296), (86, 296), (0, 286), (0, 170), (65, 240)])
def test_a_partial_allele_borrows_but_is_not_padded(build, start, end):
    allele = build(v={"part": V.sequence[start:end], V.name: V.sequence}).by_name["part"]
    assert (allele.sequence, allele.anchor, allele.regions) == (V.sequence[start:end], V.anchor, V.regions)
    assert (allele.borrowed_start, allele.borrowed_end) == (
        V.sequence[:start],
        V.sequence[end : V.anchor + 3],
    )
    assert all(letter in (".", whole) for letter, whole in zip(allele.gapped, V.gapped, strict=False))


@pytest.mark.parametrize(
    ("at", "lost", "extra"),
    [(285, 3, "TAT"), (120, 0, "A"), (230, 1, ""), (210, 0, "CCG"), (87, 0, "AGT" * 6)],
)
def test_the_anchor_survives_a_change(build, at, lost, extra):
    (allele,) = build(v={"odd": V.sequence[:at] + extra + V.sequence[at + lost :]}).v
    assert allele.anchor == V.anchor + len(extra) - lost
    assert allele.gapped[309:] == allele.sequence[allele.anchor :]


def test_a_j_needs_no_motif(build):
    assert (
        build(j={"odd": J.sequence[: J.anchor] + "TGCGAC" + J.sequence[J.anchor + 6 :]}).j[0].anchor
        == J.anchor
    )


def test_given_gaps_stand_only_if_the_cys_is_at_104(build):
    moved = V.gapped[:87] + V.gapped[90:102] + V.gapped[87:90] + V.gapped[102:]
    assert moved != V.gapped
    assert build(v={"a": moved}).v[0].gapped == moved
    assert build(v={"a": V.gapped[:45] + "..." + V.gapped[45:]}).v[0].gapped == V.gapped


def test_names_come_from_imgt_headers_and_are_made_safe(build):
    header = "X1|{}|Homo sapiens|F|{}|1..296|296 nt|1| | | | |296+24=320| | |".format
    igg = HUMAN.by_name["IGHG1*01"].sequence
    built = build(
        v={header("IGHV3-23D*01", "V-REGION"): V.gapped, "IGHV3-23*01 common": V.sequence},
        j={"a,b:c": J.sequence},
        c={header("IGHG1*01", "CH1"): igg, header("IGHG1*01", "CH2"): igg[::-1], "IGHG2*01": igg},
    )
    assert [a.names for a in built.v + built.j + built.c] == [
        ("IGHV3-23*01", "IGHV3-23D*01"), ("a_b_c",), ("IGHG1*01",), ("IGHG2*01",)
    ]  # fmt: skip


def test_one_germline_set_serves_every_segment(tmp_path):
    alleles = tuple(replace(allele, functionality="") for allele in (V, HUMAN.d[0], J))
    described = [
        {"label": a.name, "locus": "IGH", "sequence_type": a.segment, "coding_sequence": a.sequence}
        for a in alleles
    ]
    described[0]["v_gene_delineations"] = [{"delineation_scheme": "IMGT", "aligned_sequence": V.gapped}]
    described[0]["paralogs"] = ["IGHV3-23D*01"]
    path = tmp_path / "set.json"
    path.write_text(json.dumps({"GermlineSet": [{"allele_descriptions": described}]}))
    built = build_germlines(v=path, d=path, j=path)
    assert (built.v + built.d + built.j, built.remarks) == (alleles, ())


@pytest.mark.parametrize(
    ("alleles", "message"),
    [
        ([], "holds no alleles"),
        ([{"coding_sequence": "ACGT"}], "starts ACGT has no label"),
        ([{"label": "x", "locus": "igi", "coding_sequence": V.sequence}], "x is of locus IGI"),
        ([{"label": "x"}], "no AIRR GermlineSet"),
    ],
)
def test_a_faulty_germline_set_is_refused(tmp_path, alleles, message):
    (tmp_path / "set.json").write_text(json.dumps({"GermlineSet": [{"allele_descriptions": alleles}]}))
    with pytest.raises(InputError, match=message):
        build_germlines(v=tmp_path / "set.json", j=tmp_path / "set.json")


def test_each_allele_left_out_or_changed_has_its_reason(build):
    dice = random.Random(1)
    cases = {
        "noise": ("".join(dice.choices("ACGT", k=300)), False, "does not look like"),
        "short": (V.sequence[:40], False, "has 40 bases"),
        "genomic": (V.sequence + "CACAGTG" * 10, False, "from its Cys on"),
        "TRBV5-1*01": (V.sequence, False, "TRB"),
        "kappa": (HUMAN.by_name["IGKV1-33*01"].sequence, False, "no IGKJ"),
        "leader": ("ATGGAGTTTGGGCTGAGCTGGCTTTTTCTTGTG" + V.sequence, True, "lost the 33 bases"),
    }
    built = build(v={V.name: V.sequence} | {name: case[0] for name, case in cases.items()})
    assert [allele.names for allele in built.v] == [(V.name, "leader")]
    assert {remark.allele: remark.used for remark in built.remarks} == {n: c[1] for n, c in cases.items()}
    assert all(cases[remark.allele][2] in remark.text for remark in built.remarks)


@pytest.mark.parametrize(
    ("segments", "message"),
    [
        ({"v": {J.name: J.sequence}}, r"v\.fasta has no usable V allele: IGHJ4\*02 is a J"),
        ({"j": {"x": V.sequence}}, r"j\.fasta has no usable J allele: x has 296 bases"),
        ({"d": {"x": V.sequence}}, r"d\.fasta has no usable D allele: x"),
        ({"j": {"IGKJ1*01": HUMAN.by_name["IGKJ1*01"].sequence}}, r"IGHV3-23\*01 has no IGHJ"),
        ({"v": [("x", V.sequence), ("x", V.sequence[:-1])]}, r"v\.fasta: x is also the name of another"),
        ({"v": {f"read{at}": "ACGT" for at in range(6000)}}, "read5000 is past .* not reads"),
        ({"v": {"": V.sequence}}, "sequence 1 has no name"),
    ],
)
def test_a_failed_build_names_file_and_allele_and_writes_nothing(build, tmp_path, segments, message):
    with pytest.raises(InputError, match=message):
        build(**segments, out=tmp_path / "ref")
    assert not (tmp_path / "ref").exists()


def test_nothing_is_overwritten_unasked(build, tmp_path):
    build(out=tmp_path / "ref")
    with pytest.raises(UsageError, match="--force"):
        build(out=tmp_path / "ref")
    assert build(out=tmp_path / "ref", force=True) == load_reference(tmp_path / "ref")
    with pytest.raises(UsageError, match="is an input too"):
        build(out=tmp_path, force=True)


def test_the_commands(fasta, tmp_path, capfd):
    v, j = fasta("v.fa", {V.name: V.sequence, "stub": "ACGT"}), fasta("j.fa", {J.name: J.sequence})
    for call in (["build", "--v", v, "--j", j, "-o", tmp_path / "ref"], ["show", tmp_path / "ref"], ["list"]):
        germlines(list(map(str, call)), result_action="return_value")
    out, err = capfd.readouterr()
    assert "left out: stub has 4 bases" in err
    assert f"IGHV3-23*01\tV\tIGH\tIGHV3-23\t\t296\tF\t286\t{V.gapped}\t" in out
    assert f"\nhuman\t{len(HUMAN.v)}\t{len(HUMAN.d)}\t{len(HUMAN.j)}\t" in out
    assert {"human", "mouse", "mouse-balbc"} <= set(list_germlines()["name"])
    assert show_germlines("human").height == len(HUMAN.v + HUMAN.d + HUMAN.j + HUMAN.c)


def test_the_papers_alleles_are_all_kept_and_numbered_as_imgt_does(data):
    files = {segment: data / f"paper/germline_{segment}.fasta.gz" for segment in "vdj"}
    built = build_germlines(**files)
    given = {name: bases for path in files.values() for name, bases in read_fasta(path)}
    assert {name: allele.sequence for name, allele in built.by_name.items()} == given
    gapped = read_fasta(data / "paper/germline_v_gapped.fasta.gz")
    # Each of the two has a deletion that could lie in either of two neighbouring codons.
    differing = {name for name, bases in gapped if built.by_name[name].gapped != bases.rstrip(".")}
    assert differing == {"IGHV4-31*05", "IGHV5-10-1*02"}


@pytest.mark.skipif(not shutil.which("CreateGermlines.py"), reason="needs Change-O")
def test_change_o_uses_the_folder_as_it_is(build, tmp_path):
    build(v={V.name: V.sequence, "IGHV3-23D*01": V.sequence}, out=tmp_path / "ref")
    whole = V.gapped + J.sequence
    row = {"sequence_id": "a", "sequence_alignment": whole, "v_call": "IGHV3-23D*01", "j_call": J.name}
    row |= {"d_call": "", "np1_length": 0, "np2_length": 0, "d_germline_start": "", "d_germline_end": ""}
    row |= {"v_germline_start": 1, "v_germline_end": len(V.gapped)}
    row |= {"j_germline_start": 1, "j_germline_end": len(J.sequence)}
    (tmp_path / "in.tsv").write_text("\t".join(row) + "\n" + "\t".join(map(str, row.values())) + "\n")
    call = ["CreateGermlines.py", "-d", "in.tsv", "-r", "ref", "-g", "full", "-o", "out.tsv"]
    subprocess.run(call, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "out.tsv").read_text().count(whole) == 2
