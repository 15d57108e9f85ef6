"""The junction sums against a brute-force list of every way to build a tiny junction."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest

from clonaire.annotation.index import index_reference
from clonaire.annotation.layout import ANCHOR
from clonaire.annotation.locate import locate
from clonaire.annotation.naive import naive_profile
from clonaire.annotation.weigh import log_read_odds, new_posterior, weigh_read
from clonaire.annotation.weights import INVERTED_SHARE, apply_model
from clonaire.germlines.reference import Allele
from clonaire.germlines.store import load_reference
from clonaire.kernels.alphabet import encode
from clonaire.kernels.packed import pack
from clonaire.model.neutral import neutral_model
from clonaire.model.parameters import Mutation

HUMAN = load_reference("human")
V = [HUMAN.by_name[name] for name in ("IGHV3-30*03", "IGHV3-30*18")]
J = [HUMAN.by_name[name] for name in ("IGHJ4*02", "IGHJ5*02")]
J = [replace(j, gapped=j.gapped[j.anchor - 3 :], anchor=3) for j in J]
D = [Allele(name, "D", "IGH", name, bases) for name, bases in (("D1", "GGTAC"), ("D2", "TAACTGGGGA"))]
REFERENCE = replace(HUMAN, v=tuple(V), d=tuple(D), j=tuple(J), c=())


def reverse_complement(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def flat_model(rng):
    """Random joins, and mutation without hot spots, so that the oracle needs no 5-mers."""
    model = neutral_model()
    joins = replace(
        model.loci["IGH"],
        trims={end: rng.dirichlet(50 * trims + 0.5) for end, trims in model.loci["IGH"].trims.items()},
        n2=rng.dirichlet(50 * model.loci["IGH"].n2 + 0.5),
        n_bases=rng.dirichlet([9] * 4, 4),
        without_d=0.2,
    )
    shares = (model.mutation.substitution > 0) / 3
    mutation = Mutation(np.ones_like(model.mutation.mutability), shares, np.ones_like(model.mutation.places))
    return replace(model, mutation=mutation, loci={**model.loci, "IGH": joins}, gene_usage={"D1": 3.0})


def explanations(read, model, rate, v_least, j_least, with_inverted):
    """(chance, V, D, J, naive sequence) for every path. The read spans all of V and of J."""
    joins, changed = model.loci["IGH"], rate / (1 + rate * 4 / 3)

    @cache
    def copied(germline, start):
        return math.prod(
            1 - changed if a == b else changed / 3 for a, b in zip(germline, read[start:], strict=False)
        )

    @cache
    def inserted(start, end, lengths):
        steps = (
            joins.n_bases["ACGT".index(read[at - 1]), "ACGT".index(read[at])] for at in range(start, end)
        )
        return getattr(joins, lengths)[end - start] * math.prod(steps)

    ds = []
    for d, usage in zip(D, model.usage(D), strict=True):
        size = len(d.sequence)
        cuts = {
            (a, b): joins.trims["d5"][a] * joins.trims["d3"][size - b]
            for a in range(size)
            for b in range(a + 1, size + 1)
        }
        for (a, b), chance in cuts.items():
            chance *= usage * (1 - joins.without_d) / sum(cuts.values())
            ds.append((d.name, d.sequence[a:b], chance * (1 - INVERTED_SHARE)))
            if with_inverted:
                ds.append((d.name, reverse_complement(d.sequence)[a:b], chance * INVERTED_SHARE))
    for v, j in product(V, J):
        for v_size, j_size in product(
            range(v_least, len(v.sequence) + 1), range(j_least, len(j.sequence) + 1)
        ):
            j_start, left, right = len(read) - j_size, v.sequence[:v_size], j.sequence[-j_size:]
            if j_start < v_size:
                continue
            ends = copied(left, 0) * joins.trims["v3"][len(v.sequence) - v_size] / 2
            ends *= copied(right, j_start) * joins.trims["j5"][len(j.sequence) - j_size] / 2
            direct = joins.without_d * inserted(v_size, j_start, "direct")
            yield ends * direct, v.name, None, j.name, left.ljust(j_start, "N") + right
            for name, bases, chance in ds:
                for start in range(v_size, j_start - len(bases) + 1):
                    middle = inserted(v_size, start, "n1") * inserted(start + len(bases), j_start, "n2")
                    naive = (left.ljust(start, "N") + bases).ljust(j_start, "N") + right
                    yield ends * chance * copied(bases, start) * middle, v.name, name, j.name, naive


@pytest.mark.parametrize(("seed", "middle"), list(enumerate(["", "CC", "TGGTAC", "ACTGGG", "TCCCCAGTTA"])))
def test_sums_match_brute_force(seed, middle):
    rng = np.random.default_rng(seed)
    model = flat_model(rng)
    letters = list(V[seed % 2].sequence[:-4] + middle + J[seed % 2].sequence[1:])
    for at in rng.choice(280, 25, replace=False):
        letters[at] = rng.choice(list("ACGT"))
    read, index = "".join(letters), apply_model(index_reference(REFERENCE), REFERENCE, model)
    frame, posterior = locate(pack(pl.Series([read])), index)[0], new_posterior(index)
    rate, total, entries = weigh_read(frame, index, posterior)
    v_side, j_side = posterior.sides
    first = v_side.start - ANCHOR + V[0].anchor
    assert (entries > len(D)) == (len(middle) >= 10)

    chances, windows, profile = Counter(), Counter(), np.zeros((v_side.width, 5))
    j_least = j_side.start - j_side.first
    for chance, *genes, naive in explanations(read, model, rate, first, j_least, entries > len(D)):
        windows[naive[first:-j_least]] += chance
        for name in ("all", *genes):
            chances[name] += chance
    for naive, chance in windows.items():
        profile[range(v_side.width), encode(naive)] += chance

    # Both Js end where the read does, which is worth a factor of 10.
    assert log_read_odds(posterior, total) == pytest.approx(
        math.log(10 * chances["all"] * 4.0 ** len(read)), abs=1e-3
    )
    found = {None: posterior.sweeps.weights[0].without}
    for side, alleles in ((v_side, V), (j_side, J)):
        found |= {alleles[side.alleles[at]].name: side.posterior[at] for at in range(side.count)}
    found |= {
        d.name: posterior.sweeps.weights[0].entries[at : entries : len(D)].sum() for at, d in enumerate(D)
    }
    assert found == pytest.approx({name: chances[name] / chances["all"] for name in found}, abs=1e-3)
    naive_profile(posterior, index, index.loci[frame.locus], total, entries, 0.0)
    computed = posterior.naive[0].chances[: v_side.width]
    np.testing.assert_allclose(computed, profile / chances["all"], atol=1e-3)
