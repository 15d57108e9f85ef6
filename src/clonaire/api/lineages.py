"""Group the rows of an AIRR table into clonal lineages."""

from collections.abc import Callable, Collection, Mapping
from inspect import signature
from typing import Protocol, TypedDict, Unpack

import polars as pl

from clonaire.errors import InputError, UsageError
from clonaire.formats.calls import first_allele, first_locus
from clonaire.formats.cells import number_cells, text_cells
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.tables import TableLike, read_table, table_format, table_name, write_table
from clonaire.grouping.components import number_clones
from clonaire.grouping.mobille.distances import Distance
from clonaire.grouping.mobille.method import Mobille
from clonaire.grouping.threshold import Threshold


class Method(Protocol):
    """A way to group reads. The parameters of its constructor are its settings."""

    def columns(self, present: Collection[str]) -> list[str]:
        """The columns that it needs beside `v_call` and `j_call`, in a table that has those present."""

    def group(self, reads: pl.DataFrame) -> pl.Series:
        """A label or a null for each read. No label may span two values of `block`.

        It gets the rows that have V and J calls, at least one, with the integers `block` and `copies` added.
        """


METHODS: dict[str, Callable[..., Method]] = {"mobille": Mobille, "threshold": Threshold}

# What decides the numbers of lineages of equal size.
_CONTENT = ("block", "junction", "junction_aa", "cdr3_aa", "v_call", "j_call")


class Settings(TypedDict, total=False):
    """The settings of all methods. Each takes only its own, and None stands for the default."""

    threshold: float | None
    identity: float | None
    min_copies: int | None
    v_distance: Distance | None
    cdr3_distance: Distance | None
    j_distance: Distance | None
    weights: tuple[float, float, float] | None
    refine: bool | None
    merge_singletons: bool | None
    uniformity_tolerance: float | None


def lineages(
    table: TableLike,
    out: PathLike | None = None,
    *,
    method: str = "mobille",
    force: bool = False,
    **settings: Unpack[Settings],
) -> pl.DataFrame:
    """The same rows in the same order, with `clone_id`: 1 for the lineage with the most copies, and so on.

    No lineage spans two values of `subject_id` or two loci. Rows that cannot be grouped get a null.
    """
    grouper = _configure(method, settings)
    if out is not None:
        table_format(out)
        check_output(out, force=force, inputs=[table])
    frame, name = read_table(table, ["v_call", "j_call"]), table_name(table)
    if missing := [column for column in grouper.columns(frame.columns) if column not in frame.columns]:
        raise InputError(
            f"{name} has no column named {' or '.join(missing)}, which --method {method} needs with these "
            "settings. Give a full AIRR table, such as `clonaire annotate` writes."
        )
    frame = frame.with_columns(clone_id=clone_ids(frame, grouper, name))
    if out is not None:
        write_table(frame, out)
    return frame


def clone_ids(frame: pl.DataFrame, grouper: Method, name: str) -> pl.Series:
    """The `clone_id` column for a frame, which messages call `name`."""
    called = first_allele(frame["v_call"]).is_not_null() & first_allele(frame["j_call"]).is_not_null()
    ids = pl.repeat(None, frame.height, dtype=pl.UInt32, eager=True)
    if called.any():
        reads = frame.with_columns(block=_blocks(frame), copies=_copies(frame, name)).filter(called)
        content = reads.select(column for column in _CONTENT if column in reads.columns)
        ids.scatter(called.arg_true(), number_clones(grouper.group(reads), reads["copies"], content))
    return ids.cast(pl.String)


def _configure(method: str, settings: Mapping[str, object]) -> Method:
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    given = {name: value for name, value in settings.items() if value is not None}
    for name in given:
        owners = [other for other, build in METHODS.items() if name in signature(build).parameters]
        if method not in owners:
            cure = f"Leave it out, or use --method {' or '.join(owners)}." if owners else "Leave it out."
            raise UsageError(f"--{name.replace('_', '-')} is no setting of --method {method}. {cure}")
    return METHODS[method](**given)


def _blocks(frame: pl.DataFrame) -> pl.Series:
    """A number for each subject and locus. The V gene's name tells the locus where the table does not."""
    keys = pl.DataFrame({"locus": first_locus(frame["v_call"])})
    if "locus" in frame.columns:
        keys = keys.select(locus=pl.coalesce(text_cells(frame["locus"]).str.to_uppercase(), "locus"))
    if "subject_id" in frame.columns:
        # A subject may well have the initials NA.
        keys = keys.with_columns(frame["subject_id"].cast(pl.String).str.strip_chars().fill_null(""))
    return keys.to_struct().rank("dense")


def _copies(frame: pl.DataFrame, name: str) -> pl.Expr:
    """`duplicate_count`, with 1 where there is none."""
    if "duplicate_count" not in frame.columns:
        return pl.lit(1, pl.Int64)
    return pl.lit(number_cells(frame["duplicate_count"], name, most=10**12, whole=True).fill_null(1))
