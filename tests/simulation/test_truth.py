"""The truth, checked against the reads and the germlines with plain Python."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from clonaire.api.simulate import simulate
from clonaire.germlines.store import load_reference
from clonaire.kernels.alphabet import encode
from clonaire.model.neutral import neutral_model
from clonaire.model.parameters import FWR4_PLACE, JUNCTION_PLACE, TRIMS, contexts

HUMAN = load_reference("human")
ALL_LOCI = "IGH,IGK,IGL"


def rows(**options):
    result = simulate(**options)
    return result.truth.join(result.reads, on="sequence_id", validate="1:1").to_dicts()


def allele(call):
    return HUMAN.by_name[call.split(",")[0]]


def differences(first, second):
    return [at for at, (a, b) in enumerate(zip(first, second, strict=True)) if a != b and "-" not in a + b]


def has_stop(sequence):
    return any(sequence[at : at + 3] in ("TAA", "TAG", "TGA") for at in range(0, len(sequence), 3))


@pytest.mark.parametrize("protocol", ["repertoire", "igscueal", "igscueal-plain", "oligoclonal"])
def test_naive_sequences_are_made_of_the_stated_parts(protocol):
    for row in rows(protocol=protocol, locus=ALL_LOCI)[:2000]:
        v, j, naive = allele(row["v_call"]), allele(row["j_call"]), row["naive_sequence"]
        d = allele(row["d_call"]).sequence if row["d_call"] else ""
        expected = (
            v.completed[: len(v.completed) - row["v_3p_del"]],
            naive[row["v_length"] :][: row["np1_length"]],
            d[row["d_5p_del"] : len(d) - row["d_3p_del"]],
            naive[: -row["j_length"]][::-1][: row["np2_length"]][::-1],
            j.completed[row["j_5p_del"] :],
        )
        assert naive == "".join(expected)
        assert [row[f"{part}_length"] for part in ("v", "np1", "d", "np2", "j")] == list(map(len, expected))
        assert bool(d) == bool(row["d_length"])
        assert v.locus == j.locus == row["locus"]
        junction = slice(v.anchor, len(naive) - len(j.completed) + j.anchor + 3)
        assert (row["naive_junction"], row["junction"]) == (naive[junction], row["sequence"][junction])
        assert row["mutations"] == len(differences(naive, row["sequence"]))
        assert row["productive"] == (len(row["junction"]) % 3 == 0 and not has_stop(row["sequence"]))


@pytest.mark.parametrize("protocol", ["repertoire", "lineage", "study", "igscueal-clones"])
@pytest.mark.parametrize("count", [0, 7, 140])
def test_an_exact_number_of_mutations_holds_in_spite_of_indels(protocol, count):
    truth = simulate(protocol=protocol, reads=300, mutations=count, indel_rate=1).truth
    assert truth["mutations"].unique().to_list() == [count]


@pytest.mark.parametrize("protocol", ["unrelated", "repertoire"])
def test_the_mutation_rate_is_the_share_of_bases_that_differ(protocol):
    truth = simulate(protocol=protocol, reads=3000, mutation_rate=0.2).truth
    assert truth["mutations"].sum() / truth["naive_sequence"].str.len_bytes().sum() == pytest.approx(
        0.2, 0.03
    )


def test_selection_keeps_lineages_productive_and_their_anchors_whole():
    for row in rows(reads=2000, mutation_rate=0.3, indel_rate=2):
        assert row["productive"]
        assert not has_stop(row["sequence"])
        assert row["junction"] in row["sequence"]
        assert row["junction"][:3] in ("TGT", "TGC")
        assert row["junction"][-3:] == "TGG"
        assert len(row["sequence"]) == len(row["naive_sequence"]) + row["inserted"] - row["deleted"]


def test_indels_come_at_their_rate_and_insertions_repeat_what_precedes_them():
    found = rows(protocol="unrelated", reads=4000, mutations=0, indel_rate=0.1)
    assert np.mean([row["sequence"] != row["naive_sequence"] for row in found]) == pytest.approx(0.095, 0.15)
    single = [row for row in found if (row["inserted"], row["deleted"]) == (3, 0)]
    assert single
    for row in single:
        naive = row["naive_sequence"]
        assert row["sequence"] in (naive[: at + 3] + naive[at:] for at in range(0, len(naive), 3))


def test_nonproductive_lineages_come_at_their_share():
    truth = simulate(protocol="unrelated", reads=2000, mutations=0, nonproductive=0.3).truth
    assert truth["productive"].mean() == pytest.approx(0.7, abs=0.04)


def test_mutations_follow_the_contexts_and_substitutions_of_the_model():
    model = neutral_model()
    observed, expected, transitions = Counter(), Counter(), 0
    for row in rows(protocol="igscueal", reads=30_000, mutations=1, model=model):
        naive = row["naive_sequence"]
        weights = model.mutation.mutability[contexts(encode(naive))]
        (at,) = differences(naive, row["sequence"])
        observed[weights[at]] += 1
        transitions += naive[at] + row["sequence"][at] in ("AG", "GA", "CT", "TC")
        for weight, count in Counter(weights.tolist()).items():
            expected[weight] += weight * count / weights.sum()
    assert dict(observed) == pytest.approx(dict(expected), rel=0.08)
    assert transitions / 30_000 == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("place", [40, JUNCTION_PLACE, FWR4_PLACE])
def test_mutations_follow_the_places_of_the_model(place):
    model = neutral_model()
    places = np.zeros_like(model.mutation.places)
    places[place] = 1e6
    model = replace(model, mutation=replace(model.mutation, places=places))
    for row in rows(protocol="igscueal", reads=100, mutations=1, model=model):
        v = allele(row["v_call"])
        columns = [column for column, base in enumerate(v.gapped) if base != "."]
        (at,) = differences(row["naive_sequence"], row["sequence"])
        if at < v.anchor:
            assert columns[at - len(v.borrowed_start)] // 3 == place
        else:
            assert place == (JUNCTION_PLACE if at < v.anchor + len(row["junction"]) else FWR4_PLACE)


def test_recombination_follows_the_model():
    model = neutral_model()
    only_c_after_a = np.array([[0, 1.0, 0, 0], [1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]])
    heavy = replace(model.loci["IGH"], n_bases=only_c_after_a, without_d=0.5)
    model = replace(
        model,
        loci={**model.loci, "IGH": heavy},
        gene_usage={"IGHJ4": 1e9},
        gene_trims={"IGHJ4": {"j5": np.eye(TRIMS)[5]}},
    )
    found = rows(protocol="unrelated", reads=500, model=model)
    assert {(allele(row["j_call"]).gene, row["j_5p_del"]) for row in found} == {("IGHJ4", 5)}
    assert np.mean([row["d_call"] is None for row in found]) == pytest.approx(0.52, abs=0.08)
    added = [row["naive_sequence"][row["v_length"] :][: row["np1_length"]] for row in found]
    assert {bases[at + 1] for bases in added for at in range(len(bases) - 1) if bases[at] == "A"} == {"C"}


def test_plain_rearrangements_are_each_combination_once():
    reference = replace(HUMAN, v=tuple(a for a in HUMAN.v if not a.rare)[:12], d=HUMAN.d[:4])
    genes = [{a.gene for a in part if a.locus == "IGH"} for part in (reference.v, reference.d, reference.j)]
    genes[0] = {gene for gene in genes[0] if f"{gene}*01" in reference.by_name}
    found = rows(protocol="igscueal-plain", germlines=reference)
    parts = [[allele(row[f"{segment}_call"]) for segment in "vdj"] for row in found]
    assert sorted(tuple(a.gene for a in part) for part in parts) == sorted(product(*genes))
    assert [row["sequence"] for row in found] == ["".join(a.completed for a in part) for part in parts]


def test_unrelated_reads_are_distinct_even_in_light_chains():
    result = simulate(protocol="unrelated", locus="IGK", reads=20_000, mutations=0)
    assert result.truth["clone_id"].n_unique() == result.reads["sequence"].n_unique() == 20_000


def test_a_donor_is_diploid_and_uses_only_its_own_alleles():
    result = simulate(protocol="study", reads=4000)
    copies = result.genotypes.group_by("subject", "gene").len()["len"]
    assert set(copies) == {1, 2}
    carried = set(result.genotypes.select("subject", "allele").rows())
    for column in ("v_call", "d_call", "j_call", "c_call"):
        used = result.truth.select("subject", pl.col(column).str.split(",").list.first()).drop_nulls()
        assert set(used.rows()) <= carried
    first, second = result.genotypes.partition_by("subject")
    assert set(first["allele"]) != set(second["allele"])


def test_sequencing_errors_are_counted_and_come_at_their_rate():
    found = rows(reads=1000, error_rate=0.02)
    assert all(row["errors"] == len(differences(row["molecule"], row["sequence"])) for row in found)
    assert np.mean([row["errors"] / len(row["sequence"]) for row in found]) == pytest.approx(0.02, 0.05)


@pytest.mark.parametrize("protocol", ["repertoire", "lineage", "study", "monoclonal", "igscueal-clones"])
def test_the_genealogy_is_a_tree_whose_tips_are_the_reads(protocol):
    result = simulate(protocol=protocol, reads=600, error_rate=0, indel_rate=0.5)
    truth = result.truth.join(result.reads, on="sequence_id")
    truth = truth.filter(pl.len().over("clone_id", "locus") > 1).rows_by_key("sequence_id", named=True)
    seen = {(row["clone_id"], row["locus"], "naive"): row["naive_sequence"] for (row,) in truth.values()}
    parents = set(result.genealogy["parent_id"])
    for node in result.genealogy.to_dicts():
        tree, text = (node["clone_id"], node["locus"]), node["alignment"]
        parent = seen[*tree, node["parent_id"]]
        seen[*tree, node["node_id"]] = text
        assert all(text[at] == "-" for at, base in enumerate(parent) if base == "-")
        assert node["mutations"] == len(differences(seen[*tree, "naive"], text))
        assert (node["sequence_id"] is None) == (node["node_id"] in parents)
        if node["sequence_id"]:
            (read,) = truth.pop(node["sequence_id"])
            assert (read["clone_id"], read["locus"]) == tree
            assert read["inserted"] or read["sequence"].startswith(text.replace("-", ""))
    assert not truth


def test_children_inherit_their_parents_mutations():
    nodes = simulate(protocol="lineage", reads=300).genealogy.rows_by_key("node_id", named=True, unique=True)
    gained = changed = 0
    for node in nodes.values():
        if parent := nodes.get(node["parent_id"]):
            gained += node["mutations"] - parent["mutations"]
            changed += len(differences(node["alignment"], parent["alignment"]))
    assert gained < changed < 1.3 * gained  # Some sites are hit twice, but few.


def mutations_of(row):
    pairs = enumerate(zip(row["naive_sequence"], row["sequence"], strict=True))
    return {(at, base) for at, (naive, base) in pairs if base != naive}


def test_the_trunk_has_its_share_of_the_mutations():
    def shared(trunk):
        drawn = rows(protocol="lineage", reads=2, mutations=40, trunk=trunk)
        return len(set.intersection(*map(mutations_of, drawn)))

    assert shared(1) == 40
    assert shared(0.1) < 15 < shared(0.75) < 35


def test_selection_makes_separate_branches_converge():
    def repeats(selection, seed):
        """How many mutations two reads share that have no trunk."""
        drawn = rows(protocol="lineage", reads=2, mutations=60, trunk=0, selection=selection, seed=seed)
        return len(set.intersection(*map(mutations_of, drawn)))

    neutral, selected = (sum(repeats(selection, seed) for seed in range(6)) for selection in (0, 2))
    assert selected > 1.5 * neutral


def test_junction_indels_lie_in_the_junction():
    drawn = rows(protocol="unrelated", reads=200, mutation_rate=0, junction_indel_rate=1)
    changed = [len(row["junction"]) - len(row["naive_junction"]) for row in drawn]
    assert changed == [len(row["sequence"]) - len(row["naive_sequence"]) for row in drawn]
    assert sum(map(bool, changed)) > 80
