"""The tables that need only the sizes of lineages: in each sample, between samples and over time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import polars as pl

from clonaire.repertoire.expansion import find_expansion
from clonaire.repertoire.facts import STRATUM
from clonaire.repertoire.overlap import overlap
from clonaire.repertoire.rarefaction import common_depth, diversity_at
from clonaire.repertoire.tally import Stratum, add_up, with_clone_ids
from clonaire.repertoire.timepoints import in_time_order, times_in_names

Sizes: TypeAlias = Mapping[Stratum, pl.DataFrame]  # `clone` and `copies`.


def _schema(texts: Sequence[str], counts: Sequence[str], figures: Sequence[str] = ()) -> dict[str, Any]:
    return (
        dict.fromkeys(texts, pl.String) | dict.fromkeys(counts, pl.Int64) | dict.fromkeys(figures, pl.Float64)
    )


_TIMES, _COPIES = ("subject_id", "locus", "before", "after"), ("copies_before", "copies_after")
_ABUNDANCE = _schema(STRATUM, ["copies", "lineages"])
_DIVERSITY = _schema([*STRATUM, "measure"], ["depth"], ["observed", "estimate", "low", "high"])
_OVERLAP = _schema(
    ["subject_id", "locus", "sample_a", "sample_b"],
    ["lineages_a", "lineages_b", "shared"],
    ["jaccard", "morisita_horn"],
)
_COMPARISONS = _schema(_TIMES, [*_COPIES, "tested", "expanded"], ["dispersion"])
_EXPANSION = _schema(
    [*_TIMES, "clone_id"], _COPIES, ["share_before", "share_after", "fold", "p_value", "q_value"]
)


def spread_tables(sizes: Sizes, depth: int | None, notes: list[str]) -> dict[str, pl.DataFrame]:
    totals = defaultdict(list)
    for (_, _, locus), frame in sizes.items():
        totals[locus].append(int(frame["copies"].sum()))
    depths = {locus: depth or common_depth(each) for locus, each in totals.items()}
    for locus, each in totals.items():
        if shallow := sum(total < depths[locus] for total in each):
            notes.append(
                f"{shallow} of {len(each)} samples have under {depths[locus]:,} grouped copies of {locus}, "
                "and so no estimate of diversity. --depth sets that number."
            )
    abundance, diversity = [], []
    for stratum, frame in sizes.items():
        labels = dict(zip(STRATUM, stratum, strict=True))
        abundance.append((labels, frame.group_by("copies").len("lineages").sort("copies", descending=True)))
        diversity.append((labels, diversity_at(frame["copies"].to_numpy(), depths[stratum[2]])))
    return {"abundance": _stacked(abundance, _ABUNDANCE), "diversity": _stacked(diversity, _DIVERSITY)}


def overlap_table(sizes: Sizes) -> pl.DataFrame:
    parts = [
        ({"subject_id": subject, "locus": locus}, overlap(samples))
        for (subject, locus), samples in _by_subject(sizes).items()
        if len(samples) > 1
    ]
    return _stacked(parts, _OVERLAP)


def expansion_tables(
    sizes: Sizes, totals: pl.DataFrame, names: pl.DataFrame, fdr: float, notes: list[str]
) -> dict[str, pl.DataFrame]:
    """`totals` gives each sample's `timepoint`, and `is_listed` if the user has set its order."""
    comparisons, expansion = [], []
    timed = totals.partition_by("subject_id", "locus", as_dict=True)
    for (subject, locus), samples in _by_subject(sizes).items():
        own = timed.get((subject, locus), totals.clear()).filter(pl.col("sample_id").is_in(list(samples)))
        own = _timed(own)
        order = _time_order(own, notes)
        pooled = {
            time: add_up([samples[name] for name in own.filter(timepoint=time)["sample_id"]])
            for time in order
        }
        for before, after in [*pairwise(order), *((order[0], time) for time in order[2:])]:
            labels = dict(zip(_TIMES, (subject, locus, before, after), strict=True))
            dispersion, tested = find_expansion(pooled[before], pooled[after])
            found = with_clone_ids(tested.filter(pl.col("q_value") <= fdr), names)
            expansion.append((labels, found.sort("p_value", -pl.col("copies_after"), "clone_id")))
            copies = (pooled[before]["copies"].sum(), pooled[after]["copies"].sum())
            figures = dict(zip(_COPIES, copies, strict=True), dispersion=dispersion)
            comparisons.append(
                (labels, pl.DataFrame(figures | {"tested": tested.height, "expanded": found.height}))
            )
    return {"comparisons": _stacked(comparisons, _COMPARISONS), "expansion": _stacked(expansion, _EXPANSION)}


def _timed(samples: pl.DataFrame) -> pl.DataFrame:
    """The samples that have a time point. If none was given one, their names may tell."""
    times = None if samples["timepoint"].count() else times_in_names(samples["sample_id"].to_list())
    return samples.with_columns(timepoint=pl.Series(times)) if times else samples.drop_nulls("timepoint")


def _time_order(samples: pl.DataFrame, notes: list[str]) -> list[str]:
    times = samples["timepoint"].unique(maintain_order=True).to_list()
    if len(times) < 2:
        return []
    order = in_time_order(times) or times * samples["is_listed"].all()
    note = f"The order of the time points {', '.join(sorted(times))} is not plain. List them in --samples."
    if not order and note not in notes:
        notes.append(note)
    return order


def _by_subject(sizes: Sizes) -> dict[tuple[str | None, str], dict[str, pl.DataFrame]]:
    groups: dict[tuple[str | None, str], dict[str, pl.DataFrame]] = defaultdict(dict)
    for (subject, sample, locus), frame in sizes.items():
        groups[subject, locus][sample] = frame
    return groups


def _stacked(
    parts: Sequence[tuple[Mapping[str, str | None], pl.DataFrame]], schema: dict[str, Any]
) -> pl.DataFrame:
    frames = (
        frame.select(
            (pl.lit(labels[name]) if name in labels else pl.col(name)).cast(kind).alias(name)
            for name, kind in schema.items()
        )
        for labels, frame in parts
    )
    return pl.concat([pl.DataFrame(schema=schema), *frames], rechunk=True)
