"""The D alleles side by side, so that one vector holds a base of each of sixteen.

A block is so many entries of like length, with a row of cells for each base. The entries are the alleles,
and then the inverted alleles. Each locus has blocks of its own, followed by as many for its inverted alleles.
"""

import numpy as np

from clonaire.germlines.reference import MAX_D_LENGTH
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Ints
from clonaire.kernels.jit import Record, Records, record_type, records
from clonaire.kernels.vectors import WIDTH
from clonaire.nomenclature.loci import HEAVY

MAX_LANES = 16_464  # The room for all D alleles laid end to end, each in both directions.
MAX_CELLS = MAX_LANES + 2 * WIDTH * MAX_D_LENGTH * len(HEAVY)

GRID = record_type(
    alleles=np.int64,  # Their number, the inverted not counted,
    blocks=np.int64,  # and that of their blocks.
    bounds=(np.int64, MAX_LANES // WIDTH),  # Block i has the cells from bounds[i] to bounds[i + 1].
    places=(np.int64, MAX_LANES // 2),  # Of each entry: its block times WIDTH, plus its column.
    bases=(np.uint8, MAX_CELLS),
    # The model sets the rest. Cells beyond the end of an allele neither open nor close.
    mutability=(np.float32, MAX_CELLS),
    substitution=(np.float32, (4, MAX_CELLS)),
    # For a D that starts at this base, its prior times the chance of that trim; and that of ending here.
    edges=(np.float32, (2, MAX_CELLS)),
)


def lay_grid(lanes: Record, loci: Records) -> Records:
    """Lay the D alleles out in blocks of similar length, and tell each locus which blocks are its own."""
    grid, sizes = records(GRID, 1), list[int]()
    places = grid.places[0, : 2 * lanes.alleles].reshape(2, -1)
    for locus in loci:
        own = slice(*locus.d_range)
        lengths = _lengths(lanes)[own]
        order = np.argsort(-lengths, kind="stable")
        locus.d_blocks = len(sizes), order[::WIDTH].size
        for oriented in places:
            oriented[own] = WIDTH * len(sizes) + np.argsort(order)
            sizes.extend(WIDTH * lengths[order[::WIDTH]])
    grid.blocks, grid.bounds[0, 1 : len(sizes) + 1] = len(sizes) // 2, np.cumsum(sizes)
    cells, used = cells_of_lanes(grid[0], lanes)
    grid.alleles, grid.bases = lanes.alleles, N
    grid.bases[0, cells] = lanes.bases[used]
    return grid


def cells_of_lanes(grid: Record, lanes: Record) -> tuple[Ints, Ints]:
    """The cell and the lane of every base, entry after entry."""
    lengths = _lengths(lanes)
    entries = np.repeat(np.arange(lengths.size), lengths)
    bases = np.arange(entries.size) - np.searchsorted(entries, entries)
    blocks, columns = np.divmod(grid.places[entries], WIDTH)
    return grid.bounds[blocks] + WIDTH * bases + columns, lanes.starts[entries] + bases


def _lengths(lanes: Record) -> Ints:
    return np.asarray(np.diff(lanes.starts[: 2 * lanes.alleles + 1]) - 1)
