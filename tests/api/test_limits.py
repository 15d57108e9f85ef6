"""What docs/limits.md promises about inputs."""

import gzip
import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from packed_files import tarred, workbook_parts, zipped
from preparation.raw import write_fastq
from reads import HEAVY, mutate, random_bases

import clonaire
from clonaire.formats.reads import read_fasta
from clonaire.formats.tables import read_table

HEADER = b"sequence_id\tsequence\tv_call\tj_call\n"
PACKAGE = Path(clonaire.__file__).parent
# Runs each command with a minute of processor time and 2 GB for all of them.
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
from clonaire.cli.main import main
for command in json.loads(sys.argv[1]):
    try:
        main([*command.split(), "-o", "out.tsv"])
    except SystemExit as stopped:
        print(stopped.code)
"""


def unpacking_to(megabytes, start, filling):
    return gzip.compress(start) + gzip.compress(filling * ((1 << 20) // len(filling))) * megabytes


def claiming_4_gb(archive):
    at = archive.rindex(b"PK\x01\x02") + 24  # The size of the last member, in the directory.
    return archive[:at] + b"\xfe\xff\xff\xff" + archive[at + 4 :]


def test_past_a_limit_the_refusal_is_quick_and_small(tmp_path):
    fasta = f">a\n{HEAVY}\n".encode()
    cases = [
        ("annotate {}", unpacking_to(4000, fasta, b"A"), "line 1: this record is over 64 MB"),
        ("lineages {}", unpacking_to(4000, HEADER, b"\n"), "unpacks to over 400 times"),
        ("lineages {}", unpacking_to(65, HEADER, b"A"), "line 2: this line is over 64 MB"),
        ("lineages {}", HEADER[:-1] + b"\tx" * 40_000 + b"\n", "line 1: this line is over 64 kB"),
        ("lineages {}", claiming_4_gb(zipped({"1_Summary.txt": HEADER})), "unpacks to over"),
        ("lineages {}", zipped(workbook_parts({"A1": "v_call", "XFD1048576": "x"})), "reaches column XFD"),
        ("lineages {}", None, "unpacks to over"),
        ("annotate reads.fa --model {}", unpacking_to(4000, b"{", b" "), "over 64 MB, the limit for a model"),
        ("annotate reads.fa --model {}", b'{"a":' + b"[" * 100_000, "is no clonaire model"),
        ("germlines build --v {} --j reads.fa", unpacking_to(4000, b"", fasta), "the limit for germlines"),
        ("germlines build --v {} --j reads.fa", fasta * 5001, "past the 5000 sequences"),
        ("prepare reads.fa --primers {}", unpacking_to(4000, b"", fasta), "or primers"),
    ]
    (tmp_path / "reads.fa").write_bytes(fasta)
    read_fasta(tmp_path / "reads.fa")  # Compiles the parser outside the cap.
    for number, (_, content, _) in enumerate(cases):
        if content is None:
            cells = pl.repeat(True, 3_000_000).alias
            pl.select(cells(str(column)) for column in range(20)).write_parquet(tmp_path / str(number))
        else:
            (tmp_path / str(number)).write_bytes(content)
    commands = json.dumps([command.format(number) for number, (command, *_) in enumerate(cases)])
    # Each thread's stack counts as memory.
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, commands],
        cwd=tmp_path,
        env=few_threads,
        capture_output=True,
        text=True,
    )
    assert result.stdout.split() == ["1"] * len(cases), result.stderr
    for number, ((*_, message), line) in enumerate(zip(cases, result.stderr.splitlines(), strict=True)):
        assert re.match(f"error: {number}.*{message}", line)
    assert not (tmp_path / "out.tsv").exists()


def test_an_over_long_read_fails_alone(tmp_path):
    reads = [HEAVY, HEAVY + random_bases(1000) * 5000, mutate(HEAVY, 0.02)]
    fastq, table = write_fastq(tmp_path / "reads.fastq", reads), tmp_path / "calls.tsv"
    clonaire.annotate_file(fastq, table)
    grouped = clonaire.lineages(table)
    assert grouped["failure", "clone_id"].rows() == [(None, "1"), ("too long", None), (None, "1")]
    assert grouped["sequence"].to_list() == reads
    assert clonaire.explain(fastq, "read1").row["failure"] == "too long"
    assert clonaire.trees(grouped.with_columns(clone_id=1)).nodes["observed"].sum() == 2
    assert clonaire.search(grouped, seeds=grouped.head(1)).hits.height == 2
    assert clonaire.prepare(fastq).fates["reads"].sum() == 3


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_is_loaded(tmp_path):
    for name in ("input", "reference.json"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap(tmp_path / "loaded")))
    reads = pl.DataFrame({"sequence": [HEAVY]})
    for options in ({"reads": tmp_path / "input"}, {"model": tmp_path / "input"}, {"germlines": tmp_path}):
        with pytest.raises(clonaire.InputError):
            clonaire.annotate(**{"reads": reads} | options)
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_is_never_unpacked(tmp_path, monkeypatch, pack):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    (inner / "job").write_bytes(
        pack(dict.fromkeys(["../1_Summary.txt", f"{tmp_path}/3_Nt-sequences"], HEADER))
    )
    with pytest.raises(clonaire.InputError, match="Sequence number"):
        read_table("job")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inner", "job"]


def test_neither_home_nor_the_package_is_needed_for_writing(tmp_path):
    def package_files():
        return {path: path.stat().st_mtime_ns for path in PACKAGE.rglob("*.*") if path.suffix != ".pyc"}

    (tmp_path / "a.fa").write_text(">a\nACGT\n")
    before = package_files()
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {
        "HOME": str(tmp_path / "a.fa"),
        "TMPDIR": str(tmp_path),
    }  # Not even root can write in a file.
    code = "from clonaire.formats.reads import read_fasta; print(read_fasta('a.fa'))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert printed == "[('a', 'ACGT')]\n"
    assert package_files() == before
    assert [path.name for path in tmp_path.iterdir()] == ["a.fa"]
