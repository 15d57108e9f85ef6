import numpy as np
import polars as pl
from Bio.Seq import Seq
from hypothesis import given
from hypothesis import strategies as st

from clonaire.kernels.alphabet import encode
from clonaire.kernels.bits import KNOWN, LOW, fill_planes, lowest_bit, window
from clonaire.kernels.packed import cut, pack, to_series, translate

PARTS = st.lists(st.tuples(st.text("ACGT", max_size=30), st.integers(0, 35), st.integers(0, 35)), min_size=1)


def apply(function, rows):
    texts, starts, ends = zip(*rows, strict=True)
    return (
        to_series(function(pack(pl.Series(texts)), np.array(starts), np.array(ends))).fill_null("").to_list()
    )


@given(st.lists(st.none() | st.text()))
def test_text_survives_packing(texts):
    assert to_series(pack(pl.Series(texts, dtype=pl.String))).to_list() == [text or None for text in texts]


@given(PARTS)
def test_cut_matches_slicing(rows):
    assert apply(cut, rows) == [text[start:end] for text, start, end in rows]


@given(PARTS)
def test_translation_matches_biopython(rows):
    parts = [text[start:end] for text, start, end in rows]
    assert apply(translate, rows) == [str(Seq(part[: len(part) // 3 * 3]).translate()) for part in parts]


def test_gaps_and_unclear_codons():
    assert apply(translate, [("TGT...---TNT.GT", 0, 15)]) == ["C.-XX"]


@given(st.text("ACGTN", min_size=1, max_size=200), st.integers(0, 199))
def test_windows_of_planes_hold_the_bases(text, start):
    planes = np.zeros((3, 5), np.uint64)
    fill_planes(encode(text), planes, 0)
    for plane, letters in ((LOW, "CT"), (KNOWN, "ACGT")):
        expected = sum((base in letters) << at for at, base in enumerate(text[start : start + 64]))
        assert window(planes[plane], start) == expected


@given(st.integers(1, 2**64 - 1))
def test_lowest_bit(word):
    assert lowest_bit(np.uint64(word)) == bin(word)[::-1].index("1")
