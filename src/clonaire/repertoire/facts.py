"""What each row adds to the statistics, whichever columns its table has."""

import numpy as np
import polars as pl

from clonaire.formats.supports import are_malformed, check_supports
from clonaire.formats.values import is_false, number_cells, says_yes, text_cells
from clonaire.nomenclature.call_text import first_locus
from clonaire.repertoire.mutations import KINDS, REGIONS, count_mutations
from clonaire.repertoire.shares import call_cells

STRATUM = ("subject_id", "sample_id", "locus")
TRAITS = ("V", "D", "J", "C", "length", "percent")
MUTATION_COLUMNS = {kind: [f"{kind} {region}" for region in REGIONS] for kind in KINDS}
_COUNTED = [name for names in MUTATION_COLUMNS.values() for name in names]
_SUPPORTS = {"V": "v_placement", "D": "d_candidates", "J": "j_placement", "C": "c_candidates"}
_COUNTS, _CELL_FLAGS = ("duplicate_count", "consensus_count"), ("is_cell", "high_confidence")
_LABELS = ("timepoint", "clone_id", "cell_id", "locus", "junction", "junction_aa")
COLUMNS = (
    *("sequence_id", "subject_id", "sample_id", "productive", "v_call", "d_call", "j_call", "c_call"),
    *("sequence_alignment", "germline_alignment", "germline_alignment_d_mask"),
    *(*_SUPPORTS.values(), *_COUNTS, *_CELL_FLAGS, *_LABELS),
)
_MOST_COPIES = 10**9
_RANKED_COPIES, _TIE_BITS = 2**24 - 1, 40


def row_facts(batch: pl.DataFrame, *, productive: bool, name: str, first_row: int) -> pl.DataFrame:
    """Strata, weights and `TRAITS`. Rows that do not count have no `locus`; `rank` picks a lineage's row."""
    nothing = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
    given = {column: batch[column].cast(pl.String) for column in COLUMNS if column in batch}
    given |= {column: text_cells(given[column]) for column in _LABELS if column in given}
    given |= {
        column: number_cells(given[column], name, most=_MOST_COPIES, whole=True, first_row=first_row)
        for column in _COUNTS
        if column in given
    }
    cells = pl.DataFrame({column: given.get(column, nothing) for column in COLUMNS})
    texts, codes = _calls(cells, name, first_row)
    cells = cells.hstack([*texts, *_mutations(cells)])

    is_counted = pl.any_horizontal(pl.col("V", "J", "junction", "junction_aa", "clone_id").is_not_null())
    for flag in given.keys() & _CELL_FLAGS:
        is_counted &= ~pl.lit(is_false(cells[flag]))
    if productive:
        is_counted &= says_yes(pl.col("productive"))
    duplicates, reads = (pl.col(column).cast(pl.Int64) for column in _COUNTS)
    copies = pl.when(pl.col("cell_id").is_null()).then(duplicates).fill_null(1)
    codons = pl.coalesce(pl.col("junction").str.len_bytes() // 3, pl.col("junction_aa").str.len_bytes())
    length = (codons.clip(2, 2**15) - 2).cast(pl.Int16)
    tie = pl.struct("sequence_id", *"VDJC", "percent", length).hash() // 2 ** (64 - _TIE_BITS)
    facts = cells.select(
        pl.col("timepoint", "clone_id", "percent", *_COUNTED),
        subject_id=_name("subject_id").cast(pl.Categorical),
        sample_id=_name("sample_id").fill_null("all").cast(pl.Categorical),
        locus=pl.when(is_counted).then(_loci(cells)).cast(pl.Categorical),
        sequences=pl.repeat(1, pl.len(), dtype=pl.Int64),
        reads=pl.coalesce(reads, duplicates, 1),
        copies=copies,
        length=length,
        is_placed_v=pl.col("v_placement").is_not_null(),
        is_placed_j=pl.col("j_placement").is_not_null(),
        rank=copies.clip(0, _RANKED_COPIES).cast(pl.UInt64) * 2**_TIE_BITS + tie,
    )
    return facts.hstack(codes)


def _calls(cells: pl.DataFrame, name: str, first_row: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each segment's cell, as text and as codes. D's are seldom alike, so each of its items gets a code."""
    texts = pl.DataFrame(
        {one: call_cells(cells[f"{one.lower()}_call"], cells[column]) for one, column in _SUPPORTS.items()}
    )
    items = pl.col("D").str.split(",").cast(pl.List(pl.Categorical))
    codes = texts.with_columns(pl.exclude("D").cast(pl.Categorical), items)
    if are_malformed(pl.concat([*codes.drop("D"), codes["D"].explode()]).unique()).any():
        for column in _SUPPORTS.values():
            check_supports(cells[column], name, first_row=first_row)
    return texts, codes


def _mutations(cells: pl.DataFrame) -> list[pl.Series]:
    germlines = cells["germline_alignment"].fill_null(cells["germline_alignment_d_mask"])
    counts = count_mutations(cells["sequence_alignment"], germlines)
    bases, mutated = map(pl.Series, counts[:2].sum(axis=1, dtype=np.int64))
    percent = (-(-100 * mutated // bases)).cast(pl.UInt8).alias("percent")
    return [percent, *map(pl.Series, _COUNTED, np.vstack(list(counts)))]


def _name(column: str) -> pl.Expr:
    """NA may be somebody's initials."""
    text = pl.col(column).str.strip_chars()
    return pl.when(text != "").then(text)


def _loci(cells: pl.DataFrame) -> pl.Series:
    loci = cells["locus"].str.to_uppercase()
    for column in ("v_call", "j_call"):
        if loci.has_nulls():
            loci = loci.fill_null(first_locus(cells[column]))
    return loci.fill_null("unknown")
