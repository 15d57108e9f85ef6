"""The clone id of every row of a study, found a subject at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from clonaire.clonality.grouping.clone_ids import number_by_size
from clonaire.clonality.grouping.likelihood.called import from_calls
from clonaire.clonality.grouping.likelihood.method import Evidence, group
from clonaire.clonality.grouping.roles import cell_columns, count_cells, find_roles, pairing
from clonaire.kernels.jit import take_records
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.runtime.shuffle import frame_bytes
from clonaire.study.annotating import Study


def find_clones(study: Study, workers: Workers, *, progress: bool) -> pl.DataFrame:
    """All that stays in memory of each row: `clone_id`, `copies`, `is_bare`, and its role in a cell."""
    labelled, used = [], 0
    for number, subject in enumerate(sorted(study.annotators)):
        if not study.spool.has(step := f"labels-{number}"):
            study.spool.save(step, {"rows": frame_bytes(_label(study, subject, workers, progress))})
        labelled.append(study.spool.frame(step, "rows").with_columns(pl.col("label") + used))
        used += labelled[-1].height
    rows = pl.concat(labelled).sort("row")
    return rows.drop("row", "label").with_columns(number_by_size(rows["label"], rows["copies"]))


class _Evidences:
    """Of one subject's rows, read anew from the spool for each pass."""

    def __init__(self, study: Study, subject: str, rows: pl.DataFrame) -> None:
        self._study, self._parts, self._rows = study, study.parts_of[subject], rows["row"].to_numpy()
        self._bare = rows["is_bare"].arg_true().to_numpy()
        if self._bare.size:  # A call's worth depends on how common it is in the subject as a whole.
            calls = _own_rows(study, subject, ["v_call", "j_call", "junction"], pl.col("key").is_null())
            self._called = from_calls(calls, study.annotators[subject].reference)

    def __iter__(self) -> Iterator[Evidence]:
        for part in self._parts:
            edges = np.array([part.start, part.start + part.height], self._rows.dtype)
            first, last = np.searchsorted(self._rows, edges)
            profiles = take_records(self._study.evidence(part), self._rows[first:last] - part.start)
            if self._bare.size:
                bare = slice(*np.searchsorted(self._bare, np.array([first, last], self._bare.dtype)))
                profiles[self._bare[bare] - first] = self._called[bare]
            yield profiles


def _label(study: Study, subject: str, workers: Workers, progress: bool) -> pl.DataFrame:
    rows = _own_rows(study, subject, ["copies"])
    evidences, pairs = _Evidences(study, subject, rows), None
    if study.has_cells:
        roles = find_roles(_cell_rows(study, subject), evidences)
        rows = rows.with_columns(*roles["role", "stands_for_cell"], count_cells(roles, rows["copies"]))
        pairs = pairing(roles)
    with progress_bar(f"Grouping {subject}", rows.height, shown=progress) as advance:
        annotator, scratch = study.annotators[subject], study.spool.folder
        return rows.with_columns(
            group(evidences, annotator, workers, pairing=pairs, scratch=scratch, advance=advance)
        )


def _own_rows(study: Study, subject: str, columns: list[str], *conditions: pl.Expr) -> pl.DataFrame:
    return pl.concat(
        study.digest(part, ["subject_id", "key", *columns])
        .filter(*conditions, subject_id=subject)
        .select("row", *columns, is_bare=pl.col("key").is_null())
        for part in study.parts_of[subject]
    )


def _cell_rows(study: Study, subject: str) -> pl.DataFrame:
    blank = cell_columns(pl.DataFrame())
    digests = (study.digest(part).filter(subject_id=subject) for part in study.parts_of[subject])
    return pl.concat(
        [blank, *(rows.select(name for name in blank.columns if name in rows) for rows in digests)],
        how="diagonal",
    )
