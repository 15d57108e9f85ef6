"""A Reference from named sequences."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product

import numpy as np

from clonaire.errors import InputError
from clonaire.formats.germlines import FUNCTIONALITIES, Entry
from clonaire.germlines.alleles import UnusableError, finish_c, finish_j, finish_v, plain_allele, recognise_v
from clonaire.germlines.guide import Guide
from clonaire.germlines.numbering import Numbered
from clonaire.germlines.reference import SEGMENTS, Allele, Reference, Remark, Segment
from clonaire.germlines.stored_trees import StoredTrees, tree_to_json
from clonaire.germlines.trees import germline_tree
from clonaire.kernels.arrays import Ints
from clonaire.nomenclature.loci import ANTIBODY_HEAVY, HEAVY, LOCI, TABLE, in_words
from clonaire.nomenclature.names import locus_of, obscurity, safe_name, segment_of

MAX_ALLELES = 5000  # Of one segment. The time for a tree grows faster than their number.
_WITH_TREES: tuple[Segment, ...] = ("V", "J")


def build_reference(
    name: str, source: str, entries: Mapping[Segment, Sequence[Entry]], guide: Guide
) -> Reference:
    """Alleles of no use are left out with a remark. V and J are needed, and no segment may end up empty."""
    for given in entries.values():
        if len(given) > MAX_ALLELES:
            raise InputError(
                f"{given[MAX_ALLELES].file}: {given[MAX_ALLELES].name} is past the {MAX_ALLELES} sequences "
                "that one segment may have. Give the germline alleles of one species, not reads."
            )
    build = _Build(entries, guide)
    v = build.v()
    j = build.j(sorted({allele.locus for allele in v}))
    v, j = build.paired(v, j), build.paired(j, v)
    d, c = build.d({allele.locus for allele in j}), build.c()
    reference = Reference(name, _merged(v), _merged(d), _merged(j), _merged(c), source, build.remarks())
    trees = []
    for locus, segment in product(LOCI, _WITH_TREES):
        if alleles := reference.alleles(segment, locus):
            trees.append(tree_to_json(germline_tree(alleles, [build.places(allele) for allele in alleles])))
    # Through the stored form, so that results do not depend on whether the reference was saved first.
    return replace(reference, trees=StoredTrees(trees, reference.by_name))


class _Build:
    """The steps of one build, which share a list of remarks."""

    def __init__(self, entries: Mapping[Segment, Sequence[Entry]], guide: Guide) -> None:
        self._guide, self._given = guide, entries
        self._remarks: list[tuple[Segment, Remark]] = []
        self._entries: dict[str, Entry] = {}
        self._plain = {segment: list(self._plain_alleles(segment)) for segment in SEGMENTS}
        self._numbering: dict[str, Numbered] = {}

    def v(self) -> list[Allele]:
        recognised, whole, alleles = [], defaultdict(list), []
        for allele in self._plain["V"]:
            with self._trying(allele.name, "V"):
                locus, numbered = recognise_v(allele, self._guide)
                recognised.append((replace(allele, locus=locus), numbered))
                if leader := len(allele.sequence) - len(numbered.sequence):
                    self._remark(allele.name, "V", f"lost the {leader} bases before its first codon")
                if not (numbered.lacks_start or numbered.lacks_anchor or allele.rare):
                    whole[locus].append(numbered)
        for allele, numbered in recognised:
            with self._trying(allele.name, "V"):
                given = self._entries[allele.name].gapped
                finished, numbering = finish_v(allele, given, numbered, whole[allele.locus], self._guide)
                alleles.append(finished)
                self._numbering[allele.name] = numbering
        return self._some("V", alleles)

    def d(self, loci: Collection[str]) -> list[Allele]:
        """A D is too short to recognise. Unless its name tells, it is of the first of these loci with Ds."""
        usual = next((name for name in (ANTIBODY_HEAVY, *HEAVY) if name in loci), ANTIBODY_HEAVY)
        return self._some("D", [d if d.locus in HEAVY else replace(d, locus=usual) for d in self._plain["D"]])

    def j(self, loci: Sequence[str]) -> list[Allele]:
        alleles = []
        for allele in self._plain["J"]:
            with self._trying(allele.name, "J"):
                alleles.append(finish_j(allele, loci, self._guide))
        return self._some("J", alleles)

    def c(self) -> list[Allele]:
        alleles = []
        for allele in self._plain["C"]:
            with self._trying(allele.name, "C"):
                alleles.append(finish_c(allele, self._guide))
        return self._some("C", alleles)

    def paired(self, alleles: list[Allele], partners: list[Allele]) -> list[Allele]:
        """The V alleles whose locus has a J, or the other way round."""
        loci = {locus for partner in partners for locus in TABLE[partner.locus].joins}
        segment = alleles[0].segment
        for allele in alleles:
            if allele.locus not in loci:
                reason = f"has no {allele.locus}{partners[0].segment} to join"
                self._remark(allele.name, segment, reason, used=False)
        return self._some(segment, [allele for allele in alleles if allele.locus in loci])

    def places(self, allele: Allele) -> Ints:
        """Where each base belongs: a V by IMGT's numbering, a J by its distance from the anchor."""
        if allele.segment == "V":
            return self._numbering[allele.name].columns
        return np.arange(len(allele.sequence)) - allele.anchor

    def remarks(self) -> tuple[Remark, ...]:
        """A file given for several segments has each allele refused by all but one; that is no news."""
        taken = {allele.name: segment for segment, alleles in self._plain.items() for allele in alleles}
        return tuple(
            sorted(
                {remark for segment, remark in self._remarks if taken.get(remark.allele, segment) == segment}
            )
        )

    def _plain_alleles(self, segment: Segment) -> Iterator[Allele]:
        # In name order, so that the order of a file changes nothing.
        for given in sorted(self._given.get(segment, ()), key=lambda entry: entry.name):
            entry = given._replace(name=safe_name(given.name), locus=given.locus or locus_of(given.name))
            with self._trying(entry.name, segment):
                _check_kind(entry, segment)
                allele = plain_allele(entry, segment)
                if self._is_new(entry, segment):
                    if entry.name != given.name:
                        self._remark(entry.name, segment, f"is the new name of {given.name}")
                    yield allele

    def _is_new(self, entry: Entry, segment: Segment) -> bool:
        if not (earlier := self._entries.get(entry.name)):
            self._entries[entry.name] = entry._replace(segment=segment)
            return True
        if earlier.segment != segment or earlier.gapped.replace(".", "") != entry.gapped.replace(".", ""):
            raise InputError(
                f"{entry.file}: {entry.name} is also the name of another sequence, a {earlier.segment} in "
                f"{earlier.file}. Rename or remove one."
            )
        return False

    def _some(self, segment: Segment, alleles: list[Allele]) -> list[Allele]:
        if alleles or segment not in self._given:
            return alleles
        entries = self._given[segment]
        _, remark = next(pair for pair in reversed(self._remarks) if pair[0] == segment and not pair[1].used)
        file = next(entry.file for entry in entries if safe_name(entry.name) == remark.allele)
        raise InputError(
            f"{file} has no usable {segment} allele: {remark.allele} {remark.text}. "
            f"Check that it is the file you meant for --{segment.lower()}."
        )

    @contextmanager
    def _trying(self, name: str, segment: Segment) -> Iterator[None]:
        try:
            yield
        except UnusableError as reason:
            self._remark(name, segment, str(reason), used=False)

    def _remark(self, name: str, segment: Segment, text: str, *, used: bool = True) -> None:
        self._remarks.append((segment, Remark(name, used, text)))


def _check_kind(entry: Entry, segment: Segment) -> None:
    if entry.locus not in (None, *LOCI):
        raise UnusableError(f"is of locus {entry.locus}, not {in_words()}")
    if (told := entry.segment or segment_of(entry.name)) not in (None, segment):
        raise UnusableError(f"is a {told}, not a {segment}")


def _merged(alleles: Sequence[Allele]) -> tuple[Allele, ...]:
    """One allele for each sequence. Constant genes stay apart, since they may differ beyond what we keep."""
    groups = defaultdict(list)
    for allele in sorted(alleles, key=lambda allele: (allele.rare, obscurity(allele.name))):
        groups[allele.locus, allele.sequence, allele.gene if allele.segment == "C" else ""].append(allele)
    return tuple(sorted(map(_as_one, groups.values()), key=lambda allele: (allele.locus, allele.name)))


def _as_one(twins: Sequence[Allele]) -> Allele:
    """No read tells twins apart, so their sequence is as functional and as common as the best of them."""
    labels = {twin.functionality for twin in twins}
    return replace(
        twins[0],
        aliases=tuple(twin.name for twin in twins[1:]),
        functionality=next((label for label in FUNCTIONALITIES if label in labels), ""),
        rare=all(twin.rare for twin in twins),
    )
