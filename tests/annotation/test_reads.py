"""What each kind of read gets."""

import re

import numpy as np
import polars as pl
import pytest
from reads import (
    HEAVY,
    HUMAN,
    JUNCTION,
    KAPPA,
    D,
    J,
    V,
    annotate,
    bases,
    mutate,
    random_bases,
    reverse_complement,
    row,
)

import clonaire
from clonaire.annotation.layout import MAX_READ_LENGTH


def first(call):
    return call.split(",")[0]


def test_a_plain_heavy_chain():
    read = HEAVY[:329] + "G" + HEAVY[330:]  # A C just before J might be the gene's own.
    found = row(read)
    assert [first(found[f"{s}_call"]) for s in "vdj"] == ["IGHV3-23*01", "IGHD3-22*01", "IGHJ4*02"]
    assert (found["junction"], found["np1"], found["np2"]) == (read[285:-31], "CCCCC", "CCCCCG")
    assert (found["v_cigar"], found["d_cigar"], found["j_cigar"]) == ("296M80S", "301S3N23M52S", "330S2N46M")
    assert (found["cdr1_aa"], found["cdr2_aa"], found["fwr4_aa"]) == ("GFTFSSYA", "ISGSGGST", "WGQGTLVTVSS")
    assert (found["productive"], found["complete_vdj"], found["failure"]) == (True, True, None)
    assert found["germline_alignment_d_mask"] == HUMAN.by_name["IGHV3-23*01"].gapped + "N" * 34 + J


def test_a_light_chain_has_no_d():
    found = row(KAPPA)
    assert (found["locus"], found["junction_aa"], found["d_call"]) == ("IGK", "CQQYGSSPWTF", None)


def test_flanks_and_the_other_strand():
    read = random_bases(500, 1) + HEAVY + random_bases(300, 2)
    found = row(reverse_complement(read))
    assert (found["rev_comp"], found["sequence"], found["junction"]) == (True, read, JUNCTION)
    assert (found["v_sequence_start"], found["j_sequence_end"]) == (501, 500 + len(HEAVY))


def test_qualities_turn_with_the_read(tmp_path):
    quality = "".join(chr(33 + at % 40) for at in range(len(HEAVY)))
    (tmp_path / "r.fq").write_text(f"@a\n{reverse_complement(HEAVY)}\n+\n{quality}\n")
    assert clonaire.annotate(tmp_path / "r.fq")["quality"].item() == quality[::-1]


@pytest.mark.parametrize(("start", "end"), [(100, None), (240, None), (0, -28), (200, -20)])
def test_a_cut_read_keeps_its_junction(start, end):
    found = row(HEAVY[start:end])
    assert (found["junction"], found["productive"], found["complete_vdj"]) == (JUNCTION, True, False)
    assert found["v_cigar"].startswith(f"{start}N" if start else "296M")


def test_unknown_bases_are_no_mutations():
    found = row(HEAVY[:150] + "N" * 30 + "R" + HEAVY[181:])
    assert (found["v_identity"], found["junction"]) == (1, JUNCTION)
    assert "N" * 20 + "R" in found["sequence_alignment"].replace(".", "")


@pytest.mark.parametrize("at", [30, 100, 200, 250])
@pytest.mark.parametrize("size", [-12, -3, -1, 1, 2, 6, 21])
def test_an_indel_in_v(at, size):
    found = row(HEAVY[:at] + random_bases(max(size, 0), at) + HEAVY[at - min(size, 0) :])
    assert re.findall(r"\d+[ID]", found["v_cigar"]) == [f"{abs(size)}{'I' if size > 0 else 'D'}"]
    assert (found["junction"], found["v_frameshift"], found["v_identity"]) == (JUNCTION, size % 3 != 0, 1)
    assert found["sequence_alignment"].count("-") == max(-size, 0)
    if size > 0:
        position, inserted = found["insertions"].split(":")
        assert found["sequence"][int(position) - 1 :][:size] == inserted


def test_an_extra_g_after_the_anchor_stays_out_of_the_junction():
    found = row(HEAVY.replace("TACTGGGGCCAG", "TACTGGGGGCCAG"))
    assert (found["junction"], found["j_frameshift"], found["productive"]) == (JUNCTION, True, False)


def test_mutated_anchors_keep_the_junction():
    changed = "AGC" + JUNCTION[3:-3] + "CGC"
    assert row(HEAVY.replace(JUNCTION, changed))["junction"] == changed


def test_a_third_of_the_bases_mutated():
    found = annotate(*(mutate(HEAVY, 0.35, seed) for seed in range(100)))
    assert found["v_call"].str.starts_with("IGHV3").sum() >= 97
    assert (found["junction_length"] == len(JUNCTION)).sum() >= 90


def test_a_cdr3_of_seventy_residues():
    filler = "".join(np.random.default_rng(3).choice(["GGT", "CCA", "AGC", "GAC"], 52))
    found = row(V + "CCCCC" + D + "CCCCCC" + filler + J)
    assert (len(found["cdr3_aa"]), found["productive"]) == (70, True)


@pytest.mark.parametrize("model", ["default", "igscueal"])
def test_an_inverted_d(model):
    found = row(V + "CCCCC" + reverse_complement(D) + "CCCCC" + J, model=model)
    assert (found["d_call"], found["d_inverted"]) == ("IGHD3-22*01", True)
    assert (found["d_germline_start"], found["d_germline_end"]) == (4, 26)


def test_a_stop_codon_and_a_lost_frame():
    stop, shifted = annotate(V + "CTAGC" + HEAVY[301:], V + "CCCC" + HEAVY[301:]).rows(named=True)
    assert (stop["productive"], stop["stop_codon"], stop["vj_in_frame"]) == (False, True, True)
    assert (shifted["productive"], shifted["vj_in_frame"]) == (False, False)


@pytest.mark.parametrize(
    ("gene", "size", "call"),
    [
        ("IGHM*01", 30, "IGHM"),
        ("IGHA2*01", 24, "IGHA1,IGHA2"),
        ("IGHG3*01", 200, "IGHG3"),
        ("IGHM*01", 5, None),
    ],
)
def test_isotypes_tie_where_the_read_is_too_short(gene, size, call):
    assert row(HEAVY[:-1] + bases(gene)[:size])["c_call"] == call


def test_failed_reads_keep_their_rows():
    found = annotate("", "ACGT", "N" * 400, "A" * (MAX_READ_LENGTH + 1), V, HEAVY)
    failures = ["empty sequence", "no V gene", "no V gene", "too long", "no J gene", None]
    assert found["failure"].to_list() == failures
    assert found["v_call"].is_null().to_list() == [True] * 4 + [False] * 2


def test_random_bases_get_no_call():
    found = annotate(*(random_bases(size, seed) for size in (40, 400, 4000) for seed in range(300)))
    assert found["v_call"].is_null().all()


def test_t_cell_receptors_are_not_taken_for_antibodies(data):
    table = pl.read_csv(data / "formats/mixcr_alignments_trb.tsv.gz", separator="\t", infer_schema=False)
    assert annotate(*table["readSequence"].str.replace_all(",", "NN"))["locus"].drop_nulls().eq("TRB").all()


@pytest.mark.parametrize("model", ["default", "igscueal"])
def test_each_germline_v_is_called_as_itself(model):
    common = [allele for allele in HUMAN.v if not allele.rare]
    calls = annotate(*(allele.sequence for allele in common), model=model)["v_call"]
    assert [a.name for a, call in zip(common, calls, strict=True) if a.name not in call.split(",")] == []
