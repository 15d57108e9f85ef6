import random
import subprocess
import sys
import sysconfig
from itertools import combinations
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire.api.lineages import lineages
from clonaire.formats.tables import read_table, write_table


def groups(table):
    return sorted(
        table.drop_nulls("clone_id").group_by("clone_id").agg(pl.col("sequence_id").sort())[:, 1].to_list()
    )


def change_o(table, threshold, folder):
    write_table(table.select("sequence_id", "v_call", "j_call", "junction"), folder / "in.tsv")
    script = Path(sysconfig.get_path("scripts"), "DefineClones.py")
    options = f"-d in.tsv -o out.tsv --model ham --norm len --act set --nproc 1 --dist {threshold}"
    subprocess.run([sys.executable, script, *options.split()], cwd=folder, check=True, capture_output=True)
    return read_table(folder / "out.tsv")


def test_groups_are_those_of_change_o(tmp_path):
    rng = random.Random(1)
    # Ties come first: Change-O lets a tie widen only the calls that follow it.
    calls = [("IGHV1-2*02,IGHV1-3*01", "IGHJ4*02"), ("IGHV3-7*01", "Homsap IGHJ4*01 F, or Homsap IGHJ5*01 F")]
    rows = [(v, j, "A" * length) for v, j in reversed(calls) for length in (20, 40)]
    for _ in range(300):
        bases = rng.choices("AcGN", [80, 10, 10, 0.2], k=rng.choice([20, 40, 41]))
        rows.append((f"IGHV1-{rng.choice([2, 3, 8])}*01", f"IGHJ{rng.choice([4, 5, 6])}*02", "".join(bases)))
    rows += [(None, "IGHJ4*02", "ACGT"), ("IGHV1-2*02", "IGHJ4*02", None)]
    table = pl.DataFrame(rows, ["v_call", "j_call", "junction"], orient="row")
    table = table.with_columns(sequence_id=pl.format("r{}", pl.row_index()))
    ours = groups(lineages(table, method="threshold", threshold=0.2))
    assert 50 < len(ours) < 250
    assert ours == groups(change_o(table, 0.2, tmp_path))


def test_groups_of_real_reads_are_those_of_change_o(data, tmp_path):
    table = read_table(data / "human/oas_1000.imgt_airr.tsv.gz")
    assert groups(lineages(table, method="threshold")) == groups(change_o(table, 0.15, tmp_path))


@pytest.mark.parametrize("length", [7, 70])
@given(st.lists(st.sets(st.integers(0, 6)), min_size=1, max_size=25), st.integers(0, 3))
def test_linkage_matches_all_pairs(length, mutations, limit):
    expected = list(range(len(mutations)))
    for first, second in combinations(range(len(mutations)), 2):
        if len(mutations[first] ^ mutations[second]) <= limit:
            expected = [expected[first] if label == expected[second] else label for label in expected]
    junctions = ["".join("AT"[at / (length // 7) in sites] for at in range(length)) for sites in mutations]
    table = pl.DataFrame({"v_call": "v", "j_call": "j", "junction": junctions}).with_row_index("sequence_id")
    found = lineages(table, method="threshold", threshold=limit / length)
    assert groups(found) == groups(table.with_columns(clone_id=pl.Series(expected)))
