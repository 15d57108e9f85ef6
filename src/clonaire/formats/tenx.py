"""Cell Ranger's folders and contig files."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.fastx_stream import record_batches
from clonaire.formats.files import Source
from clonaire.formats.headers import find_column
from clonaire.formats.scanning import BATCH_SIZE, Batches, Scanner, chosen_rows

# Where `cellranger vdj`, `multi` and `aggr` put their results, seen from any folder above them.
_PLACES = ("", "outs/", "per_sample_outs/*/", "outs/per_sample_outs/*/")
_RECEPTORS = ("", "vdj_b/", "vdj_t/", "vdj_t_gd/")
# Best first: sequences before calls alone, and cells before all barcodes.
_FILES = (
    *("filtered_contig.fasta", "filtered_contig.fastq", "airr_rearrangement.tsv"),
    *(
        "all_contig.fasta",
        "all_contig.fastq",
        "filtered_contig_annotations.csv",
        "all_contig_annotations.csv",
    ),
)
_CONTIGS, _ANNOTATIONS = (".fasta", ".fastq"), "_annotations.csv"
_CONTIG_ID = r"^(.*[ACGT]{14}(?:-\d+)?)_contig_\d+$"
_OWNERS = ("subject_id", "sample_id")


def main_files(folder: Path) -> list[Path]:
    """The files to read for a folder, one for each kind of receptor. There are none if it is another's."""
    found = [path for receptor in _RECEPTORS if (path := _main_file(folder, receptor))]
    if len({path.parent.parent for path in found if path.parent.name.startswith("vdj_")}) > 1:
        raise _several_samples(folder, found)
    return found


def _main_file(folder: Path, receptor: str) -> Path | None:
    for name in _FILES:
        for place in _PLACES:
            found = [path for end in ("", ".gz") for path in folder.glob(f"{place}{receptor}*{name}{end}")]
            found = sorted(path for path in found if not path.name.startswith("."))
            if len({str(path).removesuffix(".gz") for path in found}) > 1:
                raise _several_samples(folder, found)
            if found:
                return found[0]
    return None


def _several_samples(folder: Path, found: list[Path]) -> InputError:
    return InputError(f"{folder} holds several samples ({found[0]}, {found[-1]}). Name each by itself.")


def contig_files(path: Path) -> tuple[Path, Path] | None:
    """The contigs and their annotations, if `path` is one of them and the other lies beside it."""
    match = re.fullmatch(r"(.*contig)(\.fast[aq]|_annotations\.csv)(\.gz)?", path.name)
    if not match:
        return None
    if match[2] == _ANNOTATIONS:
        contigs = _beside(path, *(match[1] + ending for ending in _CONTIGS))
        return (contigs, path) if contigs else None
    annotations = _beside(path, match[1] + _ANNOTATIONS)
    return (path, annotations) if annotations else None


def _beside(path: Path, *names: str) -> Path | None:
    paths = (path.with_name(name + end) for name in names for end in ("", ".gz"))
    return next(filter(Path.is_file, paths), None)


def with_donors(path: Path, table: Scanner) -> tuple[tuple[Path, ...], Batches]:
    """The files and the rows of a table. Of `aggr`'s files, only the annotations name the donors."""
    match = re.fullmatch(r"(.*)airr_rearrangement\.tsv(\.gz)?", path.name)
    beside = _beside(path, f"{match[1]}filtered_contig{_ANNOTATIONS}") if match else None
    if not beside or "cell_id" not in table.names or "donor" not in (annotations := Scanner(beside)).names:
        return (path,), table.batches
    library = pl.col("cell_id").str.extract(r"-(\d+)$").alias("\tlibrary")  # It ends each barcode.
    parts = (
        batch.with_columns(library).drop("cell_id") for batch in annotations.batches(["cell_id", *_OWNERS])
    )
    owners = pl.concat(part.unique("\tlibrary") for part in parts).unique("\tlibrary")

    def start() -> Iterator[pl.DataFrame]:
        for batch in table.batches():
            rows = batch.drop(_OWNERS, strict=False).with_columns(library)
            yield rows.join(owners, "\tlibrary", "left", maintain_order="left").drop("\tlibrary")

    return (path, beside), start


def is_contig_id(name: bytes) -> bool:
    return re.match(_CONTIG_ID.encode(), name) is not None


def read_contigs(fasta: Source, annotations: Scanner | None) -> Batches:
    """A row for each contig of either file, with its `cell_id`."""
    barcodes = pl.col("sequence_id").str.extract(_CONTIG_ID)
    if annotations is None:
        return lambda: (batch.with_columns(cell_id=barcodes) for batch in _contigs(fasta))
    ids = find_column(annotations.names, "sequence_id", "contig_id")
    known = (annotations.given_column(ids) if ids else pl.Series()).cast(pl.String).str.strip_chars().hash()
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
