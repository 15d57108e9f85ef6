import polars as pl
import pytest
from antibodies import HEAVY_PROTEIN, LIGHT_PROTEIN
from reads import HUMAN

from clonaire.discovery.liabilities import charges
from clonaire.discovery.protein_genes import ProteinCaller
from clonaire.discovery.protein_rows import annotate_proteins
from clonaire.model.store import load_model

CALLER = ProteinCaller(HUMAN, load_model())


def liabilities(protein):
    cell = annotate_proteins(pl.DataFrame({"sequence_id": "a", "sequence_aa": protein}), CALLER)[
        "liabilities"
    ]
    return (cell.item() or "").split("; ")


def test_the_known_sites_of_trastuzumab_are_found():
    assert liabilities(HEAVY_PROTEIN) == [
        "isomerisation DT at 36",
        "deamidation NG at 62",
        "oxidation W at 107",
        "isomerisation DG at 110",
        "oxidation M at 115",
    ]
    assert liabilities(LIGHT_PROTEIN) == ["deamidation NT at 36"]


@pytest.mark.parametrize(
    ("old", "new", "added"),
    [
        ("SKNTAY", "SKNTSY", ["glycosylation NTS at 85"]),
        ("SKNTAY", "SKNPSY", []),
        ("SKNTAY", "SDPTAY", []),
        ("GFYAM", "GDPAM", ["cleavage DP at 112"]),
        ("GFYAM", "GCYAM", ["unpaired Cys at 112"]),
        ("GFYAM", "GCYCM", ["extra Cys at 112", "extra Cys at 114"]),
        ("LSCAAS", "LSYAAS", ["unpaired Cys at 104 (germline)"]),
    ],
)
def test_a_change_adds_its_liability(old, new, added):
    before = liabilities(HEAVY_PROTEIN)
    assert [one for one in liabilities(HEAVY_PROTEIN.replace(old, new)) if one not in before] == added


def test_a_motif_of_the_germline_is_marked():
    v4_34 = "QVQLQQWGAGLLKPSETLSLTCAVYGGSFSGYYWSWIRQPPGKGLEWIGEINHSGSTNYNPSLKSRVTISVDTSKNQFSLKLSSVTAADTAVYYC"
    assert liabilities(v4_34 + "ARGNASYFDYWGQGTLVTVSS") == [
        "glycosylation NHS at 57 (germline)",
        "glycosylation NAS at 108",
    ]


def test_charge_and_isoelectric_point():
    charge, point = charges(pl.Series(["GGGG", "KKKKG", "ddeeG", None]))
    # A peptide without charged side chains is neutral half-way between the pKs of its ends.
    assert point[0] == pytest.approx((7.5 + 3.6) / 2, abs=0.01)
    assert charge.to_list() == [-0.4, 3.6, -4.4, None]
    assert point[1] > 11 > 4 > point[2]
