"""Reads built by hand from the bundled alleles."""

import numpy as np
import polars as pl

import clonaire
from clonaire.germlines.store import load_reference

HUMAN = load_reference("human")


def bases(name):
    return HUMAN.by_name[name].sequence


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def random_bases(size, seed=0):
    return "".join(np.random.default_rng(seed).choice(list("ACGT"), size))


def mutate(sequence, share, seed=0):
    rng, letters = np.random.default_rng(seed), list(sequence)
    for at in rng.choice(len(letters), round(share * len(letters)), replace=False):
        letters[at] = rng.choice([base for base in "ACGT" if base != letters[at]])
    return "".join(letters)


def annotate(*sequences, **options):
    return clonaire.annotate(pl.DataFrame({"sequence": sequences}, {"sequence": pl.String}), **options)


def row(sequence, **options):
    return annotate(sequence, **options).row(0, named=True)


V, D, J = bases("IGHV3-23*01"), bases("IGHD3-22*01")[3:26], bases("IGHJ4*02")[2:]
HEAVY = V + "CCCCC" + D + "CCCCCC" + J
JUNCTION = HEAVY[285 : -34 + 3]
KAPPA = bases("IGKV3-20*01")[:-2] + bases("IGKJ1*01")[1:]
