"""Allele and gene names out of call cells, however a tool decorates them."""

import re
from collections.abc import Callable

import polars as pl

from clonaire.nomenclature.loci import any_of
from clonaire.nomenclature.names import gene_of, locus_of, means_nothing

_TIE = re.compile(r",|\bor\s")
# IMGT's `Homsap_` before a name and MiXCR's `(score)` after it are no part of the name.
_STANDARD_NAME = re.compile(rf"(?:[A-Z][a-z]{{5}}_)?({any_of()}\S+?)(?:\([\d.]+\))?")


def allele_names(cell: str) -> list[str]:
    """The distinct names in one cell, in order. A name that follows no standard is taken as it stands."""
    names = []
    for item in map(str.strip, _TIE.split(cell)):
        if standard := [match[1] for word in item.split() if (match := _STANDARD_NAME.fullmatch(word))]:
            names += standard
        elif not means_nothing(item):
            names.append(item)
    return list(dict.fromkeys(names))


def candidate_names(cell: str) -> list[str]:
    """The names in a cell of the form `name:probability,...`."""
    return [item.rsplit(":", 1)[0] for item in cell.split(",") if item]


def genes(calls: pl.Series) -> pl.Series:
    """The sorted list of distinct genes in each cell."""
    return _convert(calls, lambda names: sorted(set(map(gene_of, names))), pl.List(pl.String))


def joined_alleles(calls: pl.Series) -> pl.Series:
    """Each cell as AIRR has it: bare names, joined by commas."""
    return _convert(calls, ",".join, pl.String())


def first_allele(calls: pl.Series) -> pl.Series:
    return _convert(calls, lambda names: names[0], pl.String())


def first_gene(calls: pl.Series) -> pl.Series:
    return _convert(calls, lambda names: gene_of(names[0]), pl.String())


def first_locus(calls: pl.Series) -> pl.Series:
    return _convert(calls, lambda names: locus_of(names[0]), pl.String())


def _convert(calls: pl.Series, convert: Callable[[list[str]], object], dtype: pl.DataType) -> pl.Series:
    """Parse each distinct cell once: a million reads have a few hundred."""
    calls = calls.cast(pl.String).fill_null("")
    cells = calls.unique()
    values = [convert(names) if (names := allele_names(cell)) else None for cell in cells]
    return pl.Series(calls.name, values, dtype).gather(calls.cast(pl.Enum(cells)).to_physical())
