import json

import polars as pl
import pytest
from reads import HEAVY, KAPPA, mutate

import clonaire
from clonaire.cli.main import main
from clonaire.formats.tables import read_table


def fasta(path, *reads):
    path.write_text("".join(f">r{number}\n{read}\n" for number, read in enumerate(reads)))
    return path


def partition(table):
    return set(table.group_by("clone_id").agg(pl.col("sequence_id").sort().str.join(" "))["sequence_id"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return clonaire.demo(tmp_path_factory.mktemp("demo"))


def test_the_demo_finds_its_lineages(demo):
    table, truth = (
        read_table(demo.folder / "rearrangements.tsv"),
        read_table(demo.folder / "input/study.truth.tsv"),
    )
    assert table["sequence_id"].equals(truth["sequence_id"])
    assert len(partition(table) & partition(truth)) > 0.98 * len(partition(truth))
    assert table.group_by("clone_id").agg(pl.n_unique("subject_id"))["subject_id"].max() == 1


def test_the_tables_agree(demo):
    table = read_table(demo.folder / "rearrangements.tsv")
    sizes = table.group_by(pl.col("clone_id").cast(int)).len().sort("clone_id")
    assert demo.lineages.select("clone_id", "sequences").rows() == sizes.rows()
    assert demo.samples["reads"].sum() == demo.fates["reads"].sum() == table.height
    for sample, reads in demo.samples.select("sample_id", "reads").rows():
        assert demo.lineages[f"copies_{sample}"].sum() == reads
        assert demo.lineages[f"share_{sample}"].sum() == pytest.approx(1, abs=1e-3)


def test_the_folder_records_its_making(demo):
    record = json.loads((demo.folder / "run.json").read_text())
    assert (record["format_version"], len(record["inputs"])) == (3, 5)
    written = {path.relative_to(demo.folder).as_posix() for path in demo.folder.rglob("*") if path.is_file()}
    assert {name for name in written if not name.startswith(("store/", "input/"))} == set(record["files"]) - {
        "store"
    }
    assert not list(demo.folder.glob(".*"))


def test_run_equals_annotate_then_lineages(tmp_path):
    clonaire.simulate(tmp_path / "sim", reads=1500, seed=4)
    clonaire.run(tmp_path / "sim.fasta", tmp_path / "out")
    stepwise = clonaire.lineages(clonaire.annotate(tmp_path / "sim.fasta"))
    assert read_table(tmp_path / "out/rearrangements.tsv")["clone_id"].equals(stepwise["clone_id"])


def test_a_sheet_joins_samples_by_subject_and_survives_an_empty_one(tmp_path):
    for name in "abc":
        fasta(tmp_path / f"{name}.fa", mutate(HEAVY, 0.02, ord(name)), KAPPA, "ACGT")
    (tmp_path / "d.fa").touch()
    (tmp_path / "s.csv").write_text(
        "sample,subject,file,reads\n007,P,a.fa,x\n1E5,Q,b.fa,y\nz,P,c.fa,z\nd,R,d.fa,\n"
    )
    result = clonaire.run(tmp_path / "s.csv", tmp_path / "out")
    assert result.samples.select("sample_id", "original_reads", "reads", "no_v_gene", "lineages").rows() == [
        ("007", "x", 3, 1, 1),
        ("1E5", "y", 3, 1, 1),
        ("z", "z", 3, 1, 1),
        ("d", None, 0, 0, 0),
    ]
    table = read_table(tmp_path / "out/rearrangements.tsv")
    assert table["sample_id"].to_list() == ["007"] * 3 + ["1E5"] * 3 + ["z"] * 3
    assert table["sequence_id"].n_unique() == 9
    assert table["clone_id"][0] == table["clone_id"][6] != table["clone_id"][3]


def test_a_table_keeps_its_own_subjects_and_columns(tmp_path):
    given = pl.DataFrame({"sequence": HEAVY, "subject_id": ["P", "Q", "P"], "note": ["=1", "x", "y"]})
    given.write_csv(tmp_path / "t.tsv", separator="\t")
    clonaire.run(tmp_path / "t.tsv", tmp_path / "out")
    table = read_table(tmp_path / "out/rearrangements.tsv")
    assert table.select("subject_id", "note", "clone_id").rows() == [
        ("P", "=1", "1"),
        ("Q", "x", "2"),
        ("P", "y", "1"),
    ]


def test_calls_and_junctions_alone_are_grouped(tmp_path):
    calls = clonaire.annotate(fasta(tmp_path / "r.fa", HEAVY, HEAVY, "ACGT"))
    calls.select("sequence_id", "v_call", "j_call", "junction").write_csv(tmp_path / "t.tsv", separator="\t")
    result = clonaire.run([tmp_path / "t.tsv", tmp_path / "r.fa"], tmp_path / "out")
    assert result.samples.select("reads", "no_usable_calls", "lineages").rows() == [(3, 1, 1), (3, 0, 1)]
    assert result.lineages["sequences"].to_list() == [2, 2]


def test_raw_pairs_are_all_accounted_for(tmp_path):
    simulated = clonaire.simulate(tmp_path / "s", protocol="study", layout="umi-pairs", reads=200)
    result = clonaire.run(
        tmp_path / "s.samples.tsv", tmp_path / "out", umi="N" * 12, primers=tmp_path / "s.primers.fasta"
    )
    assert result.samples["reads"].sum() == simulated.reads.height == 1000
    assert result.samples["copies"].sum() == 200


def test_reads_without_any_antibody(tmp_path, capsys):
    main(["run", str(fasta(tmp_path / "r.fa", "ACGT")), "-o", str(tmp_path / "out")])
    assert "0 lineages in 1 sample" in capsys.readouterr().err


def test_results_and_inputs_are_safe(tmp_path):
    reads = fasta(tmp_path / "r.fa", HEAVY)
    clonaire.run(reads, tmp_path / "out")
    with pytest.raises(clonaire.UsageError, match="--force"):
        clonaire.run(reads, tmp_path / "out")
    with pytest.raises(clonaire.UsageError, match="is an input too"):
        clonaire.run(tmp_path / "out/rearrangements.tsv", tmp_path / "out", force=True)
    assert clonaire.run(fasta(reads, KAPPA), tmp_path / "out", force=True).lineages["locus"].to_list() == [
        "IGK"
    ]


def test_simulated_cells_are_run_as_cells(tmp_path):
    truth = clonaire.simulate(tmp_path / "s", layout="cells", reads=60).truth
    cells = clonaire.run(tmp_path / "s.fasta", tmp_path / "out").cells
    assert sorted(cells["cell_id"]) == sorted(set(truth["cell_id"]))
