"""Each allele laid on one read where it fits best, and what each base says for it."""

from typing import NamedTuple

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH, GENE_WIDTH
from clonaire.annotation.sides import site_odds
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import Record, Records, kernel
from clonaire.phylo.gtr import Gtr

ABSENT = N + 1  # In place of a base, where an allele does not reach.


class Fit(NamedTuple):
    """Both arrays run along the frame."""

    bases: Bytes
    bits: Floats  # The log2 odds that the allele gave the read's base, against a random base.


def fit_genes(
    segment: str, frame: Record, path: Record, index: Index, gtr: Gtr | None = None
) -> dict[int, Fit]:
    """The V or J alleles of the read's locus, by number. With `gtr`, bases are weighed as IgSCUEAL does."""
    if segment == "V":
        genes, sure_end, locus = index.v, path.v_end, index.v.locus[path.v]
        sites = positions = np.arange(path.v_start, path.d_start)
    else:
        mirror = frame.j_anchor + ANCHOR - 1
        genes, sure_end, locus = index.j, mirror + 1 - path.j_start, frame.locus
        positions = np.arange(path.j_end - 1, path.d_end - 1, -1)
        sites = mirror - positions
    positions, sites = positions[sites < GENE_WIDTH], sites[sites < GENE_WIDTH]
    sure, read, fits = np.count_nonzero(sites < min(sure_end, ANCHOR)), frame.bases[positions], {}
    table = None if gtr is None else _gtr_bits(gtr, frame.mutated)
    for number in np.flatnonzero(genes.locus == locus).tolist():
        bases = genes.bases[number, sites]
        bits = _model_bits(genes, number, sites, read, path.rate) if table is None else table[bases, read]
        kept = sure + int(np.argmax(np.append(0, np.cumsum(bits[sure:]))))  # The rest was trimmed off.
        fits[number] = _laid(positions[:kept], bases[:kept], bits[:kept])
    return fits


def fit_ds(numbers: list[int], frame: Record, path: Record, index: Index) -> dict[int, Fit]:
    """Each on its best stretch between V and J, in the called orientation. The call keeps its diagonal."""
    lanes, positions, fits = index.d[0], np.arange(path.v_end, path.j_start), {}
    for number in numbers:
        entry = number + lanes.alleles * path.d_inverted
        first, last = lanes.starts[entry], lanes.starts[entry + 1] - 1
        shifts = range(first - path.j_start + 1, last - path.v_end)
        options = []
        for shift in [path.d_lane - path.d_start] if number == path.d else shifts:
            at = positions[(first <= positions + shift) & (positions + shift < last)]
            bits = _model_bits(index.d, 0, at + shift, frame.bases[at], path.rate)
            best = _best_stretch(bits)
            options.append(_laid(at[best], lanes.bases[at + shift][best], bits[best]))
        fits[number] = max(options, key=lambda fit: fit.bits.sum())
    return fits


def _best_stretch(bits: Floats) -> slice:
    sums = np.append(0, np.cumsum(bits))
    end = np.argmax(sums - np.minimum.accumulate(sums))
    return slice(np.argmin(sums[: end + 1]), end)


def _laid(positions: Ints, bases: Bytes, bits: Floats) -> Fit:
    fit = Fit(np.full(FRAME_WIDTH, ABSENT, np.uint8), np.zeros(FRAME_WIDTH))
    fit.bases[positions], fit.bits[positions] = np.where(bases == N, ABSENT, bases), bits
    return fit


def _gtr_bits(gtr: Gtr, mutated: float) -> Floats:
    """[germline base, read base], on a branch as long as the read is far from its closest allele."""
    distance = -0.75 * np.log1p(-np.clip(mutated, 1e-3, 0.6) / 0.75)
    return np.pad(np.log2(gtr.transitions(distance) / gtr.frequencies), (0, 1))


def _model_bits(genes: Records, number: int, sites: Ints, read: Bytes, rate: float) -> Floats:
    odds = np.empty(sites.size)
    _fill_odds(genes, number, sites, read, np.float32(rate), odds)
    return np.log2(odds)


@kernel
def _fill_odds(genes: Records, number: int, sites: Ints, read: Bytes, rate: np.float32, odds: Floats) -> None:
    for at in range(sites.size):
        odds[at] = site_odds(genes[number], sites[at], read[at], rate)
