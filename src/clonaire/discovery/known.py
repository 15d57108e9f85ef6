"""The known antibody that each of some chains is most like."""

import numpy as np
import polars as pl

from clonaire.discovery.germline_proteins import CYS, TRP
from clonaire.discovery.schemes import all_positions, number_chains, on_grid
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel

# The CDR3 is a tenth of a chain, but tells the most. It counts as much as all the rest.
_CDR3_SHARE = 0.5
_CLOSEST = pl.Schema(
    {
        "row": pl.UInt32,
        "closest_known": pl.String,
        "known_identity": pl.Float64,
        "known_cdr3_identity": pl.Float64,
    }
)


def closest_known(proteins: pl.Series, loci: pl.Series, known: pl.DataFrame) -> pl.DataFrame:
    """`closest_known` of each protein, with its `known_identity` and `known_cdr3_identity`.

    `known` has the `name` and the IMGT-numbered domain of each chain. Only chains of one locus are compared.
    """
    ours, parts = number_chains(proteins.str.to_uppercase(), loci, "imgt"), [pl.DataFrame(schema=_CLOSEST)]
    for (locus,), chains in ours.group_by("locus"):
        theirs = known.filter(pl.col("locus") == locus)
        if theirs.height:
            closest, shares = _closest(chains, theirs)
            columns = (chains["row"], theirs["name"].gather(closest), *shares.round(3))
            parts.append(pl.DataFrame(dict(zip(_CLOSEST, columns, strict=True)), _CLOSEST))
    rows = pl.DataFrame({"row": pl.int_range(proteins.len(), dtype=pl.UInt32, eager=True)})
    return rows.join(pl.concat(parts), on="row", how="left", maintain_order="left").drop("row")


def _closest(ours: pl.DataFrame, theirs: pl.DataFrame) -> tuple[Ints, Floats]:
    positions = all_positions(
        pl.concat([ours["layout"], theirs["layout"]]).unique().append(pl.Series([str(TRP)]))
    )
    cdr3 = positions.index(str(CYS + 1)), positions.index(str(TRP))
    closest, shares = np.zeros(ours.height, np.int64), np.zeros((2, ours.height))
    grids = [np.ascontiguousarray(on_grid(side, positions)) for side in (ours, theirs)]
    _find_closest(grids[0], grids[1], *cdr3, closest, shares)
    return closest, shares


@kernel
def _find_closest(ours: Bytes, theirs: Bytes, start: int, end: int, closest: Ints, shares: Floats) -> None:
    for row in range(closest.size):
        best = -1.0
        for other in range(theirs.shape[0]):
            equal, both, _ = _compare(ours[row], theirs[other])
            equal_in_cdr3, _, either = _compare(ours[row, start:end], theirs[other, start:end])
            whole, cdr3 = equal / max(both, 1), equal_in_cdr3 / max(either, 1)
            if whole + _CDR3_SHARE * (cdr3 - whole) > best:
                best = whole + _CDR3_SHARE * (cdr3 - whole)
                closest[row], shares[0, row], shares[1, row] = other, whole, cdr3


@kernel
def _compare(first: Bytes, second: Bytes) -> tuple[int, int, int]:
    """The positions at which two chains are equal, those that both have, and those that either has."""
    equal = both = either = np.int16(0)
    for at in range(first.size):
        equal = np.int16(equal + ((first[at] == second[at]) & (first[at] > 0)))
        both = np.int16(both + (min(first[at], second[at]) > 0))
        either = np.int16(either + (max(first[at], second[at]) > 0))
    return int(equal), int(both), int(either)
