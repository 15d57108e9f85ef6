import gzip
import io
import tarfile
import zipfile

import polars as pl
import pytest

from clonaire import InputError, lineages
from clonaire.formats.reads import open_reads
from clonaire.formats.tables import read_table

JUNCTION = "TGTGCGAGAGATTACTGG"
READ = f"CAGGTGCAGCTG{JUNCTION}GGCCAG"


def tsv(*rows):
    return "".join("\t".join(row) + "\n" for row in rows).encode()


def load(folder, content):
    (folder / "table").write_bytes(content)
    return read_table(folder / "table")


def test_mixcr_as_a_spreadsheet_saves_it(tmp_path):
    names = ("Clone Id", "Read Count", "Target Sequences", "nSeqCDR3")
    table = load(tmp_path, tsv(names, ("0", "16.111", f"ACGT,{READ}", f" {JUNCTION} ")))
    assert table["sequence", "junction"].row(0) == (READ, JUNCTION)
    assert "clone_id" not in table
    with pytest.raises(InputError, match=r"duplicate_count is '16\.111'"):
        open_reads(tmp_path / "table")


def test_imgt_ids_end_at_any_space(tmp_path):
    rows = [(name, "Homsap IGHV1-2*02 F") for name in (" a x", "b\xa0y", "NA")]
    table = load(tmp_path, tsv(("Sequence ID", "V-GENE and allele"), *rows))
    assert table["sequence_id"].to_list() == ["a", "b", "NA"]


@pytest.mark.parametrize("name", ["*", "^.*$"])
def test_a_column_named_like_a_pattern_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot be named"):
        load(tmp_path, tsv(("sequence", name), (READ, "x")))
    with pytest.raises(InputError, match="cannot be named"):
        read_table(pl.DataFrame({"sequence": [READ], name: ["x"]}))


def test_mixcr_clones(tmp_path):
    names = ("cloneId", "readCount", "uniqueMoleculeCount", "targetSequences", "allVHitsWithScore")
    names += ("allDHitsWithScore", "allJHitsWithScore", "nSeqCDR3", "aaSeqCDR3")
    hits = "IGHV3-23*00(1234.5),IGHV3-30*00(900)"
    rows = [
        ("0", "120.0", "7", f"ACGT,{READ},TTTT", hits, "", "IGHJ4*00(50)", JUNCTION, "CARDYW"),
        ("1", "2.5", "1", "ACGT,GG", "IGHV(II)-1*00(80)", "", "", *["region_not_covered"] * 2),
    ]
    table = load(tmp_path, tsv(names, *rows))
    assert table[
        "sequence_id", "sequence", "v_call", "d_call", "j_call", "junction", "junction_aa"
    ].rows() == [
        ("clone.0", READ, "IGHV3-23*00", None, "IGHJ4*00", JUNCTION, "CARDYW"),
        ("clone.1", "ACGT", "IGHV(II)-1*00", None, None, None, None),
    ]
    assert table["duplicate_count", "umi_count"].rows() == [("120", "7"), ("3", "1")]
    assert table[names].fill_null("").rows() == rows


def test_mixcr_airr_of_junctions_is_grouped_but_not_annotated(tmp_path):
    names = ("sequence_id", "sequence", "v_call", "j_call", "junction", "duplicate_count", "clone_id")
    rows = [(f"clone.{n}", JUNCTION, "IGHV3-23*00", "IGHJ4*00", JUNCTION, "12.0", str(n)) for n in range(2)]
    assert load(tmp_path, tsv(names, *rows)).rows() == rows
    assert lineages(tmp_path / "table", method="threshold", threshold=0.1)["clone_id"].to_list() == ["1", "1"]
    with pytest.raises(InputError, match="has calls but no sequences"):
        open_reads(tmp_path / "table")


OAS_TITLE = '"{""Run"": ""SRR1"", ""Subject"": ""no"", ""Chain"": ""Heavy""}"\n'


def test_oas_unpaired(tmp_path):
    text = "sequence,v_call,j_call,Redundancy,ANARCI_numbering\n"
    text += f"{READ},IGHV1-2*02,IGHJ4*02,3,\"{{'1 ': 'Q', '2 ': 'V'}}\"\n"
    assert load(tmp_path, gzip.compress((OAS_TITLE + text).encode())).rows() == [
        ("1", "3", READ, "IGHV1-2*02", "IGHJ4*02", "3", "{'1 ': 'Q', '2 ': 'V'}")
    ]


