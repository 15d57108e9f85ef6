"""Junctions, regions and flags: a read as a protein domain."""

import polars as pl
from reads import HEAVY, JUNCTION, KAPPA, J, V, annotate, bases, row

REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
CYS = 285


def joined(found):
    return found.select(pl.concat_str([f"{name}_aa" for name in REGIONS], ignore_nulls=True)).to_series()


def test_a_plain_read_has_no_flag_and_counts_its_mutations():
    found = annotate(HEAVY, HEAVY[:100] + "A" + HEAVY[101:200] + "C" + HEAVY[201:], "ACGT")
    assert found["flags"].to_list() == [None] * 3
    assert found["v_mutations"].to_list() == [0, 2, None]


def test_a_mutated_anchor_is_flagged():
    found = annotate(HEAVY[:CYS] + "CGT" + HEAVY[CYS + 3 :], KAPPA.replace("ACGTTCGGC", "ACGCGCGGC"))
    assert found["flags"].to_list() == ["lost anchor"] * 2
    assert found["productive"].all()


def test_a_row_without_a_junction_says_why():
    found = annotate(
        HEAVY[: CYS + len(JUNCTION) - 3], V[:255] + HEAVY[296 + 1 :], V[:272] + J[-19:] + "GTGAG"
    )
    assert found["failure"].to_list() == ["no J anchor", "no V anchor", "no V anchor"]
    assert found["productive"].to_list() == [None, False, False]
    assert found["junction"].is_null().all()


def test_a_v_trimmed_past_its_cys_is_not_productive():
    found = row(V[: CYS - 3] + "CCCCCCGGGCCCGG" + HEAVY[296:])
    assert (found["vj_in_frame"], found["stop_codon"]) == (True, False)
    assert (found["productive"], found["flags"]) == (False, "lost anchor")


def test_the_germline_of_a_productive_read_has_no_stop():
    d = bases("IGHD6-13*01").replace("TAG", "CAG")
    found = row(V + "CCCCC" + d + "CCCCC" + J)
    assert (found["productive"], found["d_call"]) == (True, "IGHD6-13*01")
    assert "GGGTANAGCAGC" in found["germline_alignment"]
    assert "*" not in found["germline_alignment_aa"]


def test_regions_join_up_around_indels():
    lost = [HEAVY[:at] + HEAVY[at + 6 :] for at in (*range(68, 78), *range(93, 102), *range(168, 176))]
    gained = [HEAVY[:at] + "CCACCA" + HEAVY[at:] for at in (*range(72, 78), *range(96, 102))]
    found = annotate(*lost, *gained, HEAVY[:90] + HEAVY[91:120] + "C" + HEAVY[120:]).filter("productive")
    assert found.height > 30
    assert joined(found).to_list() == found["sequence_aa"].to_list()


def test_after_a_frameshift_each_region_is_read_in_its_germlines_frame():
    found = row(HEAVY[:120] + HEAVY[121:310] + HEAVY[311:])
    assert (found["cdr2_aa"], found["fwr4_aa"], found["productive"]) == ("ISGSGGST", "WGQGTLVTVSS", False)
