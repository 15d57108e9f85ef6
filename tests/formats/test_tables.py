import polars as pl
import pytest

from clonaire import InputError, UsageError
from clonaire.formats.tables import read_table, write_table

FRAME = pl.DataFrame({"sequence_id": ["007", "1e5"], "quality": ['"I', 'I"'], "productive": [True, None]})


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz"])
def test_text_round_trip(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    assert read_table(tmp_path / name).rows() == [("007", '"I', "T"), ("1e5", 'I"', None)]
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_parquet_keeps_types(tmp_path):
    write_table(FRAME, tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").equals(FRAME)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a\tb\n1\t2\n", "no column named junction"),
        (b"junction\tjunction\n", "two columns are named junction"),
        (b"junction\tb\tc\n1\t2\t3\n1\t2", "line 3: the file ends inside"),
    ],
)
def test_bad_tables(tmp_path, content, message):
    (tmp_path / "t.tsv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.tsv", ["junction"])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_a_tab_or_a_line_break_in_a_frame_cannot_break_a_table(tmp_path, dtype):
    write_table(
        pl.DataFrame({"a\nb": pl.Series(["x\ty\r\nz", None], dtype=dtype), "c": 1}), tmp_path / "t.tsv"
    )
    assert (tmp_path / "t.tsv").read_bytes() == b"a b\tc\nx y z\t1\n\t1\n"


@pytest.mark.parametrize("cell", [["a"], {"a": 1}, b"\xff"])
def test_cells_that_are_no_text_are_named(tmp_path, cell):
    with pytest.raises(InputError, match="v_call is a"):
        read_table(pl.DataFrame({"v_call": [cell]}))
    own = read_table(pl.DataFrame({"mine": [cell]}))
    with pytest.raises(UsageError, match="Text cannot hold mine"):
        write_table(own, tmp_path / "t.tsv")
    write_table(own, tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").equals(own)
