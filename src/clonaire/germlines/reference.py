"""A set of germline alleles, with the landmarks that annotation needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

Segment: TypeAlias = Literal["V", "D", "J", "C"]
SEGMENTS: tuple[Segment, ...] = ("V", "D", "J", "C")
LOCI = ("IGH", "IGK", "IGL")

# Alleles must fit these, which every known antibody gene does with room to spare.
MAX_V_BEFORE_ANCHOR = 320
MAX_V_FROM_ANCHOR = 64
MAX_J_BEFORE_ANCHOR = 64
MAX_J_FROM_ANCHOR = 63
MAX_D_LENGTH = 200


@dataclass(frozen=True)
class Allele:
    """One distinct germline sequence. Positions are 0-based and index `completed`."""

    name: str
    segment: Segment
    locus: str
    gene: str
    gapped: str  # Upper case; a V has IMGT's dots, also in place of a missing start.
    aliases: tuple[str, ...] = ()  # Other names of the very same sequence.
    anchor: int = 0  # The first base of the conserved Cys of a V, or of the Trp or Phe of a J.
    regions: tuple[int, ...] = ()  # V only: where CDR1, FWR2, CDR2 and FWR3 start.
    # A partial V borrows what it lacks, from codon 1 up to the end of the anchor, from its closest relative.
    borrowed_start: str = ""
    borrowed_end: str = ""

    @property
    def sequence(self) -> str:
        return self.gapped.replace(".", "")

    @property
    def completed(self) -> str:
        return self.borrowed_start + self.sequence + self.borrowed_end

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


class Remark(NamedTuple):
    """Why a build left an allele out, or what it changed."""

    allele: str
    used: bool
    text: str


@dataclass(frozen=True)
class Reference:
    """The alleles of one species or donor. Within a segment they are sorted by locus, then by name."""

    name: str
    v: tuple[Allele, ...]
    d: tuple[Allele, ...]
    j: tuple[Allele, ...]
    c: tuple[Allele, ...] = ()
    source: str = ""  # Credit and release.
    remarks: tuple[Remark, ...] = ()

    def alleles(self, segment: Segment, locus: str | None = None) -> tuple[Allele, ...]:
        every = {"V": self.v, "D": self.d, "J": self.j, "C": self.c}[segment]
        return tuple(allele for allele in every if locus in (None, allele.locus))

    @cached_property
    def by_name(self) -> dict[str, Allele]:
        """Every allele, under each of its names."""
        return {name: allele for allele in self.v + self.d + self.j + self.c for name in allele.names}
