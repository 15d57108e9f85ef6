"""Cell Ranger's folders and contig files."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.fastx_stream import record_batches
from clonaire.formats.files import Source
from clonaire.formats.scanning import BATCH_SIZE, Batches, Scanner, chosen_rows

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


def read_contigs(fasta: Source, annotations: Scanner | None) -> Batches:
    """A row for each contig of either file, with its `cell_id`."""
    barcodes = pl.col("sequence_id").str.extract(_CONTIG_ID)
    if annotations is None:
        return lambda: (batch.with_columns(cell_id=barcodes) for batch in _contigs(fasta))
    known = pl.concat(
        batch.select(pl.col("^sequence_id$").hash()) for batch in annotations.batches(["sequence_id"])
    ).get_column("sequence_id", default=pl.Series(dtype=pl.UInt64))
    if not any(batch["sequence_id"].hash().is_in(known.implode()).any() for batch in _contigs(fasta)):
        raise InputError(
            f"{fasta.name} shares no contig_id with the annotations beside it. Give two files of one run."
        )
    cells = pl.coalesce("^cell_id$", barcodes)
    return lambda: (batch.with_columns(cell_id=cells) for batch in _joined(fasta, annotations, known))


def _contigs(fasta: Source) -> Iterator[pl.DataFrame]:
    for batch in record_batches(fasta, BATCH_SIZE, keep_gaps=False):
        yield batch.select(pl.col("header").str.extract(r"^(\S+)").alias("sequence_id"), "sequence")


def _joined(fasta: Source, annotations: Scanner, known: pl.Series) -> Iterator[pl.DataFrame]:
    """Cell Ranger writes both files in one order, and then few annotations wait for their contigs."""
    firsts = chosen_rows(annotations.batches(), known.is_first_distinct())
    coming = (batch.drop("sequence", strict=False) for batch in firsts)
    waiting = next(coming)
    for contigs in _contigs(fasta):
        due = contigs.filter(pl.col("sequence_id").hash().is_in(known.implode()))
        due = due.join(waiting, "sequence_id", "anti")
        while due.height and (more := next(coming, None)) is not None:
            waiting, due = pl.concat([waiting, more]), due.join(more, "sequence_id", "anti")
        joined = contigs.join(waiting, "sequence_id", "left", maintain_order="left")
        waiting = waiting.join(contigs, "sequence_id", "anti", maintain_order="left")
        yield joined
    for rest in chain(waiting.iter_slices(BATCH_SIZE), coming):
        if rest.height:
            yield pl.concat([joined.clear(), rest], how="diagonal")
