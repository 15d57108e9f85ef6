"""Reports of other kinds of study, of tables, of next to nothing, and of awkward names."""

import polars as pl
import pytest
from pages import HOSTILE, PHONE, tsv
from reads import HEAVY, KAPPA, V, mutate

import clonaire


def fasta(path, reads):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in reads), encoding="utf-8")
    return path


def page_of_run(inputs, folder, **options):
    return clonaire.run(inputs, folder / "out", **options).folder / "report.html"


def page_of_table(table, folder):
    clonaire.report(table, folder / "table.html")
    return folder / "table.html"


def test_one_read(read, tmp_path):
    reader = read(page_of_run(fasta(tmp_path / "one.fasta", [("only", HEAVY)]), tmp_path), PHONE)
    assert (reader.facts()["Reads"], reader.facts()["Lineages"]) == ("1", "1")
    assert {"Largest lineages", "Lineage 1", "Read only"} <= set(reader.tour())


def test_no_usable_read(read, tmp_path):
    reader = read(page_of_run(fasta(tmp_path / "junk.fasta", [("junk", "ACGT" * 9)]), tmp_path))
    assert "The largest loss is “no V gene”, with 100%" in reader.texts(".alarm li")[0]
    assert reader.views() == ["Overview", "Reads"]
    reader.tour()
    assert reader.facts("#read")["Failure"] == "No V gene"


def test_no_read_at_all(read, tmp_path):
    (tmp_path / "none.tsv").write_text("sequence_id\tv_call\tj_call\tjunction\n")
    reader = read(page_of_table(tmp_path / "none.tsv", tmp_path))
    assert (reader.facts()["Reads"], reader.texts(".notice")) == ("0", ["There are no reads."])


def test_names_stay_text(read, tmp_path):
    names = [HOSTILE, "__proto__", "007", "^.*$"]
    ids = [f"{HOSTILE.replace(' ', '/')}{number}" for number in range(4)]
    for number, name in enumerate(ids[:3]):
        fasta(tmp_path / f"{number}.fasta", [(name, mutate(V, 0.02, number) + HEAVY[len(V) :])])
    fasta(tmp_path / "3.fasta", [])
    files = [f"{number}.fasta" for number in range(4)]
    sheet = pl.DataFrame({"sample": names, "subject": HOSTILE, "timepoint": names, "file": files})
    sheet.write_csv(tmp_path / "sheet.csv")
    reader = read(page_of_run(tmp_path / "sheet.csv", tmp_path), PHONE)
    assert [row["Sample"] for row in reader.rows("samples")] == names
    assert reader.texts(".alarm li") == ["^.*$ has no reads."]
    assert reader.data("samples")["sample_id"].to_list() == [f"'{HOSTILE}", *names[1:]]
    assert any(HOSTILE in part.get("aria-label", "") for part in reader.drawing("fates").iter())
    assert {"Tree", f"Read {ids[0]}"} <= set(reader.tour())


def test_a_shared_cll_clone_heads_the_report(read, tmp_path):
    mutated = mutate(V[:280], 0.05) + V[280:] + "GGATCCGGG" + HEAVY[len(V) + 5 :]
    reads = [("P1", HEAVY), ("P2", mutated), ("P3", HEAVY)]
    page = page_of_run(fasta(tmp_path / "sanger.fasta", reads), tmp_path, protocol="cll")
    reader, table = read(page), tsv(page.with_name("cll.tsv"))
    assert reader.views()[0] == "CLL"
    assert reader.texts(".view > :first-child.grave li") == [
        "P1: a dominant junction is also in P3.",
        "P3: a dominant junction is also in P1.",
    ]
    assert [row["Status"].lower() for row in reader.rows("patients")] == table["status"].to_list()
    assert [row["Identity"] for row in reader.rows("dominant")] == [
        "{:.2f}% {}/{}".format(*row) for row in table["identity_1", "matches_1", "compared_1"].rows()
    ]
    assert (page.parent / reader.page.locator("#patients td a").first.get_attribute("href")).is_file()
    reader.click("#identity .mark")
    assert reader.facts("#read")["Sample"] == "P1"
    reader.view("Overview")
    assert len(reader.texts(".grave li")) == 2
    reader.tour()
    clonaire.report(page.parent, tmp_path / "elsewhere.html")
    assert read(tmp_path / "elsewhere.html").texts("#patients td a") == []


