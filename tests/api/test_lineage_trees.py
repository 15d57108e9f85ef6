import json
import re
import shutil
import subprocess
from urllib.parse import unquote

import numpy as np
import polars as pl
import pytest
from Bio import Phylo
from polars.testing import assert_frame_equal

import clonaire
from clonaire.api.trees import trees
from clonaire.errors import InputError, UsageError

NAMES = [
    "it's",
    "a b",
    "(x:1,y);",
    "[z]",
    'q"',
    "é",
    "node1",
    "ancestor",
    "50%",
    "back\\",
    "a_b",
    "12",
    "0.5",
]


def lineage(reads, **options):
    simulation = clonaire.simulate(protocol="lineage", reads=reads, **options)
    known = simulation.truth.select("v_call", "clone_id", "junction", "^cell_id$")
    return simulation, simulation.reads.select("sequence_id", "sequence").hstack(known)


@pytest.fixture(scope="module")
def table():
    return lineage(40, seed=2)[1]


@pytest.fixture(scope="module")
def nodes(table):
    return trees(table).nodes


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    """Lineages of many, two and one reads, with awkward names."""
    awkward = table.head(len(NAMES) + 3).with_columns(
        sequence_id=pl.Series([*NAMES, "x", "y", "z"]),
        clone_id=pl.Series(["../1"] * len(NAMES) + ["2", "2", "3"]),
    )
    trees(awkward, out := tmp_path_factory.mktemp("trees"))
    return out


def clades(rows, reads):
    below = {node: {reads[node]} if node in reads else set() for node, _ in rows}
    for node, parent in reversed(rows):
        below.get(parent, set()).update(below[node])
    return {frozenset(found) for found in below.values() if len(found) > 1}


def test_clades_are_mostly_true():
    simulation, table = lineage(60, seed=5, mutation_rate=0.1)
    true, found = simulation.genealogy, trees(table).nodes
    wanted = clades(
        true.select("node_id", "parent_id").rows(),
        dict(true.select("node_id", "sequence_id").drop_nulls().rows()),
    )
    ours = clades(
        found.select("node_id", "parent_id").rows(),
        {name: name for name in table["sequence_id"]},
    )
    assert len(ours & wanted) > max(0.75 * len(ours), 25)


def test_mutations_lead_from_each_parent_to_its_child(table):
    result = trees(table)
    positions = {
        (codon, str(place)): at
        for at, (codon, place) in enumerate(result.bases.select("codon", "place").rows())
    }
    sequences = dict(result.nodes.select("node_id", "sequence").rows())
    assert sequences["ancestor"] == result.ancestors["sequence"].item()
    assert all(sequences[name] == read for name, read in table.select("sequence_id", "sequence").rows())
    for node in result.nodes[1:].to_dicts():
        bases = list(sequences[node["parent_id"]])
        for old, codon, place, new in re.findall(r"(\w)([\d.]+)\((\d)\)(\w)", node["mutations"] or ""):
            assert bases[positions[codon, place]] == old
            bases[positions[codon, place]] = new
        assert "".join(bases) == node["sequence"]
        assert (node["length"] > 0) == bool(node["mutations"])


def test_an_observed_ancestor_is_an_inner_node():
    naive = lineage(1, seed=4)[0].truth["naive_sequence"][0]
    cys = re.search("TG[TC]", naive[63:66]).start() + 63  # Codon 23, after the gap at codon 10.
    mother = naive[:cys] + "A" + naive[cys + 1 :]
    daughter = "T" + mother[1:]
    table = pl.DataFrame(
        {"sequence_id": ["m", "d"], "sequence": [mother, daughter], "v_call": "IGHV1", "clone_id": 1}
    )
    found = trees(table).nodes[1:]
    assert found.select("node_id", "parent_id").rows() == [("m", "ancestor"), ("d", "m")]
    assert found.select("mutations", "replacements").row(0) == ("T23(1)A", "C23S")


def test_the_order_of_rows_and_the_threads_change_nothing(table, nodes):
    assert_frame_equal(trees(table.reverse(), threads=1).nodes, nodes)


def test_the_centre_has_the_least_squared_distances(table):
    result = trees(table)
    paths = {None: {}}
    for node, parent, length in result.nodes.select("node_id", "parent_id", "length").rows():
        paths[node] = paths[parent] | {node: length}
    tips = result.nodes.filter("observed").unique("sequence")["node_id"]

    def squares(node):
        apart = ((paths[node].items() ^ paths[tip].items()) for tip in tips)
        return sum(sum(length for _, length in branches) ** 2 for branches in apart)

    assert squares(result.trees["centre_id"].item()) == pytest.approx(
        min(map(squares, result.nodes["node_id"]))
    )


def test_the_rest_of_a_large_lineage_is_attached(table, nodes):
    result = trees(table, max_tips=10)
    found = result.nodes.filter("observed")
    assert sorted(found["node_id"]) == sorted(table["sequence_id"])
    assert found.filter(~pl.col("attached"))["sequence"].n_unique() == 10
    assert result.trees["attached"].item() == found["attached"].sum()
    assert result.nodes["length"].sum() < 2 * nodes["length"].sum()


