"""Proteins, from FASTA or from a table whose columns may have any names."""

import re

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.dialects import row_numbers
from clonaire.formats.fastx import spelling
from clonaire.formats.fastx_stream import are_proteins, head_of, text_batches
from clonaire.formats.files import Source
from clonaire.formats.headers import find_column
from clonaire.formats.reads import BATCH_SIZE
from clonaire.formats.scanning import Scanner
from clonaire.formats.values import text_cells

_DNA = "(?i)[ACGTUN]{30}"
_NOT_RESIDUES = r"[\s\d.-]|\*+\s*$"  # Alignment gaps, the numbers of GenBank's lines, and a final stop.
_SHORTEST_DOMAIN = 60  # A column of CDRs holds no chains, and a cell such as `na` is empty.
_NAMES = ("sequence_id", "name", "id", "antibody", "therapeutic", "clone")
_NO_RECORDS = pl.DataFrame(schema=dict.fromkeys(("header", "sequence", "quality"), pl.String))
_LOOKED_AT = 100  # Rows.


def read_proteins(given: Source | pl.DataFrame) -> pl.DataFrame | None:
    """`sequence_id`, `sequence_aa` and the `name` of the antibody; None if the input is not one of proteins.

    A table may have a column for each chain. The chains of a row are then one cell, with the row's name.
    """
    if isinstance(given, pl.DataFrame):
        return _from_table(given, "The frame")
    head = head_of(given)
    is_fasta = head.lstrip().startswith((b">", b";"))
    if re.search(_DNA.encode(), head) and (is_fasta or head.startswith(b"@") or b"v_call" in head):
        return None
    try:
        if is_fasta:
            letters = spelling(keep_gaps=False)
            letters[list(b"Uu*?")] = list(b"UU*X")
            records = pl.concat([_NO_RECORDS, *text_batches(given, BATCH_SIZE, letters)])
            return _from_records(records) if are_proteins(records["sequence"]) else None
        table = Scanner(given)
        if not _chain_columns(table.first()):
            return None
        cells = table.grid().cells
    except InputError:
        return None  # The reader of DNA will meet the same fault, and knows more kinds of file.
    return _from_table(cells, given.name)


def _from_records(records: pl.DataFrame) -> pl.DataFrame:
    name_and_rest = pl.col("header").fill_null("").str.splitn(" ", 2).struct
    return records.select(
        sequence_id=name_and_rest[0],
        sequence_description=name_and_rest[1],
        sequence_aa=_residues(records["sequence"]),
        name=name_and_rest[0],
    )


def _residues(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.replace_all(_NOT_RESIDUES, "").str.to_uppercase().replace("", None)


def _chain_columns(table: pl.DataFrame) -> list[str]:
    """None where the table has DNA in `sequence`, which says more than its translation."""
    texts = table.select(pl.col(pl.String))
    if name := find_column(texts.columns, "sequence"):
        if are_proteins(_residues(texts[name].drop_nulls().head(_LOOKED_AT))):
            return [name]
        if texts[name].str.contains(_DNA).any():
            return []
    if name := find_column(texts.columns, "sequence_aa"):
        return [name] if texts[name].count() else []
    if find_column(texts.columns, "v_call", "sequence_alignment"):
        return []
    longest = {cells.name: cells.filter(cells.str.len_bytes() >= _SHORTEST_DOMAIN) for cells in texts}
    return [name for name, cells in longest.items() if _are_chains(_residues(cells.head(_LOOKED_AT)))]


def _are_chains(cells: pl.Series) -> bool:
    """Prose has letters that stand for no residue, and other proteins lack the Cys and Trp around CDR1."""
    is_chain = cells.str.contains("C.{9,18}W.{30}") & ~cells.str.contains("[BJOUZ]")
    return bool(2 * is_chain.sum() > cells.len()) and are_proteins(cells)


def _from_table(table: pl.DataFrame, table_name: str) -> pl.DataFrame | None:
    columns = _chain_columns(table)
    if not columns:
        return None
    others = [name for name in table.columns if name not in columns]
    named_by = find_column(others, *_NAMES) or (others[0] if others else None)
    names = (
        row_numbers(table) if named_by is None else text_cells(table[named_by]).fill_null(row_numbers(table))
    )
    chains = pl.DataFrame([_checked(table[column], table_name) for column in columns])
    if len(columns) == 1:
        kept = table.drop(columns).select(name for name in others if name != "name")
        return kept.with_columns(
            names.alias("sequence_id"), chains.to_series().alias("sequence_aa"), name=names
        )
    rows = (
        chains.with_columns(names.alias("\tname")).with_row_index("\trow").unpivot(index=["\trow", "\tname"])
    )
    # An antibody without any chain keeps one row, which will say so.
    is_chain = pl.col("value").str.len_bytes().fill_null(0) >= _SHORTEST_DOMAIN
    rows = rows.filter(is_chain | (~is_chain.any() & (pl.int_range(pl.len()) == 0)).over("\trow"))
    return rows.sort("\trow", maintain_order=True).select(
        sequence_id=pl.format("{}_{}", "\tname", "variable"),
        sequence_aa=pl.when(is_chain).then("value"),
        cell_id="\tname",
        name="\tname",
    )


def _checked(cells: pl.Series, table_name: str) -> pl.Series:
    residues = _residues(cells)
    is_wrong = residues.str.contains("[^A-Z*]") & (residues.str.len_bytes() >= _SHORTEST_DOMAIN)
    if is_wrong.any():
        raise InputError(
            f"{table_name}, row {is_wrong.arg_true()[0] + 1}: `{cells.name}` holds more than amino acids. "
            "Give one chain in each cell, in one-letter code."
        )
    return residues
