"""What each tool calls AIRR's columns in its tables. To read another tool, add it to `DIALECTS`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import polars as pl

from clonaire.formats import conversions
from clonaire.formats.headers import find_column
from clonaire.nomenclature.call_text import joined_alleles

# The column to copy, or a function and the columns to give it. Bars part the names that a column goes by.
Reading: TypeAlias = str | tuple[Callable[..., pl.Series], *tuple[str, ...]]
ROW_NUMBER = "\trow"  # A column that every table is lent. No name in a file can hold a tab.


class Dialect(NamedTuple):
    signs: tuple[str, ...]  # A table is in this dialect if it has all these columns.
    columns: Mapping[str, Reading]  # They are added where the table lacks them.
    blanks: tuple[str, ...] = ()  # The tool's words for nothing.
    reshape: Callable[[pl.DataFrame], pl.DataFrame] | None = None  # It comes before the columns are read.

    def fits(self, columns: Sequence[str]) -> bool:
        return all(find_column(columns, *sign.split("|")) for sign in self.signs)


def _calls(names: str, convert: Callable[[pl.Series], pl.Series] | None = None) -> dict[str, Reading]:
    """The four calls, from columns whose names have the segment's letter in place of `{0}`."""
    own = {f"{segment}_call": names.format(segment) for segment in "vdjc"}
    return {call: (convert, name) if convert else name for call, name in own.items()}


def _flag(true: str, false: str, names: str) -> Reading:
    return partial(conversions.flag, true, false), names


_CHANGEO: dict[str, Reading] = {
    "sequence": "SEQUENCE_INPUT",
    "sequence_alignment": "SEQUENCE_IMGT",
    "germline_alignment": "GERMLINE_IMGT",
    "germline_alignment_d_mask": "GERMLINE_IMGT_D_MASK",
    "productive": "FUNCTIONAL",
    "vj_in_frame": "IN_FRAME",
    "stop_codon": "STOP",
    "duplicate_count": "DUPCOUNT",
    "consensus_count": "CONSCOUNT",
    "umi_count": "UMICOUNT",
    "clone_id": "CLONE",
    "cell_id": "CELL",
}
OLD_CHANGEO = Dialect(("SEQUENCE_INPUT|SEQUENCE_IMGT|DUPCOUNT|CONSCOUNT",), _CHANGEO)
MIXCR_SIGNS = "nSeqCDR3|aaSeqCDR3|targetSequences"
MIXCR_HEADERS = "descrR1|descrsR1|readId"
_MIXCR_READS = "targetSequences|clonalSequence|readSequence|nSeqVDJRegion"
_BD_READS = "Full_Contig_Nucleotide_Raw|VDJ_Nucleotide_Raw|VDJ_Nucleotide_Trimmed"
_ADAPTIVE_READS, _ADAPTIVE_FRAME = "rearrangement|nucleotide", "frame_type|sequenceStatus"

