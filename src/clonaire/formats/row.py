"""The row: the type of each column that we know, and the one reading of those that tools spell differently.

`spell` is applied to every table as it comes in. Code that needs a row's subject, sample, cell, locus or
weight takes it from `regular`, and from nowhere else.
"""

from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

from clonaire.formats.headers import COUNTS, FLAGS, NEVER_NA
from clonaire.formats.values import number_cells, text_cells
from clonaire.nomenclature.call_text import first_locus
from clonaire.nomenclature.loci import LOCI

# Every AIRR table has these, even if they are empty.
REQUIRED = (
    *("sequence_id", "sequence", "rev_comp", "productive", "v_call", "d_call", "j_call"),
    *("sequence_alignment", "germline_alignment", "junction", "junction_aa", "v_cigar", "d_cigar", "j_cigar"),
)
CELL = ("subject_id", "sample_id", "cell_id")  # Barcodes recur in other samples, as other cells.
_CELL_FLAGS = ("is_cell", "high_confidence")
SOURCES = (
    *CELL,
    "locus",
    "v_call",
    "j_call",
    "productive",
    "original_id",
    *_CELL_FLAGS,
    *COUNTS,
)  # What `regular` reads.
MOST_COPIES = 10**9

_WHOLE_ENDINGS = ("_start", "_end", "_length", "_mutations", *COUNTS)
_REAL_ENDINGS = ("_identity", "_probability", "_score", "_support")
_TRUTH = dict.fromkeys(("t", "true", "1", "yes"), "T") | dict.fromkeys(("f", "false", "0", "no"), "F")
_LETTERS = {name[-1]: name for name in LOCI if name.startswith("IG")}  # OAS calls the loci H, K and L.


def spell(frame: pl.DataFrame) -> pl.DataFrame:
    """Nulls, flags and loci as AIRR has them. Looking is far cheaper than replacing, so we look first."""
    texts = [cells for cells in frame if cells.name in NEVER_NA and cells.dtype == pl.String]
    frame = frame.with_columns(cells.replace("NA", None) for cells in texts if (cells == "NA").any())
    words = [frame[cells.name] for cells in texts if cells.name in (*FLAGS, "locus")]
    return frame.with_columns(_spelled(cells) for cells in words if not cells.is_in(["T", "F", *LOCI]).all())


def _spelled(cells: pl.Series) -> pl.Series:
    words = cells.str.strip_chars()
    if cells.name == "locus":
        names = words.str.to_uppercase().replace_strict(_LETTERS | {one: one for one in LOCI}, default=None)
    else:
        names = words.str.to_lowercase().replace_strict(_TRUTH, default=None)
    return names.fill_null(words)


def truth(flags: pl.Series) -> pl.Series:
    """A flag as true or false, whether it is text or typed. It is null where the cell is empty."""
    if flags.dtype == pl.Boolean:
        return flags
    words = text_cells(flags).str.to_lowercase()
    return words.replace_strict(_TRUTH | {"none": "F"}, default=None, return_dtype=pl.String) == "T"


def regular(batch: pl.DataFrame, name: str = "the table", first_row: int = 0) -> pl.DataFrame:
    """What any table says of each row. Messages call the table `name`, and count rows from `first_row`.

    | Column | Meaning |
    |---|---|
    | `subject_id`, `sample_id`, `cell_id` | Null where there is none |
    | `locus` | The table's, or else what the V or the J call tells |
    | `productive` | Null where the table does not say |
    | `is_background` | The contig is of no cell, or is not trusted |
    | `reads` | The raw reads that the row stands for |
    | `molecules` | Its UMIs, or else its duplicates; null where neither was counted |
    | `copies` | 1 for a cell's chain; else its molecules; else its reads |
    """
    given = {cells.name: cells for cells in batch.select(cs.by_name(*SOURCES, require_all=False))}

    def blank(dtype: type[pl.DataType]) -> pl.Series:
        return pl.repeat(None, batch.height, dtype=dtype, eager=True)

    no_text, no_count, ones = blank(pl.String), blank(pl.Int64), pl.ones(batch.height, pl.Int64, eager=True)
    duplicates, consensus, umis = (
        _count(given[column], name, first_row) if column in given else no_count for column in COUNTS
    )
    molecules = umis.fill_null(duplicates)
    reads = consensus.fill_null(duplicates).fill_null(umis).fill_null(ones)
    cells = text_cells(given["cell_id"]) if "cell_id" in given else no_text
    # The domains of one read, as of an scFv, are a cell that is named after the read, and keep its count.
    is_cell = cells.is_not_null()
    if "original_id" in given and is_cell.any():
        of_read = pl.lit("_" + cells).str.ends_with(pl.lit("_" + given["original_id"].cast(pl.String)))
        is_cell &= ~pl.select(of_read).to_series().fill_null(False)
    is_background = ones == 0
    for flag in given.keys() & _CELL_FLAGS:
        is_background |= truth(given[flag]).eq_missing(False)
    return pl.DataFrame(
        {
            **{column: names(given[column]) if column in given else no_text for column in CELL[:2]},
            "cell_id": cells,
            "locus": _loci(given, no_text),
            "productive": truth(given["productive"]) if "productive" in given else blank(pl.Boolean),
            "is_background": is_background,
            "reads": reads,
            "molecules": molecules,
            "copies": molecules.fill_null(reads).zip_with(~is_cell, ones),
        }
    )


def names(cells: pl.Series) -> pl.Series:
    """The names of subjects or samples. NA stays, since it may be somebody's initials."""
    text = cells.cast(pl.String).str.strip_chars()
    return text.set(text == "", None) if (text == "").any() else text


def _count(cells: pl.Series, name: str, first_row: int) -> pl.Series:
    if cells.dtype == pl.Int64 and cells.is_between(0, MOST_COPIES).all():
        return cells
    return number_cells(cells, name, most=MOST_COPIES, whole=True, first_row=first_row)


def _loci(given: dict[str, pl.Series], no_text: pl.Series) -> pl.Series:
    loci = text_cells(given["locus"]).str.to_uppercase() if "locus" in given else no_text
    for column in ("v_call", "j_call"):
        if column in given and (loci.is_null() & given[column].is_not_null()).any():
            loci = loci.fill_null(first_locus(given[column]))
    return loci


def as_text(columns: pl.DataFrame) -> pl.DataFrame:
    """The cells as a TSV file holds them."""
    flags = cs.boolean().replace_strict({True: "T", False: "F"}, default=None, return_dtype=pl.String)
    return columns.with_columns(flags).cast(pl.String)


def typed(cells: pl.Series) -> pl.Series:
    """AIRR's flags and numbers, which were read as text. A column that holds anything else stays text."""
    if cells.dtype != pl.String:
        return cells
    if cells.name in (*FLAGS, "j_frameshift"):
        values = cells.replace_strict({"T": True, "F": False}, default=None)
    elif cells.name.endswith(_WHOLE_ENDINGS + _REAL_ENDINGS):
        values = cells.cast(pl.Int64 if cells.name.endswith(_WHOLE_ENDINGS) else pl.Float64, strict=False)
    else:
        return cells
    return values if values.count() == cells.count() else cells


def filled(rows: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
    """Add an empty column of text for each of these names that is missing."""
    present, blank = set(rows.columns), pl.repeat(None, rows.height, dtype=pl.String, eager=True)
    return rows.hstack([blank.alias(name) for name in dict.fromkeys(columns) if name not in present])
