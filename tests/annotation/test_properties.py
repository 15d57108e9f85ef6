"""What holds for every row, on simulated reads that have been damaged at random."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from reads import HUMAN, random_bases, reverse_complement

import clonaire
from clonaire.formats import reads as reading


def damaged(sequence, rng):
    for _ in range(rng.integers(4)):
        at, size = rng.integers(len(sequence) + 1), rng.geometric(rng.choice([0.7, 0.1, 0.02]))
        sequence = [
            sequence[at:],
            sequence[:at],
            sequence[:at] + sequence[at + size :],
            sequence[:at] + random_bases(size, at) + sequence[at:],
            sequence[:at] + "N" * size + sequence[at + size :],
            random_bases(size, at) + sequence + sequence[at:],
        ][rng.integers(6)]
    return sequence


@pytest.fixture(scope="module")
def reads():
    rng = np.random.default_rng(1)
    simulated = clonaire.simulate(reads=1500, locus="IGH,IGK,IGL", indel_rate=0.5, seed=5).reads
    return simulated.select(
        "sequence_id", sequence=pl.Series([damaged(read, rng) for read in simulated["sequence"]])
    )


@pytest.fixture(scope="module", params=["default", "igscueal"])
def table(reads, request):
    return clonaire.annotate(reads, model=request.param)


def test_segment_lengths_add_up(table):
    for row in table.drop_nulls("j_call").iter_rows(named=True):
        pieces = {
            s: row["sequence"][row[f"{s}_sequence_start"] - 1 : row[f"{s}_sequence_end"]]
            for s in "vdj"
            if row[f"{s}_call"]
        }
        joined = pieces["v"] + (row["np1"] or "") + pieces.get("d", "") + (row["np2"] or "") + pieces["j"]
        assert joined == row["sequence"][row["v_sequence_start"] - 1 : row["j_sequence_end"]]
        germline = sum(row[f"{s}_germline_end"] - row[f"{s}_germline_start"] + 1 for s in pieces)
        width = germline + row["np1_length"] + (row["np2_length"] or 0)
        assert width == len(row["sequence_alignment"]) == len(row["germline_alignment"])


def test_cigars_rebuild_the_alignments(table):
    for row in table.iter_rows(named=True):
        for segment in (s for s in "vdj" if row[f"{s}_call"] and not (s == "d" and row["d_inverted"])):
            allele = HUMAN.by_name[row[f"{segment}_call"].split(",")[0]].sequence
            read, germline, at, site = "", "", 0, 0
            for size, kind in (
                (int(n), kind) for n, kind in re.findall(r"(\d+)(\D)", row[f"{segment}_cigar"])
            ):
                read += {"M": row["sequence"][at : at + size], "D": "-" * size}.get(kind, "")
                germline += allele[site : site + size] * (kind in "MD")
                at, site = at + size * (kind in "SMI"), site + size * (kind in "NMD")
            assert at == len(row["sequence"])
            assert read == row[f"{segment}_sequence_alignment"].replace(".", "")
            written = row[f"{segment}_germline_alignment"].replace(".", "")[-len(germline) :]
            assert re.fullmatch(written.replace("N", "."), germline)  # N stands where a stop would be.


def test_regions_tile_the_read(table):
    for row in table.drop_nulls("junction").iter_rows(named=True):
        regions = "".join(
            row[name] or "" for name in ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
        )
        assert row["sequence"][row["v_sequence_start"] - 1 :].startswith(regions)
        assert row["junction"] in row["sequence"]
        assert (row["cdr3"] or "") in row["junction"]


def test_probabilities_agree_with_their_lists(table):
    for segment in "vdj":
        for call, probability, cell in (
            table.select(f"^{segment}_(call|probability|candidates)$").drop_nulls().rows()
        ):
            names, chances = zip(*(item.split(":") for item in cell.split(",")), strict=True)
            chances = [float(chance) for chance in chances]
            assert (names[0], chances[0]) == (call.split(",")[0], pytest.approx(probability, abs=6e-4))
            assert chances == sorted(chances, reverse=True)
            assert min(chances) >= 0.01
            assert sum(chances) <= 1 + 5e-4 * len(chances)


def test_strand_order_names_batches_and_threads_change_nothing(reads, monkeypatch):
    reads = reads.with_columns(cell_id=pl.lit("a"))  # A cell's contig is never split into two rows.
    expected = clonaire.annotate(reads, threads=1)
    monkeypatch.setattr(reading, "BATCH_SIZE", 97)
    order = np.random.default_rng(2).permutation(reads.height)
    turned = [
        reverse_complement(read) if row % 2 else read
        for row, read in enumerate(reads["sequence"].gather(order))
    ]
    found = clonaire.annotate(pl.DataFrame({"sequence": turned, "cell_id": "a"}), threads=3)
    has_v, ignored = pl.col("v_call").is_not_null(), ("sequence_id", "rev_comp")
    assert_frame_equal(
        found.filter(has_v).drop(ignored), expected[order].filter(has_v).drop(ignored), check_exact=True
    )
    assert found["failure"].equals(expected["failure"].gather(order))


def test_calls_are_accurate_and_calibrated():
    simulated = clonaire.simulate(protocol="unrelated", reads=3000, seed=11)
    found = clonaire.compare(clonaire.annotate(simulated.reads), simulated.truth, germlines="human").figures
    assert min(found["v_allele"], found["j_allele"]) > 96
    assert found["junction_exact"] > 99.5
    assert max(found[f"{segment}_calibration_error"] for segment in "vdj") < 3
