"""What placement gains when the reference lacks a tenth of the V genes: python benchmarks/placement.py"""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import DATA, own_germlines, print_table

import clonaire
from clonaire.annotation import annotator
from clonaire.annotation.placement import default
from clonaire.formats.reads import read_fasta
from clonaire.formats.tables import read_table

SETS = ("paper/sim_00", "paper/sim_40", "paper/sim_80", "simulated/donor")
SEEDS = (1, 2, 3)
GENE = r"^[^*]*"


def without_a_tenth(files, seed, folder):
    alleles = read_fasta(files[0])
    genes = sorted({name.split("*")[0] for name, _ in alleles})
    removed = set(np.random.default_rng(seed).choice(genes, round(len(genes) / 10), replace=False))
    kept = Path(folder, "v.fasta")
    kept.write_text(
        "".join(f">{name}\n{bases}\n" for name, bases in alleles if name.split("*")[0] not in removed)
    )
    return clonaire.build_germlines(v=kept, d=files[1], j=files[2])


def sure_genes(table, truth, complete):
    """How many reads have a wrong gene, and how many the right one, with support of 0.9 or more."""
    same = {
        name: [alias.split("*")[0] for alias in allele.names] for name, allele in complete.by_name.items()
    }
    item = pl.col("v_placement").str.split(":")
    sure = (
        table.select("sequence_id", pl.col("v_placement").str.split(","))
        .explode("v_placement")
        .group_by("sequence_id", gene=item.list.first().str.extract(GENE, 0))
        .agg(support=item.list.last().cast(float).sum())
        .filter(
            pl.col("support") >= 0.9,
            pl.col("gene").is_in([gene for genes in same.values() for gene in genes]),
        )
        .join(truth, "sequence_id")
    )
    right = sum(gene in same[call] for gene, call in sure.select("gene", "v_call").rows())
    return np.array([sure.height - right, right])


def with_known_alleles_alone(reads, reference):
    """The product has no such mode, so its two ways beyond the reference are switched off here."""
    with patch.object(default, "MISSING", 0.0), patch.object(annotator, "find_new_alleles", return_value=()):
        return clonaire.annotate(reads, germlines=reference)


def rows(folder):
    for name in SETS:
        reads, (files, complete) = DATA / f"{name}.fasta.gz", own_germlines(name)
        truth, counts = read_table(DATA / f"{name}.truth.tsv.gz"), np.zeros((2, 2), int)
        for seed in SEEDS:
            reference = without_a_tenth(files, seed, folder)
            counts[0] += sure_genes(with_known_alleles_alone(reads, reference), truth, complete)
            counts[1] += sure_genes(clonaire.annotate(reads, germlines=reference), truth, complete)
        yield f"`{name}`", *(f"{alone:,} → {placed:,} ({placed / alone:.1%})" for alone, placed in counts.T)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Set", "Wrong genes: known alleles alone → default", "Right genes"], rows(folder))
