"""Files and folders as sequencers, trimmers and facilities deliver them."""

import gzip
import struct
from pathlib import Path

import polars as pl
import pytest
from preparation.raw import bases, other_strand

from clonaire import InputError, annotate
from clonaire.formats.files import Source
from clonaire.formats.inputs import resolve_inputs
from clonaire.formats.mates import read_pairs
from clonaire.formats.reads import open_reads

FRAGMENTS = [bases(150, seed) for seed in range(6)]
MATES = [[one[:100] for one in FRAGMENTS], [other_strand(one)[:100] for one in FRAGMENTS]]
ILLUMINA = "M1:7:FC:{lane}:1101:{n}00:55 {mate}:N:0:1"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def records(mate, header=ILLUMINA, lane=1, reads=None):
    return [
        f"@{header.format(n=n, mate=mate, lane=lane)}\n{read}\n+\n{'I' * len(read)}\n"
        for n, read in enumerate(reads or MATES[mate - 1])
    ]


def fastq(name, *arguments, **options):
    return write(name, "".join(records(*arguments, **options)))


def rows(sample):
    return pl.concat(sample.batches()())


@pytest.mark.parametrize("header", [ILLUMINA, "r{n}", "r{n}_{mate}", "RUN:1:{n}|READ={mate}", "SRR1.{n} {n}"])
@pytest.mark.parametrize(
    "names",
    [
        ("s_R1_val_1", "s_R2_val_2"),
        ("s_R1.trimmed", "s_R2.trimmed"),
        ("s_1P", "s_2P"),
        ("s_r1", "s_r2"),
        ("s_F", "s_R"),
        ("s.forward", "s.reverse"),
        ("s_left", "s_right"),
    ],
)
def test_mates_are_known_whatever_their_names(names, header):
    r1, r2 = (fastq(f"{name}.fq", mate, header) for mate, name in enumerate(names, 1))
    assert [(one.sample_id, one.raw) for one in resolve_inputs([r2, r1])] == [("s", ((r1, r2),))]


def test_samples_with_numbered_reads_are_not_mates():
    files = [fastq("a.fq", 1, "r{n}"), fastq("b.fq", 1, "r{n}", reads=MATES[0][::-1])]
    assert [(one.sample_id, one.raw) for one in resolve_inputs(files)] == [("a", ()), ("b", ())]


def test_a_mate_that_lacks_its_first_read_is_an_error():
    (sample,) = resolve_inputs([fastq("s_R1.fq", 1), write("s_R2.fq", "".join(records(2)[1:]))])
    with pytest.raises(InputError, match=r"read 1: .* are not mates"):
        list(read_pairs(*map(Source, sample.raw[0])))


def test_interleaved_reads_are_pairs():
    turns = [record for pair in zip(records(1), records(2), strict=True) for record in pair]
    for given in (write("s.fq", "".join(turns)), write("sheet.csv", "sample,file\ns,s.fq\n")):
        assert [one.raw for one in resolve_inputs([given])] == [((Path("s.fq"), None),)]
    assert pl.concat(read_pairs(Source("s.fq"), None))["r1", "r2"].rows() == list(zip(*MATES, strict=True))
    with pytest.raises(InputError, match="R2 ends after 5 reads"):
        list(read_pairs(Source(write("s.fq", "".join(turns[:-1]))), None))


def delivery():
    for number, sample in enumerate(("A_S1", "B_S2", "Undetermined_S0")):
        for lane in (1, 2):
            start, place = f"run/{sample}_L00{lane}", 10 * number + lane
            fastq(f"{start}_I1_001.fastq", 1, lane=place, reads=["ACGTACGT"] * 6)
            for mate in (1, 2):
                fastq(f"{start}_R{mate}_001.fastq", mate, lane=place)
    write("run/md5.txt", "0")
    write("run/primers.fasta", ">a\nACGTACGTACGTACGTACGT\n")


def test_a_delivered_folder_gives_a_sample_for_each_library():
    delivery()
    plan = []
    samples = resolve_inputs(["run"], say=lambda text: plan.extend(text.splitlines()))
    assert [(one.sample_id, len(one.raw), one.sources) for one in samples] == [("A", 2, ()), ("B", 2, ())]
    assert plan[:2] == [
        "Sample A, of subject A:",
        "  pairs: run/A_S1_L001_R1_001.fastq and run/A_S1_L001_R2_001.fastq",
    ]
    assert [line.split(": ")[1].split(",")[0] for line in plan[6:]] == [
        *("run/Undetermined_S0_L001_I1_001.fastq", "run/md5.txt"),
        *("run/primers.fasta", "run/A_S1_L001_I1_001.fastq"),
    ]
    assert resolve_inputs(sorted(Path("run").glob("[AB]*"))) == samples


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("trimmed/a_1P.fq", {}, "have read ids in common"),
        ("A_1U.fq", {"lane": 99}, "has no mate"),
        ("umis.fq", {"reads": [bases(12, seed) for seed in range(6)]}, "barcodes or UMIs"),
    ],
)
def test_doubt_gives_a_draft_sheet_that_can_be_run(name, options, message):
    delivery()
    fastq(f"run/{name}", 1, **options)
    write("draft.csv", "mine")
    with pytest.raises(InputError, match=rf"(?s){message}.*draft2\.csv"):
        resolve_inputs(["run"], draft=Path("draft.csv"))
    assert Path("draft.csv").read_text() == "mine"
    assert [len(one.raw) for one in resolve_inputs(["draft2.csv"]) if one.raw] == [2, 2]


