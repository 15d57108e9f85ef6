import polars as pl
import pytest

import clonaire
from clonaire.api.trees import trees
from clonaire.clonality.genealogy.chains import MASK
from clonaire.clonality.genealogy.lone import lone_junctions, residues
from clonaire.formats.tables import read_table


@pytest.fixture(scope="module")
def table():
    simulation = clonaire.simulate(reads=400, seed=6, mutation_rate=0.1, indel_rate=0.1)
    return clonaire.annotate(simulation.reads).hstack(simulation.truth.select("clone_id", "naive_junction"))


def test_a_lineage_has_one_mask_on_the_columns_of_its_rows(table):
    shared = clonaire.lineages(table).rename({MASK: "shared"})
    assert shared.select(pl.col("shared").n_unique().over("clone_id")).to_series().max() == 1
    for read, mask in shared.drop_nulls("shared").select("sequence_alignment", "shared").rows():
        assert sum(a != b for a, b in zip(read[:309], mask, strict=False)) < 80


def test_the_commonest_mask_spares_other_light_chains_and_rows_without_a_lineage():
    rows = pl.DataFrame(
        {
            "cell_id": list("abcabd"),
            "j_call": [*["IGHJ4"] * 3, "IGKJ1", "IGKJ1", None],
            "v_call": ["IGHV1-2", "IGHV1-2", "IGHV1-2", "IGKV1-5", "IGKV3-20", "IGHV1-2"],
            "junction": "TGTTGG",
            MASK: list("BBACDE"),
        }
    )
    assert clonaire.lineages(rows, method="threshold")[MASK].to_list() == list("BBBCDE")


def test_a_lone_read_gives_the_junction_that_trees_would(table):
    lone = lone_junctions(table)
    full = trees(table.with_columns(clone_id="sequence_id"), largest=0).ancestors.sort("clone_id")["junction"]
    assert (lone == full).mean() > 0.7  # The two models were learned apart.
    assert (lone != table["junction"]).mean() > 0.9
    assert not residues(lone).filter(table["productive"]).str.contains("*", literal=True).any()


def masks_in_a_lineage(rows):
    return rows.drop_nulls("clone_id").group_by("clone_id").agg(pl.col(MASK).n_unique())[MASK].max()


def test_lineages_gives_the_masks_that_run_does(table, tmp_path):
    reads = table.select("sequence_id", "sequence")
    reads.write_parquet(tmp_path / "reads.parquet")
    clonaire.run(tmp_path / "reads.parquet", tmp_path / "run")
    grouped = clonaire.lineages(table)
    assert masks_in_a_lineage(table) > 1 == masks_in_a_lineage(grouped)
    assert grouped[MASK].to_list() == read_table(tmp_path / "run" / "rearrangements.tsv")[MASK].to_list()


@pytest.mark.parametrize("method", ["likelihood", "threshold", "mobille"])
def test_another_tool_keeps_its_own_columns_in_the_shared_mask(table, method):
    ungapped = pl.col(MASK).str.replace_all(".", "", literal=True)
    theirs = table.select("sequence", "v_call", "j_call", "junction", "junction_aa", ungapped)
    grouped = clonaire.lineages(theirs, method=method)
    assert masks_in_a_lineage(grouped) == 1
    assert set(grouped[MASK]) < set(theirs[MASK])
    assert MASK not in clonaire.lineages(theirs.drop(MASK), method="threshold")
