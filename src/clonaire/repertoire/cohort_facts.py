"""What each row adds to the tables about subjects: selection, switching, public clonotypes and haplotypes."""

from collections.abc import Callable, Sequence

import polars as pl

from clonaire.formats.flags import CHIMERA, CONTAMINATION, FLAGS, has_flag
from clonaire.formats.row import filled, truth
from clonaire.formats.values import text_cells
from clonaire.model.parameters import Mutation
from clonaire.nomenclature.loci import ANTIBODY_HEAVY, T_CELL_LOCI
from clonaire.repertoire.exemplars import ARE_SURE, CALLS, JUNCTIONS, exemplar_rows, top_exemplars
from clonaire.repertoire.facts import MUTATION_COLUMNS, STRATUM
from clonaire.repertoire.selection import few_variants
from clonaire.repertoire.switching import add_classes
from clonaire.repertoire.variants import read_variants

_PROBABILITIES = ("v_probability", "d_probability", "j_probability")
_GERMLINES = ("germline_alignment", "germline_alignment_d_mask")
COLUMNS = (FLAGS, "productive", "sequence_alignment", *_GERMLINES, *CALLS, *_PROBABILITIES, *JUNCTIONS)
_SURE = 0.9

# Each table has a few rows for each lineage, and a function that makes one such table of several.
REDUCERS: dict[str, Callable[[Sequence[pl.DataFrame]], pl.DataFrame]] = {
    "variants": few_variants,
    "classes": add_classes,
    "exemplars": top_exemplars,
}


def cohort_facts(batch: pl.DataFrame, neutral: Mutation) -> pl.DataFrame:
    """A call of a table that gives no probabilities is taken to be sure."""
    cells = filled(batch, COLUMNS)
    reads, germlines = cells["sequence_alignment"].cast(pl.String), cells[_GERMLINES[0]].cast(pl.String)
    germlines = germlines.fill_null(cells[_GERMLINES[1]].cast(pl.String))
    facts = cells.select(pl.col(FLAGS, *CALLS).cast(pl.String), *_PROBABILITIES)
    facts = facts.select(
        pl.col(CALLS).cast(pl.Categorical),
        *(_is_sure(*names) for names in zip(_PROBABILITIES, CALLS, ARE_SURE, strict=True)),
        is_suspect=has_flag(CHIMERA, CONTAMINATION),
        is_broken=truth(cells["productive"]).eq_missing(False),
    )
    bases, protein = (text_cells(cells[name]).str.to_uppercase() for name in JUNCTIONS)
    protein = protein.set(bases.is_not_null(), None)  # The bases tell it, and memory is dear.
    return facts.hstack([bases, protein, *read_variants(reads, germlines, neutral)])


def cohort_tables(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """`rows` are the facts of the rows that count, with the code of their `clone`.

    Chimeras and contamination are left out. So are unproductive chains from selection, which spares them.
    """
    rows = rows.filter(~pl.col("is_suspect"))
    in_lineage = pl.col("clone").is_not_null()
    variants = rows.select(*STRATUM, "clone", "is_broken", "variant", "cdr_odds", "fwr_odds").drop_nulls(
        "variant"
    )
    variants = variants.filter(in_lineage, ~pl.col("is_broken"), ~pl.col("locus").is_in(T_CELL_LOCI))
    sums = {
        kind: pl.sum_horizontal(pl.col(MUTATION_COLUMNS[kind]).cast(pl.Int64))
        for kind in ("bases", "mutations")
    }
    classes = rows.select("subject_id", "locus", "clone", "C", **sums).drop_nulls("C")
    tables = {
        "variants": variants.drop("is_broken"),
        "classes": classes.filter(in_lineage, locus=ANTIBODY_HEAVY).drop("locus"),
        "exemplars": exemplar_rows(rows),
    }
    return {name: REDUCERS[name]([table]) for name, table in tables.items()}


def _is_sure(probability: str, call: str, name: str) -> pl.Expr:
    """The probability is that of a call's first name, so a tie may have half of it and still be sure."""
    chance = pl.col(probability).cast(pl.Float64, strict=False)
    names = pl.col(call).str.count_matches(",", literal=True) + 1
    return (chance * names >= _SURE).fill_null(True).alias(name)
