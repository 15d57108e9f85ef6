"""Plain measures of a hit: how like the seed it is, and how far from its germline."""

import numpy as np
import polars as pl

from clonaire.annotation.frames import count_differences, paired_range
from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.genealogy.lone import residues
from clonaire.clonality.grouping.likelihood.gaps import ALIGNMENT, align_junctions
from clonaire.clonality.grouping.likelihood.profiles import V_WORDS, base_at, differences
from clonaire.clonality.relatives.scales import StudyScales
from clonaire.kernels.align import UNPAIRED, Scoring, align_in_band
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.bits import KNOWN, popcount
from clonaire.kernels.jit import Record, Records, kernel, record_type, records
from clonaire.kernels.packed import pack
from clonaire.nomenclature.call_text import genes

_BAND = 18  # The CDRs of two V genes differ in length by no more.
_SCRATCH = record_type(
    bases=(np.uint8, (2, ANCHOR)),
    pairs=(np.int32, ANCHOR),
    cells=(np.int16, (ANCHOR + 2) * (2 * _BAND + 2)),
)


def identity_and_divergence(seeds: Ints, rows: Ints, scales: StudyScales) -> list[pl.Series]:
    """Identity to the seed over V, the junction and the start of FWR4; divergence of V from its allele."""
    shares, scratch = np.empty((2, rows.size)), (records(_SCRATCH, 1), records(ALIGNMENT, 1))
    for own, places in scales.by_subject(rows):
        pairs, found = (
            (own.places(seeds[places]), own.places(rows[places])),
            np.full((2, places.size), np.nan),
        )
        _measure(own.profiles, *pairs, own.background.alleles, scratch, found)
        shares[:, places] = found
    names = ("seed_identity", "germline_divergence")
    return [pl.Series(name, share).round(4).fill_nan(None) for name, share in zip(names, shares, strict=True)]


@kernel
def _measure(
    profiles: Records,
    seeds: Ints,
    rows: Ints,
    alleles: Records,
    scratch: tuple[Records, Records],
    shares: Floats,
) -> None:
    junctions = scratch[1][0]
    for pair in range(rows.size):
        seed, hit = profiles[seeds[pair]], profiles[rows[pair]]
        if not hit.length:
            continue
        sites, differing = _align_v(seed, hit, scratch[0][0])
        align_junctions(seed, hit, (differing + 1) / (sites + 10), junctions)
        unequal, known = count_differences(
            junctions.bases[0][: seed.length], junctions.facing[0][: seed.length]
        )
        shares[0, pair] = (sites - differing + known - unequal) / (
            sites + known + abs(seed.length - hit.length)
        )
        sites = differing = 0
        for word in range(V_WORDS):
            sites += popcount(hit.planes[KNOWN, word] & alleles[hit.v].planes[KNOWN, word])
            differing += popcount(differences(hit, alleles[hit.v], word))
        shares[1, pair] = differing / sites if sites else np.nan


@kernel
def _align_v(seed: Record, hit: Record, scratch: Record) -> tuple[int, int]:
    """The columns and the differences, gaps included. Genes of unequal length do not share a frame."""
    ours, theirs, pairs = scratch.bases[0], scratch.bases[1], scratch.pairs[:]
    for site in range(ANCHOR):
        ours[site], theirs[site] = base_at(seed, site), base_at(hit, site)
    align_in_band(ours, theirs, -_BAND, 2 * _BAND + 1, Scoring(2, 3, 13, 1, 30), scratch.cells[:], pairs)
    start, end = paired_range(pairs)
    sites = differing = 0
    shift = pairs[start] - start if start < end else 0
    for site in range(ANCHOR):
        if start <= site < end:
            if pairs[site] == UNPAIRED:
                continue
            gap, shift = abs(pairs[site] - site - shift), pairs[site] - site
            sites, differing = sites + gap, differing + gap
        if 0 <= site + shift < ANCHOR and ours[site] != N and theirs[site + shift] != N:
            sites, differing = sites + 1, differing + (ours[site] != theirs[site + shift])
    return sites, differing


def junction_residues(reads: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """A seed that came as a protein has its own `junction_aa`, since its bases are partly unknown."""
    translated = residues(reads["junction"].gather(rows))
    return reads["junction_aa"].gather(rows).fill_null(translated) if "junction_aa" in reads else translated


def cdr3_identity(reads: pl.DataFrame, *pairs: pl.Series) -> pl.Series:
    """The share of equal residues in the CDR3s of each pair of rows; null unless their lengths agree."""
    firsts, seconds = (reads["junction"].gather(side).str.len_bytes() for side in pairs)
    rows = ((firsts == seconds) & (firsts >= 9)).fill_null(False).arg_true()
    ours, theirs = (
        pack(junction_residues(reads, side.gather(rows)).str.slice(1).str.head(-1)) for side in pairs
    )
    equal = np.append(0, np.cumsum((ours.data == theirs.data) & (ours.data != ord("X"))))
    shares = pl.repeat(None, firsts.len(), dtype=pl.Float64, eager=True).alias("cdr3_identity")
    return shares.scatter(rows, (np.diff(equal[ours.offsets]) / np.diff(ours.offsets)).round(4))


def lookalikes(reads: pl.DataFrame, seeds: int, least: float) -> pl.DataFrame:
    """Each of the first rows (`via`) with each later `row` of its V gene whose CDR3 is so alike."""
    keyed = pl.DataFrame({"gene": genes(reads["v_call"]), "size": reads["junction"].str.len_bytes()})
    keyed = keyed.with_columns(row=pl.int_range(pl.len())).explode("gene")
    is_seed = pl.col("row") < seeds
    pairs = keyed.filter(is_seed).rename({"row": "via"}).join(keyed.filter(~is_seed), on=["gene", "size"])
    pairs = pairs.select("via", "row").unique()
    return pairs.filter(cdr3_identity(reads, *pairs) >= least)
