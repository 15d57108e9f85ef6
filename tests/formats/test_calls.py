import polars as pl
import pytest

from clonaire.nomenclature.call_text import allele_names, first_allele, first_gene, first_locus, genes


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        ("IGHV1-2*02,IGHV1-2*04", ["IGHV1-2*02", "IGHV1-2*04"]),
        (
            "Homsap IGHJ4*01 F, or Homsap IGHJ5*01 (F) or Homsap IGHJ5*02 [ORF]",
            ["IGHJ4*01", "IGHJ5*01", "IGHJ5*02"],
        ),
        ("Homsap IGHV3-23*01 F, (see comment)", ["IGHV3-23*01"]),
        ("Homsap IGHV1/OR15-1*01 ORF,", ["IGHV1/OR15-1*01"]),
        ("Homsap_IGHD3-9*01", ["IGHD3-9*01"]),
        ("IGHV3-23*00(1234.5),IGHV(II)-1*01(80)", ["IGHV3-23*00", "IGHV(II)-1*01"]),
        ("IGHV1-8*02_G234T, my allele,donor1_IGHV3", ["IGHV1-8*02_G234T", "my allele", "donor1_IGHV3"]),
        ("vector 7", ["vector 7"]),
        ("NA", []),
        ("N/A", []),
        (" ", []),
    ],
)
def test_names_in_a_cell(cell, names):
    assert allele_names(cell) == names


def test_columns_keep_their_rows():
    calls = pl.Series(["IGKV2*01,IGKV1*02,IGKV2*03", None, "vh7", "", "vh7"])
    assert first_allele(calls).to_list() == ["IGKV2*01", None, "vh7", None, "vh7"]
    assert first_gene(calls).to_list() == ["IGKV2", None, "vh7", None, "vh7"]
    assert first_locus(calls).to_list() == ["IGK", None, None, None, None]
    assert genes(calls).to_list() == [["IGKV1", "IGKV2"], None, ["vh7"], None, ["vh7"]]
