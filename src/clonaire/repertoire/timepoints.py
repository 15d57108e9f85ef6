"""The order of time points, which people write as they please."""

import re
from collections.abc import Sequence

_DAYS = {
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 1 / 24),
    **dict.fromkeys(("d", "day", "days", "dpi"), 1),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7),
    **dict.fromkeys(("m", "mo", "month", "months"), 365.25 / 12),
    **dict.fromkeys(("y", "yr", "year", "years"), 365.25),
}
_TIME = re.compile(r"([a-z]*)[ _]*([+-]?\d+(?:\.\d+)?)[ _]*([a-z]*)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def in_time_order(labels: Sequence[str]) -> list[str] | None:
    """None unless the labels themselves tell: ISO dates, or numbers with units of time or one common word."""
    if all(_DATE.fullmatch(label) for label in labels):
        return sorted(labels)
    if all(re.search("[a-z]-", label.lower()) for label in labels):  # Hyphens, or minus signs?
        return None
    matches = [match for label in labels if (match := _TIME.fullmatch(label.lower()))]
    words, numbers = [match[1] + match[3] for match in matches], [float(match[2]) for match in matches]
    kinds = {word for word, number in zip(words, numbers, strict=True) if word or number}
    if len(matches) < len(labels) or not (len(kinds) == 1 or kinds <= _DAYS.keys()):
        return None
    times = [number * _DAYS.get(word, 1) for word, number in zip(words, numbers, strict=True)]
    return [label for _, label in sorted(zip(times, labels, strict=True))]
