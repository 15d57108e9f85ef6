"""A library's layout is read from its reads, and nothing is invented for reads that have none."""

import json
import random

import pytest
from preparation.raw import bases, changed, mates, other_strand, write_fastq

import clonaire
from clonaire import InputError
from clonaire.api.prepare import j_guide, make_recipe
from clonaire.formats.inputs import resolve_inputs
from clonaire.germlines.store import load_reference
from clonaire.preparation.layouts import Layout, agreed, find_layout
from clonaire.study.raw_samples import by_species

HUMAN = load_reference("human")
RECIPE, J_GENES = make_recipe(HUMAN), j_guide(HUMAN)
GENES = {allele.name: allele.sequence for allele in (*HUMAN.v, *HUMAN.j, *HUMAN.c)}
V_GENES = ("IGHV1-2*02", "IGHV3-23*01", "IGHV4-34*01", "IGHV3-7*01")
LINKER = "CAACGCAGAGTAC"


def molecule(seed):
    return GENES[V_GENES[seed % 4]] + bases(6 + seed % 37, seed) + GENES["IGHJ4*02"]


def files(folder, pairs):
    pairs = random.Random(0).sample(pairs, len(pairs))
    return [write_fastq(folder / f"s_R{n}.fq", side) for n, side in enumerate(zip(*pairs, strict=True), 1)]


def found(folder, fragments):
    return find_layout(*files(folder, [mates(one, 250) for one in fragments]), RECIPE, J_GENES).options()


def tag(length, seed):
    return bases(length, f"tag{seed}")


@pytest.mark.parametrize(
    ("library", "umi"),
    [
        (lambda n, _: tag(12, n) + molecule(n), "R1:N{12}"),
        (lambda n, _: tag(12, n) + molecule(0), "R1:N{12}"),
        (lambda n, _: molecule(n) + tag(17, n), "R2:N{17}"),
        (lambda n, _: tag(6, n) + molecule(n) + tag(6, -n), "R1:N{6},R2:N{6}"),
        (lambda n, read: tag(12, n) + molecule(n) + tag(8, (n, read)), "R1:N{12},R2:X{8}"),
        (lambda n, _: LINKER + tag(10, n) + molecule(n), f"R1:{LINKER}N{{10}}"),
        (lambda n, read: "GTTA"[:read] + LINKER + tag(10, n) + molecule(n), f"R1:*{LINKER}N{{10}}"),
    ],
)
def test_a_umi_is_found(tmp_path, library, umi):
    fragments = [library(n, read) for n in range(200) for read in range(3)]
    assert found(tmp_path, fragments) == {"umi": umi, "primer_length": "0,0"}


