"""V(D)J recombination. A rearrangement is a row: its alleles, its trims and its junction."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl
from numpy.random import Generator

from clonaire.errors import UsageError
from clonaire.evaluation.simulation.donors import Usage
from clonaire.evaluation.simulation.draws import choose, choose_by_row
from clonaire.germlines.reference import Allele, Reference, Segment
from clonaire.kernels.alphabet import LETTERS
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.packed import allocate, to_series
from clonaire.model.parameters import TRIMS, End, Model

NO_D = -1
TRIM_COLUMNS = ("v_3p_del", "d_5p_del", "d_3p_del", "j_5p_del")
_MOST_AT_ONCE = 1 << 19
_PATIENCE = 20  # Rounds in a row that may find nothing new.


def is_productive(junction: pl.Expr, in_frame: pl.Expr) -> pl.Expr:
    """Whether the junction keeps the frame, and a sequence that starts with a whole codon has no stop."""
    return (junction.str.len_bytes() % 3 == 0) & ~in_frame.str.contains("^(?-u:[A-Z]{3})*(?:TAA|TAG|TGA)")


def plain_joins(reference: Reference, locus: str) -> pl.DataFrame:
    """Every combination of genes, one allele of each, joined with no base lost or added."""
    v, d, j = (_first_alleles(alleles, locus) for alleles in (reference.v, reference.d, reference.j))
    # As published, a V gene that has no allele *01 is left out.
    v = [row for row in v if any(name.endswith("*01") for name in reference.v[row].names)] or v
    if not (v and j):
        raise _no_locus(reference, locus)
    joins = pl.DataFrame(list(product(v, d or [NO_D], j)), ["v", "d", "j"], orient="row")
    joins = joins.with_columns(**dict.fromkeys(TRIM_COLUMNS, pl.lit(0)), np1=pl.lit(""), np2=pl.lit(""))
    return _assemble(reference, joins)


class Recombiner:
    """Draws the rearrangements of one locus of one subject."""

    def __init__(self, rng: Generator, reference: Reference, model: Model, usage: Usage, locus: str) -> None:
        self._rng, self._reference, self._locus = rng, reference, locus
        self._usage: dict[Segment, Floats] = {
            segment: weights * np.array([allele.locus == locus for allele in reference.alleles(segment)])
            for segment, weights in usage.items()
        }
        if not (self._usage["V"].any() and self._usage["J"].any()):
            raise _no_locus(reference, locus)
        self._joining = model.loci[locus]
        # Trimming spares both anchor codons, and at least one base of a D.
        self._v_trims = _trims(
            model, reference.v, "v3", [len(a.completed) - a.anchor - 3 for a in reference.v]
        )
        self._j_trims = _trims(model, reference.j, "j5", [a.anchor for a in reference.j])
        both_ends = np.add.outer(np.arange(TRIMS), np.arange(TRIMS))
        self._d_trims = np.array(
            [
                ((np.outer(model.trim(a, "d5"), model.trim(a, "d3")) + 1e-12) * (both_ends < len(a.sequence)))
                for a in reference.d
            ]
        ).reshape(-1, TRIMS**2)

    def draw(self, count: int, *, productive: bool, distinct: bool) -> pl.DataFrame:
        junction = pl.col("naive_junction")
        found: list[pl.DataFrame] = []
        kept = idle = 0
        while kept < count:
            joins = self._propose(min(5 * (count - kept) + count // 4 + 100, _MOST_AT_ONCE), productive)
            found.append(joins.filter(is_productive(junction, junction) == productive))
            if distinct:
                found = [_distinct(self._reference, pl.concat(found))]
            before, kept = kept, sum(part.height for part in found)
            idle = 0 if kept > before else idle + 1
            if idle == _PATIENCE:
                raise UsageError(
                    f"These germlines and this model gave only {kept:,} of {count:,} {self._locus} "
                    "rearrangements. Ask for fewer reads, or choose other germlines."
                )
        return pl.concat(found).head(count)

    def _propose(self, count: int, in_frame: bool) -> pl.DataFrame:
        rng, joining, reference = self._rng, self._joining, self._reference
        v, j = choose(rng, self._usage["V"], count), choose(rng, self._usage["J"], count)
        v3, j5 = choose_by_row(rng, self._v_trims, v), choose_by_row(rng, self._j_trims, j)
        n1 = choose(rng, joining.direct, count)
        d, (d5, d3, n2) = np.full(count, NO_D), np.zeros((3, count), np.int64)
        if self._usage["D"].any():
            rows = np.flatnonzero(rng.random(count) >= joining.without_d)
            d[rows] = choose(rng, self._usage["D"], rows.size)
            d5[rows], d3[rows] = np.divmod(choose_by_row(rng, self._d_trims, d[rows]), TRIMS)
            n1[rows], n2[rows] = choose(rng, joining.n1, rows.size), choose(rng, joining.n2, rows.size)
        joins = pl.DataFrame([v, d, j, v3, d5, d3, j5, n1, n2], ["v", "d", "j", *TRIM_COLUMNS, "np1", "np2"])
        if in_frame:  # Two in three fail here, before they cost any text.
            genes = sum(part.str.len_bytes().cast(pl.Int64) for part in _junction_parts(reference, joins))
            joins = joins.filter((genes + n1 + n2 - v3 - d5 - d3 - j5) % 3 == 0)
        added = {name: self._n_regions(joins[name].to_numpy()) for name in ("np1", "np2")}
        return _assemble(reference, joins.with_columns(**added))

    def _n_regions(self, lengths: Ints) -> pl.Series:
        regions = allocate(lengths)
        rows = np.arange(lengths.size)
        bases: Ints = self._rng.integers(4, size=lengths.size)
        for at in range(lengths.max(initial=0)):
            growing = lengths[rows] > at
            rows, bases = rows[growing], choose_by_row(self._rng, self._joining.n_bases, bases[growing])
            regions.data[regions.offsets[rows] + at] = LETTERS[bases]
        return to_series(regions).fill_null("")


def _first_alleles(alleles: Sequence[Allele], locus: str) -> list[int]:
    rows = reversed(list(enumerate(alleles)))
    firsts = {allele.gene: row for row, allele in rows if allele.locus == locus and not allele.rare}
    return sorted(firsts.values())


def _no_locus(reference: Reference, locus: str) -> UsageError:
    return UsageError(
        f"{reference.name} has no working V and J alleles of {locus!r}. "
        "Choose another --locus or --layout, or other germlines."
    )


def _trims(model: Model, alleles: Sequence[Allele], end: End, most: list[int]) -> Floats:
    chances = np.array([model.trim(allele, end) for allele in alleles]) + 1e-12
    return np.where(np.arange(TRIMS) <= np.maximum(most, 0)[:, None], chances, 0)


def _junction_parts(reference: Reference, joins: pl.DataFrame) -> tuple[pl.Series, pl.Series, pl.Series]:
    """What each row's V, D and J would give to its junction if they were not trimmed."""
    return (
        pl.Series([allele.completed[allele.anchor :] for allele in reference.v]).gather(joins["v"]),
        pl.Series([allele.sequence for allele in reference.d] + [""]).gather(joins["d"]),
        pl.Series([allele.completed[: allele.anchor + 3] for allele in reference.j]).gather(joins["j"]),
    )


