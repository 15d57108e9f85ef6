"""Group the rows of an AIRR table into clonal lineages."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Protocol, TypedDict, Unpack

import polars as pl

from clonaire.clonality.genealogy.masks import ancestral_masks, has_our_alignments, with_shared_masks
from clonaire.clonality.grouping.clone_ids import number_by_size, number_clones
from clonaire.clonality.grouping.likelihood.called import check_calls
from clonaire.clonality.grouping.likelihood.method import group
from clonaire.clonality.grouping.likelihood.realigning import realign
from clonaire.clonality.grouping.mobille.distances import Distance
from clonaire.clonality.grouping.mobille.method import Mobille
from clonaire.clonality.grouping.roles import cell_columns, count_cells, find_roles, has_cells, pairing
from clonaire.clonality.grouping.shared_calls import JOINT, PLACEMENTS, SharedCalls, with_mean_placements
from clonaire.clonality.grouping.threshold import Threshold
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.reads import clean_sequences
from clonaire.formats.supports import check_supports
from clonaire.formats.tables import TableLike, read_table, table_format, table_name, write_table
from clonaire.formats.values import number_cells, text_cells
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.nomenclature.call_text import first_allele, first_locus
from clonaire.runtime.executors import Workers, open_workers
from clonaire.runtime.progress import progress_bar


class Method(Protocol):
    """A way to group reads by their calls. The parameters of its constructor are its settings."""

    def columns(self, present: Collection[str]) -> list[str]:
        """The columns that it needs beside `v_call` and `j_call`, in a table that has those present."""

    def group(self, reads: pl.DataFrame) -> pl.Series:
        """A label or a null for each read. No label may span two values of `block`.

        It gets the rows that have V and J calls, at least one, with the integers `block` and `copies` added.
        """


@dataclass(frozen=True)
class Likelihood:
    """The settings of the default method. It aligns the reads anew, and so takes rows without calls too."""

    germlines: PathLike | Reference = "human"
    model: PathLike | Model = "default"


METHODS: dict[str, Callable[..., Method | Likelihood]] = {
    "likelihood": Likelihood,
    "mobille": Mobille,
    "shared-calls": SharedCalls,
    "threshold": Threshold,
}

# What decides the numbers of lineages of equal size.
_CONTENT = ("junction", "junction_aa", "cdr3_aa", "v_call", "j_call")


class Settings(TypedDict, total=False):
    """The settings of all methods. Each takes only its own, and None stands for the default."""

    germlines: PathLike | Reference | None
    model: PathLike | Model | None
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
    method: str = "likelihood",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
    **settings: Unpack[Settings],
) -> pl.DataFrame:
    """The same rows in the same order, with `clone_id`: 1 for the lineage with the most copies, and so on.

    No lineage spans two values of `subject_id` or two loci, except that by likelihood the light chains of
    rows with a `cell_id` are evidence, and take their cell's lineage. Rows that cannot be grouped get a null.
    """
    grouper = _configure(method, settings)
    if out is not None:
        table_format(out)
        check_output(out, force=force, inputs=[table, settings.get("model")])
    frame, name = read_table(table, ["v_call", "j_call"]), table_name(table)
    copies = _copies(frame, name)
    if isinstance(grouper, SharedCalls):
        for column in filter(frame.columns.__contains__, (*PLACEMENTS, JOINT)):
            check_supports(frame[column], name)
    masks = None
    with open_workers(threads, scheduler) as workers:
        if isinstance(grouper, Likelihood):
            labels, copies, masks = _by_likelihood(frame, name, copies, grouper, workers, progress)
            ids = number_by_size(labels, copies)
        else:
            _require(frame, name, grouper.columns(frame.columns), method)
            labels = _by_calls(frame.with_columns(block=_blocks(frame), copies=copies), grouper)
            ids = _clone_ids(frame, labels, copies)
    frame = frame.with_columns(clone_id=ids.cast(pl.String))
    frame = frame.drop((f"clone_{column}" for column in PLACEMENTS), strict=False)  # Of earlier lineages.
    frame = with_shared_masks(frame, masks)
    if isinstance(grouper, SharedCalls):
        frame = with_mean_placements(frame)
    if out is not None:
        write_table(frame, out)
    return frame


def _clone_ids(frame: pl.DataFrame, labels: pl.Series, copies: pl.Series) -> pl.Series:
    """The `clone_id` column for rows that have these labels."""
    content = frame.select(
        _blocks(frame).alias("block"), *(name for name in _CONTENT if name in frame.columns)
    )
    return number_clones(labels, copies, content)


def _by_calls(frame: pl.DataFrame, grouper: Method) -> pl.Series:
    called, labels = _is_called(frame), pl.repeat(None, frame.height, dtype=pl.UInt32, eager=True)
    if called.any():
        labels.scatter(called.arg_true(), grouper.group(frame.filter(called)).rank("dense"))
    return labels


def _by_likelihood(
    frame: pl.DataFrame, name: str, copies: pl.Series, settings: Likelihood, workers: Workers, progress: bool
) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The labels, the copies with each cell counted once, and the masks of ancestors for a table of ours."""
    reference, model = load_reference(settings.germlines), load_model(settings.model)
    if not {"sequence", "sequence_alignment"} & set(frame.columns):
        _require(frame, name, ["junction"], "likelihood")
    sequences = _bases(frame, "sequence", name)
    if sequences.is_null().all():
        sequences = _bases(frame, "sequence_alignment", name)
    rows = frame.select("v_call", "j_call", sequence=sequences, junction=_bases(frame, "junction", name))
    called = rows.filter(_is_called(rows))
    check_calls(called.filter(pl.col("sequence").is_null()), called.height, name, reference)
    labels = pl.repeat(None, rows.height, dtype=pl.Int64, eager=True)
    cells, counted = cell_columns(frame) if has_cells(frame) else None, copies.clone()
    masks = labels.cast(pl.String)
    subjects, used = rows.with_columns(subject=_subjects(frame)).with_row_index(), 0
    with progress_bar("Grouping", 2 * rows.height, shown=progress) as advance:  # Two passes over the rows.
        for (subject,), own in sorted(subjects.partition_by("subject", as_dict=True).items()):
            evidence, annotator = realign(own, reference, model, workers, advance)
            for warning in annotator.warnings:
                logging.getLogger("clonaire").warning(f"{subject}: {warning}" if subject else warning)
            index, pairs = own["index"], None
            if cells is not None:
                roles = find_roles(cells[index], [evidence])
                pairs = pairing(roles)
                counted.scatter(index, count_cells(roles, copies[index]))
            labels.scatter(
                index, used + group([evidence], annotator, workers, pairing=pairs, advance=advance)
            )
            if has_our_alignments(frame):
                masks.scatter(
                    index, ancestral_masks(own.with_columns(clone_id=labels[index]), annotator, workers)
                )
            used += own.height
    return labels, counted, masks


