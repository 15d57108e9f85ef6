"""Reads in batches, from FASTA, FASTQ, tables and Cell Ranger's files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.dialects import row_numbers
from clonaire.formats.fastx import INVALID, SKIP, spelling
from clonaire.formats.fastx_stream import head_of, record_batches, refuse_protein
from clonaire.formats.files import MAX_SETTINGS_BYTES, PathLike, Source
from clonaire.formats.folders import is_named_sanger, look_in
from clonaire.formats.header_counts import counts_in, header_counts, molecules
from clonaire.formats.headers import COUNTS
from clonaire.formats.instruments import BAM, TRACE, is_sanger
from clonaire.formats.plates import read_plate
from clonaire.formats.scanning import BATCH_SIZE as BATCH_SIZE
from clonaire.formats.scanning import Batches as Batches
from clonaire.formats.scanning import Scanner, is_table
from clonaire.formats.tenx import contig_files, is_contig_id, main_files, read_contigs, with_donors
from clonaire.formats.values import number_cells
from clonaire.kernels.packed import Packed, pack, to_series

ReadsLike: TypeAlias = PathLike | pl.DataFrame
Kind: TypeAlias = Literal["reads", "sanger", "contigs", "table", "calls", "empty"]

_BASES = ("sequence", "sequence_alignment")
_NO_READS = pl.DataFrame(schema={"sequence_id": pl.String, "sequence": pl.String})
_FIRST_HEADER = re.compile(rb"(?:\s|;[^\r\n]*+)*+[>@][ \t]*(\S*)")


@dataclass(frozen=True)
class Input:
    """One opened input. `calls` is a table without sequences; `empty` has no record at all."""

    kind: Kind
    source: Source
    paths: tuple[Path, ...]  # All the files that it is made of.
    batches: Batches


def open_reads(reads: ReadsLike | Source) -> Batches:
    """A function that starts a pass over the reads: `sequence_id`, `sequence` and what else there is."""
    if isinstance(reads, pl.DataFrame):
        name = "The frame of reads"
        table = Scanner(reads, name)
        if not set(_BASES) & set(table.first().columns):
            raise InputError(f"{name} has no column named sequence. Put the bases in one.")
        return _as_reads(table.batches, name)
    opened = open_input(reads) if isinstance(reads, Source) else open_path(reads)
    if opened.kind == "empty":
        raise InputError(f"{opened.source.name} holds no sequences. Check that it is the file you meant.")
    if opened.kind == "calls":
        raise InputError(
            f"{opened.source.name} has calls but no sequences beyond junctions. "
            "Give the reads, or group it as it is with `clonaire lineages`."
        )
    return opened.batches


def open_path(path: PathLike) -> Input:
    """A file, one of Cell Ranger's folders, or a folder of Sanger reads."""
    if not Path(path).is_dir():
        return open_input(Source(path))
    if parts := [open_input(Source(file)) for file in main_files(Path(path))]:
        # B cells and T cells of one folder share their barcodes.
        filled = [part for part in parts if part.kind != "empty"] or parts
        passes = share_schema([part.batches for part in filled])
        paths = tuple(file for part in parts for file in part.paths)
        return Input(filled[0].kind, parts[0].source, paths, lambda: chain(*(start() for start in passes)))
    files = [file for file, reason in look_in(Path(path)) if not reason]
    if not files or not all(map(is_named_sanger, files)):
        raise InputError(f"{path} is a folder of neither Cell Ranger's files nor Sanger reads. Name a file.")
    return open_plate([Source(file) for file in files])


def open_plate(sources: Sequence[Source]) -> Input:
    reads = read_plate(sources)
    return Input("sanger", sources[0], tuple(source.path for source in sources), lambda: iter([reads]))


def open_input(source: Source, table: Scanner | None = None) -> Input:
    """Tell by its content what a file is. `table` is what `table_in` gave, if it has been called."""
    paths = (source.path,)
    if table := table or table_in(source):
        columns = table.first().columns
        if "contig_id" in columns and "sequence" not in columns and (files := contig_files(source.path)):
            return _table_input("contigs", source, files, read_contigs(Source(files[0]), table))
        return _table_input("table", source, *with_donors(source.path, table))
    head = head_of(source)
    if not head.strip():
        return Input("empty", source, paths, lambda: iter([_NO_READS]))
    if is_sanger(source, head):
        return open_plate([source])
    if (first := _FIRST_HEADER.match(head)) and (files := contig_files(source.path)):
        return _table_input("contigs", source, files, read_contigs(source, Scanner(files[1])))
    if first and head[first.start(1) - 1 : first.start(1)] == b">" and is_contig_id(first[1]):
        return _table_input("contigs", source, paths, read_contigs(source, None))
    columns = _counts_of(source)
    return Input("reads", source, paths, lambda: _read_batches(source, BATCH_SIZE, columns))


def table_in(source: Source) -> Scanner | None:
    """The table in a file, unless it holds reads or nothing that we know."""
    head = head_of(source)
    is_reads = _FIRST_HEADER.match(head) or head.startswith((BAM, TRACE))
    return Scanner(source) if not is_reads and is_table(head) else None


def share_schema(passes: Sequence[Batches]) -> list[Batches]:
    """The same records, with the columns of all: null where they had none."""
    if len(passes) < 2:
        return list(passes)
    empty = empty_frame(passes)

    def start(batches: Batches) -> Iterator[pl.DataFrame]:
        for batch in batches():
            yield batch if batch.schema == empty.schema else pl.concat([empty, batch], how="diagonal_relaxed")

    return [partial(start, batches) for batches in passes]


