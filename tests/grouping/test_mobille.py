import random
from collections import Counter
from statistics import mean

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire.api.compare import compare
from clonaire.api.lineages import lineages
from clonaire.clonality.grouping.mobille.distances import build_space, distance
from clonaire.clonality.grouping.mobille.residues import RESIDUE_CODES, RESIDUE_VECTORS

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def levenshtein(left, right, k=None):
    row = list(range(len(right) + 1))
    for done, letter in enumerate(left, 1):
        above, row = row, [done]
        for at, other in enumerate(right):
            row.append(min(above[at] + (letter != other), above[at + 1] + 1, row[-1] + 1))
    return row[-1] / max(len(left), len(right), 1)


def kmer(left, right, k):
    first, second = (Counter(text[at : at + k] for at in range(len(text) - k + 1)) for text in (left, right))
    return left != right and 1 - (first & second).total() / max(min(first.total(), second.total()), 1)


def giana(left, right, k):
    def encode(text):
        state = np.zeros((6, 16))
        for letter in text:
            state[0] += RESIDUE_VECTORS[RESIDUE_CODES[ord(letter)]]
            state = np.roll(state, 1, axis=0)
        return state

    return np.sqrt(np.mean((encode(left) - encode(right)) ** 2))


TWINS = {
    "binary": lambda left, right, k: left != right,
    "levenshtein": levenshtein,
    "kmer": kmer,
    "giana": giana,
}
SEGMENT = st.text("ACGT", max_size=12) | st.text("AC", min_size=60, max_size=140)
CLONOTYPE = st.tuples(SEGMENT, st.text("ACY*", min_size=1, max_size=20), SEGMENT)


@given(CLONOTYPE, CLONOTYPE, st.lists(st.sampled_from(list(TWINS)), min_size=3, max_size=3))
def test_distances_match_plain_python(first, second, kinds):
    parts = list(zip(first, second, strict=True))
    space = build_space([pl.Series(pair) for pair in parts], kinds, [1, 2, 4])
    terms = zip(kinds, parts, (5, 3, 5), (1, 2, 4), strict=True)
    expected = sum(weight * TWINS[kind](*pair, k) for kind, pair, k, weight in terms) / 7
    assert distance(space, 0, 1, np.inf) == pytest.approx(expected)
    assert distance(space, 1, 0, expected + 1e-6) == pytest.approx(expected)
    assert distance(space, 0, 0, np.inf) == 0


def test_giana_keeps_like_residues_close():
    assert giana("I", "V", None) < giana("I", "F", None) < giana("I", "D", None)
    lengths = np.linalg.norm(RESIDUE_VECTORS[RESIDUE_CODES[list(RESIDUES.encode())]], axis=1)
    assert lengths.mean() == pytest.approx(1.6, abs=0.1)


def consensus(cdr3s):
    return "".join(max(sorted(column), key=column.count) for column in zip(*cdr3s, strict=True))


def apart(one, other):
    return ((one[0] != other[0]) + levenshtein(one[2], other[2]) + (one[1] != other[1]) / 5) / 2.2


def slow_preclusters(reads):
    clusters = []
    for read in sorted(set(reads), key=lambda read: (-reads.count(read), read)):
        identities = {
            number: mean(map(str.__eq__, read[2], consensus([member[2] for member in cluster])))
            for number, cluster in enumerate(clusters)
            if cluster[0][:2] == read[:2]
        }
        best = max(reversed(identities), key=identities.get, default=None)
        joined = clusters.pop(best) if identities.get(best, 0) >= 0.7 else []
        clusters.append([*joined, read])
    return clusters


def slow_round(clusters, should_merge):
    clusters = sorted(clusters, key=lambda cluster: (-len(cluster), min(cluster)))
    centres = [consensus([member[2] for member in cluster]) for cluster in clusters]
    labels = list(range(len(clusters)))
    for own, cluster in enumerate(clusters):
        others = [other for other in range(len(clusters)) if other != own]
        nearest = min(others, key=lambda other: levenshtein(centres[own], centres[other]), default=None)
        if others and should_merge(cluster, clusters[nearest]):
            labels = [labels[own] if label == labels[nearest] else label for label in labels]
    return [
        [read for cluster, label in zip(clusters, labels, strict=True) if label == kept for read in cluster]
        for kept in set(labels)
    ]


