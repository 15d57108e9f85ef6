"""Every view of a study, held against the tables in its folder."""

import polars as pl
import pytest
from pages import PHONE, tsv
from polars.testing import assert_frame_equal

import clonaire


@pytest.fixture(scope="module")
def rows(study):
    return tsv(study / "rearrangements.tsv")


def same(shown, expected):
    shown = shown.with_columns(pl.col(pl.String).str.strip_suffix(" (unresolved)"))
    expected = expected.select(shown.columns)
    assert_frame_equal(shown, expected, check_dtypes=False, check_row_order=False, rel_tol=1e-3)


def test_every_view_fits_a_phone(read, study):
    reader = read(study / "report.html", PHONE)
    # Whether these two have anything to show is the luck of the simulation.
    assert [title for title in reader.views() if title not in ("Public", "Haplotypes")] == [
        "Overview",
        "Genes",
        "Repertoire",
        "Clonality",
        "Over time",
        "Selection",
        "Switching",
        "Lineages",
        "Short list",
        "Reads",
    ]
    assert {"V germline tree", "Lorenz curve", "Tree", "Alternatives"} <= set(reader.tour())


def test_the_overview(reader, study):
    reader.view("Overview")
    samples = tsv(study / "samples.tsv")
    tiles = reader.facts()
    assert tiles["Reads"] == f"{samples['reads'].sum():,}"
    assert tiles["Lineages"] == f"{tsv(study / 'lineages.tsv').height:,}"
    assert [(row["Sample"], row["Reads"], float(row["Gini"])) for row in reader.rows("samples")] == [
        (name, f"{reads:,}", pytest.approx(gini, abs=6e-4))
        for name, reads, gini in samples["sample_id", "reads", "gini"].rows()
    ]
    fates = reader.data("fates").pivot("fate", index="sample_id", values="reads")
    same(fates.rename({"not productive": "not_productive"}), samples)
    widths = [float(width) for _, width in reader.marks("fates", "width")]
    assert widths[1] / widths[0] == pytest.approx(samples["not_productive"][0] / samples["productive"][0])
    assert b"clonaire 0." in reader.save("methods", "Text")
    assert "polars" in reader.facts("#methods")


def test_bubbles_drill_from_family_to_gene_to_allele(reader, study):
    reader.view("Genes")
    reader.pick("samples", "Subject S2")
    pairs = tsv(study / "stats/vj.tsv").filter(pl.col("copies") > 0, subject_id="S2")
    steps = (
        ("family", "IGHV3 with IGHJ4", {"v_family": "IGHV3"}),
        ("gene", "IGHV3-33 with IGHJ4", {"v_gene": "IGHV3-33", "j_gene": "IGHJ4"}),
        ("allele", None, {}),
    )
    for level, bubble, inside in steps:
        expected = pairs.group_by(v=f"v_{level}", j=f"j_{level}").agg(pl.sum("copies"))
        same(reader.data("v-by-j").drop("share"), expected)
        assert len(reader.marks("v-by-j")) == expected.height
        if bubble:
            reader.click(f'#v-by-j .mark[aria-label^="{bubble}"]')
            pairs = pairs.filter(**inside)
    reader.click(".trail button")
    assert reader.texts("#v-by-j h2") == ["V by J, by family"]


def test_usage_and_support(reader, study, rows):
    reader.view("Genes")
    reader.pick("samples", "S1_day7")
    reader.pick("unit", "Lineages")
    usage = tsv(study / "stats/usage.tsv").filter(pl.col("lineages") > 0, sample_id="S1_day7", level="gene")
    for segment in "VDJ":
        expected = usage.filter(segment=segment).select("lineages", gene="name", share="lineages_share")
        same(reader.data(f"{segment.lower()}-usage"), expected)
    reader.pick("samples", "All samples")
    mean = rows["j_placement"].str.extract(r"IGHJ4\*02:([\d.]+)").cast(float).sum() / rows.height
    assert reader.data("j-tree").filter(label="IGHJ4*02")["support"].item() == pytest.approx(mean, abs=2e-3)
    weights = {tip.split("\n")[0]: float(weight) for tip, weight in reader.marks("j-tree", "stroke-width")}
    assert weights["IGHJ4*02"] > weights["IGHJ2*01"]


def test_lengths_mutation_and_isotypes(reader, study, rows):
    reader.view("Repertoire")
    assert reader.page.input_value("#pick-mutation_unit") == "Lineages"
    lengths = rows.group_by("sample_id", length=pl.col("junction").str.len_bytes() // 3 - 2).agg(
        copies=pl.len()
    )
    same(reader.data("cdr3-length")["sample_id", "length", "copies"], lengths)
    mutation = tsv(study / "stats/mutation.tsv")
    for card, key in (("mutation-by-region", "region"), ("mutation-by-sample", "sample_id")):
        for unit, suffix in (("Lineages", "_lineages"), ("Copies", "_copies")):
            reader.pick("mutation_unit", unit)
            sums = {kind: pl.sum(kind + suffix) for kind in ("bases", "silent", "replacing")}
            same(reader.data(card), mutation.group_by(key).agg(**sums))
    isotypes = tsv(study / "stats/usage.tsv").filter(segment="C", level="family")
    same(reader.data("isotypes"), isotypes.rename({"name": "isotype", "copies_share": "share"}))
    assert reader.data("mutation-levels")["copies"].sum() == pytest.approx(rows.height)


