"""Lineages by likelihood, from reads and tables."""

import itertools
import random

import polars as pl
import pytest

from clonaire import InputError, annotate, compare, lineages, simulate
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.locate import locate
from clonaire.annotation.sampling import Subsample
from clonaire.clonality.grouping.likelihood.method import group
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, from_frames
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.germlines.store import load_reference
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.packed import pack
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers
from clonaire.runtime.shelf import Shelf, write_box

BARE = ["sequence_id", "v_call", "j_call", "junction"]


@pytest.fixture(scope="module")
def simulation():
    return simulate(reads=1500, seed=2, indel_rate=0.1, error_rate=0.003, nonproductive=0.1)


@pytest.fixture(scope="module")
def table(simulation):
    return annotate(simulation.reads)


@pytest.fixture(scope="module")
def found(table):
    return lineages(table)


@pytest.fixture(scope="module")
def founders():
    """Unrelated rearrangements of one V allele, without mutations."""
    reads = annotate(simulate(protocol="unrelated", reads=1500, seed=3, mutation_rate=0).reads)
    reads = reads.filter(
        pl.col("v_call") == pl.col("v_call").mode().sort().first(), pl.col("junction_length") > 50
    )
    return reads["sequence"].to_list()


def partition(labels):
    rows = pl.DataFrame({"label": labels}).with_row_index().drop_nulls()
    return sorted(rows.group_by("label").agg("index")["index"].to_list())


def labels(sequences):
    rows = pl.DataFrame({"sequence": sequences, "v_call": None, "j_call": None})
    return lineages(rows)["clone_id"].to_list()


def mutate(sequence, count, rng):
    letters = list(sequence)
    for site in rng.sample(range(len(letters)), count):
        letters[site] = rng.choice([base for base in "ACGT" if base != letters[site]])
    return "".join(letters)


def family(founder, size, rng, trunk=15):
    ancestor = mutate(founder, trunk, rng)
    return [mutate(ancestor, 3, rng) for _ in range(size)]


def test_simulated_lineages_are_found(simulation, found):
    figures = compare(found, simulation.truth).figures
    assert figures["pairwise_precision"] > 99.9
    assert figures["closeness_f"] > 98.5


def test_calls_and_junctions_alone_are_nearly_as_good(simulation, table):
    figures = compare(lineages(table.select(BARE)), simulation.truth).figures
    assert figures["pairwise_precision"] > 99.9
    assert figures["closeness_f"] > 97


def test_rows_with_and_without_sequences_meet(simulation, table):
    some = table.with_columns(sequence=pl.when(pl.int_range(pl.len()) % 2 == 0).then("sequence"))
    assert compare(lineages(some), simulation.truth).figures["closeness_f"] > 97


def test_order_strand_case_copies_and_threads_do_not_matter(table, found):
    flipped = pl.col("sequence").str.reverse().str.replace_many(list("ACGT"), list("tgca"))
    rows = table.with_row_index().with_columns(sequence=flipped, sequence_id=pl.lit("x"))
    rows = pl.concat([rows, rows.head(300)]).sample(fraction=1, shuffle=True, seed=1)
    again = lineages(rows, threads=3).unique(["index", "clone_id"]).sort("index")
    assert partition(again["clone_id"]) == partition(found["clone_id"])


def test_batches_of_reads_give_the_partition_of_the_table(simulation, found, tmp_path):
    sequences, sample, workers = simulation.reads["sequence"], Subsample(), Workers(1)
    sample.add(sequences, hash_sequences(pack(sequences)))
    annotator = fit_annotator(sample.sequences(), load_reference("human"), load_model("default"), workers)
    boxes, told = [], []
    for at in range(0, 1601, 400):
        profiles = from_frames(locate(pack(sequences[at : at + 400]), annotator.index))
        boxes.append(write_box(tmp_path / str(at), weigh(profiles, annotator.index)))
    parts = Shelf(PROFILE, tuple(boxes))
    assert partition(group(parts, annotator, workers, advance=told.append)) == partition(found["clone_id"])
    assert sum(told) == sequences.len()


def test_subjects_are_kept_apart(table):
    rows = pl.concat(table.head(100).with_columns(subject_id=pl.lit(name)) for name in "ab")
    ids = lineages(rows)["clone_id"]
    assert partition(ids[:100]) == partition(ids[100:])
    assert not set(ids[:100].drop_nulls()) & set(ids[100:])


def test_light_chains_are_grouped_within_their_locus():
    simulation = simulate(reads=900, seed=5, locus="IGH,IGK,IGL", mutation_rate=0.08)
    rows = lineages(annotate(simulation.reads))
    assert rows["locus"].drop_nulls().n_unique() == 3
    assert rows.drop_nulls("clone_id").select(pl.col("locus").n_unique().over("clone_id").max()).item() == 1
    figures = compare(rows, simulation.truth).figures
    assert figures["pairwise_precision"] > 99
    assert figures["pairwise_recall"] > 90


