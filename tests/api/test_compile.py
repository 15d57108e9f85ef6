"""A cache that `compile` made serves the commands, though it cannot be written and is for any processor."""

import os
import subprocess
from pkgutil import resolve_name

import pytest
from folders import CLONAIRE

import clonaire
from clonaire.kernels.signatures import listed_signatures, restored, spelled

COMMANDS = (
    "simulate -o s --protocol study --layout umi-pairs --reads 1500",
    "simulate -o c --protocol study --layout cells --reads 300",
    "simulate -o b --reads 1000",
    "run s.samples.tsv -o raw",
    "run c.samples.tsv -o cells --tables parquet",
    "run b.fasta -o bulk",
    "annotate b.fasta -o a.tsv",
    "lineages a.tsv -o l.tsv",
    "lineages a.tsv -o m.tsv --method mobille",
    "trees bulk -o trees --largest 3",
    "stats l.tsv -o stats",
    "explain b.fasta --id r0001",
    "number cells -o numbered.tsv",
    "pick cells -o picks.csv",
)


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_no_command_compiles_after_compile(tmp_path):
    def stderr_of(words):
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [*CLONAIRE, *words.split()]
        return subprocess.run(command, env=settings, cwd=tmp_path, check=True, capture_output=True).stderr

    stderr_of("compile --portable")
    before = files(tmp_path / "cache")
    for path in before:
        path.chmod(0o555)
    assert [words for words in COMMANDS if b"Compiling" in stderr_of(words)] == []
    assert files(tmp_path / "cache") == before


def test_each_listed_signature_fits_its_kernel():
    for _, name, arguments in listed_signatures("other"):
        assert resolve_name(name).__wrapped__.__code__.co_argcount == len(arguments), name
        assert [spelled(restored(one))[:1] for one in arguments] == [one[:1] for one in arguments]


def test_a_cache_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file")}
    ended = subprocess.run([*CLONAIRE, "compile"], env=settings, capture_output=True, text=True)
    assert ended.returncode == 2
    assert "Set NUMBA_CACHE_DIR to a folder that can" in ended.stderr


def test_threads_must_be_positive():
    with pytest.raises(clonaire.UsageError, match="Give 1 or more"):
        clonaire.compile_kernels(threads=0)
