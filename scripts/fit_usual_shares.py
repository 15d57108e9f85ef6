"""Tabulate how much people use the heavy-chain genes they have: python scripts/fit_usual_shares.py RUN...

Each RUN is the folder of a run whose library favours no gene. The shipped table comes from the four donors of
Jaffe et al. (2022) and of Sokal et al. (2021), who were sequenced from the 5' end, without V primers.
"""

import sys
from pathlib import Path

import polars as pl

from clonaire.formats.tables import read_table
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import ANTIBODY_HEAVY
from clonaire.repertoire.call_counts import count_pairings, gene_counts
from clonaire.repertoire.deletions import USUAL_SHARES, carriers
from clonaire.repertoire.exemplars import counted_exemplars
from clonaire.repertoire.tally import merge, tally

HUMAN = load_reference("human")


def main(folders):
    counted = merge(tally(read_table(folder / "rearrangements.tsv")) for folder in folders)
    exemplars = counted_exemplars(counted.cohort["exemplars"]).filter(locus=ANTIBODY_HEAVY)
    shares = carriers(gene_counts(count_pairings(exemplars)))
    # Tools differ in what they call the reads of pseudogenes and of genes that have no place on the map.
    working = {
        allele.gene for allele in HUMAN.v + HUMAN.d if not allele.is_pseudogene and "-NL" not in allele.gene
    }
    shares = shares.filter(pl.col("gene").is_in(working))
    shares.sort("segment", "gene").write_csv(USUAL_SHARES, separator="\t", float_precision=5)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
