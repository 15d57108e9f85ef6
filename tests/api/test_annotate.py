"""The `annotate` command, and the field's own programs on its table."""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import airr
import polars as pl
import pytest
from reads import HEAVY, KAPPA, bases, reverse_complement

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


def test_a_table_keeps_its_isotype_unless_the_read_shows_one():
    constant = bases("IGHM*01")[:80]
    given = pl.DataFrame(
        {"sequence": [HEAVY, HEAVY + constant, "ACGT", HEAVY], "c_call": [*["IGHG1"] * 3, None]}
    )
    assert clonaire.annotate(given)["c_call"].to_list() == ["IGHG1", "IGHM", "IGHG1", None]


@pytest.mark.parametrize("ending", ["tsv", "parquet"])
def test_annotating_our_own_table_changes_nothing(tmp_path, ending):
    reads = [HEAVY, reverse_complement(HEAVY), "ACGT", KAPPA]
    (tmp_path / "a.fq").write_text("".join(f"@a\n{read}\n+\n#{'I' * (len(read) - 1)}\n" for read in reads))
    once, twice = tmp_path / f"once.{ending}", tmp_path / f"twice.{ending}"
    clonaire.annotate_file(tmp_path / "a.fq", once)
    clonaire.annotate_file(once, twice)
    assert read_table(once)["original_id"].to_list() == [None, "a", "a", "a"]
    assert read_table(once)["quality"][1].endswith("#")
    assert read_table(twice).equals(read_table(once))


def test_no_column_of_an_earlier_alignment_is_left():
    not_of_an_alignment = {
        *("sequence_id", "sequence", "quality", "locus_species", "c_call", "cell_id", "clone_id"),
        *(
            "consensus_count",
            "duplicate_count",
            "umi_count",
            "repertoire_id",
            "reactivity_id",
            "reactivity_ref",
        ),
        *("sample_processing_id", "data_processing_id", "rearrangement_type", "rearrangement_id"),
        *("rearrangement_set_id", "mine"),
    }
    given = dict.fromkeys([*airr.schema.RearrangementSchema.properties, "vj_placement", "mine"], "7777")
    row = clonaire.annotate(pl.DataFrame([given | {"sequence": HEAVY}])).row(0, named=True)
    assert {name for name, cell in row.items() if str(cell) == "7777"} == not_of_an_alignment - {"sequence"}


@pytest.mark.parametrize("quality", ["good", 37, 0.5, None, "é" + "x" * (len(HEAVY) - 2)], ids=range(5))
def test_a_quality_that_is_no_quality_string_stays(quality):
    table = clonaire.annotate(pl.DataFrame({"sequence": [reverse_complement(HEAVY)], "quality": [quality]}))
    assert table.select("rev_comp", "quality").row(0) == (True, quality)


@pytest.mark.parametrize("name", ["NA", "NA*01", "None", "(a)"])
def test_an_allele_named_like_no_call_survives_a_table(tmp_path, name):
    (tmp_path / "v.fa").write_text(f">{name}\n{bases('IGHV3-23*01')}\n")
    (tmp_path / "j.fa").write_text(f">IGHJ4*02\n{bases('IGHJ4*02')}\n")
    reference = clonaire.build_germlines(v=tmp_path / "v.fa", j=tmp_path / "j.fa")
    clonaire.annotate_file(pl.DataFrame({"sequence": [HEAVY]}), tmp_path / "out.tsv", germlines=reference)
    grouped = clonaire.lineages(tmp_path / "out.tsv", method="threshold")
    assert grouped.select("v_call", "clone_id").row(0) == (f"_{name}", "1")
    assert reference.remarks[0].text == f"is the new name of {name}"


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
    for rebuilt, (own, is_productive) in zip(
        theirs["germline_alignment"], ours["germline_alignment", "productive"].rows(), strict=True
    ):
        # We write N for a base that would give a productive read's germline a stop.
        changed = [at for at, (one, other) in enumerate(zip(rebuilt, own, strict=True)) if one != other]
        assert all(own[at] == "N" and rebuilt[at - at % 3 :][:3] in ("TAA", "TAG", "TGA") for at in changed)
        assert is_productive == "T" or not changed
    assert (
        change_o("DefineClones.py", "--dist", "0.15", "--nproc", "1")["clone_id"].count()
        == ours["junction"].count()
    )
