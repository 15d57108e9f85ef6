import pickle
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import clonaire
from clonaire.cli.main import main
from clonaire.formats import scanning
from clonaire.formats.tables import read_table, write_table
from clonaire.kernels.alphabet import RESIDUES, encode
from clonaire.repertoire import tally as tallies
from clonaire.repertoire.summary import TABLES, summarise
from clonaire.repertoire.tally import merge, tally


def table(**columns):
    return pl.DataFrame(columns)


def counts(result, segment, level, unit="sequences"):
    rows = result.usage.filter(segment=segment, level=level)
    return pytest.approx(dict(rows.select("name", unit).rows()), abs=1e-4)


def random_table(seed, rows=300):
    draw = random.Random(seed)

    def supports(segment):
        first = draw.randrange(1000)
        one, other = draw.sample([f"IGH{segment}{gene}*0{allele}" for gene in (1, 3) for allele in (1, 2)], 2)
        return draw.choice([None, f"{one}:0.{first:03},{other}:0.{draw.randrange(1000 - first):03}"])

    def row(number):
        germline = "..." + "".join(draw.choices("ACGT", k=draw.randrange(250, 350)))
        subject, time = draw.choice("PQ"), draw.choice(["d0", "d7"])
        return {
            "sequence_id": f"read{number}",
            **{"subject_id": subject, "sample_id": subject + time, "timepoint": time},
            "clone_id": draw.choice([None, "007", "x y", *["9"] * 20 * (time == "d7"), *map(str, range(30))]),
            "v_call": draw.choice([None, "IGHV1-2*02", "IGKV1-5*01,IGKV1-5*03", "IGHV3-7*01"]),
            "j_call": "IGHJ4*02",
            "c_call": draw.choice([None, "IGHM", "IGHG1,IGHG2"]),
            **{"v_placement": supports("V"), "d_candidates": supports("D"), "j_placement": supports("J")},
            "junction": "TGT" * draw.randrange(5, 20),
            "duplicate_count": draw.choice([None, "1", "2"]),
            "germline_alignment": germline,
            "sequence_alignment": "".join(draw.choice([base] * 50 + list("ACGTN-")) for base in germline),
        }

    return pl.DataFrame([row(number) for number in range(rows)], infer_schema_length=None)


def assert_same(one, other):
    for name in TABLES:
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert one.notes == other.notes


@pytest.mark.parametrize(("seed", "size"), [(0, 31), (1, 170)])
def test_order_and_batch_size_change_nothing(monkeypatch, seed, size):
    rows = random_table(seed)
    whole = summarise(tally(rows))
    assert all(
        getattr(whole, name).height
        for name in TABLES
        if name not in ("public", "haplotype", "groups", "group_values")
    )
    assert whole.totals["sequences"].sum() == rows.height
    monkeypatch.setattr(tallies, "LEAST_PILE", 40)
    batches = [rows.clear(), *rows.sample(fraction=1, shuffle=True, seed=seed).iter_slices(size)]
    assert_same(whole, summarise(merge(pickle.loads(pickle.dumps(tally(batch))) for batch in batches)))


def test_uncertain_calls_are_shared_out():
    result = clonaire.stats(
        table(
            v_call=["IGHV1-2*02", "Homsap IGHV1-2*02 F, or Homsap IGHV3-7*01 F"],
            v_placement=["IGHV1-2*02:0.594,IGHV1-2:0.198,IGHV1:0.198", None],
            d_call=["IGHD2-2*01", "IGHD2-2*01,IGHD2-2*02,IGHD3-3*01"],
            d_candidates=["IGHD2-2*01:0.500,IGHD3-3*01:0.100", None],
            j_call=["IGHJ4*02", "IGHJ4*02,IGHJ5*01"],
            c_call=["IGHG1,IGHG2", "IgA1"],
        )
    )
    assert counts(result, "V", "allele") == {
        "IGHV1-2*02": 1.1,
        "IGHV1-2": 0.2,
        "IGHV1": 0.2,
        "IGHV3-7*01": 0.5,
    }
    assert counts(result, "V", "family") == {"IGHV1": 1.5, "IGHV3": 0.5}
    assert counts(result, "D", "gene") == {"IGHD2-2": 0.5 + 2 / 3, "IGHD3-3": 0.1 + 1 / 3}
    assert counts(result, "C", "family", "sequences_share") == {"IGHG": 0.5, "IGHA": 0.5}
    pair = result.vj.filter(v_allele="IGHV1-2*02", j_allele="IGHJ4*02").row(0, named=True)
    assert (pair["v_family"], pair["j_gene"], pair["sequences"]) == ("IGHV1", "IGHJ4", 0.6 + 0.25)
    assert dict(result.placement["label", "support"].rows()) == {
        "IGHV1-2*02": 0.6,
        "IGHV1-2": 0.2,
        "IGHV1": 0.2,
    }