def _distinct(reference: Reference, joins: pl.DataFrame) -> pl.DataFrame:
    """Two alleles that differ only inside the junction can give the same read, so bases are compared."""
    before = pl.Series([allele.completed[: allele.anchor] for allele in reference.v]).rank("dense")
    after = pl.Series([allele.completed[allele.anchor :][3:] for allele in reference.j]).rank("dense")
    read = pl.struct("naive_junction", v=before.gather(joins["v"]), j=after.gather(joins["j"]))
    return joins.filter(read.is_first_distinct())


def _assemble(reference: Reference, joins: pl.DataFrame) -> pl.DataFrame:
    v, d, j = _junction_parts(reference, joins)
    v = v.str.head(v.str.len_bytes() - joins["v_3p_del"])
    d = d.str.head(d.str.len_bytes() - joins["d_3p_del"]).str.slice(joins["d_5p_del"])
    j = j.str.slice(joins["j_5p_del"])
    return joins.select(
        pl.col("v", "d", "j", *TRIM_COLUMNS).cast(pl.Int16),
        np1_length=pl.col("np1").str.len_bytes().cast(pl.Int16),
        d_length=d.str.len_bytes().cast(pl.Int16),
        np2_length=pl.col("np2").str.len_bytes().cast(pl.Int16),
        naive_junction=pl.concat_str(v, "np1", d, "np2", j),
    )
