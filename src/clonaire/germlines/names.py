"""What an allele's name tells, and which of several names people know best."""

import re

_LOCUS = re.compile(r"(?<![A-Za-z])(IG[HKL])", re.IGNORECASE)
_FAMILY = re.compile(r"IG[HKL][VDJ](?:[1-9]\d*|\([IVX]+\))", re.IGNORECASE)
# From the most obscure: OGRDB's temporary labels, orphons, unlocated genes, provisional alleles, duplicates.
_OBSCURE = [re.compile(mark) for mark in (r"[VDJ]0-", r"/OR", r"-NL", r"\*i|\*\d+_", r"\dD", r"-\d+-")]


def gene_of(name: str) -> str:
    return name.partition("*")[0] or name


def family_of(gene: str) -> str | None:
    """IGHV3 for IGHV3-23, or None if the name does not tell."""
    match = _FAMILY.search(gene)
    return match[0] if match else None


def locus_of(name: str) -> str | None:
    match = _LOCUS.search(name)
    return match[1].upper() if match else None


def obscurity(name: str) -> list[bool]:
    """A sorting key that puts the best-known name of a sequence first."""
    return [bool(mark.search(name)) for mark in _OBSCURE]
