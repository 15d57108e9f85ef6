"""A damaged file is read or refused with an InputError. It never gives another exception."""

import gzip
import io
import json
import lzma
import re

import polars as pl
import pytest
from packed_files import tarred, workbook_parts, zipped
from reads import HEAVY, JUNCTION, KAPPA, bases

import clonaire
from clonaire.formats.germlines import read_germlines
from clonaire.formats.inputs import resolve_inputs
from clonaire.formats.primers import read_primers
from clonaire.formats.scanning import Scanner
from clonaire.model.store import DEFAULT_MODEL, load_model

TOKENS = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"',;|>@+-.*\\{}[]09\x80\xff"),
    *(b"\r\n", b"\n\n", b"NA", b"null", b"-1", b"1e999", b"9" * 30, "é".encode(), b"\xef\xbb\xbf", b"^.*$"),
]


def damaged(rng, content):
    for _ in range(rng.choice([1, 1, 2, 5])):
        words = [match.span() for match in re.finditer(rb"\w+", content[:20_000])] or [(0, 0)]
        start = rng.randrange(len(content) + 1)
        start, end = rng.choice([(start, start), (start, start + 1), (start, start + 40), rng.choice(words)])
        new = rng.choice([b"", rng.choice(TOKENS), rng.randbytes(1), content[slice(*rng.choice(words))]])
        content = content[:start] + new + content[end:] * (rng.random() > 0.05)
    return content


def table(*rows, separator="\t"):
    return "".join(separator.join(row.split()) + "\n" for row in rows).encode()


def parquet(content):
    buffer = io.BytesIO()
    pl.read_csv(content, separator="\t").write_parquet(buffer)
    return buffer.getvalue()


def read_samples(path):
    for sample in resolve_inputs([path]):
        assert all(batch["sequence_id"].null_count() == 0 for batch in sample.batches()())


def scan(path):
    Scanner(path).columns(["sequence_id", "v_call", "junction"])


FASTA = f">a x|DUPCOUNT=3\n{HEAVY[:60]}\n{HEAVY[60:90]}\n>b;size=2\n{KAPPA[:30]}\n".encode()
FASTQ = b"@a 1\nACGTN\n+\nII#@+\n@b UMI:ACGT:4\nAC\nGT\n+b\n@I\nII\n"
AIRR = table(
    "sequence_id sequence v_call j_call junction duplicate_count productive cell_id",
    f"a {HEAVY[:30]} IGHV3-23*01 IGHJ4*02 {JUNCTION[:9]} 2 T c",
    'b ACGT "IGKV1-5" IGKJ1 NA 1 FALSE c',
)
IMGT = {
    "1_Summary.txt": b"Sequence number\tSequence ID\tV-GENE and allele\tJ-GENE and allele\tSequence\n"
    b"1\ta b\tHomsap IGHV1-2*02 F\tHomsap IGHJ4*02 F\tacgt\n",
    "2_IMGT-gapped.txt": b"Sequence number\tV-D-J-REGION\tV-J-REGION\tV-REGION\tJ-REGION\n1\ta.c\t\ta\tc\n",
    "3_Nt-sequences.txt": b"Sequence number\tJUNCTION\n1\tcg\n",
}
WORKBOOK = workbook_parts({"A1": "sample", "B1": "file", "A2": "s", "B2": "reads.fa"})
ALLELE = {"label": "IGHJ4*02", "coding_sequence": bases("IGHJ4*02"), "locus": "IGH", "paralogs": ["a*01"]}
FILES = {
    "fasta": (read_samples, FASTA),
    "fastq": (read_samples, FASTQ),
    "gzip": (read_samples, gzip.compress(FASTA, mtime=0)),
    "xz": (read_samples, lzma.compress(AIRR)),
    "airr": (read_samples, AIRR),
    "csv": (read_samples, AIRR.replace(b"\t", b",")),
    "parquet": (read_samples, parquet(AIRR)),
    "scanned airr": (scan, AIRR),
    "scanned parquet": (scan, parquet(AIRR)),
    "mixcr": (
        read_samples,
        table(
            "cloneId readCount targetSequences allVHitsWithScore nSeqCDR3", "0 2.5 AC,TGTA IGHV1-2*00(9) TGT"
        ),
    ),
    "cell ranger": (
        read_samples,
        table(
            "barcode contig_id chain v_gene j_gene cdr3 cdr3_nt umis", "A-1 A-1_contig_1 IGH IGHV1 J C TGT 2"
        ),
    ),
    "paired": (
        read_samples,
        table("sequence_heavy v_call_heavy sequence_light v_call_light", "ACGT IGHV1-2 ACGT IGKV1-5"),
    ),
    "sheet": (read_samples, table("sample subject file arm", "a p reads.fa x", separator=",")),
    "zip": (read_samples, zipped(IMGT)),
    "tar": (read_samples, tarred(IMGT).rstrip(b"\0") + bytes(512)),
    "xlsx": (read_samples, zipped(WORKBOOK)),
    "germlines": (read_germlines, b">M1|IGHJ4*02|Homo sapiens|F|J-REGION|\nac..gt\n>IGHJ5*01\nACGT\n"),
    "germline set": (
        read_germlines,
        json.dumps({"GermlineSet": [{"allele_descriptions": [ALLELE]}]}).encode(),
    ),
    "primers": (read_primers, b">a\nACGTACGTRYACGT\n>b\nACGTACGTACGTI\n"),
    "model": (load_model, DEFAULT_MODEL.read_bytes()),
}


def try_reading(read, path, content):
    """Whether it was refused. The file that fails a test stays in its folder."""
    path.write_bytes(content)
    try:
        read(path)
    except (clonaire.InputError, clonaire.UsageError):
        return True
    return False


@pytest.fixture
def path(tmp_path):
    (tmp_path / "reads.fa").write_bytes(FASTA)
    return tmp_path / "input"


@pytest.mark.parametrize("kind", FILES)
def test_damaged_files(path, rng, scale, kind):
    read, content = FILES[kind]
    assert not try_reading(read, path, content)
    assert sum(try_reading(read, path, damaged(rng, content)) for _ in range(100 * scale))


@pytest.mark.parametrize("members", [IMGT, WORKBOOK], ids=["imgt", "xlsx"])
def test_whole_archives_of_damaged_files(path, rng, scale, members):
    names = rng.choices(list(members), k=100 * scale)
    archives = (zipped(members | {name: damaged(rng, members[name])}) for name in names)
    assert sum(try_reading(read_samples, path, archive) for archive in archives)
