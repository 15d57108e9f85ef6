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
    assert theirs["germline_alignment"].to_list() == grouped(folder)["germline_alignment"].to_list()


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


def all_true(columns):
    return pl.all_horizontal(columns == "T")


def test_alakazam_builds_every_clone(folder, call, tmp_path):
    probe = ["Rscript", "-e", "library(alakazam)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs Debian's r-cran-alakazam, which only root can install")
    theirs = call(folder, "alakazam.tsv", "Rscript", HERE / "use_alakazam.R")
    sizes = grouped(folder).filter(locus="IGH").group_by("clone_id").agg(pl.len().cast(str))
    assert set(theirs.select("clone_id", "seq_count").rows()) == set(sizes.rows())
    # Only a row with an insertion in its junction is longer than its lineage's germline.
    rows = grouped(folder).join(
        read_table(folder / "lineages.tsv")["clone_id", "ancestor_junction"], "clone_id"
    )
    is_longer = pl.col("junction").str.len_bytes() > pl.col("ancestor_junction").str.len_bytes()
    assert set(theirs.filter(fits="FALSE")["clone_id"]) == set(
        rows.filter(is_longer, locus="IGH")["clone_id"]
    )
    clonaire.select(folder / "rearrangements.tsv", tmp_path / "rearrangements.tsv", purpose="dowser")
    assert set(call(tmp_path, "alakazam.tsv", "Rscript", HERE / "use_alakazam.R")["fits"]) == {"TRUE"}
