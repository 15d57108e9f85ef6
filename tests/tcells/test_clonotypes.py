"""Which reads and which cells are one clonotype."""

import numpy as np
import polars as pl
import pytest
from reads import HUMAN

from clonaire.annotation.index import index_reference
from clonaire.clonality.clonotypes.method import find_clonotypes, read_evidence
from clonaire.clonality.clonotypes.receptors import cell_clonotypes

INDEX = index_reference(HUMAN)
BETA = "TGTGCCAGCAGCGTAGGGACAGTTGGAAACACCATATATTTT"
MIDDLE = 22


def changed(junction, *places):
    return "".join("ACGT"["TACG".index(base)] if at in places else base for at, base in enumerate(junction))


def read(junction=BETA, copies=1, quality=None, **others):
    calls = {"locus": "TRB", "v_call": "TRBV9*01", "j_call": "TRBJ1-3*01"}
    qualities = quality and "I" * MIDDLE + quality + "I" * (len(junction) - MIDDLE - 1)
    given = {"junction": junction, "copies": copies, "junction_quality": qualities, "v_covered": None}
    return calls | given | others


def labels(*reads):
    rows = pl.DataFrame(reads, schema_overrides={"junction_quality": pl.String, "v_covered": pl.Int64})
    blank = pl.lit(None, pl.Int64)
    return find_clonotypes(rows.with_columns(cell=blank, j_covered=blank), HUMAN, INDEX).to_list()


def are_one(*reads):
    return len(set(labels(*reads))) == 1


@pytest.mark.parametrize("places", [(MIDDLE,), (4,), (3, 30), (0, 21, 41)])
def test_a_rare_misreading_joins_its_clonotype(places):
    assert are_one(read(copies=500), read(changed(BETA, *places)))


@pytest.mark.parametrize(("first", "second"), [(500, 50), (10, 10), (3, 3), (100_000, 1000)])
def test_true_neighbours_one_base_apart_stay_apart(first, second):
    assert not are_one(read(copies=first), read(changed(BETA, MIDDLE), second))


@pytest.mark.parametrize(("quality", "joined"), [("+", True), ("I", False)])
def test_the_quality_of_the_differing_base_decides(quality, joined):
    assert are_one(read(copies=100, quality="I"), read(changed(BETA, MIDDLE), 5, quality)) == joined


def test_the_error_rate_is_learned_from_the_ends_of_the_junctions():
    pair = read(copies=1000), read(changed(BETA, MIDDLE), 10)
    noise = [read(changed(BETA, at), 10) for at in (*range(8), *range(32, 42))]
    assert not are_one(*pair)
    assert are_one(*pair, *noise)


def test_an_unread_base_fits_any():
    assert are_one(read(), read(BETA[:MIDDLE] + "N" + BETA[MIDDLE + 1 :], 3))


def test_another_v_gene_is_another_clonotype_unless_the_read_cannot_tell():
    def pair(covered):
        return read(copies=20, v_call="TRBV12-3*01"), read(copies=20, v_call="TRBV12-4*01", v_covered=covered)

    assert not are_one(*pair(270))
    assert are_one(*pair(40))


def test_labels_do_not_depend_on_the_order_and_a_row_without_junction_has_none():
    rng = np.random.default_rng(1)
    reads = [read(changed(BETA, *rng.choice(42, 2)), int(rng.integers(1, 4) ** 4)) for _ in range(200)]
    reads.append(read(None))
    found = labels(*reads)
    assert labels(*reads[::-1]) == found[::-1]
    assert found[-1] is None
    assert 1 < len(set(found)) < len({one["junction"] for one in reads})


def test_the_junction_takes_its_own_qualities():
    table = pl.DataFrame(
        {"sequence": "AA" + BETA + "C", "quality": "##" + "I" * 42 + "#", "junction": BETA}
        | {"v_sequence_start": "2", "j_sequence_end": "45"}
    )
    assert read_evidence(table).row(0) == ("I" * 42, 1, 1)


def groups(*cells):
    """Of cells such as "B1 A1 a2", where a small letter is an unproductive chain: a label for each."""
    rows = [
        (cell, f"TR{chain[0].upper()}", chain[0].isupper(), ord(chain[0]) * 10 + int(chain[1]))
        for cell, chains in enumerate(cells)
        for chain in chains.split()
    ]
    table = pl.DataFrame(rows, ["cell", "locus", "productive", "chain"], orient="row")
    firsts = cell_clonotypes(table).filter(table["cell"].is_first_distinct()).to_list()
    return [list(dict.fromkeys(firsts)).index(label) for label in firsts]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["B1 A1", "B1 A1", "B1 A2", "B2 A1"], [0, 0, 1, 2]),
        (["B1 A1", "B1 A2", "B1 A1 A2", "B1", "A2"], [0, 0, 0, 0, 1]),
        (["B1 A1", "B1 A2", "B1", "B1"], [0, 1, 2, 2]),
        (["B1 A1", "B2 A1", "A1", "A1", "A2"], [0, 1, 2, 2, 3]),
        (["B1 A1", "B2 A2", "B1 B2 A1 A2", "B2 A2"], [0, 1, 0, 1]),
        (["B1 B2 A1", "B2 B1 A1", "B2 A1"], [0, 0, 0]),
        (["B1 A1 a3", "B1 A2 a3", "B1 A1 G1", "B1 A2 G1"], [0, 1, 0, 1]),
        (["D1 G1 b1", "D1 G1", "b1", "b1"], [0, 0, 1, 1]),
    ],
)
def test_cells_go_by_both_chains(cells, expected):
    assert groups(*cells) == expected
