import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import special, stats

from clonaire.errors import InputError
from clonaire.germlines.store import load_reference
from clonaire.model.neutral import neutral_model
from clonaire.model.parameters import Mutation
from clonaire.repertoire import tally as tallies
from clonaire.repertoire.contrasts import contrast, margins_and_p_values
from clonaire.repertoire.deletions import USUAL_SHARES
from clonaire.repertoire.labels import read_labels
from clonaire.repertoire.summary import TABLES, summarise
from clonaire.repertoire.tally import merge, tally

GERMLINE = load_reference("human").by_name["IGHV3-23*01"].gapped
EVEN = Mutation(np.ones(1024), (neutral_model().mutation.substitution > 0) / 3, np.ones(106))


def counted(rows, by=None, **options):
    labels = None if by is None else read_labels(rows, by, "the table")
    return summarise(tally(rows, **options), by=labels)


def mutated(*changes, germline=GERMLINE):
    read = list(germline)
    for at, base in changes:
        read[at] = base
    return "".join(read)


def lineages(*members, germline=GERMLINE):
    rows = [(clone, mutated(*changes, germline=germline), germline) for clone, changes in members]
    table = pl.DataFrame(rows, ["clone_id", "sequence_alignment", "germline_alignment"], orient="row")
    return table.with_columns(v_call=pl.lit("IGHV3-23*01"))


# V begins GAG GTG CAG, and CDR1 begins GGA at 78.
SILENT, OTHER_SILENT, IN_FWR, IN_CDR, STOP = (2, "A"), (5, "C"), (3, "C"), (79, "C"), (6, "T")


def test_sigma_is_the_mean_of_the_posterior():
    glycines = "..." + "GGC" * 103
    found = counted(
        lineages((1, [(5, "A"), (8, "T"), (3, "A"), (79, "C"), (82, "C")]), germline=glycines), neutral=EVEN
    )
    row = found.lineage_selection.row(0, named=True)
    assert (row["clone_id"], row["silent"], row["cdr_replacing"], row["fwr_replacing"]) == ("1", 2, 2, 1)
    # Each codon has three silent changes and six others, and 22 of the 103 are in CDRs.
    prior, neutral = 3 / 4.6, np.log(6 * 81 / (3 * 103))
    assert row["fwr_sigma"] == pytest.approx(
        special.digamma(1 + prior) - special.digamma(2 + prior) - neutral, abs=2e-3
    )
    assert row["fwr_high"] == pytest.approx(
        special.logit(stats.beta.ppf(0.975, 1 + prior, 2 + prior)) - neutral, abs=0.01
    )
    assert found.selection.filter(region="FWR")["sigma"].item() == pytest.approx(row["fwr_sigma"], abs=1e-3)


def test_each_mutation_of_a_lineage_counts_once():
    trunk = [SILENT, IN_CDR, STOP]
    rows = lineages(
        (1, trunk), (1, [*trunk, IN_FWR]), (1, [*trunk, IN_FWR, OTHER_SILENT]), (2, []), (3, [IN_FWR])
    )
    found = counted(rows)
    counts = found.lineage_selection["clone_id", "silent", "cdr_replacing", "fwr_replacing"].rows()
    assert counts == [("1", 1, 1, 1), ("3", 0, 0, 1)]
    assert found.selection["region", "lineages"].rows() == [("CDR", 1), ("FWR", 2)]
    assert_frame_equal(counted(pl.concat([rows] * 40)).selection, found.selection)


@pytest.mark.parametrize(
    "mark", [{"productive": "F"}, {"flags": "chimera"}, {"flags": "lost anchor; contamination"}]
)
def test_selection_leaves_out_rows_that_were_not_selected_here(mark):
    rows = lineages((1, [SILENT, IN_CDR])).with_columns(**{name: pl.lit(text) for name, text in mark.items()})
    assert counted(rows).selection.is_empty()


def test_reads_that_lack_the_cdrs_give_no_sigma_for_them():
    rows = lineages((1, [*((at, ".") for at in range(200)), (311, "C")]))
    assert counted(rows).selection["region"].to_list() == ["FWR"]


