"""Reads that leaked between subjects, and the public clonotypes that did not."""

import json

import polars as pl
import pytest

import clonaire
from clonaire.clonality.contamination import find_leaks, leak_table
from clonaire.formats.tables import read_table

GERMLINE = "ACGT" * 70


def mutated(*sites):
    return "".join("CATG"["ACGT".index(base)] if at in sites else base for at, base in enumerate(GERMLINE))


def verdicts(*rows):
    table = pl.DataFrame(rows, ["subject_id", "junction", "v_sequence_alignment", "reads"], orient="row")
    table = table.with_row_index("place").with_columns(
        sample_id="subject_id", v_germline_alignment=pl.lit(GERMLINE)
    )
    return (
        leak_table(find_leaks(table))
        .select("subject_id", "source_subject_id", "verdict")
        .sort(pl.all())
        .rows()
    )


TEN = mutated(*range(10, 20))


@pytest.mark.parametrize(
    ("theirs", "reads", "expected"),
    [
        (TEN, 2, [("b", "a", "leak")]),
        (mutated(*range(10, 19), 40), 2, [("b", "a", "leak")]),
        (TEN[:15], 2, [("b", "a", "leak")]),
        (TEN, 60, [("a", "b", "source unclear"), ("b", "a", "source unclear")]),
        (mutated(*range(17, 27)), 2, []),
        (mutated(*range(15, 45)), 2, []),
    ],
)
def test_a_shared_junction_is_a_leak_only_with_shared_mutations(theirs, reads, expected):
    assert verdicts(("a", "TGTAAA", TEN, 100), ("b", "TGTAAA", theirs, reads)) == expected


def test_many_clones_at_like_levels_are_one_person():
    rows = [(subject, f"TGT{number}", TEN, 5) for subject in "ab" for number in range(12)]
    assert verdicts(*rows) == [("a", "b", "one person"), ("b", "a", "one person")]


def test_strays_are_flagged_named_and_left_out(tmp_path, caplog):
    drawn = clonaire.simulate(protocol="unrelated", reads=21, seed=3, mutation_rate=0.05)
    reads, public = drawn.reads["sequence"], drawn.truth["naive_sequence"][20]
    at = reads[0].index(drawn.truth["junction"][0]) + 14
    misread = reads[0][:at] + "CA"[reads[0][at] == "C"] + reads[0][at + 1 :]
    samples = {
        "a": [("source", reads[0], 500), *((f"a{row}", reads[row], 5) for row in range(1, 10))],
        "b": [
            ("stray", reads[0], 9),
            ("misread", misread, 1),
            *((f"b{row}", reads[row], 5) for row in range(10, 20)),
        ],
    }
    for name, rows in samples.items():
        text = "".join(
            f">{one};size={size}\n{read}\n" for one, read, size in [*rows, (f"public_{name}", public, 5)]
        )
        (tmp_path / f"{name}.fasta").write_text(text)
    result = clonaire.run([tmp_path / "a.fasta", tmp_path / "b.fasta"], tmp_path / "out", threads=1)

    rows = read_table(result.folder / "rearrangements.tsv")
    strays = rows.filter(pl.col("flags").str.contains("contamination"))
    assert [name.split(";")[0].split("_")[-1] for name in strays["sequence_id"]] == ["stray", "misread"]
    assert rows["clone_id"].null_count() == strays["clone_id"].null_count() == 2
    assert result.samples.select("contamination", "copies", "lineages").rows() == [(0, 550, 11), (10, 55, 11)]
    pairs = read_table(result.folder / "contamination.tsv")
    assert pairs.select("sample_id", "source_sample_id", "verdict").rows() == [("b", "a", "leak")]
    assert "in b as in a" in caplog.text
    assert "in b as in a" in json.dumps(json.loads((result.folder / "run.json").read_text())["warnings"])
    assert clonaire.stats(result.folder).totals.filter(sample_id="b")["copies"].sum() == 55
    again = clonaire.lineages(result.folder, threads=1)
    assert again.select("clone_id", "flags").equals(rows.select("clone_id", "flags"))
