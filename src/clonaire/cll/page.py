"""The printable page of one sample. It is given no other sample, and so can show none."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from itertools import count
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from clonaire import __version__
from clonaire.cll import rules
from clonaire.cll.cases import Case, passes
from clonaire.cll.identity import Column, Identity
from clonaire.cll.notes import SHARED
from clonaire.cll.rearrangements import LISTED
from clonaire.cll.settings import Settings
from clonaire.germlines.reference import Reference

_REGIONS = {1: "FR1", 27: "CDR1", 39: "FR2", 56: "CDR2", 66: "FR3"}  # By their first codon.
_LONGEST_NAME = 50  # Characters, of up to four bytes each.


class Codon(NamedTuple):
    number: int
    region: str
    label: str
    columns: list[Column]


def page_names(sample_ids: Iterable[str]) -> list[str]:
    """Names that any file system takes, and that differ by more than case."""
    names: dict[str, str] = {}
    for sample_id in sample_ids:
        stem = "cll/sample_" + re.sub(r"[^\w.-]+", "_", sample_id)[:_LONGEST_NAME]
        choices = (f"{stem}{f'_{number}' * (number > 1)}.html" for number in count(1))
        name = next(name for name in choices if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def render_page(case: Case, reference: Reference, settings: Settings) -> str:
    return _template().render(
        case=case,
        date=datetime.now(UTC).date(),
        listed=case.ranked[: max(LISTED, len(case.dominant))],
        passed=passes(case, settings) if case.control else None,
        reference=reference,
        settings=settings,
        thresholds={name: value for name, value in asdict(settings).items() if not isinstance(value, str)},
    )


def _codons(identity: Identity) -> list[Codon]:
    """Inserted bases go with the codon before them."""
    codons: list[Codon] = []
    for column in identity.columns:
        if column.imgt is not None and (not codons or codons[-1].number <= column.imgt // 3):
            number = column.imgt // 3 + 1
            region = _REGIONS[max(first for first in _REGIONS if first <= number)]
            is_numbered = not codons or (number % 10 == 0 and not codons[-1].label)
            label = f"{number} {region}" if number in _REGIONS else str(number) * is_numbered
            codons.append(Codon(number, region, label, []))
        codons[-1].columns.append(column)
    return codons


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("clonaire.cll", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"two": "{:.2f}".format, "commas": "{:,}".format, "codons": _codons}
    return environment.get_template(
        "page.html", globals={"version": __version__, "rules": rules, "SHARED": SHARED}
    )
