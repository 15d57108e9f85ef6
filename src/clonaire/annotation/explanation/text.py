"""An explanation as plain text of a given width."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

import polars as pl

from clonaire.annotation.explanation.reasons import TELLING, Explanation
from clonaire.annotation.incomplete import INCOMPLETE

_NARROWEST = 40
_MARGIN = 10
_MOST_ALLELES, _MOST_SITES = 5, 12  # In a table of sites.
_FAILURES = {
    "empty sequence": "It has no bases.",
    "too long": "It is longer than any read that we align.",
    "no V gene": "No V gene fits either strand. It may be no receptor, too short, or of another species.",
    "no J gene": "No J gene fits after its V, so it has no junction. It may end too early.",
    **dict.fromkeys(INCOMPLETE, "Its rearrangement stopped half way, so it has no junction."),
    "no V anchor": "Its V ends well before the conserved Cys, so it has no junction.",
    "no J anchor": "It ends before the conserved Trp or Phe of its J, so it has no junction.",
}
_FAULTS = {"stop_codon": "stop codon", "v_frameshift": "frameshift in V", "j_frameshift": "frameshift in J"}
_ALIGNMENT_KEY = "In the germline, . is the read's base and N is untemplated; - is a gap, marked ins or del."
_BITS_KEY = (
    "Bits are evidence for the call against another allele: each doubles the odds, and a minus favours the "
    "other. An allele has - at a site that it does not cover. "
)
_DEFAULT_KEY = (
    "A prior is the share of this sample that the allele is expected in. Other bits are mostly trimming."
)
_IGSCUEAL_KEY = "This model has no priors. Other bits come from breakpoints and the tree's inner branches."


def as_text(explanation: Explanation, width: int = 100) -> str:
    width = max(width, _NARROWEST)
    blocks = [_wrap(_summary(explanation), width)]
    if explanation.alignment.height:
        blocks += [*_alignment(explanation.alignment, width), _wrap([_ALIGNMENT_KEY], width)]
        for segment in explanation.candidates["segment"].unique(maintain_order=True):
            blocks += _segment(explanation, segment, width)
        key = _BITS_KEY + (_DEFAULT_KEY if explanation.candidates["prior"].count() else _IGSCUEAL_KEY)
        blocks += [_placements(explanation.placements, width), _wrap([key], width)]
    return "\n\n".join("\n".join(line.rstrip() for line in block) for block in blocks if block)


def _printable(text: str) -> str:
    """Control characters are spelled out, so that no id or name can steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _wrap(lines: Sequence[str], width: int) -> list[str]:
    wrapper = textwrap.TextWrapper(width, subsequent_indent="  ", break_on_hyphens=False)
    return [part for line in lines for part in wrapper.wrap(_printable(line))]


def _summary(explanation: Explanation) -> list[str]:
    row = explanation.row
    lines = [f"Read {row['sequence_id']}: {len(row['sequence'] or ''):,} bases"]
    if row["v_call"]:
        lines[0] += f", {row['locus']}{_status(row)}{', shown reverse-complemented' * row['rev_comp']}"
    for segment in "vdjc":
        if call := row[f"{segment}_call"]:
            probability, identity = row.get(f"{segment}_probability"), row[f"{segment}_identity"]
            facts = [
                call.replace(",", " or "),
                "inverted" if segment == "d" and row["d_inverted"] else "",
                "" if probability is None else f"probability {probability:.4f}",
                "" if identity is None else f"identity {identity:.2%}",
            ]
            lines.append(f"{segment.upper()}: {', '.join(filter(None, facts))}")
    if row["junction_aa"]:
        lines.append(f"Junction: {row['junction_aa']}")
    if failure := row["failure"]:
        lines.append(f"Failure: {failure}. {_FAILURES.get(failure, '')}")
    return [*lines, *explanation.notes]


def _status(row: Mapping[str, Any]) -> str:
    if row["productive"] is None:
        return ""
    faults = ["out of frame"] * (not row["vj_in_frame"]) + [text for key, text in _FAULTS.items() if row[key]]
    return ", productive" if row["productive"] else f", not productive ({', '.join(faults)})"


