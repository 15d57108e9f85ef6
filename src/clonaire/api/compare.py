"""Compare one result with another, or with the truth."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from clonaire.api.sources import files_of, open_table
from clonaire.errors import InputError, UsageError
from clonaire.evaluation.comparison.call_scores import score_junctions, score_segment
from clonaire.evaluation.comparison.figures import Figures
from clonaire.evaluation.comparison.lineage_scores import (
    count_events,
    lineage_flows,
    score_lineages,
    trace_lineages,
)
from clonaire.formats.files import STANDARD_STREAM, PathLike, check_output
from clonaire.formats.reads import read_fasta
from clonaire.formats.tables import TableLike, table_format, table_name, with_needed, write_table
from clonaire.formats.values import number_cells, text_cells
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.reporting.comparison import write_comparison
from clonaire.reporting.page import is_page

_COMPARED = ("clone_id", "v_call", "d_call", "j_call", "junction")
_PROBABILITIES = tuple(f"{segment}_probability" for segment in "vdj")
_CANDIDATES = tuple(f"{segment}_candidates" for segment in "vdj")


@dataclass(frozen=True)
class Comparison:
    """The scores of one table against another. docs/compare.md explains each figure and column."""

    figures: Figures
    lineages: pl.DataFrame | None  # What became of each known lineage, if lineages were compared.
    unmatched: pl.DataFrame  # Each `sequence_id` that is `only_in` the "table" or the "truth".


def compare(
    table: TableLike,
    truth: TableLike,
    out: PathLike | None = None,
    *,
    germlines: PathLike | Reference | Sequence[PathLike] = (),
    lineages: PathLike | None = None,
    unmatched: PathLike | None = None,
    force: bool = False,
) -> Comparison:
    """Score the calls and lineages of `table` against `truth`, which may be just another result.

    Either may be the folder of a run.
    Every read of `truth` counts, and rows are joined by `sequence_id`. Alleles with one sequence in
    `germlines` (a reference, or FASTA files) count as one. `out`, `lineages` and `unmatched` name files for
    the three parts of the result; an `out` that ends in .html gets a page.
    """
    outputs = [path for path in (out, lineages, unmatched) if path is not None]
    if len({Path(path).resolve() for path in outputs}) < len(outputs):
        raise UsageError("Two outputs have the same name. Give each its own.")
    if table_name(table) == table_name(truth) == str(STANDARD_STREAM):
        raise UsageError(
            "Only one of the two tables can come from standard input. Name a file for the other."
        )
    for path in (lineages, unmatched):
        if path is not None and is_page(path):
            raise UsageError(f"{path}: only --out can be a page. Give this table the ending .tsv.")
    for path in outputs:
        table_format(path)
        check_output(path, force=force, inputs=files_of(table, truth))
    result, reads = _compare(table, truth, _synonyms(germlines))
    if lineages is not None:
        if result.lineages is None:
            raise InputError(f"--lineages needs a clone_id in {table_name(table)} and {table_name(truth)}.")
        write_table(result.lineages, lineages)
    if unmatched is not None:
        write_table(result.unmatched, unmatched)
    if out is not None and is_page(out):
        flows = None if reads is None else lineage_flows(reads)
        write_comparison(result.figures, result.lineages, flows, [table_name(table), table_name(truth)], out)
    elif out is not None:
        values = [None if value is None else str(value) for value in result.figures.values()]
        write_table(pl.DataFrame({"figure": list(result.figures), "value": values}), out)
    return result


def _compare(
    table: TableLike, truth: TableLike, synonyms: Mapping[str, frozenset[str]]
) -> tuple[Comparison, pl.DataFrame | None]:
    """Return the comparison, and each read's `found` and `known` lineage if lineages were compared."""
    found, known = _read(table, _COMPARED + _PROBABILITIES + _CANDIDATES), _read(truth, _COMPARED)
    names = f"{table_name(table)} and {table_name(truth)}"
    shared = [name for name in _COMPARED if name in found.columns and name in known.columns]
    shared = [name for name in shared if known[name].count()]
    if not shared:
        raise InputError(f"{names} have nothing to compare. Fill in one of {', '.join(_COMPARED)} in both.")
    found = found.with_columns(_probabilities(found, column, table_name(table)) for column in _PROBABILITIES)
    rows = found.height + known.height
    found, known = (side.unique("sequence_id", keep="first", maintain_order=True) for side in (found, known))
    extra, missing = found.join(known, "sequence_id", "anti"), known.join(found, "sequence_id", "anti")
    if missing.height == known.height:
        raise InputError(
            f"{names} share no sequence_id: the second starts with {known['sequence_id'][0]!r}. "
            "Give two tables of the same reads."
        )
    figures: Figures = {
        "reads": known.height,
        "rows_missing": missing.height,
        "rows_extra": extra.height,
        "rows_repeated": rows - found.height - known.height,
    }
    paired = known.select("sequence_id").join(found, "sequence_id", "left", maintain_order="left")
    figures |= _score_calls(paired, known.select(shared), synonyms)
    traced = with_extra = None
    if "clone_id" in shared:
        reads = pl.DataFrame({"found": paired["clone_id"], "known": known["clone_id"]})
        with_extra = pl.concat([reads, extra.select(found="clone_id")], how="diagonal")
        figures |= score_lineages(reads) | count_events(with_extra)
        traced = trace_lineages(reads)
    sides = {"table": extra, "truth": missing}
    ids = pl.concat(side.select("sequence_id", only_in=pl.lit(name)) for name, side in sides.items())
    return Comparison(figures, traced, ids.sort("only_in", "sequence_id")), with_extra


