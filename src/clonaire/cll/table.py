"""`cll.tsv`, and the dominant sequences."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from clonaire.cll.cases import Case, passes
from clonaire.cll.rearrangements import Rearrangement
from clonaire.cll.rules import own_verdict, subset
from clonaire.cll.settings import Settings

_SAMPLE: dict[str, Any] = {
    **dict.fromkeys(("sample_id", "subject_id", "clonality", "status", "reason", "flags"), pl.String),
    **dict.fromkeys(("shared_with", "control"), pl.String),
    "control_passed": pl.Boolean,
    "assay": pl.String,
    **dict.fromkeys(("reads", "assigned_reads", "molecules", "dominant"), pl.Int64),
}
_EACH: dict[str, Any] = {
    **dict.fromkeys(("percent", "sequence_percent"), pl.String),
    **dict.fromkeys(("v_call", "d_call", "j_call"), pl.String),
    "productive": pl.Boolean,
    **dict.fromkeys(("identity", "identity_without_indels"), pl.String),  # To keep both decimals.
    **dict.fromkeys(("matches", "compared"), pl.Int64),
    **dict.fromkeys(("status", "subset", "junction", "junction_aa", "clone_id", "sequence_id"), pl.String),
}
_SCHEMA = {**_SAMPLE, **{f"{name}_{n}": kind for n in (1, 2) for name, kind in _EACH.items()}}


def case_table(cases: Sequence[Case], pages: Sequence[str], settings: Settings) -> pl.DataFrame:
    table = pl.DataFrame([_row(case, settings) for case in cases], _SCHEMA)
    findings = [case.marker.finding if case.marker else None for case in cases]
    return table.with_columns(page=pl.Series(pages), iglv3_21=pl.Series(findings, dtype=pl.String))


def dominant_sequences(cases: Sequence[Case]) -> pl.DataFrame:
    """Named after the sample and the rank, with no space at which a reader of FASTA would cut."""
    rows = [
        ("_".join([*case.sample["sample_id"].split(), str(rank)]), one.row["sequence"])
        for case in cases
        for rank, one in enumerate(case.dominant, 1)
    ]
    return pl.DataFrame(rows, {"sequence_id": pl.String, "sequence": pl.String}, orient="row")


def _row(case: Case, settings: Settings) -> dict[str, Any]:
    row = {
        "sample_id": case.sample["sample_id"],
        "subject_id": case.sample["subject_id"],
        "clonality": case.clonality,
        **case.verdict._asdict(),
        "flags": "; ".join(dict.fromkeys(note.flag for _, note in case.notes)) or None,
        "shared_with": "; ".join(case.shared_with) or None,
        "control": case.control,
        "control_passed": passes(case, settings) if case.control else None,
        "assay": "sanger" if case.is_sanger else "amplicon",
        "reads": case.reads,
        "assigned_reads": case.assigned,
        "molecules": case.molecules,
        "dominant": len(case.dominant),
    }
    for number, one in enumerate(case.dominant[:2], 1):
        row |= {f"{name}_{number}": value for name, value in _cells(one, case, settings).items()}
    return row


def _cells(one: Rearrangement, case: Case, settings: Settings) -> dict[str, Any]:
    return {
        **{name: one.row[name] for name in _EACH if name in one.row},
        "percent": None if case.is_sanger else f"{one.percent:.2f}",
        "sequence_percent": None if case.is_sanger else f"{one.sequence_percent:.2f}",
        "v_call": ",".join([one.identity.allele, *one.comparison.ties]),
        "productive": one.is_productive,
        "identity": f"{one.identity.percent:.2f}",
        "identity_without_indels": f"{one.identity.percent_without_indels:.2f}",
        "matches": one.identity.matches,
        "compared": one.identity.compared,
        "status": own_verdict(one, settings).status,
        "subset": subset(one, settings),
    }
