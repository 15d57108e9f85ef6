"""The cheap look at genes and junctions that decides which rows are worth aligning again."""

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import CODES
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.bits import ALL, HIGH, KNOWN, LOW, fill_planes, popcount
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.packed import pack
from clonaire.nomenclature.call_text import first_gene, first_locus
from clonaire.nomenclature.loci import LOCI

_SKIPPED = 6  # Bases at each end of the junction, which nearly all reads share.
_LONGEST_GAP = 36
# A score is the number of equal bases less that of unequal ones, and these.
_SAME_GENE, _OTHER_FAMILY, _GAP = 8, -6, -6
_ENOUGH = 4  # With the same gene and length, a little under half of the bases.
_HOPELESS = -1000  # A bar so low that every usable row passes it.
AT_LEAST = 1000  # So many of the best rows pass, however poor: two indels can hide a likeness.

OUTLINE = record_type(
    core=(np.uint64, (3, 1)),  # Up to 64 bases of the junction.
    length=np.int16,  # 0 where there is no junction, which only an alignment can make up for.
    locus=np.int16,  # -1 where the call does not tell.
    family=np.int16,
    gene=np.int16,
)


def outline(calls: pl.Series, junctions: pl.Series) -> Records:
    """Genes are numbered for this call alone, so all rows that are to be compared must come together."""
    outlines, genes = records(OUTLINE, calls.len()), first_gene(calls).fill_null("")
    names = genes.unique()
    numbers = genes.cast(pl.Enum(names)).to_physical().to_numpy()
    loci = first_locus(names).replace_strict(LOCI, range(len(LOCI)), default=-1)
    families = names.str.replace(r"[-/S].*", "").rank("dense")
    outlines.gene, outlines.family = numbers, families.to_numpy()[numbers]
    outlines.locus = loci.to_numpy()[numbers]
    bases = pack(junctions.str.to_uppercase())
    _fill_cores(CODES[bases.data], bases.offsets, outlines)
    return outlines


@kernel
def _fill_cores(codes: Bytes, offsets: Ints, outlines: Records) -> None:
    for row in range(outlines.size):
        start, end = offsets[row] + _SKIPPED, offsets[row + 1] - _SKIPPED
        outlines[row].length = min(offsets[row + 1] - offsets[row], 1000)
        if start < end:
            fill_planes(codes[start : min(end, start + 64)], outlines[row].core, 0)


def sift(anchor: int, outlines: Records, is_open: Flags) -> Ints:
    """The open rows that might be relatives of one row."""
    rows, scores = np.empty(outlines.size, np.int64), np.empty(outlines.size, np.int16)
    count = _score_rows(outlines, anchor, is_open, rows, scores)
    rows, scores = rows[:count], scores[:count]
    ranked = scores[outlines.length[rows] > 0]
    bar = _HOPELESS if ranked.size <= AT_LEAST else np.partition(ranked, -AT_LEAST)[-AT_LEAST]
    return np.asarray(rows[scores >= min(bar, _ENOUGH)])


@kernel
def _score_rows(outlines: Records, anchor: int, is_open: Flags, rows: Ints, scores: Ints) -> int:
    ours, count = outlines[anchor], 0
    for row in range(outlines.size):
        theirs = outlines[row]
        if not is_open[row] or (ours.locus != theirs.locus and min(ours.locus, theirs.locus) >= 0):
            continue
        if theirs.length == 0 or abs(ours.length - theirs.length) <= _LONGEST_GAP:
            rows[count], scores[count] = row, _score(ours, theirs) if theirs.length else _ENOUGH
            count += 1
    return count


@kernel
def _score(first: Record, second: Record) -> int:
    kinship = _SAME_GENE if first.gene == second.gene else _OTHER_FAMILY * (first.family != second.family)
    long, short = (first, second) if first.length > second.length else (second, first)
    known, differing = _compare(long, short, np.uint64(0))
    best, gap = popcount(known) - 2 * popcount(differing), long.length - short.length
    if not gap:
        return int(kinship + best)
    known_after, differing_after = _compare(long, short, np.uint64(gap))
    for place in range(0, 64, 8):
        after = ALL << np.uint64(place)
        compared = popcount(known & ~after | known_after & after)
        best = max(best, compared - 2 * popcount(differing & ~after | differing_after & after))
    return int(kinship + best + _GAP - gap // 3)


@kernel
def _compare(first: Record, second: Record, shift: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The sites that both know, and those of them that differ."""
    ours, theirs = first.core, second.core
    known = ours[KNOWN, 0] >> shift & theirs[KNOWN, 0]
    return known, known & (ours[HIGH, 0] >> shift ^ theirs[HIGH, 0] | ours[LOW, 0] >> shift ^ theirs[LOW, 0])
