import math
from dataclasses import replace

import numpy as np
import pytest

import clonaire
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.locate import locate
from clonaire.clonality.grouping.likelihood.lights import MOST, WRONG, Lights
from clonaire.clonality.grouping.likelihood.pairs import pair_evidence
from clonaire.clonality.grouping.likelihood.profiles import from_frames
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.germlines.store import load_reference
from clonaire.kernels.packed import pack
from clonaire.model.parameters import INSERTS
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers


@pytest.fixture(scope="module")
def chains():
    """Weighed light chains, their annotator, and the rows of each true lineage, largest first."""
    drawn = clonaire.simulate(reads=300, locus="IGK,IGL", mutation_rate=0.05, seed=5)
    annotator = fit_annotator(drawn.reads["sequence"], load_reference("human"), load_model(), Workers(1))
    found = from_frames(locate(pack(drawn.reads["sequence"]), annotator.index))
    members = drawn.truth.with_row_index().group_by("clone_id", maintain_order=True).agg("index")["index"]
    return weigh(found, annotator.index), annotator, sorted(members.to_list(), key=len, reverse=True)


def test_the_odds_match_plain_python(chains):
    profiles, annotator, _ = chains
    rng = np.random.default_rng(1)
    places = np.where(rng.random((200, 2)) < [0.9, 0.3], rng.integers(profiles.size, size=(200, 2)), -1)
    places[places[:, 0] < 0] = -1
    lights, (firsts, seconds) = Lights.of(profiles, places, annotator), rng.integers(200, size=(2, 1000))

    def odds(one, other):
        if profiles.locus[one] != profiles.locus[other]:
            return 0
        pair = np.array([one]), np.array([other])
        raw = math.exp(pair_evidence(pair, profiles, lights.background, MOST)[0])
        return raw / (1 + raw / math.exp(MOST))

    def expected(first, second):
        ways = [odds(one, other) for one in places[first] for other in places[second] if min(one, other) >= 0]
        return math.log(WRONG + (1 - WRONG) * np.mean(ways)) if ways else 0

    found = lights.log_odds(firsts, seconds, Workers(1))
    assert found.tolist() == pytest.approx(list(map(expected, firsts, seconds)))
    assert found.min() < -4
    assert found.max() > 7


def test_a_group_keeps_its_light_chain_in_spite_of_a_stray(chains):
    profiles, annotator, (ours, theirs, third, *_) = chains
    firsts = [*ours[:4], theirs[0], ours[4], third[0]]
    lights = Lights.of(profiles, np.column_stack([firsts, [-1] * 7]), annotator)
    labels = np.array([0, 0, 0, 0, 0, 1, 2])
    is_root, is_new = np.diff(labels, prepend=-1) > 0, np.bincount(labels) > 1
    lights = lights.joined(labels, is_root, is_new, annotator, Workers(1))
    assert lights.cells.tolist() == [[4, 1], [1, 0], [1, 0]]
    relative, stranger = lights.log_odds(np.array([0, 0]), np.array([1, 2]), Workers(1))
    assert relative > 2
    assert stranger == pytest.approx(math.log(WRONG), abs=0.1)


def test_light_chains_halve_the_errors_of_a_crowded_repertoire():
    model, reference = load_model("default"), load_reference("human")
    genes = {allele.gene for allele in (*reference.v, *reference.d, *reference.j) if allele.locus == "IGH"}
    usage = {**model.gene_usage, **dict.fromkeys(genes - {"IGHV3-23", "IGHD3-22", "IGHJ4"}, 1e-6)}
    loci = {**model.loci, "IGH": replace(model.loci["IGH"], n1=np.eye(INSERTS)[1], n2=np.eye(INSERTS)[1])}
    model = replace(model, loci=loci, gene_usage=usage)
    drawn = clonaire.simulate(reads=3000, layout="cells", model=model)
    rows = drawn.truth.select(
        "cell_id", "locus", "v_call", "j_call", drawn.reads["sequence"], known="clone_id"
    )

    def errors(table):
        """False merges and false splits."""
        heavy = clonaire.lineages(table).filter(locus="IGH")
        return (
            2 * heavy.n_unique(["clone_id", "known"])
            - heavy["clone_id"].n_unique()
            - heavy["known"].n_unique()
        )

    alone, paired = errors(rows.drop("cell_id")), errors(rows)
    assert alone >= 8
    assert paired <= alone / 2
