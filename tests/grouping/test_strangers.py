"""Strangers that are more alike than recombination alone would make them."""

import random

import numpy as np
import polars as pl
import pytest

from clonaire import lineages
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.locate import locate
from clonaire.clonality.grouping.likelihood.background import fit_background
from clonaire.clonality.grouping.likelihood.pairs import pair_evidence
from clonaire.clonality.grouping.likelihood.priors import learn_priors
from clonaire.clonality.grouping.likelihood.profiles import from_frames
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.germlines.store import load_reference
from clonaire.kernels.packed import pack
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers

HUMAN = load_reference("human")
V, J = HUMAN.by_name["IGHV3-23*01"], HUMAN.by_name["IGHJ4*02"]
TO_CDR3 = V.sequence[: V.anchor + 9]


@pytest.fixture(scope="module")
def annotator():
    return fit_annotator(pl.Series([], dtype=pl.String), HUMAN, load_model("default"), Workers(1))


def weighed(sequences, annotator):
    return weigh(from_frames(locate(pack(pl.Series(sequences)), annotator.index)), annotator.index)


def drawn(rng, size):
    return "".join(rng.choices("ACGT", k=size))


def mutate(sequence, count, rng):
    letters = list(sequence)
    for site in rng.sample(range(len(letters)), count):
        letters[site] = rng.choice([base for base in "ACGT" if base != letters[site]])
    return "".join(letters)


def count_lineages(sequences):
    rows = pl.DataFrame({"sequence": sequences, "v_call": None, "j_call": None})
    return lineages(rows)["clone_id"].n_unique()


def test_among_look_alikes_silent_agreement_counts_for_more(annotator):
    # The second has the first one's protein. The third differs as often, by the same kind of change.
    middles = "CCACGAACACTACCAGCA", "CCGCGAACGCTACCGGCA", "CCACAAGCACTACCAACA"
    vs = [mutate(TO_CDR3[:-30], 15, random.Random(seed)) + TO_CDR3[-30:] for seed in (0, 1, 1)]
    profiles = weighed(
        [v + middle + J.sequence[5:] for v, middle in zip(vs, middles, strict=True)], annotator
    )
    plain, pairs = fit_background(profiles, annotator), (np.array([0, 0]), np.array([1, 2]))
    wary = plain._replace(priors=plain.priors._replace(alike=np.array([0, 1e-4, 1e-4])))
    lost = pair_evidence(pairs, profiles, plain, 9) - pair_evidence(pairs, profiles, wary, 9)
    assert lost[0] > lost[1] + 0.5 > 0.5


def test_look_alikes_are_learned_where_they_are_and_only_there(annotator):
    def learned(middles, rng):
        reads = [mutate(TO_CDR3 + middle + J.sequence[5:], 8, rng) for middle in middles]
        profiles = weighed(reads, annotator)
        return learn_priors(profiles, fit_background(profiles, annotator), 7)

    rng, fourfold = random.Random(1), ["CC", "AC", "GC", "GT", "GG", "CT", "TC", "CG"]
    proteins = [rng.choices(fourfold, k=9) for _ in range(100)]
    middles = ["".join(start + drawn(rng, 1) for start in protein) for protein in proteins * 2]
    converged, related = learned(middles, rng), learned(middles[:100] * 2, rng)
    assert converged.caution > 2
    assert converged.alike.argmax() == 2
    assert (related.caution, related.alike.sum()) == (0, 0)


def test_a_recoded_framework_joins_no_strangers_and_hides_no_relatives():
    rng = random.Random(2)
    start = mutate(TO_CDR3[:-12], 45, rng) + "TATTGTTCTAGA"
    end = "GCTATGGACTACTGGGGTCAAGGAACCCTGGTCACCGTCTCCTCG"
    clones = [start + "".join(drawn(rng, 2) + rng.choice("GT") for _ in range(7)) + end for _ in range(600)]
    assert (
        count_lineages(clones + [mutate(clone[:250], 1, rng) + clone[250:] for clone in clones[:50]]) == 600
    )
