"""Reads that leave room for doubt: short ones, chimeras and bases of low quality."""

from dataclasses import replace

import polars as pl
from reads import (
    HEAVY,
    HUMAN,
    JUNCTION,
    KAPPA,
    annotate,
    bases,
    mutate,
    random_bases,
    reverse_complement,
    row,
)

import clonaire
from clonaire.annotation.doubts import sure_sequences
from clonaire.formats.tables import read_table

CYS = 285
SWITCHED = bases("IGHV3-30*18")[:120] + HEAVY[120:]


def test_a_j_vouches_for_a_short_mutated_v():
    found = annotate(*(mutate(HEAVY[CYS - 42 : CYS], 0.2, seed) + HEAVY[CYS:] for seed in range(100)))
    assert found["junction"].to_list() == [JUNCTION] * 100


def test_a_short_mutated_v_without_a_j_gets_no_call():
    short = "".join(
        reverse_complement(HEAVY[at]) if at % 6 == 2 else HEAVY[at] for at in range(CYS - 42, CYS)
    )
    found = annotate(short + HEAVY[CYS:], short + HEAVY[CYS:296] + random_bases(80))
    assert found["failure"].to_list() == [None, "no V gene"]


def test_a_read_cut_close_to_both_anchors_keeps_its_junction():
    read = "GAAGACACAGCCGTTTATTATTGTGGTAGAGATCTCGCAGTTAGCTCCACAGTTGCCGGTACTAACTGGCTCGACCCCCGGGGCCTG"
    assert row(read)["junction"] == read[21:-6]


def test_a_d_j_join_gets_no_v():
    found = annotate(*(random_bases(20 + seed, seed) + HEAVY[301:] for seed in range(200)))
    assert found["failure"].to_list() == ["no V gene"] * 200


def test_a_v_primer_on_another_template_gets_no_call():
    found = annotate(*(HEAVY[:24] + random_bases(400, seed) for seed in range(50)), HEAVY[:30])
    assert found["failure"].to_list() == ["no V gene"] * 50 + ["no J gene"]


def test_a_switch_between_two_genes_is_a_chimera():
    other_shape = bases("IGHV4-39*01")[:126] + HEAVY[120:]
    found = annotate(SWITCHED, mutate(SWITCHED[:CYS], 0.04) + HEAVY[CYS:], other_shape)
    assert found["flags"].to_list() == ["chimera"] * 3
    assert found["junction"].to_list() == [JUNCTION] * 3


def test_a_chimera_keeps_its_lineage_and_stays_out_of_alleles_mutations_and_trees(tmp_path):
    relatives = [HEAVY[:at] + reverse_complement(HEAVY[at]) + HEAVY[at + 1 :] for at in (60, 90, 200)]
    reads = {f"r{number}": read for number, read in enumerate(relatives)} | {"switched": SWITCHED}
    reads["cut"] = HEAVY[:-34]
    (tmp_path / "reads.fasta").write_text("".join(f">{name}\n{read}\n" for name, read in reads.items()))
    result = clonaire.run(tmp_path / "reads.fasta", out=tmp_path / "run")
    assert result.lineage_count == 1
    assert read_table(result.folder / "rearrangements.tsv")["clone_id"].count() == 4
    assert result.genotype["reads"].max() == 4
    assert read_table(result.folder / "stats/mutation.tsv")["mutations_copies"].cast(int).sum() == 3
    for nodes in (read_table(result.folder / "trees/nodes.tsv"), clonaire.trees(result.folder).nodes):
        assert set(nodes["node_id"]) & set(reads) == {"r0", "r1", "r2"}


def test_hypermutation_is_no_chimera():
    found = annotate(*(mutate(HEAVY[:CYS], 0.02 * (seed % 12), seed) + HEAVY[CYS:] for seed in range(300)))
    assert found["flags"].is_null().all()


def test_a_primer_for_another_family_is_no_chimera():
    assert row(bases("IGHV2-5*01")[:24] + HEAVY[24:])["flags"] is None


def test_gene_conversion_is_no_chimera():
    assert row(SWITCHED, germlines=replace(HUMAN, gene_conversion=True))["flags"] is None


def test_a_j_of_another_locus_is_a_chimera():
    lambda_v = bases("IGLV2-14*01")[:-3]
    found = annotate(bases("IGKV1-39*01")[:-2] + bases("IGLJ2*01")[1:], lambda_v + KAPPA[-37:], KAPPA)
    assert found["flags"].to_list() == ["chimera", "chimera", None]


def test_a_pseudogene_is_called_and_flagged():
    found = row(bases("IGKV1-37*01")[:-2] + KAPPA[-37:])
    assert found["v_call"].startswith("IGKV1-37*01")
    assert "pseudogene" in found["flags"]


def with_qualities(read, poor, score="+"):
    return {"sequence": read, "quality": "".join(score if at in poor else "I" for at in range(len(read)))}


def test_a_doubtful_base_is_no_mutation_on_either_strand():
    read = HEAVY[:100] + "A" + HEAVY[101:200] + "C" + HEAVY[201:]
    rows = [
        with_qualities(read, []),
        with_qualities(read, [100]),
        with_qualities(reverse_complement(read), [len(read) - 101]),
        with_qualities(read, range(len(read)), "!"),
    ]
    found = clonaire.annotate(pl.DataFrame(rows))
    assert found["v_mutations"].to_list() == [2, 1, 1, 2]
    assert found["sequence"].to_list() == [read] * 4
    assert found["sequence_alignment"][1].replace(".", "") == read[:100] + "N" + read[101:]
    assert sure_sequences(pl.DataFrame(rows)).str.count_matches("N").to_list() == [0, 1, 1, 0]


def test_a_doubtful_base_is_weak_evidence():
    first, second = bases("IGHV3-23*01"), bases("IGHV3-23*04")
    (site,) = (at for at, (one, other) in enumerate(zip(first, second, strict=True)) if one != other)
    rows = [with_qualities(second + HEAVY[296:], [site], score) for score in "I+#"]
    cells = clonaire.annotate(pl.DataFrame(rows))["v_candidates"]
    sure, weak, none = cells.str.extract(r"IGHV3-23\*04:([\d.]+)").cast(float).fill_null(0)
    assert sure > weak + 0.01 > none + 0.1
