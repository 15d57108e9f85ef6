"""What a run is made from, for `run.json` and to tell whether unfinished work is of the same job."""

import hashlib
import io
import pickle
from collections.abc import Sequence
from pathlib import Path

from clonaire.formats.inputs import SampleInput
from clonaire.germlines.reference import Reference
from clonaire.runtime.provenance import build_id


def input_files(samples: Sequence[SampleInput]) -> dict[Path, str]:
    """Each file that is read, and what the user called it: a pipe is read from a copy."""
    sources = [one.source for sample in samples for one in sample.sources]
    names = {source.path: source.name for source in (*sources, *(one.sheet for one in samples)) if source}
    paths = (path for one in samples for path in (*([one.sheet.path] if one.sheet else ()), *one.paths))
    return {path: names.get(path, str(path)) for path in paths}


def checksums(files: dict[Path, str]) -> list[dict[str, str]]:
    return [{"path": name, "sha256": _checksum(path)} for path, name in files.items()]


def job_id(*ingredients: object) -> str:
    """Different for any other content or code. The pickle is only hashed."""
    content = io.BytesIO()
    _Pickler(content).dump((build_id(), ingredients))
    return hashlib.sha256(content.getbuffer()).hexdigest()


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: object) -> str | None:
        """A reference also holds whatever has been derived from it so far, which is no part of the job."""
        return repr(value) if isinstance(value, Reference) else None


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
