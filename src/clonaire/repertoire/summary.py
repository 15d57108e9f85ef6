"""From a tally to the tables that docs/stats.md describes, and their files."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path

import polars as pl
import polars.selectors as cs

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import STANDARD_STREAM, PathLike, check_output
from clonaire.formats.tables import write_table
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.repertoire import public
from clonaire.repertoire.clonal import expansion_tables, overlap_table, spread_tables
from clonaire.repertoire.exemplars import counted_exemplars
from clonaire.repertoire.facts import STRATUM
from clonaire.repertoire.haplotypes import haplotype_table
from clonaire.repertoire.labels import Labels, label_samples
from clonaire.repertoire.selection import measure_selection
from clonaire.repertoire.subject_values import GROUP_SCHEMAS
from clonaire.repertoire.switching import switching_table
from clonaire.repertoire.tally import ROW_UNITS, Tally, add_up, merge, with_clone_ids
from clonaire.repertoire.usage import unit_tables

_SAMPLE = ["subject_id", "sample_id"]
_ALIGNMENTS = "sequence_alignment and germline_alignment with IMGT's gaps"
_NEEDS = {
    ("usage",): "v_call or j_call",
    ("vj",): "v_call and j_call",
    ("placement",): "v_placement, which `clonaire annotate` adds",
    ("cdr3",): "junction or junction_aa",
    ("mutation", "mutation_levels"): f"{_ALIGNMENTS}, which `clonaire annotate` adds",
    ("abundance", "diversity"): "clone_id, which `clonaire lineages` adds",
    ("overlap",): "lineages in two samples of one subject",
    ("comparisons", "expansion"): "lineages at two time points of one subject",
    ("selection", "lineage_selection"): f"clone_id, and mutations in {_ALIGNMENTS}",
    ("switching",): "clone_id, and two isotypes in the c_call of one subject",
    ("public",): "like junctions, with v_call and j_call, in two subjects",
}


@dataclass(frozen=True)
class Stats:
    """The tables that docs/stats.md and docs/cohorts.md describe.

    A table that could not be made has no rows, and the `notes` say why.
    """

    totals: pl.DataFrame
    usage: pl.DataFrame
    vj: pl.DataFrame
    placement: pl.DataFrame
    cdr3: pl.DataFrame
    mutation: pl.DataFrame
    mutation_levels: pl.DataFrame
    abundance: pl.DataFrame
    diversity: pl.DataFrame
    overlap: pl.DataFrame
    comparisons: pl.DataFrame
    expansion: pl.DataFrame
    selection: pl.DataFrame
    lineage_selection: pl.DataFrame
    switching: pl.DataFrame
    public: pl.DataFrame
    haplotype: pl.DataFrame
    groups: pl.DataFrame
    group_values: pl.DataFrame
    notes: tuple[str, ...]


TABLES = tuple(field.name for field in fields(Stats) if field.name != "notes")


def summarise(
    tally: Tally,
    samples: pl.DataFrame | None = None,
    *,
    depth: int | None = None,
    fdr: float = 0.05,
    by: Labels | None = None,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
) -> Stats:
    """`samples` has `sample_id`, and may have `subject_id` and `timepoint`. It also sets their order.

    `by` names the groups to compare. `germlines` and `model` tell how likely a public junction is by chance.
    """
    tally = tally if tally.waiting is None else merge([tally])
    totals = _totals(tally, samples)
    strata = totals.drop_nulls("locus").select(STRATUM).rows()
    sizes = {one: tally.lineages[one].select("clone", "copies") for one in strata if one in tally.lineages}
    notes: list[str] = []
    places = totals.select(STRATUM).with_row_index("place")
    selection = measure_selection(tally.cohort["variants"])
    by_stratum = {
        "selection": selection.samples,
        "lineage_selection": with_clone_ids(selection.lineages.sort("clone"), tally.names),
        **unit_tables(tally),
        "placement": _mean_supports(tally),
        **spread_tables(sizes, depth, notes),
    }
    tables = {name: _in_order(table, places) for name, table in by_stratum.items()}
    tables["overlap"] = overlap_table(sizes)
    tables |= expansion_tables(sizes, totals, tally.names, fdr, notes)
    exemplars = counted_exemplars(tally.cohort["exemplars"])
    tables["switching"] = switching_table(tally.cohort["classes"])
    tables["haplotype"] = haplotype_table(exemplars, notes)
    tables["public"] = pl.DataFrame(schema=public.SCHEMA)
    if exemplars["subject_id"].drop_nulls().n_unique() > 1:
        recombining = public.Recombining.of(load_reference(germlines), load_model(model))
        tables["public"] = with_clone_ids(public.public_table(exemplars, recombining, notes), tally.names)
    tables |= {name: pl.DataFrame(schema=schema) for name, schema in GROUP_SCHEMAS.items()}
    if by is not None:
        from clonaire.repertoire.groups import compare_groups  # SciPy takes half a second to load.

        tables |= compare_groups({**tables, "totals": totals}, label_samples(totals, by, notes), by.by, notes)
    for names, needs in _NEEDS.items():
        if tables[names[0]].is_empty():
            notes.append(f"No {' or '.join(names)} table. It needs {needs}.")
    return Stats(totals=totals.drop("is_listed"), **tables, notes=tuple(notes))


def check_stats_folder(folder: Path, *, force: bool, inputs: Iterable[object]) -> None:
    if folder == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
        raise UsageError(f"{folder} is not a folder. Name a folder for the tables.")
    for name in TABLES:
        check_output(folder / f"{name}.tsv", force=force, inputs=inputs)


def write_stats(stats: Stats, folder: Path) -> None:
    """Replace any earlier tables. `totals.tsv` goes first and comes last, so it marks a whole set."""
    for name in TABLES:
        (folder / f"{name}.tsv").unlink(missing_ok=True)
    for name in reversed(TABLES):
        table: pl.DataFrame = getattr(stats, name)
        if name == "totals" or (stats.comparisons if name == "expansion" else table).height:
            write_table(table.with_columns(pl.col(pl.Float64).round_sig_figs(8)), folder / f"{name}.tsv")


def _totals(tally: Tally, samples: pl.DataFrame | None) -> pl.DataFrame:
    totals = tally.sums["totals"].cast({pl.Categorical: pl.String})
    times = totals.drop_nulls("timepoint").select(*_SAMPLE, "timepoint").unique().sort(pl.all())
    totals = add_up([totals.drop("timepoint")])
    listed = pl.DataFrame(schema={"sample_id": pl.String}) if samples is None else samples
    keys = ["sample_id", *["subject_id"] * ("subject_id" in listed and not totals["subject_id"].has_nulls())]
    given = pl.col("timepoint") if "timepoint" in listed else pl.lit(None)
    listed = listed.with_columns(given=given).select(pl.col(*keys, "given").cast(pl.String))
    listed = listed.unique(keys, keep="first", maintain_order=True).with_row_index("place")
    times = times.group_by(_SAMPLE).agg(pl.first("timepoint"), is_mixed=pl.len() > 1)
    totals = totals.join(listed, keys, "left").join(times, _SAMPLE, "left", nulls_equal=True)
    if (mixed := totals.filter("is_mixed", pl.col("given").is_null())).height:
        raise InputError(
            f"Sample {mixed['sample_id'].min()!s} has several time points. Give each its own sample_id."
        )
    totals = totals.sort("place", *STRATUM, nulls_last=True)
    lineages = [
        tally.lineages[one].height if one in tally.lineages else 0 if tally.lineages else None
        for one in totals.select(STRATUM).rows()
    ]
    return totals.select(
        *STRATUM,
        pl.coalesce("given", "timepoint").alias("timepoint"),
        *ROW_UNITS,
        lineages=pl.Series(lineages, dtype=pl.Int64),
        is_listed=pl.col("place").is_not_null(),
    )


def _in_order(table: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    table = table.with_columns(cs.by_dtype(pl.Categorical, pl.Enum).cast(pl.String))
    table = table.join(places, STRATUM, nulls_equal=True, maintain_order="left")
    return table.sort("place", maintain_order=True).select(*STRATUM, pl.exclude(*STRATUM, "place"))


def _mean_supports(tally: Tally) -> pl.DataFrame:
    support = pl.col("support") / pl.sum("support").over(*STRATUM, "segment")
    return tally.sums["placement"].with_columns(support).sort("segment", "label")