@pytest.mark.parametrize(
    "library",
    [
        molecule,
        lambda n: molecule(n // 3),
        lambda n: molecule(n // 3)[20:-25],
        lambda n: molecule(n // 3)[20 : -len(GENES["IGHJ4*02"])],
        lambda n: molecule(n // 3)[n // 3 % 40 :],
        lambda n: bases(300, n // 3),
        lambda n: molecule(0),
        lambda n: tag(4 + n % 9, n) + molecule(0),
        *(
            lambda n, length=length: tag(length, n) + molecule(0) + tag(length, -n)
            for length in (4, 6, 8, 12)
        ),
        lambda n: tag(12, n) + molecule(n // 3),
    ],
)
def test_nothing_is_invented(tmp_path, library):
    options = found(tmp_path, map(library, range(1200)))
    assert ("N{" in options["umi"], options["primer_length"]) == (False, "0,0")


def test_barcodes_and_umis_on_either_mate_are_refused_with_the_option(tmp_path):
    with pytest.raises(InputError, match=r"give --umi 'R1:N\{12\}'"):
        found(tmp_path, [tag(12, n % 47) + molecule(n) for n in range(600)])
    tagged = [tag(12, n // 4) + molecule(n // 4) for n in range(800)]
    with pytest.raises(InputError, match="on R1 in some pairs"):
        found(tmp_path, [other_strand(one) if n % 2 else one for n, one in enumerate(tagged)])


def test_primers_show_as_shared_changes_but_an_allele_does_not(tmp_path):
    primed = [GENES["IGHV1-2*02"][:20] + molecule(n)[20:] for n in range(200)]
    assert found(tmp_path, primed)["primer_length"] == "20,0"
    both = [one[:-10] + changed(one[-10:], 1, 4, 7) for one in primed]
    assert found(tmp_path, both)["primer_length"] == "20,20"
    with_tails = [one + bases(25 * (n % 5 > 0), 0) for n, one in enumerate(both)]
    assert found(tmp_path, with_tails)["primer_length"] == "20,0"
    assert found(tmp_path, [changed(molecule(n), 10) for n in range(200)])["primer_length"] == "0,0"


def test_a_small_or_clonal_sample_takes_the_layout_of_its_fellows():
    shown = Layout(("NNNNNNNN", ""), (True, False), (20, 0), pairs=999)
    layouts = agreed([shown, Layout(shown.tags, pairs=999), Layout(pairs=3), Layout(pairs=999)])
    assert [one.options() for one in layouts] == [*[shown.options()] * 3, Layout().options()]


@pytest.mark.parametrize(
    ("name", "umi", "primer_length"),
    [
        ("human/miseq", "none", "20,0"),
        ("other/camelid", "R1:N{12}", "0,0"),
        ("tcr/umi_tiny", "R2:GTCGTGACTGGGAAAACCCTGGN{6}", "0,0"),
    ],
)
def test_real_pairs(data, name, umi, primer_length):
    options = find_layout(*(data / f"{name}_R{mate}.fastq.gz" for mate in (1, 2)), RECIPE, J_GENES).options()
    assert umi in options["umi"]
    assert options["primer_length"] == primer_length


def test_no_subclass_is_read_from_a_primer(tmp_path):
    """One primer has the bases of IgA1 where the subclasses differ, and amplifies IgA2 too."""
    fragment = molecule(1) + GENES["IGHA2*01"][:28] + GENES["IGHA1*01"][28:48]
    r1, r2 = files(tmp_path, [mates(fragment, 250)])

    def genes(**options):
        call = clonaire.annotate(clonaire.prepare(r1, r2, **options).sequences)["c_call"].item()
        return {name.split("*")[0] for name in call.split(",")}

    assert genes() == genes(protocol="race") == {"IGHA1", "IGHA2"}
    assert genes(primers="none") == {"IGHA1"}


def test_raw_reads_are_prepared_with_the_genes_of_their_species(tmp_path):
    mouse = load_reference("mouse")
    v, j = ([one.sequence for one in genes if one.locus == "IGH"] for genes in (mouse.v, mouse.j))
    samples = resolve_inputs(files(tmp_path, [mates(v[n] + bases(9, n) + j[0], 250) for n in range(60)]))
    assert [(one.name, numbers) for one, numbers in by_species(samples, None, chooses=True)] == [
        ("mouse", [0])
    ]
    assert by_species(samples, HUMAN, chooses=True)[0][0].name == "human"


def test_run_names_the_layout_and_the_umis_that_collide(tmp_path, capsys):
    fragments = [tag(10, n % 30) + molecule(n) for n in range(40) for _ in range(3)]
    reads = write_fastq(tmp_path / "reads.fq", fragments)
    result = clonaire.run(reads, tmp_path / "out", threads=1, progress=True)
    assert result.samples["reads", "copies", "umi_collision_rate"].rows() == [(120, 40, 0.3333)]
    assert "show the layout --umi 'R1:N{10}' --primer-length 0,0" in capsys.readouterr().err
    assert json.loads((tmp_path / "out/run.json").read_text())["settings"]["umi"] == "R1:N{10}"
    assert clonaire.prepare(reads).sequences["umi_count"].sum() == 40
    assert clonaire.prepare(reads, umi="none").sequences["duplicate_count"].sum() == 120
