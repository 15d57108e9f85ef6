"""Delimited text as people save it, read a block at a time."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import MAX_RECORD_BYTES
from clonaire.formats.grids import (
    HEAD_BYTES,
    NOT_UTF8,
    Grid,
    column_names,
    find_header,
    idle_rows,
    joined,
    on_one_line,
    under_header,
    without_total,
)

BLOCK_BYTES = 1 << 22
_LONE_CR = re.compile(rb"\r[^\n]")
_LINE_END = re.compile(rb"\r+\n|\r")


class _Block(NamedTuple):
    text: bytes  # The end of the line before, and then whole rows.
    line: int  # The number of the line before.
    is_quoted: bool
    is_last: bool


class Delimited:
    """The header and the separator of a table, as its first bytes show them."""

    def __init__(self, name: str, head: bytes) -> None:
        if b"\0" in head:
            raise InputError(f"{name} is not UTF-8 text. Save it as UTF-8 TSV or CSV.")
        self._name, self._has_lone_cr = name, bool(_LONE_CR.search(head))
        self._was_read = False
        text = self._with_line_feeds(head)
        self._header = header = find_header(text)
        if not header.names:
            raise InputError(f"{name} is empty. Check that it is the file you meant.")
        self._start = text.find(b"\n", header.start)
        if self._start < 0 and len(head) >= HEAD_BYTES:
            raise self._too_long(header.line + 1, f"{HEAD_BYTES >> 10} kB")
        self._given = [""] * self._has_row_names(text) + header.names
        self.names = column_names(name, self._given, header.line + 1)
        # AIRR has no quoting and its qualities hold quote marks, but R and spreadsheets quote their TSV.
        self._may_be_airr = header.separator == "\t" and not header.is_quoted
        inside, edge = '[^"\t]' if self._may_be_airr else '[^"]', f"[^{header.separator}\r\n]"
        opening = f'(?<!{edge})"(?:{inside}++|"")*+'
        self._open_cell = re.compile(opening.encode())
        self._well_quoted = re.compile(f'(?:[^"]++|{opening}"(?!{edge}))*+'.encode())

    def grids(self, read: Callable[[int], bytes], kept: Collection[str] | None = None) -> Iterator[Grid]:
        """One grid or more. If only some columns are to be `kept`, the others may be left out."""
        row = self._header.line + 1
        yield under_header(self.names, row, pl.DataFrame(schema=self._schema()))
        places = [at for at, name in enumerate(self.names) if kept is None or name in kept]
        for block in self._blocks(read):
            if block.text.isspace():
                row += _count(block.text, "\n") - 1
                continue
            cells = self._some_cells(block, places)
            names = self.names if cells is None else [self.names[at] for at in places]
            cells = self._all_cells(block) if cells is None else cells
            if block.is_quoted:
                cells = cells.select(on_one_line(pl.all()))
            if any(name != name.strip() for name in self._given):
                cells = cells.select(pl.all().str.strip_chars().replace("", None))
            grid = under_header(names, row, cells)
            if block.is_last:
                grid, self._was_read = without_total(self._name, grid, is_quiet=self._was_read), True
            yield grid
            row += cells.height

    def _blocks(self, read: Callable[[int], bytes]) -> Iterator[_Block]:
        if self._start < 0:
            return
        rest = self._with_line_feeds(read(HEAD_BYTES))[self._start :]
        line, may_be_quoted, has_ended = self._header.line + 1, True, False
        while not has_ended:
            more = read(BLOCK_BYTES)
            text, has_ended = self._with_line_feeds(rest + more), len(more) < BLOCK_BYTES
            end = len(text) if has_ended else text.rfind(b"\n") + 1
            if len(text) > MAX_RECORD_BYTES and text.find(b"\n", 1, MAX_RECORD_BYTES) < 0:
                raise self._too_long(line + 1, f"{MAX_RECORD_BYTES >> 20} MB")
            is_quoted = may_be_quoted and text.find(b'"', 0, end) >= 0
            if is_quoted and (fault := self._misplaced_quote(text, end)) is not None:
                if not has_ended and end < MAX_RECORD_BYTES and self._open_cell.fullmatch(text, fault, end):
                    rest = text  # A cell goes on in the next block.
                    continue
                if not self._may_be_airr:
                    line += text.count(b"\n", 0, fault)
                    raise InputError(
                        f"{self._place(line)}: a quote mark is out of place. "
                        "Put the whole cell in quotes, and double those inside it."
                    )
                is_quoted = may_be_quoted = False
            block, rest = _Block(text[:end], line, is_quoted, has_ended), text[end - 1 :]
            del text, more
            line += _count(block.text, "\n") - 1
            yield block
        last = block.text.rpartition(b"\n")[2]
        is_short = last.strip() and _count(last, self._header.separator) + 1 < len(self._header.names)
        if is_short and not last.endswith((b"\r", b'"')):
            raise InputError(
                f"{self._place(line + 1)}: the file ends inside this row. Copy it again, or fill the row."
            )

    def _misplaced_quote(self, text: bytes, end: int) -> int | None:
        match = self._well_quoted.match(text, 0, end)
        return match.end() if match and match.end() < end else None

    def _with_line_feeds(self, text: bytes) -> bytes:
        """A carriage return at the very end waits for what follows it."""
        if not self._has_lone_cr:
            return text
        body = text.rstrip(b"\r")
        return _LINE_END.sub(b"\n", body) + text[len(body) :][:1]

    def _has_row_names(self, head: bytes) -> bool:
        """R's write.table starts each row with its name, and gives that column no cell in the header."""
        lines = head[self._header.start :].decode(errors="replace").split("\n")
        rows = [row for row in csv.reader(lines[1:-1], delimiter=self._header.separator) if row]
        are_numbered = all(len(row) == len(self._header.names) + 1 and row[0].isdigit() for row in rows)
        return are_numbered and any(row[-1] for row in rows)

    def _some_cells(self, block: _Block, places: list[int]) -> pl.DataFrame | None:
        """Parse only the columns at `places`.

        Return None if the others are needed to recognise an idle row, one that is too long, or a row of
        totals.
        """
        if block.is_last or not 0 < len(places) < len(self.names):
            return None
        try:
            cells = self._split(block, columns=places)
        except pl.exceptions.PolarsError:
            return None
        is_even = _count(block.text, self._header.separator) == cells.height * (len(self.names) - 1)
        return cells if is_even and idle_rows(cells, [self.names[at] for at in places]).is_empty() else None

    def _all_cells(self, block: _Block) -> pl.DataFrame:
        try:
            return self._split(block, missing_columns="insert", extra_columns="raise")
        except pl.exceptions.PolarsError:
            self._find_fault(block)
        return self._split(
            block, missing_columns="insert", extra_columns="ignore", truncate_ragged_lines=True
        )

    def _split(self, block: _Block, **options: Any) -> pl.DataFrame:
        return pl.read_csv(
            block.text,
            has_header=False,
            skip_lines=1,
            separator=self._header.separator,
            quote_char='"' if block.is_quoted else None,
            schema=self._schema(),
            raise_if_empty=False,
            **options,
        )

    def _schema(self) -> pl.Schema:
        return pl.Schema({str(number): pl.String for number in range(len(self.names))})

    def _find_fault(self, block: _Block) -> None:
        """Name the line that Polars refused. Rows that are too long only by empty cells are no fault."""
        try:
            text = io.StringIO(block.text[1:].decode(), newline="")
        except UnicodeDecodeError as error:
            line = block.line + block.text.count(b"\n", 0, error.start + 1)
            raise InputError(f"{self._place(line)}: {NOT_UTF8}") from error
        separator, width = self._header.separator, len(self.names)
        rows = csv.reader(text, delimiter=separator, quotechar='"' if block.is_quoted else None)
        for row in rows:
            if any(map(str.strip, row[width:])):
                raise InputError(
                    f"{self._place(block.line + rows.line_num)}: {len(row)} cells stand under {width} names. "
                    f"Look for a stray {separator!r}, or name the column."
                )

    def _too_long(self, line: int, limit: str) -> InputError:
        return InputError(f"{self._place(line)}: this line is over {limit}. Give each row a line of its own.")

    def _place(self, line: int) -> str:
        return f"{self._name}, line {line}"


def parse_text(name: str, content: bytes) -> Grid:
    """A table that is in memory already."""
    return joined(Delimited(name, content[:HEAD_BYTES]).grids(io.BytesIO(content).read))


def _count(text: bytes, letter: str) -> int:
    """NumPy counts several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(letter)))
