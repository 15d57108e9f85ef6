"""What an allele's name tells, and which of several names people know best."""

import re

from clonaire.nomenclature.loci import ANTIBODY_LOCI, T_CELL_LOCI, any_of

# Many words start like a T-cell locus, so there the segment must follow.
_LOCUS = re.compile(
    rf"(?<![A-Z])(?:{any_of(ANTIBODY_LOCI)}|{any_of(T_CELL_LOCI)}(?=[VDJC]|$))", re.IGNORECASE
)
# IGHD with no number is the constant region of IgD.
_SEGMENT = re.compile(rf"(?<![A-Z]){any_of()}(V|J|D(?=[\d(]))", re.IGNORECASE)
_FAMILY = re.compile(rf"{any_of()}[VDJ](?:[1-9]\d*|\([IVX]+\))", re.IGNORECASE)
_NO_NAME = re.compile(r"|N/?A|None|\(.*\)")
_STAND_IN = re.compile(r"[VDJ]0-[A-Z0-9]{4}\*|\*i\d")
# From the most obscure: OGRDB's temporary labels, orphons, unlocated genes, provisional alleles, duplicates.
_OBSCURE = [re.compile(mark) for mark in (r"[VDJ]0-", r"/OR", r"-NL", r"\*i|\*\d+_", r"\dD", r"-\d+-")]
# Nothing in these names says that they are the ones in common use.
_USUAL = {"IGHD4-11", "IGHD5-18"}


def safe_name(name: str) -> str:
    """Commas and colons separate the names in our columns of calls; quotes and spaces upset other readers."""
    name = re.sub(r"""[,:"\s]""", "_", name)
    return "_" + name if means_nothing(name) or means_nothing(gene_of(name)) else name


def means_nothing(cell: str) -> bool:
    """Whether a table's cell says that there is no call, in the words of R, Cell Ranger or IMGT."""
    return bool(_NO_NAME.fullmatch(cell))


def gene_of(name: str) -> str:
    return name.partition("*")[0] or name


def family_of(gene: str) -> str | None:
    """IGHV3 for IGHV3-23, or None if the name does not tell."""
    match = _FAMILY.search(gene)
    return match[0] if match else None


def locus_of(name: str) -> str | None:
    match = _LOCUS.search(name)
    return match[0].upper() if match else None


def segment_of(name: str) -> str | None:
    match = _SEGMENT.search(name)
    return match[1].upper() if match else None


def is_stand_in(name: str) -> bool:
    """Whether this is a label that OGRDB gives to a sequence until IMGT has named it."""
    return bool(_STAND_IN.search(name))


def obscurity(name: str) -> tuple[list[bool], bool, str]:
    """A sorting key that puts the best-known name of a sequence first."""
    return [bool(mark.search(name)) for mark in _OBSCURE], gene_of(name) not in _USUAL, name
