"""Commands read a row alike, whichever tool wrote it and wherever it lies."""

import airr
import polars as pl
import pytest
from reads import HEAVY, JUNCTION, KAPPA, mutate, random_bases

import clonaire
from clonaire.cli.main import main
from clonaire.formats.row import regular
from clonaire.formats.tables import read_table

CALLS = {"v_call": "IGHV3-23*01", "j_call": "IGHJ4*02", "junction": JUNCTION}


def table(path, **columns):
    pl.DataFrame(columns).with_row_index("sequence_id").write_csv(path, separator="\t")
    return path


def fasta(path, **reads):
    path.write_text("".join(f">{name}\n{read}\n" for name, read in reads.items()))
    return path


@pytest.mark.parametrize(
    ("counts", "reads", "copies"),
    [
        ({}, 1, 1),
        ({"duplicate_count": 7}, 7, 7),
        ({"consensus_count": 9}, 9, 9),
        ({"duplicate_count": 7, "consensus_count": 90}, 90, 7),
        ({"duplicate_count": 70, "umi_count": 3}, 70, 3),
        ({"cell_id": "a", "umi_count": 3, "consensus_count": 90}, 90, 1),
    ],
)
def test_copies_are_cells_or_molecules_or_reads(tmp_path, counts, reads, copies):
    given = table(tmp_path / "t.tsv", sequence=[HEAVY], **counts)
    assert regular(read_table(given))["reads", "copies"].row(0) == (reads, copies)
    run = clonaire.run(given, tmp_path / "out")
    assert run.samples["reads", "copies"].row(0) == (reads, run.lineages["copies"][0]) == (reads, copies)
    assert clonaire.stats(run.folder).totals["reads", "copies"].row(0) == (reads, copies)


def test_a_cll_clone_is_weighed_by_its_molecules(tmp_path):
    other = clonaire.simulate(reads=1, seed=2, nonproductive=0).reads["sequence"][0]
    given = table(
        tmp_path / "t.tsv", sequence=[HEAVY, other], duplicate_count=[75_000, 25_000], umi_count=[500, 9500]
    )
    assert clonaire.run(given, tmp_path / "out", protocol="cll").cll["percent_1"][0] == "95.00"


def test_fates_go_by_reads(tmp_path):
    reads = fasta(tmp_path / "r.fa", **{"a;size=1": HEAVY, "b;size=99": "ACGT"})
    for fates in (
        clonaire.annotate_file(reads, tmp_path / "a.tsv"),
        clonaire.run(reads, tmp_path / "out").fates,
    ):
        assert sorted(fates.filter(pl.col("reads") > 0)["reads"]) == [1, 99]


def test_flags_and_loci_have_one_reading(tmp_path):
    given = table(tmp_path / "t.tsv", **CALLS, productive=["1", "yes", "0", "TRUE"], locus="H")
    assert clonaire.select(given, productive=True).height == 3
    assert clonaire.stats(given, productive=True).totals.drop_nulls("locus")["locus", "sequences"].rows() == [
        ("IGH", 3)
    ]
    assert set(clonaire.lineages(given)["locus"]) == {"IGH"}


def test_rows_without_a_usable_sequence_are_grouped_alike(tmp_path):
    given = table(
        tmp_path / "t.tsv",
        sequence=[HEAVY, random_bases(300), None, None],
        sequence_alignment=[None, None, mutate(HEAVY, 0.01), None],
        **CALLS,
    )
    clonaire.run(given, tmp_path / "out")
    assert read_table(tmp_path / "out/rearrangements.tsv")["clone_id"].to_list() == ["1"] * 4
    assert clonaire.lineages(given)["clone_id"].to_list() == ["1"] * 4


def test_every_lineage_of_the_rows_is_listed(tmp_path):
    cut = {f"r{end}": HEAVY[: -end or None] for end in range(28, 40)}
    run = clonaire.run(fasta(tmp_path / "r.fa", **cut), tmp_path / "out")
    ids = read_table(tmp_path / "out/rearrangements.tsv")["clone_id"].drop_nulls().cast(int)
    assert sorted(ids.value_counts().rows()) == run.lineages["clone_id", "sequences"].rows()


