"""Antibodies of other species, with no --germlines given: python benchmarks/species.py"""

import polars as pl
from harness import DATA, print_table

import clonaire
from clonaire.annotation.species.choice import better_germlines
from clonaire.formats.flags import CHIMERA, OTHER_SPECIES, has_flag
from clonaire.formats.reads import open_reads
from clonaire.formats.tables import read_table
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import ANTIBODY_LOCI

SPECIES = ("human", "mouse", "rhesus", "rabbit", "rat", "dog")
MUTATED = ("human/hiv_bnab_heavy", "human/hiv_bnab_light")
LEAST_IDENTITY = 80


def sequences(name):
    return pl.concat(open_reads(DATA / f"{name}.fasta.gz")())["sequence"]


def chosen(sample, human):
    return better_germlines(sample.shuffle(seed=0), human) or "human"


def compared(name):
    """All our rows, and IgBLAST's productive antibody junctions from C to F or W beside ours."""
    ours = clonaire.annotate(DATA / f"species/{name}.fasta.gz")
    peer = read_table(DATA / f"species/{name}.igblast.tsv.gz").filter(
        pl.col("locus").is_in(ANTIBODY_LOCI), pl.col("junction_aa").str.contains("^C.*[FW]$"), productive="T"
    )
    if "v_identity" in peer:
        peer = peer.filter(pl.col("v_identity").cast(pl.Float64) >= LEAST_IDENTITY)
    return ours, peer.select("sequence_id", theirs="junction").join(ours, "sequence_id", "left")


def species_rows(human):
    for name in SPECIES:
        ours, both = compared(name)
        same = both["theirs"].eq_missing(both["junction"]).sum()
        flagged = (ours.select(has_flag(flag).sum()).item() for flag in (CHIMERA, OTHER_SPECIES))
        yield (
            f"`species/{name}`",
            f"`{chosen(sequences(f'species/{name}'), human)}`",
            f"{100 * same / both.height:.1f}% of {both.height}",
            f"{' / '.join(map(str, flagged))} of {ours['v_call'].count()}",
        )


def mutated_rows(human):
    """Each antibody is a sample by itself. Six of each file are from mice, as their names say."""
    for name in MUTATED:
        every = sequences(name)
        found = pl.Series([chosen(every.slice(row, 1), human) for row in range(every.len())])
        yield f"`{name}`", ", ".join(f"{count} {one}" for one, count in found.value_counts(sort=True).rows())


if __name__ == "__main__":
    reference = load_reference("human")
    print_table(
        ["Reads", "Set chosen", "Junctions as IgBLAST's", "Chimera / other species"], species_rows(reference)
    )
    print()
    print_table(["Reads, one at a time", "Sets chosen"], mutated_rows(reference))
