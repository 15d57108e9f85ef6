import polars as pl
import pytest
from antibodies import HEAVY_PROTEIN, LINKER, noisy_reads
from reads import KAPPA, J, V, bases, random_bases

import clonaire
from clonaire.cli.main import main
from clonaire.discovery.germline_proteins import protein_of

LIGHT = KAPPA[:-1]
CLEAN = (V + "ACGTCCTAAACTTCACGAACTCGTTCAGGGA" + J[3:])[:-1]
OTHER = (bases("IGHV1-69*01") + "GCGCTTGGCCAACCCAGAACCG" + J[3:])[:-1]
GLYCOSYLATED = CLEAN.replace("CCTAAACTT", "AACAAAACT")


def lineages(*rows):
    """Rows are a lineage, a cell, a sample and the cell's chains."""
    cells = [
        (f"{cell}.{at}", clone, cell, sample, "s", chain)
        for clone, cell, sample, *chains in rows
        for at, chain in enumerate(chains)
    ]
    names = ["sequence_id", "clone_id", "cell_id", "sample_id", "subject_id", "sequence"]
    return pl.DataFrame(cells, names, orient="row")


@pytest.fixture(scope="module")
def screen():
    stopped = CLEAN[:99] + "TAA" + CLEAN[102:]
    return clonaire.annotate(
        lineages(
            ("1", "a", "r1", stopped, LIGHT),
            ("1", "b", "r1", CLEAN),
            ("1", "c", "r1", CLEAN[30:], LIGHT),
            ("1", "d", "r1", CLEAN, LIGHT, LIGHT.replace("CAGCAG", "CAGCAC")),
            ("1", "e", "r1", CLEAN.replace("TACTGTGCG", "TACTCTGCG"), LIGHT),
            ("1", "f", "r2", CLEAN, LIGHT),
            *(("2", cell, "r2", OTHER, LIGHT[12:]) for cell in "ghi"),
            ("3", "j", "r1", GLYCOSYLATED, LIGHT),
            ("4", "k", "r1", CLEAN, LIGHT),
            ("5", "l", "r2", OTHER),
            ("6", "m", "r2", stopped, LIGHT),
        )
    )


def test_the_soundest_member_is_picked_and_the_terms_add_up(screen, caplog):
    sheet = clonaire.pick(screen)
    assert sheet["clone_id", "cell_id", "copies", "pairing"].rows() == [
        ("1", "f", 6, None),
        ("2", "g", 3, None),
        ("4", "k", 1, None),
        ("3", "j", 1, None),
        ("5", "l", 1, "no light chain"),
    ]
    assert "no productive member: 1" in caplog.text
    assert sheet["score"].to_list() == pytest.approx(sheet.select("^.*_term$").sum_horizontal().to_list())
    assert sheet["heavy_dna", "light_dna", "heavy_notes"].row(0) == (CLEAN, LIGHT, None)
    assert sheet["light_notes"][1] == "first 12 bases from the germline"
    assert "glycosylation NKT at 109" in sheet["heavy_liabilities"][3]
    listed = sheet["heavy_liabilities", "light_liabilities"].select(
        pl.all().str.count_matches(" at ").fill_null(0)
    )
    assert listed.sum_horizontal().to_list() == sheet["liability_count"].to_list()


def test_weights_and_enrichment_change_the_order(screen):
    assert clonaire.pick(screen, weights={"size": -1}, top=2)["clone_id"].to_list() == ["4", "3"]
    enriched = clonaire.pick(screen, before="r1", after="r2", weights={"enrichment": 2}, top=2)
    assert enriched["clone_id", "enrichment"].row(0) == ("2", 4.0)
    by_time = clonaire.pick(screen.with_columns(timepoint="sample_id"), weights={"enrichment": 2}, top=2)
    assert by_time.equals(enriched)


def test_another_tools_table_gives_the_same_list(screen):
    bare = screen["sequence_id", "clone_id", "cell_id", "sample_id", "subject_id", "sequence"]
    assert clonaire.pick(bare)["cell_id", "heavy_dna"].equals(clonaire.pick(screen)["cell_id", "heavy_dna"])


def test_heavy_chains_alone_want_no_light_chain(screen):
    sheet = clonaire.pick(screen.filter(locus="IGH"))
    assert (sheet["pairing"].count(), sheet["faults_term"].min()) == (0, 0)
    assert clonaire.pick(screen.filter(locus="IGH").drop("cell_id"), top=1)["dna"].item() == CLEAN


def test_each_lineage_is_told_its_closest_known_antibody(screen):
    known = {"trastuzumab": HEAVY_PROTEIN, "clean": protein_of(CLEAN), "other": protein_of(OTHER)}
    sheet = clonaire.pick(screen, known=known, top=4)
    assert sheet["closest_known"].to_list() == ["clean", "other", "clean", "clean"]
    assert sheet["known_cdr3_identity"].to_list() == [1, 1, 1, round(14 / 16, 3)]


@pytest.mark.parametrize(
    "options", [{"top": -1}, {"weights": {"colour": 1}}, {"before": "r1"}, {"before": "r1", "after": "r9"}]
)
def test_a_mistyped_option_is_refused(screen, options):
    with pytest.raises(clonaire.UsageError):
        clonaire.pick(screen, **options)


def test_the_cdrs_of_an_order_sheet_follow_its_scheme():
    sheet = clonaire.select(pl.DataFrame({"sequence": [CLEAN]}), purpose="synthesis", scheme="kabat")
    assert sheet["cdr1_aa", "cdr2_aa"].row(0) == ("SYAMS", "AISGSGGSTYYADSVKG")


def test_noisy_scfv_reads_become_a_list_of_pairs(tmp_path, caplog):
    scfvs = [
        random_bases(90) + scfv + random_bases(90, 1)
        for scfv in (CLEAN + LINKER + LIGHT, LIGHT + LINKER + OTHER)
    ]
    reads = noisy_reads(scfvs[0], 8, 0.03) + noisy_reads(scfvs[1], 16, 0.03) + [random_bases(700)]
    (tmp_path / "in.fasta").write_text("".join(f">r{at}\n{read}\n" for at, read in enumerate(reads)))
    run = clonaire.run(tmp_path / "in.fasta", tmp_path / "out", threads=1)
    assert "--protocol long-reads" in caplog.text
    assert dict(run.fates.rows())["no rearrangement"] == 1
    main(
        ["pick", str(tmp_path / "out"), "-o", str(tmp_path / "o.csv"), "--weight", "liabilities=0", "--quiet"]
    )
    sheet = pl.read_csv(tmp_path / "o.csv")
    assert sheet["heavy_dna", "light_dna", "copies"].rows() == [(OTHER, LIGHT, 16), (CLEAN, LIGHT, 8)]
    prepared = clonaire.prepare(tmp_path / "in.fasta", protocol="long-reads", threads=1)
    assert prepared.sequences["consensus_count"].to_list() == [16, 8]
