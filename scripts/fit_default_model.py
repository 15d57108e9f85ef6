"""Fit the shipped model with the product's own learning step: python scripts/fit_default_model.py DONORS

DONORS holds a folder for each study, with a sample sheet and the reads. No truth is used. Mutation and
recombination come from all donors at once. Each donor alone then gives the use of genes and its alleles.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from clonaire.annotation.annotator import fit_annotator, locate_rearrangements
from clonaire.annotation.index import index_reference
from clonaire.annotation.learning import learn
from clonaire.annotation.sampling import Subsample
from clonaire.germlines.extend import add_variants
from clonaire.germlines.store import load_reference
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import join_records, take_records
from clonaire.kernels.packed import pack
from clonaire.model.neutral import neutral_model
from clonaire.model.store import DEFAULT_MODEL, save_model
from clonaire.nomenclature.loci import LOCI
from clonaire.runtime.executors import Workers

ROUNDS = 12
LEAST_OF_LOCUS, LEAST_OF_GENE = 500, 10  # The rearrangements that a donor needs to count for either.
EVEN_SHARE = 0.1  # So much of a locus is shared out evenly, since other people use other genes.


def donors(folder):
    """Each donor's distinct sequences, in an order that makes any first part a fair sample."""
    for sheet in sorted(folder.glob("*/samples.tsv")):
        for _, samples in pl.read_csv(sheet, separator="\t").group_by("subject", maintain_order=True):
            tables = (pl.read_csv(sheet.parent / file, separator="\t") for file in samples["file"])
            sequences = pl.concat(table["sequence"] for table in tables)
            sample = Subsample(sequences.len())
            sample.add(sequences, hash_sequences(pack(sequences)))
            yield sample.sequences()


def by_gene(annotator):
    """For each segment of each locus that the donor shows, the rearrangements of each allele of each gene."""
    reference, counts = annotator.reference, defaultdict(lambda: defaultdict(dict))
    for alleles in (reference.v, reference.d, reference.j):
        for allele, share in zip(alleles, annotator.model.usage(alleles), strict=True):
            if (size := annotator.rearrangements[allele.locus]) >= LEAST_OF_LOCUS:
                counts[allele.locus, allele.segment][allele.gene][allele.name] = share * size
    return counts.values()


def gene_usage(annotators):
    """The mean over the donors, where 1 is the use of an average gene."""
    usage = defaultdict(list)
    for annotator in annotators:
        common = {allele.gene for allele in annotator.reference.by_name.values() if not allele.rare}
        for genes in by_gene(annotator):
            sizes = {gene: sum(alleles.values()) for gene, alleles in genes.items()}
            average = sum(sizes.values()) / len(common & sizes.keys())
            for gene, size in sizes.items():
                usage[gene].append(EVEN_SHARE + (1 - EVEN_SHARE) * size / average)
    return {gene: round(float(np.mean(values)), 3) for gene, values in usage.items()}


def allele_copies(annotators, known):
    """A donor's two chromosomes are shared out among the alleles of a gene as its rearrangements are."""
    copies = Counter()
    for genes in (genes for annotator in annotators for genes in by_gene(annotator)):
        for alleles in genes.values():
            if (total := sum(alleles.values())) >= LEAST_OF_GENE:
                copies.update({name: 2 * size / total for name, size in alleles.items() if 8 * size > total})
    return {name: round(float(count), 1) for name, count in sorted(copies.items()) if name in known}


def main(folder):
    human, samples = load_reference("human"), list(donors(folder))
    with Workers() as workers:
        found = (fit_annotator(sample, human, neutral_model(), workers).new_alleles for sample in samples)
        variants = {new.variant.allele.name: new.variant for alleles in found for new in alleles}
        reference = add_variants(human, list(variants.values()))
        index = index_reference(reference)
        frames = join_records([locate_rearrangements(sample, index, workers) for sample in samples])
        frames = take_records(frames, np.random.default_rng(0).permutation(frames.size))
        model = learn(frames, index, reference, neutral_model(), workers, [frames.size] * ROUNDS)
        model = replace(model, allele_usage={}, site_hits={}, look_alikes=())
        annotators = [fit_annotator(sample, human, model, workers) for sample in samples]
    sizes = dict(zip(LOCI, np.bincount(frames.locus).tolist(), strict=False))
    loci = {name: joins for name, joins in model.loci.items() if sizes.get(name, 0) >= LEAST_OF_LOCUS}
    usage = gene_usage(annotators)
    model = replace(
        model,
        loci=loci,
        gene_trims={gene: trims for gene, trims in model.gene_trims.items() if gene in usage},
        gene_usage=usage,
        allele_copies=allele_copies(annotators, human.by_name),
    )
    save_model(model, DEFAULT_MODEL)
    print(f"Rearrangements: {sizes}. New alleles: {', '.join(variants)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
