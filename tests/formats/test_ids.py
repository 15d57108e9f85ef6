import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from clonaire.formats import ids
from clonaire.formats.ids import UniqueIds, hash_ids


def renamed(names, batch_size):
    frame = pl.DataFrame({"sequence_id": names})
    unique = UniqueIds([hash_ids(frame["sequence_id"])])
    return pl.concat(map(unique.rename, frame.iter_slices(batch_size)))["sequence_id"].to_list()


@given(
    st.lists(st.sampled_from(["", "_1", "a", "a_2", "a_3", "a_5", "a_2_2", "b"]), min_size=1),
    st.integers(1, 9),
)
def test_ids_match_plain_python_in_any_batches(names, batch_size):
    expected = []
    for name in names:
        new, suffix = name, int(bool(name))
        while not new or new in expected or (new != name and new in names):
            suffix += 1
            new = f"{name}_{suffix}"
        expected.append(new)
    assert renamed(names, batch_size) == expected


def test_a_long_run_of_taken_names_is_passed_in_few_steps(monkeypatch):
    tried = []
    monkeypatch.setattr(ids, "hash_ids", lambda names: tried.append(names.len()) or hash_ids(names))
    names = ["a", "a", *(f"a_{suffix}" for suffix in range(2, 50_000))]
    assert renamed(names, len(names))[:2] == ["a", "a_50000"]
    assert len(tried) < 20
    assert sum(tried) < 6 * len(names)
