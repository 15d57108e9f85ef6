import polars as pl
import pytest
from antibodies import LINKER, noisy_reads
from reads import HEAVY, HUMAN, KAPPA, random_bases, reverse_complement

from clonaire.annotation.index import index_reference
from clonaire.discovery.long_reads.method import find_consensuses
from clonaire.discovery.long_reads.noise import are_noisy
from clonaire.runtime.executors import Workers

INDEX = index_reference(HUMAN)
HEAVY_REGION = HEAVY[:-1]  # The last base of J belongs to the constant region.


def consensuses(reads):
    return find_consensuses(
        [pl.DataFrame({"sequence": reads, "quality": None, "copies": 1})], INDEX, Workers(1)
    )


def in_flanks(sequence):
    return random_bases(100, seed=1) + sequence + random_bases(200, seed=2)


def changed(sequence, *places):
    return "".join("ACGT"["TACG".index(base)] if at in places else base for at, base in enumerate(sequence))


def counts(found, *truths):
    """The reads of the consensus that holds each true sequence. There must be no other consensus."""
    assert found.sequences.height == len(truths)
    return [
        found.sequences.filter(pl.col("sequence").str.contains(truth))["reads"].item() for truth in truths
    ]


@pytest.mark.parametrize("error", [0.02, 0.06])
@pytest.mark.parametrize("surround", [in_flanks, str])
def test_each_chain_of_a_hybridoma_gets_its_exact_consensus(error, surround):
    reads = noisy_reads(surround(HEAVY), 20, error) + noisy_reads(surround(KAPPA), 15, error)
    found = consensuses([*reads, random_bases(600)])
    heavy, light = counts(found, HEAVY, KAPPA)
    assert 18 <= heavy <= 20
    assert 13 <= light <= 15
    assert found.fates.sum() == 36
    assert found.fates[0] == heavy + light


def test_the_order_of_reads_does_not_matter():
    reads = noisy_reads(in_flanks(HEAVY), 8, 0.05) + noisy_reads(in_flanks(KAPPA), 8, 0.05)
    assert consensuses(reads).sequences.equals(consensuses(reads[::-1]).sequences)


@pytest.mark.parametrize(
    ("relative", "reads"),
    [(changed(HEAVY, 150), 15), (changed(HEAVY, 40, 150, 250), 4), (HEAVY[:90] + HEAVY[93:], 15)],
)
def test_close_relatives_stay_apart(relative, reads):
    found = consensuses(
        noisy_reads(in_flanks(HEAVY), 60, 0.02) + noisy_reads(in_flanks(relative), reads, 0.02, 1)
    )
    assert counts(found, HEAVY, relative) == pytest.approx([60, reads], abs=2)


def test_errors_of_one_strand_and_of_runs_make_no_relative():
    def on_strand(sequence, count, seed):
        reads = noisy_reads(in_flanks(sequence), count, 0.02, seed)
        return [
            read if "GGTGCAGC" in read or "CCGTGTAT" in read else reverse_complement(read) for read in reads
        ]

    shorter_run = HEAVY.replace("GGGGGG", "GGGGG")
    assert shorter_run != HEAVY
    forward = on_strand(HEAVY, 15, 1) + on_strand(changed(HEAVY, 150), 15, 2)
    backward = [reverse_complement(read) for read in on_strand(HEAVY, 30, 3)]
    found = consensuses(forward + backward + noisy_reads(in_flanks(shorter_run), 25, 0.02, 4))
    assert counts(found, HEAVY) == pytest.approx([85], abs=2)


def test_scfvs_that_share_a_heavy_chain_stay_apart():
    scfvs = [HEAVY_REGION + LINKER + light for light in (KAPPA, changed(KAPPA, 270, 274, 278))]
    reads = [read for seed, scfv in enumerate(scfvs) for read in noisy_reads(in_flanks(scfv), 12, 0.03, seed)]
    assert counts(consensuses(reads), *scfvs) == pytest.approx([12, 12], abs=1)


def test_a_noisy_read_alone_is_counted_and_not_reported():
    found = consensuses(noisy_reads(in_flanks(HEAVY), 6, 0.03) + noisy_reads(in_flanks(KAPPA), 1, 0.03))
    assert found.fates.tolist() == [6, 1, 0]


def test_noise_is_told_from_a_few_frameshifts():
    assert are_noisy(pl.Series(noisy_reads(in_flanks(HEAVY), 30, 0.02)), INDEX)
    assert not are_noisy(pl.Series([in_flanks(HEAVY[:100] + HEAVY[101:])] * 30), INDEX)