def test_nanopore_chunks_are_one_sample():
    for chunk in (0, 1):
        fastq(f"run/fastq_pass/barcode01/x_{chunk}.fastq", 1, lane=chunk)
    fastq("run/fastq_fail/barcode01/x_0.fastq", 1, lane=5)
    assert [(one.sample_id, rows(one).height) for one in resolve_inputs(["run"])] == [("barcode01", 12)]


def trace(read, qualities):
    """The least that makes an ABIF file: a header, and a directory of two entries."""
    start = 128 + 2 * 28
    entries = [
        struct.pack(">4sI2H4I", tag, 2, 2, 1, len(read), len(read), start + turn * len(read), 0)
        for turn, tag in enumerate((b"PBAS", b"PCON"))
    ]
    header = b"ABIF" + struct.pack(">H4sI2H3I", 101, b"tdir", 1, 1023, 28, 2, 56, 128)
    return header.ljust(128, b"\0") + b"".join(entries) + read.encode() + bytes(qualities)


def test_a_sanger_plate_is_one_sample_of_cells():
    write("plate/A01_H.ab1", trace(FRAGMENTS[0], [3, 30, *[3] * 18, *[40] * 100, *[3] * 30]))
    write("plate/A01_H.seq", FRAGMENTS[0])
    write("plate/A01_K.seq", "\r\n".join([FRAGMENTS[1][:80], FRAGMENTS[1][80:], ""]).lower())
    write("plate/H02_H.seq", "")
    (sample,) = resolve_inputs(["plate"])
    assert sample.sample_id == "plate"
    assert rows(sample)["sequence_id", "cell_id", "sequence"].rows() == [
        ("A01_H", "A01", FRAGMENTS[0][20:120]),
        ("A01_K", "A01", FRAGMENTS[1]),
        ("H02_H", "H02", None),
    ]
    assert pl.concat(open_reads("plate")()).equals(rows(sample))
    (named,) = resolve_inputs(["plate/A01_H.ab1", "plate/A01_K.seq"])
    assert rows(named).equals(rows(sample).head(2))


def bam(flag):
    """One read, ACGT, with the qualities 40."""
    record = struct.pack("<2i2B3Hi3i", -1, -1, 2, 0, 4680, 0, flag, 4, -1, -1, 0) + b"a\0\x12\x48" + b"(" * 4
    return gzip.compress(b"BAM\1" + struct.pack("<3i", 0, 0, len(record)) + record, mtime=0)


def test_unaligned_bam():
    assert next(open_reads(write("reads", bam(4)))())["sequence_id", "sequence", "quality"].rows() == [
        ("a", "ACGT", "IIII")
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bam(77), "aligned or paired"),
        (bam(4)[:-12], "cut short"),
        (trace("ACGTACGT", [40] * 8)[:140], "damaged trace"),
        ("@HD\tVN:1.6\na\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\n", "is SAM"),
        ("a\t4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII\n", "is SAM"),
        ("sample\tfile\n".encode("utf-16"), "Save it as UTF-8"),
        ("\n".join(MATES[0]), "expected a header"),
    ],
)
def test_other_forms_are_named(content, message):
    with pytest.raises(InputError, match=message):
        resolve_inputs([write("given", content)])


def test_aggr_gives_its_donors_and_origins():
    cells = [f"{'A' * 16}-{library}" for library in (1, 2)]
    write(
        "vdj_b/airr_rearrangement.tsv", "cell_id\tsequence\n" + "".join(f"{cell}\tACGT\n" for cell in cells)
    )
    lines = [f"{cell},{cell}_contig_1,TGT,D{cell[-1]},blood\n" for cell in cells]
    write(
        "vdj_b/filtered_contig_annotations.csv", "barcode,contig_id,cdr3_nt,donor,origin\n" + "".join(lines)
    )
    (sample,) = resolve_inputs(["."])
    assert rows(sample)["subject_id", "sample_id"].rows() == [("D1", "D1_blood"), ("D2", "D2_blood")]


def test_contigs_in_fastq_or_in_a_file_for_each_locus_are_cells():
    cell = "ACGT" * 4 + "-1"
    write("outs/filtered_contig.fastq", f"@{cell}_contig_1\nACGT\n+\nIIII\n")
    write("outs/filtered_contig_annotations.csv", f"barcode,contig_id,cdr3_nt\n{cell},{cell}_contig_1,TGT\n")
    for chain in (1, 2):
        write(f"{chain}.fa", f">{cell}_contig_{chain}\nACGT\n")
    samples = resolve_inputs(["outs/filtered_contig.fastq", write("s.csv", "sample,file\na,1.fa\na,2.fa\n")])
    assert [rows(one)["cell_id"].to_list() for one in samples] == [[cell], [cell] * 2]


def test_annotate_takes_bam_and_traces():
    assert annotate(write("a.bam", bam(4)))["sequence_id"].to_list() == ["a"]
    assert annotate(write("A01.ab1", trace(FRAGMENTS[0], [40] * 150)))["sequence"].to_list() == FRAGMENTS[:1]