@pytest.mark.parametrize(("second", "cells"), [("CC-1", ["AA-1", "AA-1", "CC-1"]), ("AA-1", ["1", "1", "2"])])
def test_oas_paired_gives_a_row_for_each_chain(tmp_path, second, cells):
    text = "sequence_id_heavy,sequence_heavy,v_call_heavy,sequence_id_light,sequence_light,v_call_light,Age\n"
    text += f"AA-1_contig_2,ACGT,IGHV1,AA-1_contig_1,GGCC,IGKV1,30\n{second}_contig_1,TTTT,IGHV3,,,,40\n"
    table = load(tmp_path, (OAS_TITLE + text).encode())
    assert table["sequence", "v_call", "Age"].rows() == [
        ("ACGT", "IGHV1", "30"),
        ("GGCC", "IGKV1", "30"),
        ("TTTT", "IGHV3", "40"),
    ]
    assert table["cell_id"].to_list() == cells


def test_old_changeo_keeps_its_own_columns(tmp_path):
    names = ("SEQUENCE_ID", "V_CALL", "SEQUENCE_IMGT", "DUPCOUNT", "CLONE", "ISOTYPE")
    table = load(tmp_path, tsv(names, ("a", "IGHV1", "..AC...GT", "4", "9", "IgM")))
    assert table["sequence_id", "v_call", "clone_id", "CLONE", "ISOTYPE"].rows() == [
        ("a", "IGHV1", "9", "9", "IgM")
    ]
    assert next(open_reads(tmp_path / "table")())["sequence", "duplicate_count"].rows() == [("ACGT", 4)]


def test_counts_in_ids_fill_only_missing_columns(tmp_path):
    table = load(tmp_path, tsv(("sequence_id", "duplicate_count"), ("a|DUPCOUNT=5|CONSCOUNT=9", "2")))
    assert table["duplicate_count", "consensus_count"].rows() == [("2", "9")]


IMGT = {
    "1_Summary.txt": tsv(
        ("Sequence number", "Sequence ID", "V-DOMAIN Functionality", "V-GENE and allele", "Sequence", ""),
        (
            "1",
            "a day 7",
            "unproductive (see comment)",
            "Homsap IGHV1-2*02 F, or Homsap IGHV1-2*04 F",
            "acgt",
            "",
        ),
        ("2", "b", "No results"),
    ).rstrip(),
    "2_IMGT-gapped-nt-sequences.txt": tsv(
        ("Sequence number", "V-D-J-REGION", "V-J-REGION", "V-REGION", "J-REGION"),
        ("1", "", "a.cgt", "a.c", "gt"),
    ),
    "3_Nt-sequences.txt": tsv(("Sequence number", "JUNCTION"), ("2", ""), ("1", "cg")),
}


def archive(kind, members):
    buffer = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(buffer, "w") as packed:
            for name, content in members.items():
                packed.writestr(f"../job/{name}", content)
    else:
        with tarfile.open(fileobj=buffer, mode="w:xz") as tar:
            for name, content in members.items():
                member = tarfile.TarInfo(f"../job/{name}")
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("kind", ["zip", "txz"])
def test_highvquest_is_read_in_memory(tmp_path, kind):
    (tmp_path / "in").mkdir()
    table = load(tmp_path / "in", archive(kind, IMGT))
    assert table["sequence_id", "v_call", "productive", "junction", "sequence_alignment"].rows() == [
        ("a", "IGHV1-2*02,IGHV1-2*04", "F", "cg", "a.cgt"),
        ("b", None, None, None, None),
    ]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["in", "table"]
    with pytest.raises(InputError, match="holds no tables named 1_Summary"):
        load(tmp_path, archive(kind, {"reads.fasta": b">a\nACGT\n"}))


def test_highvquest_agrees_with_changeos_reading_of_it(data):
    ours = read_table(data / "formats/imgt_highvquest.txz").drop_nulls("v_call")
    theirs = read_table(data / "formats/changeo_from_imgt.tsv.gz")
    for column in ("junction", "productive", "vj_in_frame", "sequence_alignment"):
        assert ours[column].str.to_uppercase().to_list() == theirs[column].to_list()


def test_contig_annotations_agree_with_cell_rangers_airr_table(data):
    columns = [
        "sequence_id",
        "cell_id",
        "v_call",
        "d_call",
        "junction",
        "junction_aa",
        "productive",
        "umi_count",
    ]
    contigs = read_table(data / "tenx/mouse/filtered_contig_annotations.csv.gz")
    airr = read_table(data / "tenx/mouse/airr_rearrangement.tsv.gz")
    assert contigs[columns].sort("sequence_id").equals(airr[columns].sort("sequence_id"))


def test_every_sample_table_is_grouped_or_refused_for_a_true_reason(data):
    refused = {"airr_extra": "two columns are named junction"}
    for path in sorted((data / "formats").iterdir()):
        if reason := next((text for start, text in refused.items() if path.name.startswith(start)), None):
            with pytest.raises(InputError, match=reason):
                read_table(path)
        elif ".fasta" in path.name:
            assert pl.concat(open_reads(path)())["sequence"].null_count() == 0
        else:
            assert lineages(path, method="mobille")["clone_id"].count(), path.name
