import zipfile
from pathlib import Path

import polars as pl
import pytest

from clonaire import InputError, UsageError
from clonaire.formats.inputs import RawReads, resolve_inputs
from clonaire.formats.reads import open_reads

CELL = "AAACCTGGTTCGTTGA-1"
CONTIGS = f">{CELL}_contig_1\nACGT\n>{CELL}_contig_2\nGGCC\n"
ANNOTATIONS = (
    "barcode,is_cell,contig_id,chain,v_gene,j_gene,productive,cdr3,cdr3_nt,reads,umis\n"
    f"{CELL},True,{CELL}_contig_2,Multi,None,None,None,None,None,8,2\n"
    f"{CELL},True,{CELL}_contig_1,IGH,IGHV3-7,IGHJ4,True,C,TGT,90,5\n"
)
FASTQ = "@a/1\nACGT\n+\nIIII\n"
CALLS = "v_call\tj_call\tjunction\nIGHV1-2*02\tIGHJ4*02\tTGTTGG\n"


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
        return Path(name)

    return write


def cell_ranger(write, folder):
    write(f"{folder}/filtered_contig.fasta", CONTIGS)
    write(f"{folder}/filtered_contig_annotations.csv", ANNOTATIONS)


def records(sample):
    return pl.concat(sample.batches()())


def test_inputs_are_told_by_content(write):
    files = {"a.tsv": ">r\nACGT\n", "b.fasta": "sequence\nacgu\n", "c": CALLS, "d": "\n", "e": "sequence\n"}
    samples = resolve_inputs([write(name, content) for name, content in files.items()])
    assert [(one.sample_id, one.subject_id) for one in samples] == [(name, name) for name in "abcde"]
    assert [one.has_sequences for one in samples] == [True, True, False, True, True]
    assert [one.is_empty for one in samples] == [False, False, False, True, True]
    assert [records(one)["sequence"].to_list() for one in samples] == [["ACGT"], ["ACGT"], [None], [], []]


@pytest.mark.parametrize(
    "given",
    [
        ["p1"],
        ["p1/outs"],
        ["p1/outs/filtered_contig.fasta"],
        ["p1/outs/filtered_contig_annotations.csv", "p1/outs/filtered_contig.fasta"],
    ],
)
def test_any_way_to_name_cell_rangers_files(write, given):
    cell_ranger(write, "p1/outs")
    (sample,) = resolve_inputs(given)
    assert sample.sample_id == "p1"
    assert records(sample)[
        "sequence", "cell_id", "locus", "v_call", "junction", "productive", "umi_count"
    ].rows() == [
        ("ACGT", CELL, "IGH", "IGHV3-7", "TGT", "T", 5),
        ("GGCC", CELL, None, None, None, None, 2),
    ]
    assert pl.concat(open_reads(given[0])()).equals(records(sample))


def test_either_contig_file_alone(write):
    contigs, calls = resolve_inputs([write("a.fa", CONTIGS), write("b.csv", ANNOTATIONS)])
    assert records(contigs)["cell_id"].to_list() == records(calls)["cell_id"].to_list() == [CELL] * 2
    assert (contigs.has_sequences, calls.has_sequences) == (True, False)


def test_names_are_distinct(write):
    for folder in ("x/run/outs", "y/run/outs", "z/outs/per_sample_outs/s1/vdj_b"):
        cell_ranger(write, folder)
    files = [write("q/a.fasta", ">r\nA\n"), write("q/a.fastq", FASTQ), write("a_1.fa", ">r\nA\n")]
    sheet = write("sheet.csv", f"sample,subject,file\ns,b,{write('s.fa', '')}\n")
    samples = resolve_inputs(["x/run/outs", "y/run/outs", "z", *files, write("q/b.fa", ""), sheet])
    assert [one.sample_id for one in samples] == ["x_run", "y_run", "s1", "a_2", "a_3", "a_1", "q_b", "s"]


