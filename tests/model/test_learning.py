from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from reads import HEAVY, HUMAN, annotate, bases, mutate, random_bases

import clonaire
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.index import index_reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import TRIMS
from clonaire.model.store import load_model, save_model
from clonaire.model.usage import Candidates, fit_usage
from clonaire.runtime.executors import Workers


def test_learning_finds_the_parameters_that_reads_were_drawn_with():
    default = load_model()
    long_trims = np.exp(-((np.arange(TRIMS) - 9) ** 2) / 8)
    joins = default.loci["IGH"]
    joins = replace(joins, trims={**joins.trims, "j5": long_trims / long_trims.sum()})
    places = default.mutation.places * np.where(np.arange(default.mutation.places.size) < 50, 0.4, 1.6)
    odd = replace(
        default,
        loci={**default.loci, "IGH": joins},
        gene_trims={},
        mutation=replace(default.mutation, places=places),
    )
    reads = clonaire.simulate(protocol="unrelated", reads=3000, model=odd, mutation_rate=0.05).reads
    learned = fit_annotator(reads["sequence"], HUMAN, default, Workers(1)).model
    assert learned.loci["IGH"].trims["j5"] @ np.arange(TRIMS) == pytest.approx(9, abs=1)
    # A 5-mer lies at few places, so only its product with the factor of its place can be told.
    gene = index_reference(HUMAN).v[HUMAN.v.index(HUMAN.by_name["IGHV3-23*01"])]
    contexts, codons = (column[gene.start : gene.end - 11] for column in (gene.context, gene.place))
    ours, usual = (
        one.mutation.mutability[contexts] * one.mutation.places[codons] for one in (learned, default)
    )
    early, late = (ours[part].sum() / usual[part].sum() for part in (codons < 50, codons >= 50))
    assert late / early == pytest.approx(4, rel=0.25)


def test_the_sample_settles_what_a_short_read_cannot():
    others = [bases("IGHV3-23*04") + "CCCCC" * n + HEAVY[301:] for n in range(12)]
    assert annotate(HEAVY[60:], *others)["v_call"][0] == "IGHV3-23*04"
    assert annotate(HEAVY, *others)["v_call"][0].startswith("IGHV3-23*01")


def test_alleles_that_no_read_tells_apart_stay_equal():
    reads, alleles = np.repeat(np.arange(200), 2), np.tile([0, 1], 200)
    flawed = Candidates(reads, alleles, np.tile([1.0, 1.2], 200))
    usage = fit_usage(flawed, np.zeros(3, np.int64), np.array([0, 0, 1]), np.ones(3), np.ones(3))
    assert usage[0] == pytest.approx(usage[1])
    assert 0 < usage[2] < usage[0] / 100


def short_reads(allele, count):
    """Unrelated reads that start in FWR2."""
    return [bases(allele)[130:] + random_bases(5 + n % 20, n) + HEAVY[301:] for n in range(count)]


def test_genes_that_differ_only_before_the_reads_start_both_stay_candidates():
    for cell in annotate(*short_reads("IGHV4-61*01", 300))["v_candidates"].head(20):
        candidates = dict(item.split(":") for item in cell.split(","))
        assert min(float(candidates.get(name, 0)) for name in ("IGHV4-59*01", "IGHV4-61*01")) > 0.05


def test_one_short_read_gets_the_commoner_gene():
    assert annotate(*short_reads("IGHV4-61*01", 1))["v_call"][0] == "IGHV4-59*01"


def test_a_rare_allele_wins_on_many_reads_but_not_on_one_mutation():
    rare = [bases("IGHV3-23*05") + random_bases(8 + n % 20, n) + HEAVY[301:] for n in range(40)]
    common = [bases("IGHV3-23*01")[:294] + read[294:] for read in rare]
    assert annotate(*rare)["v_call"].unique().to_list() == ["IGHV3-23*05"]
    assert HUMAN.by_name["IGHV3-7*02"].rare
    mutant = mutate(bases("IGHV3-7*02")[:100], 0.15, 1) + bases("IGHV3-7*02")[100:] + HEAVY[296:]
    assert not HUMAN.by_name[annotate(mutant, *common)["v_call"][0]].rare


def test_human_genes_lend_nothing_to_their_namesakes_in_mouse():
    model = load_model()
    assert model.for_genes(HUMAN.v).gene_usage
    assert not model.for_genes(load_reference("mouse").v).gene_usage


def test_a_saved_model_opens(tmp_path):
    save_model(load_model(), tmp_path / "model.json")
    assert annotate(HEAVY, model=tmp_path / "model.json").equals(annotate(HEAVY))


def test_a_table_of_five_mers(tmp_path):
    fivemers = [
        np.base_repr(number, 4).zfill(5).translate(str.maketrans("0123", "ACGT")) for number in range(1024)
    ]
    table = pl.DataFrame(
        {"Fivemer": fivemers, "Mutability": [3.0 if text == "AAGCT" else 1.0 for text in fivemers]}
    )
    table.reverse().write_csv(tmp_path / "s5f.csv", separator=" ", quote_style="non_numeric")
    mutability = load_model(tmp_path / "s5f.csv").mutation.mutability
    assert mutability[fivemers.index("AAGCT")] == pytest.approx(3 * mutability[0])
    table.head(1000).write_csv(tmp_path / "s5f.csv")
    with pytest.raises(clonaire.InputError, match="no mutability for TTGGA"):
        load_model(tmp_path / "s5f.csv")


@pytest.mark.parametrize(
    ("text", "message"), [("{}", "is no clonaire model"), ('{"format_version": 9}', "later")]
)
def test_a_bad_model_is_refused(tmp_path, text, message):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(clonaire.InputError, match=message):
        load_model(tmp_path / "model.json")
