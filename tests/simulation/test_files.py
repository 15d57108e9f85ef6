"""Studies, raw pairs and spikes, as a user gets them."""

import numpy as np
import polars as pl
import pytest

from clonaire.api.simulate import simulate
from clonaire.errors import InputError, UsageError
from clonaire.evaluation.simulation import history, mutate
from clonaire.formats.files import Source
from clonaire.formats.reads import read_batches, read_fasta
from clonaire.formats.tables import read_table
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.kernels.jit import _CACHED

HUMAN = load_reference("human")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


@pytest.mark.parametrize("options", [{}, {"protocol": "study"}, {"layout": "umi-pairs"}])
def test_the_seed_alone_decides_the_files(tmp_path, options):
    for folder, seed in zip("abc", (5, 5, 6), strict=True):
        simulate(tmp_path / folder / "sim", reads=300, seed=seed, **options)
    assert contents(tmp_path / "a") == contents(tmp_path / "b") != contents(tmp_path / "c")


def test_files_hold_what_the_frames_hold(tmp_path):
    result = simulate(tmp_path / "sim.v1", reads=20_000, error_rate=0.01)
    assert read_fasta(tmp_path / "sim.v1.fasta") == result.reads.rows()
    stored = read_table(tmp_path / "sim.v1.truth.tsv")
    assert stored.drop("productive").equals(result.truth.drop("productive").cast(pl.String))
    assert read_table(tmp_path / "sim.v1.genealogy.tsv").equals(result.genealogy.cast(pl.String))


def test_a_study_has_a_file_for_each_sample_and_two_chains_for_each_cell(tmp_path):
    truth = simulate(tmp_path / "s", protocol="study", reads=6000, subjects=3).truth
    sheet = read_table(tmp_path / "s.samples.tsv")
    assert sheet.columns == ["sample", "subject", "timepoint", "file"]
    assert sheet.height == 6
    for sample, file in sheet.select("sample", "file").rows():
        names = [name for name, _ in read_fasta(tmp_path / file)]
        assert names == truth.filter(sample=sample)["sequence_id"].to_list()
    assert truth["sequence_id"].n_unique() == 6000
    cells = truth.group_by("cell_id").agg(pl.col("locus").sort().str.join(), pl.col("clone_id").n_unique())
    assert set(cells["locus"]) == {"IGHIGK", "IGHIGL"}
    assert set(cells["clone_id"]) == {1}
    spans = truth.group_by("clone_id").agg(pl.col("subject", "timepoint").n_unique())
    assert (set(spans["subject"]), set(spans["timepoint"])) == ({1}, {1, 2})
    assert {"IGHM", "IGHG", "IGHA", "IGKC", "IGLC"} <= set(truth["c_call"].str.head(4))
    late = dict(truth.group_by("expanded").agg((pl.col("timepoint") > 0).mean()).rows())
    assert late == pytest.approx({False: 1 / 2, True: 10 / 11}, abs=0.07)


