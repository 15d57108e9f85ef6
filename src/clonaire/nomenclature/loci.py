"""The table of loci. No other module names a locus, or counts on their order."""

from typing import NamedTuple


class Locus(NamedTuple):
    name: str
    most_ds: int  # In one rearrangement.
    hypermutates: bool
    partners: tuple[str, ...]  # The loci that can give the other chain of its receptor.
    joins: tuple[str, ...]  # The loci whose J and C genes its V genes may join.
    j_from_anchor: int  # The usual number of bases from the conserved Trp or Phe to the end of J.


_ROWS = (
    Locus("IGH", most_ds=1, hypermutates=True, partners=("IGK", "IGL"), joins=("IGH",), j_from_anchor=34),
    Locus("IGK", most_ds=0, hypermutates=True, partners=("IGH",), joins=("IGK",), j_from_anchor=31),
    Locus("IGL", most_ds=0, hypermutates=True, partners=("IGH",), joins=("IGL",), j_from_anchor=31),
)

# Sorted by name, as the alleles of a reference are. Kernels know a locus by its place in LOCI.
TABLE = {locus.name: locus for locus in sorted(_ROWS)}
LOCI = tuple(TABLE)
HAS_D = tuple(locus.most_ds > 0 for locus in TABLE.values())

# Of a receptor's two chains, the one with a D is varied enough to tell lineages apart. We call it heavy.
HEAVY = tuple(name for name, locus in TABLE.items() if locus.most_ds)
LIGHT = tuple(name for name in LOCI if name not in HEAVY)

# The locus that switches class, and that a CLL work-up reads.
ANTIBODY_HEAVY = next(name for name in HEAVY if TABLE[name].hypermutates)


def any_of(loci: tuple[str, ...] = LOCI) -> str:
    """A regular expression for the name of any of these loci."""
    return f"(?:{'|'.join(loci)})"


def in_words(loci: tuple[str, ...] = LOCI) -> str:
    """The names as a message lists them."""
    return f"{', '.join(loci[:-1])} or {loci[-1]}" if loci[1:] else loci[0]
