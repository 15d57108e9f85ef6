"""Find the reads that are related to known antibodies."""

import logging
import os
from functools import partial

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.doubts import sure_sequences
from clonaire.api.sources import (
    Choices,
    Germlines,
    ModelLike,
    Table,
    files_of,
    open_proteins_or_reads,
    open_table,
)
from clonaire.clonality.relatives.method import CARRIED, READ, Found, Query, find_relatives
from clonaire.discovery.protein_genes import ProteinCaller
from clonaire.discovery.protein_rows import leading_domains, likely_reads
from clonaire.errors import InputError, UsageError
from clonaire.formats.dialects import row_numbers
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.pasted import Sequences, as_file_or_frame
from clonaire.formats.reads import clean_sequences
from clonaire.formats.row import filled, names
from clonaire.formats.tables import TableLike, table_format, write_table
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.study.learning import Learner, subsample_rows
from clonaire.study.references import count_calls
from clonaire.study.unusual_reads import with_domains

_ALSO = ("failure", "quality")  # They are read, but a hit does not carry them.


def search(
    table: TableLike,
    out: PathLike | None = None,
    *,
    seeds: Sequences,
    subject: str | None = None,
    convergent: bool = False,
    similarity: float = 0.8,
    germlines: Germlines = None,
    model: ModelLike = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> Found:
    """Find the relatives of known antibodies, the `seeds`, in a table or in the folder of a run.

    Seeds are DNA or protein, and may be a table of known antibodies. Relatives come from `subject`, or else
    from the subject of a seed's best hit. `convergent` adds the rows of other subjects that have the seed's V
    gene, and at least the share `similarity` of its CDR3 residues. docs/search.md describes the result.
    """
    if not 0 <= similarity <= 1:
        raise UsageError(f"--similarity is {similarity}. Give a share from 0 to 1.")
    if out is not None:
        table_format(out)
        check_output(out, force=force, inputs=files_of(table, seeds, model))
    given = _read_seeds(seeds)
    choices, opened = Choices.of(germlines, model), open_table(table)
    name = opened.name
    with Workers(threads) as workers, progress_bar("Searching", shown=progress):
        every = _read_rows(opened)
        # Where we found no junction before, we would find none now.
        rows = every.filter(pl.col("failure").is_null() | pl.col("junction").is_not_null()).drop(_ALSO)
        learner = choices.learner(opened.run, count_calls(rows["v_call"]), name)
        reference = learner.reference
        query = Query(_as_dna(given, learner), subject, similarity if convergent else None)

        def annotator_of(subject: str) -> Annotator:
            is_own = pl.col("subject_id").fill_null("") == subject
            return learner.annotator(subject, lambda: _subsample(every.filter(is_own)), workers)

        if subject is not None and not convergent and subject not in rows["subject_id"]:
            raise UsageError(f"{name} has no subject_id {subject!r}. Check it, or add --convergent.")
        found = find_relatives(rows, query, partial(_clean, name=name), reference, annotator_of, workers)
    for seed, failure in found.seeds.select("seed", "failure").drop_nulls().rows():
        logging.getLogger("clonaire").warning(
            f"Seed {seed} was left out: it is no rearranged antibody of {reference.name} ({failure})."
        )
    if out is not None:
        write_table(found.hits, out)
    return found


def _subsample(rows: pl.DataFrame) -> pl.Series:
    return subsample_rows(rows.with_columns(sure_sequences(rows)))


def _read_seeds(seeds: Sequences) -> pl.DataFrame:
    """`sequence_id`, and `sequence` for DNA or else the columns of a numbered domain."""
    opened = open_proteins_or_reads(seeds)
    if isinstance(opened, pl.DataFrame):
        frame = leading_domains(opened)
    else:
        batches = with_domains(opened.arrival.batches, None)
        frame = pl.concat(batch.select("sequence_id", "sequence").cast(pl.String) for batch in batches)
    name = str(seeds) if isinstance(as_file_or_frame(seeds), str | os.PathLike) else "The frame of seeds"
    if frame.is_empty():
        raise InputError(f"{name} holds no sequences. Give the DNA or the protein of at least one antibody.")
    frame = frame.with_columns(frame["sequence_id"].fill_null(row_numbers(frame)))
    if (repeated := frame["sequence_id"].filter(frame["sequence_id"].is_duplicated())).len():
        raise InputError(f"{name} has two seeds named {repeated[0]}. Give each its own name, without spaces.")
    return frame


def _as_dna(seeds: pl.DataFrame, learner: Learner) -> pl.DataFrame:
    if "layout" not in seeds:
        return seeds
    model = learner.method if isinstance(learner.method, Model) else load_model()
    return likely_reads(seeds, ProteinCaller(learner.reference, model))


def _read_rows(table: Table) -> pl.DataFrame:
    scanner, name = table.rows, table.name
    rows = scanner.columns((*READ, *CARRIED, *_ALSO))
    if "sequence" not in rows or not rows["sequence"].count():
        rows = scanner.columns((*READ, *CARRIED, *_ALSO, "sequence_alignment"))
        if "sequence_alignment" in rows:
            rows = rows.with_columns(sequence="sequence_alignment")
    if "sequence" not in rows and not {"junction", "v_call", "j_call"}.issubset(rows.columns):
        raise InputError(
            f"{name} has no column named sequence, nor junction with v_call and j_call. "
            "Give an AIRR table, such as `clonaire annotate` writes."
        )
    if "sequence_id" not in rows:
        rows = rows.with_columns(sequence_id=row_numbers(rows))
    rows = filled(rows, (*READ, *CARRIED, *_ALSO)).select(*READ, *CARRIED, *_ALSO)
    return rows.with_columns(names(rows["subject_id"]))


def _clean(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Clean the sequences. Only some rows get here, so a fault is named by its id and not by its place."""
    for column in ("sequence", "junction"):
        try:
            rows = rows.with_columns(clean_sequences(rows[column], name).alias(column))
        except InputError as error:
            wrong = rows.filter(pl.col(column).str.contains(r"(?i)[^ACGTURYKMBVDHSWN.\-\s]"))
            raise InputError(
                f"{name}, {', '.join(wrong['sequence_id'].head(1).fill_null(''))}: `{column}` holds more "
                "than bases. Mend or remove the row."
            ) from error
    return rows
