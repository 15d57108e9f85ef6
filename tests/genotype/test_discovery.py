"""New alleles on simulated samples: real ones are found, and no artefact makes one."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import clonaire
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.genotype.table import count_alleles, genotype_table
from clonaire.germlines.store import load_reference
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers

HUMAN, MODEL = load_reference("human"), load_model("default")
TARGET, OTHER = HUMAN.by_name["IGHV3-23*01"], HUMAN.by_name["IGHV3-7*01"]
SWAP = dict(zip("ACGT", "CATG", strict=True))


@cache
def junctions(allele):
    """Unmutated ends of unrelated reads, from the V anchor on."""
    simulation = clonaire.simulate(
        protocol="unrelated",
        reads=2500,
        mutation_rate=0,
        locus=allele.locus,
        germlines=replace(HUMAN, v=(allele,)),
    )
    rows = simulation.reads.join(simulation.truth.select("sequence_id", "junction"), "sequence_id")
    return [read[read.rindex(junction) :] for read, junction in rows.select("sequence", "junction").rows()]


def changed(sequence, *sites):
    return "".join(SWAP[base] if at in sites else base for at, base in enumerate(sequence))


def mutated(rng, sequence, rate):
    bases = np.array(list(sequence))
    hit = rng.random(bases.size) < rate
    bases[hit] = rng.choice(list("ACGT"), hit.sum())
    return "".join(bases)


class Repertoire:
    def __init__(self, seed=1):
        self.rng, self.reads = np.random.default_rng(seed), []

    def naive(self, allele, sites):
        return changed(allele.sequence, *sites)[: allele.anchor] + junctions(allele)[len(self.reads) % 2500]

    def add(self, count, allele=TARGET, sites=(), rates=(0, 0.02, 0.06, 0.1), then=lambda read, rate: read):
        for rate in self.rng.choice(rates, count):
            self.reads.append(then(mutated(self.rng, self.naive(allele, sites), rate), rate))
        return self

    def fit(self, reference=HUMAN):
        return fit(self.reads, reference)

    def new_sites(self, allele=TARGET):
        """For each new allele, where it differs before the anchor."""
        known = allele.sequence[: allele.anchor]
        found = (new.variant.allele.sequence for new in self.fit().new_alleles)
        return sorted(tuple(at for at, base in enumerate(known) if new[at] != base) for new in found)


def fit(reads, reference=HUMAN):
    return fit_annotator(pl.Series(reads, dtype=pl.String), reference, MODEL, Workers(1))


@pytest.mark.parametrize("known", [0, 150, 400])
@pytest.mark.parametrize("sites", [(100,), (60, 200), (45, 90, 130, 181, 222, 250)])
def test_finds_an_allele_alone_or_beside_a_known_one(sites, known):
    assert Repertoire().add(known).add(150, sites=sites).new_sites() == [sites]


def test_finds_two_new_alleles_that_share_a_base():
    assert Repertoire().add(200, sites=(60, 120)).add(200, sites=(120, 200)).new_sites() == [
        (60, 120),
        (120, 200),
    ]


@pytest.mark.parametrize("name", ["IGKV3-20*01", "IGLV2-14*01"])
def test_finds_light_chain_alleles_and_keeps_their_end(name):
    allele = HUMAN.by_name[name]
    (new,) = Repertoire().add(200, allele).add(200, allele, (120,)).fit().new_alleles
    assert new.variant.allele.sequence == changed(allele.sequence, 120)


@pytest.mark.parametrize(("ending", "expected"), [("GA", "GA"), ("TC", "")])
def test_an_allele_may_be_longer_than_its_parent_but_not_by_p_nucleotides(ending, expected):
    sample, whole = Repertoire(), changed(TARGET.sequence, 100)
    for _ in range(300):
        insert = mutated(sample.rng, "A" * sample.rng.integers(12, 36), 1)
        sample.reads.append(whole + ending + insert + HUMAN.by_name["IGHJ4*02"].sequence)
    (new,) = sample.fit().new_alleles
    assert new.variant.allele.sequence == whole + expected


@pytest.mark.parametrize("name", ["IGHV3-23*01", "IGKV1-12*01", "IGLV1-44*01"])
@pytest.mark.parametrize("sites", [(), (100,)])
def test_a_heptamer_in_the_reference_makes_no_allele(name, sites):
    allele = HUMAN.by_name[name]
    listed = replace(HUMAN, v=(replace(allele, gapped=allele.gapped + "CACAGTG"),), trees={})
    found = Repertoire().add(600, allele, sites).fit(listed).new_alleles
    assert [new.variant.allele.sequence[: len(allele.sequence) - 3] for new in found] == [
        changed(allele.sequence, *sites)[:-3]
    ] * len(sites)


def test_a_favourite_junction_makes_no_allele():
    sample = Repertoire().add(300)
    for _ in range(300):
        insert = mutated(sample.rng, "A" * sample.rng.integers(12, 36), 1)
        sample.reads.append(TARGET.sequence[:-5] + "CCC" + insert + HUMAN.by_name["IGHJ4*02"].sequence)
    assert not sample.fit().new_alleles


def test_a_distant_gene_is_not_named_as_an_allele():
    assert Repertoire().add(300, sites=range(40, 280, 15)).new_sites() == []


def test_names_count_imgt_gapped_positions_from_one():
    column = [at for at, base in enumerate(TARGET.gapped) if base != "."][100]
    (new,) = Repertoire().add(100, sites=(100,)).fit().new_alleles
    old = TARGET.sequence[100]
    assert new.variant.allele.name == f"IGHV3-23*01_{old}{column + 1}{SWAP[old]}"


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("rates", [(0, 0.02, 0.06, 0.1), (0.03, 0.06, 0.1, 0.14)])
def test_hot_spots_make_no_allele(rates, seed):
    sample = Repertoire(seed)

    def heat(read, rate):
        return changed(read, *(at for at in (100, 150, 160) if sample.rng.random() > np.exp(-10 * rate)))

    assert sample.add(1500, rates=rates, then=heat).new_sites() == []


def test_a_hot_spot_stays_out_of_a_real_allele():
    sample = Repertoire()

    def heat(read, rate):
        return changed(read, 150) if sample.rng.random() > np.exp(-25 * rate) else read

    assert sample.add(600, sites=(100,), then=heat).new_sites() == [(100,)]


def miscounted(rng, read, rate):
    """454's errors: runs of three or more come out a base longer or shorter."""
    runs = [at for at in range(len(read) - 2) if read[at] == read[at + 1] == read[at + 2] != read[at - 1]]
    for at in reversed(runs):
        if rng.random() < rate:
            read = read[:at] + read[at] * rng.choice([0, 2]) + read[at + 1 :]
    return read


