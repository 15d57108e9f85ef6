"""The names of columns that we know, however people spell them."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

import polars as pl

from clonaire.errors import InputError

REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
_OF_A_SEGMENT = (
    *("call", "score", "identity", "support", "cigar", "sequence_alignment", "germline_alignment"),
    *(f"{place}_{end}" for place in ("sequence", "germline", "alignment") for end in ("start", "end")),
)

COUNTS = ("duplicate_count", "consensus_count", "umi_count")
FLAGS = (
    *("rev_comp", "productive", "vj_in_frame", "stop_codon", "complete_vdj", "v_frameshift"),
    *("d_inverted", "is_cell", "high_confidence"),
)
# In these, NA can only be R's word for nothing. Elsewhere it may be a name, two bases or two residues.
NEVER_NA = (
    *("sequence", "sequence_aa", "sequence_alignment", "germline_alignment", "germline_alignment_d_mask"),
    *("junction", "junction_aa", "junction_length", "junction_aa_length", "cdr3_aa"),
    *("locus", "cell_id", "clone_id", "np1_length", "np2_length", *COUNTS, *FLAGS),
    *(f"{region}{end}" for region in REGIONS for end in ("", "_start", "_end")),
    *(f"{segment}_{field}" for segment in "vdjc" for field in _OF_A_SEGMENT),
    *(f"{segment}_{field}" for segment in "vdj" for field in ("probability", "candidates")),
)
AIRR = ("sequence_id", "sample_id", "subject_id", "quality", "np1", "np2", *NEVER_NA)

# The columns of a sample sheet, each with the names that it goes by, best first.
SHEET = {
    "sample": ("sample", "sample_id", "sample_name"),
    "subject": ("subject", "subject_id", "donor", "donor_id", "patient", "patient_id"),
    "timepoint": ("timepoint",),
    "file": ("file", "filename", "path"),
    "r1": ("r1", "read1", "fastq_1", "filename_r1"),
    "r2": ("r2", "read2", "fastq_2", "filename_r2"),
}
# Enough of each other tool's names to tell its header from a title.
_FOREIGN = (
    *("Sequence number", "V-GENE and allele", "SEQUENCE_INPUT", "barcode", "contig_id", "v_gene"),
    *("nSeqCDR3", "aaSeqCDR3", "targetSequences", "allVHitsWithScore", "bestVHit", "bestVGene"),
    *("sequence_heavy", "sequence_light", "v_call_heavy", "v_call_light"),
    *("Cell_Index", "Chain_Type", "CDR3nt", "chain1", "v_resolved", "vMaxResolved"),
    *("Therapeutic", "Antibody", "HC", "LC", "VH", "VL", "Heavy sequence", "Light sequence", "Heavy chain"),
    *("Fivemer", "Mutability"),
)


@cache
def key(name: str) -> str:
    """What `v_call`, `V_CALL` and `V call` have in common."""
    return re.sub(r"[\s_.#-]+", "", name.casefold())


_KNOWN = frozenset(map(key, (*AIRR, *_FOREIGN, *(name for names in SHEET.values() for name in names))))


def check_names(names: Iterable[str], table: str) -> None:
    """Polars would take these for patterns, and select other columns by them."""
    for name in names:
        if name in ("*", "\0") or (name.startswith("^") and name.endswith("$")):
            raise InputError(f"{table}: a column cannot be named {name!r}. Rename it.")


def is_plain(dtype: pl.DataType) -> bool:
    """Whether a cell of this type can be written as text."""
    return not dtype.is_nested() and dtype not in (pl.Binary, pl.Duration, pl.Object)


def count_known(names: Iterable[str]) -> int:
    return len(_KNOWN.intersection(map(key, names)))


def find_column(columns: Sequence[str], *names: str) -> str | None:
    """The column with the first of these names that is there. The exact spelling goes before others."""
    for name in names:
        if alike := [column for column in columns if key(column) == key(name)]:
            return name if name in alike else alike[0]
    return None
