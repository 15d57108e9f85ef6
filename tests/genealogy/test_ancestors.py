from collections import Counter

import numpy as np
import polars as pl
import pytest

import clonaire
from clonaire.api.trees import trees
from clonaire.clonality.genealogy.branches import cdr3_codons
from clonaire.clonality.genealogy.common import common_ancestors
from clonaire.germlines.store import load_reference


def errors(one, other):
    return sum(a != b for a, b in zip(one, other, strict=False)) + abs(len(one) - len(other))


@pytest.fixture(scope="module")
def repertoire():
    truth = (simulation := clonaire.simulate(reads=1500, seed=3, mutation_rate=0.08)).truth
    table = simulation.reads.hstack(truth.select("v_call", "clone_id"))
    return truth.with_columns(pl.col("clone_id").cast(pl.String)), trees(table, largest=60)


def test_ancestors_have_half_the_errors_of_a_consensus(repertoire):
    truth, result = repertoire
    inferred, ours, theirs = dict(result.ancestors.select("clone_id", "junction").rows()), 0, 0
    for (clone,), members in truth.filter(pl.len().over("clone_id") > 1).group_by("clone_id"):
        consensus = [Counter(bases).most_common(1)[0][0] for bases in zip(*members["junction"], strict=True)]
        ours += errors(inferred[clone], members["naive_junction"][0])
        theirs += errors(consensus, members["naive_junction"][0])
    assert ours < theirs / 2


def test_probabilities_foretell_the_errors(repertoire):
    truth, result = repertoire
    naives, expected, found = dict(truth.select("clone_id", "naive_sequence").rows()), 0, 0
    for (clone,), bases in result.bases.group_by("clone_id"):
        if bases.height == len(naives[clone]):
            expected += (1 - bases["probability"]).sum()
            found += errors(bases["base"], naives[clone])
    assert 0.75 < found / expected < 1.33
    assert np.allclose(result.bases.select(*"ACGT").sum_horizontal(), 1, atol=1e-3)


def test_productive_lineages_have_productive_ancestors(repertoire):
    ancestors = repertoire[1].ancestors
    assert ancestors["productive"].all()
    assert not ancestors["junction_aa"].str.contains("*", literal=True).any()


def test_a_stop_in_the_d_gene_is_kept_out_only_of_productive_lineages():
    genes = load_reference("human").by_name
    v, d, j = (genes[name].sequence for name in ("IGHV3-23*01", "IGHD3-9*01", "IGHJ4*02"))
    d = d[2:]
    assert d[12:15] == "TGA"
    read = v[:294] + "CCC" + d[:12] + "CGA" + d[15:27] + "CCC" + j[2:]
    shifted = read.replace("CCC" + j[2:], "CC" + j[2:])
    table = pl.DataFrame(
        {"sequence_id": ["a", "b"], "sequence": [read, shifted], "v_call": "IGHV3-23", "clone_id": [1, 2]}
    )
    result = trees(table)
    assert [d[9:21] in junction for junction in result.ancestors["junction"]] == [False, True]
    assert result.bases.filter(position=310)["T"].round(1).to_list() == [0, 1]


def plain_common_ancestor(members, germline):
    def distance(one, other):
        share = np.mean(one[:320] != other[:320])
        return share / (1 - share * 4 / 3)

    def shared(ones, others):
        pairs = [(members[a], members[b]) for a in ones for b in others]
        return np.mean([distance(a, germline) + distance(b, germline) - distance(a, b) for a, b in pairs]) / 2

    def tree(groups):
        """Nested (height, left, right), with a member's row for a tip."""
        while len(groups) > 1:
            pair = max(((a, b) for a in groups for b in groups if a < b), key=lambda pair: shared(*pair))
            groups[pair[0] + pair[1]] = shared(*pair), *map(groups.pop, pair)
        return groups.popitem()[1]

    def fitch(node):
        if len(node) == 2:
            return 1 << node[1], np.zeros(640)
        (left, in_left), (right, in_right) = fitch(node[1]), fitch(node[2])
        return np.where(left & right, left & right, left | right), in_left + in_right + (left & right == 0)

    def vector(node):
        if len(node) == 2:
            return np.eye(4)[node[1]].T
        left, right = (vector(one) + (max(one[0] - node[0], 0) + 0.5 / 320) / 3 * speeds for one in node[1:])
        return left * right / (left * right).sum(0)

    root = tree({(at,): (distance(row, germline), row) for at, row in enumerate(members)})
    changes, usual = fitch(root)[1], np.ones(640)
    length = changes[:320].mean()
    usual[320:370] = (4 + changes[320:370].sum()) / (4 / 1.5 + 50 * length)
    speeds = (1 + changes) / (1 / usual + length)
    return vector(root)


def test_common_ancestors_match_plain_python():
    rng = np.random.default_rng(0)
    rows = [rng.integers(4, size=640, dtype=np.uint8)]
    for _ in range(10):
        parent = rows[rng.integers(len(rows))]
        rows.append(np.where(rng.random(640) < 0.06, rng.integers(4, size=640, dtype=np.uint8), parent))
    members = np.array(rows[1:])
    found = common_ancestors(members, np.array([0, 1, 3, 10]), np.array([rows[0]] * 3), np.full(3, 370))
    for vector, group in zip(found.likelihoods, np.split(members, [1, 3]), strict=True):
        assert np.allclose(vector, plain_common_ancestor(group, rows[0]), atol=1e-4)


@pytest.mark.parametrize(
    ("count", "middle"),
    [
        (5, "107 116"),
        (12, "110 112"),
        (13, "111 112"),
        (14, "111 112.1 112"),
        (17, "111 111.1 111.2 112.2 112.1 112"),
    ],
)
def test_cdr3_is_numbered_as_imgt_does(count, middle):
    codons = cdr3_codons(count)
    assert (len(codons), codons[0], codons[-1]) == (count, "105", "117")
    assert middle in " ".join(codons)


@pytest.mark.parametrize(
    ("name", "v", "j"),
    [("pw57", "IGHV4-34", "IGHJ3"), ("pw99", "IGHV4-34", "IGHJ6"), ("10e8", "IGHV3-15", "IGHJ1")],
)
def test_the_published_clones_have_their_genes(data, name, v, j):
    table = clonaire.annotate(data / f"paper/{name}.fasta.gz").with_columns(clone_id=1)
    calls = trees(table).ancestors.select("v_call", "j_call").row(0)
    assert [call.split("*")[0] for call in calls] == [v, j]
