import gzip

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire import InputError
from clonaire.formats import fastx_stream as record_stream
from clonaire.formats import reads
from clonaire.formats.files import Source
from clonaire.formats.reads import read_batches, read_fasta

RECORDS = st.lists(st.tuples(st.text("abé@>+1", min_size=1), st.text("ACGTN", max_size=40)), min_size=1)


def load(path, content, batch_size=100):
    path.write_bytes(content)
    return pl.concat(read_batches(Source(path), batch_size))


@given(
    RECORDS,
    st.booleans(),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.integers(1, 50),
    st.integers(3, 99),
)
def test_any_layout_gives_the_same_reads(tmp_path_factory, records, is_fastq, line_end, width, chunk):
    def wrapped(text):
        return [text[at : at + width] for at in range(0, len(text), width)]

    lines = []
    for name, bases in records:
        lines += [("@" if is_fastq else ">") + name, *wrapped(bases.lower().replace("t", "u"))]
        lines += ["+", *wrapped("@" * len(bases))] if is_fastq else []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_stream, "_CHUNK_BYTES", chunk)
        found = load(tmp_path_factory.getbasetemp() / "reads", line_end.join(lines).encode("utf-8-sig"), 3)
    assert found.select("sequence_id", "sequence").fill_null("").rows() == records
    assert found["quality"].fill_null("").to_list() == ["@" * len(bases) * is_fastq for _, bases in records]


def test_header_is_split_into_id_and_description(tmp_path):
    found = load(tmp_path / "reads", gzip.compress(b"> a\tb c\nAC-G.T\n"))
    assert found.rows() == [("a", "b c", "ACGT", None)]


def test_germline_fasta_keeps_its_gaps(tmp_path):
    (tmp_path / "v.fasta").write_text(">a|b c\nac...g-t\n")
    assert read_fasta(tmp_path / "v.fasta") == [("a|b c", "AC...G.T")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no sequences"),
        (b"sequence_id\tsequence\n", "line 1: expected a header"),
        (b">a\nACGT>b\nACGT\n", "line 2: '>' cannot be part"),
        (b"@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII", "line 5: the file ends inside"),
        (b"@a\nACGT\n+\nIII\n@b\nACGT\n+\nIIII\n", "line 5: the qualities do not match"),
        (b">a\nACGT\n>caf\xe9\nACGT\n", "line 3: this is not UTF-8"),
        (b">a\nEVQLLESGGGLVQPGGSLRLSCAAS\n", "protein"),
        (gzip.compress(b">a\nACGT\n" * 99, mtime=0)[:-9], "cut short or damaged"),
        (gzip.compress(b">a\nACGT\n" * 99, mtime=0)[:10] + b"\xff" * 40, "cut short or damaged"),
    ],
)
def test_bad_files_get_one_clear_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        load(tmp_path / "reads.fa", content)
    assert "reads.fa" in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("header", "counts"),
    [
        (
            "a|DUPCOUNT=3|conscount=12|UMICOUNT=2",
            {"duplicate_count": 3, "consensus_count": 12, "umi_count": 2},
        ),
        ("a b|PRCONS=IGG|CONSCOUNT=9,4", {"consensus_count": 4, "umi_count": 1}),
        ("a;size=12", {"duplicate_count": 12}),
        ("a;size=12;sample=b", {"duplicate_count": 12}),
        ("MIG.1 UMI:ACGTACGT:7", {"consensus_count": 7, "umi_count": 1}),
        ("raw UMI:ACGTACGTACGT:998877665544", {}),
        ("a|PRCOUNT=3|DUPCOUNT=2x insert_size=300", {}),
    ],
)
def test_counts_in_headers(tmp_path, header, counts):
    (found,) = load(tmp_path / "reads", f">{header}\nACGT\n".encode()).to_dicts()
    assert found["sequence_id"] == header.split()[0]
    assert {name: value for name, value in found.items() if name.endswith("count")} == counts


def test_all_batches_have_the_counts_of_any(tmp_path, monkeypatch):
    monkeypatch.setattr(reads, "BATCH_SIZE", 1)
    found = load(tmp_path / "reads", b">a;size=2\nA\n>b\nA\n>c|UMICOUNT=5\nA\n", 1)
    assert found["duplicate_count", "umi_count"].rows() == [(2, None), (None, None), (None, 5)]
    with pytest.raises(InputError, match="'b;size=2' has a count, but the first"):
        load(tmp_path / "reads", b">a\nA\n>b;size=2\nA\n", 1)


def test_a_bad_cell_is_named_by_its_row_in_any_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(reads, "BATCH_SIZE", 2)
    (tmp_path / "t.tsv").write_text("sequence\nA\nC\nG\nA!\n")
    with pytest.raises(InputError, match="row 4: `sequence` holds more than bases"):
        reads.open_reads(tmp_path / "t.tsv")
