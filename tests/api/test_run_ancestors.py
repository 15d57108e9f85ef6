import shutil
import subprocess

import polars as pl
import pytest

import clonaire
from clonaire.clonality.genealogy.chains import MASK
from clonaire.formats.tables import read_table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    truth = clonaire.simulate(
        folder / "s", protocol="study", locus="IGH", reads=1200, mutation_rate=0.08
    ).truth
    result = clonaire.run(folder / "s.samples.tsv", folder / "out")
    table = read_table(folder / "out/rearrangements.tsv").with_columns(pl.col("clone_id").cast(pl.UInt32))
    return result, table.with_columns(truth["naive_junction"], true_d=truth["d_call"])


def test_a_clone_has_one_mask_that_fits_its_rows(study):
    clones = study[1].drop_nulls("clone_id")
    assert clones.group_by("clone_id").agg(pl.n_unique(MASK))[MASK].max() == 1
    assert (clones[MASK].str.len_bytes() == clones["sequence_alignment"].str.len_bytes()).mean() > 0.95
    for read, mask in clones.select("sequence_alignment", MASK).rows():
        assert sum(a != b for a, b in zip(read[:309], mask, strict=False)) < 60


def test_lineages_have_better_calls_and_junctions_than_their_reads(study):
    result, table = study
    rows = table.join(result.lineages, "clone_id", suffix="_lineage")

    def errors(column, some):
        pairs = some.select(column, "naive_junction").rows()
        return sum(a != b for pair in pairs for a, b in zip(*pair, strict=False))

    for some in (rows.filter(sequences=1), rows.filter(pl.col("sequences") > 1)):
        assert errors("ancestor_junction", some) < 0.7 * errors("junction", some)
    assert (rows["d_call_lineage"] == rows["true_d"]).sum() > (rows["d_call"] == rows["true_d"]).sum()
    assert not result.lineages.filter("productive")["ancestor_junction_aa"].str.contains(r"\*").any()
    assert result.lineages["v_placement"].null_count() == 0


def test_the_largest_lineages_have_trees_rooted_on_their_ancestors(study):
    result, table = study
    largest = result.lineages.sort("sequences", descending=True, maintain_order=True).head(10)
    trees = result.folder / "trees"
    assert {path.name for path in trees.glob("*.nwk")} == {f"clone_{one}.nwk" for one in largest["clone_id"]}
    for clone, junction in largest.select("clone_id", "ancestor_junction").rows():
        lines = (trees / f"clone_{clone}.fasta").read_text().split()
        assert junction in lines[1]
        assert {line[1:] for line in lines[::2]} >= set(table.filter(clone_id=clone)["sequence_id"])


@pytest.mark.skipif(not shutil.which("CreateGermlines.py"), reason="needs Change-O")
def test_changeo_rebuilds_the_germline_of_every_row(study, tmp_path):
    folder = study[0].folder
    call = [
        "CreateGermlines.py",
        "-d",
        folder / "rearrangements.tsv",
        "-r",
        folder / "germlines",
        "-g",
        "dmask",
    ]
    subprocess.run([*call, "-o", tmp_path / "out.tsv"], check=True, capture_output=True)
    assert read_table(tmp_path / "out.tsv").height == study[1]["clone_id"].count()


def test_a_second_run_leaves_no_tree_of_the_first(tmp_path):
    for reads, expected in ((5, 1), (1, 0)):
        clonaire.simulate(tmp_path / "s", protocol="lineage", reads=reads, force=True)
        clonaire.run(tmp_path / "s.fasta", tmp_path / "out", force=True)
        assert len(list((tmp_path / "out/trees").glob("*.nwk"))) == expected
