"""Which reference serves a table that names none, and whether one has the table's genes."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from clonaire.clonality.grouping.likelihood.called import match_calls
from clonaire.errors import InputError
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import bundled_names, load_reference
from clonaire.nomenclature.call_text import first_allele, first_gene
from clonaire.nomenclature.loci import any_of

_GENE = rf"{any_of()}V\w*[-S]"
_NEARLY_ALL = 0.9  # If the human set has this share of the calls, no other is loaded.


def count_calls(v_calls: pl.Series) -> pl.DataFrame:
    return v_calls.cast(pl.String).alias("v_call").value_counts(name="rows")


def reference_for_calls(calls: pl.DataFrame, name: str, *, strict: bool) -> Reference:
    """The bundled set that has most of the `v_call` in so many `rows`, and in doubt the human one.

    If `strict`, a table is refused when no set has half of its genes. Messages call it `name`.
    """
    calls, human = _of_genes(calls), load_reference("human")
    if calls.is_empty() or _shares_known(calls, human)[0] >= _NEARLY_ALL:
        return human
    others = (load_reference(other) for other in bundled_names() if other != human.name)
    best = max([human, *others], key=lambda reference: sum(_shares_known(calls, reference)))
    if _shares_known(calls, best)[0] >= 0.5:
        return best
    if strict:
        commonest = calls.sort("rows", "v_call")["v_call"][-1]
        raise InputError(
            f"{name} has calls that no bundled set has, such as {commonest}. "
            "Give the --germlines that made them; `clonaire germlines build` makes one from FASTA."
        )
    return human


def could_have_made(references: Iterable[Reference], calls: pl.DataFrame) -> bool:
    """Whether these sets together have most of the genes of the calls, as far as the names tell."""
    calls = _of_genes(calls)
    return calls.is_empty() or sum(_shares_known(calls, reference)[0] for reference in references) >= 0.5


def _of_genes(calls: pl.DataFrame) -> pl.DataFrame:
    """The call of a whole family is no clue to the species."""
    return calls.filter(first_gene(calls["v_call"]).str.contains(_GENE))


def _shares_known(calls: pl.DataFrame, reference: Reference) -> tuple[float, float]:
    """Return the share of rows whose V gene the reference has, and the share whose allele it has.

    Species reuse each other's gene names, but seldom most of them.
    """
    names = pl.Series([name for allele in reference.v for name in allele.names])
    by_gene, by_allele = (
        np.average(read(calls["v_call"]).is_in(read(names).implode()), weights=calls["rows"])
        for read in (first_gene, first_allele)
    )
    return float(by_gene), float(by_allele)


def check_bare_calls(calls: pl.DataFrame, reference: Reference) -> None:
    """Junctions cannot be weighed against the genes of another species, and no sequence would show that."""
    if not calls["is_bare"].any():
        return
    is_unknown = match_calls(calls, reference).select(pl.any_horizontal(pl.all().is_null())).to_series()
    is_stray = pl.all_horizontal("is_bare", is_unknown, pl.col("v_call", "j_call").is_not_null())
    share = (pl.col("rows") * pl.col("is_stray")).sum() / pl.sum("rows")
    strays = calls.with_columns(is_stray=is_stray).filter("is_stray", share.over("subject") > 0.5)
    for first in strays.sort("subject", "v_call", "j_call").head(1).iter_rows(named=True):
        owner = f"Subject {first['subject']}" if first["subject"] else "The table"
        raise InputError(
            f"{owner} has no sequences for most rows, and {reference.name} lacks most of their genes, "
            f"such as {first['v_call']} with {first['j_call']}. Give the --germlines that made the calls, "
            "or use `clonaire lineages --method threshold`."
        )
