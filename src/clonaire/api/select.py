"""Choose rows of a table, and export them."""

import logging
from collections.abc import Sequence
from typing import Literal

import polars as pl

from clonaire.annotation.passes import annotate_batch, get_ready
from clonaire.discovery.synthesis import chain_sequences, variable_regions
from clonaire.errors import InputError, UsageError
from clonaire.export.dowser import NEEDED, for_dowser
from clonaire.export.filters import DECIDING, Criteria, matching
from clonaire.formats.dialects import row_numbers
from clonaire.formats.exports import export, export_format
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.reads import open_reads
from clonaire.formats.scanning import Scanner
from clonaire.formats.tables import TableLike, table_name, with_needed
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.store import load_model
from clonaire.repertoire.partners import with_partners
from clonaire.runtime.executors import Workers

_NEEDS = {None: (), "dowser": NEEDED, "synthesis": ("sequence",)}


def select(
    table: TableLike,
    out: PathLike | None = None,
    *,
    clones: Sequence[str] = (),
    ids: Sequence[str] = (),
    samples: Sequence[str] = (),
    subjects: Sequence[str] = (),
    loci: Sequence[str] = (),
    genes: Sequence[str] = (),
    isotypes: Sequence[str] = (),
    motif: str | None = None,
    productive: bool = False,
    min_support: float | None = None,
    min_mutation: float | None = None,
    max_mutation: float | None = None,
    min_count: int | None = None,
    purpose: Literal["dowser", "synthesis"] | None = None,
    germlines: PathLike | Reference = "human",
    threads: int | None = None,
    force: bool = False,
) -> pl.DataFrame:
    """The rows that meet all criteria, in order; docs/select.md describes each.

    For a `purpose` the other chains of their cells come along, and the rows take the form that it needs.
    """
    criteria = Criteria(
        clones=_several(clones),
        ids=_several(ids),
        samples=_several(samples),
        subjects=_several(subjects),
        loci=_several(loci),
        genes=_several(genes),
        isotypes=_several(isotypes),
        motif=motif,
        productive=productive,
        min_support=min_support,
        min_mutation=min_mutation,
        max_mutation=max_mutation,
        min_count=min_count,
    )
    if purpose not in _NEEDS:
        raise UsageError(f"There is no purpose {purpose!r}. Choose dowser or synthesis.")
    if out is not None:
        if export_format(out) != "table" and purpose == "dowser":
            raise UsageError(f"{out}: Dowser reads an AIRR table. Use the ending .tsv.")
        check_output(out, force=force, inputs=[table])
    name = table_name(table)
    rows = with_needed(_chosen(Scanner(table), criteria, with_cells=bool(purpose)), _NEEDS[purpose], name)
    if purpose == "dowser":
        rows, left_out = for_dowser(rows)
        for reason, count in left_out.items():
            logging.getLogger("clonaire").warning(f"Rows left out for Dowser: {count:,} ({reason}).")
    elif purpose == "synthesis":
        rows = _for_synthesis(rows, load_reference(germlines), threads)
    if out is not None:
        export(_for_file(rows, out, name, is_synthesis=purpose == "synthesis"), out)
    return rows


def _chosen(scanner: Scanner, criteria: Criteria, *, with_cells: bool) -> pl.DataFrame:
    """A first pass reads only the columns that decide, and a second only the chosen rows."""
    keys = scanner.columns(DECIDING)
    is_chosen = matching(keys, criteria, scanner.name)
    if with_cells:
        is_fit = matching(keys, Criteria(productive=criteria.productive), scanner.name)
        is_chosen = with_partners(keys, is_chosen, is_fit)
    rows = scanner.rows(is_chosen)
    return (
        rows if "sequence_id" in rows else rows.with_columns(sequence_id=row_numbers(keys).filter(is_chosen))
    )


def _several(values: Sequence[str]) -> list[str]:
    return [values] if isinstance(values, str) else [str(value) for value in values]


def _for_synthesis(rows: pl.DataFrame, reference: Reference, threads: int | None) -> pl.DataFrame:
    """Other tools' coordinates cannot be trusted, and so the chosen reads are aligned anew."""
    with Workers(threads) as workers:
        reads = open_reads(rows.select("sequence"))
        ready = get_ready(reads, reference, load_model(), workers, progress=False)
        aligned = pl.concat(part for part, _ in workers.map(annotate_batch, ready.batches, ready.caller))
    return variable_regions(rows, aligned, ready.caller.annotator.reference)


def _for_file(rows: pl.DataFrame, out: PathLike, name: str, *, is_synthesis: bool) -> pl.DataFrame:
    kind = export_format(out)
    if kind not in ("dna", "protein"):
        return rows
    if is_synthesis:
        return chain_sequences(rows, kind)
    column = "sequence" if kind == "dna" else "sequence_aa"
    if column not in rows:
        raise InputError(f"{name} has no column named {column}, which {out} would hold. Write a table.")
    return rows.select(pl.col("sequence_id").fill_null(row_numbers(rows)), sequence=column)
