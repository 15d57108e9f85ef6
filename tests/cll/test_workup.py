"""`run --protocol cll` on patients whose answers are known."""

import json
import re

import polars as pl
import pytest
from reads import HEAVY, HUMAN, KAPPA, D, J, V, annotate, bases, random_bases, reverse_complement, row

import clonaire
from clonaire.cll.identity import Alleles
from clonaire.cll.notes import status_notes
from clonaire.cll.rearrangements import largest
from clonaire.cll.rules import own_verdict
from clonaire.cll.settings import Settings
from clonaire.formats.reads import read_fasta
from clonaire.formats.tables import read_table
from clonaire.germlines.extend import add_variants, substitute

# Third bases of codons in which no allele of IGHV3-23 differs, and any change is harmless.
SILENT = (11, 20, 26, 32, 41, 47, 53, 62, 71, 119)
OTHER = bases("IGHV1-2*02") + "GGTTC" + D + "AAGCTA" + J
THIRD = bases("IGHV5-51*01") + "TTACG" + D + "GTCGAT" + J
SHIFTED = bases("IGHV4-34*01")[:-3] + "GATCCGTAACGTTGC" + J
SUBSET_2 = bases("IGHV3-21*01") + "TGCGAAT" + bases("IGHJ6*02")[-46:]
LAMBDA = bases("IGLV3-21*04")[:-2] + bases("IGLJ3*02")[1:]
SUBSET_8 = bases("IGHV4-39*01")[:-2] + "AGG" + bases("IGHD6-13*01") + "CCTGGAACCGTC" + bases("IGHJ5*02")[2:]


def changed(sequence, places):
    letters = list(sequence)
    for at in places:
        letters[at] = "A" if letters[at] == "C" else "C"
    return "".join(letters)


def mutated(count):
    return changed(HEAVY, SILENT[:count])


def write_fasta(path, records):
    path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in records), encoding="utf-8")
    return path


def work_up(inputs, out, settings="", **options):
    (out.parent / "lab.toml").write_text(settings, encoding="utf-8")
    clonaire.run(inputs, out, protocol="cll", settings=out.parent / "lab.toml", threads=1, **options)
    table = pl.read_csv(out / "cll.tsv", separator="\t", quote_char=None, infer_schema=False)
    return {entry["sample_id"]: entry for entry in table.iter_rows(named=True)}


def flags(entry):
    return set((entry["flags"] or "").split("; ")) - {"", "shared clone"}


