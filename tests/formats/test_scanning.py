import gzip
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire import InputError
from clonaire.formats import scanning
from clonaire.formats.tables import read_table, write_table

WANTED = ["junction", "umi_count", "duplicate_count", "productive", "quality", "absent", "v_call"]
HEADER = b"sequence_id\tv_call\tquality\tproductive\tjunction\tnote"
ROW = b"a\tIGHV1-2*02\tII\tTRUE\tTGT\t"
ODD_ROWS = [
    *(HEADER, b"", b"\t\t\t\t\t", b"b\tNA", ROW + b"\t", ROW + b"\tmore", ROW + b"\r"),
    *(b'c\tNA\t"I\tF\tNA\t', b'c\t\t"II"\tF\tNA\t', b'c\t\t"I\nI"\tF\tNA\t', b"d;size=5\t\t\t\t\t"),
    *(b"e\tTRBV2*01\tII\tT\tTGT\t", b"\tIGHV3-7*01\t\t\t\t", b"f\t\t\t\t\xff\t"),
]


@pytest.fixture(scope="module", autouse=True)
def _small_parts():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"BATCH_ROWS": 2, "_BLOCK_BYTES": 64, "HEAD_BYTES": 128}.items():
            patch.setattr(scanning, name, value)
        yield


def assert_read_alike(path):
    try:
        whole, message = read_table(path), None
    except InputError as error:
        message = re.escape(str(error))
    if message:
        with pytest.raises(InputError, match=message):
            scanning.Scanner(path).columns(WANTED)
    else:
        expected = whole.select(pl.col(name).cast(pl.String) for name in WANTED if name in whole)
        scanner, is_chosen = scanning.Scanner(path), pl.int_range(whole.height, eager=True) % 7 < 5
        assert scanner.columns(WANTED).equals(expected)
        assert scanner.rows(is_chosen).equals(whole.filter(is_chosen))


@given(
    header=st.sampled_from([HEADER, HEADER, b"\xef\xbb\xbf" + HEADER, HEADER.upper(), b"title\n" + HEADER]),
    before=st.integers(0, 12),
    odd=st.lists(st.sampled_from(ODD_ROWS), max_size=1),
    after=st.integers(0, 5),
    end=st.sampled_from([b"", b"\n", b"\r\n"]),
)
def test_scanning_gives_what_reading_does(tmp_path_factory, header, before, odd, after, end):
    path = tmp_path_factory.getbasetemp() / "scanned.tsv"
    path.write_bytes((end or b"\n").join([header, *[ROW] * before, *odd * 3, *[ROW] * after]) + end)
    assert_read_alike(path)


def test_so_it_does_for_the_tables_of_other_tools(data, monkeypatch):
    monkeypatch.setattr(scanning, "HEAD_BYTES", 1 << 16)
    monkeypatch.setattr(scanning, "_BLOCK_BYTES", 1 << 14)
    for path in sorted((data / "formats").iterdir()):
        if ".fasta" not in path.name:
            assert_read_alike(path)


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz", "t.parquet"])
def test_a_tidy_table_is_never_read_whole(tmp_path, monkeypatch, name):
    rows = pl.DataFrame({"sequence_id": list("abcdefghij"), "quality": '"#I' * 9, "v_call": "IGHV1-2*02"})
    write_table(rows, tmp_path / name)
    monkeypatch.setattr(scanning, "read_grid", None)
    scanner = scanning.Scanner(tmp_path / name)
    assert scanner.columns(WANTED).equals(rows.drop("sequence_id"))
    for ids in ([], ["b", "j"]):
        assert scanner.rows(rows["sequence_id"].is_in(ids)).equals(
            rows.filter(pl.col("sequence_id").is_in(ids))
        )


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_that_was_cut_short_is_refused(tmp_path, pack):
    (tmp_path / "cut").write_bytes(pack(b"\n".join([HEADER, *[ROW] * 50]))[:-9])
    with pytest.raises(InputError):
        scanning.Scanner(tmp_path / "cut").columns(WANTED)


def test_a_table_with_none_of_the_columns_keeps_its_rows():
    assert scanning.Scanner(pl.DataFrame({"note": ["a", "b"]})).columns(WANTED).shape == (2, 0)
