"""What each row adds to the statistics, whichever columns its table has."""

import numpy as np
import polars as pl

from clonaire.formats.calls import first_locus
from clonaire.formats.cells import is_false, number_cells, text_cells
from clonaire.formats.supports import are_malformed, check_supports
from clonaire.repertoire.mutations import KINDS, REGIONS, count_mutations
from clonaire.repertoire.shares import call_cells

STRATUM = ("subject_id", "sample_id", "locus")
TRAITS = ("V", "D", "J", "C", "length", "percent")
_SUPPORTS = {"V": "v_placement", "D": "d_candidates", "J": "j_placement", "C": "c_candidates"}
_CODED = pl.Schema(
    {"V": pl.Categorical(), "D": pl.List(pl.Categorical()), "J": pl.Categorical(), "C": pl.Categorical()}
)
COLUMNS = (
    *(
        *STRATUM,
        "timepoint",
        "sequence_id",
        "clone_id",
        "cell_id",
        "is_cell",
        "high_confidence",
        "productive",
    ),
    *(*(f"{segment.lower()}_call" for segment in _SUPPORTS), *_SUPPORTS.values(), "junction", "junction_aa"),
    *("sequence_alignment", "germline_alignment", "germline_alignment_d_mask"),
    *("duplicate_count", "consensus_count"),
)
MUTATION_COLUMNS = np.array([[f"{kind} {region}" for region in REGIONS] for kind in KINDS], object)
_MOST_COPIES = 10**9
_RANKED_COPIES, _TIE_BITS = 2**24 - 1, 40


def row_facts(batch: pl.DataFrame, *, productive: bool, name: str, first_row: int) -> pl.DataFrame:
    """Strata, weights and `TRAITS`. Rows that do not count have no `locus`; `rank` picks a lineage's row."""
    cells = batch.select(
        pl.col(column).cast(pl.String)
        if column in batch
        else pl.repeat(None, pl.len(), dtype=pl.String).alias(column)
        for column in COLUMNS
    )
    calls = pl.DataFrame(
        {one: call_cells(cells[f"{one.lower()}_call"], cells[column]) for one, column in _SUPPORTS.items()}
    )
    # D's cells are long and seldom alike, but their items are few.
    coded = calls.with_columns(pl.col("D").str.split(",")).cast(_CODED)
    for segment, column in _SUPPORTS.items():
        items = coded[segment].explode() if segment == "D" else coded[segment]
        if are_malformed(items.unique()).any():
            check_supports(cells[column], name, first_row=first_row)
    duplicates, reads = (
        number_cells(cells[column], name, most=_MOST_COPIES, whole=True, first_row=first_row)
        for column in ("duplicate_count", "consensus_count")
    )
    germlines = cells["germline_alignment"].fill_null(cells["germline_alignment_d_mask"])
    mutations = count_mutations(cells["sequence_alignment"], germlines)
    bases, mutated = map(pl.Series, mutations[:2].sum(axis=1, dtype=np.int64))
    junction, residues = (text_cells(cells[column]).str.len_bytes() for column in ("junction", "junction_aa"))
    facts = calls.with_columns(
        *(_label(cells[column]) for column in ("subject_id", "sample_id", "timepoint")),
        clone_id=text_cells(cells["clone_id"]),
        sequences=pl.lit(1, pl.Int64),
        reads=reads.fill_null(duplicates).fill_null(1),
        copies=duplicates.set(text_cells(cells["cell_id"]).is_not_null(), 1).fill_null(1),
        length=((junction // 3).fill_null(residues).cast(pl.Int32) - 2).clip(0, 2**15 - 1).cast(pl.Int16),
        percent=(-(-100 * mutated // bases)).cast(pl.UInt8),
        **{name: pl.Series(mutations[place]) for place, name in np.ndenumerate(MUTATION_COLUMNS)},
        is_placed_v=cells["v_placement"].is_not_null(),
        is_placed_j=cells["j_placement"].is_not_null(),
    )
    is_counted = pl.any_horizontal(pl.col("V", "J", "length", "clone_id").is_not_null())
    is_counted &= ~pl.lit(is_false(cells["is_cell"]) | is_false(cells["high_confidence"]))
    if productive:
        is_counted &= pl.lit(cells["productive"]).str.contains("(?i)^(t|true|1|yes)$")
    tie = pl.lit(facts.select(*TRAITS, cells["sequence_id"]).hash_rows()) // 2 ** (64 - _TIE_BITS)
    return facts.with_columns(
        pl.col("sample_id").fill_null("all"),
        *coded,
        locus=pl.when(is_counted).then(_loci(cells)),
        rank=pl.col("copies").clip(0, _RANKED_COPIES).cast(pl.UInt64) * 2**_TIE_BITS + tie,
    ).with_columns(pl.col(STRATUM).cast(pl.Categorical))


def _label(cells: pl.Series) -> pl.Series:
    """NA may be somebody's initials."""
    return text_cells(cells) if cells.name == "timepoint" else cells.str.strip_chars().replace("", None)


def _loci(cells: pl.DataFrame) -> pl.Series:
    loci = text_cells(cells["locus"]).str.to_uppercase()
    for column in ("v_call", "j_call"):
        if loci.has_nulls():
            loci = loci.fill_null(first_locus(cells[column]))
    return loci.fill_null("unknown")