DIALECTS = {
    "Change-O before AIRR": OLD_CHANGEO,
    "IMGT/HighV-QUEST": Dialect(
        ("V-GENE and allele",),
        {
            **_calls("{0}-GENE and allele", joined_alleles),
            "productive": _flag("productive", "unproductive", "V-DOMAIN Functionality|Functionality"),
            "vj_in_frame": _flag("in-frame", "out-of-frame", "JUNCTION frame"),
            "rev_comp": _flag("-", r"\+", "Orientation"),
            "junction_aa": (conversions.first_residues, "AA JUNCTION"),
            "sequence_alignment": (conversions.either, "V-D-J-REGION", "V-J-REGION"),
            "v_sequence_alignment": "V-REGION",
            "j_sequence_alignment": "J-REGION",
        },
        reshape=conversions.ids_cut_at_a_space,
    ),
    "MiXCR": Dialect(
        (MIXCR_SIGNS,),
        {
            "sequence_id": (conversions.mixcr_ids, ROW_NUMBER, "cloneId", MIXCR_HEADERS),
            "sequence": (conversions.target_with_junction, _MIXCR_READS, "nSeqCDR3"),
            **_calls("best{0}Hit|all{0}HitsWithScore|all{0}Hits|best{0}Gene", conversions.best_hit),
            "junction": "nSeqCDR3",
            "junction_aa": "aaSeqCDR3",
            "duplicate_count": (conversions.rounded_up, "readCount|cloneCount"),
            "umi_count": (conversions.rounded_up, "uniqueMoleculeCount|uniqueUMICount"),
            "cell_id": "cellId|tagValueCELL",
        },
        blanks=("region_not_covered",),
    ),
    "Cell Ranger's contigs": Dialect(
        ("contig_id", "cdr3_nt"),
        {
            "sequence_id": "contig_id",
            "cell_id": "barcode",
            "locus": (conversions.known_locus, "chain"),
            **_calls("{0}_gene"),
            "consensus_count": "reads",
            "umi_count": "umis",
        },
        blanks=("None",),
        reshape=conversions.regions_renamed,
    ),
    "Cell Ranger's aggr": Dialect(
        ("contig_id", "donor", "origin"),
        {"subject_id": "donor", "sample_id": (conversions.joined_names, "donor", "origin")},
    ),
    "Cell Ranger's AIRR": Dialect(("is_cell", "cell_id"), {"umi_count": "duplicate_count"}),
    "OAS": Dialect(
        ("Redundancy|ANARCI_status",), {"sequence_id": ROW_NUMBER, "duplicate_count": "Redundancy"}
    ),
    "Parse Evercode": Dialect(
        ("cell_barcode", "transcript_count"),
        {
            "cell_id": "cell_barcode",
            "junction": "cdr3",
            "junction_aa": "cdr3_aa",
            "consensus_count": "read_count",
            "umi_count": "transcript_count",
        },
    ),
    "BD Rhapsody's contigs": Dialect(
        ("Cell_Index", "Chain_Type"),
        {
            "sequence_id": "Contig_ID",
            "sequence": _BD_READS,
            "cell_id": "Cell_Index",
            **_calls("{0}_gene"),
            "junction": (conversions.with_anchors, _BD_READS, "CDR3_Nucleotide"),
            "consensus_count": "Read_Count",
            "umi_count": "Molecule_Count",
            "is_cell": "Putative_Cell|Putative",
            "high_confidence": "Dominant",
        },
    ),
    "BD Rhapsody's AIRR": Dialect(
        ("putative_cell", "cell_id"), {"is_cell": "putative_cell", "high_confidence": "dominant"}
    ),
    "TRUST4's barcode report": Dialect(
        ("barcode", "chain1", "chain2"), {"cell_id": "barcode"}, reshape=conversions.a_row_for_each_chain
    ),
    "TRUST4's report": Dialect(
        ("CDR3nt", "V", "J"),
        {
            "sequence_id": ROW_NUMBER,
            **_calls("{0}"),
            "junction": "CDR3nt",
            "junction_aa": (conversions.trust_residues, "CDR3aa"),
            "productive": _flag(r"[A-Z?]+$", ".", "CDR3aa"),
            "duplicate_count": (conversions.rounded_up, "count"),
            "consensus_count": (conversions.rounded_up, "read_cnt"),
        },
        blanks=(".", "*"),
    ),
    "Adaptive immunoSEQ": Dialect(
        (_ADAPTIVE_READS, "v_resolved|vMaxResolved"),
        {
            "sequence_id": ROW_NUMBER,
            "sample_id": "sample_name",
            "subject_id": "sample_name",
            **_calls("{0}_resolved|{0}MaxResolved", conversions.adaptive_names),
            "junction": (conversions.stretch, _ADAPTIVE_READS, "v_index", "cdr3_length"),
            "junction_aa": "amino_acid",
            "productive": _flag("In", "Out|Stop", _ADAPTIVE_FRAME),
            "duplicate_count": "templates|count (templates/reads)|count (templates)|count (reads)|count",
            "consensus_count": "seq_reads|reads",
        },
        blanks=("na", "unresolved", "unknown", "no data"),
    ),
}


def dialect_of(columns: Sequence[str]) -> str | None:
    return next((name for name, dialect in DIALECTS.items() if dialect.fits(columns)), None)
