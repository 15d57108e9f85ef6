"""What was learned about each subject: its new alleles, its model, and where its reference has gaps.

Only the parameters are kept. The large tables that kernels read are made from them again.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.genotype.discovery import NewAllele
from clonaire.annotation.index import index_reference
from clonaire.annotation.placement.callers import Caller, restore_caller
from clonaire.annotation.placement.default import DefaultCaller, Gaps
from clonaire.annotation.weights import apply_model
from clonaire.errors import InputError
from clonaire.germlines.extend import Variant, add_variants
from clonaire.germlines.reference import Allele, Reference
from clonaire.germlines.store import INDEX, load_reference, save_reference
from clonaire.model.store import model_from_json
from clonaire.runtime.parts import Parts, write_whole

_ARRAY = "array"  # In the JSON, {"array": [start, shape]} stands for a stretch of the numbers.


@dataclass(frozen=True)
class Fits:
    store: Parts
    references: dict[str, Reference] = field(default_factory=dict)  # By name, as far as they are loaded.

    def has(self, subject: str) -> bool:
        return self._path(subject).is_file()

    def save(self, subject: str, caller: Caller) -> None:
        annotator = caller.annotator
        fit = {
            "germlines": annotator.reference.name,
            "model": annotator.model,
            "rearrangements": annotator.rearrangements,
            "new_alleles": annotator.new_alleles,
            "warnings": annotator.warnings,
            "is_misfit": annotator.is_misfit,
            "gaps": caller.gaps if isinstance(caller, DefaultCaller) else None,
        }
        write_whole(self._path(subject), _packed(fit))

    def annotator(self, subject: str) -> Annotator:
        return self._annotator(self._load(subject))

    def caller(self, subject: str) -> Caller:
        fit = self._load(subject)
        return restore_caller(self._annotator(fit), fit["gaps"] and Gaps.from_json(*fit["gaps"]))

    def reference(self, name: str) -> Reference:
        """Without any subject's new alleles. A run that is not finished may not have saved it whole."""
        if name not in self.references:
            folder = self._reference_folder(name)
            self.references[name] = load_reference(folder if (folder / INDEX).is_file() else name)
        return self.references[name]

    def saved_references(self) -> dict[str, Reference]:
        return {one.name: one for one in map(load_reference, (self.store.folder / "germlines").glob("*"))}

    def save_references(self, names: Iterable[str]) -> None:
        """A later release may bundle other alleles, and the fits hold only for these."""
        for name in names:
            save_reference(self.reference(name), self._reference_folder(name))

    def _annotator(self, fit: dict[str, Any]) -> Annotator:
        new_alleles = tuple(
            NewAllele(Variant(*map(_allele, variant)), *evidence) for variant, *evidence in fit["new_alleles"]
        )
        reference, model = self.reference(fit["germlines"]), model_from_json(fit["model"])
        if new_alleles:
            reference = add_variants(reference, [new.variant for new in new_alleles])
        index = apply_model(index_reference(reference), reference, model)
        learned = fit["rearrangements"], new_alleles, tuple(fit["warnings"]), fit["is_misfit"]
        return Annotator(reference, model, index, *learned)

    def _load(self, subject: str) -> dict[str, Any]:
        try:
            return _unpacked(self._path(subject))
        except (BadZipFile, ValueError, KeyError, EOFError) as error:
            raise InputError(f"{self._path(subject)} is damaged. Copy it again, or run again.") from error

    def _path(self, subject: str) -> Path:
        return self.store.path(f"subjects/{_file_name(subject)}", ".npz")

    def _reference_folder(self, name: str) -> Path:
        return self.store.folder / "germlines" / _file_name(name)


def _file_name(name: str) -> str:
    """Users' names may hold anything, and may differ by case alone."""
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:20]


def _allele(fields: dict[str, Any]) -> Allele:
    values: dict[str, Any] = {
        key: tuple(one) if isinstance(one, list) else one for key, one in fields.items()
    }
    return Allele(**values)


def _packed(fit: dict[str, Any]) -> memoryview:
    """JSON with the arrays beside it: as text they would be three times as long, and slow."""
    arrays, size = [np.empty(0)], 0

    def plain(value: Any) -> Any:
        nonlocal size
        if is_dataclass(value):
            return {name: getattr(value, name) for name in value.__dataclass_fields__}
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(value.ravel())
        size += value.size
        return {_ARRAY: [size - value.size, value.shape]}

    outline, content = json.dumps(fit, default=plain).encode(), io.BytesIO()
    np.savez(content, outline=np.frombuffer(outline, np.uint8), numbers=np.concatenate(arrays))
    return content.getbuffer()


def _unpacked(path: Path) -> dict[str, Any]:
    with np.load(path, allow_pickle=False) as stored:
        outline, numbers = stored["outline"].tobytes(), stored["numbers"]

    def with_arrays(fields: dict[str, Any]) -> Any:
        if not isinstance(place := fields.get(_ARRAY), list):
            return fields
        return np.ndarray(place[1], numbers.dtype, numbers[place[0] :])

    return dict(json.loads(outline, object_hook=with_arrays))
