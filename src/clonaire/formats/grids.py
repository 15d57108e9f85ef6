"""Cells out of delimited text and workbooks, as people save them."""

import codecs
import csv
import io
import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import MAX_RECORD_BYTES
from clonaire.formats.headers import check_names, count_known

HEAD_BYTES = 1 << 16
_TITLE_ROWS = 50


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


def parse_text(name: str, content: bytes) -> Grid:
    if b"\0" in content[:HEAD_BYTES]:
        raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8 TSV or CSV.")
    if re.search(rb"\r[^\n]", content[:HEAD_BYTES]):
        content = re.sub(rb"\r+\n|\r", b"\n", content)
    header = find_header(content)
    if not header.names:
        raise InputError(f"{name} is empty. Check that it is the file you meant.")
    _check_lines(name, content, header)
    is_quoted = is_quoted_text(name, content, header)
    names = [""] * _has_row_names(content, header) + header.names
    try:
        cells = _split(content, header, len(names), is_quoted=is_quoted, cut=False)
    except pl.exceptions.PolarsError:
        _find_fault(name, content, header, len(names), is_quoted=is_quoted)
        cells = _split(content, header, len(names), is_quoted=is_quoted, cut=True)
    last_line = content[content.rfind(b"\n") + 1 :]
    is_short = last_line.strip() and last_line.count(header.separator.encode()) + 1 < len(header.names)
    if is_short and not last_line.endswith((b"\r", b'"')):
        line = header.line + 1 + cells.height
        raise InputError(
            f"{name}, line {line}: the file ends inside this row. Copy it again, or fill the row."
        )
    if is_quoted:
        cells = cells.select(on_one_line(pl.all()))
    if any(column != column.strip() for column in names):
        cells = cells.select(pl.all().str.strip_chars().replace("", None))
    return _under_header(name, names, header.line + 1, cells)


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
    return _under_header(name, names, line, sheet.slice(line).select(on_one_line(dates)))


def _check_lines(name: str, content: bytes, header: Header) -> None:
    at, end = header.start, HEAD_BYTES
    while end < len(content):
        if (last := content.rfind(b"\n", at, end)) < 0:
            limit = f"{HEAD_BYTES >> 10} kB" if at == header.start else f"{MAX_RECORD_BYTES >> 20} MB"
            raise InputError(
                f"{_place(name, content, at)}: this line is over {limit}. Give each row a line of its own."
            )
        at, end = last + 1, last + 1 + MAX_RECORD_BYTES


def is_quoted_text(name: str, content: bytes, header: Header) -> bool:
    """AIRR has no quoting and its qualities hold quote marks, but R and spreadsheets quote their TSV."""
    first = content.find(b'"', header.start)
    if first < 0:
        return False
    may_be_airr = header.separator == "\t" and not header.is_quoted
    inside = '[^"\t]' if may_be_airr else '[^"]'
    edge = f"[^{header.separator}\r\n]"
    cell = f'"(?:{inside}++|"")*+"(?!{edge})'
    well_formed = re.compile(f'(?:{cell})?(?:[^"]++|(?<!{edge}){cell})*+'.encode())
    match = well_formed.match(content, header.start)
    assert match is not None
    if match.end() < len(content) and not may_be_airr:
        raise InputError(
            f"{_place(name, content, match.end())}: a quote mark is out of place. "
            "Put the whole cell in quotes, and double those inside it."
        )
    return match.end() == len(content)


def _has_row_names(content: bytes, header: Header) -> bool:
    """R's write.table starts each row with its name, and gives that column no cell in the header."""
    lines = content[header.start : header.start + HEAD_BYTES].decode(errors="replace").split("\n")
    rows = [row for row in csv.reader(lines[1:-1], delimiter=header.separator) if row]
    are_numbered = all(len(row) == len(header.names) + 1 and row[0].isdigit() for row in rows)
    return are_numbered and any(row[-1] for row in rows)


def _split(content: bytes, header: Header, width: int, *, is_quoted: bool, cut: bool) -> pl.DataFrame:
    return pl.read_csv(
        content,
        has_header=False,
        skip_lines=header.line + 1,
        separator=header.separator,
        quote_char='"' if is_quoted else None,
        schema={str(number): pl.String for number in range(width)},
        missing_columns="insert",
        extra_columns="ignore" if cut else "raise",
        truncate_ragged_lines=cut,
        raise_if_empty=False,
    )


def _find_fault(name: str, content: bytes, header: Header, width: int, *, is_quoted: bool) -> None:
    """Name the line that Polars refused. Rows that are too long only by empty cells are no fault."""
    try:
        text = io.StringIO(content.decode(), newline="")
    except UnicodeDecodeError as error:
        place = _place(name, content, error.start)
        raise InputError(f"{place}: this is not UTF-8. Save the file as UTF-8.") from error
    for _ in range(header.line):
        text.readline()
    rows = csv.reader(text, delimiter=header.separator, quotechar='"' if is_quoted else None)
    for row in rows:
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{name}, line {header.line + rows.line_num}: {len(row)} cells stand under {width} names. "
                f"Look for a stray {header.separator!r}, or name the column."
            )


def _place(name: str, content: bytes, at: int) -> str:
    line = content.count(b"\n", 0, at) + 1
    return f"{name}, line {line}"


def on_one_line(cells: pl.Expr) -> pl.Expr:
    """A tab or a line break in a cell would break the tables that we write."""
    return cells.str.replace_many(["\t", "\r", "\n"], [" ", "", " "]).replace("", None)


def _under_header(name: str, names: list[str], line: int, cells: pl.DataFrame) -> Grid:
    names = [" ".join(column.split()) for column in names]
    if any("\ufffd" in column for column in names):
        raise InputError(f"{name}, line {line}: this is not UTF-8. Save the file as UTF-8.")
    if repeated := [column for column, count in Counter(names).items() if count > 1 and column]:
        raise InputError(f"{name}, line {line}: two columns are named {repeated[0]}. Rename or remove one.")
    check_names(names, name)
    rows = pl.int_range(line + 1, line + 1 + cells.height, eager=True)
    if (idle := _idle_rows(cells, names)).len():
        kept = pl.repeat(True, cells.height, eager=True).scatter(idle, False)
        cells, rows = cells.filter(kept), rows.filter(kept)
    columns = [
        column.alias(given or f"column_{number}")
        for number, (given, column) in enumerate(zip(names, cells, strict=True), 1)
        if given or column.count()
    ]
    return Grid(pl.DataFrame(columns), rows)


def _idle_rows(cells: pl.DataFrame, names: list[str]) -> pl.Series:
    """Blank rows, and the header again where files were joined. The first full column rules out the rest."""
    blank = repeats = pl.int_range(cells.height, eager=True)
    for column, name in zip(cells, names, strict=True):
        blank = blank.filter(column.gather(blank).str.strip_chars().fill_null("") == "")
        repeats = repeats.filter(column.gather(repeats).fill_null("") == name)
        if blank.is_empty() and repeats.is_empty():
            break
    return pl.concat([blank, repeats])
