from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from clonaire.germlines.store import load_reference
from clonaire.kernels.alphabet import RESIDUES, encode
from clonaire.model.generation import generation_probabilities
from clonaire.model.store import load_model

HUMAN, MODEL = load_reference("human"), load_model()
V, J = HUMAN.by_name["IGHV3-23*01"], HUMAN.by_name["IGHJ4*02"]


def chances(junctions, reference=HUMAN, v=V, j=J, **options):
    count = len(junctions)
    return generation_probabilities(
        pl.Series(junctions), [v] * count, [j] * count, reference, MODEL, **options
    )


def every_way(junction, d):
    """The plain sum over trims and N regions, for a reference with one D."""
    joins, size = MODEL.loci["IGH"], len(junction)
    v, j = V.completed[V.anchor :], J.completed[: J.anchor + 3]

    def added(lengths, start, end):
        bases = encode(("A" + junction)[start : end + 1])
        return lengths[end - start] * joins.n_bases[bases[:-1], bases[1:]].prod()

    def trim(allele, end, most, cut):
        return MODEL.trim(allele, end)[cut] / MODEL.trim(allele, end)[: most + 1].sum()

    parts = {
        (left, right): MODEL.trim(d, "d5")[left] * MODEL.trim(d, "d3")[right]
        for left, right in product(range(len(d.sequence)), repeat=2)
        if left + right < len(d.sequence)
    }
    total = 0
    for v_end, j_start in product(range(len(v) + 1), range(size - len(j), size + 1)):
        if v_end <= j_start and v.startswith(junction[:v_end]) and j.endswith(junction[j_start:]):
            middle = joins.without_d * added(joins.direct, v_end, j_start)
            for (left, right), chance in parts.items():
                part = d.sequence[left : len(d.sequence) - right]
                for at in range(v_end, j_start - len(part) + 1):
                    if junction.startswith(part, at):
                        around = added(joins.n1, v_end, at) * added(joins.n2, at + len(part), j_start)
                        middle += (1 - joins.without_d) * chance / sum(parts.values()) * around
            ends = trim(V, "v3", len(v), len(v) - v_end) * trim(J, "j5", len(j), len(j) - size + j_start)
            total += ends * middle
    return total


@pytest.mark.parametrize("middle", ["GCGAAAGATCGTAACTGGGGCTTTGACTAC", "GCGAGCCCCTTGGACTAC"])
def test_the_sum_is_that_over_every_way_of_joining(middle):
    d = HUMAN.by_name["IGHD7-27*01"]
    # The anchors may be anything, but other ones are so unlikely that they hardly add to it.
    expected = every_way(f"TGT{middle}TGG", d)
    assert chances([f"TGT{middle}TGG"], replace(HUMAN, d=(d,)), is_protein=False)[0] == pytest.approx(
        expected, 0.02
    )


def test_a_protein_is_the_sum_of_its_codings():
    codons = ["".join(bases) for bases in product("ACGT", repeat=3)]
    choices = [[c for c in codons if RESIDUES[*encode(c)] == ord(residue)] for residue in "AKDMFDY"]
    codings = [f"TGT{''.join(picked)}TGG" for picked in product(*choices)]
    assert chances(["CAKDMFDYW"])[0] == pytest.approx(chances(codings, is_protein=False).sum())


def test_a_third_of_all_junctions_are_in_frame():
    assert chances(["X" * length for length in range(3, 43)]).sum() == pytest.approx(1 / 3, abs=0.005)


def test_mismatches_add_the_neighbours():
    near = [
        f"C{'AKDFDY'[:at]}{new}{'AKDFDY'[at + 1 :]}W" for at in range(6) for new in "ACDEFGHIKLMNPQRSTVWY"
    ]
    neighbours = chances([one for one in near if one != "CAKDFDYW"]).sum()
    gain = chances(["CAKDFDYW"], mismatch=1e-7)[0] - chances(["CAKDFDYW"])[0]
    assert gain == pytest.approx(1e-7 * neighbours, 1e-3)


def test_light_chains_need_no_d_and_odd_junctions_have_no_chance():
    found = chances(
        ["CQQYNSYSWTF", "CW", "C" * 50], v=HUMAN.by_name["IGKV1-5*03"], j=HUMAN.by_name["IGKJ1*01"]
    )
    assert found[0] > 1e-3
    assert np.isnan(found[1:]).all()
