"""The reads in a folder, as a sequencing facility delivers it."""

import re
from collections.abc import Iterator
from pathlib import Path

from clonaire.formats.tenx import main_files

_PACKED = r"(\.(gz|bz2|xz|zst))?$"
_READS = re.compile(r"(?i)\.(f(ast)?q|f(ast|n)?a|fas|bam|ab[1i]|seq)" + _PACKED)
_SANGER = re.compile(r"(?i)\.(ab[1i]|seq)" + _PACKED)
_OF_NO_SAMPLE = re.compile(r"(?i)^(undetermined|unclassified|unassigned)|^(fastq|bam)_fail$")
_OUR_RECORD = "run.json"


def look_in(folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Each file at any depth, and each of Cell Ranger's folders, with the reason to leave it out, or None."""
    paths = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    traces = {path.with_suffix("") for path in paths if path.suffix.lower() in (".ab1", ".abi")}
    for path in paths:
        if _OF_NO_SAMPLE.search(path.name):
            yield path, "the sequencer gave these reads to no sample"
        elif not path.is_dir():
            if not _READS.search(path.name):
                yield path, "it is not named as reads are"
            else:
                is_copy = path.with_suffix("") in traces and path.suffix.lower() not in (".ab1", ".abi")
                yield path, "its trace is read instead" if is_copy else None
        elif (path / _OUR_RECORD).exists():
            yield path, "it holds the results of a run"
        elif main_files(path):
            yield path, None
        elif not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
            yield from look_in(path)


def is_named_sanger(path: Path) -> bool:
    return bool(_SANGER.search(path.name))
