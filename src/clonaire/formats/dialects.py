"""AIRR columns for the tables of other tools, whose dialects `makers` declares."""

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.header_counts import counts_in, header_counts, molecules
from clonaire.formats.headers import AIRR, check_names, find_column, is_plain, key
from clonaire.formats.makers import DIALECTS, MIXCR_SIGNS, OLD_CHANGEO, ROW_NUMBER, Dialect, Reading
from clonaire.formats.row import spell

# MiXCR's cloneId names a row, not a lineage, people's Quality is a grade, and TRUST4's CDR3aa is a junction.
_FALSE_FRIENDS = ("cloneId", "Quality", "CDR3aa")
_CHAINS = ("heavy", "light")
_FEWEST_JUNCTIONS = 10  # To judge a column by.


def to_airr(frame: pl.DataFrame, name: str, first_row: int = 1) -> pl.DataFrame:
    """Rows of a table, with AIRR's names, flags and nulls. Messages call the table `name`."""
    check_names(frame.columns, name)
    frame = _respell(_unpair(frame), name)
    for column, dtype in frame.schema.items():
        if column in (*AIRR, "original_id") and not is_plain(dtype):
            raise InputError(f"{name}: {column} is a {dtype}. Give it as text, with commas between names.")
    for dialect in DIALECTS.values():
        # Only in capitals is CLONE a sign. People have columns named clone of their own.
        if dialect.fits(frame.columns) or (dialect is OLD_CHANGEO and "CLONE" in frame):
            frame = _translated(frame, dialect, first_row)
    if "junction" in frame and "sequence" not in frame and "sequence_alignment" not in frame:
        refuse_bare_cdr3s(frame["junction"], name)
    return spell(_with_tagged_counts(frame))


def refuse_bare_cdr3s(junctions: pl.Series, name: str) -> None:
    """A junction starts with a cysteine. Most CDR3s start with an alanine or a glutamine."""
    starts = junctions.head(100 * _FEWEST_JUNCTIONS).cast(pl.String).drop_nulls().str.to_uppercase()
    cysteines, others = (int(starts.str.contains(codon).sum()) for codon in ("^TG[TC]", "^(GC|CA)"))
    if starts.len() >= _FEWEST_JUNCTIONS and 10 * cysteines < starts.len() < 2.5 * others:
        raise InputError(
            f"{name}: the column junction holds CDR3s, such as {starts[0][:12]}... A junction also has the "
            "conserved codon on each side. Add those, or annotate the reads."
        )


def _translated(frame: pl.DataFrame, dialect: Dialect, first_row: int) -> pl.DataFrame:
    frame = dialect.reshape(frame) if dialect.reshape else frame

    def cells(names: str) -> pl.Series | None:
        if names == ROW_NUMBER:
            return row_numbers(frame, first_row)
        return _text(frame, *names.split("|"), blanks=dialect.blanks)

    def read(reading: Reading) -> pl.Series | None:
        if isinstance(reading, str):
            return cells(reading)
        given = [cells(names) for names in reading[1:]]
        return None if given[0] is None else reading[0](*given)

    return _adding(frame, {name: read(how) for name, how in dialect.columns.items() if name not in frame})


def _text(frame: pl.DataFrame, *names: str, blanks: tuple[str, ...] = ()) -> pl.Series | None:
    """The first of these columns that is there, under any spelling of its name."""
    column = find_column(frame.columns, *names)
    if column is None:
        return None
    return frame[column].cast(pl.String).str.strip_chars().replace(["NA", *blanks], None)


def _adding(frame: pl.DataFrame, columns: dict[str, pl.Series | None]) -> pl.DataFrame:
    """The frame, with those of these columns in front that it does not have yet."""
    new = {name: cells for name, cells in columns.items() if cells is not None and name not in frame}
    return frame.with_columns(**new).select([*new, *frame.columns]) if new else frame


def row_numbers(frame: pl.DataFrame, first_row: int = 1) -> pl.Series:
    """Ids for rows that have none."""
    return pl.int_range(first_row, first_row + frame.height, eager=True).cast(pl.String)


def is_paired(columns: list[str]) -> bool:
    """Whether each row holds the two chains of a cell, as in paired OAS."""
    return find_column(columns, "sequence", "v_call") is None and all(
        find_column(columns, f"{name}_{chain}") for name in ("sequence", "v_call") for chain in _CHAINS
    )


def paired_cells(frame: pl.DataFrame) -> pl.Series:
    """A cell for each row of a whole paired table: its barcode, or its number if barcodes repeat."""
    ids = _text(frame, "sequence_id_heavy")
    cells = row_numbers(frame) if ids is None else ids.str.extract(r"^(.+)_contig_\d+$")
    return (cells if cells.drop_nulls().n_unique() == frame.height else row_numbers(frame)).alias("cell_id")


def _respell(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    absent = {key(column): column for column in AIRR if column not in frame}
    given: dict[str, str] = {}
    is_mixcr = find_column(frame.columns, *MIXCR_SIGNS.split("|"))
    for column in frame.columns:
        if column in _FALSE_FRIENDS or (key(column) == "cloneid" and is_mixcr):
            continue
        if (airr := absent.get(key(column))) and given.setdefault(airr, column) != column:
            raise InputError(
                f"{name}: both {given[airr]} and {column} could be {airr}. Rename or remove one."
            )
    return frame.rename({column: airr for airr, column in given.items()})


def _unpair(frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each chain, where a row holds a cell's two chains as in paired OAS."""
    if not is_paired(frame.columns):
        return frame
    frame = _adding(frame, {"cell_id": paired_cells(frame)})
    shared = [column for column in frame.columns if not column.lower().endswith(("_heavy", "_light"))]
    chains = []
    for end in ("_heavy", "_light"):
        own = {column: column[: -len(end)] for column in frame.columns if column.lower().endswith(end)}
        chain = frame.select(*(column for column in shared if column not in own.values()), *own)
        chain = (
            chain.with_row_index("\0").filter(pl.any_horizontal(pl.col(list(own)).is_not_null())).rename(own)
        )
        names = chain["cell_id"].cast(pl.String) + end
        chains.append(
            chain if find_column(chain.columns, "sequence_id") else _adding(chain, {"sequence_id": names})
        )
    return pl.concat(chains, how="diagonal_relaxed").sort("\0", maintain_order=True).drop("\0")


def _with_tagged_counts(frame: pl.DataFrame) -> pl.DataFrame:
    """Aligners pass on pRESTO's headers as ids."""
    if frame.schema.get("sequence_id") != pl.String:
        return frame
    ids = frame["sequence_id"]
    tagged = counts_in(ids)
    counts = header_counts(ids, tagged) + ([] if "duplicate_count" in frame else molecules(ids, tagged))
    return frame.with_columns(count.cast(pl.String) for count in counts if count.name not in frame)
