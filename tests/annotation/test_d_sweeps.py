"""The sweeps over a whole set of Ds, which fills several blocks of the grid."""

from dataclasses import replace

import numpy as np
import pytest
from reads import HUMAN

import clonaire
from clonaire.annotation.index import index_reference
from clonaire.annotation.layout import FOUND
from clonaire.annotation.locate import locate
from clonaire.annotation.sides import site_odds
from clonaire.annotation.weigh import new_posterior, weigh_read
from clonaire.annotation.weights import INVERTED_SHARE, apply_model, extend
from clonaire.germlines.reference import MAX_D_LENGTH
from clonaire.kernels.packed import pack
from clonaire.model.store import load_model

MODEL = load_model()


def located(reference, **settings):
    index = apply_model(index_reference(reference), reference, MODEL)
    reads = clonaire.simulate(protocol="unrelated", seed=3, **settings).reads
    frames = locate(pack(reads["sequence"]), index)
    return index, frames[frames.failure == FOUND]


def plain_weight(allele, usage, lanes, first, rate, v_side, j_side):
    size, width = len(allele.sequence), v_side.width
    left, right = extend(MODEL.trim(allele, "d5"), size), extend(MODEL.trim(allele, "d3"), size)[::-1]
    prior = usage * (1 - MODEL.loci["IGH"].without_d) * (1 - INVERTED_SHARE) / (np.cumsum(left) @ right)
    odds = [[site_odds(lanes, first + at, base, np.float32(rate)) for at in range(size)] for base in range(5)]
    states, total = np.zeros(size), 0.0
    for at in range(width):
        states = np.append(0, states[:-1]) + v_side.entering[at] * left
        states *= np.array(odds[v_side.bases[v_side.start + at]]) * v_side.scale[at]
        total += states @ right * j_side.entering[width - at - 1]
    return prior * total


@pytest.mark.parametrize("count", [1, 16, 17, 31])
def test_each_d_weighs_what_it_would_alone(count):
    longest = replace(HUMAN.d[0], gapped=(HUMAN.d[0].sequence * 20)[:MAX_D_LENGTH])
    reference = replace(HUMAN, d=(longest, *HUMAN.d[1:count]))
    index, frames = located(reference, reads=4)
    posterior, lanes = new_posterior(index), index.d[0]
    for frame in frames:
        rate, total, _ = weigh_read(frame, index, posterior)
        alleles = zip(reference.d, MODEL.usage(reference.d), lanes.starts, strict=False)
        expected = [plain_weight(d, usage, lanes, at, rate, *posterior.sides) for d, usage, at in alleles]
        assert posterior.sweeps.weights[0].entries[:count] == pytest.approx(
            np.divide(expected, total), abs=1e-3
        )


def test_a_settled_v_has_the_probabilities_that_both_sweeps_give():
    index, frames = located(HUMAN, reads=1500)
    quick, whole, skipped = new_posterior(index), new_posterior(index, keeps_states=True), 0
    for frame in frames:
        assert weigh_read(frame, index, quick) == pytest.approx(weigh_read(frame, index, whole), rel=1e-5)
        found, expected = (one.sides[0].posterior[: one.sides[0].count] for one in (quick, whole))
        assert found == pytest.approx(expected, abs=1e-4)
        skipped += not quick.sides[0].crossed[: quick.sides[0].width].any()
    assert 0.5 < skipped / frames.size < 1
