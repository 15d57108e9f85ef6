"""Cells under their header, whether they come from text or from a workbook."""

import codecs
import csv
import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.headers import check_names, count_known

HEAD_BYTES = 1 << 16
NOT_UTF8 = "this is not UTF-8. Save the file as UTF-8."
_TITLE_ROWS = 50
_TOTAL = re.compile(r"(?i)(grand )?(total|sum)s?:?( [\d.,%+eE-]+)*")
_log = logging.getLogger("clonaire")


class Grid(NamedTuple):
    """Text cells under their header, without blank rows."""

    cells: pl.DataFrame
    rows: pl.Series  # Where each row stands in the file, counted from 1.


class Header(NamedTuple):
    names: list[str]
    separator: str
    line: int  # How many lines come before it,
    start: int  # and how many bytes.
    is_quoted: bool


def find_header(content: bytes) -> Header:
    """The line and the separator that give the most known names; failing that, the first line with text."""
    start = len(codecs.BOM_UTF8) * content.startswith(codecs.BOM_UTF8)
    found = []
    for number, line in enumerate(content[start:HEAD_BYTES].splitlines(keepends=True)[:_TITLE_ROWS]):
        if text := line.decode(errors="replace").rstrip("\r\n"):
            is_quoted = text.startswith('"')
            # R alone separates by spaces, and it quotes its names.
            for separator in "\t,;|" + " " * is_quoted:
                names = next(csv.reader([text], delimiter=separator))
                if any(map(str.strip, names)):
                    found.append(Header(names, separator, number, start, is_quoted))
        start += len(line)
    return max(
        found,
        key=lambda header: (count_known(header.names), -header.line, len(header.names)),
        default=Header([], "\t", 0, 0, False),
    )


def joined(grids: Iterable[Grid]) -> Grid:
    cells, rows = zip(*grids, strict=True)
    return Grid(pl.concat([part for part in cells if part.height] or cells, how="diagonal"), pl.concat(rows))


def parse_workbook(name: str, content: bytes) -> Grid:
    """The worksheet whose header has the most known names."""
    import fastexcel  # Few calls need it.

    try:
        book = fastexcel.read_excel(content)
        sheets = [
            book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for sheet in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name} cannot be read as a workbook. Save it again, as xlsx or CSV.") from error
    headers = [
        (sheet, number, [cell or "" for cell in row])
        for sheet in sheets
        for number, row in enumerate(sheet.head(_TITLE_ROWS).rows(), 1)
        if any(row)
    ]
    if not headers:
        raise InputError(f"{name} is empty. Check that it is the file you meant.")
    sheet, line, names = max(headers, key=lambda header: count_known(header[2]))
    dates = pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    cells = sheet.slice(line).select(on_one_line(dates))
    return without_total(name, under_header(column_names(name, names, line), line, cells))


def without_total(name: str, grid: Grid, *, is_quiet: bool = False) -> Grid:
    """A spreadsheet's last row may hold nothing but the word Total and numbers."""
    last = grid.cells.row(-1) if grid.cells.height else ()
    if not _TOTAL.fullmatch(" ".join(" ".join(filter(None, last)).split())):
        return grid
    if not is_quiet:
        _log.warning(f"{name}, row {grid.rows[-1]}: this row is a total, and was left out.")
    return Grid(grid.cells.head(-1), grid.rows.head(-1))


def on_one_line(cells: pl.Expr) -> pl.Expr:
    """A tab or a line break in a cell would break the tables that we write."""
    return cells.str.replace_many(["\t", "\r", "\n"], [" ", "", " "]).replace("", None)


def column_names(name: str, names: list[str], line: int) -> list[str]:
    """The names of a header, with single spaces. A column without a name keeps an empty one."""
    names = [" ".join(column.split()) for column in names]
    if any("\ufffd" in column for column in names):
        raise InputError(f"{name}, line {line}: {NOT_UTF8}")
    if repeated := [column for column, count in Counter(names).items() if count > 1 and column]:
        raise InputError(f"{name}, line {line}: two columns are named {repeated[0]}. Rename or remove one.")
    check_names(names, name)
    return names


def under_header(names: list[str], line: int, cells: pl.DataFrame) -> Grid:
    """The rows that follow `line`, without idle ones. A column without a name stays if it holds anything."""
    rows = pl.int_range(line + 1, line + 1 + cells.height, eager=True)
    if (idle := idle_rows(cells, names)).len():
        kept = pl.repeat(True, cells.height, eager=True).scatter(idle, False)
        cells, rows = cells.filter(kept), rows.filter(kept)
    columns = [
        column.alias(given or f"column_{number}")
        for number, (given, column) in enumerate(zip(names, cells, strict=True), 1)
        if given or column.count()
    ]
    return Grid(pl.DataFrame(columns), rows)


def idle_rows(cells: pl.DataFrame, names: list[str]) -> pl.Series:
    """Blank rows, and the header again where files were joined. The first full column rules out the rest."""
    blank = repeats = pl.int_range(cells.height, eager=True)
    for column, name in zip(cells, names, strict=True):
        blank = blank.filter(column.gather(blank).str.strip_chars().fill_null("") == "")
        repeats = repeats.filter(column.gather(repeats).fill_null("") == name)
        if blank.is_empty() and repeats.is_empty():
            break
    return pl.concat([blank, repeats])