def test_clonality(reader, study, rows):
    reader.view("Clonality")
    reader.pick("sample", "S2_day0")
    lineages = tsv(study / "lineages.tsv").select("clone_id", copies="copies_S2_day0", share="share_S2_day0")
    lineages = lineages.filter(pl.col("copies") > 0).sort("copies", descending=True, maintain_order=True)
    same(reader.data("top-hundred")[lineages.columns], lineages.head(100))
    mutation = rows.filter(sample_id="S2_day0").group_by("clone_id").agg(mutation=1 - pl.mean("v_identity"))
    circles = reader.data("largest").join(mutation, "clone_id")
    assert circles["mutation"].to_list() == pytest.approx(circles["mutation_right"].to_list(), abs=2e-4)
    assert f"Only 20 of {lineages.height} lineages" in reader.texts("#largest .note")[0]
    radii = reader.page.eval_on_selector_all(
        "#largest circle", "all => all.map((one) => one.r.baseVal.value)"
    )
    areas = lineages["copies"].head(20) / lineages["copies"][0]
    assert [(radius / radii[0]) ** 2 for radius in radii] == pytest.approx(areas.to_list(), rel=1e-4)
    steps = reader.data("rank-abundance").filter(sample_id="S2_day0")
    assert (lineages["copies"].gather(steps["last_rank"] - 1) == steps["copies"]).all()
    curve = reader.data("lorenz").filter(sample_id="S2_day0")
    x, y = curve["lineages_share"], curve["copies_share"]
    gini = 1 - ((x - x.shift(fill_value=0)) * (y + y.shift(fill_value=0))).sum()
    assert gini == pytest.approx(tsv(study / "samples.tsv").filter(sample_id="S2_day0")["gini"][0], abs=1e-4)
    reader.pick("measure", "Lineages (richness)")
    same(reader.data("diversity"), tsv(study / "stats/diversity.tsv").filter(measure="richness"))
    same(reader.data("overlap"), tsv(study / "stats/overlap.tsv").filter(subject_id="S2"))
    reader.click("#largest .mark")
    assert reader.texts("#lineage h2") == [f"Lineage {lineages['clone_id'][0]}"]


def test_lineages_over_time(reader, study):
    expansion = tsv(study / "stats/expansion.tsv")
    subject = expansion["subject_id"][0]
    reader.view("Over time")
    reader.pick("subject", subject)
    same(
        reader.data("expansion").drop("v_call", "junction_aa", "mutation"),
        expansion.filter(subject_id=subject),
    )
    lineages = tsv(study / "lineages.tsv")
    for card in ("largest-over-time", "expanded-over-time"):
        for clone, day, copies, share in reader.data(card)[:, :4].rows():
            expected = lineages.filter(clone_id=clone)[
                f"copies_{subject}_day{day}", f"share_{subject}_day{day}"
            ]
            assert (copies, share) == pytest.approx(expected.row(0), rel=1e-3)
    colours = {
        (tip.partition("\n")[0], colour)
        for card in ("largest-over-time", "expanded-over-time")
        for tip, colour in reader.marks(card, "stroke")
    }
    assert len(colours) == len(dict(colours)) == len({colour for _, colour in colours})


def test_every_lineage_of_three_has_a_tree_and_is_found_by_its_members(reader, study, rows):
    lineages = tsv(study / "lineages.tsv")
    last = lineages.filter(pl.col("sequences") >= 3).row(-1, named=True)
    reader.go(f"lineages?id={last['clone_id']}")
    assert reader.data("tree")["sequences"].sum() == last["sequences"]
    reader.view("Reads")
    unshown = rows.filter(pl.col("clone_id") <= 20).join(reader.data("reads"), "sequence_id", "anti")
    member = unshown.row(0, named=True)
    reader.view("Lineages")
    for words in (member["sequence_id"], member["cdr3_aa"]):
        reader.page.fill("#lineages input", words)
        assert [row["Lineage"] for row in reader.rows("lineages")] == [f"{member['clone_id']}tree"]


