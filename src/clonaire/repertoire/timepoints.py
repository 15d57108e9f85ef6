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
_START = re.compile(r"baseline|bl|pre(?:[ _-]?(?:vax|vacc\w*|treat\w*|dose|immun\w*|infect\w*|bleed))?")
_SINCE = re.compile(r"[ _](?:post|after)[ _-]?[a-z]*$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def in_time_order(labels: Sequence[str]) -> list[str] | None:
    """None unless the labels themselves tell: ISO dates, or numbers with units of time or one common word."""
    if all(_DATE.fullmatch(label) for label in labels):
        return sorted(labels)
    starts = [label for label in labels if _START.fullmatch(label.lower())]
    others = [label for label in labels if label not in starts]
    times = _times(others)
    if times is None or len(starts) > 1:
        return None
    # A baseline is at time 0, and comes before a sample of that day.
    timed = [
        *((0.0, False, label) for label in starts),
        *zip(times, [True] * len(times), others, strict=True),
    ]
    return [label for *_, label in sorted(timed)]


def times_in_names(samples: Sequence[str]) -> list[str] | None:
    """The time point that each sample's name ends in, such as `+7d`, if all do and the rest is alike."""
    words = [re.split(r"[_ ](?!\d)|(?<=\d)_", name) for name in samples]
    labels = [own[-1] for own in words]
    units = [_TIME.fullmatch(label.lower()) for label in labels if not _START.fullmatch(label.lower())]
    # Alone, D1 and D2 may be donors, and M1 and M2 mice.
    is_time = all(unit and unit[1] + unit[3] in _DAYS and len(unit[1]) != 1 for unit in units)
    is_alike = len({tuple(own[:-1]) for own in words}) == 1
    return labels if is_time and is_alike and in_time_order(labels) else None


def _times(labels: Sequence[str]) -> list[float] | None:
    texts = [label.lower() for label in labels]
    if len({since and since[0] for since in map(_SINCE.search, texts)}) == 1:
        texts = [_SINCE.sub("", text) for text in texts]
    if all(re.search("[a-z]-", text) for text in texts):  # Hyphens, or minus signs?
        return None
    matches = [match for text in texts if (match := _TIME.fullmatch(text))]
    words, numbers = [match[1] + match[3] for match in matches], [float(match[2]) for match in matches]
    kinds = {word for word, number in zip(words, numbers, strict=True) if word or number}
    if len(matches) < len(labels) or not (len(kinds) == 1 or kinds <= _DAYS.keys()):
        return None
    return [number * _DAYS.get(word, 1) for word, number in zip(words, numbers, strict=True)]
