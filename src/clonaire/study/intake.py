"""The first stage: the input is read once, checked, and split into parts of one subject each.

So bad input shows before any work, and no later stage needs to know what kind of file the rows came from.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import polars as pl

from clonaire.formats.ids import UniqueIds, hash_ids
from clonaire.formats.row import filled, regular
from clonaire.kernels.arrays import Words
from clonaire.nomenclature.call_text import first_allele
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.store.rows import ROW, Part, load_parts, save_parts, stacked
from clonaire.study.arrivals import Arrival

IS_BARE = "\tis_bare"  # Whether a row has calls and a junction, but no more sequence than that.
BASES = "\tbases"  # The sequence to align, where the table's own column must stay as it was written.
HIDDEN = (ROW, IS_BARE, BASES)

_MOST_PILED = 64  # Tables of calls that wait to be added up.
Check = Callable[[pl.DataFrame, str, int], None]  # It is given a batch, its input's name and its first row.


@dataclass(frozen=True)
class Study:
    """The input as parts `reads/N` in `work`. The `annotated` rows go to a folder of their own."""

    work: Parts
    annotated: Parts
    parts: list[Part]
    has_cells: bool
    calls: pl.DataFrame  # How many `rows` of each `subject` came with each `v_call`, `j_call` and `is_bare`.

    @cached_property
    def parts_of(self) -> dict[str, list[Part]]:
        """The parts of each subject. The subjects are in the order in which they first come."""
        found = defaultdict(list)
        for part in self.parts:
            found[part.subject].append(part)
        return dict(found)

    @property
    def height(self) -> int:
        return sum(part.height for part in self.parts)


def take_in(
    arrivals: Iterable[Arrival],
    work: Parts,
    annotated: Parts,
    workers: Workers,
    *,
    check: Check | None = None,
    rename: bool = True,
) -> Study:
    """Check the arrivals, and write them to `work` as parts of one subject each.

    With `rename`, repeated ids are made unique. What a stopped run took in whole is not read again.
    """
    if not work.has("calls"):
        intake = _Intake(work)
        for batch in workers.ahead(_checked(arrivals, check)):
            intake.add(*batch, rename=rename)
        if rename:
            intake.rename_repeats()
        save_parts(intake.parts, work)
        work.write("calls", intake.calls())
    calls = work.read("calls")
    return Study(work, annotated, load_parts(work), calls["has_cells"].any(), calls.drop("has_cells"))


def bases_of(reads: pl.DataFrame) -> pl.Series:
    return reads[BASES if BASES in reads else "sequence"]


def _checked(
    arrivals: Iterable[Arrival], check: Check | None
) -> Iterator[tuple[int, str, pl.DataFrame, pl.DataFrame]]:
    for number, (name, subject, batches, has_sequences) in enumerate(arrivals):
        start = 0
        for batch in batches:
            is_bare = _is_bare(batch) if has_sequences else pl.lit(True)
            facts, batch = regular(batch, name, start), batch.with_columns(is_bare.alias(IS_BARE))
            if check:
                check(batch, name, start)
            start += batch.height
            yield number, subject, batch, facts


def _is_bare(batch: pl.DataFrame) -> pl.Expr:
    if "v_call" not in batch or "j_call" not in batch:
        return pl.lit(False)
    junctions = filled(batch, ["junction"])["junction"]
    sequence, junction = (
        one.cast(pl.String).str.len_bytes().fill_null(0) for one in (bases_of(batch), junctions)
    )
    return pl.lit((sequence <= junction) & first_allele(batch["v_call"]).is_not_null())


class _Intake:
    def __init__(self, work: Parts) -> None:
        self._work, self._height, self._batches = work, 0, 0
        self.parts, self._id_hashes, self._calls = list[Part](), list[Words](), list[pl.DataFrame]()

    def add(
        self, number: int, subject: str, batch: pl.DataFrame, facts: pl.DataFrame, *, rename: bool
    ) -> None:
        if rename:
            self._id_hashes.append(hash_ids(batch["sequence_id"]))
            batch = filled(batch, ["original_id"]).cast({"original_id": pl.String})
        batch = batch.with_columns(pl.row_index(ROW) + self._height)
        subjects = facts["subject_id"].fill_null(subject)
        for name, own in _by_subject(batch, subjects) or [(subject, batch)]:
            self.parts.append(Part(len(self.parts), name, number, self._batches, own.height))
            self._work.write(f"reads/{self.parts[-1].number}", own)
        self._note_calls(batch, subjects, has_cells=facts["cell_id"].count() > 0)
        self._height, self._batches = self._height + batch.height, self._batches + 1

    def rename_repeats(self) -> None:
        ids = UniqueIds(self._id_hashes)
        for batch, group in groupby(self.parts, key=lambda part: part.batch):
            if ids.would_rename(self._id_hashes[batch]):
                parts = {f"reads/{part.number}": self._work.read(f"reads/{part.number}") for part in group}
                frames = list(parts.values())
                renamed = ids.rename(stacked(frames, frames[0].schema))
                for name, own in parts.items():
                    self._work.write(name, renamed.filter(pl.col(ROW).is_in(own[ROW].implode())))

    def calls(self) -> pl.DataFrame:
        return _added_up(self._calls)

    def _note_calls(self, batch: pl.DataFrame, subjects: pl.Series, *, has_cells: bool) -> None:
        calls = filled(batch, ["v_call", "j_call"]).select(
            pl.col("v_call", "j_call").cast(pl.String),
            subject=subjects,
            is_bare=IS_BARE,
            has_cells=pl.lit(has_cells),
            rows=pl.lit(1, pl.Int64),
        )
        self._calls.append(_added_up([calls]))
        if len(self._calls) > _MOST_PILED:
            self._calls = [_added_up(self._calls)]


def _added_up(counts: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(counts).group_by(pl.exclude("rows")).sum()


def _by_subject(batch: pl.DataFrame, subjects: pl.Series) -> list[tuple[str, pl.DataFrame]]:
    if subjects.n_unique() == 1:
        return [(subjects[0], batch)]
    groups = batch.with_columns(subjects.alias("\t")).partition_by("\t", as_dict=True, include_key=False)
    return [(name, own) for (name,), own in groups.items()]
