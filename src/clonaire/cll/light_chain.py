"""IGLV3-21 with arginine at position 110, which marks a poor outcome whatever the IGHV status."""

from typing import NamedTuple

import polars as pl

from clonaire.cll.settings import Settings
from clonaire.kernels.alphabet import RESIDUES, encode
from clonaire.nomenclature.loci import ANTIBODY_LIGHT, any_of

GENE = "IGLV3-21"
R110, NOT_READ, OTHER_GENE = "R110", "110 not read", "not dominant"
IS_LIGHT = pl.col("v_call").str.contains(f"^{any_of(ANTIBODY_LIGHT)}") & pl.col("junction").is_not_null()

# The codon starts with the last base of J, which lies so many bases after the CDR3.
_PAST_CDR3 = 30
_NEXT_BASES = "GT"  # Both the constant gene and the intron start with these.


class Marker(NamedTuple):
    finding: str  # The residue with its position, or one of the phrases above.
    percent: float  # The share of the sample's light chains that the rearrangement has.


def find_marker(rows: pl.LazyFrame, settings: Settings, *, is_sanger: bool) -> Marker | None:
    """From the rows of one sample. None if it has too few light chains to tell."""
    lights = rows.filter(IS_LIGHT)
    total, reads = lights.select(pl.sum("copies", "reads")).collect().row(0)
    if not total or reads < (1 if is_sanger else settings.min_light_reads):
        return None
    base = pl.col("sequence").str.slice(pl.col("cdr3_end").cast(pl.Int64) + _PAST_CDR3, 1)
    votes = (
        lights.filter(pl.col("v_call").str.starts_with(f"{GENE}*"), productive="T")
        .group_by("junction", base=base.str.to_uppercase())
        .agg(pl.sum("copies"))
        .with_columns(percent=100 * pl.sum("copies").over("junction") / total)
        .filter(pl.col("percent") >= (0 if is_sanger else settings.least_percent(reads)))
        .with_columns(is_read=pl.col("base").is_in(list("ACGT")))
        .sort("percent", "junction", "is_read", "copies", "base", descending=True)
        .collect()
    )
    if votes.is_empty():
        return Marker(OTHER_GENE, 0)
    commonest = votes.row(0, named=True)
    if not commonest["is_read"]:
        return Marker(NOT_READ, commonest["percent"])
    residue = chr(RESIDUES[tuple(encode(commonest["base"] + _NEXT_BASES))])
    return Marker(f"{residue}110", commonest["percent"])
