import gzip

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire import InputError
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
        patch.setattr(reads, "_CHUNK_BYTES", chunk)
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
