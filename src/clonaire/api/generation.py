"""`generation_probability`: how likely recombination is to make each junction of a table."""

import polars as pl

from clonaire.api.sources import Choices, Germlines, ModelLike, open_table
from clonaire.errors import InputError
from clonaire.formats.tables import TableLike
from clonaire.formats.values import text_cells
from clonaire.model.store import load_model
from clonaire.repertoire.public import Recombining
from clonaire.study.references import count_calls

_NEEDED = ("v_call", "j_call", "junction_aa")


def generation_probability(
    table: TableLike, *, germlines: Germlines = None, model: ModelLike = None
) -> pl.Series:
    """Return, for each row, the chance that a rearrangement of its V and J alleles has its `junction_aa`.

    The chance is null for a row that lacks one of the three, or whose genes are not in the germlines.
    """
    opened = open_table(table)
    rows = opened.rows.columns(_NEEDED)
    if missing := [name for name in _NEEDED if name not in rows]:
        raise InputError(f"{opened.name} has no column named {missing[0]}. `clonaire annotate` adds it.")
    rows = rows.with_columns(text_cells(rows["junction_aa"]).str.to_uppercase())
    learner = Choices.of(germlines, None).learner(opened.run, count_calls(rows["v_call"]), opened.name)
    recombining = Recombining.of(learner.reference, load_model(model or "default"))
    return pl.Series("pgen", recombining.chances(rows, "junction_aa"), nan_to_null=True)
