"""The address holds the state of a view, and the browser's history the reader's place in it."""

import pytest
from pages import PHONE, tsv

SVG = "{http://www.w3.org/2000/svg}"


def test_back_and_reloading_find_a_table_as_it_was_left(reader):
    reader.view("Lineages")
    reader.page.fill("#lineages input", "ighv3")
    reader.click("#lineages th button:text-is('Mutated')")
    reader.click("#lineages button:text-is('Next')")
    before = reader.rows("lineages")
    row = reader.page.locator("#lineages td a").nth(22)
    name = row.inner_text()
    row.scroll_into_view_if_needed()
    top = reader.page.evaluate("scrollY")
    assert top > 0
    row.click()
    reader.settle()
    assert reader.page.title().startswith(f"Lineages · Lineage {name} · ")
    for step in (reader.page.go_back, reader.page.reload):
        step()
        reader.settle()
        assert reader.rows("lineages") == before
        assert reader.page.input_value("#lineages input") == "ighv3"
        assert reader.page.evaluate("[scrollY, document.activeElement.textContent]") == [top, name]
    reader.click("#lineages td a")
    reader.click(".back a")
    assert reader.rows("lineages") == before


def test_the_chosen_sample_follows_the_reader(reader):
    reader.view("Genes")
    reader.pick("samples", "S2_day7")
    for view, menu, chosen in (
        ("Clonality", "sample", "S2_day7"),
        ("Over time", "subject", "S2"),
        ("Lineages", "sample", "S2_day7"),
        ("Repertoire", "samples", "S2_day7"),
    ):
        reader.view(view)
        assert reader.page.input_value(f"#pick-{menu}") == chosen


def test_an_address_with_unknown_choices_shows_the_defaults(reader):
    reader.view("Lineages")
    default = reader.rows("lineages")
    reader.go("lineages?sample=gone&lineages.sort=-gone&lineages.page=x")
    assert reader.rows("lineages") == default


def test_an_opened_gene_is_in_sight(reader):
    reader.go("genes?v_family=IGHV3")
    reader.page.locator("#v-by-j .mark").last.click()
    reader.settle()
    assert reader.page.locator("#v-by-j").bounding_box()["y"] == pytest.approx(0, abs=1)


def test_saved_files_say_what_they_hold(reader):
    reader.go("genes?sample=S1_day7&unit=lineages")
    counts = reader.texts("#v-usage .counts")[0]
    saved = reader.download("v-usage", "TSV")
    assert saved.suggested_filename == "V-genes_S1_day7_IGH_Lineages.tsv"
    (caption,) = tsv(saved.path())["caption"].unique()
    assert caption.startswith(f"V genes: S1_day7, IGH, Lineages. {counts}. From 4 samples")
    words = " ".join(one.text for one in reader.drawing("v-usage").findall(f"{SVG}text"))
    assert words.startswith(caption.replace("Lineages.", "Lineages"))
    assert reader.download("j-tree", "SVG").suggested_filename == "J-germline-tree_S1_day7_IGH.svg"


def test_a_first_tap_shows_a_value_and_a_second_opens_it(read, study):
    reader = read(study / "report.html", PHONE, has_touch=True)
    reader.go("clonality")
    circle = reader.page.locator("#largest .mark").first
    circle.tap()
    name = circle.get_attribute("aria-label").partition("\n")[0]
    assert reader.page.locator(".tooltip").is_visible()
    assert reader.page.inner_text(".tooltip").startswith(name)
    circle.tap()
    reader.settle()
    assert reader.texts("#lineage h2") == [name]


def test_names_match_whole(reader):
    reader.view("Lineages")
    listed = reader.data("lineages")
    genes = listed["v_call"].str.replace_all(r"\*[^,]*", "").str.split(",")
    assert {"IGHV1-2", "IGHV1-24"} <= set(genes.explode())
    reader.page.fill("#lineages input", "IGHV1-2")
    assert reader.data("lineages").equals(listed.filter(genes.list.contains("IGHV1-2")))
    reader.page.fill("#lineages input", "GHV1")
    assert "lists only some of the lineages" in reader.texts("#lineages .pager span")[0]
