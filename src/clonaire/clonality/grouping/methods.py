"""The methods of grouping by name, and what those that go by calls have in common."""

from collections.abc import Callable, Collection, Mapping
from inspect import signature
from typing import Protocol

import numpy as np
import polars as pl

from clonaire.clonality.grouping.clone_ids import rank_by_content
from clonaire.clonality.grouping.likelihood.method import Pairing
from clonaire.clonality.grouping.mobille.method import Mobille
from clonaire.clonality.grouping.shared_calls import JOINT, PLACEMENTS, SharedCalls
from clonaire.clonality.grouping.threshold import Threshold
from clonaire.errors import UsageError
from clonaire.nomenclature.call_text import first_allele


class ByCalls(Protocol):
    """A way to group reads by their calls. The parameters of its constructor are its settings."""

    def columns(self, present: Collection[str]) -> list[str]:
        """The columns that it needs beside `v_call` and `j_call`, in a table that has those present."""

    def group(self, reads: pl.DataFrame) -> pl.Series:
        """A label or a null for each read. No label may span two values of `block`.

        It gets the rows that have V and J calls, at least one, with the integers `block` and `copies` added.
        """


def _likelihood(germlines: object = None, model: object = None) -> None:
    """The default method aligns the reads anew, and so its settings are those of annotation."""


METHODS: dict[str, Callable[..., ByCalls | None]] = {
    "likelihood": _likelihood,
    "mobille": Mobille,
    "shared-calls": SharedCalls,
    "threshold": Threshold,
}

_CONTENT = ("junction", "junction_aa", "cdr3_aa", "v_call", "j_call")  # It orders lineages of equal size.
_USED_IF_THERE = (*_CONTENT, "j_sequence_alignment", *PLACEMENTS, JOINT)


def configure(method: str, settings: Mapping[str, object]) -> ByCalls | None:
    """Return the method of this name, or None for likelihood. A setting of None stands for its default."""
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given:
        owners = [other for other, build in METHODS.items() if name in signature(build).parameters]
        if method not in owners:
            cure = f"Leave it out, or use --method {' or '.join(owners)}." if owners else "Leave it out."
            raise UsageError(f"--{name.replace('_', '-')} is no setting of --method {method}. {cure}")
    return METHODS[method](**given)


def read_columns(method: ByCalls) -> list[str]:
    """All that the method may look at."""
    return list(dict.fromkeys([*_USED_IF_THERE, *method.columns(_USED_IF_THERE)]))


def group_by_calls(
    rows: pl.DataFrame, copies: pl.Series, method: ByCalls, cells: Pairing | None
) -> pl.Series:
    """Labels for the rows of one subject, which have a `locus`. Light chains follow their cell."""
    if "v_call" not in rows or "j_call" not in rows:
        return pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True)
    rows = rows.with_columns(block=pl.col("locus").fill_null("").rank("dense"), copies=copies)
    is_grouped = first_allele(rows["v_call"]).is_not_null() & first_allele(rows["j_call"]).is_not_null()
    if cells:
        is_grouped &= pl.Series(cells.leaders == np.arange(rows.height))
    labels = pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True)
    if is_grouped.any():
        labels.scatter(is_grouped.arg_true(), method.group(rows.filter(is_grouped)).rank("dense"))
    labels = rank_by_content(labels, rows.select("block", *filter(rows.columns.__contains__, _CONTENT)))
    return labels.gather(pl.Series(cells.leaders).replace(-1, None)) if cells else labels
