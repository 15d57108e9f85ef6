"""Sequences that are given as text, and not in a file: one, a list of them, or a dict by name."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import polars as pl

from clonaire.formats.files import PathLike

# A file, a frame with `sequence`, or the sequences themselves.
Sequences: TypeAlias = PathLike | pl.DataFrame | Sequence[str] | Mapping[str, str]

# A mistyped name, such as results-of-the-vaccine-study, must not pass for a protein. So small letters count
# only at the length of most of a domain, or as bases. Dots may be gaps only among bases.
_PASTED = re.compile(r"[A-Z*\s-]{20,}|[A-Za-z*\s-]{60,}|[ACGTUNacgtun\s\d.-]{30,}")


def as_file_or_frame(given: Sequences) -> PathLike | pl.DataFrame:
    if isinstance(given, pl.DataFrame):
        return given
    if isinstance(given, str | os.PathLike):
        is_pasted = _PASTED.fullmatch(os.fspath(given)) and not os.path.lexists(given)
        return as_file_or_frame([os.fspath(given)]) if is_pasted else given
    named = given if isinstance(given, Mapping) else {str(at): one for at, one in enumerate(given, 1)}
    columns = {"sequence_id": list(named), "sequence": list(named.values())}
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