def test_indels_cuts_and_failures_keep_the_others_in_line(table):
    read, junction = table.select("sequence", "junction").row(0)
    at = read.index(junction) + len(junction) // 2
    variants = [
        read,
        read[:at] + read[at + 3 :],
        read[:at] + "TTT" + read[at:],
        read[100:-10],
        "ACGT" * 50,
        None,
    ]
    rows = pl.DataFrame(
        {"sequence_id": list("abcdef"), "sequence": variants, "v_call": "IGHV1", "clone_id": 1}
    )
    result = trees(rows)
    found = dict(result.nodes.select("node_id", "sequence").rows())
    assert found["a"] == found["c"] == read
    assert found["b"].replace("---", "") == variants[1]
    assert found["d"].strip("N") in read
    assert result.trees["left_out"].item() == 2


def test_paired_chains_make_one_tree(tmp_path):
    simulation, table = lineage(60, layout="cells", seed=2)
    light = table.filter(~pl.col("v_call").str.starts_with("IGH"))
    result = trees(table.filter(pl.col("sequence_id") != light["sequence_id"][0]), tmp_path)
    cells = result.nodes.filter("observed")
    assert cells.height == 30
    assert set(cells.select("cell_id", "light_sequence").drop_nulls().rows()) >= set(
        light[1:].select("cell_id", "sequence").rows()
    )
    assert result.nodes.filter(pl.col("mutations").is_null() & pl.col("light_mutations").is_not_null()).height
    assert result.ancestors["locus"].sort().to_list() == simulation.truth["locus"].unique().sort().to_list()
    assert len(list(tmp_path.glob("*.fasta"))) == 2


def test_biopython_reads_every_name(folder):
    tree = Phylo.read(folder / "clone_..%2F1.nwk", "newick")
    assert {unquote(clade.name) for clade in tree.find_clades()} >= set(NAMES)
    assert tree.root.name == "_ancestor"


@pytest.mark.parametrize("form", ["{}", "-{}.5", "{}e3", "1_{}"])
def test_a_number_on_an_inner_node_stays_a_name(table, tmp_path, form):
    names = [form.format(number) for number in range(table.height)]
    result = trees(table.with_columns(sequence_id=pl.Series(names)), tmp_path)
    assert result.nodes["parent_id"].is_in(names).any()
    (path,) = tmp_path.glob("*.nwk")
    assert {unquote(clade.name) for clade in Phylo.read(path, "newick").find_clades()} >= set(names)


def test_ape_reads_every_tree(folder):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(ape)"], check=False).returncode
    ):
        pytest.skip("needs R's ape")
    script = "for (f in commandArgs(TRUE)) {t <- ape::read.tree(f); writeLines(c(t$tip.label, t$node.label))}"
    names = subprocess.check_output(["Rscript", "-e", script, *folder.glob("*.nwk")], text=True).split()
    nodes = pl.read_csv(folder / "nodes.tsv", separator="\t", infer_schema=False)
    assert sorted(map(unquote, names)) == sorted(nodes["node_id"])


def test_the_json_is_valid_airr(folder):
    schema = pytest.importorskip("airr.schema")
    clones = json.loads((folder / "clones.json").read_text())["Clone"]
    assert [clone["clone_count"] for clone in clones] == [len(NAMES), 2, 1]
    assert all(schema.Schema("Clone").validate_object(clone) for clone in clones)
    assert {node["sequence_id"] for node in clones[0]["nodes"]} == {*NAMES, None}


def test_earlier_trees_go_only_by_force(table, tmp_path):
    trees(table, tmp_path)
    with pytest.raises(UsageError, match="--force"):
        trees(table, tmp_path)
    trees(table.with_columns(clone_id=pl.lit("new")), tmp_path, force=True)
    assert [path.name for path in tmp_path.glob("*.nwk")] == ["clone_new.nwk"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.drop("clone_id"), "clonaire lineages"),
        (lambda table: table.drop("sequence"), "reaches from V into J"),
        (lambda table: table.clear(), "reaches from V into J"),
        (lambda table: table.with_columns(sequence_id=pl.lit("same")), "row 1: sequence_id"),
    ],
)
def test_a_table_that_cannot_give_trees_is_refused(table, spoil, message):
    with pytest.raises(InputError, match=message):
        trees(spoil(table))


def test_subjects_that_share_a_clone_id_stay_apart(table):
    result = trees(table.with_columns(clone_id=1, subject_id=np.arange(table.height) % 2), largest=0)
    assert result.ancestors["clone_id"].to_list() == ["0_1", "1_1"]


def test_samples_that_share_a_barcode_keep_their_own_light_chains():
    table = lineage(4, layout="cells", seed=2, mutation_rate=0.1)[1]
    found = trees(table.with_columns(sample_id="cell_id", cell_id=pl.lit("AAAC"))).nodes.filter("observed")
    assert found["light_sequence_id"].str.replace("contig_2", "contig_1").equals(found["node_id"])


def test_two_heavy_chains_of_a_cell_count_its_light_chain_once():
    cell = lineage(2, layout="cells", seed=2)[1]
    table = pl.concat([cell, cell.head(1).with_columns(sequence_id=pl.lit("twin"))])
    assert trees(table).trees.select("sequences", "left_out").row(0) == (2, 0)
