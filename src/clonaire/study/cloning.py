"""The lineage of every row of a shard, found a subject at a time by any of the methods."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.index import Index
from clonaire.clonality.grouping.clone_ids import number_by_size
from clonaire.clonality.grouping.likelihood.called import from_calls
from clonaire.clonality.grouping.likelihood.method import Pairing, group
from clonaire.clonality.grouping.likelihood.profiles import PROFILE
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.clonality.grouping.methods import ByCalls, group_by_calls, read_columns
from clonaire.clonality.grouping.roles import DECIDING, count_cells, find_roles, pairing
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Records, as_bytes
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import Advance
from clonaire.runtime.shelf import Box, Shelf, read_box, write_box
from clonaire.study.annotating import evidence_box
from clonaire.study.clonotyping import label_t_cells
from clonaire.study.shards import Shard

_IS_T_CELL = pl.col("locus").is_in(T_CELL_LOCI).fill_null(False)


def find_clones(
    shard: Shard,
    method: ByCalls | None,
    annotators: Mapping[str, Annotator],
    workers: Workers,
    advance: Advance,
) -> pl.DataFrame:
    """All that stays in memory of each row: `clone_id`, `copies`, `is_bare`, `is_t_cell` and its role.

    Antibodies go by likelihood unless a method is given, and T cells always into clonotypes. The lineages
    are numbered within the shard.
    """
    if shard.work.has(shard.name("clones")):
        advance(shard.height)
        return shard.work.read(shard.name("clones"))
    labelled, used = [], 0
    for subject in shard.subjects:
        rows, pairs = _weights(shard, subject)
        is_t_cell = rows["is_t_cell"]
        if is_t_cell.all():
            labels = pl.repeat(None, rows.height, dtype=pl.Int64, eager=True).alias("label")
            advance(rows.height)
        elif method:
            labels = group_by_calls(_calls(shard, subject, method), rows["copies"], method, pairs)
            advance(rows.height)
        else:
            annotator = annotators[subject]
            labels = group(
                _shelf(shard, subject, rows, annotator, workers),
                annotator,
                workers,
                pairing=pairs,
                scratch=shard.work.folder,
                advance=advance,
            )
        labels = labels.cast(pl.Int64) + used
        used += rows.height
        if is_t_cell.any():
            labels = labels.fill_null(label_t_cells(shard, subject, rows, annotators.get(subject)) + used + 1)
            used += rows.height
        labelled.append(rows.with_columns(label=labels))
    rows = pl.concat(labelled)
    clones = rows.drop("label").with_columns(number_by_size(rows["label"], rows["copies"]))
    shard.work.write(shard.name("clones"), clones)
    return clones


def _weights(shard: Shard, subject: str) -> tuple[pl.DataFrame, Pairing | None]:
    columns = ["copies", *(DECIDING if shard.has_cells else ["key", "locus"])]
    digests = _digests(shard, subject, columns)
    rows = digests.select("copies", is_bare=pl.col("key").is_null(), is_t_cell=_IS_T_CELL)
    if not shard.has_cells:
        return rows, None
    roles = find_roles(digests)
    return rows.with_columns(*roles["role", "stands_for_cell"], count_cells(roles, rows["copies"])), pairing(
        roles
    )


def _digests(shard: Shard, subject: str, columns: list[str]) -> pl.DataFrame:
    return pl.concat(shard.work.read(f"digests/{part.number}", columns) for part in shard.subjects[subject])


def _calls(shard: Shard, subject: str, method: ByCalls) -> pl.DataFrame:
    frames = [shard.rows(part, read_columns(method)).cast(pl.String) for part in shard.subjects[subject]]
    calls = pl.concat(frames, how="diagonal").with_columns(_digests(shard, subject, ["locus"]))
    return calls.with_columns(pl.when(~_IS_T_CELL).then(pl.col("^v_call$")))


def _shelf(shard: Shard, subject: str, rows: pl.DataFrame, annotator: Annotator, workers: Workers) -> Shelf:
    """The profiles of a subject's rows. Those that come from calls alone are added now.

    A call's worth depends on how common it is in the subject as a whole.
    """
    parts = shard.subjects[subject]
    shelf = Shelf(PROFILE, tuple(evidence_box(part, shard.work) for part in parts))
    if not (bare := rows["is_bare"].arg_true().to_numpy().astype(np.int64)).size:
        return shelf
    calls = _digests(shard, subject, ["v_call", "j_call", "junction"]).filter(rows["is_bare"])
    called, cuts = from_calls(calls, annotator.reference), pairwise(np.searchsorted(bare, shelf.starts))
    called.length[rows["is_t_cell"].to_numpy()[bare]] = 0
    tasks = (
        (box, bare[first:last] - start, called[first:last])
        for box, start, (first, last) in zip(shelf.boxes, shelf.starts, cuts, strict=False)
    )
    return Shelf(PROFILE, tuple(workers.map(_with_called, tasks, annotator.index)))


def _with_called(task: tuple[Box, Ints, Records], index: Index) -> Box:
    box, rows, called = task
    profiles = read_box(box, PROFILE)
    as_bytes(profiles)[rows] = as_bytes(called)
    return write_box(box[0], weigh(profiles, index))
