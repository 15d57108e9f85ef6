"""Choose rows of a table, and export them."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import Literal

import polars as pl

from clonaire.annotation.passes import annotate_batch
from clonaire.api.sources import Choices, Germlines, Table, files_of, open_table
from clonaire.discovery.schemes import Scheme, check_scheme
from clonaire.discovery.synthesis import by_cell, chain_sequences, variable_regions
from clonaire.errors import InputError, UsageError
from clonaire.export.dowser import NEEDED, for_dowser
from clonaire.export.filters import DECIDING, Criteria, matching
from clonaire.formats.dialects import row_numbers
from clonaire.formats.exports import export, export_format
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.reads import BATCH_SIZE, clean_sequences
from clonaire.formats.row import filled, regular
from clonaire.formats.tables import TableLike, with_needed
from clonaire.repertoire.partners import with_partners
from clonaire.runtime.executors import Workers
from clonaire.study.learning import Learner, subsample_of
from clonaire.study.references import count_calls

_NEEDS = {None: (), "dowser": NEEDED, "synthesis": ("sequence",)}


def select(
    table: TableLike,
    out: PathLike | None = None,
    *,
    clones: Sequence[str | int] | int = (),
    ids: Sequence[str | int] = (),
    samples: Sequence[str | int] = (),
    subjects: Sequence[str | int] = (),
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
    scheme: Scheme = "imgt",
    germlines: Germlines = None,
    threads: int | None = None,
    force: bool = False,
) -> pl.DataFrame:
    """Return the rows that pass all the filters, in order. docs/select.md describes each filter.

    With a `purpose`, a chosen row brings along the other chains of its cell, and the rows take the form that
    Dowser or an order for synthesis needs. For synthesis, `scheme` says whose CDRs and positions to give.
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
    check_scheme(scheme)
    if scheme != "imgt" and purpose != "synthesis":
        raise UsageError(
            "--scheme gives the CDRs of an order sheet. Add --for synthesis, or use `clonaire number`."
        )
    if out is not None:
        if export_format(out) != "table" and purpose == "dowser":
            raise UsageError(f"{out}: Dowser reads an AIRR table. Use the ending .tsv.")
        check_output(out, force=force, inputs=files_of(table))
    choices, opened = Choices.of(germlines, None), open_table(table)
    name, keys = opened.name, opened.rows.columns(list(dict.fromkeys(DECIDING)))
    rows = with_needed(_chosen(opened, keys, criteria, with_cells=bool(purpose)), _NEEDS[purpose], name)
    if purpose == "dowser":
        rows, left_out = for_dowser(rows)
        for reason, count in left_out.items():
            logging.getLogger("clonaire").warning(f"Rows left out for Dowser: {count:,} ({reason}).")
    elif purpose == "synthesis":
        calls = count_calls(filled(keys, ["v_call"])["v_call"])
        rows = by_cell(for_synthesis(rows, choices.learner(opened.run, calls, name), name, threads, scheme))
    if out is not None:
        export(_for_file(rows, out, name, is_synthesis=purpose == "synthesis"), out)
    return rows


def _chosen(table: Table, keys: pl.DataFrame, criteria: Criteria, *, with_cells: bool) -> pl.DataFrame:
    """`keys` are the columns that decide. Only the chosen rows are read whole."""
    is_chosen = matching(keys, criteria, table.name)
    if with_cells:
        is_fit = matching(keys, Criteria(productive=criteria.productive), table.name)
        is_chosen = with_partners(keys, is_chosen, is_fit)
    rows = table.rows.rows(is_chosen)
    return (
        rows if "sequence_id" in rows else rows.with_columns(sequence_id=row_numbers(keys).filter(is_chosen))
    )


def _several(values: Sequence[str | int] | int) -> list[str]:
    return [str(values)] if isinstance(values, str | int) else [str(value) for value in values]


def for_synthesis(
    rows: pl.DataFrame, learner: Learner, name: str, threads: int | None, scheme: Scheme
) -> pl.DataFrame:
    """Other tools' coordinates cannot be trusted, and so the chosen reads are aligned anew."""
    reads = pl.DataFrame(
        [filled(rows, ["sequence_id"])["sequence_id"], clean_sequences(rows["sequence"], name)]
    )
    reads = reads.with_columns(regular(rows)["subject_id"].fill_null("")).with_row_index("place")
    tables, references = [], {}
    with Workers(threads) as workers:
        for (subject,), own in (reads.partition_by("subject_id", as_dict=True) or {("",): reads}).items():
            caller = learner.caller(subject, partial(subsample_of, [own["sequence"].drop_nulls()]), workers)
            batches = own.iter_slices(BATCH_SIZE) if own.height else [own]
            tables += [table for table, _ in workers.map(annotate_batch, batches, caller)]
            references[subject] = caller.annotator.reference
    of_rows = [references[subject] for subject in reads["subject_id"]]
    return variable_regions(rows, pl.concat(tables).sort("place"), of_rows, scheme)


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
