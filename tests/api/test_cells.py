import polars as pl
import pytest

import clonaire
from clonaire.formats.tables import read_table


@pytest.fixture(scope="module")
def chains():
    """Unrelated, productive heavy chains and light chains."""
    drawn = clonaire.simulate(protocol="unrelated", reads=60, layout="cells", mutation_rate=0.03, seed=3)
    return drawn.reads["sequence"][::2].to_list(), drawn.reads["sequence"][1::2].to_list()


@pytest.fixture(scope="module")
def contigs(chains):
    heavy, light = chains
    cells = {
        "a1": [heavy[0], light[0]],
        "a2": [heavy[0], light[0], light[9]],
        "a3": [heavy[0]],
        "a4": [heavy[0], light[8]],
        "b1": [heavy[1], light[1]],
        "b2": [heavy[1], light[1], heavy[7][:150] + "TAGATAGATAG" + heavy[7][161:]],
        "doublet": [heavy[1], heavy[0], light[1], light[0]],
        "light": [light[0]],
        "junk": ["ACGT" * 60],
        "unsure": [heavy[2], light[2], heavy[1]],
        "empty": [heavy[0], light[0]],
        None: [heavy[0], light[0]],
    }
    rows = [
        (f"{cell}_{number}", cell, sequence, 50 - number, cell != "empty", (cell, number) != ("unsure", 2))
        for cell, sequences in cells.items()
        for number, sequence in enumerate(sequences)
    ]
    names = ["sequence_id", "cell_id", "sequence", "duplicate_count", "is_cell", "high_confidence"]
    return pl.DataFrame(rows, names, orient="row").with_columns(
        pl.when(pl.col("cell_id").is_null()).then(1).otherwise("duplicate_count").alias("duplicate_count")
    )


def run(rows, folder, **options):
    rows.write_csv(folder / "in.csv")
    return clonaire.run(folder / "in.csv", folder / "out", **options)


def clones(result):
    return dict(read_table(result.folder / "rearrangements.tsv")["sequence_id", "clone_id"].rows())


@pytest.fixture(scope="module")
def result(contigs, tmp_path_factory):
    return run(contigs, tmp_path_factory.mktemp("cells"))


def test_every_cell_is_kept_and_flagged(result):
    assert dict(read_table(result.folder / "cells.tsv")["cell_id", "flag"].rows()) == {
        **dict.fromkeys(["a1", "a4", "b1", "b2", "unsure"]),
        "a2": "two light chains",
        "a3": "no light chain",
        "doublet": "two heavy chains",
        "light": "no heavy chain",
        "junk": "no heavy chain",
    }
    best = result.cells.filter(cell_id="doublet")["heavy_sequence_id", "light_sequence_id", "clone_id"]
    assert best.rows() == [("doublet_0", "doublet_2", 2)]


def test_light_chains_follow_their_cell_and_a_doublet_is_no_bridge(result):
    found = clones(result)
    assert {name for name, clone in found.items() if clone == "1"} == {
        *("a1_0", "a1_1", "a2_0", "a2_1", "a2_2", "a3_0", "a4_0", "a4_1", "doublet_1", "None_0")
    }
    assert {name for name, clone in found.items() if clone == "2"} == {
        *("b1_0", "b1_1", "b2_0", "b2_1", "doublet_0", "doublet_2", "doublet_3")
    }
    assert {name for name, clone in found.items() if not clone} == {
        "b2_2",
        "light_0",
        "junk_0",
        "unsure_2",
        "empty_0",
        "empty_1",
    }


def test_the_summaries_count_cells(result):
    first = result.lineages.row(0, named=True)
    assert (first["locus"], first["cells"], first["copies"], first["light_agreement"]) == (
        "IGH",
        4,
        5,
        0.6667,
    )
    assert first["light_junction"] == result.cells.filter(cell_id="a1")["light_junction"].item()
    assert result.samples["cells", "lineages", "largest_share"].rows() == [(10, 3, 0.5556)]


def test_lineages_agrees_with_run_in_any_order(result):
    table = read_table(result.folder / "rearrangements.tsv").reverse()
    assert clonaire.lineages(table.drop("clone_id"))["clone_id"].equals(table["clone_id"])


def test_bulk_results_replace_those_of_cells(contigs, tmp_path):
    run(contigs, tmp_path)
    bulk = run(contigs.with_columns(cell_id=None), tmp_path, force=True)
    assert bulk.cells is None
    assert "cells" not in bulk.lineages
    assert not (bulk.folder / "cells.tsv").exists()


@pytest.mark.parametrize(("kept", "cells"), [("^empty", 0), ("^junk", 1), ("^light", 1), ("^a3", 1)])
def test_a_sample_may_have_no_pair(contigs, tmp_path, kept, cells):
    assert run(contigs.filter(pl.col("sequence_id").str.contains(kept)), tmp_path).cells.height == cells


def test_calls_alone_make_the_same_cells(result, tmp_path):
    table = read_table(result.folder / "rearrangements.tsv").select(
        *("sequence_id", "cell_id", "v_call", "j_call", "junction", "productive"),
        *("duplicate_count", "is_cell", "high_confidence"),
    )
    columns = ["cell_id", "clone_id", "flag"]
    assert run(table, tmp_path).cells[columns].equals(result.cells[columns])


def test_cell_ranger_s_files_give_a_row_for_each_barcode(data, tmp_path):
    found = clonaire.run(data / "tenx/human", tmp_path / "out")
    barcodes = read_table(data / "tenx/human/filtered_contig_annotations.csv.gz")["cell_id"]
    assert found.cells["cell_id"].sort().equals(barcodes.unique().sort())
    assert found.lineages["cells"].sum() == found.cells["clone_id"].count()
