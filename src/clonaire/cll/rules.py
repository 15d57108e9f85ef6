"""The rules for clonality and for mutational status."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from clonaire.cll.rearrangements import Rearrangement
from clonaire.cll.settings import Settings
from clonaire.formats.flags import CHIMERA

MUTATED, UNMUTATED, NOT_EVALUABLE = "mutated", "unmutated", "not evaluable"
MONOCLONAL, BIALLELIC, BICLONAL = CLONAL = "monoclonal", "biallelic", "biclonal"
OLIGOCLONAL, POLYCLONAL = "oligoclonal", "polyclonal"
NO_CLONE = "no dominant clone"
# The CDR3 of each stereotyped subset.
_SUBSET_2 = re.compile("..[DE]...MDV")
_SUBSET_8_MOTIF, _SUBSET_8_LENGTHS = "YSSSWY", range(18, 21)


class Verdict(NamedTuple):
    status: str
    reason: str


def count_dominant(percents: Sequence[float], least: float, ratio: float) -> int:
    """How many of the largest rearrangements reach the share and stand clear of the rest."""
    reaching, shares = sum(percent >= least for percent in percents), [*percents, 0, 0, 0]
    for count in (2, 1, reaching):
        following = shares[2] if reaching == 1 else shares[count]
        if 0 < count <= reaching and shares[count - 1] > ratio * following:
            return count
    return 0


def clonality(dominant: Sequence[Rearrangement], *, any_reaches: bool, settings: Settings) -> str:
    if len(dominant) == 1:
        return MONOCLONAL
    if len(dominant) == 2:
        if not all(one.is_productive for one in dominant):
            return BIALLELIC
        if sum(one.percent for one in dominant) >= settings.biclonal_percent:
            return BICLONAL
    return OLIGOCLONAL if any_reaches else POLYCLONAL


def side(percent: float, settings: Settings) -> str:
    return UNMUTATED if percent >= settings.unmutated_percent else MUTATED


def own_verdict(one: Rearrangement, settings: Settings) -> Verdict:
    identity = one.identity
    if one.has_flag(CHIMERA):
        return Verdict(
            "suspected chimera",
            "The two ends of V fit different genes, so no identity can be trusted. Repeat the PCR.",
        )
    if not one.is_productive:
        return Verdict(
            "unproductive",
            f"No dominant rearrangement is productive ({', '.join(one.defects)}). "
            "Try other primers or cDNA before calling the status undetermined.",
        )
    if identity.compared < settings.min_v_bases:
        return Verdict(
            "V too short",
            f"Only {identity.compared} bases of V were read, and {settings.min_v_bases} are needed. "
            "Use leader primers; FR2 and FR3 primers give no status.",
        )
    if lost_anchors(one) and not re.match(".G.G", one.row["fwr4_aa"] or ""):
        return Verdict(
            "anchor missing",
            f"The junction lacks {' and '.join(lost_anchors(one))}, and FR4 shows no G-X-G. "
            "A status needs proof of surface IG.",
        )
    status = side(identity.percent, settings)
    return Verdict(
        status,
        f"{identity.percent:.2f}% identity ({identity.matches}/{identity.compared}) to {identity.allele}, "
        f"which is {'below' if status == MUTATED else 'at or above'} {settings.unmutated_percent:g}%.",
    )


def verdict(dominant: Sequence[Rearrangement], settings: Settings) -> Verdict:
    """Only the productive rearrangements decide."""
    if not dominant:
        return Verdict(
            NO_CLONE,
            "No rearrangement stands out. This does not exclude disease: a mutation can defeat a primer.",
        )
    productive = [one for one in dominant if one.is_productive]
    if len(productive) > 2:
        return Verdict(
            "several productive",
            f"{len(productive)} rearrangements are productive, and none is known to be the leukaemic one.",
        )
    verdicts = [own_verdict(one, settings) for one in productive or dominant[:1]]
    if undecided := [one for one in verdicts if one.status not in (MUTATED, UNMUTATED)]:
        return undecided[0]
    if len(verdicts) == 1:
        return verdicts[0]
    both = " and ".join(f"{one.identity.percent:.2f}%" for one in productive)
    if verdicts[0].status == verdicts[1].status:
        return Verdict(verdicts[0].status, f"Two productive rearrangements agree, with {both} identity.")
    return Verdict(
        "discordant",
        f"Two productive rearrangements disagree, with {both} identity. Look for two populations by "
        "immunophenotype. For safety, ERIC advises regarding such a case as unmutated, with close follow-up.",
    )


def lost_anchors(one: Rearrangement) -> list[str]:
    residues = one.row["junction_aa"] or "X"
    return [name for name, seen in (("C104", residues[0]), ("W118", residues[-1])) if seen != name[0]]


def subset(one: Rearrangement, settings: Settings) -> str | None:
    """The stereotyped subset for which it is a candidate. No answer excludes one."""
    cdr3 = (one.row["junction_aa"] or "")[1:-1] if one.is_productive else ""
    if "IGHV3-21" in one.genes("v") and "IGHJ6" in one.genes("j") and _SUBSET_2.fullmatch(cdr3):
        return "#2"
    has_genes = "IGHV4-39" in one.genes("v") and "IGHD6-13" in one.genes("d") and "IGHJ5" in one.genes("j")
    is_alike = len(cdr3) in _SUBSET_8_LENGTHS and _SUBSET_8_MOTIF in cdr3
    if has_genes and is_alike and side(one.identity.percent, settings) == UNMUTATED:
        return "#8"
    return None
