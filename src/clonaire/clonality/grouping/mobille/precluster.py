"""Pre-clustering: each CDR3 joins the cluster whose consensus it is most like, or starts one."""

import numpy as np
import polars as pl

from clonaire.clonality.grouping.mobille.residues import LETTER_COUNT, RESIDUE_CODES
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.components import run_bounds
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import pack

_POOL = ("block", "v_gene", "j_gene", "length")


def precluster(clonotypes: pl.DataFrame, identity: float) -> Ints:
    """A label for each clonotype. CDR3s are taken commonest first: those are likeliest to be ancestors."""
    rows = clonotypes.select("cdr3", "copies", "length", pool=pl.struct(_POOL).rank("dense"))
    distinct = rows.group_by("pool", "length", "cdr3").agg(pl.col("copies").sum())
    distinct = distinct.sort("pool", "copies", "cdr3", descending=[False, True, False])
    cdr3s, bounds = pack(distinct["cdr3"]), run_bounds(distinct["pool"].to_numpy())
    letters, labels = RESIDUE_CODES[cdr3s.data], np.arange(distinct.height)
    shared = np.flatnonzero(np.diff(bounds) > 1)
    for start, end in zip(bounds[shared], bounds[shared + 1], strict=True):
        pool = letters[cdr3s.offsets[start] : cdr3s.offsets[end]].reshape(end - start, -1)
        labels[start:end] = start + _cluster_pool(pool, identity)
    labelled = distinct.with_columns(label=labels)
    rows = rows.join(labelled, on=["pool", "cdr3"], how="left", maintain_order="left")
    return rows["label"].to_numpy(writable=True)


def _cluster_pool(cdr3s: Bytes, identity: float) -> Ints:
    count, length = cdr3s.shape
    # Clusters lie along the rows, so that one instruction compares a letter with many of them.
    consensus = np.zeros((length, count), np.uint8)
    votes = np.zeros((count, length, LETTER_COUNT), np.int32)
    labels, matches, latest = np.empty((3, count), np.int32)
    _assign(cdr3s, identity, consensus, votes, matches, latest, labels)
    return labels


@kernel
def _assign(
    cdr3s: Bytes, identity: float, consensus: Bytes, votes: Ints, matches: Ints, latest: Ints, labels: Ints
) -> None:
    count, length = cdr3s.shape
    clusters = 0
    for row in range(count):
        most = _count_matches(cdr3s[row], consensus, matches[:clusters])
        chosen = clusters
        if most / length >= identity:
            for cluster in range(clusters):
                if matches[cluster] == most and (chosen == clusters or latest[cluster] > latest[chosen]):
                    chosen = cluster
        clusters += chosen == clusters
        labels[row], latest[chosen] = chosen, row
        for at in range(length):
            consensus[at, chosen] = count_vote(votes[chosen, at], cdr3s[row, at], consensus[at, chosen])


@kernel
def count_vote(tally: Ints, letter: int, leader: int) -> int:
    """Count one more of a letter, and return the commonest letter now. Ties go to the earlier letter."""
    tally[letter] += 1
    wins = tally[letter] > tally[leader] or (tally[letter] == tally[leader] and letter < leader)
    return letter if wins else leader


@kernel
def _count_matches(cdr3: Bytes, consensus: Bytes, matches: Ints) -> int:
    """Count the positions at which each cluster agrees with a CDR3, and return the highest count."""
    for cluster in range(matches.size):
        matches[cluster] = 0
    for at in range(cdr3.size):
        letter, column = cdr3[at], consensus[at]
        for cluster in range(matches.size):
            matches[cluster] += column[cluster] == letter
    most = 0
    for cluster in range(matches.size):
        most = max(most, matches[cluster])
    return most
