import polars as pl
import pytest
from antibodies import HEAVY_PROTEIN, LIGHT_PROTEIN, LINKER
from reads import KAPPA, J, V, mutate, random_bases, reverse_complement

import clonaire
from clonaire.cli.main import main
from clonaire.discovery.germline_proteins import protein_of

HEAVY = (V + "GATCGGCCTAAATGGCACGAACTCGTTCAGG" + J[3:])[:-1]
KNOWN = pl.DataFrame(
    {
        "Therapeutic": ["Trastuzumab", "Ours", "Lost"],
        "Notes": ["Can be given with other drugs " * 4, None, None],
        "HC": [HEAVY_PROTEIN, protein_of(mutate(HEAVY[:280], 0.02) + HEAVY[280:]), "na"],
        "LC": [LIGHT_PROTEIN, "na", "na"],
    }
)


def positions(table, row=0):
    return {name: cell for name, cell in table.row(row, named=True).items() if name[0].isdigit() and cell}


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [
        ("imgt", {"23": "C", "41": "W", "104": "C", "118": "W", "11": "G", "128": "S"}),
        ("kabat", {"22": "C", "52A": "P", "82C": "L", "92": "C", "100C": "M", "103": "W"}),
        ("chothia", {"22": "C", "52A": "P", "92": "C", "113": "S"}),
    ],
)
def test_trastuzumab_has_its_published_positions(scheme, expected):
    found = positions(clonaire.number("MGWSCIILFLVATATGVHS" + HEAVY_PROTEIN + "ASTKGPSVFPLAP", scheme=scheme))
    assert found.items() >= expected.items()
    assert "".join(found.values()) == HEAVY_PROTEIN


@pytest.mark.parametrize("scheme", ["imgt", "kabat"])
def test_columns_keep_the_order_of_loops_of_any_length(scheme):
    proteins = [HEAVY_PROTEIN.replace("GGDG", "GG" + "ADKRSTY" * count + "DG") for count in (0, 1, 5)]
    table = clonaire.number(proteins, scheme=scheme)
    assert ["".join(positions(table, row).values()) for row in range(3)] == proteins
    assert all(name.isalnum() for name in table.columns[1:])
    assert ("100AA" in table) == (scheme == "kabat")


def test_dna_is_numbered_as_its_protein_is_and_no_row_is_lost(tmp_path):
    reads = {"a": reverse_complement(HEAVY), "b": random_bases(400), "c": HEAVY + LINKER + KAPPA}
    (tmp_path / "in.fasta").write_text("".join(f">{name}\n{read}\n" for name, read in reads.items()))
    main(
        ["number", str(tmp_path / "in.fasta"), "-o", str(tmp_path / "o.tsv"), "--scheme", "kabat", "--quiet"]
    )
    table = pl.read_csv(tmp_path / "o.tsv", separator="\t", infer_schema=False)
    assert table["sequence_id", "chain", "notes"].rows() == [
        ("a", "H", None),
        ("b", None, "no V gene"),
        ("c_1", "H", None),
        ("c_2", "K", None),
    ]
    assert positions(table) == positions(clonaire.number(protein_of(HEAVY), scheme="kabat"))


def test_reads_of_one_shape_keep_their_own_residues():
    reads = [
        HEAVY,
        mutate(HEAVY[:270], 0.03, seed=2) + HEAVY[270:],
        HEAVY[3:],
        HEAVY[:90] + "GGA" + HEAVY[90:-3],
    ]
    of_dna, of_protein = clonaire.number(reads), clonaire.number([protein_of(read) for read in reads])
    assert of_dna.equals(of_protein)


def test_doubtful_positions_have_a_note():
    proteins = [
        HEAVY_PROTEIN[:103],
        HEAVY_PROTEIN.replace("YYC", "YYS"),
        "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ" * 3,
    ]
    assert clonaire.number(proteins)["notes"].to_list() == [
        "ends before FWR4",
        "no Cys at 104",
        "no variable domain",
    ]


def test_a_fragment_that_starts_inside_a_cdr_is_numbered_from_its_framework_on():
    fragment = "YGGSAFYNPSLESRVTILVDTSKNQFSLKLNSVTAADTAVYYCARGESSGSYVCFDCWGQGTLVTVSS"
    assert clonaire.number(fragment)["notes", "104", "118"].row(0) == ("starts inside a CDR", "C", "W")
    assert clonaire.annotate(fragment)["v_call"].item().startswith("IGHV4")


def test_a_protein_gets_the_genes_and_regions_of_its_dna():
    reads = [mutate(HEAVY[:270], 0.03, seed=2) + HEAVY[270:], KAPPA[:-1]]
    of_dna = clonaire.annotate(reads)
    assert of_dna["productive"].all()
    of_protein = clonaire.annotate(of_dna["sequence_aa"].to_list())
    same = ["locus", "junction_aa", "cdr1_aa", "cdr2_aa", "fwr3_aa", "sequence_aa"]
    assert of_protein[same].equals(of_dna[same])
    assert [call.split("*")[0] for call in of_protein["v_call"]] == ["IGHV3-23", "IGKV3-20"]
    assert of_protein["v_identity"][0] < of_protein["v_identity"][1] == 1
    assert of_protein["j_candidates"][0].startswith("IGHJ4*02:")
    assert 0.9 < of_protein["v_probability"][0] <= 1


def test_a_file_of_proteins_keeps_stops_and_splits_an_scfv(tmp_path):
    scfv, stopped = LIGHT_PROTEIN + "GGGGS" * 3 + HEAVY_PROTEIN, HEAVY_PROTEIN.replace("GGDG", "GG*G")
    (tmp_path / "in.faa").write_text(f">a\n{scfv.lower()}*\n>b\n{stopped}\n>b\nMKKLLPEEFQ\n")
    clonaire.annotate_file(tmp_path / "in.faa", tmp_path / "o.parquet")
    assert pl.read_parquet(tmp_path / "o.parquet")[
        "sequence_id", "cell_id", "locus", "productive", "failure"
    ].rows() == [
        ("a_1", "a", "IGK", True, None),
        ("a_2", "a", "IGH", True, None),
        ("b", None, "IGH", False, None),
        ("b_2", None, None, None, "no V gene"),
    ]


def test_the_chains_of_a_table_are_found_by_their_content(tmp_path):
    (tmp_path / "known.csv").write_text(
        "Our antibodies\n\n" + KNOWN.with_columns(DNA=pl.lit(HEAVY)).write_csv()
    )
    assert clonaire.annotate(tmp_path / "known.csv")["sequence_id", "cell_id", "locus"].rows() == [
        ("Trastuzumab_HC", "Trastuzumab", "IGH"),
        ("Trastuzumab_LC", "Trastuzumab", "IGK"),
        ("Ours_HC", "Ours", "IGH"),
        ("Lost_HC", "Lost", None),
    ]


def test_a_table_of_proteins_seeds_a_search():
    strangers = clonaire.simulate(reads=200, seed=1).reads["sequence_id", "sequence"]
    relatives = [mutate(HEAVY[:280], 0.02, seed) + HEAVY[280:] for seed in (0, 1)]
    table = clonaire.annotate(
        pl.concat([strangers, pl.DataFrame({"sequence_id": ["x", "y"], "sequence": relatives})])
    )
    found = clonaire.search(table, seeds=KNOWN)
    assert found.hits["sequence_id", "seed", "cdr3_identity"].rows() == [("x", "Ours", 1), ("y", "Ours", 1)]
    assert found.seeds["seed", "failure"].rows() == [
        ("Trastuzumab", None),
        ("Ours", None),
        ("Lost", "no V gene"),
    ]
