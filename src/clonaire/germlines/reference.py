"""A set of germline alleles, with the landmarks that annotation needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from clonaire.kernels.alphabet import N, encode
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.nomenclature.names import is_stand_in
from clonaire.phylo.gtr import Gtr
from clonaire.phylo.likelihood import Partials, partials
from clonaire.phylo.tree import Tree

Segment: TypeAlias = Literal["V", "D", "J", "C"]
SEGMENTS: tuple[Segment, ...] = ("V", "D", "J", "C")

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
    functionality: str = ""  # IMGT's label: F, ORF or P. It is empty where no source gives one.
    rare: bool = False  # Seldom or never seen in a repertoire, so it is called only on clear evidence.

    @property
    def is_pseudogene(self) -> bool:
        """IMGT's ORFs count too: their frame is whole, but a signal or a conserved residue is not."""
        return self.functionality in ("ORF", "P")

    @property
    def sequence(self) -> str:
        return self.gapped.replace(".", "")

    @property
    def completed(self) -> str:
        return self.borrowed_start + self.sequence + self.borrowed_end

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)

    @property
    def call(self) -> str:
        """What a call column holds. Other programs take a list for a tie, so stand-in labels are left out."""
        return ",".join([self.name, *(alias for alias in self.aliases if not is_stand_in(alias))])


@dataclass(frozen=True, eq=False)
class GermlineTree:
    """The V or the J alleles of one locus. Tip i is alleles[i], in the order of the reference."""

    tree: Tree
    model: Gtr
    alleles: tuple[Allele, ...]
    columns: tuple[Ints, ...]  # For each allele, the alignment column of every base of `completed`.

    def partials(self) -> Partials:
        """The likelihood vectors of every branch, and through them the ancestral states."""
        return partials(self.tree, self.model, lay_out(self.alleles, self.columns))


def lay_out(alleles: Sequence[Allele], columns: Sequence[Ints]) -> Bytes:
    """Base codes as [allele, column]. Gaps are N, and so are borrowed bases, which are no evidence."""
    alignment = np.full((len(alleles), max(int(row[-1]) for row in columns) + 1), N, np.uint8)
    for row, allele, places in zip(alignment, alleles, columns, strict=True):
        row[places[len(allele.borrowed_start) :][: len(allele.sequence)]] = encode(allele.sequence)
    return alignment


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
    # By locus, and "V" or "J".
    trees: Mapping[tuple[str, str], GermlineTree] = field(default_factory=dict, compare=False, repr=False)
    species: str = ""  # The Latin name, which the sets of several strains share.
    # Whether the species diversifies V by copying stretches of other V genes, which looks like a chimera.
    gene_conversion: bool = False

    def alleles(self, segment: Segment, locus: str | None = None) -> tuple[Allele, ...]:
        every = {"V": self.v, "D": self.d, "J": self.j, "C": self.c}[segment]
        return tuple(allele for allele in every if locus in (None, allele.locus))

    @cached_property
    def by_name(self) -> dict[str, Allele]:
        """Every allele, under each of its names."""
        return {name: allele for allele in self.v + self.d + self.j + self.c for name in allele.names}
