"""`run.json`: what a run was made from, and which files it wrote."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clonaire.errors import InputError
from clonaire.runtime.provenance import versions

# Version 1 had no store, and did not list its files. Version 2 kept the rows beside a Parquet table too.
FORMAT_VERSION = 3
RECORD = "run.json"


@dataclass(frozen=True)
class Record:
    versions: dict[str, str]
    settings: dict[str, Any]
    inputs: list[dict[str, str]]  # Each has a `path` and a `sha256`.
    started: str
    warnings: dict[str, list[str]]  # By subject.
    files: list[str] | None


def write_record(folder: Path, **entries: Any) -> None:
    record = {"format_version": FORMAT_VERSION, "versions": versions(), **entries}
    text = json.dumps(record, indent=2, default=str, ensure_ascii=False)
    (folder / RECORD).write_text(text + "\n", encoding="utf-8")


def read_record(folder: Path) -> Record:
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a later clonaire. Upgrade to read it.")
        return Record(
            dict(stored["versions"]),
            dict(stored["settings"]),
            [{"path": one["path"], "sha256": one["sha256"]} for one in stored["inputs"]],
            str(stored["started"]),
            dict(stored["warnings"]),
            stored.get("files"),
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / RECORD} is damaged ({error!r}). Copy it again, or run again.") from error