def test_the_constant_region_continues_the_reading_frame():
    truth = simulate(protocol="study", reads=500, mutations=0, indel_rate=0).truth
    for molecule, naive, call in truth.select("molecule", "naive_sequence", "c_call").rows():
        constant = molecule[len(naive) // 3 * 3 :]
        assert constant[1:] == HUMAN.by_name[call.split(",")[0]].sequence[1:81]


def test_neither_order_nor_names_tell_of_lineages():
    truth = simulate(reads=5000).truth
    assert truth["sequence_id"].is_sorted()
    clones = truth["clone_id"].str.slice(1).cast(int).to_numpy()
    assert abs(np.corrcoef(clones, np.arange(5000))[0, 1]) < 0.05
    assert np.mean(clones[1:] == clones[:-1]) < 0.02


@pytest.mark.parametrize(("layout", "copies"), [("pairs", 1), ("umi-pairs", 5)])
def test_pairs_read_the_amplicon_with_errors_that_their_qualities_foretell(tmp_path, layout, copies):
    truth = simulate(tmp_path / "s", reads=400, layout=layout).truth
    assert truth["sequence_id"].n_unique() == truth.height == 400 * copies
    assert truth["umi"].n_unique() == 400 if copies > 1 else "umi" not in truth.columns
    primers = tuple(sequence for _, sequence in read_fasta(tmp_path / "s.primers.fasta"))
    wrong, chances = [], []
    for mate in ("R1", "R2"):
        reads = pl.concat(read_batches(Source(tmp_path / f"s_{mate}.fastq.gz")))
        assert reads["sequence_id"].equals(truth["sequence_id"])
        for read, row in zip(reads.to_dicts(), truth.to_dicts(), strict=True):
            assert row["amplicon"][20:-20] == row["molecule"][20:-20]
            strand = reverse_complement(row["amplicon"]) if mate == "R1" else row["amplicon"]
            assert strand.startswith(primers)
            expected = (row.get("umi", "") if mate == "R1" else "") + strand
            wrong += [a != b for a, b in zip(read["sequence"], expected[:300], strict=True)]
            chances += [10 ** ((33 - ord(letter)) / 10) for letter in read["quality"]]
    wrong, chances = np.array(wrong), np.array(chances)
    assert wrong.mean() == pytest.approx(0.005, 0.1)
    for chance in np.unique(chances):
        assert wrong[chances == chance].mean() == pytest.approx(chance, 0.25)


def test_race_puts_the_umi_a_linker_and_a_leader_before_the_whole_v():
    result = simulate(reads=50, layout="race-umi", error_rate=0)
    assert result.primers["sequence_id"].str.starts_with("reverse").all()
    for read, row in zip(result.reads.to_dicts(), result.truth.to_dicts(), strict=True):
        assert read["r2"] == (row["umi"] + "TCTTGGG" + row["amplicon"])[:300]
        assert read["r1"] == reverse_complement(row["amplicon"])[:300]
        assert 70 <= row["amplicon"].index(row["molecule"][:-20]) < 170


@pytest.mark.parametrize("layout", ["bulk", "cells", "pairs", "umi-pairs", "race-umi"])
def test_a_study_too_small_to_fill_its_samples_still_has_their_files(tmp_path, layout):
    result = simulate(tmp_path / "s", protocol="study", reads=2, layout=layout)
    assert all((tmp_path / name).is_file() for name in result.samples[:, -1])
    assert read_table(tmp_path / "s.truth.tsv").height == result.reads.height >= 2


def test_a_reference_needs_neither_d_nor_constant_regions():
    bare = Reference("bare", HUMAN.v, (), HUMAN.j)
    truth = simulate(protocol="study", layout="umi-pairs", reads=50, germlines=bare).truth
    assert truth["d_call"].null_count() == truth["c_call"].null_count() == 250


def test_a_lineage_is_spiked_into_a_background(tmp_path):
    lineage = simulate(tmp_path / "one", protocol="lineage", reads=30).reads
    background = simulate(protocol="unrelated", reads=200).reads
    for reads, members, total in ((None, 30, 230), (100, 10, 100)):
        mix = simulate(protocol="spike", lineage=tmp_path / "one.fasta", background=background, reads=reads)
        assert (mix.truth["clone_id"].count(), mix.reads["sequence_id"].n_unique()) == (members, total)
        for row in mix.truth.join(mix.reads, on="sequence_id").to_dicts():
            assert (row["original_id"], row["sequence"]) in (
                lineage if row["clone_id"] else background
            ).rows()
    with pytest.raises(UsageError, match="background has 200 reads"):
        simulate(protocol="spike", lineage=lineage, background=background, reads=1000)
    with pytest.raises(UsageError, match="is an input too"):
        simulate(
            tmp_path / "one",
            protocol="spike",
            lineage=tmp_path / "one.fasta",
            background=background,
            force=True,
        )
    with pytest.raises(InputError, match="does not exist"):
        simulate(protocol="spike", lineage=tmp_path / "none.fasta", background=background)


def test_each_kernel_is_compiled_once(tmp_path):
    for protocol in ("repertoire", "study", "monoclonal", "igscueal-plain"):
        simulate(tmp_path / protocol, protocol=protocol)
    for kernel in (history._spell, mutate._descend):
        assert len(_CACHED[kernel.__wrapped__].signatures) == 1


def test_earlier_files_are_replaced_only_by_force(tmp_path):
    simulate(tmp_path / "s", reads=10)
    before = contents(tmp_path)
    with pytest.raises(UsageError, match="--force"):
        simulate(tmp_path / "s", reads=20)
    assert contents(tmp_path) == before
    simulate(tmp_path / "s", reads=20, force=True)
    assert len(read_fasta(tmp_path / "s.fasta")) == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "other"}, "no protocol 'other'"),
        ({"layout": "other"}, "no layout 'other'"),
        ({"reads": 0}, "--reads is 0"),
        ({"seed": -1}, "--seed is -1"),
        ({"mutation_rate": 5}, "--mutation-rate is 5"),
        ({"error_rate": float("nan")}, "--error-rate is nan"),
        ({"mutations": 3, "mutation_rate": 0.1}, "not both"),
        ({"subjects": 3}, "--subjects does not apply"),
        ({"protocol": "monoclonal", "mutations": 3}, "--mutations does not apply"),
        ({"protocol": "spike"}, "go together"),
        ({"lineage": "some.fasta"}, "go together"),
        ({"locus": "IGX"}, "IGX"),
        ({"locus": "IGK", "layout": "cells"}, "two chains"),
        ({"out": "-"}, "no prefix"),
        ({"out": "folder/"}, "no prefix"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        simulate(**options)
