"""After Ctrl-C or a full disk, every file that can be seen is whole."""

import resource
from contextlib import contextmanager
from pathlib import Path

import pytest
from preparation.raw import write_fastq
from reads import bases

import clonaire
from clonaire.cli.main import main

# Each command, and the file that says that all of its output is there.
COMMANDS = {
    "annotate {0}/reads.fastq -o a.tsv": "a.tsv",
    "annotate {0}/reads.fastq -o a.tsv.gz": "a.tsv.gz",
    "annotate {0}/reads.fastq -o a.parquet": "a.parquet",
    "lineages {0}/table.tsv --method threshold -o a.tsv": "a.tsv",
    "prepare {0}/reads.fastq -o a.fasta": "a.fasta",
    "search {0}/table.tsv --seeds {0}/reads.fastq -o a.tsv": "a.tsv",
    "select {0}/table.tsv -o a.csv": "a.csv",
    "compare {0}/table.tsv {0}/table.tsv -o a.tsv": "a.tsv",
    "report {0}/table.tsv -o a.html": "a.html",
    "stats {0}/table.tsv -o .": "totals.tsv",
    "trees {0}/table.tsv -o .": "trees.tsv",
    "simulate --reads 20 -o a": "a.truth.tsv",
    "germlines build --v {0}/v.fa --j {0}/j.fa -o .": "reference.json",
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    reads = write_fastq(
        folder / "reads.fastq", clonaire.simulate(protocol="lineage", reads=8).reads["sequence"]
    )
    clonaire.lineages(clonaire.annotate(reads), folder / "table.tsv", method="threshold")
    for name, allele in (("v.fa", "IGHV3-23*01"), ("j.fa", "IGHJ4*02")):
        (folder / name).write_text(f">{allele}\n{bases(allele)}\n")
    return folder


@contextmanager
def room_for(size):
    """The system refuses to let a file grow further, as on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def interrupted_after(files):
    """Ctrl-C comes just before one more file would get its name."""
    turns, rename = iter(range(files)), Path.replace

    def replace(path, target):
        if next(turns, None) is None:
            raise KeyboardInterrupt
        return rename(path, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        yield 130


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(("command", "last"), COMMANDS.items())
def test_no_file_looks_finished_that_is_not(inputs, tmp_path, monkeypatch, capsys, command, last):
    monkeypatch.chdir(tmp_path)
    arguments = [*(word.format(inputs) for word in command.split()), "--force"]
    main(arguments)
    whole = files_in(tmp_path)
    largest = max(map(len, whole.values()))
    # The index of trees must stay readable, since it tells earlier results from the user's own files.
    earlier = {
        name: content + b" " if name == "clones.json" else b"earlier" for name, content in whole.items()
    }
    for mishap in (room_for(10), room_for(largest - 1), *map(interrupted_after, range(len(whole)))):
        for name, content in earlier.items():
            Path(name).write_bytes(content)
        with pytest.raises(SystemExit) as stopped, mishap as code:
            main(arguments)
        left = files_in(tmp_path)
        assert stopped.value.code == code
        assert code == 130 or "free space" in capsys.readouterr().err
        assert all(content in (whole[name], earlier[name]) for name, content in left.items())
        assert last not in left or left == earlier
