import json
import random
import subprocess
import sys

import polars as pl
import pytest
from cyclopts import App

from clonaire import InputError
from clonaire.api.compare import compare
from clonaire.cli.compare import compare as command
from clonaire.formats.tables import read_table, write_table


def table(**columns):
    return pl.DataFrame(columns).with_columns(sequence_id=pl.format("r{}", pl.row_index()))


def clones(letters):
    return table(clone_id=[None if letter == "." else letter for letter in letters])


def test_scores_by_hand():
    figures = compare(clones("xxxyy."), clones("aaaabb")).figures
    assert (figures["pairwise_precision"], figures["pairwise_recall"]) == (75, 42.857)
    assert (figures["closeness_precision"], figures["closeness_recall"]) == (83.333, 62.5)


def test_the_five_events():
    figures = compare(clones("1122345667788"), clones("aabcddeeffg")).figures
    events = [figures[name] for name in ("identical", "join", "split", "mix", "not_found")]
    assert events == pytest.approx([100 / 7, 200 / 7, 100 / 7, 300 / 7, 100 / 8], abs=1e-3)


def test_a_lineage_in_an_unknown_background():
    result = compare(clones("xxy.xxyz"), clones("aaaa...."))
    assert result.lineages.rows() == [("a", 4, 2, 2, 3)]


def test_calls_by_hand():
    found = table(
        v_call=["a*1", "a*2,a*1", "a*2", "a*2", "b*1", None, "b*1"],
        v_candidates=["a*1:1", None, "a*2:0.6,a*1:0.4", None, None, None, None],
        v_probability=[1.0, None, 0.6, None, None, None, 0.9],
    )
    figures = compare(found, table(v_call=["a*1"] * 6 + [None])).figures
    names = ["allele", "gene", "correct", "alternative", "wrong", "wrong_gene", "unassigned", "set_coverage"]
    assert [round(figures[f"v_{name}"] * 6 / 100) for name in names] == [1, 4, 3, 2, 2, 1, 1, 2]
    assert figures["v_calibration_error"] == 30


def test_names_of_one_sequence_count_as_one():
    found, truth = table(d_call=["Homsap_IGHD5-5*01"]), table(d_call=["IGHD5-18*01"])
    assert compare(found, truth).figures["d_allele"] == 0
    assert compare(found, truth, germlines="human").figures["d_allele"] == 100


@pytest.mark.parametrize("seed", range(3))
def test_figures_equal_the_scorers(data, tmp_path, seed):
    rng = random.Random(seed)

    def draw(*values):
        return rng.choices(values, k=300)

    names = ["a*1", "a*2", "b*1", "b*1,a*2", None]
    truth = table(v_call=draw(*names), clone_id=draw(*range(60)), junction=draw("AC", "GT", None))
    found = table(
        v_call=draw(*names),
        v_candidates=draw("a*1:0.9,b*1:0.1", "a*2:1", None),
        v_probability=draw(None, 1.0, 0.7, *(rng.random() for _ in range(9))),
        junction=draw("ac", "GT", None),
        clone_id=[clone if rng.random() < 0.9 else rng.choice([None, 1, 77]) for clone in truth["clone_id"]],
    )
    paths = [tmp_path / name for name in ("found.tsv", "truth.tsv", "v.fasta")]
    write_table(pl.concat([found[10:], found[20:25].reverse()]), paths[0])
    write_table(truth[:-10], paths[1])
    paths[2].write_text(">a*2 x\nAC..GT\n>b*1\nacgt\n>a*1\nAAAA\n")
    figures = compare(*paths[:2], germlines=paths[2:]).figures
    for kind in ("calls", "clones"):
        words = [sys.executable, data.parent / "bin/score", kind, *paths[:2], "--germlines", paths[2]]
        expected = json.loads(subprocess.check_output(words))
        assert {name: figures.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (clones("a").drop("sequence_id"), "no column named sequence_id"),
        (table(v_call=["v"]), "nothing to compare"),
        (clones("a").with_columns(sequence_id=pl.lit("other")), "share no sequence_id"),
        (clones("a").with_columns(sequence_id=None), "row 1: sequence_id is empty"),
        (table(clone_id=["a"], v_probability=["97"]), "row 1: v_probability is '97'"),
    ],
)
def test_bad_input_is_named(found, message):
    with pytest.raises(InputError, match=message):
        compare(found, clones("a"))


def test_the_command_says_which_ids_are_in_one_file(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table(clones("aabb")[1:], "a.tsv")
    write_table(clones("aab"), "b.tsv")
    app = App(default_command=command, result_action="return_value")
    app(["a.tsv", "b.tsv", "--json", "--unmatched", "ids.tsv", "--lineages", "lineages.tsv"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["rows_missing"] == 1
    assert printed.err == "Only in a.tsv: r3.\nOnly in b.tsv: r0.\n"
    assert read_table("ids.tsv").rows() == [("r3", "table"), ("r0", "truth")]
    assert read_table("lineages.tsv")["splits"].to_list() == ["1", "0"]
    app(["a.tsv", "b.tsv", "-o", "figures.tsv"])
    assert dict(read_table("figures.tsv").rows())["split"] == "50.0"
    app(["a.tsv", "b.tsv"])
    assert "false_members" in capsys.readouterr().out
