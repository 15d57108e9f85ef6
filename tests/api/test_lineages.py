import random

import polars as pl
import pytest
from cyclopts import App

from clonaire import InputError, UsageError
from clonaire.api.lineages import lineages
from clonaire.cli.lineages import lineages as command
from clonaire.formats.tables import read_table, write_table

each_method = pytest.mark.parametrize("method", ["mobille", "threshold"])
JUNCTION = "TGTGCGAGAGATTACTGG"


def table(**columns):
    return pl.DataFrame({"v_call": "IGHV1-2*02", "j_call": "IGHJ4*02", "junction": JUNCTION} | columns)


@each_method
def test_rows_and_columns_stay(method):
    given = table(clone_id=["x", "y", "z"], v_call=["v", None, "v"], block=["a", "b", "c"], copies=[0.5] * 3)
    assert lineages(given, method=method).equals(given.with_columns(clone_id=pl.Series(["1", None, "1"])))


@each_method
def test_subjects_and_loci_are_kept_apart_and_numbered_by_copies(method):
    given = table(
        subject_id=["b", "a", "a", None, "a"],
        locus=["IGH", "IGK", "IGH", "IGH", None],
        duplicate_count=["9", "5.0", "1", None, "2"],
    )
    assert lineages(given, method=method)["clone_id"].to_list() == ["1", "2", "3", "4", "3"]


@each_method
@pytest.mark.parametrize("given", [table().clear(), table(j_call=[None]), table(junction=[None, ""])])
def test_tables_with_nothing_to_group(method, given):
    assert lineages(given, method=method)["clone_id"].to_list() == [None] * given.height


@each_method
def test_order_does_not_matter(method):
    rng = random.Random(2)
    given = table(
        junction=[
            "".join(rng.choice("ACGT") if rng.random() < 0.25 else b for b in JUNCTION * 2)
            for _ in range(900)
        ],
        j_call=rng.choices(["j1", "j2", "j1,j3"], k=900),
    ).with_row_index()
    shuffled = given.sample(fraction=1, shuffle=True, seed=1)
    assert lineages(shuffled, method=method).sort("index").equals(lineages(given, method=method))


@pytest.mark.parametrize(
    ("given", "settings", "message"),
    [
        (table().drop("j_call"), {}, "j_call"),
        (table().drop("junction"), {}, "junction"),
        (table(), {"v_distance": "giana"}, "v_sequence_alignment_aa"),
        (table(), {"j_distance": "levenshtein"}, "j_sequence_alignment"),
        (table(), {"min_copies": 2}, "named sequence"),
        (table(duplicate_count=["1", "1.5"]), {}, "row 2: duplicate_count is '1.5'"),
        (table(duplicate_count=["many"]), {}, "row 1: duplicate_count is 'many'"),
    ],
)
def test_bad_input_is_named(given, settings, message):
    with pytest.raises(InputError, match=message):
        lineages(given, method="mobille", **settings)


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("mobille", {"threshold": 0.1}, "use --method threshold"),
        ("threshold", {"refine": False}, "use --method mobille"),
        ("threshold", {"threshold": 15}, "from 0 to 1"),
        ("mobille", {"identity": 70}, "from 0 to 1"),
        ("mobille", {"weights": (0, 0, 0)}, "--weights"),
        ("mobille", {"cdr3_distance": "hamming"}, "hamming"),
        ("mobille", {"uniformity_tolerance": 0.1}, "--merge-singletons"),
        ("guess", {}, "guess"),
    ],
)
def test_wrong_calls_are_refused(method, settings, message):
    with pytest.raises(UsageError, match=message):
        lineages(table(), method=method, **settings)


def test_the_command_writes_once(tmp_path, capsys):
    write_table(table(v_call=["v", "v", None]), tmp_path / "in.tsv")
    app = App(default_command=command, result_action="return_value")
    words = [f"{tmp_path}/in.tsv", "-o", f"{tmp_path}/out.tsv", "--method", "mobille", "--no-refine"]
    app([*words, "--weights", "1", "2", "1"])
    assert read_table(tmp_path / "out.tsv")["clone_id"].to_list() == ["1", "1", None]
    assert "without a clone_id: 1." in capsys.readouterr().err
    with pytest.raises(UsageError, match="--force"):
        app(words)


def test_shared_calls_adds_mean_placements_and_other_methods_drop_them():
    found = lineages(table(v_placement=["a:1.000", "b:0.600,a:0.400"]), method="shared-calls")
    assert found["clone_v_placement"].to_list() == ["a:0.700,b:0.300"] * 2
    assert "clone_v_placement" not in lineages(found, method="threshold")
    with pytest.raises(InputError, match="row 2: v_placement"):
        lineages(table(v_placement=["a:1.000", "a"]), method="shared-calls")
