"""The stages of `lineages`: a run's grouping, for a table whose rows and columns stay as they are."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import polars as pl

from clonaire.clonality.genealogy.chains import MASK
from clonaire.clonality.genealogy.masks import has_our_alignments
from clonaire.clonality.grouping.methods import ByCalls
from clonaire.clonality.grouping.shared_calls import PLACEMENTS
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.store.fits import Fits
from clonaire.store.rows import Block, blocks, stacked, with_changes
from clonaire.study.exporting import Renumbering
from clonaire.study.grouping import group_table
from clonaire.study.intake import HIDDEN, Study
from clonaire.study.learning import Learner, log_warnings
from clonaire.study.locating import locate_shard
from clonaire.study.numbering import number_lineages
from clonaire.study.shards import map_shards, shards_of

Result = TypeVar("Result")

_OF_EARLIER_LINEAGES = [f"clone_{name}" for name in PLACEMENTS]


def grouped_tables(
    study: Study,
    method: ByCalls | Learner,
    workers: Workers,
    finish: Callable[[pl.DataFrame, bool], Result],
    *,
    progress: bool,
) -> Iterator[Result]:
    """`finish` is applied to the rows with their `clone_id`, in order. A learner stands for likelihood."""
    learner, by_calls = (method, None) if isinstance(method, Learner) else (None, method)
    shards, fits = shards_of(study), Fits(study.work)
    if learner:
        fits.references[learner.reference.name] = learner.reference
        fits.references.update(learner.stored.saved_references() if learner.stored else {})
    is_ours = has_our_alignments(study.work.scan("reads/0").collect_schema())
    with progress_bar("Grouping", 2 * study.height, shown=progress) as advance:  # Two passes over the rows.
        for warnings in map_shards(locate_shard, shards, workers, advance, learner, fits):
            for subject, lines in warnings.items():
                log_warnings(subject, lines)
        map_shards(group_table, shards, workers, advance, by_calls, fits, is_ours)
    renumbering = Renumbering.of(shards, number_lineages(shards)[0])
    yield from workers.map(_finish, blocks(study.parts), renumbering, finish)


def _finish(block: Block, renumbering: Renumbering, finish: Callable[[pl.DataFrame, bool], Result]) -> Result:
    frames = []
    for part, changes in zip(block, renumbering.changes(block), strict=True):
        rows = renumbering.work.read(f"reads/{part.number}").drop(_OF_EARLIER_LINEAGES, strict=False)
        changes = changes.cast({"clone_id": pl.String})
        frames.append(with_changes(rows, changes if MASK in rows else changes.drop(MASK)))
    return finish(stacked(frames, frames[0].drop(HIDDEN, strict=False).schema), block[0].number == 0)
