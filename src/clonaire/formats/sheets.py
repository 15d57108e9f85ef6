"""Sample sheets: which files hold which sample of which subject."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.formats.grids import Grid
from clonaire.formats.headers import AIRR, SHEET, find_column
from clonaire.formats.makers import dialect_of

_FILES = ("file", "r1", "r2")
_RECORDS = ("sequence", "sequence_alignment", "sequence_heavy", "v_call", "v_call_heavy", "contig_id")


class Row(NamedTuple):
    number: int
    sample: str
    subject: str | None
    timepoint: str | None
    files: dict[str, Path]  # Those of `file`, `r1` and `r2` that are filled in.
    extra: dict[str, str | None]


class Fault(NamedTuple):
    row: int  # 0 for the header.
    text: str


def is_sheet(columns: list[str]) -> bool:
    """A table may name samples and files too, but a sheet has no sequences or calls."""
    names = [name for column in ("sample", *_FILES) for name in SHEET[column]]
    has_records = find_column(columns, *_RECORDS) or dialect_of(columns)
    return not has_records and find_column(columns, *names) is not None


def parse_sheet(grid: Grid, folder: Path) -> tuple[list[Row], list[Fault]]:
    """The rows, with paths taken from `folder`, and their faults. The files are not opened."""
    cells = grid.cells.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
    given = {ours: theirs for ours, names in SHEET.items() if (theirs := find_column(cells.columns, *names))}
    # An accent can be typed in two ways that look alike. Only a path must keep its own.
    cells = cells.with_columns(pl.exclude([given[name] for name in _FILES if name in given]).str.normalize())
    extra = [column for column in cells.columns if column not in given.values()]
    rows = []
    for number, line in zip(grid.rows, cells.iter_rows(named=True), strict=True):
        # R writes NA for nothing, but a sample or a subject may be called so.
        own = {ours: line[theirs] for ours, theirs in given.items() if line[theirs]}
        own = {name: cell for name, cell in own.items() if cell != "NA" or name in ("sample", "subject")}
        files = {name: folder / own[name] for name in _FILES if name in own}
        more = {name: line[name] for name in extra}
        rows.append(Row(number, own.get("sample", ""), own.get("subject"), own.get("timepoint"), files, more))
    faults = [Fault(0, text) for text in _header_faults(given, extra, rows)]
    if "sample" in given:
        faults += [*_sample_faults(rows), *_spelling_faults(rows)]
    if given.keys() & {"file", "r1"}:
        faults += _file_faults(rows)
    return rows, faults


def _header_faults(given: dict[str, str], extra: list[str], rows: list[Row]) -> Iterator[str]:
    if "sample" not in given:
        yield "no column is named sample. Add one."
    if not given.keys() & {"file", "r1"}:
        yield "no column is named file or r1. Add file, or r1 and r2 for raw pairs."
    for column in extra:
        if column in AIRR:
            yield f"the results have a column {column} of their own. Rename the sheet's."
    if not rows:
        yield "no row stands under the header. Add one for each file or pair of files."


def _sample_faults(rows: list[Row]) -> Iterator[Fault]:
    with_subject = {row.sample for row in rows if row.subject}
    firsts: dict[tuple[str, str], tuple[int, str]] = {}
    for row in rows:
        if not row.sample:
            yield Fault(row.number, "sample is empty. Name the sample.")
            continue
        if with_subject and row.sample not in with_subject:
            yield Fault(row.number, f"sample {row.sample!r} has no subject, though others do. Fill it in.")
        for column, value in (("subject", row.subject), ("timepoint", row.timepoint)):
            if value and (first := firsts.setdefault((row.sample, column), (row.number, value)))[1] != value:
                yield Fault(
                    row.number,
                    f"sample {row.sample!r} has {column} {value!r} here and {first[1]!r} in row {first[0]}. "
                    "Correct one, or give the two samples different names.",
                )


def _spelling_faults(rows: list[Row]) -> Iterator[Fault]:
    """P1 and p1 may be one subject or two, and a wrong guess would split lineages or join them."""
    firsts: dict[tuple[str, str], tuple[int, str]] = {}
    for row in rows:
        for column, name in (("sample", row.sample), ("subject", row.subject or "")):
            number, first = firsts.setdefault((column, "".join(name.casefold().split())), (row.number, name))
            if name != first:
                yield Fault(
                    row.number,
                    f"{column} {name!r} differs from {first!r} in row {number} only by case or spaces. "
                    "Spell them alike, or clearly apart.",
                )


def _file_faults(rows: list[Row]) -> Iterator[Fault]:
    firsts: dict[Path, tuple[int, str]] = {}
    for row in rows:
        if sorted(row.files) not in (["file"], ["r1"], ["r1", "r2"]):
            named = f"only {' and '.join(row.files)}" if len(row.files) == 1 else " and ".join(row.files)
            yield Fault(row.number, f"it names {named or 'no file'}. Give either file, or r1 and r2.")
        for column, path in row.files.items():
            first = firsts.setdefault(path.resolve(), (row.number, column))
            if first != (row.number, column):
                yield Fault(row.number, f"{path} is also {first[1]} of row {first[0]}. Name each file once.")
