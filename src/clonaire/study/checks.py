"""Faults that would otherwise show only after the work is done."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from clonaire.clonality.grouping.likelihood.called import check_calls
from clonaire.clonality.grouping.shared_calls import PLACEMENTS
from clonaire.errors import InputError
from clonaire.formats.headers import COUNTS, is_plain
from clonaire.germlines.reference import Reference
from clonaire.repertoire.tally import tally
from clonaire.study.intake import IS_BARE, Intake

_KEPT = (*COUNTS, "c_call", "c_candidates")  # The statistics read these, and annotating may leave them.
_REPLACED = (*PLACEMENTS, "d_candidates")


class Checks:
    """Pass every intake through `batches`, then call `finish`."""

    def __init__(self) -> None:
        self._heights = Counter[str]()
        self._bare_calls = defaultdict[str, list[pl.DataFrame]](list)

    def batches(self, intake: Intake) -> Iterator[pl.DataFrame]:
        sources, start = intake.sample.sources, 0
        name = sources[0].source.name if len(sources) == 1 else f"Sample {intake.sample.sample_id}"
        has_tables = any(source.kind != "reads" for source in sources)
        for batch in intake.batches():
            if has_tables or any(column in batch for column in COUNTS):
                _check_cells(batch, name, start)
            self._note_calls(batch)
            start += batch.height
            yield batch

    def finish(self, reference: Reference) -> None:
        for subject, calls in self._bare_calls.items():
            check_calls(pl.concat(calls), self._heights[subject], f"Subject {subject}", reference)

    def _note_calls(self, batch: pl.DataFrame) -> None:
        self._heights.update(dict(batch["subject_id"].value_counts().rows()))
        if batch[IS_BARE].any():
            bare = batch.filter(IS_BARE).select("subject_id", "v_call", "j_call").cast(pl.String)
            for (subject,), calls in bare.partition_by("subject_id", as_dict=True).items():
                self._bare_calls[subject].append(calls)


def _check_cells(batch: pl.DataFrame, name: str, first_row: int) -> None:
    for column, dtype in batch.schema.items():
        if not is_plain(dtype):
            raise InputError(f"{name}: {column} is a {dtype}, which text cannot hold. Drop that column.")
    counted = batch.select(
        "sequence_id",
        *(column for column in _KEPT if column in batch),
        *(pl.when(IS_BARE).then(column) for column in _REPLACED if column in batch),
    )
    tally(counted, name=name, first_row=first_row)
