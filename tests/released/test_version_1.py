"""What the first release stored opens whole in every command.

The archive holds that release's default model, a reference that it built from a few OGRDB alleles, and its
run of a simulated study of two subjects with that reference. Never write it again with later code.
"""

import tarfile
from pathlib import Path

import polars as pl
import pytest
from reads import HEAVY

import clonaire
from clonaire.formats.tables import read_table


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def rows(stored):
    return read_table(stored / "run/rearrangements.tsv")


def test_the_steps_read_the_run_with_its_reference(stored, rows):
    run, its_alleles = stored / "run", set(clonaire.show_germlines(stored / "reference")["name"])
    annotated = clonaire.annotate(run)
    assert annotated["junction"].equals(rows["junction"])
    assert set(annotated["v_call"].str.extract("^([^,]*)")) <= its_alleles
    assert clonaire.lineages(run)["clone_id"].equals(rows["clone_id"])
    assert set(clonaire.trees(run, largest=1).ancestors["clone_id"]) == set(rows["clone_id"])
    assert clonaire.explain(run, rows["sequence_id"][3]).row["junction"] == rows["junction"][3]
    hits = clonaire.search(run, seeds=rows["sequence"][0]).hits
    assert rows["sequence_id"][0] in hits["sequence_id"]
    assert clonaire.select(run).equals(rows)
    assert clonaire.select(run, purpose="synthesis").height == rows["cell_id"].n_unique()


def test_its_statistics_and_its_report(stored, tmp_path):
    written = pl.read_csv(stored / "run/stats/totals.tsv", separator="\t", infer_schema=False)
    columns = ["sample_id", "locus", "timepoint", "sequences", "copies", "lineages"]
    assert clonaire.stats(stored / "run").totals[columns].cast(pl.String).equals(written[columns])
    clonaire.report(stored / "run", tmp_path / "report.html")
    assert "4 samples" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("reference", ["reference", "run/germlines"])
def test_the_reference_and_the_model(stored, tmp_path, reference):
    options = {"germlines": stored / reference, "model": stored / "model.json"}
    assert clonaire.annotate(HEAVY, **options)["v_call"][0].startswith("IGHV3-23")
    clonaire.simulate(tmp_path / "s", reads=30, **options)
    assert clonaire.run(tmp_path / "s.fasta", tmp_path / "out", **options).samples["productive"][0] > 20


def test_force_replaces_all_that_it_wrote_and_nothing_else(tmp_path):
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "r.fa").write_text(f">a\n{HEAVY}\n")
    (tmp_path / "run/trees/clone_1_edited.nwk").touch()
    clonaire.run(tmp_path / "r.fa", tmp_path / "run", force=True)
    assert [path.name for path in (tmp_path / "run").rglob("*") if path.match("clone_*")] == [
        "clone_1_edited.nwk"
    ]
    assert not [*(tmp_path / "run").rglob("yours*"), *(tmp_path / "run").glob("cells.*")]


def test_what_its_manual_says_to_import(rows):
    from clonaire.germlines.store import load_reference
    from clonaire.phylo.newick import to_newick
    from clonaire.repertoire.summary import summarise
    from clonaire.repertoire.tally import merge, tally

    assert "IGHV3-23*01" in to_newick(load_reference("human").trees["IGH", "V"].tree)
    assert summarise(merge(map(tally, rows.iter_slices(30)))).totals["sequences"].sum() == rows.height
