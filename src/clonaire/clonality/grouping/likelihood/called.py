"""Profiles for rows that have calls and a junction, but no sequence that can be aligned."""

import polars as pl

from clonaire.annotation.layout import MAX_JUNCTION, TAIL
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, SHORTEST_JUNCTION, V_WORDS
from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.alphabet import CODES
from clonaire.kernels.bits import fill_planes
from clonaire.kernels.jit import Records, kernel, records
from clonaire.kernels.packed import Packed, pack
from clonaire.nomenclature.call_text import first_allele, first_gene, first_locus
from clonaire.nomenclature.loci import LOCI


def match_calls(rows: pl.DataFrame, reference: Reference) -> pl.DataFrame:
    """`v` and `j`: the number of the first allele called, or else of one of its gene, or else a null."""
    return pl.DataFrame({"v": _match(rows["v_call"], reference.v), "j": _match(rows["j_call"], reference.j)})


def _match(calls: pl.Series, alleles: tuple[Allele, ...]) -> pl.Series:
    names = {name: number for number, allele in enumerate(alleles) for name in allele.names}
    genes = dict(zip(first_gene(pl.Series(list(names))).reverse(), reversed(names.values()), strict=True))
    by_name = first_allele(calls).replace_strict(names, default=None, return_dtype=pl.Int64)
    return by_name.fill_null(first_gene(calls).replace_strict(genes, default=None, return_dtype=pl.Int64))


def from_calls(rows: pl.DataFrame, reference: Reference) -> Records:
    """A profile for each row, from `v_call`, `j_call` and a clean `junction`.

    V's bases stay unknown, so they count neither as shared nor as unmutated. The tail is the called J's,
    which makes the J calls count. A V that the reference lacks counts for nothing.
    """
    matched = match_calls(rows, reference)
    any_of_locus = {allele.locus: number for number, allele in enumerate(reference.v)}
    stand_in = first_locus(rows["v_call"]).replace_strict(any_of_locus, default=None, return_dtype=pl.Int64)
    v = matched["v"].fill_null(stand_in)
    loci = pl.Series([LOCI.index(allele.locus) for allele in reference.v]).gather(v)
    size = rows["junction"].str.len_bytes()
    is_usable = (
        size.is_between(SHORTEST_JUNCTION, MAX_JUNCTION)
        & loci.is_in([LOCI.index(allele.locus) for allele in reference.j])
        & first_allele(rows["j_call"]).is_not_null()
    ).fill_null(False)
    tails = pl.Series([allele.sequence[allele.anchor + 3 :][:TAIL] for allele in reference.j])
    bases = (rows["junction"] + tails.gather(matched["j"]).fill_null("")).set(~is_usable, "")

    profiles = records(PROFILE, rows.height)
    profiles.length = (size + TAIL).set(~is_usable, 0).to_numpy()
    profiles.v, profiles.locus = v.fill_null(0).to_numpy(), loci.fill_null(0).to_numpy()
    genes = pl.Series([allele.gene for allele in reference.v]).gather(matched["v"])
    profiles.v_rarity = _rarity(pl.DataFrame({"locus": loci, "gene": genes, "junction": bases})).to_numpy()
    packed = pack(bases)
    _fill_junctions(Packed(CODES[packed.data], packed.offsets), profiles)
    return profiles


def _rarity(rows: pl.DataFrame) -> pl.Series:
    """Minus the log of each gene's share of the distinct junctions of its locus."""
    junctions = pl.col("junction").n_unique()
    rarity = ((junctions.over("locus") + 20) / (junctions.over("gene") + 1)).log()
    return rows.select(pl.when(pl.col("gene").is_null()).then(0.0).otherwise(rarity)).to_series()


@kernel
def _fill_junctions(codes: Packed, profiles: Records) -> None:
    for row in range(profiles.size):
        fill_planes(codes.data[codes.offsets[row] : codes.offsets[row + 1]], profiles[row].planes, V_WORDS)