@pytest.mark.parametrize("locus", ["IGH", "IGK"])
@pytest.mark.parametrize("chimeras", [0, 150])
def test_one_large_lineage_makes_no_allele(locus, chimeras):
    allele = TARGET if locus == "IGH" else HUMAN.by_name["IGKV3-20*01"]
    sample = Repertoire().add(60, allele)
    founder = sample.naive(allele, (70, 100, 140))
    sample.reads += [miscounted(sample.rng, mutated(sample.rng, founder, 0.03), 0.05) for _ in range(3000)]
    sample.add(chimeras, allele, (70, 100, 140), rates=[0])
    assert sample.new_sites(allele) == []


@pytest.mark.parametrize("primer", ["CAGGTGCAGCTGGTGCAGTCTGG", "GAGGTGCAGCTGCTGGAGTCTGG"])
@pytest.mark.parametrize("adapter", ["", "ACGAGTGCGTTCAGACGT"])
@pytest.mark.parametrize("sites", [(), (100,)])
def test_primer_bases_make_no_allele_and_stay_out_of_one(primer, adapter, sites):
    def prime(read, _):
        return adapter + primer + read[len(primer) :]

    found = Repertoire().add(600, sites=sites, then=prime).fit().new_alleles
    assert [new.variant.allele.name.partition("_")[2] for new in found] == ["T116G"] * len(sites)


def test_a_primer_inside_the_gene_makes_no_allele():
    primer = changed(TARGET.sequence, 52, 60)[44:66]
    assert Repertoire().add(600, then=lambda read, _: primer + read[66:]).new_sites() == []


@pytest.mark.parametrize(("leader", "rates"), [("ATGGAGTTTGGGCTGAGC" * 4, [0]), ("", [0.01, 0.12])])
def test_the_start_counts_where_it_is_shown_to_be_unprimed(leader, rates):
    sample = Repertoire().add(400, sites=(20,), rates=rates, then=lambda read, _: leader + read)
    assert sample.new_sites() == [(20,)]


@pytest.mark.parametrize("breaks", [(30, 270), (110, 111), (200, 201), (250, 251)])
def test_chimeras_make_no_allele(breaks):
    sample = Repertoire().add(600).add(600, OTHER)
    for _ in range(150):
        at, (first, second) = sample.rng.integers(*breaks), sample.rng.integers(600, size=2)
        sample.add(1, OTHER, then=lambda read, _, start=sample.reads[first][:at]: start + read[len(start) :])
        sample.add(1, then=lambda read, _, start=sample.reads[600 + second][:at]: start + read[len(start) :])
    assert sample.new_sites() == []


def test_homopolymer_errors_make_no_allele():
    sample = Repertoire()
    moved = TARGET.sequence.index("GGGTCCC") + 3  # One G too many and one T too few look like a substitution.

    def sequence(read, _):
        read = read[:moved] + "G" + read[moved + 1 :] if sample.rng.random() < 0.25 else read
        return miscounted(sample.rng, read, 0.06)

    assert sample.add(2000, rates=[0, 0, 0.03], then=sequence).new_sites() == []


