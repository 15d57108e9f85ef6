import pytest

import clonaire


def test_the_page_has_the_list_that_pick_writes(reader, study):
    sheet = clonaire.pick(study)
    reader.view("Short list")
    shown = [(row["Lineage"], row["Score"]) for row in reader.rows("ranking")]
    assert [float(score) for _, score in shown] == pytest.approx(sheet["score"].head(25).to_list(), abs=0.006)
    assert [name.lstrip("#") for name, _ in shown] == sheet["clone_id"].head(25).to_list()
    assert [row["Liabilities"] or None for row in reader.rows("to-check")] == sheet["liabilities"].head(
        25
    ).to_list()
