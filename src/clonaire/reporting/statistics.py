"""The tables of `stats`, cut down to what a page draws."""

from collections.abc import Callable

import polars as pl

from clonaire.reporting.tables import Columns

_STRATUM, _UNITS = "subject_id sample_id locus", "sequences reads copies lineages"
_SPAN = "subject_id locus before after"
_TABLES = {
    "totals": Columns(f"{_STRATUM} timepoint", _UNITS),
    "usage": Columns(f"{_STRATUM} segment level name", _UNITS),
    "vj": Columns(f"{_STRATUM} v_family v_gene v_allele j_family j_gene j_allele", _UNITS),
    "placement": Columns(f"{_STRATUM} segment label", "support"),
    "cdr3": Columns(_STRATUM, f"length {_UNITS}"),
    "mutation": Columns(f"{_STRATUM} region", "bases mutations silent replacing"),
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
    return tables | {
        "usage": usage.filter(pl.col("segment") != "C", level="gene").drop("level"),
        "isotypes": usage.filter(segment="C", level="family").drop("segment", "level"),
        "expansion": expansion.sort("q_value", "p_value", maintain_order=True).filter(surest),
    }


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """As in the files of `stats`."""
    return table.with_columns(pl.col(pl.Float64).round_sig_figs(8))
