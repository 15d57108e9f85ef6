"""`trees`: the unmutated ancestor of every lineage in a table, and trees for the largest."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from clonaire.annotation.annotator import Annotator, fit_annotator
from clonaire.annotation.sampling import Subsample
from clonaire.clonality.genealogy.chains import ancestor_table, chain_numbers, content_keys, voters
from clonaire.clonality.genealogy.lineage import genealogy, join_genealogies
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike
from clonaire.formats.genealogies import check_tree_folder, write_tree_folder
from clonaire.formats.reads import clean_sequences
from clonaire.formats.scanning import Scanner
from clonaire.formats.tables import TableLike, table_name, with_needed
from clonaire.formats.values import number_cells, text_cells
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.nomenclature.call_text import first_locus
from clonaire.nomenclature.loci import HEAVY, LIGHT
from clonaire.runtime.executors import Workers, open_workers
from clonaire.runtime.progress import progress_bar

_LABELS = ("clone_id", "cell_id", "v_call", "junction", "subject_id", "sample_id")
_READ = (*_LABELS, "sequence_id", "sequence", "locus", "duplicate_count")
_MOST_TIPS = 5000  # The search takes memory with the square of their number.


@dataclass(frozen=True)
class Trees:
    """The tables that docs/trees.md describes."""

    ancestors: pl.DataFrame
    trees: pl.DataFrame
    nodes: pl.DataFrame
    bases: pl.DataFrame


def trees(
    table: TableLike,
    out: PathLike | None = None,
    *,
    clones: Sequence[str | int] = (),
    largest: int = 100,
    max_tips: int = 1000,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Trees:
    """Ancestors for all lineages and trees for the `largest`, or both for the given `clones` alone.

    A tree is searched for on at most `max_tips` distinct sequences, and the others are attached to it.
    """
    if largest < 0 or not 2 <= max_tips <= _MOST_TIPS:
        raise UsageError(f"Give --largest 0 or more, and --max-tips from 2 to {_MOST_TIPS:,}.")
    if out is not None:
        check_tree_folder(Path(out), force=force, inputs=[table, model])
    reference, default = load_reference(germlines), load_model(model)
    rows = _read_rows(table)
    wanted = [str(clone) for clone in ([clones] if isinstance(clones, str) else clones)]
    if unknown := set(wanted) - set(rows["clone_id"].unique()):
        raise UsageError(f"{table_name(table)} has no clone_id {min(unknown)}. Name one that it has.")
    with open_workers(threads, scheduler) as workers:
        with progress_bar("Learning and inferring ancestors", shown=progress):
            rows = _members(rows)
            annotator = _fit(rows, reference, default, workers)
            rows = rows.filter(pl.col("clone_id").is_in(wanted)) if wanted else rows
            ancestors = _ancestors(rows, annotator, workers)
        if ancestors.is_empty():
            raise InputError(
                f"{table_name(table)} has no lineage with a sequence that reaches from V into J. "
                "Give whole reads with their clone_id, and the --germlines of their species."
            )
        chosen = ancestors.select("clone_id").unique(maintain_order=True).head(len(wanted) or largest)
        lineages = chosen.join(rows, "clone_id", maintain_order="left").partition_by("clone_id")
        found = []
        with progress_bar("Building trees", len(lineages), shown=progress) as advance:
            for one in workers.map(genealogy, lineages, annotator, max_tips):
                found.append(one)
                advance(1)
    tables = {"ancestors": ancestors, **join_genealogies(found)._asdict()}
    if out is not None:
        write_tree_folder(Path(out), tables)
    return Trees(**tables)


def _read_rows(table: TableLike) -> pl.DataFrame:
    scanner, name = Scanner(table), table_name(table)
    frame = with_needed(scanner.columns(_READ), ["sequence_id", "v_call"], name)
    if "sequence" not in frame or text_cells(frame["sequence"]).has_nulls():
        frame = frame.with_columns(*scanner.columns(["sequence_alignment"]))
    if "clone_id" not in frame:
        raise InputError(f"{name} has no column named clone_id. Run `clonaire lineages` on it first.")

    def text(column: str) -> pl.Series:
        return text_cells(frame[column] if column in frame else pl.Series(column, [None] * frame.height))

    sequences = text("sequence").fill_null(text("sequence_alignment"))
    rows = pl.DataFrame([*map(text, _LABELS)])
    ids = frame["sequence_id"].cast(pl.String).fill_null("")
    rows = rows.with_columns(
        sequence_id=ids,
        sequence=clean_sequences(sequences, name),
        locus=first_locus(frame["v_call"]).fill_null(text("locus")),
        copies=number_cells(text("duplicate_count"), name, most=10**12, whole=True).fill_null(1),
    )
    if (is_faulty := (ids.is_duplicated() | (ids == "")) & rows["clone_id"].is_not_null()).any():
        row = is_faulty.arg_true()[0]
        raise InputError(
            f"{name}, row {row + 1}: sequence_id {ids[row]!r} is empty or repeated. Give each row its own."
        )
    return rows.with_columns(
        content_keys(rows["sequence"]),
        _qualified("clone_id", "subject_id"),
        _qualified("cell_id", "sample_id"),
    )


def _qualified(column: str, scope: str) -> pl.Expr:
    """Some tools number the clones of each subject from 1, and samples share barcodes."""
    is_shared = ((pl.col(scope).n_unique().over(column) > 1) & pl.col(column).is_not_null()).any()
    longer = pl.col(scope).fill_null("") + "_" + pl.col(column)
    return pl.when(is_shared).then(longer).otherwise(column).alias(column)


def _fit(rows: pl.DataFrame, reference: Reference, model: Model, workers: Workers) -> Annotator:
    """Learn from one read of each rearrangement, lest a few large lineages become the model."""
    sample, firsts = Subsample(), voters(rows.drop_nulls("sequence")).unique("chain", keep="first")
    sample.add(firsts["sequence"], firsts["key"].to_numpy())
    annotator = fit_annotator(sample.sequences(), reference, model, workers)
    for warning in annotator.warnings:
        logging.getLogger("clonaire").warning(warning)
    return annotator


def _members(rows: pl.DataFrame) -> pl.DataFrame:
    """A cell's light chains join the lineage of its heavy chain, whatever `clone_id` they came with."""
    heavy = (
        rows.filter(pl.col("locus").is_in(HEAVY))
        .drop_nulls(["cell_id", "clone_id"])
        .sort("copies", "key", "clone_id")
    )
    homes = heavy.unique("cell_id", keep="last").select("cell_id", home="clone_id")
    rows = rows.join(homes, "cell_id", "left").with_columns(
        clone_id=pl.coalesce(pl.when(pl.col("locus").is_in(LIGHT)).then("home"), "clone_id")
    )
    rows = rows.drop_nulls("clone_id")
    return rows.with_columns(chain_numbers(rows))


def _ancestors(rows: pl.DataFrame, annotator: Annotator, workers: Workers) -> pl.DataFrame:
    """The lineages with the most rows first."""
    sizes = rows.group_by("chain").agg(pl.first("clone_id"), sequences=pl.len())
    table = sizes.join(ancestor_table(voters(rows), annotator, workers), "chain")
    order = (
        -pl.max("sequences").over("clone_id").cast(pl.Int64),
        pl.col("clone_id").str.len_bytes(),
        "clone_id",
        "chain",
    )
    return table.sort(*order).drop("chain")
