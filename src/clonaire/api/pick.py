"""`pick`: a ranked short list of antibodies to order, one from each lineage."""

import logging
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from clonaire.api.annotate import annotated
from clonaire.api.number import numbered_domains
from clonaire.api.select import for_synthesis
from clonaire.api.sources import Choices, Germlines, Opened, Table, files_of, open_table
from clonaire.discovery.known import closest_known
from clonaire.discovery.picks import READ, TOP, order_sheet, rank_table, rows_of, samples_in
from clonaire.discovery.ranking import SAMPLE, Contrast, all_weights, first_and_last
from clonaire.discovery.schemes import Scheme, check_scheme
from clonaire.discovery.synthesis import chain_sequences
from clonaire.errors import InputError, UsageError
from clonaire.formats.exports import export, export_format
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.pasted import Sequences
from clonaire.formats.reads import clean_sequences
from clonaire.formats.row import filled
from clonaire.formats.tables import TableLike
from clonaire.runtime.progress import progress_bar
from clonaire.study.arrivals import Arrival
from clonaire.study.references import count_calls

_log = logging.getLogger("clonaire")


def pick(
    results: TableLike,
    out: PathLike | None = None,
    *,
    top: int = TOP,
    weights: Mapping[str, float] | None = None,
    before: Sequence[str] = (),
    after: Sequence[str] = (),
    known: Sequences | None = None,
    scheme: Scheme = "imgt",
    germlines: Germlines = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> pl.DataFrame:
    """Return the `top` lineages of a run or of a table, or all if it is 0, each with the member to order.

    `weights` multiplies terms of the score: `size`, `mutation`, `liabilities`, `enrichment` and `faults`.
    Enrichment compares the samples or time points `after` with those `before`; by default, each subject's
    last time point with its first. Each lineage is told its closest among the `known` antibodies.
    """
    check_scheme(scheme)
    if top < 0:
        raise UsageError(f"--top is {top}. Give the number of lineages to list, or 0 for all.")
    if bool(before) != bool(after):
        raise UsageError("Enrichment compares two sets of samples. Give both --before and --after.")
    if out is not None:
        export_format(out)
        check_output(out, force=force, inputs=files_of(results, known))
    choices, table, weighed = Choices.of(germlines, None), open_table(results), all_weights(weights or {})
    known_domains = None if known is None else _known_domains(known, choices, threads)
    with progress_bar("Ranking", shown=progress):
        keys = table.rows.columns([*SAMPLE, "clone_id", "v_call", "v_probability"])
        if "clone_id" not in keys:
            raise InputError(
                f"{table.name} has no column named clone_id. Give the folder of a `clonaire run`."
            )
        contrast = _contrast(samples_in(keys), table.name, before, after)
        is_ours = "v_probability" in keys
        batches = table.rows.batches(READ) if is_ours else _annotated_anew(table, choices, threads)
        lineages, unproductive = rank_table(batches, table.name, contrast, weighed)
        if unproductive:
            _log.warning(f"Lineages left out, since they have no productive member: {unproductive:,}.")
        lineages = lineages.head(top or lineages.height)
        rows = table.rows.rows(pl.int_range(keys.height, eager=True).is_in(rows_of(lineages).implode()))
        learner = choices.learner(table.run, count_calls(filled(keys, ["v_call"])["v_call"]), table.name)
        sheet = order_sheet(
            lineages, for_synthesis(_with_bases(rows, table), learner, table.name, threads, scheme)
        )
    if known_domains is not None:
        side = "heavy_" if "pairing" in sheet else ""
        sheet = sheet.hstack(closest_known(sheet[f"{side}protein"], sheet[f"{side}locus"], known_domains))
    if out is not None:
        kind = export_format(out)
        export(chain_sequences(sheet, kind) if kind in ("dna", "protein") else sheet, out)
    return sheet


def _known_domains(known: Sequences, choices: Choices, threads: int | None) -> pl.DataFrame:
    domains = filled(numbered_domains(known, "imgt", choices, threads), ["name"]).drop_nulls("layout")
    if domains.is_empty():
        raise InputError("--known holds no variable domain. Give the DNA or the protein of whole chains.")
    return domains.with_columns(name=pl.coalesce("name", "sequence_id"))


def _contrast(samples: pl.DataFrame, name: str, before: Sequence[str], after: Sequence[str]) -> Contrast:
    if not before:
        return first_and_last(samples)
    sides = []
    for given in (before, after):
        wanted = [given] if isinstance(given, str) else list(given)
        if unknown := set(wanted) - {*samples["sample_id"], *samples["timepoint"]}:
            raise UsageError(f"{name} has no sample or time point {min(unknown)!r}. Check the name.")
        sides.append(samples.filter(pl.col("sample_id").is_in(wanted) | pl.col("timepoint").is_in(wanted)))
    if not set(sides[0]["subject_id"]) & set(sides[1]["subject_id"]):
        raise UsageError(
            "--before and --after are of different subjects, which share no lineages. "
            "Run again with a sample sheet that gives them one subject."
        )
    return Contrast(*sides)


def _annotated_anew(table: Table, choices: Choices, threads: int | None) -> Iterable[pl.DataFrame]:
    """Another tool's table gives us its lineages, and we find the proteins and their regions ourselves."""
    batches = (_with_bases(batch, table) for batch in table.rows.batches())
    opened = Opened(Arrival(table.name, "", batches), table.run)
    return annotated(opened, None, choices, threads, None, False, _what_ranking_reads)


def _what_ranking_reads(rows: pl.DataFrame, is_first: bool) -> pl.DataFrame:
    return rows.select(name for name in READ if name in rows)


def _with_bases(rows: pl.DataFrame, table: Table) -> pl.DataFrame:
    if "sequence" not in rows:
        raise InputError(f"{table.name} has no column named sequence. Give a table with the reads.")
    ids = filled(rows, ["sequence_id"])["sequence_id"].cast(pl.String).fill_null("")
    return rows.with_columns(ids, clean_sequences(rows["sequence"], table.name))
