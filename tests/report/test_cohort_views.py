"""The views of a cohort, for another tool's table, held against the tables of `stats`."""

import numpy as np
import polars as pl
import pytest
from pages import LAPTOP, PHONE, Reader

import clonaire
from clonaire.germlines.store import load_reference

GERMLINE = load_reference("human").by_name["IGHV3-23*01"].gapped
ROWS = 300


def subject(number):
    rng = np.random.default_rng(number)
    sides = rng.integers(2, size=ROWS)
    genes = rng.choice(
        ["IGHV1-2", "IGHV3-7", "IGHV3-23"], ROWS, p=[0.3, 0.5, 0.2] if number % 2 else [0.3, 0.1, 0.6]
    )
    places = rng.integers(200, 310, ROWS)
    return pl.DataFrame(
        {
            "sequence_id": [f"r{number}.{row}" for row in range(ROWS)],
            "subject_id": f"P{number}",
            "sample_id": f"T{number}",
            "arm": ("<b>control", "patient")[number % 2],
            "clone_id": np.append(np.arange(ROWS - 1), 0),
            "v_call": [
                f"{gene}*0{1 + side * (gene == 'IGHV1-2')}" for gene, side in zip(genes, sides, strict=True)
            ],
            "j_call": [f"IGHJ6*0{2 + side}" for side in sides],
            "c_call": ["IGHM"] * (ROWS - 1) + ["IGHG1"],
            "junction_aa": [None, "CARWPHMCNQKMDVW", *[None] * (ROWS - 2)],
            "germline_alignment": GERMLINE,
            "sequence_alignment": [GERMLINE[:at] + "A" + GERMLINE[at + 1 :] for at in places],
        }
    ).with_columns(v_call=pl.when(clone_id=1).then(pl.lit("IGHV3-7*01")).otherwise("v_call"))


@pytest.fixture(scope="module")
def rows():
    return pl.concat(map(subject, range(8)))


@pytest.fixture(scope="module")
def found(rows):
    return clonaire.stats(rows, by="arm")


@pytest.fixture(scope="module")
def path(rows, tmp_path_factory):
    path = tmp_path_factory.mktemp("cohort") / "page.html"
    clonaire.report(rows, path, by="arm")
    return path


@pytest.fixture(scope="module")
def page(browser, path):
    reader = Reader(browser, path, LAPTOP)
    yield reader
    assert reader.faults == []


def test_every_view_fits_a_phone(read, path):
    reader = read(path, PHONE)
    assert {"Groups", "Selection", "Switching", "Public", "Haplotypes"} <= set(reader.views())
    assert "Differences by arm" in reader.tour()


def test_every_subject_has_a_point(page, found):
    page.view("Groups")
    tips = [tip for (tip,) in page.marks("subjects")]
    values = found.group_values.filter(measure="v_gene")
    assert len(tips) == values.height == 24
    assert (
        f"P0, <b>control\nIGHV3-7: {values.filter(name='IGHV3-7', subject_id='P0')['value'].item():.1%}"
        in tips
    )
    row = next(row for row in page.rows("differences") if row["Name"] == "IGHV3-7")
    assert row["Change"].startswith(f"{2 ** found.groups.filter(name='IGHV3-7')['effect'].item():.2f}")
    page.pick("measure", "Selection")
    assert page.data("subjects").height == found.selection.height


def test_selection_and_switching(page, found):
    page.view("Selection")
    sigmas = found.selection.filter(region="FWR")["sigma"]
    assert page.data("selection-fwr")["sigma"].to_list() == pytest.approx(sigmas.to_list(), abs=1e-4)
    page.view("Switching")
    assert page.marks("sharing")[0] == ["1 of 299 lineages with IGHM also have IGHG"]


def test_public_clusters_and_haplotypes(page, found):
    page.view("Public")
    assert [row["Central junction"] for row in page.rows("clusters")] == ["CARWPHMCNQKMDVW"]
    assert [row["Subject"] for row in page.rows("cluster")] == found.public["subject_id"].to_list()
    page.view("Haplotypes")
    row = page.rows("haplotype")[0]
    assert (row["Gene"], row["With IGHJ6*02"], row["With IGHJ6*03"]) == ("IGHV1-2", "*01", "*02")
