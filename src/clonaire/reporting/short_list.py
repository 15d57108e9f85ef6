"""What `clonaire pick` would list for a run, with its default weights."""

import polars as pl

from clonaire.discovery.picks import READ, TOP, order_sheet, rank_table, rows_of, samples_in
from clonaire.discovery.ranking import SAMPLE, all_weights, first_and_last
from clonaire.discovery.synthesis import variable_regions
from clonaire.formats.row import typed
from clonaire.store.finished import RunFolder
from clonaire.store.rows import StoredTable

# Ranking holds a little of every row, and a large study of bulk reads is seldom a screen.
_MOST_ROWS, _MOST_ROWS_OF_CELLS = 50_000, 500_000


def short_list(run: RunFolder) -> pl.DataFrame:
    """Empty for a large run, for a CLL work-up, and for rows that kept another tool's calls."""
    rows, samples = run.rows(), run.table("samples")
    if not isinstance(rows, StoredTable) or "cll" in run.record.settings:
        return pl.DataFrame()
    height = samples["sequences"].sum()
    if height > (_MOST_ROWS_OF_CELLS if "cells" in samples else _MOST_ROWS):
        return pl.DataFrame()
    keys = rows.columns([*SAMPLE, "v_probability", "junction"])
    if (
        "v_probability" not in keys
        or (keys["v_probability"].is_null() & keys["junction"].is_not_null()).any()
    ):
        return pl.DataFrame()
    ranking = rank_table(rows.batches(READ), rows.name, first_and_last(samples_in(keys)), all_weights({}))
    lineages = ranking.lineages.head(TOP)
    chosen = rows.rows(pl.int_range(keys.height, eager=True).is_in(rows_of(lineages).implode()))
    references = run.references_of(chosen["subject_id"].to_list())
    return order_sheet(lineages, variable_regions(chosen, chosen.select(map(typed, chosen)), references))
