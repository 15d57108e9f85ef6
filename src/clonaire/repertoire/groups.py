"""How the groups of a study differ. Subjects are the replicates, and a lineage counts once in a sample."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Flags, Floats
from clonaire.repertoire import contrasts
from clonaire.repertoire.contrasts import LEAST_SUBJECTS
from clonaire.repertoire.expansion import q_values
from clonaire.repertoire.subject_values import GROUP_SCHEMAS, LOG_RATIO, MEASURE, subject_values

_LEAST_EXPECTED = 5  # Lineages with a gene, in the typical subject of either group, for it to be tested.
_FAILED = 0.1  # A subject with less of the median depth than this is shown, but not tested.
_LACKING, _PLAINLY_EXPECTED = 0.1, 10  # A subject lacks a gene if it has this share of at least so many.
_WIDEST = 0.94  # Ratios and their intervals end at about a thousandfold.
_MOST_GROUPS = 12  # Of more, only those with enough subjects are compared.


def compare_groups(
    tables: Mapping[str, pl.DataFrame], labels: pl.DataFrame, by: str, notes: list[str]
) -> dict[str, pl.DataFrame]:
    """`labels` gives the `group` of each `subject_id` and `sample_id`, and sets the order of the groups."""
    values = subject_values(tables, labels, notes)
    sizes = dict(values.group_by("group").agg(pl.n_unique("subject_id")).rows())
    names = [name for name in labels["group"].unique(maintain_order=True) if name in sizes]
    if len(names) > _MOST_GROUPS:
        names = [name for name in names if sizes[name] >= LEAST_SUBJECTS]
    parts = list(_compare_pairs(values, names))
    groups = pl.concat(parts) if parts else pl.DataFrame(schema=GROUP_SCHEMAS["groups"])
    if parts:
        p_values, found = groups["p_value"].to_numpy(), np.full(groups.height, np.nan)
        is_tested = ~np.isnan(p_values)
        found[is_tested] = q_values(p_values[is_tested], np.ones(is_tested.sum()))
        groups = groups.select(pl.lit(by).alias("by"), pl.all(), q_value=pl.Series(found, nan_to_null=True))
    if len(sizes) < 2:
        notes.append(f"No groups table. It needs two groups, and {by} names {len(sizes)}.")
    elif not values["subject_id"].count():
        notes.append(f"The groups of {by} were not tested. Give each sample its subject_id.")
    elif not groups["p_value"].count():
        notes.append(
            f"The groups of {by} were not tested. That needs {LEAST_SUBJECTS} subjects in each of two."
        )
    shown = values.select(pl.lit(by).alias("by"), *MEASURE, "group", "subject_id", "value", "lineages")
    return {"groups": groups, "group_values": shown}


def _compare_pairs(values: pl.DataFrame, names: list[str]) -> Iterator[pl.DataFrame]:
    measures = values.select(*MEASURE, "scale", "is_share").unique(maintain_order=True).with_row_index("row")
    subjects = values.select("subject_id").unique(maintain_order=True).with_row_index("column")
    placed = values.join(measures.select(*MEASURE, "row"), MEASURE).join(
        subjects, "subject_id", nulls_equal=True
    )
    grids = {}
    for name in names:
        own = placed.filter(group=name)
        grids[name] = np.full((2, measures.height, subjects.height), np.nan)
        grids[name][:, own["row"].to_numpy(), own["column"].to_numpy()] = (
            own["value", "lineages"].to_numpy().T
        )
    for first, second in combinations(names, 2):
        both, depths = np.stack([grids[first], grids[second]], axis=1)
        figures = _compare(both, depths, measures)
        table = measures.select(*MEASURE, group_a=pl.lit(first), group_b=pl.lit(second))
        yield table.hstack(figures).filter(pl.col("subjects_a") + pl.col("subjects_b") > 0)


def _compare(values: Floats, depths: Floats, measures: pl.DataFrame) -> pl.DataFrame:
    """`values` and `depths` are (group, measure, subject)."""
    is_share, is_given = measures["is_share"].to_numpy(), ~np.isnan(values)
    is_ratio = (measures["scale"] == LOG_RATIO).to_numpy()
    typical = np.nanmedian(np.where(is_given.any(axis=2, keepdims=True), depths, 0), axis=2)
    share = _mean(np.hstack(list(values)), np.hstack(list(is_given)))
    is_common = ~is_share | (share * typical.min(axis=0) >= _LEAST_EXPECTED)
    is_sound = is_given & (depths >= _FAILED * typical[:, :, None])
    # A quarter of a lineage more keeps the root of a small count unbiased.
    scaled = np.where(
        is_ratio[:, None], _relative_roots(values + is_share[:, None] / 4 / depths, is_sound), values
    )
    found = contrasts.contrast(np.where(is_sound & is_common[:, None], scaled, np.nan))

    expected = depths * share[:, None]
    is_lacking = found.is_used & (expected >= _PLAINLY_EXPECTED) & (values < _LACKING * share[:, None])
    is_split = is_share & is_lacking.any(axis=(0, 2))
    is_gene = measures["measure"].str.ends_with("_gene").to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        noise = _mean((1 - share[:, None]) / expected, found.is_used) / found.is_used.sum(axis=2)
    found = contrasts.moderate(found, is_gene & ~is_split, noise.sum(axis=0), room=(1 - share) ** 2)
    margins, p_values = contrasts.margins_and_p_values(found)
    # Where some people lack a gene, a few subjects may fall into two tight groups by luck alone.
    for row in np.flatnonzero(is_gene & is_split & ~(found.is_used[0] & found.is_used[1]).any(axis=1)):
        ranked = contrasts.rank_p_value(*(values[side, row, found.is_used[side, row]] for side in range(2)))
        p_values[row] = np.maximum(p_values[row], ranked)

    is_counted = np.where(np.isnan(p_values)[:, None], is_given, found.is_used)
    (subjects_a, subjects_b), (mean_a, mean_b) = is_counted.sum(axis=2), _mean(values, is_counted)
    effect = np.where(np.isnan(p_values), np.diff(_mean(scaled, is_sound), axis=0)[0], found.effect)
    ends = np.array([effect, effect - margins, effect + margins])
    figures = {
        **{"subjects_a": subjects_a, "subjects_b": subjects_b, "pairs": is_counted.all(axis=0).sum(axis=1)},
        **{"mean_a": mean_a, "mean_b": mean_b, "scale": measures["scale"]},
        **dict(zip(("effect", "low", "high"), np.where(is_ratio, _log_ratios(ends), ends), strict=True)),
        "p_value": p_values,
    }
    return pl.DataFrame(figures, nan_to_null=True)


def _relative_roots(values: Floats, is_in: Flags) -> Floats:
    """Twice the square roots, as multiples of the mean of the two groups' mean roots.

    Small differences are then those of the logarithms, but one subject near zero cannot swamp the others.
    """
    roots = np.sqrt(values.clip(0))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(2 * roots / _mean(roots, is_in).mean(axis=0)[:, None])


def _log_ratios(differences: Floats) -> Floats:
    """The log2 ratios that differences of `_relative_roots` stand for."""
    halves = (differences / 4).clip(-_WIDEST, _WIDEST)
    return np.asarray(2 * np.log2((1 + halves) / (1 - halves)))


def _mean(values: Floats, is_in: Flags) -> Floats:
    """Return the mean over the subjects, or NaN where there are none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=-1, where=is_in) / is_in.sum(axis=-1))