def test_lineages_are_searched_sorted_and_paged(reader, study):
    lineages = tsv(study / "lineages.tsv")
    reader.view("Lineages")
    assert f"of {lineages.height:,} lineages are shown" in reader.texts("#lineages .note")[0]
    reader.click("#lineages button:text-is('Next')")
    assert [row["Junction"] for row in reader.rows("lineages")] == lineages["junction_aa"][25:50].to_list()
    reader.click("#lineages th button:text-is('Mutated')")
    listed = reader.data("lineages")
    assert listed["mutation"].is_sorted(descending=True)
    same(listed["clone_id", "copies", "v_call"], lineages.join(listed, "clone_id", "semi"))
    reader.page.fill("#lineages input", f"s1 {lineages['junction_aa'][2].lower()}")
    assert [row["Lineage"] for row in reader.rows("lineages")] == ["3tree"]
    reader.click("#lineages td a")
    reader.page.go_back()
    reader.settle()
    assert len(reader.rows("lineages")) == 1


def test_one_lineage(reader, study, rows):
    reader.go("lineages?id=4")
    own, nodes = rows.filter(clone_id=4), tsv(study / "trees/nodes.tsv").filter(clone_id=4)
    drawn = reader.data("tree")
    assert drawn["sequences"].sum() == drawn["copies"].sum() == own.height
    assert drawn["length"].sum() == pytest.approx(nodes["length"].sum())
    assert len(reader.marks("tree")) == drawn.height < nodes.height
    clonotypes = (
        own.group_by("junction_aa").agg(copies=pl.len()).sort(-pl.col("copies").cast(int), "junction_aa")
    )
    same(reader.data("clonotypes")["junction_aa", "copies"], clonotypes.head(20))
    same(reader.data("sizes")["sample_id", "copies"], own.group_by("sample_id").agg(copies=pl.len()))
    ancestor = tsv(study / "trees/ancestors.tsv").filter(clone_id=4)
    assert ancestor["junction_aa"][0] in reader.data("alignment")["alignment"][0]
    reader.pick("letters", "DNA")
    first, *others = reader.data("alignment")[:, :2].rows()
    assert ancestor["sequence"][0].startswith(first[1])
    assert len(others) == 25
    bases = dict(nodes["node_id", "sequence"].rows())
    assert all(bases[name].startswith(aligned.rstrip(".")) for name, aligned in others)
    reader.click("#tree .mark.opens")
    assert reader.facts("#read")["Lineage"] == "4"


def test_one_read(reader, rows):
    reader.view("Reads")
    held = rows.join(reader.data("reads"), "sequence_id", "semi")
    read = held.filter(pl.col("insertions").is_not_null(), pl.col("d_candidates").str.contains(",")).row(
        0, named=True
    )
    reader.page.fill("#reads input", read["sequence_id"])
    reader.click("#reads td a")
    bases = reader.data("read-alignment").filter(pl.col("read") != "-")
    assert "".join(bases["read"]) == read["sequence"][read["v_sequence_start"] - 1 : read["j_sequence_end"]]
    assert "".join(bases.filter(region="CDR3")["read"]) == read["cdr3"]
    assert "".join(bases.filter(germline="-")["read"]) == read["insertions"].partition(":")[2]
    residues = reader.texts("#read-alignment text[font-family][fill]")
    assert "".join(residues) == read["sequence_aa"]
    listed = reader.data("alternatives").filter(segment="D")["name", "probability"].rows()
    assert ",".join(f"{name}:{chance:.3f}" for name, chance in listed) == read["d_candidates"]
    assert reader.save("read", "FASTA").decode() == f">{read['sequence_id']}\n{read['sequence']}\n"


def test_the_keyboard_reaches_a_bubble_and_opens_it(read, study):
    reader = read(study / "report.html")
    keyboard = reader.page.keyboard
    for key in ("Tab", "Tab", "Enter"):
        keyboard.press(key)
    reader.settle()
    for _ in range(15):
        if reader.page.evaluate("document.activeElement.id") != "v-by-j-drawing":
            keyboard.press("Tab")
    for key in ("ArrowRight", "ArrowRight"):
        keyboard.press(key)
    assert reader.page.inner_text(".tooltip").startswith("IGHV1 with IGHJ2")
    keyboard.press("Enter")
    reader.settle()
    assert reader.texts("#v-by-j h2") == ["V by J, by gene in IGHV1"]
    assert reader.page.evaluate("document.activeElement.id") == "v-by-j-drawing"


def test_every_figure_can_be_saved(reader):
    for title in reader.views():
        reader.view(title)
        for card in reader.page.locator(".card:has(.drawing)").all():
            assert card.locator(".tools button").all_text_contents() == ["SVG", "TSV"]
    reader.view("Clonality")
    drawing = reader.drawing("largest")
    assert len(drawing.findall(".//{http://www.w3.org/2000/svg}circle")) == 20


def test_rows_without_ids_are_named_by_their_place(read, rows, tmp_path):
    columns = ["clone_id", "v_call", "junction", "sequence_alignment", "germline_alignment"]
    clonaire.report(rows.filter(clone_id=1).head(2)[columns], tmp_path / "table.html")
    reader = read(tmp_path / "table.html")
    reader.go("lineages?id=1")
    assert sorted(reader.data("members")["sequence_id"]) == ["row 1", "row 2"]