@pytest.mark.parametrize("size", [3, 40])
def test_chimeras_bridge_nothing(founders, size):
    rng = random.Random(size)
    families = [family(founder, size, rng) for founder in founders[:10]]
    chimeras = []
    for one, other in itertools.pairwise(families):
        chimeras += [rng.choice(one)[:cut] + rng.choice(other)[cut:] for cut in (100, 200, 270, 285)]
        chimeras.append(rng.choice(one)[:-65] + rng.choice(other)[-65:])  # Inside the junction.
    ids = labels([read for members in families for read in members] + chimeras)
    assert partition(ids[: 10 * size]) == [list(range(at, at + size)) for at in range(0, 10 * size, size)]


@pytest.mark.parametrize("trunk", [0, 20])
def test_errors_and_chimeras_do_not_split_a_leukaemic_lineage(founders, trunk):
    rng = random.Random(trunk)
    clone, reads = mutate(founders[0], trunk, rng), []
    for _ in range(600):
        read = mutate(clone, rng.randrange(4), rng)
        for _ in range(rng.choice([0, 0, 1, 3])):
            at = rng.randrange(250, len(read))
            read = read[:at] + rng.choice(["", read[at] * 2]) + read[at + 1 :]
        reads.append(read)
    others = [mutate(founder, 20, rng) for founder in founders[1:]]
    reads += [other[:260] + clone[260:] for other in others]
    ids = labels(reads + others)
    assert set(ids[: len(reads)]) <= {"1", None}
    assert ids.count(None) < 10
    assert len(set(ids[len(reads) :]) - {"1"}) == len(others)


def test_an_indel_in_the_junction_splits_nothing(founders):
    rng = random.Random(7)
    reads = family(founders[0], 12, rng)
    reads[:3] = [read[:305] + read[311:] for read in reads[:3]]
    reads[3] = reads[3][:310] + "GGA" + reads[3][310:]
    assert partition(labels(reads + founders[1:]))[0] == list(range(12))


def test_mutations_that_every_read_has_join_nothing(founders):
    allele = mutate(founders[0][:280], 8, random.Random(1))
    assert len(set(labels([allele + founder[280:] for founder in founders]))) == len(founders)


def test_reads_that_are_no_antibodies_stay_without_a_lineage(founders):
    assert labels([None, "", "ACGT" * 90, founders[0][:250], founders[0]]) == [None] * 4 + ["1"]


def test_a_gapped_alignment_serves_as_a_sequence(table):
    rows = table.head(300).select("v_call", "j_call", "sequence_alignment")
    plain = rows.select("v_call", "j_call", sequence=pl.col("sequence_alignment").str.replace_all("[.-]", ""))
    assert lineages(rows)["clone_id"].equals(lineages(plain)["clone_id"])


def test_odd_rows_without_sequences():
    junction = "TGTGCGAGAGATCGGTCTCACCTTACGACTCCGTTTGACTACTGG"
    usual = ("Homsap IGHV1-2*99 F", "IGHJ4*02", junction)
    rows = [
        usual,
        ("IGHV1-2", "IGHJ4", junction.lower().replace("cgg", "cng")),
        ("IGHV9-999*01", "IGHJ9*01", junction),
        ("TRBV2*01", "TRBJ1-1*01", junction),
        *((*usual[:2], odd) for odd in (None, "TGT", "TGT" * 200)),
    ]
    ids = lineages(pl.DataFrame(rows, ["v_call", "j_call", "junction"], orient="row"))["clone_id"]
    assert ids.to_list() == ["1", "1", "1", "2", None, None, None]


def test_tables_that_cannot_be_weighed_are_refused(table):
    with pytest.raises(InputError, match=r"lacks most of their genes, such as Vx .* --germlines"):
        lineages(table.select(BARE).with_columns(v_call=pl.lit("Vx")))
    with pytest.raises(InputError, match="no column named junction"):
        lineages(table.select("v_call", "j_call"))
    assert lineages(table.clear())["clone_id"].is_empty()


def test_real_lineages_stay_whole_among_strangers(data):
    truth = pl.read_csv(data / "clones/real_mix.truth.tsv.gz", separator="\t").rename({"clone_id": "source"})
    rows = lineages(annotate(data / "clones/real_mix.fasta.gz")).join(truth, on="sequence_id")
    for name in ("PW57", "PW99", "10E8"):
        ids = rows.filter(source=name)["clone_id"]
        whole = rows.filter(clone_id=ids.mode()[0])
        assert whole["source"].unique().to_list() == [name]
        assert whole.height >= ids.len() - 1
