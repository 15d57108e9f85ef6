"""The alignments and the quick trees of a report's lineages."""

import itertools

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from clonaire.phylo.parsimony import parsimony_tree
from clonaire.reporting.alignments import line_up
from clonaire.reporting.sketches import sketch_trees

V = "GCT" * 9 + "..." + "GAA" * 93
OTHER_V = "GCT" * 9 + "..." + "GAA" * 60 + "CCC" * 33
JUNCTION, J = "TGTGCGAAAGGGTACTGG", "GGCCAGGGAACCCTGGTCACC"
MASK = V + "TGTGCGNNNNNNTACTGG" + J


def member(name, v=V, junction=JUNCTION, germline=V, **others):
    own = germline + "TGTGCG" + "N" * (len(junction) - 12) + "TACTGG" + J
    return {
        **{"sequence_id": name, "clone_id": "1", "locus": "IGH", "copies": 1, "junction": junction},
        **{"v_call": "V1" if germline == V else "V2", "j_call": "J1"},
        **{"sequence_alignment": v + junction + J, "germline_alignment": own},
        "germline_alignment_d_mask": MASK,
        **others,
    }


def lined_up(*members, ancestor=JUNCTION):
    reads = pl.DataFrame(members).cast({"germline_alignment_d_mask": pl.String}).with_row_index("row")
    lineage = {"clone_id": "1", "locus": "IGH", "sequences": len(members), "ancestor_junction": ancestor}
    lineages = pl.DataFrame([lineage]).cast({"ancestor_junction": pl.String})
    return line_up(reads, lineages), reads, lineages


def changed(*columns):
    return "".join("C" if at in columns else base for at, base in enumerate(V))


def test_members_are_counted_against_the_ancestor():
    (members, blocks, numberings), *_ = lined_up(
        member("same"),
        member("silent", changed(2)),
        member("both", changed(0), JUNCTION.replace("AAA", "AGA")),
    )
    assert members["mutations", "replacements"].rows() == [(0, 0), (1, 0), (2, 2)]
    assert blocks["is_ancestor", "bases"].rows() == [(True, V + JUNCTION + J)]
    codons, regions = (text.split(",") for text in numberings["codons", "regions"].row(0))
    assert codons[103:110] == ["104", "105", "106", "116", "117", "118", "119"]
    assert regions[103:109] == ["FWR3", *["CDR3"] * 4, "FWR4"]
    assert [regions[codon - 1] for codon in (26, 27, 38, 39)] == ["FWR1", "CDR1", "CDR1", "FWR2"]


def test_a_mask_that_does_not_fit_a_row_gives_it_no_false_mutations():
    (members, blocks, _), *_ = lined_up(
        member("longer", junction=JUNCTION.replace("AAA", "AAATTT")),
        member("plain"),
        member("stranger", OTHER_V, germline=OTHER_V),
    )
    assert members["block", "mutations"].rows() == [(0, 0), (1, 0), (2, 0)]
    assert blocks["is_ancestor"].to_list() == [False, True, False]


def test_a_chimera_is_not_lined_up():
    (members, _, _), *_ = lined_up(member("mixed", OTHER_V, flags="chimera"), member("plain", flags=None))
    assert members["row", "mutations"].rows() == [(1, 0)]


def test_another_tools_alignments_may_lack_gaps_and_hold_insertions():
    def foreign(name, start, inserted):
        row = member(name, changed(302), germline_alignment_d_mask=None)
        for column, extra in (("sequence_alignment", inserted), ("germline_alignment", "-" * len(inserted))):
            text = row[column].replace(".", "")[start:]
            row[column] = text[:50] + extra + text[50:]
        return row

    (members, _, _), *_ = lined_up(foreign("a", 0, ""), foreign("b", 7, "TTTT"), ancestor=None)
    assert members["block", "mutations", "replacements"].rows() == [(0, 1, 1), (0, 1, 1)]


def test_a_sketch_puts_shared_mutations_on_one_branch():
    rows = {"left": (0, 3, 6), "naive": (), "right": (0, 3, 9, 12), "twin": (0, 3, 6), "child": (0, 3, 6, 15)}
    found = sketch_trees(*lined_up(*(member(name, changed(*columns)) for name, columns in rows.items())))
    nodes = found["nodes"].with_columns(pl.col("node_id", "parent_id").str.replace(r"\t\d+", ""))
    assert set(nodes["node_id", "parent_id", "changes", "sequences"].rows()) == {
        *[("node", None, 0, 0), ("naive", "node", 0, 1), ("node", "node", 2, 0)],
        *[("left", "node", 1, 2), ("right", "node", 2, 1), ("child", "left", 1, 1)],
    }
    names = found["nodes"]["node_id"].to_list()
    assert all(parent in names[:at] for at, parent in enumerate(found["nodes"]["parent_id"]) if at)


@settings(max_examples=30)
@given(st.lists(st.lists(st.integers(0, 4), min_size=3, max_size=3), min_size=3, max_size=5))
def test_a_parsimony_tree_keeps_the_rows_and_has_the_best_inner_bases(lists):
    rows = np.array(lists, np.uint8)
    parents, bases = parsimony_tree(rows)
    assert ((bases[: len(rows)] == rows) | (rows == 4)).all()
    for given_bases, found in zip(rows.T, bases.T, strict=True):
        choices = [[base] if base < 4 else range(4) for base in [*given_bases, *[4] * (len(rows) - 2)]]
        every = np.array(list(itertools.product(*choices)))
        assert (found[1:] != found[parents[1:]]).sum() == (every[:, 1:] != every[:, parents[1:]]).sum(1).min()
