"""Shards: a large subject, or several small ones. No lineage spans two, so they are worked apart."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import polars as pl

from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.progress import Advance
from clonaire.store.rows import ROW, Part, scan_rows, schema_of_rows
from clonaire.study.intake import Study

Result = TypeVar("Result")

_ROWS, _SUBJECTS = 1 << 15, 16  # Small subjects share a shard up to these. Each one's model takes 6 MB.
_MOST_IN_ONE_TASK = 1 << 18  # A shard with more rows than this is shared out among the workers.


@dataclass(frozen=True)
class Shard:
    """The subjects that are worked together. Their rows are numbered from 0, subject after subject."""

    number: int
    subjects: dict[str, list[Part]]
    work: Parts
    annotated: Parts
    has_cells: bool  # Whether any subject of the study has cells.

    @cached_property
    def parts(self) -> list[Part]:
        return [part for own in self.subjects.values() for part in own]

    @cached_property
    def starts(self) -> dict[Part, int]:
        return dict(
            zip(self.parts, accumulate((part.height for part in self.parts), initial=0), strict=False)
        )

    @property
    def height(self) -> int:
        return sum(part.height for part in self.parts)

    @property
    def changes(self) -> Parts:
        """Where `changes/N` wait. They are mostly null, which costs nothing in Parquet alone."""
        return Parts(self.work.folder, "lz4")

    def name(self, result: str) -> str:
        """The name in `work` of one of its results."""
        return f"shards/{self.number}/{result}"

    def rows(self, part: Part, columns: list[str]) -> pl.DataFrame:
        """Some columns of the annotated rows, or else of the table as it came."""
        return scan_rows(*self._home(part), [ROW, *columns]).collect()

    def schema(self, part: Part) -> pl.Schema:
        """Return the types of all the columns that `rows` can give."""
        return schema_of_rows(*self._home(part))

    def _home(self, part: Part) -> tuple[Parts, str]:
        name = f"rows/{part.number}"
        return (self.annotated, name) if self.annotated.has(name) else (self.work, f"reads/{part.number}")

    def digest(self, part: Part, columns: list[str] | None = None) -> pl.DataFrame:
        return self.work.read(f"digests/{part.number}", columns).with_row_index("row", self.starts[part])


def shards_of(study: Study) -> list[Shard]:
    """The subjects go by name, which settles the order of lineages of equal size."""
    groups, rows = list[dict[str, list[Part]]](), 0
    for subject, parts in sorted(study.parts_of.items()):
        height = sum(part.height for part in parts)
        if not groups or rows + height > _ROWS or len(groups[-1]) == _SUBJECTS:
            groups.append({})
            rows = 0
        groups[-1][subject] = parts
        rows += height
    return [
        Shard(number, own, study.work, study.annotated, study.has_cells) for number, own in enumerate(groups)
    ]


def map_shards(
    stage: Callable[..., Result], shards: list[Shard], workers: Workers, advance: Advance, *shared: Any
) -> list[Result]:
    """`stage(shard, workers, advance, *shared)` for each shard, in order.

    Where there are enough shards to keep the workers busy, each is one task. A larger one is worked from
    here, and shares out its own parts.
    """
    most = min(sum(shard.height for shard in shards) // workers.count, _MOST_IN_ONE_TASK)
    whole = [shard for shard in shards if shard.height <= most and workers.count > 1]

    def results() -> Iterator[tuple[int, Result]]:
        for shard, result in zip(whole, workers.map(_alone, whole, stage, shared), strict=True):
            advance(shard.height)
            yield shard.number, result

    found = dict(results())
    return [
        found[shard.number] if shard.number in found else stage(shard, workers, advance, *shared)
        for shard in shards
    ]


def _alone(shard: Shard, stage: Callable[..., Result], shared: tuple[Any, ...]) -> Result:
    return stage(shard, Workers(1), lambda rows: None, *shared)