def test_isotypes_that_share_lineages():
    rows = lineages((1, []), (1, [SILENT, IN_CDR]), (1, [SILENT, IN_FWR]), (2, []), (3, []), (3, []), (2, []))
    rows = rows.with_columns(
        c_call=pl.Series(["IGHM", "IGHG1,IGHG2", "IGHG3", "IGHM", "IgA1", "IGHG1,IGHA1", "IGHA1"]),
        sample_id=pl.Series(["early", *["late"] * 6]),
        flags=pl.Series([*[None] * 6, "chimera"]),
    )
    found = counted(rows).switching.drop("subject_id")
    rate = pytest.approx(2 / len(GERMLINE[:312].replace(".", "")), abs=1e-5)
    assert found.rows() == [
        ("IGHM", "IGHG", 1, 2, 1, 0, rate),
        ("IGHM", "IGHA", 0, 2, 1, None, None),
        ("IGHG", "IGHA", 0, 1, 1, None, None),
    ]


def junctions(*rows, column="junction_aa"):
    table = pl.DataFrame(rows, ["subject_id", column], orient="row").with_row_index("clone_id")
    return table.with_columns(v_call=pl.lit("IGHV3-23*01"), j_call=pl.lit("IGHJ4*02"))


def test_public_clusters_rank_by_surprise_and_do_not_chain():
    rows = junctions(
        *(("A", "CAKDGYFDYW"), ("B", "CAKDGYFDYW")),
        *(
            ("A", "CAKWPHMCNQKFDYW"),
            ("B", "CAKWPHMCNQRFDYW"),
            ("C", "CAKWPHMCNQKFDYW"),
            ("D", "CAKWPAAANQRFDYW"),
        ),
        *(("A", "CAKEEEHHHIIIFDYW"), ("A", "CAKEEEHHHIIVFDYW")),
    )
    found = counted(rows).public
    assert found["cluster_id", "subject_id", "clone_id", "distance"].rows() == [
        *((1, "A", "2", 0), (1, "C", "4", 0), (1, "B", "3", 1)),
        *((2, "A", "0", 0), (2, "B", "1", 0)),
    ]
    assert found["surprise"][0] > 20 > 5 > found["surprise"][-1]
    assert counted(rows.drop("clone_id")).public["junction_aa"].equals(found["junction_aa"])
    assert counted(
        rows.with_columns(j_call=pl.format("IGHJ{}*01", pl.col("clone_id") % 6 + 1))
    ).public.is_empty()


def test_contamination_is_not_public():
    odd, recoded = (
        "TGTGCGAAATGGCCCCATATGTGCAACCAGAAGTTTGACTACTGG",
        "TGTGCGAAATGGCCGCACATGTGTAATCAAAAATTTGACTACTGG",
    )
    rows = junctions(("A", odd), ("B", recoded), column="junction")
    assert counted(rows).public.height == 2
    assert counted(rows.with_columns(flags=pl.Series([None, "contamination"]))).public.is_empty()
    leaked = counted(junctions(("A", odd), ("B", odd), column="junction"))
    assert leaked.public.is_empty()
    assert any("probably contamination" in note for note in leaked.notes)
    plain = "TGTGCGAAAGACTTTGACTACTGG"
    # Among so many lineages, chance does make a junction as plain as this twice.
    crowd = [("A", plain), ("B", plain), *[("A", odd), ("B", recoded + "TGG")] * 300]
    assert counted(junctions(*crowd, column="junction")).public.height == 2


def test_unknown_genes_give_clusters_without_a_surprise():
    found = counted(
        junctions(("A", "CAKDGYFDYW"), ("B", "CAKDGYFDYW")).with_columns(v_call=pl.lit("IGHV9-99*01"))
    )
    assert found.public["surprise"].to_list() == [None, None]
    assert any("--germlines" in note for note in found.notes)


GENES = ["1-2", "1-18", "1-46", "1-69", "3-7", "3-9", "3-21", "3-23", "3-48", "4-34", "4-39", "4-59"]
USUAL = [f"IGHV{gene}*01" for gene in GENES]


def diploid(first, second, *, anchors=("IGHJ6*02", "IGHJ6*03"), crossing=0.01, size=2000, seed=0):
    rng = np.random.default_rng(seed)
    calls = np.concatenate([rng.choice(alleles, size) for alleles in (first, second)])
    sides = np.repeat([0, 1], size) ^ (rng.random(2 * size) < crossing)
    return pl.DataFrame({"v_call": calls, "j_call": np.array(anchors)[sides]}).with_row_index("clone_id")


def other_alleles(*genes):
    return [name.replace("*01", "*02") if name.split("*")[0][4:] in genes else name for name in USUAL]


def haplotypes(result):
    calls = result.haplotype.group_by("gene", "anchor").agg(pl.col("allele").str.replace(r".*\*", ""))
    return {(gene[4:], anchor): sorted(names) for gene, anchor, names in calls.rows()}