def test_mates_are_paired_but_replicates_are_not(write):
    r1, r2 = write("s_R1_001.fastq", FASTQ), write("s_R2_001.fastq", FASTQ.replace("/1", "/2"))
    replicates = [write("t_R1.fq", FASTQ), write("t_R2.fq", FASTQ.replace("@a", "@b"))]
    samples = resolve_inputs([r2, r1, *replicates])
    assert [(one.sample_id, one.raw) for one in samples] == [("s", ((r1, r2),)), ("t_R1", ()), ("t_R2", ())]


def test_rows_of_a_sample_are_merged(write):
    write("study/a.fa", ">a;size=3\nACGT\n")
    write("study/b.tsv", "sequence_id\tsequence\tduplicate_count\tsort\nb\tGG\t2.0\tIgG\n")
    write("study/none.fa", "")
    r1, r2 = write("study/1.fq", FASTQ), write("study/2.fq", FASTQ)
    rows = "007;NA;0;a.fa;;;1\n1E5;Zoë;NA;NA;1.fq;2.fq;\n007 ;;;b.tsv;;;2\nvoid;Zoë;7;none.fa;;;\n"
    sheet = write("study/sheet.csv", "\ufeffMy study\n\nSample;Donor;Time point;File;R1;R2;lane\n" + rows)
    merged, raw, void = samples = resolve_inputs([sheet])
    assert [(one.sample_id, one.subject_id, one.timepoint, one.extra, one.is_empty) for one in samples] == [
        ("007", "NA", "0", {"lane": "1,2"}, False),
        ("1E5", "Zoë", None, {"lane": None}, False),
        ("void", "Zoë", "7", {"lane": None}, True),
    ]
    assert records(merged)["sequence_id", "duplicate_count", "sort"].rows() == [
        ("a;size=3", 3, None),
        ("b", 2, "IgG"),
    ]
    assert raw.raw == (RawReads(r1, r2),)
    assert pl.concat(raw.batches([open_reads(r1)])())["sequence"].to_list() == ["ACGT"]
    assert records(void).is_empty()


def test_lanes_keep_their_cells_apart_but_chains_stay_together(write):
    cell_ranger(write, "one")
    cell_ranger(write, "two")
    for locus in ("IGH", "IGK"):
        write(locus, f"cell_id\tsequence\tv_call\nc\tACGT\t{locus}V1\n")
    lanes, chains = resolve_inputs([write("sheet", "sample,file\na,one\na,two\nb,IGH\nb,IGK\n")])
    assert records(lanes)["cell_id"].to_list() == [f"1_{CELL}"] * 2 + [f"2_{CELL}"] * 2
    assert records(chains)["cell_id"].to_list() == ["c", "c"]


def test_all_faults_of_a_sheet_come_at_once(write):
    for name, content in {"a": FASTQ, "b": FASTQ, "c": CALLS, "d": "junk\n", "e": FASTQ, "f": CALLS}.items():
        write(name, content)
    rows = [
        "s,P1,a,,",
        "s,P2,c,,",
        "",
        ",P1,gone,,",
        "t,,a,,",
        "u,P3,,,b",
        "v,P3,d,,",
        "w,P3,,f,e",
        "x,P3,,,",
    ]
    with pytest.raises(InputError) as caught:
        resolve_inputs([write("sheet.csv", "\n".join(["title", "sample,subject,file,r1,r2", *rows]))])
    starts = [
        "sheet.csv has 10 faults",
        "sheet.csv, row 4: sample 's' has files with sequences and files without",
        "sheet.csv, row 4: sample 's' has subject 'P2' here and 'P1' in row 3",
        "sheet.csv, row 6: gone does not exist",
        "sheet.csv, row 6: sample is empty",
        "sheet.csv, row 7: a is also file of row 3",
        "sheet.csv, row 7: sample 't' has no subject",
        "sheet.csv, row 8: it names only r2",
        "sheet.csv, row 9: d, line 1: expected a header",
        "sheet.csv, row 10: f holds no raw reads",
        "sheet.csv, row 11: it names no file",
    ]
    lines = str(caught.value).splitlines()
    assert [line[: len(start)] for line, start in zip(lines, starts, strict=True)] == starts


