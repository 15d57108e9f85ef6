"""The pages of `explain` and `compare`."""

import polars as pl
import pytest
from pages import HOSTILE, PHONE
from reads import HEAVY, mutate

import clonaire
from clonaire.cli.main import main


def test_the_page_of_a_read_is_its_explanation(read, tmp_path):
    mutated = mutate(HEAVY, 0.06)
    bases = mutated[7:60] + "GGA" + mutated[60:150] + mutated[156:]
    reads = pl.DataFrame({"sequence_id": [HOSTILE], "sequence": [bases]})
    why = clonaire.explain(reads, HOSTILE, tmp_path / "read.html")
    reader = read(tmp_path / "read.html", PHONE)
    assert reader.page.title() == reader.texts("#read h2")[0] == f"Read {HOSTILE}"
    shown = reader.data("read-alignment")
    assert {"-"} < set(shown["read"]) & set(shown["germline"])
    assert shown.rows() == why.alignment[shown.columns].rows()
    assert reader.data("evidence")["allele", "prior"].rows() == why.candidates["allele", "prior"].rows()
    assert reader.data("sites")["bits"].abs().max() == why.sites["bits"].abs().max()


def test_a_failed_read_has_a_page_and_prints_nothing(read, tmp_path, capsys):
    (tmp_path / "in.fasta").write_text(">junk\nACGTACGT\n")
    main(["explain", str(tmp_path / "in.fasta"), "--id", "junk", "-o", str(tmp_path / "read.html")])
    assert capsys.readouterr().out == ""
    assert read(tmp_path / "read.html").facts("#read")["Failure"] == "No V gene"


def test_a_comparison_shows_all_five_events(read, tmp_path):
    pairs = ["Aa", "Aa", "Aa", "Bb", "Cb", "Dc", "Dd", "Ee", "Ef", "Ff", "-g"]
    truth, found = (
        pl.DataFrame({"clone_id": [pair[side].replace("A", HOSTILE) for pair in pairs]}).with_row_index(
            "sequence_id"
        )
        for side in (0, 1)
    )
    result = clonaire.compare(found, truth.head(-1), tmp_path / "events.html")
    reader = read(tmp_path / "events.html", PHONE)
    events = dict(reader.data("events").rows())
    assert events == {
        name: result.figures[name] for name in ("identical", "join", "split", "mix", "not_found")
    }
    assert events == pytest.approx(
        {"identical": 100 / 6, "join": 200 / 6, "split": 100 / 6, "mix": 200 / 6, "not_found": 100 / 7},
        abs=0.01,
    )
    assert sorted(reader.data("flows").rows(), key=lambda row: (row[1], row[0])) == [
        (f"'{HOSTILE}", "a", 3, "identical"),
        *[("B", "b", 1, "join"), ("C", "b", 1, "join"), ("D", "c", 1, "split"), ("D", "d", 1, "split")],
        *[("E", "e", 1, "mix"), ("E", "f", 1, "mix"), ("F", "f", 1, "mix"), (None, "g", 1, "not_found")],
    ]
    reader.pick("event", "Join")
    assert [tip for (tip,) in reader.marks("flows")] == ["B → b\n1 read, join", "C → b\n1 read, join"]


def test_a_comparison_of_calls_alone(read, tmp_path):
    found, truth = (
        pl.DataFrame({"sequence_id": ["a", "b"], "v_call": ["X*01", call]}) for call in ("X*01", "Y*01")
    )
    clonaire.compare(found, truth, tmp_path / "calls.html")
    reader = read(tmp_path / "calls.html")
    assert (reader.facts()["V allele agrees"], reader.texts("h2")) == ("50.00%", ["All figures"])