def empty_frame(passes: Sequence[Batches]) -> pl.DataFrame:
    firsts = (next(batches(), _NO_READS).clear() for batches in passes)
    return pl.concat([_NO_READS, *firsts], how="diagonal_relaxed")


def read_batches(source: Source, batch_size: int = BATCH_SIZE) -> Iterator[pl.DataFrame]:
    """Frames of `sequence_id`, `sequence_description` (the rest of the header), `sequence` and `quality`.

    Each kind of count that the headers hold is a column too, in every batch.
    """
    yield from _read_batches(source, batch_size, _counts_of(source))


def read_fasta(path: PathLike) -> list[tuple[str, str]]:
    """The whole headers and the sequences of a small file, with alignment gaps kept as dots."""
    source = Source(path)
    source.content(most=MAX_SETTINGS_BYTES, holding="germlines or primers")
    table = pl.concat(record_batches(source, BATCH_SIZE, keep_gaps=True))
    refuse_protein(source.name, table["sequence"])
    return table.select("header", "sequence").fill_null("").rows()


def fasta_text(reads: pl.DataFrame) -> bytes:
    """The `sequence_id` and `sequence` columns as FASTA."""
    entries = pl.format(">{}\n{}\n", "sequence_id", pl.col("sequence").fill_null(""))
    return bytes(reads.select(entries.str.join("").cast(pl.Binary)).item())


def clean_sequences(sequences: pl.Series, name: str, *, first_row: int = 1) -> pl.Series:
    """A column of sequences, spelled as those from a file are. Messages call its table `name`."""
    given = pack(sequences.cast(pl.String))
    letters = spelling(keep_gaps=False)[given.data]
    if (letters == INVALID).any():
        row = np.searchsorted(given.offsets, np.argmax(letters == INVALID), "right") + first_row - 1
        raise InputError(
            f"{name}, row {row}: `{sequences.name}` holds more than bases. Mend or remove the row."
        )
    skipped = np.flatnonzero(letters == SKIP)
    offsets = given.offsets - np.searchsorted(skipped, given.offsets)
    return to_series(Packed(np.delete(letters, skipped), offsets), sequences.name)


def _counts_of(source: Source) -> list[str]:
    """The kinds of count in a file. Only one whose first batch has some is read to its end."""
    found: set[str] = set()
    for number, batch in enumerate(record_batches(source, BATCH_SIZE, keep_gaps=False)):
        if number == 0:
            refuse_protein(source.name, batch["sequence"])
        found.update(counts_in(batch["header"]))
        if not found:
            break
    return [column for column in COUNTS if column in found]


def _read_batches(source: Source, batch_size: int, counts: list[str]) -> Iterator[pl.DataFrame]:
    name_and_rest = pl.col("header").str.splitn(" ", 2).struct
    is_prepared = "duplicate_count" in counts and "consensus_count" in counts
    for batch in record_batches(source, batch_size, keep_gaps=False, marks_doubts=is_prepared):
        if not counts and (late := counts_in(batch["header"])):
            header = batch["header"].filter(header_counts(batch["header"], late)[0].is_not_null())[0]
            raise InputError(
                f"{source.name}: {header!r} has a count, but the first thousands of reads have none. "
                "Put it first, or give the two parts as two files."
            )
        yield batch.select(
            name_and_rest[0].fill_null("").alias("sequence_id"),
            name_and_rest[1].alias("sequence_description"),
            "sequence",
            "quality",
            *header_counts(batch["header"], counts),
            *molecules(batch["header"], counts),
        )


def _table_input(kind: Kind, source: Source, paths: tuple[Path, ...], rows: Batches) -> Input:
    name, first = source.name, next(rows())
    has_calls = "v_call" in first and "j_call" in first
    if not has_calls and "sequence" not in first and "sequence_alignment" not in first:
        raise InputError(f"{name} has no column named sequence, nor v_call and j_call. Give an AIRR table.")
    reads = _as_reads(rows, name)
    # MiXCR's `sequence` is the stretch that it assembled by, which is often the junction alone.
    junctions = pl.col("junction").cast(pl.String).str.len_bytes().fill_null(0) if "junction" in first else 0
    is_longer = (pl.col("sequence").str.len_bytes() > junctions).any()
    if first.is_empty():
        kind = "empty"
    elif not any(not has_calls or batch.select(is_longer).item() for batch in reads()):
        kind = "calls"
    return Input(kind, source, paths, reads)


def _as_reads(rows: Batches, name: str) -> Batches:
    """The rows with clean sequences, ids, and counts that are numbers."""

    def start() -> Iterator[pl.DataFrame]:
        done = 0
        for batch in rows():
            given = [batch[column].cast(pl.String) for column in _BASES if column in batch]
            bases = batch.with_columns(sequence=pl.coalesce(*given, pl.lit(None, pl.String)))["sequence"]
            sequences = clean_sequences(bases, name, first_row=done + 1)
            if not done:
                refuse_protein(name, sequences)
            ids = batch["sequence_id"] if "sequence_id" in batch else row_numbers(batch, done + 1)
            counts = [
                number_cells(batch[column], name, most=10**12, whole=True, first_row=done)
                for column in COUNTS
                if column in batch
            ]
            yield batch.with_columns(sequences, *counts, sequence_id=ids.cast(pl.String).fill_null(""))
            done += batch.height

    return start
