"""Names for samples that come without a sheet."""

import os
import re
from collections import defaultdict
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

_ENDINGS = re.compile(
    r"(?i)(\.(f(ast|n)?a|fas|f(ast)?q|bam|ab[1i]|seq|[tc]sv|tab|txt|parquet|xlsx|zip|t[xg]z|tar|[gx]z|bz2|zst))+$"
)
# Cell Ranger gives these names to every sample's files and folders.
_COMMON = re.compile(
    r"(^|[_.-])((filtered|all)_contig(_annotations)?|airr_rearrangement)$|^(outs|vdj_(b|t|t_gd))$"
)
_SECOND = {"1": "2", "f": "r", "fw": "rv", "fwd": "rev", "for": "rev", "forward": "reverse"}
_FIRST_MATE = re.compile(rf"(?i)(?:^|[_.-])(?:r|read)?({'|'.join(_SECOND)})p?(?=$|[_.-])")
_MATE = r"(?:r|read)?[12][pu]?|f|r|fw|rv|fwd|for|rev|forward|reverse"
# What sequencers and trimmers put after a sample's name.
_AFTER_NAME = re.compile(
    rf"(?i)(?:^|[_.-])(?:{_MATE})(?:[_.-](?:\d{{3}}|val_[12]|trim(?:med)?|clean|(?:un)?paired(?:_[12])?))*$"
)
_LANE = re.compile(r"(?P<library>(?P<sample>.+?)(?:_S\d+)?)(?:_L00\d|(?<=\d)(?=_R[12]_\d{3}))(?:[_.-].*)?")
_SHORT_LANE = re.compile(r"(?P<library>(?P<sample>.+))_L0?\d_R?[12]")  # As Novogene and MGI write it.
_IN_CHUNKS = re.compile(r"barcode\d+|(?:fastq|bam)_pass")  # Nanopore's folders, of many files each.


class Lane(NamedTuple):
    library: str  # What the names of all its lanes start with.
    sample: str  # The same without the number that Illumina's software adds.


def sample_name(path: Path) -> str:
    return _telling_parts(path)[-1]


def pair_name(r1: Path, r2: Path | None) -> str:
    """What is left of R1's name without the mate's number."""
    name = _AFTER_NAME.sub("", file_stem(r1))
    if r2 is not None and name == file_stem(r1):
        name = re.sub(r"(?i)[_.-]+(r|read)?$", "", os.path.commonprefix([name, file_stem(r2)]))  # noqa: RUF071
    return name or sample_name(r1.absolute().parent)


def mate_of(r1: Path) -> Path | None:
    """What R2 is called, if this is named as an R1. Trim Galore gives the number twice."""
    stem = file_stem(r1)
    main, twice = stem.removesuffix("_val_1"), "_val_2" * stem.endswith("_val_1")
    marks = [*_FIRST_MATE.finditer(main)]
    if not marks:
        return None
    mark = max(reversed(marks), key=lambda mark: mark[0].lower().endswith("r1"))
    word, second = mark[1], _SECOND[mark[1].lower()]
    second = second.upper() if word.isupper() else second.title() if word.istitle() else second
    return r1.with_name(main[: mark.start(1)] + second + main[mark.end(1) :] + twice + r1.name[len(stem) :])


def is_named_index(path: Path) -> bool:
    return bool(re.search(r"(?i)(^|[_.-])(i[12]|index\d?)($|[_.-])", file_stem(path)))


def lane_of(path: Path) -> Lane | None:
    """The library that a file is named as a lane of."""
    folder = path.absolute().parent
    if _IN_CHUNKS.fullmatch(folder.name):
        return Lane(str(folder), folder.name if folder.name[-1].isdigit() else folder.parent.name)
    match = _LANE.fullmatch(file_stem(path)) or _SHORT_LANE.fullmatch(file_stem(path))
    return Lane(match["library"], match["sample"]) if match else None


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


def file_stem(path: Path) -> str:
    return _ENDINGS.sub("", path.name)


def _telling_parts(path: Path) -> list[str]:
    """The folders above a file and its own name, as far as they can tell samples apart."""
    folders = Path(os.path.abspath(path)).parent.parts[1:]  # noqa: PTH100, a link keeps its own name.
    return [name for part in (*folders, file_stem(path)) if (name := _COMMON.sub("", part))] or ["sample"]
