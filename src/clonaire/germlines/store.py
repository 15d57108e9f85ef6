"""References as folders: four IMGT-gapped FASTA files, which other programs can use too, and one JSON."""

import json
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import (
    MAX_SETTINGS_BYTES,
    STANDARD_STREAM,
    PathLike,
    Source,
    check_output,
    finished_file,
)
from clonaire.germlines.reference import SEGMENTS, Allele, Reference, Remark, Segment
from clonaire.germlines.sharing import once_for_each_reference
from clonaire.germlines.stored_trees import StoredTrees, tree_to_json

FORMAT_VERSION = 2  # Version 1 lacks functionality, rare alleles, the species and gene conversion.
BUNDLED = Path(__file__).with_name("bundled")
INDEX = "reference.json"


def bundled_names() -> list[str]:
    return sorted(index.parent.name for index in BUNDLED.glob(f"*/{INDEX}"))


def load_reference(name_or_folder: PathLike | Reference = "human") -> Reference:
    """A bundled set, or a folder that `save_reference` wrote. Write ./human for a folder of that name."""
    if isinstance(name_or_folder, Reference):
        return name_or_folder
    names = bundled_names()
    if name_or_folder in names:
        return _bundled(str(name_or_folder))
    folder = Path(name_or_folder)
    if not (folder / INDEX).is_file():
        raise InputError(
            f"{name_or_folder} is neither a bundled set ({', '.join(names)}) nor a folder with a {INDEX}. "
            "Make one from your files with `clonaire germlines build`."
        )
    try:
        index = json.loads(Source(folder / INDEX).content(most=MAX_SETTINGS_BYTES, holding="germlines"))
        if index["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a later clonaire. Upgrade to read it.")
        if index.pop("checksum", None) not in (None, _checksum(json.dumps(index))):
            raise InputError(f"{folder / INDEX} has changed since it was built. Copy or build it again.")
        v, d, j, c = (_load_segment(folder, segment, index[segment]) for segment in SEGMENTS)
        remarks = tuple(Remark(*remark) for remark in index["remarks"])
        trees = StoredTrees(index["trees"], {allele.name: allele for allele in v + j})
        species, converts = index.get("species", ""), index.get("gene_conversion", False)
        return Reference(index["name"], v, d, j, c, index["source"], remarks, trees, species, converts)
    except (ValueError, KeyError, TypeError, RecursionError, FileNotFoundError) as error:
        raise InputError(f"{folder} is damaged ({error!r}). Copy or build it again.") from error


@lru_cache(maxsize=4)
def _bundled(name: str) -> Reference:
    return load_reference(BUNDLED / name)


def check_folder(folder: PathLike, *, force: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work, a folder in which saving would replace an input, or a file without `force`."""
    folder, inputs = Path(folder), list(inputs)
    if folder == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
        raise UsageError(f"{folder} is not a folder. Name a folder for the reference.")
    for path in (folder / INDEX, *(fasta_path(folder, segment) for segment in SEGMENTS)):
        check_output(path, force=force, inputs=inputs)


def save_reference(reference: Reference, folder: PathLike) -> None:
    """Write the index last: a folder without it is no reference."""
    Path(folder, INDEX).unlink(missing_ok=True)
    for name, text in _texts(reference).items():
        _write(Path(folder, name), text)


@once_for_each_reference
def _texts(reference: Reference) -> dict[str, str]:
    """The content of each file."""
    texts = {}
    index: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "name": reference.name,
        "source": reference.source,
        "species": reference.species,
        "gene_conversion": reference.gene_conversion,
        "remarks": reference.remarks,
    }
    for segment in SEGMENTS:
        alleles = reference.alleles(segment)
        text = "".join(f">{name}\n{allele.gapped}\n" for allele in alleles for name in allele.names)
        texts[fasta_path(Path(), segment).name] = text
        index[segment] = {"checksum": _checksum(text), "alleles": [_landmarks(allele) for allele in alleles]}
    index["trees"] = [tree_to_json(tree) for tree in reference.trees.values()]
    index["checksum"] = _checksum(json.dumps(index))  # Kernels trust the landmarks.
    # A line for each object keeps the differences between two releases readable.
    return texts | {INDEX: json.dumps(index).replace('}, {"', '},\n{"') + "\n"}


def _load_segment(folder: Path, segment: Segment, stored: dict[str, Any]) -> tuple[Allele, ...]:
    path = fasta_path(folder, segment)
    text = path.read_text(encoding="utf-8")
    if _checksum(text) != stored["checksum"]:
        raise InputError(f"{path} has changed since it was built. Run `clonaire germlines build` on it.")
    lines = text.splitlines()
    sequences = dict(zip(lines[::2], lines[1::2], strict=True))
    for fields in stored["alleles"]:
        fields.update({key: tuple(value) for key, value in fields.items() if isinstance(value, list)})
    return tuple(
        Allele(segment=segment, gapped=sequences[">" + fields["name"]], **fields)
        for fields in stored["alleles"]
    )


def _landmarks(allele: Allele) -> dict[str, Any]:
    """What the FASTA files do not tell."""
    return {key: value for key, value in vars(allele).items() if value and key not in ("segment", "gapped")}


def fasta_path(folder: Path, segment: Segment) -> Path:
    return folder / f"{segment.lower()}.fasta"


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _write(path: Path, text: str) -> None:
    with finished_file(path) as stream:
        stream.write(text.encode())
