"""Workbooks and IMGT/HighV-QUEST archives, read in memory."""

import io
import lzma
import re
import tarfile
import zipfile
import zlib
from pathlib import PurePosixPath

from clonaire.errors import InputError
from clonaire.formats.delimited import parse_text
from clonaire.formats.files import check_expansion
from clonaire.formats.grids import Grid, parse_workbook

_SUMMARY, _ROW = "1_Summary", "Sequence number"
# What the summary lacks, and the table that has it.
_ADDED = {
    "2_IMGT-gapped": ("V-D-J-REGION", "V-J-REGION", "V-REGION", "J-REGION"),
    "3_Nt-sequences": ("JUNCTION",),
}
_WORKBOOK = "workbook.xml"
_WORKSHEET = re.compile(r"worksheets/[^/]+$")
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,9})(\d{1,18})"[^>/]*+>')
MAX_CELLS = 50_000_000
# All of it happens in memory, so an OSError too means damage.
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, OverflowError, RuntimeError, ValueError),
)


def is_archive(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") or content[257:262] == b"ustar"


def parse_archive(name: str, content: bytes) -> Grid:
    try:
        members = _members(name, content, (_SUMMARY, *_ADDED, _WORKBOOK))
    except _DAMAGE as error:
        raise InputError(f"{name} is cut short, damaged or locked ({error}). Copy it again.") from error
    if any(member == _WORKBOOK for member, _ in members):
        return parse_workbook(name, content)
    summary = _imgt_table(name, members, _SUMMARY, ())
    cells = summary.cells
    for table, columns in _ADDED.items():
        more = _imgt_table(name, members, table, columns).cells.select(_ROW, *columns)
        cells = cells.join(more.unique(_ROW), _ROW, "left", maintain_order="left")
    return Grid(cells, summary.rows)


def _members(name: str, content: bytes, starts: tuple[str, ...]) -> list[tuple[str, bytes]]:
    """The files, in whatever folder, whose names start in one of these ways."""

    def is_wanted(path: str) -> bool:
        return PurePosixPath(path).name.startswith(starts)

    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            check_expansion(name, len(content), sum(member.file_size for member in packed.infolist()))
            for path in filter(_WORKSHEET.search, packed.namelist()):
                _check_extent(name, packed.read(path))
            found = [(path, packed.read(path)) for path in packed.namelist() if is_wanted(path)]
    else:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as tar:
            wanted = [member for member in tar if member.isfile() and is_wanted(member.name)]
            check_expansion(name, len(content), sum(member.size for member in wanted))  # Of sparse files.
            found = [(member.name, file.read()) for member in wanted if (file := tar.extractfile(member))]
    return [(PurePosixPath(path).name, data) for path, data in found]


def _check_extent(name: str, worksheet: bytes) -> None:
    """A worksheet is loaded as a full rectangle, however few of its cells are filled."""
    if places := _FILLED_CELL.findall(worksheet):
        last = max({column for column, _ in places}, key=lambda column: (len(column), column))
        rows = max(map(int, {row for _, row in places}))
        columns = sum((letter - ord("@")) * 26**power for power, letter in enumerate(reversed(last)))
        if rows * columns > MAX_CELLS:
            raise InputError(
                f"{name} has a worksheet that reaches column {last.decode()} and row {rows:,}, past the "
                f"limit of {MAX_CELLS:,} cells. Delete any stray cells, or save it as CSV."
            )


def _imgt_table(name: str, members: list[tuple[str, bytes]], table: str, columns: tuple[str, ...]) -> Grid:
    found = [data for member, data in members if member.startswith(table)]
    if len(found) != 1:
        raise InputError(
            f"{name} holds {len(found) or 'no'} tables named {table}. "
            "Give the archive of one HighV-QUEST job, or unpack it and name a file."
        )
    # The archive vouches for the end of each table, and the last row may be a short one: `No results`.
    grid = parse_text(f"{name}, {table}", found[0] + b"\n")
    if missing := [column for column in (_ROW, *columns) if column not in grid.cells.columns]:
        raise InputError(
            f"{name}: {table} has no column named {missing[0]}. Give the archive as IMGT sent it."
        )
    return grid
