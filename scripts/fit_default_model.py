"""Fit the shipped model with the product's own learning step: python scripts/fit_default_model.py DATA

DATA is the folder of public reads. None of the files used has a known truth.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from clonaire.annotation.annotator import locate_rearrangements
from clonaire.annotation.index import index_reference
from clonaire.annotation.learning import learn
from clonaire.annotation.sampling import Subsample
from clonaire.formats.reads import open_reads
from clonaire.germlines.store import load_reference
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.packed import pack
from clonaire.model.neutral import neutral_model
from clonaire.model.store import DEFAULT_MODEL, save_model
from clonaire.runtime.executors import Workers

FILES = ("human/bulk454", "human/tigger_airrdb", "human/oas_1000", "tenx/human/filtered_contig")
ROUNDS = 12


def gene_usage(reference, model):
    """D and J only, since primers decide which V genes these files hold. A fifth is shared out evenly."""
    usage = {}
    for alleles in (reference.d, reference.j):
        shares = defaultdict(lambda: defaultdict(float))
        for allele, share in zip(alleles, model.usage(alleles), strict=True):
            shares[allele.locus][allele.gene] += share
        for genes in shares.values():
            usage |= {gene: round(0.2 + 0.8 * share * len(genes), 3) for gene, share in genes.items()}
    return usage


def main(data):
    sequences = pl.concat(
        batch["sequence"] for name in FILES for batch in open_reads(data / f"{name}.fasta.gz")()
    )
    sample, reference = Subsample(sequences.len()), load_reference("human")
    sample.add(sequences, hash_sequences(pack(sequences)))
    index = index_reference(reference)
    with Workers() as workers:
        frames = locate_rearrangements(sample.sequences(), index, workers)
        model = learn(frames, index, reference, neutral_model(), workers, [frames.size] * ROUNDS)
    save_model(
        replace(model, gene_usage=gene_usage(reference, model), allele_usage={}, site_hits={}), DEFAULT_MODEL
    )
    print(f"Rearrangements by locus: {np.bincount(frames.locus).tolist()}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
