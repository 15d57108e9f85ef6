"""The three levels at which calls are counted. The families of constant genes are the isotypes."""

import re
from collections.abc import Callable

import polars as pl

from clonaire.nomenclature.loci import LIGHT, any_of
from clonaire.nomenclature.names import family_of, gene_of

_CLASS = re.compile(rf"IGH?([ADEGM])|{any_of(LIGHT)}C", re.IGNORECASE)


def _family(name: str) -> str:
    gene = gene_of(name)
    if (family := family_of(gene)) or not (match := _CLASS.match(gene)):
        return family or gene
    return f"IGH{match[1]}".upper() if match[1] else match[0]


LEVELS: dict[str, Callable[[str], str]] = {"family": _family, "gene": gene_of, "allele": str}


def named_at(names: pl.Series, level: str) -> pl.Series:
    names = names.cast(pl.String)
    return names.replace({name: LEVELS[level](name) for name in names.unique()})
