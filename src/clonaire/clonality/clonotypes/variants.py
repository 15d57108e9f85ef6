"""The distinct rearrangements as they were read, with what their genes and qualities say about each."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, GENE_WIDTH, J_SIDE, V_SIDE
from clonaire.clonality.grouping.likelihood.called import match_calls
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import CODES, N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.packed import Packed, pack

KEY = ("locus", "junction", "v_gene", "j_gene")
# Where the junction starts along a V gene, and along a J gene, which is stored mirrored.
EDGES = (ANCHOR, ANCHOR - 3)
GOOD_QUALITY = 30  # From here up, most errors are made before sequencing, and no quality shows them.

_UNSTATED_QUALITY, _PHRED_ZERO = 40, ord("!")
_PROOF = 4  # So many matching bases further in show that a base of the junction is the gene's.
_USUAL_ERRORS, _USUAL_WEIGHT = 1e-3, 300  # The error rate to assume, and how many bases that is worth.
_LEAST_ERRORS = 2e-4
_ALLELIC = 0.1  # A difference in a larger share of a gene's reads is no sequencing error.

# The pairs hold a value for V and one for J.
VARIANT = record_type(
    locus=np.int64,
    copies=np.float64,
    start=np.int64,  # Of its bases and qualities.
    length=np.int64,
    genes=(np.int64, 2),
    alleles=(np.int64, 2),  # In the reference; -1 for a gene that it lacks.
    covered=(np.int64, 2),  # How many bases of the gene its reads show outside the junction.
    untemplated=np.int64,  # The bases that neither V nor J explains.
    unread=np.int64,  # The bases that are N.
)


class Variants(NamedTuple):
    table: Records
    bases: Bytes
    qualities: Floats  # The mean Phred score of each base, over the copies.


def gather_variants(rows: pl.DataFrame, reference: Reference, index: Index) -> tuple[Variants, Ints]:
    """The variants in the order of their KEY, and the variant of each row."""
    rows = rows.with_columns(*match_calls(rows, reference), variant=pl.struct(KEY).rank("dense") - 1)
    distinct = (
        rows.group_by("variant")
        .agg(pl.first(*KEY), pl.min("v", "j"), pl.max("v_covered", "j_covered"), pl.sum("copies"))
        .sort("variant")
    )
    letters, table = pack(distinct["junction"]), records(VARIANT, distinct.height)
    table.locus, table.copies = distinct["locus"].rank("dense").to_numpy(), distinct["copies"].to_numpy()
    table.start, table.length = letters.offsets[:-1], np.diff(letters.offsets)
    table.genes = distinct.select(pl.col("v_gene", "j_gene").rank("dense")).to_numpy()
    table.alleles = distinct["v", "j"].fill_null(-1).to_numpy()
    table.covered = distinct["v_covered", "j_covered"].fill_null(GENE_WIDTH).to_numpy()
    variants = Variants(table, CODES[letters.data], np.zeros(letters.data.size, np.float32))
    of_row, copies = (rows[name].cast(pl.Int64).to_numpy(writable=True) for name in ("variant", "copies"))
    _average_qualities(pack(rows["junction_quality"]), of_row, copies, variants)
    _count_untemplated(variants, (index.v, index.j))
    return variants, of_row


def error_rate(variants: Variants, index: Index) -> float:
    """How often a base of good quality is wrong, judged by the two ends of the junctions, which are known."""
    shape = (2, max(index.v.size, index.j.size), GENE_WIDTH)
    seen, wrong = np.zeros(shape), np.zeros(shape)
    _count_errors(variants, (index.v, index.j), seen, wrong)
    is_error = wrong <= np.maximum(_ALLELIC * seen, 1)
    errors = wrong[is_error].sum() + _USUAL_ERRORS * _USUAL_WEIGHT
    return max(float(errors / (seen[is_error].sum() + _USUAL_WEIGHT)), _LEAST_ERRORS)


@kernel
def _average_qualities(letters: Packed, of_row: Ints, copies: Ints, variants: Variants) -> None:
    for row in range(of_row.size):
        variant, given = (
            variants.table[of_row[row]],
            letters.data[letters.offsets[row] : letters.offsets[row + 1]],
        )
        share = copies[row] / variant.copies
        for at in range(variant.length):
            quality = given[at] - _PHRED_ZERO if given.size == variant.length else _UNSTATED_QUALITY
            variants.qualities[variant.start + at] += share * quality


@kernel
def _inwards(variant: Record, side: int, steps: int) -> int:
    """The place of the base that lies so many steps from one end of the junction."""
    return int(variant.start + (steps if side == V_SIDE else variant.length - 1 - steps))


@kernel
def _matching(bases: Bytes, variant: Record, side: int, gene: Record) -> int:
    """How many bases in a row, from one end of the junction, are the gene's."""
    at, last = 0, min(variant.length, gene.end - EDGES[side])
    while at < last and bases[_inwards(variant, side, at)] == gene.bases[EDGES[side] + at]:
        at += 1
    return at


@kernel
def _count_untemplated(variants: Variants, genes: tuple[Records, Records]) -> None:
    for row in range(variants.table.size):
        variant = variants.table[row]
        left = variant.length
        for side in (V_SIDE, J_SIDE):
            if variant.alleles[side] >= 0:
                left -= _matching(variants.bases, variant, side, genes[side][variant.alleles[side]])
        variant.untemplated = max(left, 0)
        for at in range(variant.length):
            variant.unread += variants.bases[variant.start + at] == N


@kernel
def _count_errors(variants: Variants, genes: tuple[Records, Records], seen: Floats, wrong: Floats) -> None:
    for row in range(variants.table.size):
        variant = variants.table[row]
        for side in (V_SIDE, J_SIDE):
            allele = variant.alleles[side]
            if allele < 0:
                continue
            gene, proven = genes[side][allele], 0
            for at in range(min(variant.length, gene.end - EDGES[side]) - 1, -1, -1):
                place = _inwards(variant, side, at)
                is_right = variants.bases[place] == gene.bases[EDGES[side] + at]
                if proven >= _PROOF and variants.qualities[place] >= GOOD_QUALITY:
                    seen[side, allele, at] += variant.copies
                    wrong[side, allele, at] += variant.copies * (not is_right and variants.bases[place] != N)
                proven = proven + 1 if is_right or proven >= _PROOF else 0
