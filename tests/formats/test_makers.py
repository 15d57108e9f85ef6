"""The tables of single-cell and commercial tools, in the layouts that their makers describe."""

import polars as pl
import pytest

from clonaire import InputError, lineages
from clonaire.formats.inputs import resolve_inputs
from clonaire.formats.tables import read_table

JUNCTION = "TGTGCGAGAGATTACTGG"
READ = f"CAGGTGCAGCTG{JUNCTION}GGCCAG"
CALLS = {"v_call": "IGHV3-23*01", "j_call": "IGHJ4*02", "junction": JUNCTION}
TABLES = {
    "parse": (
        "sequence_id|sequence|v_call|j_call|cdr3|read_count|transcript_count|cell_barcode|productive\n"
        f"a|{READ}|IGHV3-23*01|IGHJ4*02|{JUNCTION}|90|5|01_02_03__s1|1\n",
        {"cell_id": "01_02_03__s1", "umi_count": "5", "consensus_count": "90", "productive": "T"},
    ),
    "bd": (
        "####\n## Libraries - a | b\n####\nCell_Index,Chain_Type,Contig_ID,Read_Count,Molecule_Count,V_gene,"
        "J_gene,Full_Contig_Nucleotide_Raw,Productive,CDR3_Nucleotide,Putative_Cell,Dominant\n"
        f"7,BCR_Heavy,7_IGH_1,90,5,IGHV3-23*01,IGHJ4*02,{READ},True,{JUNCTION[3:-3].lower()},True,False\n",
        {"cell_id": "7", "sequence": READ, "umi_count": "5", "is_cell": "T", "high_confidence": "F"},
    ),
    "bd airr": (
        f"cell_id|v_call|j_call|junction|putative_cell|dominant\n7|IGHV3-23*01|IGHJ4*02|{JUNCTION}|False|True\n",
        {"is_cell": "F", "high_confidence": "T"},
    ),
    "trust4": (
        "#count|frequency|CDR3nt|CDR3aa|V|D|J|C|cid|cid_full_length\n"
        f"8|0.5|{JUNCTION}|CAR_YW|IGHV3-23*01|.|IGHJ4*02|IGHM|assemble1|0\n",
        {
            "duplicate_count": "8",
            "d_call": None,
            "c_call": "IGHM",
            "junction_aa": "CAR*YW",
            "productive": "F",
        },
    ),
    "trust4 barcodes": (
        "#barcode|cell_type|chain1|chain2|secondary_chain1|secondary_chain2\n"
        f"AAAC|B|IGHV3-23*01,*,IGHJ4*02,IGHM,{JUNCTION},CARDYW,12.00,AAAC_3,95.0,1|*|*|*\n",
        {"cell_id": "AAAC", "sequence_id": "AAAC_3", "consensus_count": "12", "productive": "T"},
    ),
    "adaptive 2": (
        "nucleotide|aminoAcid|count (templates/reads)|cdr3Length|vMaxResolved|jMaxResolved|"
        "vIndex|sequenceStatus\n"
        f"{READ}|CARDYW|4|18|IGHV03-23*01|IGHJ04-01*02|12|In\n",
        {"duplicate_count": "4", "productive": "T", "junction_aa": "CARDYW"},
    ),
    "adaptive 3": (
        "sample_name|rearrangement|amino_acid|frame_type|templates|cdr3_length|v_resolved|d_resolved|j_resolved|v_index\n"
        f"P1|{READ}|na|Stop|4|18.0|IGHV03-23*01|unresolved|IGHJ04-01*02|12\n",
        {"subject_id": "P1", "productive": "F", "junction_aa": None, "d_call": None},
    ),
}


@pytest.mark.parametrize("maker", TABLES)
def test_a_makers_table_gets_airr_columns(tmp_path, maker):
    text, expected = TABLES[maker]
    (tmp_path / "table").write_text(text.replace("|", "\t"))
    (row,) = read_table(tmp_path / "table").to_dicts()
    assert {name: row[name] for name in CALLS | expected} == CALLS | expected
    (sample,) = resolve_inputs([tmp_path / "table"])
    assert next(sample.batches()())["junction"].to_list() == [JUNCTION]
    assert read_table(read_table(tmp_path / "table")).to_dicts() == [row]


def test_cdr3s_are_not_taken_for_junctions(tmp_path):
    (tmp_path / "t").write_text("v_call,j_call,junction\n" + f"IGHV1-2,IGHJ4,{JUNCTION[3:-3]}\n" * 20)
    with pytest.raises(InputError, match="junction holds CDR3s"):
        read_table(tmp_path / "t")
    rows = {"sequence": READ, **CALLS, "junction": [JUNCTION[3:-3]] * 20}
    with pytest.raises(InputError, match="junction holds CDR3s"):
        lineages(pl.DataFrame(rows), method="threshold", threshold=0.1)


def test_a_total_is_no_record(tmp_path, caplog):
    rows = f"sample_id,sequence,duplicate_count\nTotal,{READ},3\n"
    (tmp_path / "t").write_text(rows + "Total,,3\n")
    (sample,) = resolve_inputs([tmp_path / "t"])
    assert next(sample.batches()())["sequence"].to_list() == [READ]
    assert caplog.text.count("row 3: this row is a total") == 1
    (tmp_path / "t").write_text(rows)
    assert read_table(tmp_path / "t").height == 1
