"""A laboratory's thresholds, and the TOML file that holds them."""

import tomllib
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source

_MANY = 10**9


def _number(default: float, low: float, high: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """docs/cll.md explains each. The text is only printed."""

    laboratory: str = ""
    primers: str = ""
    sequencing: str = ""
    unmutated_percent: float = _number(98, 80, 100)
    borderline_percent: float = _number(97, 80, 100)
    min_v_bases: int = _number(200, 50, 312)
    large_indel_bases: int = _number(21, 1, 312)
    min_reads: int = _number(10_000, 1, _MANY)
    min_molecules: int = _number(1000, 1, _MANY)
    min_assigned_percent: float = _number(50, 0, 100)
    min_light_reads: int = _number(100, 1, _MANY)
    max_blank_reads: int = _number(1000, 0, _MANY)
    dominant_percent: float = _number(2.5, 0.1, 100)
    shallow_dominant_percent: float = _number(5, 0.1, 100)
    shallow_reads: int = _number(20_000, 0, _MANY)
    dominant_ratio: float = _number(2, 1, 1000)
    biclonal_percent: float = _number(50, 0, 100)
    merge_bases: int = _number(2, 0, 5)
    max_sanger_records: int = _number(200, 0, 1000)

    def least_percent(self, reads: int) -> float:
        """The share that a dominant rearrangement needs at this depth."""
        return self.shallow_dominant_percent if reads < self.shallow_reads else self.dominant_percent


def settings_for(protocol: str | None, path: PathLike | None) -> Settings | None:
    """None unless the run is a work-up."""
    if protocol == "cll":
        return Settings() if path is None else read_settings(path)
    if path is not None:
        raise UsageError("--settings holds the thresholds of the CLL work-up. Add --protocol cll.")
    return None


def read_settings(path: PathLike) -> Settings:
    source = Source(path)
    with source.open() as read:
        try:
            given = tomllib.loads(read(-1).decode("utf-8-sig"))
        except ValueError as error:
            raise InputError(
                f"{source.name} is not TOML in UTF-8 ({error}). "
                'Write lines such as min_reads = 20000 and primers = "leader".'
            ) from error
    if faults := [fault for name, value in given.items() if (fault := _fault(name, value))]:
        raise InputError(f"{source.name}: {' '.join(faults)}")
    settings = Settings(**given)
    if settings.borderline_percent > settings.unmutated_percent:
        raise InputError(
            f"{source.name}: borderline_percent ({settings.borderline_percent}) is above unmutated_percent "
            f"({settings.unmutated_percent}). Lower it; if the two are equal, nothing is borderline."
        )
    return settings


def _fault(name: str, value: object) -> str | None:
    known = {one.name: one for one in fields(Settings)}
    if isinstance(value, dict):
        return f"The file has no sections. Take out the line [{name}]."
    if name not in known:
        close = get_close_matches(name.lower(), known, 1)
        cure = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
        return f"There is no setting {name!r}. {cure}"
    kind = known[name].type
    if kind is str:
        return None if isinstance(value, str) else f"{name} is {value!r}. Give text in quotes."
    low, high = known[name].metadata["range"]
    if type(value) in (kind, int) and low <= value <= high:
        return None
    return f"{name} is {value!r}. Give a {'whole ' * (kind is int)}number from {low} to {high}."
