"""Judging each sample, first alone and then beside the controls and the other subjects."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from clonaire.cll import rules
from clonaire.cll.identity import Alleles
from clonaire.cll.inputs import control_of
from clonaire.cll.light_chain import IS_LIGHT, Marker, find_marker
from clonaire.cll.notes import SHARING, Note, Sighting, marker_notes, sharing_notes, status_notes
from clonaire.cll.rearrangements import Rearrangement, largest
from clonaire.cll.rules import NOT_EVALUABLE, Verdict
from clonaire.cll.settings import Settings

KEY = ("sample_id", "subject_id")  # In a table of several subjects, each may have a sample "baseline".
_CONTROL_CALLS = {"positive": rules.CLONAL, "polyclonal": (rules.POLYCLONAL,)}


@dataclass(frozen=True)
class Case:
    """One sample's findings."""

    sample: Mapping[str, Any]  # Its row of `samples.tsv`.
    is_sanger: bool
    reads: int
    assigned: int  # Reads with a heavy V, a J and a junction.
    molecules: int | None
    ranked: list[Rearrangement]
    dominant: list[Rearrangement]  # The first few of `ranked`, among which productive ones lead.
    clonality: str | None
    verdict: Verdict
    notes: list[tuple[int | None, Note]] = field(default_factory=list)  # With the rank that each is about.
    shared_with: list[str] = field(default_factory=list)
    controls: dict[str, bool] = field(default_factory=dict)  # Whether all of each kind that was run passed.
    marker: Marker | None = None  # What the light chains show, if there are any.

    @property
    def control(self) -> str | None:
        return control_of(self.sample)

    def refused(self, reason: str) -> "Case":
        clonality = None if self.is_sanger else NOT_EVALUABLE
        return replace(self, dominant=[], clonality=clonality, verdict=Verdict(NOT_EVALUABLE, reason))


def judge(sample: Mapping[str, Any], rows: pl.LazyFrame, alleles: Alleles, settings: Settings) -> Case:
    """`rows` are the sample's own."""
    records, counted, reads = rows.select(pl.len(), pl.sum("is_counted"), pl.sum("reads")).collect().row(0)
    reads = max(reads, int(sample["reads"]))  # That also counts the raw reads that gave no row.
    is_sanger = not counted and 0 < records <= settings.max_sanger_records
    marker = find_marker(rows, settings, is_sanger=is_sanger)
    light_reads = rows.filter(IS_LIGHT).select(pl.sum("reads")).collect().item()
    rows = rows.filter("is_assigned")
    assigned, molecules = rows.select(pl.sum("reads", "umi_count")).collect().row(0)
    least = 0 if is_sanger else settings.least_percent(assigned)
    ranked = largest(rows, least, alleles, settings)
    percents = [one.percent for one in ranked]
    count = len(ranked) if is_sanger else rules.count_dominant(percents, least, settings.dominant_ratio)
    dominant = ranked[:count] = sorted(ranked[:count], key=lambda one: not one.is_productive)
    reaching = sum(percent >= least for percent in percents)
    clonality = None if is_sanger else rules.clonality(dominant, any_reaches=reaching > 0, settings=settings)
    verdict = rules.verdict(dominant, settings)
    case = Case(sample, is_sanger, reads, assigned, molecules or None, ranked, dominant, clonality, verdict)
    case = replace(case, marker=marker, notes=[(None, note) for note in marker_notes(marker)])
    if not assigned:
        return case.refused("No sequence has a heavy-chain V gene, a junction and a J gene.")
    if not is_sanger and assigned < settings.min_reads:
        return case.refused(f"Too few assigned reads: {assigned:,}, where {settings.min_reads:,} are needed.")
    if 0 < molecules < settings.min_molecules:
        return case.refused(f"Too few molecules: {molecules:,}, where {settings.min_molecules:,} are needed.")
    notes: list[tuple[int | None, Note]] = [
        (rank, note) for rank, one in enumerate(dominant, 1) for note in status_notes(one, alleles, settings)
    ]
    if not is_sanger and (share := 100 * assigned / (reads - light_reads)) < settings.min_assigned_percent:
        text = f"Only {share:.0f}% of the reads were assigned, so a clone may hide among the others."
        if not dominant:
            return case.refused(text)
        notes.append((None, Note("mostly unassigned", text)))
    if 0 < len(dominant) < reaching:
        text = f"Beside the dominant, {reaching - len(dominant)} more of the rearrangements reach {least:g}%."
        notes.append((None, Note("further clones", text)))
    return replace(case, notes=[*notes, *case.notes])


