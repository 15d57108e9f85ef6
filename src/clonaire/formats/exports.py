"""Writing chosen rows for people and other programs: as any table, or as CSV, JSON or FASTA."""

from pathlib import Path
from typing import Literal, TypeAlias

import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.files import PathLike, finished_file
from clonaire.formats.reads import fasta_text
from clonaire.formats.row import typed
from clonaire.formats.tables import check_plain, compress, write_table

ExportFormat: TypeAlias = Literal["table", "csv", "json", "dna", "protein"]

_ENDINGS: dict[str, ExportFormat] = {
    ".csv": "csv",
    ".json": "json",
    ".fasta": "dna",
    ".fa": "dna",
    ".fna": "dna",
    ".faa": "protein",
}


def export_format(path: PathLike) -> ExportFormat:
    """The format that an output's suffix asks for."""
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if ending in (".xlsx", ".xls", ".zip", ".fastq", ".fq"):
        raise UsageError(f"{path}: use the ending .tsv, .parquet, .csv, .json, .fasta or .faa.")
    return _ENDINGS.get(ending, "table")


def export(rows: pl.DataFrame, path: PathLike) -> None:
    """FASTA is made of `sequence_id` and `sequence`."""
    kind = export_format(path)
    if kind == "table":
        write_table(rows, path)
        return
    if kind == "csv":
        check_plain(rows)
        content = rows.with_columns(_as_text(pl.col(pl.String))).write_csv().encode("utf-8-sig")
    elif kind == "json":
        content = rows.with_columns(map(typed, rows)).write_json().encode() + b"\n"
    else:
        content = fasta_text(rows)
    with finished_file(path) as stream:
        stream.write(compress(content) if str(path).lower().endswith(".gz") else content)


def _as_text(cells: pl.Expr) -> pl.Expr:
    """A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe leads."""
    is_formula = cells.str.contains(r"^\s*[=+@-]") & cells.cast(pl.Float64, strict=False).is_null()
    return pl.when(~is_formula).then(cells).otherwise(cells.str.replace("^", "'"))
