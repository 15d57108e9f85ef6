"""What each row adds to the statistics, whichever columns its table has."""

import numpy as np
import polars as pl

from clonaire.formats.flags import CHIMERA, FLAGS, flagged, has_flag
from clonaire.formats.row import SOURCES, regular
from clonaire.formats.supports import are_malformed, check_supports
from clonaire.formats.values import text_cells
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.repertoire.mutations import KINDS, REGIONS, count_mutations
from clonaire.repertoire.shares import call_cells

STRATUM = ("subject_id", "sample_id", "locus")
TRAITS = ("V", "D", "J", "C", "length", "percent")
MUTATION_COLUMNS = {kind: [f"{kind} {region}" for region in REGIONS] for kind in KINDS}
_COUNTED = [name for names in MUTATION_COLUMNS.values() for name in names]
_SUPPORTS = {"V": "v_placement", "D": "d_candidates", "J": "j_placement", "C": "c_candidates"}
_LABELS = ("timepoint", "clone_id", "junction", "junction_aa")
_TEXTS = (
    *("sequence_id", "v_call", "d_call", "j_call", "c_call", *_SUPPORTS.values(), *_LABELS),
    *("sequence_alignment", "germline_alignment", "germline_alignment_d_mask", FLAGS),
)
COLUMNS = tuple(dict.fromkeys([*_TEXTS, *SOURCES]))
# A row's rank in its lineage is 64 bits: its copies, up to a cap, above a hash that settles ties.
_RANKED_COPIES, _TIE_BITS = 2**24 - 1, 40


def row_facts(batch: pl.DataFrame, *, productive: bool, name: str, first_row: int) -> pl.DataFrame:
    """Strata, weights and `TRAITS`. Rows that do not count have no `locus`; `rank` picks a lineage's row."""
    nothing = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
    given = {column: batch[column].cast(pl.String) for column in _TEXTS if column in batch}
    given |= {column: text_cells(given[column]) for column in _LABELS if column in given}
    cells = pl.DataFrame({column: given.get(column, nothing) for column in _TEXTS})
    texts, codes = _calls(cells, name, first_row)
    known = regular(batch, name, first_row)
    cells = cells.hstack([*known, *texts, *_mutations(cells, known["locus"])])
    is_counted = pl.any_horizontal(pl.col("V", "J", "junction", "junction_aa", "clone_id").is_not_null())
    is_counted &= ~pl.col("is_background") & (pl.col("productive") if productive else True)
    codons = pl.coalesce(pl.col("junction").str.len_bytes() // 3, pl.col("junction_aa").str.len_bytes())
    length = (codons.clip(2, 2**15) - 2).cast(pl.Int16)
    tie = pl.struct("sequence_id", *"VDJC", "percent", length).hash() // 2 ** (64 - _TIE_BITS)
    standing = pl.when(has_flag(CHIMERA)).then(0).otherwise(pl.col("copies").clip(0, _RANKED_COPIES))
    facts = cells.select(
        pl.col("timepoint", "clone_id", "percent", *_COUNTED),
        subject_id=pl.col("subject_id").cast(pl.Categorical),
        sample_id=pl.col("sample_id").fill_null("all").cast(pl.Categorical),
        locus=pl.when(is_counted).then(pl.col("locus").fill_null("unknown")).cast(pl.Categorical),
        sequences=pl.repeat(1, pl.len(), dtype=pl.Int64),
        reads="reads",
        copies="copies",
        length=length,
        is_placed_v=pl.col("v_placement").is_not_null(),
        is_placed_j=pl.col("j_placement").is_not_null(),
        rank=standing.cast(pl.UInt64) * 2**_TIE_BITS + tie,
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


def _mutations(cells: pl.DataFrame, loci: pl.Series) -> list[pl.Series]:
    germlines = cells["germline_alignment"].fill_null(cells["germline_alignment_d_mask"])
    # A chimera's differences from its V are those of another gene, and a T cell's are errors.
    is_left_out = flagged(cells, CHIMERA) | loci.is_in(T_CELL_LOCI).fill_null(False)
    counts = count_mutations(cells["sequence_alignment"].set(is_left_out, None), germlines)
    bases, mutated = map(pl.Series, counts[:2].sum(axis=1, dtype=np.int64))
    percent = (-(-100 * mutated // bases)).cast(pl.UInt8).alias("percent")
    return [percent, *map(pl.Series, _COUNTED, np.vstack(list(counts)))]
