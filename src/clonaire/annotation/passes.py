"""Annotating one batch of reads, from their bases to their rows."""

import polars as pl

from clonaire.annotation.airr_columns import rearrangements
from clonaire.annotation.doubts import mark_doubts
from clonaire.annotation.excerpts import with_excerpts
from clonaire.annotation.locate import locate
from clonaire.annotation.placement.callers import Caller
from clonaire.kernels.jit import Records
from clonaire.kernels.packed import pack


def annotate_batch(
    reads: pl.DataFrame, caller: Caller, summaries: Records | None = None, *, is_lean: bool = False
) -> tuple[pl.DataFrame, Records]:
    """The table, and the frames that the reads were laid in. `summaries` are as in `call_reads`.

    A lean table has nulls in place of the EXCERPTS.
    """
    sequences = pack(reads["sequence"])
    frames = locate(sequences, caller.annotator.index)
    mark_doubts(frames, sequences, reads)
    table = rearrangements(reads, sequences, frames, caller.call(frames, summaries), caller.annotator)
    return table if is_lean else with_excerpts(table), frames
