"""The samples of a run: where their reads went, their cells, their CLL results, and what to warn of."""

from collections.abc import Iterator

import polars as pl

from clonaire.annotation.fates import FATES, UNSTATED
from clonaire.preparation.fates import FATES as RAW_FATES
from clonaire.repertoire.rarefaction import common_depth
from clonaire.reporting.tables import Columns

SAMPLES = Columns(
    "sample_id subject_id timepoint",
    "reads productive sequences copies cells b_cells t_cells lineages clonotypes largest_share gini",
)
_CLL = Columns(
    "sample_id subject_id clonality status reason flags shared_with control assay page",
    "reads assigned_reads molecules dominant",
    "control_passed",
)
_DOMINANT = Columns(
    "v_call d_call j_call status subset junction_aa clone_id sequence_id",
    "percent identity matches compared",
    "productive",
)
_CELLS = Columns("sample_id subject_id flag")
_LEAST_PRODUCTIVE = 0.5


def read_samples(table: pl.DataFrame, *, has_umis: bool) -> dict[str, pl.DataFrame]:
    """`samples`, and the `reads` of each `fate` in each."""
    header = table.columns
    known = {fate.lower(): fate for fate in (*FATES, *RAW_FATES)}
    between = header[header.index("reads") + 1 :] if "reads" in header else []
    columns = between[: between.index("sequences")] if "sequences" in between else []
    samples = SAMPLES._replace(numbers=" ".join(dict.fromkeys([*SAMPLES.numbers.split(), *columns]))).of(
        table
    )
    fates = samples.drop("reads").unpivot(
        columns, index=["sample_id", "subject_id"], variable_name="fate", value_name="reads"
    )
    fates = fates.with_columns(pl.col("fate").str.replace_all("_", " ").replace(known))
    kept = pl.sum_horizontal(0, *(name for name in columns if known.get(name.replace("_", " ")) in FATES))
    per_umi = {"reads_per_umi": (kept / pl.col("copies")).round(2)} if has_umis else {}
    return {"samples": samples.select(*SAMPLES.names, **per_umi), "fates": fates}


def count_cells(cells: pl.DataFrame) -> pl.DataFrame:
    return _CELLS.of(cells).group_by(_CELLS.names).agg(cells=pl.len()).sort(_CELLS.names)


def read_cll(table: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`cll` has a row for each sample, and `dominant` one for each of its dominant rearrangements."""
    parts = []
    for rank in (1, 2):
        ranked = Columns(*(" ".join(f"{name}_{rank}" for name in names.split()) for names in _DOMINANT))
        rows = ranked._replace(texts=f"sample_id subject_id {ranked.texts}").of(table).with_row_index("place")
        parts.append(rows.rename({f"{name}_{rank}": name for name in _DOMINANT.names}))
    dominant = pl.concat(parts, how="diagonal").drop_nulls("v_call").sort("place", maintain_order=True)
    return {"cll": _CLL.of(table), "dominant": dominant.drop("place")}


def with_unstated_blank(samples: pl.DataFrame, fates: pl.DataFrame) -> pl.DataFrame:
    """A sample whose table does not say which rows are productive has no count of them, and not 0."""
    unstated = fates.filter(pl.col("reads") > 0, fate=UNSTATED)["sample_id"]
    is_unknown = pl.col("sample_id").is_in(unstated.implode()) & (pl.col("productive") == 0)
    return samples.with_columns(pl.when(~is_unknown).then("productive"))


def with_shallow(samples: pl.DataFrame) -> pl.DataFrame:
    """A sample `is_shallow` if it has too few copies to set the depth at which samples are compared."""
    sizes = samples["copies"].filter(samples["copies"] > 0).to_list()
    return samples.with_columns(is_shallow=pl.col("copies").is_between(0, common_depth(sizes or [0]), "none"))


def sample_warnings(samples: pl.DataFrame, fates: pl.DataFrame) -> Iterator[str]:
    for name, reads, productive in samples.select("sample_id", "reads", "productive").rows():
        losses = fates.filter(pl.col("fate") != FATES[0], sample_id=pl.lit(name, pl.String))
        if not reads:
            yield f"{name} has no reads."
        elif productive is not None and productive < _LEAST_PRODUCTIVE * reads and losses.height:
            worst = losses.sort("reads", descending=True, maintain_order=True).row(0, named=True)
            yield (
                f"{name}: only {productive / reads:.0%} of the reads are productive. "
                f"The largest loss is “{worst['fate']}”, with {worst['reads'] / reads:.0%}."
            )
    if "is_shallow" in samples:
        for name, copies in samples.filter("is_shallow").select("sample_id", "copies").rows():
            yield (
                f"{name} is shallow: its depth is {copies:,.0f}, under a tenth of the median sample's. "
                "Its shares rest on little, so do not compare them with those of the others."
            )
