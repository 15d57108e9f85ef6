"""T cells through the commands, alone and beside B cells."""

import polars as pl
import pytest

import clonaire
from clonaire.formats.tables import read_table

IS_T_CELL = pl.col("locus").str.starts_with("TR")


def pairs(first, second):
    return pl.DataFrame([first.alias("first"), second.alias("second")]).n_unique()


@pytest.fixture(scope="module")
def bulk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bulk")
    drawn = clonaire.simulate(folder / "sim", locus="TRB", reads=1500, error_rate=0.005, seed=4)
    return drawn, clonaire.run(folder / "sim.fasta", folder / "out", threads=1).folder


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A Cell Ranger folder in which B and T cells share their barcodes."""
    folder, truths = tmp_path_factory.mktemp("multi"), {}
    for name, locus in (("vdj_b", "IGH"), ("vdj_t", "TRB")):
        drawn = clonaire.simulate(layout="cells", locus=locus, reads=200, seed=5)
        (folder / name).mkdir()
        text = "".join(f">{contig}\n{bases}\n" for contig, bases in drawn.reads.rows())
        (folder / name / "filtered_contig.fasta").write_text(text)
        truths[locus] = drawn.truth
    return truths, clonaire.run(folder, tmp_path_factory.mktemp("mixed") / "out", threads=1).folder


def test_reads_with_errors_join_their_clonotypes(bulk):
    drawn, folder = bulk
    rows, true = read_table(folder / "rearrangements.tsv"), drawn.truth["clone_id"].n_unique()
    assert rows["junction"].n_unique() > true + 100
    assert pairs(rows["clone_id"], drawn.truth["clone_id"]) <= true + 3
    assert rows["clone_id"].n_unique() >= true - 3


def test_clonotypes_have_no_mutation_ancestor_or_tree(bulk):
    lineages = read_table(bulk[1] / "lineages.tsv")
    assert lineages["mutation"].count() == lineages["ancestor_junction"].count() == 0
    assert lineages["junction"][0] == bulk[0].truth["naive_junction"].mode()[0]
    assert not list(bulk[1].glob("trees/**/*.nwk"))


@pytest.mark.parametrize("method", ["likelihood", "threshold"])
def test_every_method_gives_the_clonotypes_of_the_run(bulk, method):
    rows = read_table(bulk[1] / "rearrangements.tsv")
    assert clonaire.lineages(rows.drop("clone_id"), method=method)["clone_id"].equals(rows["clone_id"])


def test_a_search_finds_the_clonotype_of_a_seed_with_its_misread_copies(bulk):
    drawn, folder = bulk
    largest = drawn.truth.filter(pl.col("clone_id") == pl.col("clone_id").mode().min())
    seed = largest.head(1).select("sequence_id", sequence="naive_sequence")
    hits = clonaire.search(folder, seeds=seed).hits
    assert hits["sequence_id"].equals(largest["sequence_id"])
    assert hits["junction"].n_unique() > 1


def test_the_genotype_holds_only_alleles_of_the_donor(bulk):
    listed = set(read_table(bulk[1] / "genotype.tsv").filter(segment="J")["allele"])
    assert len(listed) > 10
    assert listed <= set(bulk[0].genotypes["allele"])


def test_b_cells_and_t_cells_are_counted_apart(mixed):
    truths, folder = mixed
    sample = read_table(folder / "samples.tsv").row(0, named=True)
    assert (sample["b_cells"], sample["t_cells"]) == ("100", "100")
    assert int(sample["clonotypes"]) == truths["TRB"]["clone_id"].n_unique()
    rows = read_table(folder / "rearrangements.tsv")
    assert rows.group_by("clone_id").agg(kinds=IS_T_CELL.n_unique())["kinds"].max() == 1
    assert rows.filter(IS_T_CELL).group_by("cell_id").agg(pl.n_unique("clone_id"))["clone_id"].max() == 1
    assert read_table(folder / "cells.tsv")["flag"].count() == 0
