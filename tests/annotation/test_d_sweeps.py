"""The sweeps over a whole set of Ds, which fills several blocks of the grid."""

from dataclasses import replace

import numpy as np
import pytest
from reads import HUMAN

import clonaire
from clonaire.annotation.d_sweeps import sweep_from
from clonaire.annotation.index import index_reference
from clonaire.annotation.junction import _close
from clonaire.annotation.layout import FOUND
from clonaire.annotation.locate import locate
from clonaire.annotation.sides import site_odds
from clonaire.annotation.weigh import _leeway, _shortlist, new_posterior, weigh_read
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
    posterior, skipped = new_posterior(index), 0
    for frame in frames:
        total, side, locus = (
            weigh_read(frame, index, posterior)[1],
            posterior.sides[0],
            index.loci[frame.locus],
        )
        found, skipped = side.posterior[: side.count].copy(), skipped + (not side.crossed[: side.width].any())
        sweep_from(1, posterior.sides, index.d_grid[0], posterior.sweeps)
        assert _close(side, locus.inserts[0], locus.direct)[0] == pytest.approx(total, rel=1e-4)
        assert found == pytest.approx(side.posterior[: side.count], abs=1e-4)
    assert 0.5 < skipped / frames.size < 1


def test_the_shortlist_is_that_of_counting_every_allele():
    index, frames = located(HUMAN, reads=200)
    posterior, own = new_posterior(index), np.flatnonzero(index.v.locus == 0)
    for frame in frames:
        weigh_read(frame, index, posterior)
        side = posterior.sides[0]
        closest, read = _shortlist(side, index, frame.template, posterior), side.bases[: side.start]
        distances = ((index.v.bases[own, : side.start] != read) & (read < 4)).sum(axis=1)
        is_near = (distances <= distances.min() + _leeway(distances.min())) | (own == frame.template)
        assert (closest, side.alleles[: side.count].tolist()) == (distances.argmin(), own[is_near].tolist())
