"""Which rows meet a user's criteria."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from clonaire.errors import InputError, UsageError
from clonaire.formats.row import SOURCES, regular, truth
from clonaire.formats.values import number_cells
from clonaire.nomenclature.call_text import allele_names
from clonaire.nomenclature.names import family_of, gene_of, segment_of

DECIDING = (
    *(*SOURCES, "sequence_id", "clone_id", "junction_aa", "d_call", "c_call"),
    *("v_probability", "j_probability", "v_identity"),
)
_ISOTYPE = re.compile(r"(?:IGH?)?([MDGAE])(\d[A-C]?)?")


@dataclass(frozen=True)
class Criteria:
    """A row must meet all that are given, and any one of the values of each."""

    clones: Sequence[str] = ()
    ids: Sequence[str] = ()
    samples: Sequence[str] = ()
    subjects: Sequence[str] = ()
    loci: Sequence[str] = ()
    genes: Sequence[str] = ()  # Those of V, of D and of J are three criteria.
    isotypes: Sequence[str] = ()
    motif: str | None = None
    productive: bool = False
    min_support: float | None = None
    min_mutation: float | None = None
    max_mutation: float | None = None
    min_count: int | None = None

    def __post_init__(self) -> None:
        for name in ("min_support", "min_mutation", "max_mutation"):
            if not 0 <= (share := getattr(self, name) or 0) <= 1:
                raise UsageError(f"--{name.replace('_', '-')} is {share}. Give a share from 0 to 1.")
        for gene in self.genes:
            if segment_of(gene) is None:
                raise UsageError(f"--gene {gene} is no V, D or J. Give a name such as IGHV3-23 or IGHJ4*02.")
        for isotype in self.isotypes:
            if not _ISOTYPE.fullmatch(isotype.upper()):
                raise UsageError(f"--isotype {isotype} is not known. Give a name such as IgG or IGHG1.")
        try:
            pl.Series([""]).str.contains(_pattern(self.motif or ""))
        except pl.exceptions.ComputeError as error:
            raise UsageError(f"--motif {self.motif} is no pattern. Give one such as 'YYDXXG'.") from error


def matching(table: pl.DataFrame, criteria: Criteria, name: str) -> pl.Series:
    """A flag for each row. A row that lacks a value fails the criterion. Messages call the table `name`."""
    is_kept = pl.repeat(True, table.height, eager=True)
    for is_met in _Cells(table, name).tests(criteria):
        is_kept &= is_met.fill_null(False)
    return is_kept


@dataclass(frozen=True)
class _Cells:
    table: pl.DataFrame
    name: str

    def tests(self, wanted: Criteria) -> Iterator[pl.Series]:
        for column, values in (
            ("clone_id", wanted.clones),
            ("sequence_id", wanted.ids),
            ("sample_id", wanted.samples),
            ("subject_id", wanted.subjects),
        ):
            if values:
                yield self._is_among(column, values)
        if wanted.loci:
            self._column("locus" if "locus" in self.table else "v_call")
            yield regular(self.table, self.name)["locus"].is_in([locus.upper() for locus in wanted.loci])
        for segment in "VDJ":
            if genes := {gene.upper() for gene in wanted.genes if segment_of(gene) == segment}:
                yield self._is_called(f"{segment.lower()}_call", genes)
        if wanted.isotypes:
            classes = "|".join(_ISOTYPE.sub(r"\1\2", isotype.upper()) for isotype in wanted.isotypes)
            yield self._column("c_call").str.contains(f"(?i)IGH?(?:{classes})")
        if wanted.motif:
            yield self._column("junction_aa").str.contains(_pattern(wanted.motif))
        if wanted.productive:
            yield truth(self._column("productive"))
        if wanted.min_support is not None:
            for column in ("v_probability", "j_probability"):
                yield number_cells(self._column(column), self.name, most=1) >= wanted.min_support
        if wanted.min_mutation is not None or wanted.max_mutation is not None:
            most = 1 if wanted.max_mutation is None else wanted.max_mutation
            yield self._mutation().is_between(wanted.min_mutation or 0, most)
        if wanted.min_count is not None:
            facts = regular(self.table, self.name)
            yield facts["molecules"].fill_null(facts["reads"]) >= wanted.min_count

    def _column(self, column: str) -> pl.Series:
        if column not in self.table:
            raise InputError(
                f"{self.name} has no column named {column}. Leave out the filter that needs it, "
                "or give a table such as `clonaire run` writes."
            )
        return self.table[column].cast(pl.String)

    def _is_among(self, column: str, values: Sequence[str]) -> pl.Series:
        cells = self._column(column).str.strip_chars()
        is_among = cells.is_in(values)
        if absent := sorted(set(values) - set(cells.filter(is_among).unique())):
            raise UsageError(f"{self.name} has no {column} {absent[0]!r}. Check the spelling.")
        return is_among

    def _is_called(self, column: str, wanted: set[str]) -> pl.Series:
        """Any of the tied names will do, by its allele, its gene or its family."""
        calls = self._column(column)
        fitting = [
            cell
            for cell in calls.drop_nulls().unique()
            if any(
                wanted & {name, gene_of(name), family_of(name)} for name in map(str.upper, allele_names(cell))
            )
        ]
        return calls.is_in(fitting)

    def _mutation(self) -> pl.Series:
        """IgBLAST and IMGT give identity in per cent."""
        identity = number_cells(self._column("v_identity"), self.name, most=100)
        return (1 - identity / (100 if (identity > 1).any() else 1)).round(6)


def _pattern(motif: str) -> str:
    return "(?i)" + re.sub("[Xx]", ".", motif)
