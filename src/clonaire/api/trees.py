"""`trees`: the unmutated ancestor of every lineage in a table, and trees for the largest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.doubts import sure_sequences
from clonaire.api.sources import Choices, Germlines, ModelLike, Table, files_of, open_table, temporary_store
from clonaire.clonality.genealogy.chains import ancestor_table, chain_numbers, content_keys, voters
from clonaire.clonality.genealogy.lineage import genealogy, join_genealogies
from clonaire.clonality.grouping.roles import find_roles
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike
from clonaire.formats.flags import CONTAMINATION, FLAGS, flagged
from clonaire.formats.genealogies import check_tree_folder, write_tree_folder
from clonaire.formats.reads import clean_sequences
from clonaire.formats.row import SOURCES, filled, regular
from clonaire.formats.tables import TableLike, with_needed
from clonaire.formats.values import text_cells
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.runtime.executors import open_workers
from clonaire.runtime.progress import progress_bar
from clonaire.study.digest import tree_sequences
from clonaire.study.learning import subsample_rows
from clonaire.study.references import count_calls

_LABELS = ("clone_id", "v_call", "junction")
_READ = tuple(dict.fromkeys([*SOURCES, *_LABELS, "sequence_id", "sequence", "quality", FLAGS]))
_MODELS_HELD = 32  # Each takes 6 MB. Any other is learned again when it is needed.
_MOST_TIPS = 5000  # The search takes memory with the square of their number.


@dataclass(frozen=True)
class Trees:
    """Ancestors and trees, as the four tables that docs/trees.md describes."""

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
    germlines: Germlines = None,
    model: ModelLike = None,
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Trees:
    """Infer the unmutated ancestor of every lineage, and build trees for the `largest` ones.

    If you name `clones`, only those get an ancestor and a tree. A tree is built on at most `max_tips`
    distinct sequences, and the others are then attached to it. `out` is a folder for the files.
    """
    if largest < 0 or not 2 <= max_tips <= _MOST_TIPS:
        raise UsageError(f"Give --largest 0 or more, and --max-tips from 2 to {_MOST_TIPS:,}.")
    if out is not None:
        check_tree_folder(Path(out), force=force, inputs=files_of(table, model))
    choices, opened = Choices.of(germlines, model), open_table(table)
    rows, name = _read_rows(opened), opened.name
    learner = choices.learner(opened.run, count_calls(rows["v_call"]), name)
    wanted = [str(clone) for clone in ([clones] if isinstance(clones, str) else clones)]
    if unknown := set(wanted) - set(rows["clone_id"].unique()):
        raise UsageError(f"{name} has no clone_id {min(unknown)}. Name one that it has.")
    members = _members(rows)
    members = members.filter(pl.col("clone_id").is_in(wanted)) if wanted else members
    with open_workers(threads, scheduler) as workers, temporary_store(out, workers):

        @lru_cache(_MODELS_HELD)
        def annotator(subject: str) -> Annotator:
            return learner.annotator(
                subject,
                lambda: subsample_rows(rows.filter(subject_id=subject).with_columns(sequence="learned_from")),
                workers,
            )

        with progress_bar("Learning and inferring ancestors", shown=progress):
            subjects = members.partition_by("subject_id", as_dict=True)
            inferred = [
                ancestor_table(voters(own), annotator(one), workers) for (one,), own in subjects.items()
            ]
        if not any(part.height for part in inferred):
            raise InputError(
                f"{name} has no lineage with a sequence that reaches from V into J. "
                "Give whole antibody reads with their clone_id, and the --germlines of their species. "
                "T cells do not hypermutate, and so have no trees."
            )
        ancestors, found = _largest_first(pl.concat(inferred), members), {}
        chosen = ancestors.select("clone_id").unique(maintain_order=True).head(len(wanted) or largest)
        with progress_bar("Building trees", chosen.height, shown=progress) as advance:
            for (subject,), own in (
                members.join(chosen, "clone_id", "semi").partition_by("subject_id", as_dict=True).items()
            ):
                lineages = own.partition_by("clone_id")
                for lineage, one in zip(
                    lineages, workers.map(genealogy, lineages, annotator(subject), max_tips), strict=True
                ):
                    found[lineage["clone_id"][0]] = one
                    advance(1)
    tables = {"ancestors": ancestors, **join_genealogies(map(found.get, chosen["clone_id"]))._asdict()}
    if out is not None:
        write_tree_folder(Path(out), tables)
    return Trees(**tables)


def _read_rows(table: Table) -> pl.DataFrame:
    name = table.name
    frame = with_needed(table.rows.columns(_READ), ["sequence_id", "v_call"], name)
    if "sequence" not in frame or text_cells(frame["sequence"]).has_nulls():
        frame = frame.with_columns(*table.rows.columns(["sequence_alignment"]))
    if "clone_id" not in frame:
        raise InputError(f"{name} has no column named clone_id. Run `clonaire lineages` on it first.")
    frame, ids = (
        filled(frame, [*_LABELS, "sequence", "sequence_alignment"]),
        frame["sequence_id"].fill_null(""),
    )
    sequences = text_cells(frame["sequence"]).fill_null(text_cells(frame["sequence_alignment"]))
    rows = regular(frame, name).with_columns(
        *(text_cells(frame[column]) for column in _LABELS),
        pl.col("subject_id").fill_null(""),
        sequence_id=ids,
        has_leaked=flagged(frame, CONTAMINATION),
        sequence=clean_sequences(sequences, name),
    )
    if (is_faulty := (ids.is_duplicated() | (ids == "")) & rows["clone_id"].is_not_null()).any():
        row = is_faulty.arg_true()[0]
        raise InputError(
            f"{name}, row {row + 1}: sequence_id {ids[row]!r} is empty or repeated. Give each row its own."
        )
    return rows.with_columns(
        content_keys(rows["sequence"]),
        tree_sequences(reads := frame.with_columns(rows["sequence"])),
        sure_sequences(reads).alias("learned_from"),
        _qualified("clone_id", "subject_id"),
        _qualified("cell_id", "sample_id"),
    )


def _qualified(column: str, scope: str) -> pl.Expr:
    """Some tools number the clones of each subject from 1, and samples share barcodes."""
    is_shared = ((pl.col(scope).n_unique().over(column) > 1) & pl.col(column).is_not_null()).any()
    longer = pl.col(scope).fill_null("") + "_" + pl.col(column)
    return pl.when(is_shared).then(longer).otherwise(column).alias(column)


def _members(rows: pl.DataFrame) -> pl.DataFrame:
    """A cell's light chains join the lineage of its best heavy chain, whatever `clone_id` they came with."""
    if rows["cell_id"].count():
        has_bases = pl.col("junction" if rows["junction"].count() else "sequence").is_not_null()
        roles = find_roles(
            rows.with_columns(is_usable=pl.col("locus").is_not_null() & has_bases & ~pl.col("has_leaked"))
        )
        homes = rows["clone_id"].gather(roles["leader"])
        rows = rows.with_columns(roles["role"], clone_id=pl.coalesce(homes, "clone_id"))
    rows = rows.drop_nulls("clone_id").remove(pl.col("locus").is_in(T_CELL_LOCI))  # T cells do not mutate.
    return rows.with_columns(chain_numbers(rows))


def _largest_first(ancestors: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    table = members.group_by("chain").agg(pl.first("clone_id"), sequences=pl.len()).join(ancestors, "chain")
    order = (
        -pl.max("sequences").over("clone_id").cast(pl.Int64),
        pl.col("clone_id").str.len_bytes(),
        "clone_id",
        "chain",
    )
    return table.sort(*order).drop("chain")
