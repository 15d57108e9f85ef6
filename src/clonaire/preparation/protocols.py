"""How a library is laid out: the presets, and the patterns that say where a UMI is."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

from clonaire.errors import UsageError

Protocol: TypeAlias = Literal[
    "multiplex", "multiplex-umi", "race", "race-umi", "nebnext-umi", "takara-umi", "cll", "long-reads"
]

LONG_READS = "long-reads"  # These reads go through none of the steps that a Library describes.
NOTHING = "none"  # What --umi and --primers are given if the reads have none.
LONGEST_UMI = 32  # It is kept in one word.
_SHORTEST_UMI = _SHORTEST_LINKER = 4
_USUAL_PRIMER = 25
_PRESETS: dict[str, str] = {
    "multiplex": "",
    "multiplex-umi": "R1:N{12}",
    "race": "",
    "race-umi": "R2:N{12}",
    "nebnext-umi": "R2:N{17}",
    "takara-umi": "R2:N{12}X{7}",
    "cll": "",
    LONG_READS: "",
}
_PATTERN = re.compile(r"(?:R([12]):)?(\*?(?:[ACGTRYKMBVDHSWNX](?:\{\d{1,2}\})?)+)")


@dataclass(frozen=True)
class Library:
    patterns: tuple[str, str]  # What R1 and R2 start with, one letter for each base.
    # Cut from the V end and from the J end if no known primer is there. None: the longest one's length.
    primer_lengths: tuple[int, int] | None
    min_reads: int
    min_quality: int

    @property
    def umi_length(self) -> int:
        return "".join(self.patterns).count("N")


def describe_library(
    protocol: Protocol | None = None,
    *,
    umi: str | None = None,
    has_primers: bool = False,
    primer_length: int | str | None = None,
    min_reads: int = 1,
    min_quality: int = 3,
) -> Library:
    """Check the options, and fill in those that are None from the preset."""
    if protocol is not None and protocol not in _PRESETS:
        raise UsageError(f"There is no protocol {protocol!r}. Choose from {', '.join(_PRESETS)}.")
    if primer_length is None and protocol and not protocol.startswith(("multiplex", "cll")):
        primer_length = 0  # In RACE both ends lie outside V and J, where a primer does no harm.
    if primer_length is None and not has_primers:
        primer_length = _USUAL_PRIMER if protocol else 0
    patterns = _parse(_PRESETS.get(protocol or "", "") if umi is None else umi)
    lengths = None if primer_length is None else _parse_lengths(str(primer_length))
    library = Library(patterns, lengths, min_reads, min_quality)
    for flag, value, low, high in (
        *(("--primer-length", length, 0, 200) for length in lengths or ()),
        ("--min-reads", min_reads, 1, 1_000_000),
        ("--min-quality", min_quality, 1, 40),
    ):
        if not low <= value <= high:
            raise UsageError(f"{flag} is {value}. Give a value from {low} to {high:,}.")
    return library


def check_min_reads(library: Library) -> None:
    if library.min_reads > 1 and not library.umi_length:
        raise UsageError("--min-reads counts the reads of a UMI. Say where that is with --umi or --protocol.")


def _parse_lengths(given: str) -> tuple[int, int]:
    found = re.fullmatch(r"(-?\d+)(?:, ?(-?\d+))?", given.strip())
    if not found:
        raise UsageError(f"--primer-length is {given!r}. Give a number, or one for each end: 25 or 23,20.")
    return int(found[1]), int(found[2] or found[1])


def _parse(umi: str) -> tuple[str, str]:
    patterns = ["", ""]
    for part in umi.upper().removeprefix(NOTHING.upper()).replace("U", "T").replace(",", " ").split():
        found = _PATTERN.fullmatch(part)
        if not found or patterns[mate := int(found[1] or 1) - 1]:
            raise UsageError(
                f"--umi {umi!r} is not a pattern. Write N for each base of the UMI, X for a base to skip and "
                "a linker as it is, once for each mate: NNNNNNNNNNNN, or R2:N{12}TCTTGGG."
            )
        patterns[mate] = re.sub(r"(.)\{(\d+)\}", lambda run: run[1] * int(run[2]), found[2])
        if "*" in part and len(re.sub("[*NX]", "", patterns[mate])) < _SHORTEST_LINKER:
            raise UsageError(f"--umi {umi!r} has no linker to show where * ends. Add its bases.")
    length = "".join(patterns).count("N")
    if length and not _SHORTEST_UMI <= length <= LONGEST_UMI:
        raise UsageError(f"--umi {umi!r} has {length} Ns. Give {_SHORTEST_UMI} to {LONGEST_UMI}.")
    return patterns[0], patterns[1]
