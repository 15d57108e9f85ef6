"""The types with which our code calls each kernel, so that all can be compiled before they are needed.

`scripts/list_signatures.py` writes the list. A type is spelled as a name, or as a list that starts with one.
"""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, TypeAlias

import numba
import numpy as np
from numba import types

Need: TypeAlias = Literal["annotate", "run", "other"]  # The first of these that calls a kernel so.
NEEDS: tuple[Need, ...] = ("annotate", "run", "other")
LIST = Path(__file__).with_name("signatures.jsonl")


class Signature(NamedTuple):
    need: Need
    kernel: str  # As module:name.
    arguments: list[Any]


def listed_signatures(last: Need) -> list[Signature]:
    """Those up to some need. The ones that take longest to compile come first."""
    lines = (Signature(*json.loads(line)) for line in LIST.read_text(encoding="utf-8").splitlines())
    return [one for one in lines if NEEDS.index(one.need) <= NEEDS.index(last)]


def spelled(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return ["array", spelled(kind.dtype), kind.ndim, kind.layout, not kind.mutable, kind.aligned]
    if hasattr(kind, "types"):
        holder = getattr(kind, "instance_class", tuple)
        return [f"{holder.__module__}:{holder.__name__}", *map(spelled, kind.types)]
    return _name_of_record(kind) if isinstance(kind, types.Record) else str(kind)


def restored(spelling: Any) -> Any:
    """The reverse of `spelled`."""
    if spelling == str(generator := numba.typeof(np.random.default_rng())):  # type: ignore[no-untyped-call]
        return generator
    if isinstance(spelling, str):
        return numba.from_dtype(np.dtype(resolve_name(spelling) if ":" in spelling else spelling))
    name, *parts = spelling
    if name == "array":
        item, dimensions, layout, is_read_only, is_aligned = parts
        return types.Array(restored(item), dimensions, layout, is_read_only, aligned=is_aligned)
    return types.BaseTuple.from_types(list(map(restored, parts)), resolve_name(name))  # type: ignore[no-untyped-call]


def _name_of_record(kind: Any) -> str:
    return min(
        f"{module}:{name}"
        for module in list(sys.modules)
        if module.startswith("clonaire.")
        for name, value in vars(sys.modules[module]).items()
        if isinstance(value, np.dtype) and numba.from_dtype(value) == kind
    )
