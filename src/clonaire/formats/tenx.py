"""Cell Ranger's folders and contig files."""

import re
from pathlib import Path

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.fastx_stream import record_batches
from clonaire.formats.files import Source

# Where `cellranger vdj` and `cellranger multi` put B cells, seen from any folder above them.
_PLACES = ("", "vdj_b/", "outs/", "outs/vdj_b/", "per_sample_outs/*/vdj_b/", "outs/per_sample_outs/*/vdj_b/")
# Best first: sequences before calls alone, and cells before all barcodes.
_FILES = (
    *("filtered_contig.fasta", "airr_rearrangement.tsv", "all_contig.fasta"),
    *("filtered_contig_annotations.csv", "all_contig_annotations.csv"),
)
_PAIR = (".fasta", "_annotations.csv")
_CONTIG_ID = r"^(.*[ACGT]{14}(?:-\d+)?)_contig_\d+$"


def main_file(folder: Path) -> Path:
    """The file to read for a folder."""
    for name in _FILES:
        for place in _PLACES:
            found = [path for end in ("", ".gz") for path in folder.glob(f"{place}*{name}{end}")]
            found = sorted(path for path in found if not path.name.startswith("."))
            if len({str(path).removesuffix(".gz") for path in found}) > 1:
                raise InputError(
                    f"{folder} holds several samples ({found[0]}, {found[-1]}). Name each by itself."
                )
            if found:
                return found[0]
    raise InputError(
        f"{folder} is a folder without Cell Ranger's files for B cells ({_FILES[0]}). Name the files in it."
    )


def contig_files(path: Path) -> tuple[Path, Path] | None:
    """The contigs and their annotations, if `path` is one of them and the other lies beside it."""
    match = re.fullmatch(r"(.*contig)(\.fasta|_annotations\.csv)(\.gz)?", path.name)
    if not match:
        return None
    other = _PAIR[match[2] == _PAIR[0]]
    for beside in (path.with_name(f"{match[1]}{other}{end}") for end in ("", ".gz")):
        if beside.is_file():
            return (beside, path) if other == _PAIR[0] else (path, beside)
    return None


def is_contig_id(name: bytes) -> bool:
    return re.match(_CONTIG_ID.encode(), name) is not None


def read_contigs(fasta: Source, annotations: pl.DataFrame | None) -> pl.DataFrame:
    """A row for each contig of either file, with its `cell_id`."""
    contigs = pl.concat(record_batches(fasta, 1 << 14, keep_gaps=False)).select(
        pl.col("header").str.extract(r"^(\S+)").alias("sequence_id"), "sequence"
    )
    barcodes = pl.col("sequence_id").str.extract(_CONTIG_ID)
    if annotations is None:
        return contigs.with_columns(cell_id=barcodes)
    if (
        "sequence_id" not in annotations
        or not contigs["sequence_id"].is_in(annotations["sequence_id"].implode()).any()
    ):
        raise InputError(
            f"{fasta.name} shares no contig_id with the annotations beside it. Give two files of one run."
        )
    annotations = annotations.drop("sequence", strict=False).unique(
        "sequence_id", keep="first", maintain_order=True
    )
    joined = contigs.join(annotations, "sequence_id", "full", coalesce=True, maintain_order="left_right")
    return joined.with_columns(cell_id=pl.coalesce("^cell_id$", barcodes))
