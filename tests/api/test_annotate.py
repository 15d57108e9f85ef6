"""The `annotate` command, and the field's own programs on its table."""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import airr
import polars as pl
import pytest
from reads import HEAVY, KAPPA

import clonaire
from clonaire.cli.main import main
from clonaire.formats.tables import read_table

FASTA = f">a\n{HEAVY}\n>b\n{KAPPA}\n>c\nACGT\n"


def fails(capsys, *arguments):
    with pytest.raises(SystemExit) as stopped:
        main([str(word) for word in arguments])
    return stopped.value.code, capsys.readouterr().err


@pytest.mark.parametrize("name", ["out.tsv", "out.tsv.gz", "out.parquet"])
def test_the_table_and_the_summary(tmp_path, capsys, name):
    (tmp_path / "reads.fa").write_text(FASTA)
    main(["annotate", str(tmp_path / "reads.fa"), "-o", str(tmp_path / name)])
    assert read_table(tmp_path / name)["locus"].to_list() == ["IGH", "IGK", None]
    assert capsys.readouterr().err.endswith("3 reads\n  2   66.7%  productive\n  1   33.3%  no V gene\n")


def test_pipes():
    command = [sys.executable, "-m", "clonaire", "annotate", "-", "-o", "-", "--quiet"]
    result = subprocess.run(command, input=gzip.compress(FASTA.encode()), capture_output=True, check=True)
    assert pl.read_csv(io.BytesIO(result.stdout), separator="\t")["sequence_id"].to_list() == ["a", "b", "c"]


@pytest.mark.parametrize("command", ["annotate", "run"])
@pytest.mark.parametrize(
    "content",
    [b"", gzip.compress(FASTA.encode() * 3000, mtime=0)[:-20], b"%PDF-1.4\n\x00\xff\x01", b"@a\nACGT\n+\nII"],
    ids=["empty", "cut", "pdf", "cut fastq"],
)
def test_bad_input_gives_one_line_and_no_output(tmp_path, capsys, command, content):
    (tmp_path / "reads.fa").write_bytes(content)
    code, message = fails(capsys, command, tmp_path / "reads.fa", "-o", tmp_path / "out")
    assert (code, message.count("\n"), "reads.fa" in message) == (1, 1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["reads.fa"]


def test_nothing_is_overwritten_by_accident(tmp_path, capsys):
    reads, out = tmp_path / "reads.fa", tmp_path / "out.tsv"
    reads.write_text(FASTA)
    out.write_text("earlier")
    assert fails(capsys, "annotate", reads, "-o", out)[0] == 2
    assert fails(capsys, "annotate", reads, "-o", reads, "--force")[0] == 2
    assert (reads.read_text(), out.read_text()) == (FASTA, "earlier")


def test_only_repeated_ids_change():
    table = clonaire.annotate(pl.DataFrame({"sequence_id": ["a", "a", "a_2", "007", "a"], "sequence": HEAVY}))
    assert table["sequence_id"].to_list() == ["a", "a_3", "a_2", "007", "a_4"]
    assert table["original_id"].to_list() == [None, "a", None, None, "a"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("consumers")
    reads = clonaire.simulate(reads=400, indel_rate=0.5, locus="IGH,IGK,IGL", seed=3).reads
    cut = (read[row % 3 * 70 :] for row, read in enumerate(reads["sequence"]))
    (folder / "reads.fa").write_text("".join(f">r{row}\n{read}\n" for row, read in enumerate([*cut, "ACGT"])))
    clonaire.run(folder / "reads.fa", folder)
    return folder


def test_airr_validates_the_table(folder):
    assert airr.validate_rearrangement(str(folder / "rearrangements.tsv"))


def test_change_o_rebuilds_every_germline_and_defines_clones(folder):
    def change_o(program, *arguments):
        command = [sys.executable, Path(sys.executable).with_name(program), *arguments, "-o", "out.tsv"]
        subprocess.run([*command, "-d", "rearrangements.tsv"], cwd=folder, check=True, capture_output=True)
        return read_table(folder / "out.tsv")

    ours = read_table(folder / "rearrangements.tsv").drop_nulls("j_call")
    theirs = change_o("CreateGermlines.py", "-g", "full", "-r", *(f"germlines/{s}.fasta" for s in "vdj"))
    assert theirs["germline_alignment"].to_list() == ours["germline_alignment"].to_list()
    assert (
        change_o("DefineClones.py", "--dist", "0.15", "--nproc", "1")["clone_id"].count()
        == ours["junction"].count()
    )