def test_cells(read, tmp_path):
    chains = [(cell, bases) for cell in "abc" for bases in (HEAVY, KAPPA)][:-1]
    table = pl.DataFrame(chains, ["cell_id", "sequence"], orient="row").with_row_index("sequence_id")
    table.with_columns(duplicate_count=9).write_csv(tmp_path / "cells.tsv", separator="\t")
    reader = read(page_of_run(tmp_path / "cells.tsv", tmp_path))
    flags = dict(reader.data("cells")["flag", "cells"].rows())
    assert flags == {"one heavy and one light chain": 2, "no light chain": 1}
    reader.view("Lineages")
    assert [(row["Cells"], row["Light V"]) for row in reader.rows("lineages")] == [("3", "IGKV3-20")]
    reader.click("td a")
    assert reader.rows("clonotypes")[0]["Cells"] == "3"
    assert sorted(row["Chains"] for row in reader.rows("members")) == ["IGH", "IGHIGK", "IGHIGK"]
    reader.pick("chain", "IGK")
    assert reader.data("alignment")["alignment"][1].startswith("EIVLTQ")
    reader.tour()


def test_t_cells(read, tmp_path):
    clonaire.simulate(tmp_path / "sim", locus="TRB", reads=200, error_rate=0.005)
    reader = read(page_of_run(tmp_path / "sim.fasta", tmp_path))
    assert "T-cell clonotypes" in reader.rows("samples")[0]
    titles = set(reader.tour())
    assert "Clonotype 1" in titles
    assert not [title for title in titles if "utation" in title or "sotype" in title]


def test_molecules(read, tmp_path):
    clonaire.simulate(tmp_path / "raw", layout="race-umi", reads=30)
    pairs = [tmp_path / f"raw_R{mate}.fastq.gz" for mate in (1, 2)]
    (row,) = read(page_of_run(pairs, tmp_path, protocol="race-umi")).rows("samples")
    assert (row["Reads"], row["Molecules"], row["Reads per UMI"]) == ("150", "30", "5.0")


def test_a_table_gives_the_lineages_of_its_run(read, study, tmp_path):
    readers = read(page_of_table(study / "rearrangements.tsv", tmp_path)), read(study / "report.html")
    for reader in readers:
        reader.view("Clonality")
    ours, theirs = (reader.data("top-hundred")["clone_id", "copies", "share"] for reader in readers)
    assert ours.equals(theirs)


@pytest.mark.parametrize("counts", [[5, 1, 2], None])
def test_subjects_that_share_names_of_samples_and_clones_stay_apart(read, tmp_path, counts):
    table = pl.DataFrame(
        {
            "sequence_id": ["x", "x", "y"],
            "subject_id": ["A", "B", "B"],
            "sample_id": "day0",
            "clone_id": "1",
            "v_call": ["Homsap IGHV1-2*02 F", "IGHV3-7*01", "IGHV3-7*01"],
            "junction": "tgtgcgtgg",
            "duplicate_count": counts,
        }
    )
    reader = read(page_of_table(table, tmp_path))
    assert [row["Sample"] for row in reader.rows("samples")] == ["A: day0", "B: day0"]
    assert "Productive" not in reader.facts()
    assert reader.texts(".alarm") == []
    reader.view("Lineages")
    expected = [("A_1", "5"), ("B_1", "3")] if counts else [("B_1", "2"), ("A_1", "1")]
    assert [(row["Lineage"], row["Copies"]) for row in reader.rows("lineages")] == expected
    assert {(row["V"], row["Junction"]) for row in reader.rows("lineages")} == {
        ("IGHV1-2", "CAW"),
        ("IGHV3-7", "CAW"),
    }
    reader.view("Reads")
    reader.click("tr:has-text('IGHV3-7') a")
    assert reader.facts("#read")["Sample"] == "B: day0"


