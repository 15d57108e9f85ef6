import json
from itertools import product

import pytest

from clonaire import InputError
from clonaire.model.store import DEFAULT_MODEL, load_model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "later clonaire"),
        ({"gene_usage": {"IGHV1-2": -1}}, "IGHV1-2 must hold"),
        ({"allele_usage": {"IGHV1-2*02": float("nan")}}, "must hold"),
        ({"site_hits": {"IGHV1-2*02": {"64": [1, 1, 1, 1]}}}, "outside every V"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(tmp_path, change, message):
    (tmp_path / "model").write_text(json.dumps(json.loads(DEFAULT_MODEL.read_bytes()) | change))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_fivemers_under_a_title_and_in_any_order(tmp_path):
    rows = "".join(f" {''.join(bases)} ,{1 + (bases[0] == 'A')}\n" for bases in product("TGCA", repeat=5))
    (tmp_path / "model").write_text(f"Exported rates\nFivemer,Mutability\n{rows}")
    assert load_model(tmp_path / "model").mutation.mutability[[0, -1]] == pytest.approx([1.6, 0.8])
    (tmp_path / "model").write_text(f"Fivemer,Mutability\n{rows.replace(',1', ',x', 1)}")
    with pytest.raises(InputError, match="row 1: mutability is 'x'"):
        load_model(tmp_path / "model")
