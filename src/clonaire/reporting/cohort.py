"""The tables about subjects and groups, cut down to what a page draws."""

from collections.abc import Callable

import polars as pl

from clonaire.reporting.tables import Columns

_MEASURE = "locus measure name"
_TABLES = {
    "groups": Columns(
        f"by {_MEASURE} group_a group_b scale",
        "subjects_a subjects_b pairs mean_a mean_b effect low high p_value q_value",
    ),
    "group_values": Columns(f"{_MEASURE} group subject_id", "value"),
    "selection": Columns("subject_id sample_id locus region", "lineages sigma low high"),
    "switching": Columns(
        "subject_id isotype_a isotype_b", "shared lineages_a lineages_b mutation_rate_a mutation_rate_b"
    ),
    "haplotype": Columns(
        "subject_id locus segment gene anchor allele", "probability lineages lineages_other"
    ),
}
_PUBLIC = Columns(
    "subject_id clone_id locus v_gene j_gene junction_aa centre_aa",
    "cluster_id subjects surprise distance copies pgen",
)
_MOST_CLUSTERS, _MOST_MEMBERS = 200, 50


def cohort_statistics(table: Callable[[str], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """`table` gives each by its name. `public` has the nearest members of the most surprising clusters."""
    public = table("public")
    total = public["cluster_id"].n_unique() if public.height else 0
    public = _PUBLIC.of(
        public.filter(pl.col("cluster_id").cast(pl.Int64) <= _MOST_CLUSTERS) if total else public
    )
    public = public.with_columns(members=pl.len().over("cluster_id"))
    tables = {name: columns.of(table(name)) for name, columns in _TABLES.items()} | {
        "public": public.filter(pl.int_range(pl.len()).over("cluster_id") < _MOST_MEMBERS),
        "public_total": pl.DataFrame({"clusters": [total]}),
    }
    return {name: rows.with_columns(pl.col(pl.Float64).round_sig_figs(6)) for name, rows in tables.items()}
