import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire import InputError
from clonaire.formats.tables import read_table

HEADER = ["sequence_id", "v_call", "productive", "note"]
ROWS = [("007", "IGHV1-2*02,IGHV1-2*04", "T", "Zoë"), ("1E5", None, "F", "NA")]
CLEAN = "sequence_id\tv_call\tproductive\tnote\n007\tIGHV1-2*02,IGHV1-2*04\tT\tZoë\n1E5\t\tF\tNA\n"


def load(folder, content):
    (folder / "t.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(folder / "t.txt")


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", "\n  \n\n\t\t\t\n"),
        CLEAN.replace("\n", "\t\n"),
        CLEAN.replace("ë\n", "ë\t\t\n"),
        CLEAN.replace("\t", " ; "),
        CLEAN.replace("ë\n", "ë\n" + "\t".join(HEADER) + "\n"),
        CLEAN.replace("sequence_id\tv_call", "Sequence ID\tV_CALL"),
        CLEAN.replace("\t\tF", "\tNA\tFALSE").replace("\tT\t", "\ttrue\t"),
        CLEAN.replace("IGHV1-2*02,IGHV1-2*04", '"IGHV1-2*02,IGHV1-2*04"'),
        'The 5" run, by sample\n\nMade in March\t\t\t\n' + CLEAN,
        "sep=;\n" + CLEAN.replace("\t", ";"),
        CLEAN.rstrip(),
    ],
)
def test_saved_forms_equal_the_clean_one(tmp_path, content):
    table = load(tmp_path, content)
    assert (table.columns, table.rows()) == (HEADER, ROWS)


@pytest.mark.parametrize("separator", "\t ")
def test_row_names_of_r_shift_no_column(tmp_path, separator):
    content = '"sequence_id" "v_call" "productive"\n"1" "a" NA TRUE\n"2" "b" "IGHV1" NA\n'
    table = load(tmp_path, content.replace(" ", separator))
    assert table[HEADER[:3]].rows() == [("a", None, "T"), ("b", "IGHV1", None)]


@given(
    st.lists(st.text('aé",;| \n', max_size=6), min_size=1, max_size=5),
    st.sampled_from("\t,;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_a_csv_writer_quotes_comes_back(tmp_path_factory, notes, separator, quoting, line_end):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([("sequence_id", "note", "locus"), *(("a", note, "IGH") for note in notes)])
    table = load(tmp_path_factory.getbasetemp(), text.getvalue())
    assert table.rows() == [("a", note.replace("\n", " ") or None, "IGH") for note in notes]


def test_header_alone_is_a_table_without_rows(tmp_path):
    for end in ("", "\n", "\n\n"):
        table = load(tmp_path, "\t".join(HEADER) + end)
        assert (table.columns, table.height) == (HEADER, 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("latin-1"), "line 2: this is not UTF-8"),
        (CLEAN.replace("note", "noté").encode("latin-1"), "line 1: this is not UTF-8"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        (CLEAN.replace("\t", ","), "line 2: 5 cells stand under 4 names"),
        ("title\n" + CLEAN + "a\tb\tc\td\te\n", "line 5: 5 cells stand under 4 names"),
        ('sequence_id,note\na,b\nc,"d\ne,f\n', "line 3: a quote mark is out of place"),
        ("V_CALL\tV call\na\tb\n", "both V_CALL and V call could be v_call"),
        (b"PK\x03\x04 and no more", "cut short"),
    ],
)
def test_the_cause_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)