def test_a_tree_takes_the_light_chain_that_the_cell_shows(tmp_path):
    lights = {"few": mutate(KAPPA, 0.02, 1), "many": mutate(KAPPA, 0.02, 2)}
    given = table(
        tmp_path / "t.tsv",
        sequence=[read for cell in range(3) for read in (mutate(HEAVY, 0.01, cell), *lights.values())],
        cell_id=list("aaabbbccc"),
        umi_count=[5, 1, 9] * 3,
        duplicate_count=[5, 900, 10] * 3,
    )
    run = clonaire.run(given, tmp_path / "out")
    written = pl.read_csv(run.folder / "trees/nodes.tsv", separator="\t", infer_schema=False)
    for nodes in (written, clonaire.trees(run.folder).nodes):
        assert (
            set(nodes["light_sequence_id"].drop_nulls())
            == set(run.cells["light_sequence_id"])
            == {"2", "5", "8"}
        )


def test_a_mouse_stays_a_mouse(tmp_path):
    clonaire.simulate(tmp_path / "s", germlines="mouse", reads=40, nonproductive=0)
    run = clonaire.run(tmp_path / "s.fasta", tmp_path / "out", germlines="mouse")
    rows = read_table(run.folder / "rearrangements.tsv")
    mouse = set(clonaire.show_germlines("mouse")["name"])
    for source in (run.folder, run.folder / "rearrangements.tsv", rows):
        for calls in (
            clonaire.select(source, purpose="synthesis"),
            clonaire.trees(source, largest=0).ancestors,
        ):
            assert set(calls["v_call"].str.extract("^([^,]*)")) <= mouse
    with pytest.raises(clonaire.InputError, match=r"no bundled set has, such as IGHV99-1\*01.*--germlines"):
        clonaire.select(rows.with_columns(v_call=pl.lit("IGHV99-1*01")), purpose="synthesis")


def test_the_airr_package_reads_every_table_whole(tmp_path):
    quality = '"' + "I" * (len(HEAVY) - 2) + '"'
    (tmp_path / "r.fq").write_text("".join(f"@{name}\n{HEAVY}\n+\n{quality}\n" for name in "ab"))
    clonaire.annotate_file(tmp_path / "r.fq", tmp_path / "quoted.tsv")
    assert [row["quality"] for row in airr.read_rearrangement(str(tmp_path / "quoted.tsv"))] == [quality] * 2
    assert read_table(tmp_path / "quoted.tsv")["quality"].to_list() == [quality] * 2
    clonaire.run(table(tmp_path / "calls.tsv", **CALLS | {"productive": ["T"]}), tmp_path / "out")
    assert airr.validate_rearrangement(str(tmp_path / "out/rearrangements.tsv"))


def test_force_never_loses_a_file_of_the_users(tmp_path):
    reads, out = (
        fasta(tmp_path / "r.fa", a=HEAVY, b=mutate(HEAVY, 0.01), c=mutate(HEAVY, 0.02)),
        tmp_path / "out",
    )
    clonaire.run(reads, out)
    own = [
        out / name for name in ("cells.tsv", "trees/clone_1_edited.nwk", "trees/edited.nwk", "stats/mine.tsv")
    ]
    for path in own:
        path.write_text("mine")
    clonaire.run(reads, out, force=True)
    clonaire.trees(out, out / "trees", force=True)
    assert [path.read_text() for path in own] == ["mine"] * 4
    clonaire.run(table(tmp_path / "t.tsv", sequence=[HEAVY], cell_id="a"), out, force=True)
    assert (out / "yours_cells.tsv").read_text() == "mine"
    assert not (out / "trees/clone_1.nwk").exists()


@pytest.mark.parametrize(
    ("given", "ids"), [(HEAVY, ["1"]), ([HEAVY, KAPPA], ["1", "2"]), ({"h": HEAVY.lower()}, ["h"])]
)
def test_sequences_need_no_file(given, ids, tmp_path):
    rows = clonaire.annotate(given, out=tmp_path / "a.parquet")
    assert (rows["sequence_id"].to_list(), rows["junction"][0]) == (ids, JUNCTION)
    assert pl.read_parquet(tmp_path / "a.parquet").equals(rows)
    assert clonaire.lineages(given)["clone_id"].n_unique() == len(ids)


def test_a_mistyped_name_is_no_protein():
    with pytest.raises(clonaire.InputError, match="does not exist"):
        clonaire.annotate("results-of-the-vaccine-study")


def test_a_pasted_sequence_is_explained(capsys):
    assert clonaire.explain(HEAVY).row["junction"] == JUNCTION
    main(["explain", HEAVY])
    assert "IGHV3-23" in capsys.readouterr().out


def test_a_lack_of_memory_is_one_line(monkeypatch, capsys):
    def fail(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr("clonaire.api.annotate.take_in", fail)
    with pytest.raises(SystemExit, match="1"):
        main(["annotate", HEAVY, "-o", "-"])
    assert capsys.readouterr().err.startswith("error: The memory ran out.")