def _alignment(alignment: pl.DataFrame, width: int) -> Iterator[list[str]]:
    read, germline = pl.col("read"), pl.col("germline")
    alignment = alignment.with_columns(
        germline=pl.when(read == germline, read != "N").then(pl.lit(".")).otherwise(germline),
        gap=pl.when(read == "-").then(pl.lit("del")).when(germline == "-").then(pl.lit("ins")),
    )
    for part in alignment.iter_slices((width - _MARGIN) // 10 * 10):
        lines = {
            "region": _spans(part["region"]),
            "segment": _spans(part["segment"]),
            f"read {next(iter(part['position'].drop_nulls()), ''):>4}": "".join(part["read"]),
            "germline": "".join(part["germline"]),
            "": "".join(
                f"{gap or ''}{'^' * size if gap else ''}".ljust(size)[:size]
                for gap, size in _runs(part["gap"])
            ),
        }
        yield [f"{title:<{_MARGIN}}{line}" for title, line in lines.items() if line.strip()]


def _runs(labels: pl.Series) -> list[tuple[str | None, int]]:
    return [(label, len(list(run))) for label, run in groupby(labels)]


def _spans(labels: pl.Series) -> str:
    """Such as `|FWR1-----|CDR1---`. A name gives up its bar, and then its end, to fit a short span."""
    return "".join(
        f"{'|' * (size > len(label))}{label}".ljust(size, "-")[:size] if label else " " * size
        for label, size in _runs(labels)
    )


def _segment(explanation: Explanation, segment: str, width: int) -> Iterator[list[str]]:
    candidates = explanation.candidates.filter(segment=segment)
    rows = [[f"{segment} allele", "probability", "prior", "prior bits", "site bits", "other bits", "in all"]]
    for place, line in enumerate(candidates.iter_rows(named=True)):
        bits = (line[name] if place else None for name in ("prior_bits", "site_bits", "other_bits", "bits"))
        probability = "<0.01" if line["probability"] is None else f"{line['probability']:.3f}"
        prior = "" if line["prior"] is None else f"{line['prior']:.2g}"
        rows.append([line["allele"], probability, prior, *map(_signed, bits)])
    yield from _table(rows, 1, width)
    sites = explanation.sites.filter(segment=segment)
    if sites.height:
        yield from _sites(sites, candidates["allele"].to_list(), width)
    elif candidates.height > 1 and candidates["site_bits"].count():
        yield _wrap([f"No base of the read tells these {segment} alleles apart."], width)


def _sites(sites: pl.DataFrame, alleles: list[str], width: int) -> Iterator[list[str]]:
    shown = alleles[:_MOST_ALLELES]
    each = sites.filter(pl.col("allele").is_in(shown)).iter_slices(len(shown))
    telling = [site for site in each if site["base"].n_unique() > 1 or _strength(site) >= TELLING]
    least = sorted(range(len(telling)), key=lambda at: -_strength(telling[at]))[_MOST_SITES:]
    rows = [["IMGT codon", "base", "read", *shown]]
    for site in (site for at, site in enumerate(telling) if at not in least):
        _, position, codon, base, read, *_ = site.row(0)
        cells = [f"{letter or '-'} {_signed(bits):>5}" for letter, bits in site["base", "bits"].rows()]
        rows.append([codon or "", str(base or ""), f"{position or ''} {read}", cells[0][0], *cells[1:]])
    yield from _table(rows, 3, width)
    if least or shown != alleles:
        counts = f"{len(rows) - 1} of {len(telling)} sites, for {len(shown)} of {len(alleles)} alleles"
        yield _wrap([f"These are the strongest {counts}."], width)


def _strength(site: pl.DataFrame) -> float:
    return float(max(site["bits"].abs()))


def _placements(placements: pl.DataFrame, width: int) -> list[str]:
    lines = [
        f"{segment} placement: " + ", ".join(f"{label} {support:.3f}" for _, label, support in own.rows())
        for (segment,), own in placements.group_by("segment", maintain_order=True)
    ]
    return _wrap(lines, width)


def _signed(bits: float | None) -> str:
    return "" if bits is None else f"{bits:+z.1f}"


def _table(rows: list[list[str]], fixed: int, width: int) -> Iterator[list[str]]:
    """Columns that do not fit go on in another block, after the `fixed` first ones. Empty ones go."""
    parts: list[list[str]] = []
    start = [""] * len(rows)
    for number, column in enumerate(zip(*rows, strict=True)):
        if not any(column[1:]):
            continue
        cells = list(map(_printable, column))
        size = max(map(len, cells))
        cells = [f"{cell:{'>' if number else '<'}{size}}  " for cell in cells]
        if number >= fixed and (not parts or len(parts[-1][0]) + size > width):
            parts.append(start.copy())
        lines = start if number < fixed else parts[-1]
        lines[:] = map(str.__add__, lines, cells)
    yield from parts