SANGER = {
    "five": ([mutated(5)], "unmutated", "98.26", set()),
    "six": ([mutated(6)], "mutated", "97.92", {"borderline"}),
    "nine": ([mutated(9)], "mutated", "96.88", set()),
    "turned": ([reverse_complement(random_bases(60) + mutated(9))], "mutated", "96.88", set()),
    "past codon 104": ([changed(HEAVY, [290])], "unmutated", "100.00", set()),
    "Ns": ([HEAVY[:100] + "NNN" + HEAVY[103:]], "unmutated", "100.00", {"unclear bases"}),
    "insertion": (
        [mutated(5)[:180] + "CTTCTA" + HEAVY[180:]],
        *("mutated", "97.92", {"borderline", "indel changes status"}),
    ),
    "deletion": ([HEAVY[:180] + HEAVY[186:]], "unmutated", "99.65", set()),
    "FR1": ([HEAVY[60:]], "unmutated", "100.00", {"partial V"}),
    "FR2": ([HEAVY[130:]], "V too short", "100.00", set()),
    "no Cys": ([changed(HEAVY, [286])], "unmutated", "99.65", {"anchor changed"}),
    "no Trp or Gly": ([changed(HEAVY, [-33, -30])], "anchor missing", "100.00", set()),
    "out of frame": ([SHIFTED], "unproductive", "100.00", set()),
    "one of two": ([SHIFTED, mutated(9)], "mutated", "96.88", set()),
    "agreeing": ([HEAVY, OTHER], "unmutated", "100.00", set()),
    "disagreeing": ([mutated(9), OTHER], "discordant", "100.00", set()),
    "three": ([HEAVY, OTHER, THIRD], "several productive", "100.00", set()),
    "both ways": ([mutated(9)[90:], reverse_complement(mutated(9))], "mutated", "96.88", set()),
    "subset 2": ([SUBSET_2], "unmutated", "100.00", {"subset #2 candidate"}),
    "subset 8": ([SUBSET_8], "unmutated", "100.00", {"subset #8 candidate"}),
    "not subset 2": ([SUBSET_2.replace("ATGGACGTC", "TTTGACGTC")], "unmutated", "100.00", set()),
    "not subset 8": ([SUBSET_8.replace("AGCAGCAGCTGG", "AGCAGCAACTGG")], "unmutated", "100.00", set()),
    "large deletion": ([HEAVY[:150] + HEAVY[180:]], "unmutated", "99.61", {"large indel"}),
    "two frameshifts": (
        [HEAVY[:100] + HEAVY[101:130] + "T" + HEAVY[130:]],
        *("unmutated", "99.30", {"frame restored"}),
    ),
    "pseudogene": ([bases("IGHV3-69-1*01") + HEAVY[296:]], "unmutated", "100.00", {"pseudogene"}),
    "rare allele": ([bases("IGHV4-34*11") + HEAVY[296:]], "unmutated", "100.00", set()),
    "R110": ([HEAVY, LAMBDA[:-1] + "C"], "unmutated", "100.00", {"IGLV3-21 R110"}),
    "G110": ([HEAVY, LAMBDA], "unmutated", "100.00", set()),
    "cut before 110": ([HEAVY, LAMBDA[:-4]], "unmutated", "100.00", set()),
    "light": ([KAPPA], "not evaluable", None, set()),
    "no J": ([V], "not evaluable", None, set()),
    "<b>noise</b> & ../x": ([random_bases(300)], "not evaluable", None, set()),
}


