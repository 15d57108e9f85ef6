"""Every step command gives the answer of `run`, on real reads of two subjects."""

import shutil

import polars as pl
import pytest

import clonaire
from clonaire.formats.row import as_text
from clonaire.formats.tables import read_table

CALLS = ["sequence_id", "v_call", "d_call", "j_call", "v_candidates", "v_placement", "junction"]


def cells_of_common_junctions(path):
    table = read_table(path)
    heavy = table.filter(pl.col("cellranger_junction").str.ends_with("TGG"))
    common = heavy.sort(-pl.len().over("cellranger_junction").cast(int), "cell_id").gather_every(2).head(200)
    return table.join(common, "cell_id", "semi").select("sequence_id", "sequence", "cell_id", "umi_count")


@pytest.fixture(scope="module", params=["bulk", "cells"])
def run(request, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "cells":
        tables = [
            cells_of_common_junctions(data / f"donors/jaffe/{name}.tsv.gz") for name in (1279055, 1279065)
        ]
    else:
        paths = (data / f"donors/sokal/S-CoV{name}_M0_Sort2.tsv.gz" for name in (1, 10))
        tables = [read_table(path).head(500)["sequence_id", "sequence"] for path in paths]
    rows = pl.concat(
        table.with_columns(subject_id=pl.lit(name)) for name, table in zip("PQ", tables, strict=True)
    )
    rows.sample(fraction=1, shuffle=True, seed=1).write_csv(folder / "in.tsv", separator="\t")
    return clonaire.run(folder / "in.tsv", folder / "out")


@pytest.fixture(scope="module")
def rows(run):
    return read_table(run.folder / "rearrangements.tsv")


@pytest.fixture(params=["folder", "table inside", "table elsewhere"])
def source(request, run):
    table = run.folder / "rearrangements.tsv"
    if request.param == "table elsewhere":
        return shutil.copy(table, run.folder.with_name("copy.tsv"))
    return run.folder if request.param == "folder" else table


def test_annotate(source, rows):
    # Grouping lays a read with an indel in its junction on its ancestor, and weighs its D again there.
    is_gapless = rows["insertions"].is_null() & ~rows["sequence_alignment"].fill_null("").str.contains("-")
    found = as_text(clonaire.annotate(source)[CALLS])
    assert found.filter(is_gapless).equals(rows[CALLS].filter(is_gapless))
    assert found["junction"].equals(rows["junction"])


def test_lineages(source, rows):
    columns = ["sequence_id", "clone_id", "germline_alignment_d_mask"]
    assert clonaire.lineages(source)[columns].equals(rows[columns])


def test_trees(source, run):
    found, lineages = (
        clonaire.trees(source, largest=3, max_tips=250),
        run.lineages.cast({"clone_id": pl.String}),
    )
    both = lineages.join(found.ancestors, ["clone_id", "locus"], suffix="_of_trees").drop_nulls("junction")
    assert both.height > 0.95 * lineages.height
    assert both["ancestor_junction"].equals(both["junction_of_trees"], check_names=False)
    assert both["d_call"].equals(both["d_call_of_trees"], check_names=False)
    columns = ["clone_id", "node_id", "parent_id", "sequence"]
    written = pl.read_csv(run.folder / "trees/nodes.tsv", separator="\t", infer_schema=False)
    ours = as_text(found.nodes[columns]).join(written, "clone_id", "semi", maintain_order="left")
    assert ours.height
    assert ours.sort(columns).equals(written[columns].join(ours, "clone_id", "semi").sort(columns))


def test_explain(source, rows):
    for doubtful in (
        rows.drop_nulls("v_call").sort("v_probability").unique("subject_id", keep="first").to_dicts()
    ):
        row = clonaire.explain(source, doubtful["sequence_id"]).row
        assert [row[name] for name in CALLS] == [doubtful[name] for name in CALLS]


def test_search(source, run, rows):
    lineage = rows.filter(clone_id="1", locus="IGH")
    hits = clonaire.search(source, seeds=lineage["sequence"][0]).hits
    assert set(hits["clone_id"]) == {"1"}
    assert hits.height > lineage.height / 2
    assert hits.equals(clonaire.search(run.folder, seeds=lineage["sequence"][0]).hits)


@pytest.mark.parametrize(("method", "tables"), [("threshold", "parquet"), ("mobille", "tsv.gz")])
def test_another_method_and_another_form_of_tables(run, tmp_path, method, tables):
    other = clonaire.run(run.folder.with_name("in.tsv"), tmp_path, method=method, tables=tables)
    written = read_table(tmp_path / f"rearrangements.{tables}")["clone_id"].cast(pl.String)
    assert written.equals(clonaire.lineages(run.folder, method=method)["clone_id"])
    assert other.lineages.height == written.drop_nulls().n_unique()
    assert run.cells is not None or other.lineage_count != run.lineage_count  # These cells are plain cases.
    assert not list(tmp_path.glob("[lr]*.tsv"))