def workbook(path, *sheets):
    """The least that makes an xlsx. Each sheet maps row numbers to cells."""
    space = "http://schemas.openxmlformats.org"
    links = f"{space}/officeDocument/2006/relationships"
    numbers = range(1, len(sheets) + 1)

    def cell(value, place):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}"><v>{value}</v></c>'

    with zipfile.ZipFile(path, "w") as book:
        listed = "".join(f'<sheet name="s{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{links}"><sheets>{listed}</sheets></workbook>')
        link = '<Relationship Id="r{}" Type="' + links + '/{}" Target="{}"/>'
        listed = "".join(link.format(n, "worksheet", f"worksheets/sheet{n}.xml") for n in numbers)
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{listed}</Relationships>")
        root = link.format(1, "officeDocument", "xl/workbook.xml")
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        for number, rows in zip(numbers, sheets, strict=True):
            lines = {n: map(cell, row, [f"{letter}{n}" for letter in "ABCDEF"]) for n, row in rows.items()}
            text = "".join(f'<row r="{n}">{"".join(cells)}</row>' for n, cells in lines.items())
            book.writestr(
                f"xl/worksheets/sheet{number}.xml", f"<worksheet><sheetData>{text}</sheetData></worksheet>"
            )
    return path


def test_workbook(write):
    write("a.fa", ">a\nACGT\n")
    rows = {2: ["My study"], 4: ["sample ", "subject", "timepoint", "file"], 6: ["007", 12, 0.5, " a.fa"]}
    (sample,) = resolve_inputs([workbook("s.xlsx", {1: ["Notes"]}, {}, rows)])
    assert (sample.sample_id, sample.subject_id, sample.timepoint) == ("007", "12", "0.5")
    with pytest.raises(InputError, match=r"s\.xlsx, row 9: b\.fa does not exist"):
        resolve_inputs([workbook("s.xlsx", rows | {9: ["b", 1, 1, "b.fa"]})])


def test_refusals(write):
    with pytest.raises(UsageError, match="given twice"):
        resolve_inputs([write("a.fa", ">a\nA\n"), "./a.fa"])
    with pytest.raises(InputError, match="no column is named file or r1"):
        resolve_inputs([write("sheet", "sample,subject\na,b\n")])
    with pytest.raises(InputError, match="folder without reads or Cell Ranger's files"):
        resolve_inputs([write("notes/a.txt", "").parent])
    for name in "ab":
        cell_ranger(write, f"multi/per_sample_outs/{name}/vdj_b")
    with pytest.raises(InputError, match="several samples"):
        resolve_inputs(["multi"])
    cell_ranger(write, "mixed")
    with pytest.raises(InputError, match="shares no contig_id"):
        resolve_inputs([write("mixed/filtered_contig.fasta", ">other\nACGT\n")])


def test_a_subject_is_not_split_by_its_spelling(write):
    sheet = f"sample,subject,file\na,Zo\u00eb,{write('a', '')}\nb,Zoe\u0308,{write('b', '')}\n"
    assert [one.subject_id for one in resolve_inputs([write("sheet", sheet)])] == ["Zo\u00eb"] * 2
    with pytest.raises(InputError, match=r"row 3: subject 'zoë' differs from 'Zoë' in row 2"):
        resolve_inputs([write("sheet", sheet.replace("Zoe", "zoe"))])


@pytest.mark.parametrize("count", ["7.000", "7,000", "7.5"])
def test_an_unclear_count_is_refused(write, count):
    with pytest.raises(InputError, match=f"row 1: duplicate_count is '{count}'"):
        resolve_inputs([write("t", f"sequence\tduplicate_count\nACGT\t{count}\n")])