def test_reads_are_called_with_the_new_allele_and_tabled_whatever_the_batches():
    sample = Repertoire().add(150).add(150, sites=(100,)).add(100, OTHER)
    table, annotator = clonaire.annotate(pl.DataFrame({"sequence": sample.reads})), sample.fit()
    new = annotator.new_alleles[0].variant.allele
    assert (table["v_call"][150:300] == new.name).mean() > 0.9
    genotype = genotype_table([count_alleles(table)], annotator)
    assert genotype.filter(segment="V").select("allele", "new", "sequence").rows() == [
        (TARGET.name, False, None),
        (new.name, True, new.gapped),
        (OTHER.name, False, None),
    ]
    assert genotype.equals(genotype_table(map(count_alleles, table.reverse().iter_slices(37)), annotator))


def test_the_genotype_of_a_simulated_donor():
    simulation = clonaire.simulate(protocol="unrelated", reads=4000, seed=5)
    table = clonaire.annotate(simulation.reads)
    genotype = genotype_table([count_alleles(table)], fit(simulation.reads["sequence"]))
    listed, carried = set(genotype["allele"]), simulation.genotypes.filter(locus="IGH")
    common = set(carried.filter(pl.col("usage") > 0.01, pl.col("segment") != "C")["allele"])
    assert not genotype["new"].any()
    assert len(listed & set(carried["allele"])) >= 0.95 * len(listed)
    assert len(listed & common) >= 0.95 * len(common)


@pytest.mark.parametrize("count", [0, 1, 300])
def test_junk_gives_no_alleles_and_no_advice(count):
    reads = [mutated(np.random.default_rng(seed), "A" * 350, 1) for seed in range(count)]
    annotator = fit(reads)
    assert not annotator.new_alleles
    assert not annotator.warnings
    table = clonaire.annotate(pl.DataFrame({"sequence": [*reads, "ACGT"]}))
    assert genotype_table([count_alleles(table)], annotator).is_empty()


@pytest.mark.parametrize(("species", "chosen"), [("mouse", "human"), ("human", "mouse")])
def test_advises_the_bundled_set_that_fits(species, chosen):
    reads = clonaire.simulate(protocol="unrelated", reads=300, germlines=species).reads["sequence"]
    annotator = fit(reads, load_reference(chosen))
    assert f"--germlines {species}." in annotator.warnings[0]
    assert not annotator.new_alleles


@pytest.mark.parametrize("model", ["default", "igscueal"])
@pytest.mark.parametrize("species", ["human", "mouse"])
def test_every_model_warns_of_another_species(caplog, model, species):
    reads = clonaire.simulate(protocol="unrelated", reads=200, germlines=species).reads
    clonaire.annotate(reads, germlines="human", model=model)
    assert caplog.text.count("--germlines mouse.") == (species == "mouse")


def test_advises_building_a_reference_for_another_species():
    sample = Repertoire()
    for allele in [one for one in HUMAN.alleles("V", "IGH") if not one.rare][::24]:
        sample.add(20, allele, set(sample.rng.integers(280, size=18).tolist()))
    assert "germlines build" in sample.fit().warnings[0]


def test_heavy_mutation_gives_no_advice():
    reads = clonaire.simulate(protocol="unrelated", reads=1000, mutation_rate=0.25).reads["sequence"]
    annotator = fit(reads)
    assert not annotator.warnings
    assert not annotator.new_alleles


def test_a_new_allele_does_not_inherit_an_unknown_base():
    blurred = replace(TARGET, gapped=TARGET.gapped[:140] + "N" + TARGET.gapped[141:])
    others = tuple(allele for allele in HUMAN.v if allele.gene != TARGET.gene)
    reference = replace(HUMAN, v=tuple(sorted((*others, blurred), key=lambda a: (a.locus, a.name))), trees={})
    (new,) = Repertoire().add(150, sites=(60, 200)).fit(reference).new_alleles
    assert new.variant.allele.sequence[:285] == changed(TARGET.sequence, 60, 200)[:285]


def test_the_genotype_names_look_alikes_and_no_stand_in_for_a_missing_gene(tmp_path):
    short = Repertoire().add(150, HUMAN.by_name["IGHV4-61*01"]).reads
    far = Repertoire().add(60, OTHER, sites=range(135, 280, 9), rates=(0,)).reads
    (tmp_path / "r.fasta").write_text("".join(f">{n}\n{one[130:]}\n" for n, one in enumerate(short + far)))
    genotype = clonaire.run(tmp_path / "r.fasta", tmp_path / "out", threads=1).genotype
    (listed,) = genotype.filter(segment="V").iter_rows(named=True)
    assert {"IGHV4-59*01", "IGHV4-61*01"} <= {listed["allele"], *listed["tied_with"].split(",")}
    assert listed["probability"] > 0.9
