"""Which group each sample is in, by a column of a sheet or of the table itself."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.headers import SHEET, find_column, key
from clonaire.formats.row import names

SAMPLE = ("subject_id", "sample_id")


class Labels(NamedTuple):
    """`rows` has `group`, with `subject_id` or `sample_id` or both. It also sets the order of the groups."""

    by: str
    rows: pl.DataFrame


def find_by(columns: Sequence[str], by: str) -> str | None:
    """What `by` means. A run renames a sheet's `day` to `timepoint`, and a name that it needs."""
    ours = {"sample": "sample_id", "subject": "subject_id", "timepoint": "timepoint"}
    renamed = [name for kind, name in ours.items() if key(by) in map(key, SHEET[kind])]
    return find_column(columns, f"original_{by}", by, *renamed)


def read_labels(cells: pl.DataFrame, by: str, source: str) -> Labels:
    """`cells` has the column `by`. A sample whose cell is empty, or NA as R writes it, is in no group."""
    keys = [one for one in SAMPLE if one in cells and cells[one].count()]
    if not keys:
        raise InputError(f"{source} names no sample and no subject. Add a column sample_id or subject_id.")
    rows = pl.DataFrame(
        {one: names(cells[one]) for one in keys}
        | {"group": names(cells[find_by(cells.columns, by) or by]).replace("NA", None)}
    )
    rows = rows.drop_nulls("group").unique(maintain_order=True)
    if (torn := rows.filter(rows.select(keys).is_duplicated())).height:
        first = torn.join(torn.head(1), keys, "semi", nulls_equal=True)
        raise InputError(
            f"{source}: {first[keys[-1]][0]} has two values of {by}, {' and '.join(first['group'][:2])}. "
            "Keep one, or give each group its own sample_id."
        )
    return Labels(by, rows)


def label_samples(totals: pl.DataFrame, labels: Labels, notes: list[str]) -> pl.DataFrame:
    """The `group` of each sample that has one."""
    samples = totals.drop_nulls("locus").select(SAMPLE).unique()
    keys = [one for one in SAMPLE if one in labels.rows and samples[one].count()]
    rows = labels.rows.select(*keys, "group")
    found = (
        rows.join(samples, keys, maintain_order="left")
        if keys
        else samples.clear().with_columns(group=pl.lit(""))
    )
    if left_out := samples.height - found.height:
        notes.append(f"{left_out} of {samples.height} samples have no {labels.by}, and so are in no group.")
    return found
