"""From the seeds to their relatives, and from those to more distant ones."""

from itertools import count

import numpy as np
import polars as pl

from clonaire.clonality.relatives.scales import StudyScales
from clonaire.clonality.relatives.sieve import sift
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.jit import Records
from clonaire.runtime.executors import Workers

_STEP = 3.5  # Further nats for a step from an intermediate: many are tried, and a wrong step spreads.
_ANCHORS, _ANCHORS_OF_A_SEED = 48, 4  # The intermediates of one round: so many in all, or so many each.


def links(
    anchors: Ints, is_open: Flags, outlines: Records, scales: StudyScales, workers: Workers
) -> pl.DataFrame:
    """Each anchor (`via`) with each open `row` that has the `evidence` to be its relative."""
    sifted = list(workers.map(sift, anchors.tolist(), outlines, is_open))
    firsts, seconds = np.repeat(anchors, [rows.size for rows in sifted]), np.concatenate(sifted)
    found = pl.DataFrame({"via": firsts, "row": seconds}).hstack(scales.weigh(firsts, seconds))
    return found.filter(pl.col("evidence").fill_nan(None) > pl.col("needed"))


def walk(
    direct: pl.DataFrame,
    reads: pl.DataFrame,
    is_open: Flags,
    outlines: Records,
    scales: StudyScales,
    workers: Workers,
) -> pl.DataFrame:
    """Each relative's best link, with its `seed` and its `steps` from it, given the links of the seeds."""
    subjects, is_open = reads["subject"].to_numpy(), is_open.copy()
    found, rounds = direct.with_columns(seed="via"), []
    for steps in count(1):
        found = best_links(found, reads).with_columns(steps=pl.lit(steps, pl.Int64))
        rounds.append(found)
        is_open[found["row"].to_numpy()] = False
        anchors = _intermediates(found.filter(pl.col("evidence") > pl.col("needed") + _STEP), reads)
        if anchors.is_empty():
            break
        is_near = is_open & np.isin(subjects, subjects[anchors["via"].to_numpy()])
        found = links(anchors["via"].to_numpy(writable=True), is_near, outlines, scales, workers)
        is_within = subjects[found["via"].to_numpy()] == subjects[found["row"].to_numpy()]
        found = found.filter(is_within, pl.col("evidence") > pl.col("needed") + _STEP).join(anchors, on="via")
    return pl.concat(rounds)


def best_links(found: pl.DataFrame, reads: pl.DataFrame) -> pl.DataFrame:
    """One link for each row. The anchors' bases break ties, and so the order of rows does not."""
    ties = reads["sequence"].gather(found["via"])
    return found.sort("evidence", pl.lit(ties), "via").unique("row", keep="last")


def _intermediates(found: pl.DataFrame, reads: pl.DataFrame) -> pl.DataFrame:
    """For each seed, hits with distinct junctions, evenly spread from the farthest to the nearest."""
    hits = found.hstack(reads.select("sequence", "junction")[found["row"]])
    hits = hits.sort("evidence", "sequence", "junction").unique(
        ["seed", "junction"], keep="first", maintain_order=True
    )
    each = max(_ANCHORS // max(hits["seed"].n_unique(), 1), _ANCHORS_OF_A_SEED)
    shelf = (pl.int_range(pl.len()) * each // pl.len()).is_first_distinct().over("seed")
    return hits.filter(shelf).select("seed", via="row")
