"""Faults in a run's input that would otherwise show only after the work is done."""

import polars as pl

from clonaire.clonality.grouping.shared_calls import PLACEMENTS
from clonaire.errors import InputError
from clonaire.formats.headers import is_plain
from clonaire.formats.supports import check_supports
from clonaire.study.digest import given_junctions
from clonaire.study.intake import IS_BARE

_REPLACED = (*PLACEMENTS, "d_candidates")  # The statistics read these, and annotating writes them anew.


def check_cells(batch: pl.DataFrame, name: str, first_row: int) -> None:
    for column, dtype in batch.schema.items():
        if not is_plain(dtype):
            raise InputError(f"{name}: {column} is a {dtype}, which text cannot hold. Drop that column.")
    kept = batch.select(
        "^c_candidates$", *(pl.when(IS_BARE).then(column) for column in _REPLACED if column in batch)
    )
    for cells in kept:
        check_supports(cells, name, first_row=first_row)
    if "junction" in batch:
        given_junctions(batch.select(pl.when(IS_BARE).then("junction")), name, first_row)
