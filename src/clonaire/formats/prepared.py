"""Sequences with counts, as FASTA with pRESTO's headers or as a table."""

from pathlib import Path

import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.files import STANDARD_STREAM, PathLike, finished_file
from clonaire.formats.qualities import doubts_in_lower_case
from clonaire.formats.reads import fasta_text
from clonaire.formats.tables import compress, write_table

_FASTA = (".fasta", ".fa", ".fna", ".fasta.gz", ".fa.gz", ".fna.gz")
_TABLES = (".tsv", ".tsv.gz", ".parquet")
_TAGS = {"DUPCOUNT": "duplicate_count", "CONSCOUNT": "consensus_count", "UMICOUNT": "umi_count"}
_BATCH_SIZE = 1 << 14


def check_suffix(path: PathLike) -> None:
    if Path(path) != STANDARD_STREAM and not Path(path).name.lower().endswith(_FASTA + _TABLES):
        raise UsageError(f"{path} names no format. End it in .fasta, .fasta.gz, {', '.join(_TABLES)}.")


def write_prepared(sequences: pl.DataFrame, path: PathLike) -> None:
    name = Path(path).name.lower()
    if name.endswith(_TABLES):
        write_table(sequences, path)
        return
    tags = (f"{tag}=" + pl.col(column).cast(pl.String) for tag, column in _TAGS.items())
    header = pl.concat_str(pl.col("sequence_id"), *tags, separator="|", ignore_nulls=True)
    with finished_file(path) as stream:
        for part in sequences.iter_slices(_BATCH_SIZE):
            text = fasta_text(part.with_columns(header, doubts_in_lower_case(part)))
            stream.write(compress(text) if name.endswith(".gz") else text)
