"""The tables of `stats`, cut down to what a page draws."""

from collections.abc import Callable

import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.nomenclature.loci import T_CELL_LOCI, any_of
from clonaire.nomenclature.names import gene_of
from clonaire.reporting.cohort import cohort_statistics
from clonaire.reporting.tables import Columns

_STRATUM, _UNITS = "subject_id sample_id locus", "sequences reads copies lineages"
_SPAN = "subject_id locus before after"
_MUTATIONS = " ".join(
    kind + unit
    for kind in ("bases", "silent", "replacing")
    for unit in ("", "_reads", "_copies", "_lineages")
)
_TABLES = {
    "totals": Columns(f"{_STRATUM} timepoint", _UNITS),
    "usage": Columns(f"{_STRATUM} segment level name", _UNITS),
    "vj": Columns(f"{_STRATUM} v_family v_gene v_allele j_family j_gene j_allele", _UNITS),
    "placement": Columns(f"{_STRATUM} segment label", "support"),
    "cdr3": Columns(_STRATUM, f"length {_UNITS}"),
    "mutation": Columns(f"{_STRATUM} region", _MUTATIONS),
    "mutation_levels": Columns(f"{_STRATUM} isotype", f"percent {_UNITS}"),
    "abundance": Columns(_STRATUM, "copies lineages"),
    "diversity": Columns(f"{_STRATUM} measure", "observed depth estimate low high"),
    "overlap": Columns(
        "subject_id locus sample_a sample_b", "lineages_a lineages_b shared jaccard morisita_horn"
    ),
    "comparisons": Columns(_SPAN, "copies_before copies_after tested expanded"),
}
_EXPANSION = Columns(
    f"{_SPAN} clone_id", "copies_before copies_after share_before share_after fold p_value q_value"
)
_SUREST = 100  # Of each subject and locus.


def page_statistics(table: Callable[[str], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """`table` gives each by its name. One that `stats` could not make has no rows."""
    tables = {name: _rounded(columns.of(table(name))) for name, columns in _TABLES.items()}
    usage = tables["usage"]
    expansion = _rounded(_EXPANSION.of(table("expansion")))
    surest = pl.int_range(pl.len()).over("subject_id", "locus") < _SUREST
    antibodies = usage.filter(~pl.col("locus").is_in(T_CELL_LOCI))
    return tables | {
        "usage": usage.filter(pl.col("segment") != "C", level="gene").drop("level"),
        "isotypes": antibodies.filter(segment="C", level="family").drop("segment", "level"),
        "expansion": expansion.sort("q_value", "p_value", maintain_order=True).filter(surest),
        **cohort_statistics(table),
    }


def with_unresolved(tables: dict[str, pl.DataFrame], reference: Reference) -> dict[str, pl.DataFrame]:
    """Say so where a family stands among the genes, or a gene among the alleles."""
    pairs = tables["vj"]
    alleles = {*reference.by_name, *pairs["v_allele"].unique(), *pairs["j_allele"].unique()}
    genes = [gene_of(name) for name in alleles if "*" in name or name in reference.by_name]
    segment = f"^{any_of()}[VDJ]"

    def labelled(column: str, level: str) -> pl.Expr:
        name = pl.col(column)
        is_unresolved = {
            "family": name.str.contains(f"{segment}$"),
            "gene": name.str.contains(rf"{segment}\d*$") & ~name.is_in(genes),  # IGHJ4 is a gene.
            "allele": ~name.str.contains("*", literal=True) & ~name.is_in(list(reference.by_name)),
        }[level]
        return pl.when(is_unresolved).then(name + " (unresolved)").otherwise(name)

    levels = ("family", "gene", "allele")
    return tables | {
        "usage": tables["usage"].with_columns(labelled("name", "gene")),
        "vj": pairs.with_columns(labelled(f"{side}_{level}", level) for side in "vj" for level in levels),
    }


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Round the figures as they are rounded in the files of `stats`."""
    return table.with_columns(pl.col(pl.Float64).round_sig_figs(8))
