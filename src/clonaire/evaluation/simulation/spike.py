"""A known lineage hidden among other reads."""

import numpy as np
import polars as pl

from clonaire.errors import UsageError
from clonaire.evaluation.simulation.results import Batch, Simulation, numbered

LINEAGE_SHARE = 0.1


def spike(lineage: pl.DataFrame, background: pl.DataFrame, reads: int | None, seed: int) -> Simulation:
    """Mix and rename all the reads; or so many, of which a tenth, or all it has, are the lineage's."""
    rng = np.random.default_rng(seed)
    members = lineage.height if reads is None else min(lineage.height, int(np.ceil(reads * LINEAGE_SHARE)))
    others = background.height if reads is None else reads - members
    if others > background.height:
        raise UsageError(
            f"The background has {background.height:,} reads, and {others:,} are needed. Ask for fewer reads."
        )
    parts = [
        table.select("sequence", original_id="sequence_id", clone_id=pl.lit(clone, pl.String)).sort(
            "sequence", "original_id"
        )[rng.choice(table.height, count, replace=False)]
        for table, count, clone in ((lineage, members, "spike"), (background, others, None))
    ]
    mixed = pl.concat(parts)[rng.permutation(members + others)]
    mixed = mixed.with_columns(sequence_id=numbered("r", pl.int_range(pl.len()), mixed.height))
    batch = Batch(
        mixed.select("sequence_id", "sequence"), mixed.select("sequence_id", "clone_id", "original_id")
    )
    return Simulation(pl.DataFrame({"sample": ["spike"]}), lambda _: iter([batch]))
