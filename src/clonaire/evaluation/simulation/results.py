"""What a simulation gives. Rows are spelled out in batches, so files can be larger than memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl


class Batch(NamedTuple):
    reads: pl.DataFrame
    truth: pl.DataFrame


@dataclass(frozen=True)
class Simulation:
    """Simulated reads and their truth, as the frames that docs/simulate.md describes.

    The large frames `reads`, `truth` and `genealogy` are made when they are first used.
    """

    samples: pl.DataFrame
    batches: Callable[[int], Iterator[Batch]]  # Those of the sample in this row of `samples`.
    genealogy_batches: Callable[[], Iterator[pl.DataFrame]] | None = None
    genotypes: pl.DataFrame | None = None
    primers: pl.DataFrame | None = None

    @cached_property
    def reads(self) -> pl.DataFrame:
        return pl.concat(batch.reads for batch in self._all_batches())

    @cached_property
    def truth(self) -> pl.DataFrame:
        return pl.concat(batch.truth for batch in self._all_batches())

    @cached_property
    def genealogy(self) -> pl.DataFrame | None:
        return pl.concat(self.genealogy_batches()) if self.genealogy_batches else None

    def _all_batches(self) -> Iterator[Batch]:
        for sample in range(self.samples.height):
            yield from self.batches(sample)


def numbered(letter: str, numbers: pl.Expr, count: int) -> pl.Expr:
    """Names such as r001 for the numbers below a count, which sort as the numbers do."""
    return letter + (numbers + 1).cast(pl.String).str.zfill(len(str(count)))
