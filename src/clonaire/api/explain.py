"""Show why one read got its calls."""

from dataclasses import replace
from functools import partial

import polars as pl

from clonaire.annotation.explanation.reasons import Explanation, explain_read
from clonaire.annotation.placement.default import DefaultCaller
from clonaire.api.sources import Choices, Germlines, ModelLike, files_of, open_sequences, temporary_store
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.pasted import Sequences
from clonaire.formats.scanning import Scanner
from clonaire.reporting.explanation import write_explanation
from clonaire.reporting.page import check_page_name
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar
from clonaire.store.finished import run_in
from clonaire.store.rows import Part, StoredTable
from clonaire.study.arrivals import Arrival
from clonaire.study.intake import HIDDEN, Study, take_in
from clonaire.study.learning import log_warnings, subsample_parts


def explain(
    reads: Sequences,
    id: str | None = None,
    out: PathLike | None = None,
    *,
    germlines: Germlines = None,
    model: ModelLike = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> Explanation:
    """Return one read's alignment, its alternatives and the evidence between them.

    `id` is its `sequence_id` in the table of `annotate`, and may be left out if there is only one read. The
    model is that of the read's subject, so the figures are those of `annotate` and `run`. `out` names an
    HTML page to write.
    """
    if out is not None:
        check_page_name(out)
        check_output(out, force=force, inputs=files_of(reads, model))
    choices, (arrival, run) = Choices.of(germlines, model, calls_genes=True), open_sequences(reads)
    wanted = None if id is None else id.encode(errors="replace").decode()  # An argument need not be UTF-8.
    if wanted and run_in(reads) and run and choices == (None, None):
        arrival = _narrowed(arrival, run.rows(), wanted)
    with Workers(threads) as workers, temporary_store(None, workers) as work:
        with progress_bar("Reading and learning", shown=progress):
            study = take_in([arrival], work, work, workers)
            part, read, namesakes = _find(study, wanted, arrival.name)
            learner = choices.learner(run, study.calls, arrival.name, strict=False)
            subsample = partial(subsample_parts, study.parts_of[part.subject], work, workers)
            caller = learner.caller(part.subject, subsample, workers)
        log_warnings(part.subject, caller.annotator.warnings)
    # A table's own placements would pass through, and may be of another model.
    explanation = explain_read(
        read.drop(*HIDDEN, "vj_placement", strict=False),
        caller,
        is_igscueal=not isinstance(caller, DefaultCaller),
    )
    notes = []
    if namesakes:
        notes.append(f"Later reads with this id: {len(namesakes):,}. The next is --id {namesakes[0]}.")
    if "v_call" in read and (given := read["v_call"][0]) and given != explanation.row["v_call"]:
        notes.append(f"The table says {given}. This is a new annotation, learned from its subject's rows.")
    explanation = replace(explanation, notes=tuple(notes))
    if out is not None:
        write_explanation(explanation, out)
    return explanation


def _narrowed(arrival: Arrival, rows: Scanner | StoredTable, id: str) -> Arrival:
    """A store has the model already, so only the rows with this id need to be taken in."""
    if not isinstance(rows, StoredTable):
        return arrival
    ids = rows.columns(["sequence_id", "original_id"])
    is_named = ids.select(pl.any_horizontal(pl.all().eq_missing(id))).to_series()
    return arrival._replace(batches=iter([rows.rows(is_named)])) if is_named.any() else arrival


def _find(study: Study, id: str | None, name: str) -> tuple[Part, pl.DataFrame, list[str]]:
    """The read, its part, and the new ids of later reads that came with the same one."""
    if id is None and study.height != 1:
        raise UsageError(f"{name} has {study.height:,} reads. Name one with --id.")
    found, namesakes, example = None, [], ""
    for part in study.parts:
        ids = study.work.read(f"reads/{part.number}", ["sequence_id", "original_id"])
        example = example or "".join(ids["sequence_id"].head(1))
        wanted = example if id is None else id
        namesakes += ids.filter(original_id=pl.lit(wanted))["sequence_id"].to_list()
        if wanted in ids["sequence_id"]:
            found = part, study.work.read(f"reads/{part.number}").filter(sequence_id=pl.lit(wanted))
    if found is None:
        cure = f"Give a sequence_id, or a header up to its first space, such as {example!r}."
        raise InputError(f"{name} has no read with the id {id!r}. {cure if example else 'It is empty.'}")
    return *found, namesakes
