"""Other programs load and use the output of `run`. `make test-consumers` installs them."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import clonaire
from clonaire.evaluation.comparison.lineage_scores import score_lineages
from clonaire.formats.tables import read_table

HERE = Path(__file__).parent


@pytest.fixture(params=["bulk", "cells"])
def folder(request):
    return request.getfixturevalue(request.param)


def grouped(folder):
    return read_table(folder / "rearrangements.tsv").drop_nulls("clone_id")


def agreement(ours, theirs):
    """Pairwise F of another program's lineages of heavy chains against ours."""
    ours = ours.filter(locus="IGH").select("sequence_id", known="clone_id")
    return score_lineages(ours.join(theirs.select("sequence_id", found="clone_id"), "sequence_id"))[
        "pairwise_f"
    ]


def change_o(call, folder, program, *arguments):
    command = [sys.executable, Path(sys.executable).with_name(program), *arguments]
    return call(folder, "changeo.tsv", *command, "-d", "rearrangements.tsv", "-o", "changeo.tsv")


def test_change_o_rebuilds_every_germline(folder, call):
    references = [f"germlines/{segment}.fasta" for segment in "vdj"]
    theirs = change_o(call, folder, "CreateGermlines.py", "-g", "full", "-r", *references)
    both = grouped(folder).join(theirs.select("sequence_id", rebuilt="germline_alignment"), "sequence_id")
    assert both.height == grouped(folder).height
    # We have N where a gene's base would give a productive read's ancestor a stop codon.
    for ours, rebuilt in both.select("germline_alignment", "rebuilt").rows():
        assert all(base in (other, "N") for base, other in zip(ours, rebuilt, strict=True))


def test_change_o_defines_clones(bulk, call):
    theirs = change_o(call, bulk, "DefineClones.py", "--dist", "0.15", "--norm", "len", "--nproc", "1")
    assert theirs.height == grouped(bulk).height
    assert agreement(grouped(bulk), theirs) > 70


@pytest.mark.parametrize("method", ["crude-method", "full-method"])
def test_hilary_infers_lineages(bulk, call, programs, method):
    name = f"hilary_results/inferred_{method.replace('-', '_')}_rearrangements.tsv"
    theirs = call(bulk, name, programs("hilary") / "infer-lineages", method, "rearrangements.tsv")
    theirs = theirs.with_columns(pl.col("sequence_id").str.strip_suffix("-igh"))
    assert theirs["clone_id"].count() == grouped(bulk).height
    assert agreement(grouped(bulk), theirs) > 70


def test_scirpy_finds_the_same_cells(cells, call, programs):
    theirs = call(cells, "scirpy.tsv", programs("scirpy") / "python", HERE / "use_scirpy.py")
    ours = read_table(cells / "cells.tsv")
    both = ours.join(theirs, left_on="cell_id", right_on="cell")
    assert both.height == ours.height == theirs.height == 300
    both = both.filter(pl.col("heavy_productive", "light_productive").fill_null("T").pipe(all_true))
    assert set(both.select("flag", "chain_pairing").rows()) == {
        (None, "single pair"),
        ("no light chain", "orphan VDJ"),
        ("no heavy chain", "orphan VJ"),
    }
    assert both["VDJ_1_junction"].equals(both["heavy_junction"])
    assert both["VJ_1_junction"].equals(both["light_junction"])
    assert both["VJ_1_clone_id"].fill_null(both["VDJ_1_clone_id"]).equals(both["clone_id"])
    assert both["clonotype"].count() == both.height
    mutations = both.join(grouped(cells), left_on="heavy_sequence_id", right_on="sequence_id")
    beyond = mutations["VDJ_1_v_mutation_count"].cast(float) - mutations["v_mutations"].cast(float)
    assert beyond.count() > 200
    assert beyond.abs().max() <= 6


def all_true(columns):
    return pl.all_horizontal(columns == "T")


def needs_r(package):
    probe = ["Rscript", "-e", f"find.package('{package}')"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip(f"needs Debian's r-cran-{package}, which only root can install")


def lineage_sizes(folder):
    heavy = grouped(folder).filter(locus="IGH").drop_nulls("junction")
    return set(heavy.group_by("clone_id").agg(pl.len().cast(str)).rows())


def test_alakazam_builds_every_clone(folder, call, tmp_path):
    needs_r("alakazam")
    theirs = call(folder, "alakazam.tsv", "Rscript", HERE / "use_alakazam.R")
    assert set(theirs.select("clone_id", "seq_count").rows()) == lineage_sizes(folder)
    assert set(theirs["fits"]) == {"TRUE"}
    clonaire.select(folder / "rearrangements.tsv", tmp_path / "rearrangements.tsv", purpose="dowser")
    assert set(call(tmp_path, "alakazam.tsv", "Rscript", HERE / "use_alakazam.R")["fits"]) == {"TRUE"}


def test_shazam_counts_our_mutations_and_collapses_every_clone(folder, call):
    needs_r("shazam")
    theirs = call(folder, "shazam.tsv", "Rscript", HERE / "use_shazam.R")
    both = grouped(folder).join(theirs, "sequence_id")
    assert both.height == grouped(folder).height
    # They count against the ancestor's germline, and over J too. A row out of step would have dozens more.
    beyond_v = both["mu_count"].cast(int) - both["v_mutations"].cast(int)
    assert beyond_v.is_between(-6, 20).all()
    collapsed = read_table(folder / "collapsed.tsv")
    assert set(collapsed["clone_id"]) == set(grouped(folder).filter(locus="IGH")["clone_id"])