@pytest.mark.parametrize("crossing", [0.01, 0.15])
def test_alleles_and_deletions_are_put_on_chromosomes(crossing):
    second = [name for name in other_alleles("1-2", "3-7", "4-39") if "3-9" not in name] + ["IGHV1-69*06"]
    found = haplotypes(counted(diploid(USUAL, second, crossing=crossing)))
    expected = {"1-2": (["01"], ["02"]), "3-23": (["01"], ["01"])}
    if crossing < 0.1:  # More chimeras than that hide what a gene's copies are.
        expected |= {"1-69": (["01"], ["01", "06"]), "3-9": (["01"], ["deleted"])}
    assert {gene: (found[gene, "IGHJ6*02"], found[gene, "IGHJ6*03"]) for gene in expected} == expected


def whole_repertoire(*lacking):
    """The shipped genes, each as often as people use it."""
    shares = pl.read_csv(USUAL_SHARES, separator="\t").filter(~pl.col("gene").is_in(lacking), segment="V")
    return [f"{gene}*01" for gene, share in shares["gene", "share"].rows() for _ in range(int(1000 * share))]


def test_a_gene_that_both_chromosomes_lack():
    genes = whole_repertoire("IGHV3-9")
    found = counted(diploid(genes, genes)).haplotype.filter(allele="deleted")
    assert found["gene", "anchor"].rows() == [("IGHV3-9", "IGHJ6*02"), ("IGHV3-9", "IGHJ6*03")]


def test_a_library_of_a_few_genes_shows_only_what_other_subjects_show():
    assert "deleted" not in counted(diploid(USUAL, USUAL)).haplotype["allele"]
    found = counted(cohort(2, fold=1, lacking=(3,), size=1000)).haplotype
    assert found["subject_id", "gene", "allele"].rows() == [("S3", "IGHV3-9", "deleted")]


@pytest.mark.parametrize("options", [{"anchors": ("IGHJ6*02", "IGHJ4*02")}, {"crossing": 0.5}])
def test_without_an_anchor_only_deletions_on_both_are_given(options):
    first = whole_repertoire("IGHV3-9")
    result = counted(diploid(first, [name.replace("*01", "*02") for name in first], **options))
    assert set(result.haplotype["anchor", "allele"].rows()) == {(None, "deleted")}
    assert any(note.startswith("No J gene tells") for note in result.notes)


def test_families_that_the_primers_missed_are_not_deleted():
    first = [name for name in whole_repertoire("IGHV1-3") if name.startswith("IGHV1")]
    genes = counted(diploid(first, first)).haplotype.filter(allele="deleted")["gene"]
    assert set(genes) == {"IGHV1-3"}


def test_a_shallow_library_shows_no_deletion():
    assert counted(diploid(USUAL, USUAL, size=20)).haplotype.is_empty()


def cohort(subjects, *, fold=3, is_paired=False, size=400, lacking=()):
    """IGHV3-7 is so many times commoner in the second group."""
    rng, parts = np.random.default_rng(1), []
    for number in range(2 * subjects):
        arm, subject = ("control", "patient")[number % 2], number // 2 if is_paired else number
        weights = np.random.default_rng(subject).gamma(20, 1, len(USUAL))
        weights[USUAL.index("IGHV3-7*01")] *= fold ** (number % 2)
        weights[USUAL.index("IGHV3-9*01")] *= number not in lacking
        rows = pl.DataFrame({"v_call": rng.choice(USUAL, size, p=weights / weights.sum())})
        labels = {"subject_id": f"S{subject}", "sample_id": f"T{number}", "arm": arm}
        parts.append(
            rows.with_columns(
                clone_id=pl.int_range(size) + number * size, **{k: pl.lit(v) for k, v in labels.items()}
            )
        )
    return pl.concat(parts)


@pytest.mark.parametrize("is_paired", [False, True])
def test_a_gene_that_differs_is_found(is_paired):
    result = counted(cohort(6, is_paired=is_paired), "arm")
    row = result.groups.sort("q_value", nulls_last=True).row(0, named=True)
    assert (row["by"], row["name"], row["group_a"], row["group_b"]) == (
        "arm",
        "IGHV3-7",
        "control",
        "patient",
    )
    assert (row["subjects_a"], row["subjects_b"], row["pairs"]) == (6, 6, 6 * is_paired)
    assert row["q_value"] < 1e-3
    assert row["low"] < np.log2(3 * 12 / 14) < row["high"]
    points = result.group_values.filter(name="IGHV3-7", group="patient")["value"]
    assert (points.len(), points.mean()) == (6, pytest.approx(row["mean_b"]))


