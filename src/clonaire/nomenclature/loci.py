"""The table of loci. No other module names a locus, or counts on their order."""

from typing import NamedTuple


class Locus(NamedTuple):
    name: str
    most_ds: int  # In one rearrangement.
    hypermutates: bool
    partners: tuple[str, ...]  # The loci that can give the other chain of its receptor.
    joins: tuple[str, ...]  # The loci whose J and C genes its V genes may join.
    j_from_anchor: int  # The usual number of bases from the conserved Trp or Phe to the end of J.
    n_length: float  # The usual number of untemplated bases between two genes.


# The alpha and delta loci lie one inside the other, and share their V genes.
_NESTED = ("TRA", "TRD")
_ROWS = (
    Locus("IGH", 1, hypermutates=True, partners=("IGK", "IGL"), joins=("IGH",), j_from_anchor=34, n_length=7),
    Locus("IGK", 0, hypermutates=True, partners=("IGH",), joins=("IGK",), j_from_anchor=31, n_length=1.5),
    Locus("IGL", 0, hypermutates=True, partners=("IGH",), joins=("IGL",), j_from_anchor=31, n_length=1.5),
    Locus("TRA", 0, hypermutates=False, partners=("TRB",), joins=_NESTED, j_from_anchor=34, n_length=4.5),
    Locus("TRB", 1, hypermutates=False, partners=("TRA",), joins=("TRB",), j_from_anchor=31, n_length=4),
    Locus("TRD", 2, hypermutates=False, partners=("TRG",), joins=_NESTED, j_from_anchor=34, n_length=8),
    Locus("TRG", 0, hypermutates=False, partners=("TRD",), joins=("TRG",), j_from_anchor=31, n_length=5),
)

# Sorted by name, as the alleles of a reference are. Kernels know a locus by its place in LOCI.
TABLE = {locus.name: locus for locus in sorted(_ROWS)}
LOCI = tuple(TABLE)
HAS_D = tuple(locus.most_ds > 0 for locus in TABLE.values())
HYPERMUTATES = tuple(locus.hypermutates for locus in TABLE.values())
# Antibody light chains are joined with hardly any new bases, so their junctions are much alike.
VARIED_JUNCTION = tuple(locus.n_length > 2 for locus in TABLE.values())
# One bit for each locus whose J genes a V may join.
JOINED = tuple(sum(1 << LOCI.index(other) for other in locus.joins) for locus in TABLE.values())

ANTIBODY_LOCI = tuple(name for name, locus in TABLE.items() if locus.hypermutates)
T_CELL_LOCI = tuple(name for name in LOCI if name not in ANTIBODY_LOCI)

# Of a receptor's two chains, the one with a D is varied enough to tell lineages apart. We call it heavy,
# also in T cells, whose beta and delta chains play that part.
HEAVY = tuple(name for name, locus in TABLE.items() if locus.most_ds)
LIGHT = tuple(name for name in LOCI if name not in HEAVY)

# The locus that switches class, and that a CLL work-up reads.
ANTIBODY_HEAVY = next(name for name in HEAVY if TABLE[name].hypermutates)
ANTIBODY_LIGHT = TABLE[ANTIBODY_HEAVY].partners


def any_of(loci: tuple[str, ...] = LOCI) -> str:
    """A regular expression for the name of any of these loci."""
    return f"(?:{'|'.join(loci)})"


def in_words(loci: tuple[str, ...] = LOCI) -> str:
    """The names as a message lists them."""
    return f"{', '.join(loci[:-1])} or {loci[-1]}" if loci[1:] else loci[0]
