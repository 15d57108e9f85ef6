"""Show why one read got its calls."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from clonaire.annotation.explanation.reasons import Explanation, explain_read
from clonaire.annotation.passes import survey
from clonaire.annotation.placement.callers import fit_caller, load_method
from clonaire.annotation.sampling import Subsample
from clonaire.errors import InputError
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.ids import UniqueIds
from clonaire.formats.reads import ReadsLike, open_reads
from clonaire.formats.tables import table_name
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.reporting.explanation import write_explanation
from clonaire.reporting.page import check_page_name
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar


def explain(
    reads: ReadsLike,
    id: str,
    out: PathLike | None = None,
    *,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> Explanation:
    """One read's alignment, alternatives and evidence. `id` is its `sequence_id` in the table of `annotate`.

    The model is learned from all of `reads`, so the figures are those that `annotate` gives for them.
    `out` names an HTML page to write.
    """
    if out is not None:
        check_page_name(out)
        check_output(out, force=force, inputs=[reads, model])
    batches, reference, method = open_reads(reads), load_reference(germlines), load_method(model)
    with Workers(threads) as workers, progress_bar("Reading and learning", shown=progress):
        sample = Subsample()
        ids = UniqueIds(survey(batches, sample, workers))
        read, namesakes = _find(map(ids.rename, batches()), str(id), table_name(reads))
        caller = fit_caller(sample.sequences(), reference, method, workers)
    # A table's own placements would pass through, and may be of another model.
    explanation = explain_read(
        read.drop("vj_placement", strict=False), caller, is_igscueal=method == "igscueal"
    )
    notes = []
    if namesakes:
        notes.append(f"Later reads with this id: {len(namesakes):,}. The next is --id {namesakes[0]}.")
    if "v_call" in read and (given := read["v_call"][0]) and given != explanation.row["v_call"]:
        notes.append(f"The table says {given}. This is a new annotation, learned from all of its rows.")
    explanation = replace(explanation, notes=tuple(notes))
    if out is not None:
        write_explanation(explanation, out)
    return explanation


def _find(batches: Iterable[pl.DataFrame], id: str, name: str) -> tuple[pl.DataFrame, list[str]]:
    """The read, and the new ids of later reads that came with the same one."""
    wanted = id.encode(errors="replace").decode()  # An argument need not be UTF-8.
    found, namesakes, example = None, [], ""
    for batch in batches:
        example = example or "".join(batch["sequence_id"].head(1))
        namesakes += batch.filter(original_id=pl.lit(wanted))["sequence_id"].to_list()
        if (own := batch.filter(sequence_id=pl.lit(wanted))).height:
            found = own
    if found is None:
        cure = f"Give a sequence_id, or a header up to its first space, such as {example!r}."
        raise InputError(f"{name} has no read with the id {id!r}. {cure if example else 'It is empty.'}")
    return found, namesakes
