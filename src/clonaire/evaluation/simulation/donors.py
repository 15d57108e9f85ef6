"""Which alleles a subject carries, and how much each is used."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.random import Generator

from clonaire.evaluation.simulation.draws import choose
from clonaire.germlines.reference import SEGMENTS, Allele, Reference, Segment
from clonaire.kernels.alphabet import RESIDUES, encode
from clonaire.kernels.arrays import Floats
from clonaire.model.parameters import Model

# The weight of each of the reference's alleles: zero for one that the subject lacks.
Usage: TypeAlias = dict[Segment, Floats]

_CLASSES = {"IGHM": 0.25, "IGHD": 0.03, "IGHG": 0.45, "IGHA": 0.26, "IGHE": 0.01}


def population(reference: Reference, model: Model) -> Usage:
    """Every allele that can make an antibody, with all genes equally used."""
    return _usage(reference, replace(model, gene_usage={}, allele_usage={}, allele_copies={}))


def diploid(rng: Generator, reference: Reference, model: Model) -> Usage:
    """A subject with two copies of each gene: the same allele or not, and unequally used."""
    usage = _usage(reference, replace(model, allele_copies={}))
    for segment, weights in usage.items():
        genes = np.array([allele.gene for allele in reference.alleles(segment)])
        for gene in np.unique(genes[weights > 0]):
            alleles = np.flatnonzero((genes == gene) & (weights > 0))
            # Alleles are numbered as they were found, so the early ones tend to be the common ones.
            copies = alleles[choose(rng, weights[alleles] / np.arange(1, alleles.size + 1) ** 1.5, 2)]
            shares = weights[alleles].sum() * rng.gamma(8, 1 / 16, 2)
            weights[alleles] = 0
            np.add.at(weights, copies, shares)
    return usage


def genotype_table(reference: Reference, usage: Usage) -> pl.DataFrame:
    rows = [
        (allele.locus, segment, allele.gene, allele.name, weight)
        for segment, weights in usage.items()
        for allele, weight in zip(reference.alleles(segment), weights.tolist(), strict=True)
        if weight
    ]
    table = pl.DataFrame(rows, ["locus", "segment", "gene", "allele", "usage"], orient="row")
    return table.with_columns((pl.col("usage") / pl.col("usage").sum().over("locus", "segment")).round(6))


def _usage(reference: Reference, model: Model) -> Usage:
    usage: Usage = {}
    for segment in SEGMENTS:
        alleles = reference.alleles(segment)
        usage[segment] = model.usage(alleles) * np.array([_can_work(one) and not one.rare for one in alleles])
    classes = [allele.gene[:4] for allele in reference.c]
    for name, share in _CLASSES.items():
        members = np.array([found == name for found in classes], bool)
        usage["C"][members] *= share / (usage["C"][members].sum() or 1)
    return usage


def _can_work(allele: Allele) -> bool:
    """Whether the part that no trimming removes is free of stops, with the conserved Cys in a V."""
    if allele.segment == "V":
        protein = _translate(allele.completed[allele.anchor % 3 : allele.anchor + 3])
        return protein.endswith(b"C") and b"*" not in protein
    return allele.segment != "J" or b"*" not in _translate(allele.completed[allele.anchor :])


def _translate(sequence: str) -> bytes:
    codons = encode(sequence[: len(sequence) // 3 * 3]).reshape(-1, 3)
    return bytes(RESIDUES[tuple(codons.T)])
