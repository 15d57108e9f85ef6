"""Reads that leaked from one subject into another. docs/lineages.md gives the rules in words.

Two people can make the same junction, which is a public clonotype. They do not go on to make the same
mutations in V. So a read that has both is a copy of the other subject's molecule.
"""

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import CODES, N
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.packed import pack
from clonaire.nomenclature.loci import HYPERMUTATES, LOCI, VARIED_JUNCTION

ALIGNMENTS = ("v_sequence_alignment", "v_germline_alignment")
SAMPLE, SOURCE = ("sample_id", "subject_id"), ("source_sample_id", "source_subject_id")
# Unrelated antibody light chains often have one junction, and their V says too little to stand in for it.
_LOCI = [name for name, *traits in zip(LOCI, HYPERMUTATES, VARIED_JUNCTION, strict=True) if all(traits)]
_SHARED = 5  # The fewest mutations that a read must share with its source.
IS_TELLING = (
    pl.col("locus").is_in(_LOCI) & (pl.col("mutation") >= _SHARED / 320) & pl.col("junction").is_not_null()
)
_SOURCES = 3  # So many subjects that have most of a junction are tried as its source.
_DOMINANT = 3  # The source is plain if it has so many times the reads.
_ONE_PERSON = 10  # With so many junctions at like levels, two subjects are more likely one person.
_PAIRS = 1 << 14


def find_leaks(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that another subject has too, and has not far less of, each with its SOURCE.

    Rows have `place`, SAMPLE, `junction`, `reads` and ALIGNMENTS. `is_even` is added, for rows of which the
    source has not far more either, and `is_stray`, which is false where the two seem to be one person.
    """
    rows = rows.with_columns(own=pl.sum("reads").over("junction", "subject_id"))
    pairs = rows.join(_sources(rows), "junction").filter(
        pl.col("subject_id") != pl.col("source_subject_id"), pl.col("own") < _DOMINANT * pl.col("theirs")
    )
    leaks = (
        pl.concat(
            [pairs.clear(), *(some.filter(_share_mutations(some)) for some in pairs.iter_slices(_PAIRS))]
        )
        .sort("place", -pl.col("theirs"), *SOURCE)
        .unique("place", keep="first", maintain_order=True)
        .with_columns(is_even=pl.col("theirs") < _DOMINANT * pl.col("own"))
    )
    even, junctions = pl.col("junction").filter("is_even").n_unique(), pl.col("junction").n_unique()
    is_one_person = ((even >= _ONE_PERSON) & (4 * even >= junctions)).over("subject_id", "source_subject_id")
    return leaks.select("place", *SAMPLE, *SOURCE, "junction", "reads", "is_even", is_stray=~is_one_person)


def leak_table(leaks: pl.DataFrame) -> pl.DataFrame:
    """One row for each pair of samples, as in `contamination.tsv`."""
    verdict = (
        pl.when(~pl.first("is_stray"))
        .then(pl.lit("one person"))
        .when(pl.all("is_even"))
        .then(pl.lit("source unclear"))
        .otherwise(pl.lit("leak"))
    )
    table = leaks.group_by(*SAMPLE, *SOURCE).agg(
        verdict=verdict, junctions=pl.n_unique("junction"), sequences=pl.len(), reads=pl.sum("reads")
    )
    return table.sort(-pl.col("reads"), *SAMPLE, *SOURCE)


def leak_warnings(table: pl.DataFrame) -> dict[str, tuple[str, ...]]:
    """For each subject that has another's reads."""
    return {
        subject: tuple(_warning(some) for some in own.partition_by("verdict"))
        for (subject,), own in table.partition_by("subject_id", as_dict=True).items()
    }


def _warning(pairs: pl.DataFrame) -> str:
    listed = [
        f"{reads:,} in {sample} as in {source}"
        for sample, source, reads in pairs.select("sample_id", "source_sample_id", "reads").head(3).rows()
    ]
    places = ", ".join(listed) + (", and more in contamination.tsv" if pairs.height > len(listed) else "")
    outcome = {
        "leak": "They are flagged as contamination, and left out of lineages and statistics.",
        "source unclear": "Neither has far more, so both are flagged as contamination and left out.",
        "one person": "That is so many that they seem to be one person, and they were kept.",
    }[pairs["verdict"][0]]
    return (
        f"Some reads have the junction and the mutations of another subject's: {places}. {outcome} "
        "If the samples are of one person, give them one subject in a sample sheet."
    )


def _sources(rows: pl.DataFrame) -> pl.DataFrame:
    """The commonest read of each junction, in each of the subjects that have most of it."""
    kinds = rows.group_by("junction", *SAMPLE, "own", *ALIGNMENTS).agg(pl.sum("reads"))
    commonest = kinds.sort(-pl.col("own"), -pl.col("reads"), *SAMPLE, *ALIGNMENTS).unique(
        ["junction", "subject_id"], keep="first", maintain_order=True
    )
    return commonest.filter(pl.int_range(pl.len()).over("junction") < _SOURCES).select(
        "junction", pl.col(*SAMPLE, *ALIGNMENTS).name.prefix("source_"), theirs="own"
    )


def _share_mutations(pairs: pl.DataFrame) -> pl.Series:
    """Whether the two reads of each pair share enough mutations, and most of those that either has."""
    texts = pairs.select(*ALIGNMENTS, *(f"source_{name}" for name in ALIGNMENTS))
    width = max(texts.select(pl.all().str.len_bytes().max()).row(0))
    ours, our_gene, theirs, their_gene = (_codes(cells, width) for cells in texts)
    # Where the two were given different alleles, a difference from one of them is no sure mutation.
    known = ((ours | theirs | our_gene) < N) & (our_gene == their_gene)
    mutated = [known & (bases != our_gene) for bases in (ours, theirs)]
    shared = (mutated[0] & (ours == theirs)).sum(axis=1)
    return pl.Series((shared >= _SHARED) & (2 * shared >= np.sum(mutated, axis=2).max(axis=0)))


def _codes(cells: pl.Series, width: int) -> Bytes:
    return CODES[pack(cells.str.pad_end(width, ".")).data].reshape(-1, width)
