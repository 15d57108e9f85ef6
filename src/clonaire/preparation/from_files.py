"""Preparing one sample from its files."""

from collections.abc import Iterator, Sequence

import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.mates import Openable, holds_pairs, open_pair, read_pairs
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.protocols import check_min_reads
from clonaire.preparation.steps import Outcome, prepare_batches
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar


def prepare_sample(
    files: Sequence[tuple[Openable, Openable | None]],
    recipe: Recipe,
    workers: Workers,
    *,
    name: str,
    progress: bool = False,
) -> Outcome:
    """One sample from all its (R1, R2) files. An empty sample gives no sequences, and no error."""
    check_min_reads(recipe.library)
    sources = [open_pair(*pair) for pair in files]
    paths = [source.path.resolve() for pair in sources for source in pair if source]
    if repeated := [path for path in paths if paths.count(path) > 1]:
        raise UsageError(f"{repeated[0]} is given twice. Give each R1 and each R2 once.")
    if recipe.library.patterns[1] and not all(r2 or holds_pairs(r1) for r1, r2 in sources):
        raise UsageError(f"{name} has no R2, where the UMI should be. Give R2, or a --umi pattern for R1.")
    with progress_bar(f"Preparing {name}", shown=progress) as advance:

        def batches() -> Iterator[pl.DataFrame]:
            for r1, r2 in sources:
                for batch in read_pairs(r1, r2):
                    advance(batch.height)
                    yield batch

        return prepare_batches(batches(), recipe, workers, name)