def test_a_large_clone_counts_once_and_samples_are_no_replicates():
    rows = cohort(2)
    large = pl.concat([rows, *[rows.head(1)] * 500])
    genes = pl.col("measure") == "v_gene"
    assert_frame_equal(counted(large, "arm").groups.filter(genes), counted(rows, "arm").groups.filter(genes))
    result = counted(
        rows.with_columns(sample_id=pl.format("{}.{}", "sample_id", pl.col("clone_id") % 5)), "arm"
    )
    assert result.groups["subjects_a"].max() == 2
    assert result.groups["p_value"].count() == result.groups.filter(genes)["effect"].null_count() == 0
    assert any("were not tested" in note for note in result.notes)


def test_three_subjects_that_lack_a_gene_prove_nothing():
    row = (
        counted(cohort(3, fold=1, lacking=(1, 3, 5)), "arm").groups.filter(name="IGHV3-9").row(0, named=True)
    )
    assert row["p_value"] > 0.05
    assert row["effect"] < -3


def test_the_tests_are_scipys_and_mixed_designs_use_everybody():
    values = np.random.default_rng(0).normal(size=(2, 3, 12))
    values[0, 1, :6] = values[1, 1, 6:] = values[0, 2, :4] = values[1, 2, 8:] = np.nan
    found = contrast(values)
    p_values = margins_and_p_values(found)[1]
    assert p_values[0] == pytest.approx(stats.ttest_rel(*values[:, 0]).pvalue)
    assert p_values[1] == pytest.approx(
        stats.ttest_ind(values[0, 1, 6:], values[1, 1, :6], equal_var=False).pvalue
    )
    assert found.is_used[:, 2].sum() == 16


def test_mixed_designs_keep_their_error_rate():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2, 4000, 12)) + rng.normal(size=(4000, 12))
    values[0, :, :4] = values[1, :, 8:] = np.nan
    assert np.mean(margins_and_p_values(contrast(values))[1] < 0.05) == pytest.approx(0.05, abs=0.015)


def test_a_small_group_against_a_large_one_gives_no_excess_of_tiny_p_values():
    values = np.random.default_rng(0).normal(size=(2, 20_000, 15))
    values[0, :, 3:] = values[1, :, :3] = np.nan
    assert np.mean(margins_and_p_values(contrast(values))[1] < 0.001) < 0.0015


def test_a_sample_in_two_groups_is_an_error():
    rows = pl.DataFrame({"sample_id": ["a", "a"], "arm": ["x", "y"]})
    with pytest.raises(InputError, match=r"sheet\.csv: a has two values of arm, x and y"):
        read_labels(rows, "arm", "sheet.csv")


def test_order_and_batch_size_change_nothing(monkeypatch):
    rng, rows = np.random.default_rng(0), cohort(3, size=150)
    reads = [
        mutated(*zip(rng.integers(90, 310, 6), rng.choice(list("ACGT"), 6), strict=True)) for _ in rows.rows()
    ]
    rows = rows.with_columns(
        pl.when(pl.col("clone_id") % 3 == 0).then(0).otherwise("clone_id").alias("clone_id"),
        sequence_id=pl.int_range(pl.len()),
        sequence_alignment=pl.Series(reads),
        germline_alignment=pl.lit(GERMLINE),
        c_call=pl.Series(rng.choice(["IGHM", "IGHG1"], rows.height)),
        j_call=pl.Series(rng.choice(["IGHJ6*02", "IGHJ6*03"], rows.height)),
        junction_aa=pl.Series(["CAR" + "".join(rng.choice(list("DGS"), 4)) + "MDVW" for _ in reads]),
    )
    whole = counted(rows, "arm")
    assert all(
        getattr(whole, name).height for name in ("selection", "switching", "public", "haplotype", "groups")
    )
    monkeypatch.setattr(tallies, "LEAST_PILE", 100)
    parts = merge(map(tally, rows.sample(fraction=1, shuffle=True, seed=0).iter_slices(130)))
    again = summarise(parts, by=read_labels(rows, "arm", "the table"))
    for name in TABLES:
        assert_frame_equal(getattr(again, name), getattr(whole, name), check_exact=True)


def test_tables_that_cannot_be_made_have_their_columns():
    rows = cohort(3, lacking=(1,)).with_columns(j_call=pl.lit("IGHJ4*02"), junction_aa=pl.lit("CARDYW"))
    full, empty = counted(rows, "arm"), summarise(merge([]))
    for name in ("public", "groups", "group_values", "haplotype", "switching"):
        assert getattr(empty, name).schema == getattr(full, name).schema