def is_unseparated(cluster, others):
    return len(cluster) > 1 and any(
        min(apart(own, other) for other in others) + 1e-9 < mean(apart(own, x) for x in cluster if x != own)
        for own in cluster
    )


def stays_uniform(cluster, others):
    def uniformity(reads):
        return mean(min((apart(own, x) for x in reads if x != own), default=0) for own in reads)

    after = uniformity(others + cluster)
    return len(cluster) == 1 and after - uniformity(others) <= 0.05 + 1e-9 and after < 0.1 - 1e-9


def small_repertoire(seed):
    rng, reads = random.Random(seed), []
    for _ in range(4):
        ancestor = rng.choices(RESIDUES, k=10)
        for _ in range(rng.randint(1, 12)):
            cdr3 = "".join(rng.choice("AG") if rng.random() < 0.2 else letter for letter in ancestor)
            reads += [(*rng.choices(["a", "b"], [9, 1], k=2), cdr3)] * rng.randint(1, 2)
    return reads


def test_each_step_matches_plain_python():
    changes = Counter()
    for seed in range(20):
        reads = small_repertoire(seed)
        table = pl.DataFrame(reads, ["v_call", "j_call", "cdr3_aa"], orient="row")
        steps = [slow_preclusters(reads)]
        refined = steps[0]
        while len(merged := slow_round(refined, is_unseparated)) < len(refined):
            refined = merged
        steps += [refined, slow_round(refined, stays_uniform)]
        for expected, settings in zip(
            steps, [{"refine": False}, {}, {"merge_singletons": True}], strict=True
        ):
            found = lineages(table, method="mobille", j_distance="binary", weights=(1, 1, 0.2), **settings)
            found = [set(part[:, :3].rows()) for part in found.partition_by("clone_id")]
            assert sorted(map(sorted, found)) == sorted(map(sorted, expected)), (seed, settings)
        changes.update(refined=len(steps[1]) < len(steps[0]), absorbed=len(steps[2]) < len(steps[1]))
    assert min(changes.values()) > 5


def test_unrelated_reads_do_not_snowball():
    rng = random.Random(1)
    cdr3s = ["AR" + "".join(rng.choices(RESIDUES, k=6)) + "YFDY" for _ in range(3000)]
    v_calls = [f"v{rng.randrange(10)}" for _ in cdr3s]
    table = pl.DataFrame({"v_call": v_calls, "j_call": "j", "cdr3_aa": cdr3s})
    assert lineages(table, method="mobille")["clone_id"].unique_counts().max() < 20


def test_rare_sequences_are_left_out():
    table = pl.DataFrame({"sequence": ["AC", "ac", "GG", "TT"], "duplicate_count": [1, None, 2, 1]})
    table = table.with_columns(v_call=pl.lit("v"), j_call=pl.lit("j"), junction_aa=pl.lit("CARDYW"))
    assert lineages(table, method="mobille", min_copies=2)["clone_id"].to_list() == ["1", "1", "1", None]


def test_the_cdr3_comes_from_whichever_column_has_it():
    table = pl.DataFrame(
        {
            "cdr3_aa": ["AR", None, None, None, None],
            "junction_aa": [None, "CARW", None, None, None],
            "junction": [None, None, "tgtgcgagatgg", "TGTTGG", "TGTTTTTTTTGG"],
            "v_call": "v",
            "j_call": "j",
        }
    )
    assert lineages(table, method="mobille")["clone_id"].to_list() == ["1", "1", "1", None, "2"]


def test_the_published_simulations(data):
    scores = [
        compare(lineages(path, method="mobille"), str(path).replace(".airr.", ".truth.")).figures
        for path in (data / "mobille").glob("*.airr.tsv.gz")
    ]
    assert len(scores) == 12
    assert mean(figures["pairwise_f"] for figures in scores) >= 99.95
    assert mean(figures["closeness_f"] for figures in scores) >= 99.5


@pytest.mark.parametrize("kind", TWINS)
def test_every_distance_works_on_an_imgt_table(data, kind):
    distances = {"v_distance": kind, "cdr3_distance": kind, "j_distance": kind}
    found = lineages(data / "mobille/l0046_poly.airr.tsv.gz", method="mobille", **distances)
    assert compare(found, data / "mobille/l0046_poly.truth.tsv.gz").figures["pairwise_f"] > 95
