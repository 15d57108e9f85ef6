"""What each row adds to the statistics, whichever columns its table has."""

import polars as pl

from clonaire.formats.calls import first_locus
from clonaire.formats.cells import is_false, number_cells, text_cells
from clonaire.formats.supports import check_supports
from clonaire.repertoire.mutations import count_mutations
from clonaire.repertoire.shares import call_cells, share_lists

STRATUM = ("subject_id", "sample_id", "locus")
TRAITS = ("V", "D", "J", "C", "length", "percent")
_SUPPORTS = {"v": "v_placement", "d": "d_candidates", "j": "j_placement", "c": "c_candidates"}
COLUMNS = (
    *(*STRATUM, "timepoint", "clone_id", "cell_id", "is_cell", "high_confidence", "productive"),
    *(*(f"{segment}_call" for segment in _SUPPORTS), *_SUPPORTS.values(), "junction", "junction_aa"),
    *("sequence_alignment", "germline_alignment", "germline_alignment_d_mask"),
    *("duplicate_count", "consensus_count"),
)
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
    calls = {}
    for segment, supports in _SUPPORTS.items():
        check_supports(cells[supports], name, first_row=first_row)
        calls[segment.upper()] = call_cells(cells[f"{segment}_call"], cells[supports])
    duplicates, reads = (
        number_cells(cells[column], name, most=_MOST_COPIES, whole=True, first_row=first_row)
        for column in ("duplicate_count", "consensus_count")
    )
    germlines = cells["germline_alignment"].fill_null(cells["germline_alignment_d_mask"])
    mutations = count_mutations(cells["sequence_alignment"], germlines)
    bases, mutated = (pl.Series(mutations[..., kind].sum(axis=1)) for kind in (0, 1))
    junction, residues = (text_cells(cells[column]).str.len_bytes() for column in ("junction", "junction_aa"))
    facts = pl.DataFrame(calls).with_columns(
        *(_label(cells[column]) for column in ("subject_id", "sample_id", "timepoint")),
        clone_id=text_cells(cells["clone_id"]),
        sequences=pl.lit(1, pl.Int64),
        reads=reads.fill_null(duplicates).fill_null(1),
        copies=duplicates.set(text_cells(cells["cell_id"]).is_not_null(), 1).fill_null(1),
        length=((junction // 3).fill_null(residues).cast(pl.Int32) - 2).clip(0),
        percent=(-(-100 * mutated // bases)).cast(pl.UInt8),
        mutations=pl.Series(mutations.reshape(len(mutations), mutations.shape[1] * mutations.shape[2])),
        is_placed_v=cells["v_placement"].is_not_null(),
        is_placed_j=cells["j_placement"].is_not_null(),
    )
    is_counted = pl.any_horizontal(pl.col("V", "J", "length", "clone_id").is_not_null())
    is_counted &= ~pl.lit(is_false(cells["is_cell"]) | is_false(cells["high_confidence"]))
    if productive:
        is_counted &= pl.lit(cells["productive"]).str.contains("(?i)^(t|true|1|yes)$")
    tie = pl.lit(facts.select(TRAITS).hash_rows()) // 2 ** (64 - _TIE_BITS)
    return facts.with_columns(
        pl.col("sample_id").fill_null("all"),
        pl.col("V", "J", "C").cast(pl.Categorical),
        D=share_lists(facts["D"]),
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