def test_a_cut_list_of_cells_has_both_chains_of_each(read, tmp_path):
    chains = [("IGH", "IGHV1-2*02", True), ("IGK", "IGKV1-5*01", True), ("IGK", "IGKV3-20*01", False)]
    rows = [(f"{number}{chain[1]}", f"cell{number}", *chain) for chain in chains for number in range(40)]
    table = pl.DataFrame(rows, ["sequence_id", "cell_id", "locus", "v_call", "productive"], orient="row")
    reader = read(page_of_table(table.with_columns(clone_id=1), tmp_path))
    reader.go("lineages?id=1")
    assert reader.texts("#members .note")[0].startswith("Only 25 of 40 cells")
    assert reader.data("members").group_by("chains", "light_v_call").len().rows() == [(3, "IGKV1-5*01", 25)]
    assert reader.texts("#members .tag") == ["not productive"] * 10
    reader.click("#members td a")
    assert sorted(reader.texts("#read dd a")[:2]) == ["IGK IGKV1-5", "IGK IGKV3-20"]


def test_a_table_shows_its_commonest_junction_its_doubts_and_its_flags(read, tmp_path):
    table = pl.DataFrame(
        {
            "sequence_id": ["first", "b", "c"],
            "junction": ["TGTAAATGG", "TGTGCGTGG", "TGTGCGTGG"],
            "duplicate_count": [3, 2, 2],
            "v_placement": ["IGHV3:0.700,IGHV3-7:0.300", None, None],
            "v_probability": [0.0003, 1, 1],
            "c_call": [None, "IGHD", None],
            "flags": ["chimera; lost anchor", None, None],
        }
    ).with_columns(clone_id=1, v_call=pl.lit("IGHV3-7*01"), j_call=pl.lit("IGHJ4*02"))
    reader = read(page_of_table(table, tmp_path))
    reader.go("lineages?id=1")
    assert reader.facts("#lineage")["Junction of the commonest DNA"] == "CAW"
    assert reader.texts("#members .tag") == ["chimera", "lost anchor"]
    reader.go("reads?id=first")
    assert reader.facts("#read")["V"] == "IGHV3-7*01 probability 3e-4doubtful"
    assert reader.data("alternatives")["name"].to_list() == ["IGHV3-7*01", "IGHV3", "IGHV3-7"]
    reader.view("Genes")
    assert reader.data("v-usage")["gene"].to_list() == ["IGHV3-7", "IGHV3 (unresolved)"]
    assert reader.data("j-usage")["gene"].to_list() == ["IGHJ4"]
    reader.view("Repertoire")
    assert reader.texts("#isotypes .counts") == ["2 of 7 copies"]


def test_weak_time_points_are_set_apart(read, tmp_path):
    steady = [(day, clone, 500) for day in (0, 14) for clone in range(1, 11)]
    rows = [*steady, (7, 1, 2), (7, 99, 10), (21, None, 400)]
    table = pl.DataFrame(rows, ["timepoint", "clone_id", "duplicate_count"], orient="row").with_columns(
        sample_id=pl.format("day{}", "timepoint"),
        v_call=pl.lit("IGHV3-7*01"),
        sequence_id=pl.int_range(pl.len()),
    )
    reader = read(page_of_table(table, tmp_path))
    assert [line.partition(",")[0] for line in reader.texts(".alarm li")] == [
        "day7 is shallow: its depth is 12"
    ]
    reader.view("Over time")
    shallow, empty = reader.texts(".alarm li")
    assert shallow.startswith("Time point 7 has only 12 copies")
    assert empty.startswith("Time point 21 has no lineage")
    assert 99 not in reader.data("largest-over-time")["clone_id"]
    assert len(reader.page.locator("#largest-over-time polyline").first.get_attribute("points").split()) == 2
    assert "0%" in reader.texts("#largest-over-time text")


def test_a_share_is_sorted_as_a_share(read, tmp_path):
    rows = [("large", True, 60), ("large", False, 40), ("small", True, 30)]
    table = pl.DataFrame(rows, ["sample_id", "productive", "duplicate_count"], orient="row")
    reader = read(page_of_table(table.with_columns(v_call=pl.lit("IGHV3-7*01")), tmp_path))
    reader.click("#samples th button:text-is('Productive')")
    assert [row["Productive"] for row in reader.rows("samples")] == ["100.0%", "60.0%"]