def test_each_unit_weighs_rows_in_its_own_way():
    result = clonaire.stats(
        table(
            v_call=["IGHV1-2*02", "IGHV3-7*01", "IGHV1-2*02"],
            clone_id=[1, 1, 2],
            duplicate_count=[2, 5, None],
            consensus_count=[20, None, None],
            junction_aa=["CARW", "CARDW", None],
        )
    )
    expected = {"sequences": (2, 1), "reads": (21, 5), "copies": (3, 5), "lineages": (1, 1)}
    for unit, (first, third) in expected.items():
        assert counts(result, "V", "family", unit) == {"IGHV1": first, "IGHV3": third}
        assert result.totals[unit].to_list() == [first + third]
    assert result.cdr3["length", "copies", "lineages"].rows() == [(2, 2, 0), (3, 5, 1)]
    assert result.abundance["copies", "lineages"].rows() == [(7, 1), (1, 1)]


def test_rows_that_do_not_count_are_still_in_the_totals():
    rows = table(
        v_call=["IGHV1-2*02", "IGKV1-5*01", "IGHV1-2*02", "IGHV1-2*02", None],
        cell_id=["a", "a", "b", "c", None],
        is_cell=[True, True, False, True, None],
        productive=[True, True, True, False, None],
        duplicate_count=[9] * 5,
    )
    for productive, heavy in ((False, 2), (True, 1)):
        totals = clonaire.stats(rows, productive=productive).totals["locus", "sequences", "copies"]
        assert totals.rows() == [("IGH", heavy, heavy), ("IGK", 1, 1), (None, 4 - heavy, 12 - heavy)]


