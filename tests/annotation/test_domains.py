"""Junctions, regions and flags: a read as a protein domain."""

import re

import polars as pl
from reads import HEAVY, JUNCTION, KAPPA, J, V, annotate, bases, mutate, random_bases, row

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


def gaps(cigar):
    return re.findall(r"\d+[ID]", cigar)


def test_changed_first_and_last_codons_stay_in_the_protein():
    read, leader = "TCCCCGCAT" + HEAVY[9:-7] + "AGTGCT", random_bases(57)
    found = annotate(read, leader + read + bases("IGHM*01")[:40])
    assert found["sequence_aa"].str.contains("^SPHLLESGG.*VTVSA$").all()
    assert found["complete_vdj"].all()


def test_an_adapter_before_a_cut_v_is_no_part_of_it():
    found = row("ACACTCTTTCCCTACACGACGCTCTTCCGATCT" + HEAVY[66:])
    assert (found["v_mutations"], found["flags"], found["productive"]) == (0, None, True)


def test_long_indels_in_v():
    reads = {
        "67D": HEAVY[:60] + HEAVY[127:],
        "66D": HEAVY[:105] + HEAVY[171:],
        "90D": HEAVY[:105] + HEAVY[195:],
        "170D": HEAVY[:45] + HEAVY[215:],
        "67I": HEAVY[:151] + HEAVY[84:],
        "200I": HEAVY[:200] + random_bases(200) + HEAVY[200:],
    }
    found = annotate(*reads.values())
    assert [gaps(cigar) for cigar in found["v_cigar"]] == [[gap] for gap in reads]
    assert found["v_call"].str.starts_with("IGHV3-23").all()
    assert found["productive"].to_list() == [False, True, True, False, False, False]


def test_a_piece_of_v_that_cannot_be_joined_is_flagged():
    found = annotate(HEAVY[:18] + HEAVY[138:], HEAVY[:120] + random_bases(501) + HEAVY[120:])
    assert found["flags"].to_list() == ["partly aligned"] * 2
    assert not found["productive"].any()


def test_an_indel_beside_an_anchor_stays_out_of_the_junction():
    trimmed, trp = V[:292] + "CCCCCCCCCCCCCC" + J[-37:], 309
    junction, places = trimmed[CYS : trp + 3], (*range(CYS - 6, CYS - 1), *range(trp + 5, trp + 10))
    lost = [trimmed[:at] + trimmed[at + 1 :] for at in places]
    gained = [trimmed[:at] + "A" + trimmed[at:] for at in places]
    assert annotate(*lost, *gained)["junction"].to_list() == [junction] * 20


def test_an_insertion_of_whole_codons_is_one_gap_in_the_cdr():
    found = annotate(
        *(mutate(HEAVY[:156] + "TGTAGAAGTTACTACAAT" + HEAVY[156:], 0.15, seed) for seed in range(20))
    )
    assert [gaps(cigar) for cigar in found["v_cigar"]] == [["18I"]] * 20
    assert (found["cdr2"].str.len_bytes() == 24 + 18).all()


def test_the_first_j_of_an_unspliced_read_is_called():
    found = row(V + "CCCCCGG" + bases("IGHJ1*01")[9:] + random_bases(150) + bases("IGHJ2*01"))
    assert (found["j_call"], found["junction_aa"]) == ("IGHJ1*01", "CAKDPRFQHW")


def test_many_frameshifts_are_put_down_to_the_sequencer(caplog):
    annotate(*(mutate(HEAVY, 0.02, seed) for seed in range(20)))
    assert not caplog.text
    annotate(HEAVY, *(HEAVY[:at] + HEAVY[at + 1 :] for at in range(30, 255, 25)))
    assert "90% of the distinct reads have an indel" in caplog.text
    assert "sequencing error" in caplog.text