def _score_calls(found: pl.DataFrame, known: pl.DataFrame, synonyms: Mapping[str, frozenset[str]]) -> Figures:
    """The frames hold the same reads in the same order, and `known` only the columns to score."""
    figures: Figures = {}
    found, known = found.fill_null(""), known.fill_null("")
    for segment in "vdj":
        call, candidates = f"{segment}_call", f"{segment}_candidates"
        if call in known.columns:
            reads = found.select(
                call=call,
                known=known[call],
                candidates=candidates if candidates in found.columns else pl.lit(""),
                probability=f"{segment}_probability",
            )
            figures |= {f"{segment}_{name}": value for name, value in score_segment(reads, synonyms).items()}
    if "junction" in known.columns:
        figures |= score_junctions(found["junction"], known["junction"])
    return figures


def _read(table: TableLike, columns: Sequence[str]) -> pl.DataFrame:
    """The ids and those of the columns that the table has, as text in which every kind of blank is null."""
    rows = open_table(table).rows
    frame = with_needed(rows.columns(["sequence_id", *columns]), ["sequence_id"], table_name(table))
    ids = frame["sequence_id"].cast(pl.String).str.strip_chars().fill_null("")
    if (ids == "").any():
        row = (ids == "").arg_true()[0]
        raise InputError(f"{table_name(table)}, row {row + 1}: sequence_id is empty. Give every row an id.")
    return pl.DataFrame([ids, *(text_cells(frame[name]) for name in columns if name in frame.columns)])


def _probabilities(frame: pl.DataFrame, column: str, name: str) -> pl.Expr:
    if column not in frame.columns:
        return pl.lit(None, pl.Float64).alias(column)
    return pl.lit(number_cells(frame[column], name, most=1))


def _synonyms(germlines: PathLike | Reference | Sequence[PathLike]) -> dict[str, frozenset[str]]:
    """For each allele, all the names of its sequence."""
    by_sequence = defaultdict(set)
    for source in [germlines] if isinstance(germlines, str | os.PathLike | Reference) else germlines:
        if not isinstance(source, Reference) and Path(source).is_file():
            named = [(header.split()[0], sequence) for header, sequence in read_fasta(source)]
        else:
            named = [(name, allele.sequence) for name, allele in load_reference(source).by_name.items()]
        for name, sequence in named:
            by_sequence[sequence.replace(".", "").replace("-", "")].add(name)
    return {name: frozenset(names) for names in by_sequence.values() for name in names}
