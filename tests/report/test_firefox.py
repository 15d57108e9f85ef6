"""Every view opens in Firefox too, and comes out whole on paper."""

import pytest
from firefox import firefox
from reads import HEAVY, V, mutate

import clonaire

# Text that is wider than the paper is not in the PDF, so the last cell of a row shows whether a table fits.
PRINTED = "h2, .counts, .alarm li, td:last-child"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def check_view(tab, page, address):
    tab.open(page, address)
    assert tab.evaluate("document.querySelectorAll('.drawing:empty').length") == 0
    shown = tab.evaluate(f"[...document.querySelectorAll('{PRINTED}')].map((one) => one.textContent)")
    printed = tab.printed()
    assert shown
    assert [text for text in shown if "".join(text.split()) not in printed] == []
    assert tab.faults == []


def test_every_view_of_a_study(tab, study):
    page = study / "report.html"
    tab.open(page, "#reads")
    addresses = tab.evaluate(
        "[...document.querySelectorAll('nav a, tr:first-child td a')].map((a) => a.hash)"
    )
    assert {"#overview", "#lineages?id=1"} < set(addresses)
    for address in addresses:
        check_view(tab, page, address)


def test_the_grounds_of_a_cll_result(tab, tmp_path):
    mutated = mutate(V[:280], 0.05) + HEAVY[280:]
    (tmp_path / "in.fasta").write_text(f">a_patient_with_a_long_name\n{HEAVY}\n>another\n{mutated}\n")
    check_view(
        tab,
        clonaire.run(tmp_path / "in.fasta", tmp_path / "out", protocol="cll").folder / "report.html",
        "#cll",
    )
