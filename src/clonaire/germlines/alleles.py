"""Making one Allele of a named sequence: its locus, its landmarks, or the reason that it is of no use."""

from collections.abc import Sequence
from dataclasses import replace

from clonaire.formats.germlines import Entry
from clonaire.germlines.guide import Guide
from clonaire.germlines.motifs import CYS, match_j
from clonaire.germlines.numbering import BOUNDARIES, Numbered, borrow, number
from clonaire.germlines.reference import (
    MAX_D_LENGTH,
    MAX_J_BEFORE_ANCHOR,
    MAX_J_FROM_ANCHOR,
    MAX_V_BEFORE_ANCHOR,
    MAX_V_FROM_ANCHOR,
    Allele,
    Segment,
)
from clonaire.kernels.align import Scoring, align
from clonaire.kernels.alphabet import encode
from clonaire.nomenclature.loci import LOCI, T_CELL_LOCI, TABLE, in_words
from clonaire.nomenclature.names import gene_of

C_LENGTH = 300  # More than a read reaches, and enough to tell the subclasses apart.
_LENGTHS = {"V": (90, 2000), "D": (5, MAX_D_LENGTH), "J": (20, 200), "C": (15, 100_000)}
# Random sequence stays below these. Those of V and J are in nats.
_MIN_V_SCORE, _MIN_J_SCORE, _MIN_C_SCORE = 20.0, 7.0, 40
_MIN_NAMED_J_SCORE = 2.0  # Its name vouches for it.
_J_ANCHORS = ("TGG", "TTT", "TTC")
_C_SCORING = Scoring(match=2, mismatch=3, gap_open=8, gap_extend=2, start_bonus=0)


class UnusableError(Exception):
    """Why an allele is left out, as a phrase that follows its name."""


def plain_allele(entry: Entry, segment: Segment) -> Allele:
    """An allele without gaps or landmarks. Its locus is empty if neither its file nor its name tells."""
    sequence = entry.gapped.replace(".", "")
    shortest, longest = _LENGTHS[segment]
    if not shortest <= len(sequence) <= longest:
        raise UnusableError(f"has {len(sequence)} bases, where a {segment} needs {shortest} to {longest}")
    if strange := set(sequence) - set("ACGTRYKMBVDHSWN"):
        raise UnusableError(f"holds {min(strange)!r}, which is no base")
    allele = Allele(entry.name, segment, entry.locus or "", gene_of(entry.name), sequence)
    return replace(allele, functionality=entry.functionality, rare=entry.rare)


def recognise_v(allele: Allele, guide: Guide) -> tuple[str, Numbered]:
    """The locus and the numbering."""
    loci = [allele.locus] if allele.locus else LOCI
    numbered = {locus: number(allele.sequence, guide.v[locus]) for locus in loci}
    locus = max(loci, key=lambda locus: numbered[locus].score)
    if numbered[locus].score < _MIN_V_SCORE or len(numbered[locus].sequence) < _LENGTHS["V"][0]:
        raise UnusableError(f"does not look like {allele.locus or 'a '}V on the forward strand")
    return locus, numbered[locus]


def finish_v(
    allele: Allele, given: str, numbered: Numbered, relatives: Sequence[Numbered], guide: Guide
) -> tuple[Allele, Numbered]:
    """The allele with its gaps and landmarks, and the numbering of its completed sequence."""
    own, start, end = numbered.sequence, "", ""
    if numbered.lacks_start or numbered.lacks_anchor:
        start, end = borrow(numbered, [*relatives, *guide.whole_v[allele.locus]])
        numbered = number(start + own + end, guide.v[allele.locus])
        start = start[len(start + own + end) - len(numbered.sequence) :]
    if numbered.lacks_anchor or numbered.sequence != start + own + end:
        raise UnusableError("is partial, and unlike every whole allele")
    anchor = numbered.position(CYS)
    _check_ends(numbered.sequence, anchor, "Cys", MAX_V_BEFORE_ANCHOR, MAX_V_FROM_ANCHOR)
    gapped = numbered.gapped()
    offsets = _offsets(gapped)
    first, last = offsets[len(start)], offsets[len(start) + len(own) - 1]
    gapped, regions = "." * first + gapped[first : last + 1], tuple(map(numbered.position, BOUNDARIES))
    if _is_imgt_gapped(given, gapped, min(anchor - len(start), len(own) - 1)):
        gapped = given.rstrip(".")
        if not start + end:
            regions = tuple(len(gapped[:column].replace(".", "")) for column in BOUNDARIES)
    finished = replace(
        allele, gapped=gapped, anchor=anchor, regions=regions, borrowed_start=start, borrowed_end=end
    )
    return finished, numbered


def finish_j(allele: Allele, loci: Sequence[str], guide: Guide) -> Allele:
    """The allele with its anchor, and with the likeliest of these loci if it has none."""
    loci = [allele.locus] if allele.locus else loci
    (score, anchor), locus = max((match_j(allele.sequence, guide.j[locus]), locus) for locus in loci)
    is_worn = score < _MIN_J_SCORE and not allele.sequence.startswith(_J_ANCHORS, anchor)
    if is_worn and allele.locus in T_CELL_LOCI:  # Some that have lost the whole motif are still joined.
        anchor = max(len(allele.sequence) - TABLE[locus].j_from_anchor, 0)
    elif score < (_MIN_NAMED_J_SCORE if allele.locus else _MIN_J_SCORE):
        # A pseudogene may have lost the rest of the motif, and still have its Trp or Phe in the usual place.
        anchor = len(allele.sequence) - TABLE[locus].j_from_anchor
        if not allele.locus or anchor < 0 or not allele.sequence.startswith(_J_ANCHORS, anchor):
            raise UnusableError(f"does not look like {allele.locus or 'a '}J on the forward strand")
    _check_ends(allele.sequence, anchor, "Trp or Phe", MAX_J_BEFORE_ANCHOR, MAX_J_FROM_ANCHOR)
    return replace(allele, locus=locus, anchor=anchor)


def finish_c(allele: Allele, guide: Guide) -> Allele:
    sequence, locus = allele.sequence[:C_LENGTH], allele.locus
    if not locus:
        codes = encode(sequence)
        score, locus = max(
            (align(encode(known.sequence), codes, _C_SCORING)[0], known.locus) for known in guide.c
        )
        if score < _MIN_C_SCORE:
            raise UnusableError(f"is like no constant region that we know; start its name with {in_words()}")
    return replace(allele, locus=locus, gapped=sequence)


def _check_ends(sequence: str, anchor: int, residue: str, most_before: int, most_from: int) -> None:
    if anchor > most_before:
        raise UnusableError(f"has {anchor} bases before its {residue}; at most {most_before} fit")
    if len(sequence) - anchor > most_from:
        raise UnusableError(
            f"has {len(sequence) - anchor} bases from its {residue} on; at most {most_from} fit"
        )


def _is_imgt_gapped(given: str, ours: str, landmark: int) -> bool:
    """Gaps that came with an allele stand if they put its Cys, or else its last base, where ours do."""
    same_bases = given.replace(".", "") == ours.replace(".", "")
    same_start = given.startswith(".") == ours.startswith(".")
    return (
        "." in given and same_bases and same_start and _offsets(given)[landmark] == _offsets(ours)[landmark]
    )


def _offsets(gapped: str) -> list[int]:
    return [column for column, letter in enumerate(gapped) if letter != "."]
