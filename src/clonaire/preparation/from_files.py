"""Preparing one sample from its files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.files import PathLike, Source
from clonaire.formats.mates import holds_pairs, read_pairs
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.steps import Prepared, prepare_batches
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar


def prepare_sample(
    files: Sequence[tuple[PathLike, PathLike | None]],
    recipe: Recipe,
    workers: Workers,
    *,
    name: str,
    progress: bool = False,
) -> Prepared:
    """One sample from all its (R1, R2) files. An empty sample gives no sequences, and no error."""
    paths = [Path(path).resolve() for pair in files for path in pair if path is not None]
    if repeated := [path for path in paths if paths.count(path) > 1]:
        raise UsageError(f"{repeated[0]} is given twice. Give each R1 and each R2 once.")
    sources = [(Source(r1), None if r2 is None else Source(r2)) for r1, r2 in files]
    if recipe.library.patterns[1] and not all(r2 or holds_pairs(r1) for r1, r2 in sources):
        raise UsageError(f"{name} has no R2, where the UMI should be. Give R2, or a --umi pattern for R1.")
    with progress_bar(f"Preparing {name}", shown=progress) as advance:

        def batches() -> Iterator[pl.DataFrame]:
            for r1, r2 in sources:
                for batch in read_pairs(r1, r2):
                    advance(batch.height)
                    yield batch

        return prepare_batches(batches(), recipe, workers, name)