def passes(control: Case, settings: Settings) -> bool:
    if control.control == "blank":
        return control.assigned <= (0 if control.is_sanger else settings.max_blank_reads)
    if control.is_sanger:
        return control.control != "positive" or control.verdict.status in (rules.MUTATED, rules.UNMUTATED)
    return control.clonality in _CONTROL_CALLS[control.control or ""]


def under_controls(cases: Sequence[Case], settings: Settings) -> list[Case]:
    """A failed control voids the patients of its own assay, amplicon or Sanger."""
    outcomes = [(case, passes(case, settings)) for case in cases if case.control]

    def checked(case: Case) -> Case:
        if case.control:
            return replace(case, verdict=case.verdict._replace(reason=_control_grounds(case, settings)))
        own = [(one.control or "", passed) for one, passed in outcomes if one.is_sanger == case.is_sanger]
        case = replace(case, controls={kind: (kind, False) not in own for kind, _ in own})
        if not (failed := sorted(kind for kind, passed in case.controls.items() if not passed)):
            return case
        refused = case.refused(f"A control of this run failed: {', '.join(failed)}.")
        notes = [entry for entry in case.notes if entry[1].flag in SHARING]
        return replace(refused, notes=notes, marker=None)

    return [checked(case) for case in cases]


def _control_grounds(control: Case, settings: Settings) -> str:
    """A control is judged by what it should have shown, and not as a patient is."""
    if control.control == "blank":
        limit = "none" if control.is_sanger else f"up to {settings.max_blank_reads:,}"
        return f"Assigned reads: {control.assigned:,}, where a blank may have {limit}."
    if passes(control, settings) or control.clonality in (None, NOT_EVALUABLE):
        return control.verdict.reason
    expected = "clonal" if control.control == "positive" else rules.POLYCLONAL
    return f"It is {control.clonality}, and should be {expected}."


def with_sharing(cases: Sequence[Case], rows: pl.LazyFrame, settings: Settings) -> list[Case]:
    """Look for each dominant rearrangement among the assigned `rows` of the other samples."""
    junctions = [one.row["junction"] for case in cases for one in case.dominant]
    totals = rows.group_by(KEY).agg(total=pl.sum("copies"))
    seen = (
        rows.filter(pl.col("junction").is_in(pl.Series(junctions, dtype=pl.String).implode()))
        .group_by(*KEY, "junction")
        .agg(pl.sum("copies"))
        .join(totals, KEY)
        .select("junction", *KEY, percent=100 * pl.col("copies") / pl.col("total"))
        .collect()
        .rows_by_key("junction")
    )
    by_key = {tuple(case.sample[name] for name in KEY): case for case in cases}

    def sightings(case: Case, one: Rearrangement) -> Iterator[Sighting]:
        for name, subject, percent in seen[one.row["junction"]]:
            other = by_key[name, subject]
            # A few stray reads are a large share of a sample that failed.
            is_major = percent >= settings.dominant_percent and other.verdict.status != NOT_EVALUABLE
            if (subject, other.control) != (case.sample["subject_id"], case.control):
                yield Sighting(name, percent, is_major, other.control == "blank")

    def marked(case: Case) -> Case:
        found = [list(sightings(case, one)) for one in case.dominant]
        notes = [(rank, note) for rank, own in enumerate(found, 1) for note in sharing_notes(own)]
        names = sorted({one.sample_id for own in found for one in own})
        return replace(case, notes=[*notes, *case.notes], shared_with=names)

    return [marked(case) for case in cases]
