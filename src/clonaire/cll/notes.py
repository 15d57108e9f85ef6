"""What a reviewer must know about a dominant rearrangement. No note names another sample."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clonaire.cll.identity import Alleles
from clonaire.cll.light_chain import GENE, R110, Marker
from clonaire.cll.rearrangements import Rearrangement
from clonaire.cll.rules import MUTATED, UNMUTATED, lost_anchors, own_verdict, side, subset
from clonaire.cll.settings import Settings

SHARED, TRACE, IN_BLANK = SHARING = "shared clone", "trace in another subject", "seen in a blank"
_CHECK_FUNCTION = "It may be unproductive: look for a second rearrangement, or for proof of surface IG."


class Note(NamedTuple):
    flag: str
    text: str


class Sighting(NamedTuple):
    """The same junction in a blank, or in a sample of another subject."""

    sample_id: str
    percent: float
    is_major: bool
    is_blank: bool


def status_notes(one: Rearrangement, alleles: Alleles, settings: Settings) -> Iterator[Note]:
    identity, status = one.identity, own_verdict(one, settings).status
    if name := subset(one, settings):
        yield Note(f"subset {name} candidate", "Check it with ARResT/AssignSubsets or IMGT/V-QUEST.")
    yield from _function_notes(one, alleles, settings)
    if status not in (MUTATED, UNMUTATED):
        return
    if status == MUTATED and identity.percent >= settings.borderline_percent:
        yield Note(
            "borderline",
            f"{identity.percent:.2f}% lies between {settings.borderline_percent:g}% and "
            f"{settings.unmutated_percent:g}%. Read the status with caution.",
        )
    for rival in one.comparison.rivals:
        if (other := side(rival.percent, settings)) != status:
            kind = "a suspected new allele" if alleles.is_new(rival.allele) else "which is also likely"
            yield Note(
                "allele changes status",
                f"Against {rival.allele}, {kind}, identity is {rival.percent:.2f}%: {other}.",
            )
    if (other := side(identity.percent_without_indels, settings)) != status:
        yield Note(
            "indel changes status",
            f"If indels are not counted, identity is {identity.percent_without_indels:.2f}%: {other}.",
        )
    if codons := (identity.columns[0].imgt or 0) // 3:
        yield Note(
            "partial V",
            f"It starts in codon {codons + 1}, as with FR1 primers. The whole V may give another identity.",
        )
    if unclear := sum(column.read not in "ACGT-" for column in identity.columns):
        yield Note("unclear bases", f"{unclear} of the bases in V could not be read, and do not count.")
    if anchors := lost_anchors(one):
        yield Note("anchor changed", f"It lacks {' and '.join(anchors)}, but the G-X-G of FR4 is intact.")
    if 2 * one.sequence_percent <= one.percent:
        yield Note(
            "varied lineage",
            f"Only {one.sequence_percent / one.percent:.0%} of its lineage lies within "
            f"{settings.merge_bases} bases of this sequence, through subclones or poor reads.",
        )


def _function_notes(one: Rearrangement, alleles: Alleles, settings: Settings) -> Iterator[Note]:
    """Reasons to doubt that a rearrangement makes a receptor, though its frame is open."""
    identity = one.identity
    if all(map(alleles.is_pseudogene, (identity.allele, *one.comparison.ties))):
        yield Note("pseudogene", f"IMGT lists {identity.allele} as a pseudogene or an ORF. {_CHECK_FUNCTION}")
    if not one.is_productive:
        return
    if (longest := max(identity.indel_lengths, default=0)) >= settings.large_indel_bases:
        yield Note("large indel", f"V has an insertion or deletion of {longest} bases. {_CHECK_FUNCTION}")
    if any(length % 3 for length in identity.indel_lengths):
        yield Note("frame restored", f"A part of V between two indels is out of frame. {_CHECK_FUNCTION}")


def marker_notes(marker: Marker | None) -> Iterator[Note]:
    if marker and marker.finding == R110:
        yield Note(
            f"{GENE} {R110}",
            f"A productive {GENE} light chain ({marker.percent:.0f}% of the light chains) has arginine at "
            "position 110, which goes with a poor outcome whatever the IGHV status.",
        )


def sharing_notes(sightings: Sequence[Sighting]) -> Iterator[Note]:
    subjects = [one for one in sightings if not one.is_blank]
    if any(one.is_major for one in subjects):
        yield Note(SHARED, "It is also a major clone of another subject. Suspect contamination or a mix-up.")
    elif subjects:
        yield Note(
            TRACE,
            f"It makes up to {max(one.percent for one in subjects):.3g}% of another subject's sample. "
            "Suspect carry-over or index hopping.",
        )
    if len(subjects) < len(sightings):
        yield Note(IN_BLANK, "It is in a blank of this run too. Suspect contamination.")
