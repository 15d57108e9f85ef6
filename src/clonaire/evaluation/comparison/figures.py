"""Named figures, the form in which every comparison is given."""

from typing import TypeAlias

# Counts are integers. A share of nothing is None.
Figures: TypeAlias = dict[str, float | None]


def percent(part: float, whole: float) -> float | None:
    return round(100 * part / whole, 3) if whole else None