def test_mutations_match_plain_python():
    rows = random_table(2, 600).select("sequence_alignment", "germline_alignment", v_call=pl.lit("IGHV1-2"))
    regions = ["FWR1"] * 26 + ["CDR1"] * 12 + ["FWR2"] * 17 + ["CDR2"] * 10 + ["FWR3"] * 39
    expected, percents = {region: [0, 0, 0, 0] for region in regions}, []
    for read, germline, _ in rows.rows():
        compared = [at for at in range(min(312, len(read))) if {read[at], germline[at]} <= set("ACGT")]
        percents.append(-(-100 * sum(read[at] != germline[at] for at in compared) // len(compared)))
        for at in compared:
            found, old = expected[regions[at // 3]], germline[at - at % 3 :][:3]
            found[0] += 1
            found[1] += read[at] != germline[at]
            if read[at] != germline[at] and len(old) == 3:
                new = old[: at % 3] + read[at] + old[at % 3 + 1 :]
                found[2 if RESIDUES[tuple(encode(old))] == RESIDUES[tuple(encode(new))] else 3] += 1
    result = clonaire.stats(rows.with_columns(pl.col("sequence_alignment").str.to_lowercase()))
    found = result.mutation["region", "bases", "mutations", "silent", "replacing"].rows()
    assert found == [(region, *figures) for region, figures in expected.items()]
    assert result.mutation_levels["percent", "sequences"].rows() == [
        (percent, percents.count(percent)) for percent in sorted(set(percents))
    ]


def test_mutation_is_counted_in_each_unit():
    germline = "..." + "GCT" * 100
    mutated = [germline.replace("GCT", "GCC", count) for count in (10, 20, 1)]
    rows = table(sequence_alignment=mutated, clone_id=[1, 1, 2], duplicate_count=[5, 2, 1])
    rows = rows.with_columns(germline_alignment=pl.lit(germline), consensus_count=pl.Series([9, 2, 3]))
    first = clonaire.stats(rows).mutation.row(0, named=True)
    for unit, silent, sequences in (
        ("", 31, 3),
        ("_lineages", 11, 2),
        ("_copies", 91, 8),
        ("_reads", 133, 14),
    ):
        assert (first[f"silent{unit}"], first[f"bases{unit}"]) == (silent, 75 * sequences)
        assert first[f"mutation_rate{unit}"] == pytest.approx(silent / 75 / sequences)


def test_overlap_stays_within_a_subject():
    result = clonaire.stats(
        table(
            subject_id=list("PPPPPQ"),
            sample_id=list("aabbcd"),
            clone_id=[1, 2, 1, 3, 4, 1],
            duplicate_count=[3, 1, 1, 1, 1, 1],
        )
    )
    assert result.overlap["sample_a", "sample_b", "shared", "jaccard", "morisita_horn"].rows() == [
        ("a", "b", 1, 1 / 3, pytest.approx(2 * (3 / 8) / (10 / 16 + 1 / 2))),
        ("a", "c", 0, 0, 0),
        ("b", "c", 0, 0, 0),
    ]


def course(first, second):
    """A hundred steady lineages, and one that is far larger in the second sample."""
    return table(
        sample_id=[first] * 101 + [second] * 101,
        clone_id=[*map(str, range(100)), "007"] * 2,
        duplicate_count=[1] * 201 + [60],
    )


def test_time_points_come_from_the_table_or_the_sheet():
    rows = course("pre", "post").with_columns(timepoint="sample_id")
    unordered = clonaire.stats(rows)
    assert unordered.comparisons.is_empty()
    assert any("post, pre is not plain" in note for note in unordered.notes)
    for sheet in (table(sample=["pre", "post"]), table(sample_id=["post", "pre"], timepoint=["d10", "d2"])):
        found = clonaire.stats(rows, samples=sheet).expansion
        assert found["clone_id", "copies_before", "copies_after"].rows() == [("007", 1, 60)]
    assert clonaire.stats(rows, samples=table(sample=["post", "pre"])).expansion.is_empty()


def test_a_shallow_sample_gets_no_estimate_and_costs_the_others_nothing():
    rows = pl.concat([course("a", "b"), table(sample_id=["c"], clone_id=["1"], duplicate_count=[2])])
    result = clonaire.stats(rows)
    richness = result.diversity.filter(measure="richness")
    assert richness["depth", "observed"].rows() == [(101, 101), (101, 101), (101, 1)]
    assert richness["estimate"].to_list() == [101, pytest.approx(100 * 101 / 160 + 1, abs=1.5), None]
    assert "1 of 3 samples have under 101" in result.notes[0]


def test_the_command_reads_a_table_and_replaces_only_when_forced(tmp_path, capsys):
    run, out = tmp_path / "run", tmp_path / "out"
    write_table(course("a", "b"), run / "rearrangements.tsv")
    write_table(table(sample_id=["a", "b"], timepoint=["0", "7"]), run / "samples.tsv")
    given = run / "rearrangements.tsv"
    main(["stats", str(given), "--samples", str(run / "samples.tsv"), "-o", str(out)])
    assert "No usage table. It needs v_call" in capsys.readouterr().err
    assert "\t007\t1\t60\t" in (out / "expansion.tsv").read_text()
    with pytest.raises(clonaire.UsageError, match="--force"):
        clonaire.stats(given, out)
    clonaire.stats(table(v_call=["IGHV1-2*02"]), out, force=True)
    assert sorted(path.name for path in out.iterdir()) == ["totals.tsv", "usage.tsv"]
    with pytest.raises(clonaire.UsageError, match="is an input too"):
        clonaire.stats(given, out, samples=out / "totals.tsv", force=True)


def test_no_rows_give_the_same_columns():
    rows = random_table(3, 100)
    full = clonaire.stats(rows)
    for result in (
        clonaire.stats(rows.clear()),
        summarise(merge([])),
        clonaire.stats(rows["v_call", "j_call"]),
    ):
        assert [getattr(result, name).schema for name in TABLES] == [
            getattr(full, name).schema for name in TABLES
        ]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (table(sequence=["ACGT"]), {}, "no column named v_call"),
        (table(clone_id=[1] * 3, duplicate_count=["1", "2", "x"]), {}, "row 3: duplicate_count is 'x'"),
        (table(clone_id=[1] * 3, d_candidates=[None, "a:1", "a:0.5,b"]), {}, "row 3: d_candidates"),
        (table(clone_id=[1] * 3, v_placement=[None, "a:1", "a:7"]), {}, "row 3: v_placement"),
        (table(clone_id=[1, 1], timepoint=[0, 7]), {}, "Sample all has several time points"),
        (course("a", "b"), {"samples": table(sample=["A"])}, "names no sample"),
        (course("a", "b"), {"samples": table(sample=["a", "a"], timepoint=[0, 1])}, "two time points"),
        (course("a", "b"), {"samples": table(name=["a"])}, "no column named sample_id"),
        (course("a", "b"), {"productive": True}, "no column named productive"),
        (course("a", "b"), {"depth": 0}, "--depth"),
    ],
)
def test_faults_are_named(monkeypatch, rows, options, message):
    monkeypatch.setattr(scanning, "BATCH_ROWS", 2 if rows.height < 9 else 999)
    with pytest.raises((clonaire.InputError, clonaire.UsageError), match=message):
        clonaire.stats(rows, **options)


def test_the_tables_of_other_tools(data):
    names = ["igblast_airr.tsv.gz", "changeo_legacy.tab.gz", "imgt_highvquest.txz", "imgt_vquest_airr.tsv.gz"]
    for path in (data / "formats" / name for name in names):
        result = clonaire.stats(path)
        called = result.usage.filter(segment="V", level="family")["sequences"].sum()
        assert called == pytest.approx(read_table(path)["v_call"].count(), abs=0.01)
        assert result.cdr3.height


def test_diversity_is_alakazams_on_its_example(data):
    """The figures are from `benchmarks/stats.py alakazam`. Alakazam takes the order 0.9999 for 1."""
    found = clonaire.stats(data / "human" / "alakazam_exampledb.tsv.gz").diversity.filter(sample_id="+7d")
    assert found["observed"].head(3).to_list() == pytest.approx([348, 43.254, 14.378], rel=3e-4)