@pytest.fixture(scope="module")
def sanger(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sanger")
    records = [(f"Patient {name}", one) for name, (sequences, *_) in SANGER.items() for one in sequences]
    return folder / "out", work_up(write_fasta(folder / "all.fasta", records), folder / "out")


@pytest.mark.parametrize("name", SANGER)
def test_status_of_sanger_sequences(sanger, name):
    entry = sanger[1][f"Patient {name}"]
    assert (entry["status"], entry["identity_1"], flags(entry)) == SANGER[name][1:]
    assert (entry["assay"], entry["clonality"]) == ("sanger", None)


def test_position_110_is_reported_where_there_are_light_chains(sanger):
    names = ("R110", "G110", "cut before 110", "light", "five")
    found = [sanger[1][f"Patient {name}"]["iglv3_21"] for name in names]
    assert found == ["R110", "G110", "110 not read", "not dominant", None]


def test_a_page_names_its_own_patient_alone(sanger):
    out, entries = sanger
    assert {out / entry["page"] for entry in entries.values()} == set((out / "cll").iterdir())
    for name, entry in entries.items():
        page = (out / entry["page"]).read_text(encoding="utf-8")
        escaped = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        assert f"<h1>{escaped}</h1>" in page
        assert "Patient" not in page.replace(escaped, "")
        assert not re.search(r"<script|\bsrc=|\bhref=|url\(", page)
    page = (out / entries["Patient six"]["page"]).read_text(encoding="utf-8")
    assert "97.92%</b> (282/288)" in page
    assert len(re.findall("<mark>[ACGT]</mark>", page)) == 6


def test_dominant_sequences_are_on_the_coding_strand(sanger):
    sequences = dict(read_fasta(sanger[0] / "cll.fasta"))
    assert sequences["Patient_both_ways_1"] == sequences["Patient_one_of_two_1"] == mutated(9)
    assert sequences["Patient_one_of_two_2"] == SHIFTED
    assert len(sequences) == sum(int(entry["dominant"]) for entry in sanger[1].values())


def test_a_new_allele_is_a_rival_and_never_the_closest():
    parent = HUMAN.by_name["IGHV3-23*01"]
    new = substitute(parent, {SILENT[0]: mutated(1)[SILENT[0]]})
    found = add_variants(HUMAN, [new])
    alleles, rows = Alleles(HUMAN, found), annotate(mutated(6), germlines=found).with_row_index("row")
    rows = rows.with_columns(clone_id=1, copies=1, productive=pl.lit("T"))
    (one,) = largest(rows.lazy(), 5, alleles, Settings())
    assert (one.identity.allele, one.identity.percent) == (parent.name, 97.92)
    assert dict(status_notes(one, alleles, Settings()))["allele changes status"] == (
        f"Against {new.allele.name}, a suspected new allele, identity is 98.26%: unmutated."
    )


def test_codon_104_is_compared_with_v_even_if_v_ends_before_it():
    trimmed = row(V[:285] + bases("IGHD3-22*01")[4:] + "CC" + J)
    assert trimmed["v_sequence_end"] < 288
    identity = Alleles(HUMAN, HUMAN).compare(trimmed).closest
    assert (identity.matches, identity.compared) == (286, 288)  # TAC for TGT.


@pytest.mark.parametrize(("merge_bases", "percents"), [(2, [70, 30]), (0, [60, 30, 10])])
def test_a_lineage_that_an_error_split_off_is_joined_again(merge_bases, percents):
    table = annotate(HEAVY, OTHER, HEAVY[:299] + HEAVY[300:]).with_row_index("row")
    rows = table.with_columns(clone_id="row", copies=pl.Series([6, 3, 1])).lazy()
    found = largest(rows, 5, Alleles(HUMAN, HUMAN), Settings(merge_bases=merge_bases))
    assert [one.percent for one in found] == percents


def test_the_consensus_outweighs_a_commoner_read_that_is_short_or_wrong():
    variants = [changed(HEAVY, [at]) for at in range(100, 110)]
    table = annotate(HEAVY[130:], mutated(9), HEAVY, *variants).with_row_index("row")
    rows = table.with_columns(clone_id=1, copies=pl.Series([5, 3, *[1] * 11])).lazy()
    (found,) = largest(rows, 5, Alleles(HUMAN, HUMAN), Settings())
    assert found.row["sequence"] == HEAVY


def counted(path, *clones, background=()):
    """A sample of 1,000 reads: the clones with their counts, and the rest spread over the background."""
    rest = (1000 - sum(count for _, count in clones)) // max(len(background), 1)
    entries = [*clones, *((sequence, rest) for sequence in background)]
    write_fasta(path, [(f"r{n};size={count}", sequence) for n, (sequence, count) in enumerate(entries)])


def write_sheet(folder, *rows):
    lines = ["sample,subject,Control,file", *(f"{name},{rest},{name}.fasta" for name, rest in rows)]
    (folder / "sheet.csv").write_text("\n".join(lines), encoding="utf-8")
    return folder / "sheet.csv"


@pytest.fixture(scope="module")
def background():
    return clonaire.simulate(protocol="unrelated", reads=50, seed=3).reads["sequence"].to_list()


def test_amplicons_beside_other_subjects_and_controls(tmp_path, background):
    slipped = HEAVY[:299] + HEAVY[300:]  # One C of five, in the junction.
    counted(tmp_path / "a1.fasta", (HEAVY, 600), (slipped, 100), (mutated(4), 200), background=background)
    counted(tmp_path / "a2.fasta", (HEAVY, 300), (SHIFTED, 600), background=background)
    counted(tmp_path / "b.fasta", (OTHER, 500), (THIRD, 400), background=background)
    counted(tmp_path / "c.fasta", (OTHER, 150), (SUBSET_8, 100), background=background)
    counted(tmp_path / "shallow.fasta", (SUBSET_2, 40), (SHIFTED, 2))
    counted(tmp_path / "normal.fasta", background=background)
    counted(tmp_path / "water.fasta", (THIRD, 3))
    names = {"a1": "A,", "a2": "A,", "b": "B,", "c": "C,", "shallow": "D,"}
    sheet = write_sheet(tmp_path, *names.items(), ("normal", "N,Polyclonal"), ("water", "W,blank"))
    found = work_up(sheet, tmp_path / "out", "min_reads = 500")
    columns = ("clonality", "status", "flags", "shared_with", "control_passed")
    assert {name: tuple(entry[column] for column in columns) for name, entry in found.items()} == {
        "a1": ("monoclonal", "unmutated", None, None, None),
        "a2": ("biallelic", "unmutated", "trace in another subject", "shallow", None),
        "b": ("biclonal", "unmutated", "shared clone; seen in a blank", "c; water", None),
        "c": ("oligoclonal", "unmutated", "shared clone; subset #8 candidate", "b", None),
        "shallow": ("not evaluable", "not evaluable", None, None, None),
        "normal": ("polyclonal", "no dominant clone", None, None, "T"),
        "water": ("not evaluable", "not evaluable", None, None, "T"),
    }
    assert (found["a1"]["percent_1"], found["a1"]["sequence_percent_1"]) == ("90.00", "70.00")
    assert (found["a1"]["reads"], found["a1"]["assigned_reads"]) == ("1000", "1000")
    assert (found["a2"]["percent_1"], found["a2"]["productive_2"]) == ("30.00", "F")
    assert found["shallow"]["identity_1"] is None
    assert json.loads((tmp_path / "out/run.json").read_bytes())["settings"]["cll"]["min_reads"] == 500


@pytest.mark.parametrize(("control", "reads"), [("blank", 1001), ("positive", 0), ("polyclonal", 1000)])
def test_a_failed_control_voids_its_own_assay(tmp_path, control, reads):
    counted(tmp_path / "amplicon.fasta", (HEAVY, 1000))
    counted(tmp_path / "control.fasta", *[(THIRD, reads)] * bool(reads))
    write_fasta(tmp_path / "sanger.fasta", [("read", OTHER)])
    sheet = write_sheet(tmp_path, ("amplicon", "A,"), ("sanger", "B,"), ("control", f"C,{control}"))
    found = work_up(sheet, tmp_path / "out", "min_reads = 500")
    assert found["control"]["control_passed"] == "F"
    assert (found["amplicon"]["status"], found["amplicon"]["identity_1"]) == ("not evaluable", None)
    assert control in found["amplicon"]["reason"]
    assert found["sanger"]["status"] == "unmutated"
    grounds = {
        "blank": "Assigned reads: 1,001, where a blank may have up to 1,000.",
        "positive": "No sequence has a heavy-chain V gene, a junction and a J gene.",
        "polyclonal": "It is monoclonal, and should be polyclonal.",
    }
    assert found["control"]["reason"] == grounds[control]
    for name, outcome in (("amplicon", "Failed"), ("sanger", "Not run")):
        page = (tmp_path / "out" / found[name]["page"]).read_text(encoding="utf-8")
        assert f"<dt>{control.capitalize()} control</dt><dd>{outcome}</dd>" in page
        assert re.search(r"<dt>Analysed</dt><dd>\d{4}-\d\d-\d\d</dd>", page)


def test_a_mostly_unassigned_sample_is_never_polyclonal(tmp_path, background):
    counted(tmp_path / "hidden.fasta", (random_bases(300), 600), background=background)
    counted(tmp_path / "clonal.fasta", (random_bases(300), 600), (HEAVY, 300), background=background)
    counted(tmp_path / "lights.fasta", (KAPPA, 600), background=background)
    sheet = write_sheet(tmp_path, ("hidden", "A,"), ("clonal", "A,"), ("lights", "A,"))
    found = work_up(sheet, tmp_path / "out", "min_reads = 300")
    assert [(entry["clonality"], entry["flags"]) for entry in found.values()] == [
        ("not evaluable", None),
        ("monoclonal", "mostly unassigned"),
        ("polyclonal", None),
    ]


@pytest.mark.parametrize(("flagged", "status"), [([0, 1, 0], "mutated"), ([1, 1, 0], "suspected chimera")])
def test_chimeras_give_no_identity(flagged, status):
    table = annotate(mutated(9), HEAVY, mutated(9)).with_row_index("row")
    marks = pl.Series(["chimera" if one else None for one in flagged])
    rows = table.with_columns(clone_id=1, copies=pl.Series([3, 5, 3]), productive=pl.lit("T"), flags=marks)
    (found,) = largest(rows.lazy(), 5, Alleles(HUMAN, HUMAN), Settings())
    assert own_verdict(found, Settings()).status == status


def test_molecules_outrank_reads(tmp_path):
    tags = "|DUPCOUNT={0}|UMICOUNT={0}|CONSCOUNT={1}".format
    reads = write_fasta(tmp_path / "umi.fasta", [("a" + tags(1, 20_000), HEAVY), ("b" + tags(99, 99), OTHER)])
    assert "Too few molecules: 100," in work_up(reads, tmp_path / "out")["umi"]["reason"]
    entry = work_up(reads, tmp_path / "out", "min_molecules = 100", force=True)["umi"]
    assert (entry["v_call_1"], entry["percent_1"]) == ("IGHV1-2*02", "99.00")


@pytest.mark.parametrize("shape", ["monoclonal", "biallelic", "oligoclonal", "polyclonal"])
def test_clonality_of_raw_pairs_with_errors(tmp_path, shape):
    clonaire.simulate(tmp_path / "s", protocol=shape, layout="pairs", reads=1500, seed=2)
    pairs = [tmp_path / f"s_R{mate}.fastq.gz" for mate in (1, 2)]
    entry = work_up(pairs, tmp_path / "out", "min_reads = 1000")["s"]
    assert (entry["clonality"], entry["assay"]) == (shape, "amplicon")


def test_a_few_raw_reads_are_not_taken_for_sanger(tmp_path):
    (tmp_path / "few.fastq").write_text(f"@a\n{HEAVY}\n+\n{'I' * len(HEAVY)}\n", encoding="utf-8")
    assert work_up(tmp_path / "few.fastq", tmp_path / "out")["few"]["status"] == "not evaluable"


def test_calls_alone_are_not_evaluable(tmp_path):
    calls = read_table(pl.DataFrame([row(HEAVY)])).select("sequence_id", "v_call", "j_call", "junction")
    calls.write_csv(tmp_path / "calls.tsv", separator="\t")
    assert work_up(tmp_path / "calls.tsv", tmp_path / "out")["calls"]["status"] == "not evaluable"


def test_two_subjects_of_a_table_may_use_one_sample_name(tmp_path):
    table = pl.DataFrame({"sequence": [mutated(9), OTHER], "subject_id": ["A", "B"], "sample_id": "baseline"})
    table.with_row_index("sequence_id").write_csv(tmp_path / "both.tsv", separator="\t")
    work_up(tmp_path / "both.tsv", tmp_path / "out")
    assert pl.read_csv(tmp_path / "out/cll.tsv", separator="\t").select(
        "subject_id", "status", "page"
    ).rows() == [
        ("A", "mutated", "cll/sample_baseline.html"),
        ("B", "unmutated", "cll/sample_baseline_2.html"),
    ]


def test_files_keep_their_patients_apart_and_force_leaves_no_old_page(tmp_path):
    files = [write_fasta(tmp_path / f"{name}.fasta", [("1", HEAVY), ("2", OTHER)]) for name in "xy"]
    single = write_fasta(tmp_path / "z.fasta", [("1", THIRD)])
    assert list(work_up([*files, single], tmp_path / "out")) == ["x 1", "x 2", "y 1", "y 2", "z"]
    work_up(single, tmp_path / "out", force=True)
    assert [path.name for path in (tmp_path / "out/cll").iterdir()] == ["sample_z.html"]


def test_mistakes_are_refused_before_any_work(tmp_path):
    reads, out = write_fasta(tmp_path / "a.fasta", [("a", HEAVY)]), tmp_path / "out"
    with pytest.raises(clonaire.InputError, match="no setting"):
        work_up(reads, out, "cutoff = 98")
    with pytest.raises(clonaire.UsageError, match="Add --protocol cll"):
        clonaire.run(reads, out, settings=tmp_path / "lab.toml")
    with pytest.raises(clonaire.InputError, match=r"sheet\.csv: sample 'a' has the control 'yes'"):
        work_up(write_sheet(tmp_path, ("a", "A,yes")), out)
    with pytest.raises(clonaire.InputError, match="single cells"):
        work_up(write_fasta(tmp_path / "cells.fasta", [("AAACCTGGTTCGTTGA-1_contig_1", HEAVY)]), out)
    assert not out.exists()
