"""What needs no browser."""

import base64
import gzip
import json
import re
import shutil

import polars as pl
import pytest
from pages import tsv

import clonaire
from clonaire.cli.main import main
from clonaire.reporting import lineages, trees
from clonaire.store.finished import RunFolder


def test_the_policy_allows_no_address(study):
    page = (study / "report.html").read_text(encoding="utf-8")
    policy = re.search(r'"Content-Security-Policy" content="(.*?)"', page)[1]
    rules = {name: sources for name, *sources in map(str.split, policy.split(";"))}
    assert rules["default-src"] == rules["form-action"] == ["'none'"]
    assert all(re.fullmatch("'none'|'sha256-.*'|data:", one) for sources in rules.values() for one in sources)


def test_the_page_depends_not_on_stored_statistics(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "copy", ignore=shutil.ignore_patterns("stats", "*.html"))
    main(["report", str(folder), "-o", str(folder / "again.html")])
    assert (folder / "again.html").read_bytes() == (study / "report.html").read_bytes()


def test_an_older_run_gets_its_mutation_counted_by_lineages(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "copy", ignore=shutil.ignore_patterns("store", "*.html"))
    tsv(folder / "stats/mutation.tsv")[:, :11].write_csv(folder / "stats/mutation.tsv", separator="\t")
    clonaire.report(folder, folder / "again.html")
    packed = re.search(r'type="text/plain">(.*?)<', (folder / "again.html").read_text(encoding="utf-8"))[1]
    mutation = dict(json.loads(gzip.decompress(base64.b64decode(packed)))["tables"]["mutation"])
    assert sum(mutation["bases_lineages"]) == tsv(study / "stats/mutation.tsv")["bases_lineages"].sum()


def test_each_sample_keeps_its_own_largest_lineages(study, monkeypatch):
    for module, name, value in (
        (lineages, "LARGEST", 3),
        (lineages, "OF_EACH_SAMPLE", 9),
    ):
        monkeypatch.setattr(module, name, value)
    table = tsv(study / "lineages.tsv")
    sizes = [name for name in table.columns if name.startswith("copies_")]
    tops = {one for name in sizes for one in table.sort(-pl.col(name), "clone_id")["clone_id"].head(9)}
    listing = lineages.list_from_run(pl.concat(RunFolder(study).lineages()).iter_slices(100), ["2222"])
    assert listing.lineages["clone_id"].cast(int).to_list() == sorted({1, 2, 3, 2222, *tops})
    assert listing.total == table.height


def test_a_tree_that_is_cut_short_keeps_its_parents_and_its_twins(tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "_MOST_NODES", 3)
    lines = [
        "clone_id node_id parent_id length observed copies mutations",
        *("1 ancestor  0 F  ", "1 a ancestor 0.1 T 2 A1(1)C", "1 b a 0.1 T 1 A2(1)C", "1 c b 0.1 T 1 A3(1)C"),
        *("1 a2 a 0 T 5 ", "1 c2 c 0 T 1 ", "1 naive ancestor 0 T 1 ", "1 naive2 ancestor 0 T 3 "),
    ]
    (tmp_path / "nodes.tsv").write_text("\n".join(lines).replace(" ", "\t"))
    assert trees.lineage_trees(tsv(tmp_path / "nodes.tsv"), pl.DataFrame())["nodes"][
        "node_id", "parent_id", "copies", "sequences"
    ].rows() == [
        ("ancestor", None, None, 0),
        ("a", "ancestor", 7, 2),
        ("b", "a", 1, 1),
        ("naive", "ancestor", 4, 2),
    ]


def test_mistakes_get_one_clear_error(study, tmp_path):
    out, table = tmp_path / "page.html", study / "rearrangements.tsv"
    with pytest.raises(clonaire.UsageError, match="--force"):
        clonaire.report(study, study / "report.html")
    with pytest.raises(clonaire.UsageError, match=r"ends in \.html"):
        clonaire.report(study, study / "lineages.tsv", force=True)
    with pytest.raises(clonaire.UsageError, match="its own samples and germlines"):
        clonaire.report(study, out, germlines="mouse")
    with pytest.raises(clonaire.UsageError, match="only --out can be a page"):
        clonaire.compare(table, table, lineages=out)
    with pytest.raises(clonaire.InputError, match=r"has no run\.json"):
        clonaire.report(tmp_path, out)
    damaged = shutil.copytree(study, tmp_path / "damaged")
    (damaged / "run.json").write_text("{")
    with pytest.raises(clonaire.InputError, match=r"run\.json is damaged"):
        clonaire.report(damaged, out)
    assert not out.exists()
