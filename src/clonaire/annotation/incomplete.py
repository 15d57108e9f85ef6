"""Joins that stopped half way, which DNA from a lymphoid tumour often has.

A D that was joined on one side only still has its recombination signal on the other. So the signal's
heptamer beside the end of a D tells such a join, in any species.
"""

import polars as pl

from clonaire.annotation.layout import FAILURES, NO_J, NO_V
from clonaire.germlines.reference import Reference

INCOMPLETE = V_D, D_J, D_D = ("incomplete V-D join", "incomplete D-J join", "incomplete D-D join")

_BEFORE_D, _AFTER_D = "[CT]A[CT][AT]GTG", "CAC[AT][AG]TG"
_D_BASES = 5  # So many must be left beside the signal.
_J_BASES = 14  # So many in a row show a J.
_REACH = 110  # How far the other gene may be.


def name_incomplete_joins(table: pl.DataFrame, reference: Reference) -> pl.Series:
    """The column `failure`, with the kind of join for the reads that lack V or J for that reason."""
    failures = table["failure"]
    rows = failures.is_in([FAILURES[NO_V], FAILURES[NO_J]]).arg_true()
    if rows.is_empty() or not reference.d:
        return failures
    ds = [allele.sequence for allele in reference.d]
    opening = f"{_BEFORE_D}(?:{'|'.join(d[:_D_BASES] for d in ds)})"
    closing = f"(?:{'|'.join(d[-_D_BASES:] for d in ds)}){_AFTER_D}"
    read = pl.col("sequence")
    other_strand = read.str.reverse().str.replace_many(list("ACGT"), list("TGCA"))
    from_d = pl.coalesce(strand.str.extract(f"({opening}.{{0,{_REACH}}})") for strand in (read, other_strand))
    found = table["failure", "sequence", "v_sequence_end"][rows].with_columns(from_d=from_d)
    from_d = pl.when(pl.col("failure") == FAILURES[NO_V]).then("from_d")
    is_unjoined = from_d.str.contains(f"^{_BEFORE_D}(?:{'|'.join(ds)})CAC[AG]")
    kinds = found.select(
        pl.when(read.str.slice(pl.col("v_sequence_end"), _REACH).str.contains(closing))
        .then(pl.lit(V_D))
        .when(from_d.str.contains_any(_j_words(reference)) & ~is_unjoined)
        .then(pl.lit(D_J))
        .when(from_d.str.contains(closing) & ~is_unjoined)
        .then(pl.lit(D_D))
        .otherwise("failure")
    )
    return failures.clone().scatter(rows, kinds.to_series())


def _j_words(reference: Reference) -> list[str]:
    """Three of each J, from its anchor on, so that neither trimming nor one error hides it."""
    starts = ((j.sequence, j.anchor + step) for j in reference.j for step in (0, _J_BASES // 2, _J_BASES))
    return [bases[start : start + _J_BASES] for bases, start in starts if start + _J_BASES <= len(bases)]