def _bases(frame: pl.DataFrame, column: str, name: str) -> pl.Series:
    if column not in frame.columns:
        return pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    return clean_sequences(text_cells(frame[column]), name)


def _require(frame: pl.DataFrame, name: str, columns: list[str], method: str) -> None:
    if missing := [column for column in columns if column not in frame.columns]:
        raise InputError(
            f"{name} has no column named {' or '.join(missing)}, which --method {method} needs with these "
            "settings. Give a full AIRR table, such as `clonaire annotate` writes."
        )


def _is_called(frame: pl.DataFrame) -> pl.Series:
    return first_allele(frame["v_call"]).is_not_null() & first_allele(frame["j_call"]).is_not_null()


def _configure(method: str, settings: Mapping[str, object]) -> Method | Likelihood:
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
    return keys.with_columns(subject=_subjects(frame)).to_struct().rank("dense")


def _subjects(frame: pl.DataFrame) -> pl.Series:
    if "subject_id" not in frame.columns:
        return pl.repeat("", frame.height, eager=True)
    return frame["subject_id"].cast(pl.String).str.strip_chars().fill_null("")  # NA may well be initials.


def _copies(frame: pl.DataFrame, name: str) -> pl.Series:
    """`duplicate_count`, with 1 where there is none."""
    if "duplicate_count" not in frame.columns:
        return pl.repeat(1, frame.height, dtype=pl.Int64, eager=True)
    return number_cells(frame["duplicate_count"], name, most=10**12, whole=True).fill_null(1)
