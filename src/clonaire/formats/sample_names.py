"""Names for samples that come without a sheet."""

import os
import re
from collections import defaultdict
from itertools import chain, count
from pathlib import Path

_ENDINGS = re.compile(
    r"(\.(f(ast|n)?a|fas|f(ast)?q|[tc]sv|tab|txt|parquet|xlsx|zip|t[xg]z|tar|[gx]z|bz2|zst))+$", re.I
)
# Cell Ranger gives these names to every sample's files and folders.
_COMMON = re.compile(r"(^|[_.-])((filtered|all)_contig(_annotations)?|airr_rearrangement)$|^(outs|vdj_b)$")
_FIRST_MATE = re.compile(r"((?:^|[_.-])R|[_.-])1(_\d{3})?$")


def sample_name(path: Path) -> str:
    return _telling_parts(path)[-1]


def pair_name(r1: Path) -> str:
    return _FIRST_MATE.sub("", _stem(r1)) or sample_name(r1.absolute().parent)


def mate_of(r1: Path) -> Path | None:
    """What R2 is called, if this is named as an R1."""
    mate, changes = _FIRST_MATE.subn(r"\g<1>2\2", _stem(r1))
    return r1.with_name(mate + r1.name.removeprefix(_stem(r1))) if changes else None


def distinct_names(wanted: list[tuple[str, Path]], taken: set[str]) -> list[str]:
    """A name that repeats gets its file's folders in front, as few as will do, or else a number behind."""
    names, alike = [name for name, _ in wanted], defaultdict(list)
    for at, name in enumerate(names):
        alike[name].append(at)
    for name, places in sorted(alike.items(), key=lambda item: len(item[1])):
        folders = [_telling_parts(wanted[at][1])[:-1] for at in places]
        depths = range(1, 1 + max(map(len, folders)))
        longer = (["_".join([*own[-depth:], name]) for own in folders] for depth in depths)
        numbered = ([f"{name}_{first + step}" for step in range(len(places))] for first in count(1))
        choices = chain([[name] * len(places)], longer, numbered)
        chosen = next(choice for choice in choices if len(set(choice) - taken) == len(places))
        taken = taken.union(chosen)
        for at, new in zip(places, chosen, strict=True):
            names[at] = new
    return names


def _stem(path: Path) -> str:
    return _ENDINGS.sub("", path.name)


def _telling_parts(path: Path) -> list[str]:
    """The folders above a file and its own name, as far as they can tell samples apart."""
    folders = Path(os.path.abspath(path)).parent.parts[1:]  # noqa: PTH100, a link keeps its own name.
    return [name for part in (*folders, _stem(path)) if (name := _COMMON.sub("", part))] or ["sample"]
