import gzip
import re
from contextlib import contextmanager

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clonaire import InputError
from clonaire.formats import delimited, scanning, tenx
from clonaire.formats.reads import open_reads
from clonaire.formats.tables import read_table, write_table

WANTED = ["junction", "umi_count", "duplicate_count", "productive", "quality", "absent", "v_call"]
HEADER = b"sequence_id\tv_call\tquality\tproductive\tjunction\tnote"
ROW = b"a\tIGHV1-2*02\tII\tTRUE\tTGT\t"
ODD_ROWS = [
    *(HEADER, b"", b"\t\t\t\t\t", b"b\tNA", ROW + b"\t", ROW + b"\tmore", ROW + b"\r"),
    *(b'c\tNA\t"I\tF\tNA\t', b'c\t\t"II"\tF\tNA\t', b'c\t\t"I\nI"\tF\tNA\t', b"d;size=5\t\t\t\t\t"),
    *(b"e\tTRBV2*01\tII\tT\tTGT\t", b"\tIGHV3-7*01\t\t\t\t", b"f\t\t\t\t\xff\t"),
]


@contextmanager
def small_parts(block=64, head=128):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block)
        for module in (scanning, delimited):
            patch.setattr(module, "HEAD_BYTES", head)
        patch.setattr(scanning, "BATCH_ROWS", block // 16)
        patch.setattr(scanning, "BATCH_SIZE", block // 32)
        yield


def assert_read_alike(path, **sizes):
    """Many small blocks must give what a single one does."""
    try:
        whole, message = read_table(path), None
    except InputError as error:
        message = re.escape(str(error))
    with small_parts(**sizes):
        if message:
            with pytest.raises(InputError, match=message):
                scanning.Scanner(path).columns(WANTED)
            return
        expected = whole.select(pl.col(name).cast(pl.String) for name in WANTED if name in whole)
        scanner, is_chosen = scanning.Scanner(path), pl.int_range(whole.height, eager=True) % 7 < 5
        assert scanner.columns(WANTED).equals(expected)
        assert pl.concat(scanner.batches(WANTED)).equals(expected)
        assert pl.concat(scanner.batches())[whole.columns].equals(whole)
        assert scanner.rows(is_chosen)[whole.columns].equals(whole.filter(is_chosen))


@settings(max_examples=60)
@given(
    header=st.sampled_from(
        [HEADER, HEADER, b"\xef\xbb\xbf" + HEADER, HEADER + b"\t", HEADER.upper(), b"title\n" + HEADER]
    ),
    before=st.integers(0, 12),
    odd=st.lists(st.sampled_from(ODD_ROWS), max_size=1),
    after=st.integers(0, 5),
    end=st.sampled_from([b"", b"\n", b"\r\n", b"\r"]),
    separator=st.sampled_from([b"\t", b","]),
)
def test_scanning_gives_what_reading_does(tmp_path_factory, header, before, odd, after, end, separator):
    path = tmp_path_factory.getbasetemp() / "scanned.tsv"
    text = (end or b"\n").join([header, *[ROW] * before, *odd * 3, *[ROW] * after]) + end
    path.write_bytes(text.replace(b"\t", separator))
    assert_read_alike(path)


def test_so_it_does_for_the_tables_of_other_tools(data):
    for path in sorted((data / "formats").iterdir()):
        if ".fasta" not in path.name:
            assert_read_alike(path, block=1 << 11, head=1 << 13)


@pytest.mark.parametrize("name", ["t.tsv", "t.tsv.gz", "t.parquet"])
def test_chosen_rows(tmp_path, name):
    rows = pl.DataFrame({"sequence_id": list("abcdefghij"), "quality": '"#I' * 9, "v_call": "IGHV1-2*02"})
    write_table(rows, tmp_path / name)
    with small_parts():
        scanner = scanning.Scanner(tmp_path / name)
        assert scanner.columns(WANTED).equals(rows.drop("sequence_id"))
        for ids in ([], ["b", "j"]):
            is_chosen = rows["sequence_id"].is_in(ids)
            assert scanner.rows(is_chosen).equals(rows.filter(is_chosen))


def test_reads_come_before_the_rest_of_the_table_is_read(tmp_path):
    (tmp_path / "t.csv").write_text("title\n\nsequence;Redundancy\n" + "acgt;2\n\n" * 100 + "a;b;c\n")
    with small_parts():
        batches = scanning.Scanner(tmp_path / "t.csv").batches(["sequence_id", "duplicate_count"])
        assert [next(batches).rows() for _ in range(2)] == [
            [("1", "2"), ("2", "2")],
            [("3", "2"), ("4", "2")],
        ]
        with pytest.raises(InputError, match="line 204: 3 cells"):
            list(batches)


def test_barcodes_that_repeat_far_apart_are_not_one_cell(tmp_path):
    rows = "".join(f"{barcode}_contig_1,AC,IGHV1,GT,IGKV1\n" for barcode in "abcdefa")
    header = "sequence_id_heavy,sequence_heavy,v_call_heavy,sequence_light,v_call_light\n"
    (tmp_path / "t.csv").write_text(header + rows)
    with small_parts():
        assert pl.concat(open_reads(tmp_path / "t.csv")())["cell_id"].to_list() == sorted("1234567" * 2)


@pytest.mark.parametrize("order", [range(9), range(9, 0, -1), [0, 0, 3, 12, 11, 8]])
def test_contigs_meet_their_annotations_in_any_order(tmp_path, monkeypatch, order):
    monkeypatch.setattr(tenx, "BATCH_SIZE", 2)
    (tmp_path / "all_contig.fasta").write_text("".join(f">c{n}\n{'A' * (n + 1)}\n" for n in range(9)))
    rows = "".join(f"c{n},TGT,{n}\n" for n in order)
    (tmp_path / "all_contig_annotations.csv").write_text("contig_id,cdr3_nt,umis\n" + rows)
    with small_parts():
        contigs = pl.concat(open_reads(tmp_path)())
    assert contigs["sequence_id", "sequence", "umi_count"].rows() == [
        (f"c{n}", "A" * (n + 1) if n < 9 else None, n if n in order else None)
        for n in dict.fromkeys([*range(9), *order])
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_table_that_was_cut_short_is_refused(tmp_path, pack):
    (tmp_path / "cut").write_bytes(pack(b"\n".join([HEADER, *[ROW] * 50]))[:-9])
    with pytest.raises(InputError):
        scanning.Scanner(tmp_path / "cut").columns(WANTED)


def test_a_table_with_none_of_the_columns_keeps_its_rows():
    assert scanning.Scanner(pl.DataFrame({"note": ["a", "b"]})).columns(WANTED).shape == (2, 0)
