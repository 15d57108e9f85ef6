"""The V bases of a sample's reads, laid over the alleles that they were aligned to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FOUND
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.jit import Records
from clonaire.model.parameters import TRIMS, Model
from clonaire.nomenclature.loci import LOCI

WIDTH = ANCHOR + 32
SITES = np.arange(WIDTH, dtype=np.int16)
LEAST_READS = 5

_PRIMER = 30  # So many bases at the start of a V alignment may be a primer's.
_LEADER = 50  # A read that starts so far before V was primed outside it.
# A site that recombination trims away more often than this tells nothing of the allele.
_OFTEN_TRIMMED = 0.25
_LEAST_TO_COMPARE = 30


class Pileup(NamedTuple):
    """A row for each read that has a junction and, as a rule, no gap in V. Columns are frame positions."""

    rows: Ints  # Of the frames.
    templates: Ints
    bases: Bytes  # N where a primer or the junction may have put a base.
    distances: Ints  # From the template.
    trimmed: Floats  # For each V allele and site, the share of rearrangements that have lost the base.


def pile_up(frames: Records, rows: Ints, index: Index, model: Model, *, with_gaps: bool = False) -> Pileup:
    """The chosen frames, sorted by template."""
    is_usable = (frames.failure == FOUND) & (with_gaps | (frames.v_gap_end <= frames.v_start + 1))
    rows = rows[is_usable[rows]]
    rows = rows[np.argsort(frames.template[rows], kind="stable")]
    templates, starts = frames.template[rows], frames.v_start[rows]
    has_leader = (frames.origin[rows, starts] >= _LEADER) & (starts <= index.v.start[templates] + 3)
    bases, alleles = frames.bases[rows, :WIDTH], index.v.bases[templates, :WIDTH]
    trimmed = _trimmed_shares(index, model)
    bases[(trimmed > _OFTEN_TRIMMED)[templates]] = N
    first = starts + _PRIMER * ~has_leader
    for template, group in groups(templates):
        start = index.v.start[template]
        unprimed = _unprimed(bases[group, start:], alleles[group.start, start:])
        first[group] -= unprimed * ((starts[group] == start) & ~has_leader[group])
    bases[first.astype(np.int16)[:, None] > SITES] = N
    return Pileup(rows, templates, bases, distances(bases, alleles), trimmed)


def groups(templates: Ints) -> Iterator[tuple[int, slice]]:
    """The rows of each template that has enough reads to tell anything."""
    for template, start, size in np.transpose(np.unique(templates, True, return_counts=True)).tolist():
        if size >= LEAST_READS:
            yield template, slice(start, start + size)


def _unprimed(bases: Bytes, allele: Bytes) -> int:
    """How many of the bases that a primer might cover are shown to be free of one.

    A primer wipes out somatic mutations. So it has ended where the more mutated half of the reads has
    gathered clearly more mismatches than the other half.
    """
    if len(bases) < _LEAST_TO_COMPARE:
        return 0
    differs, half = differing(bases, allele), len(bases) // 2
    head = differs[np.argsort(differs[:, _PRIMER:].sum(axis=1, dtype=np.int16), kind="stable"), :_PRIMER]
    head &= head.mean(axis=0) < 0.15  # A common base is in doubt itself.
    few, many = head[:half].sum(axis=0).cumsum(), head[-half:].sum(axis=0).cumsum()
    is_shown = (many - few > 3 * np.sqrt(many + few)) & (many > 1.7 * few)
    return _PRIMER - 1 - int(is_shown.argmax()) if is_shown.any() else 0


def _trimmed_shares(index: Index, model: Model) -> Floats:
    lost = np.array([np.cumsum(model.loci[name].trims["v3"][::-1])[::-1] for name in LOCI])
    return np.asarray(lost[index.v.locus[:, None], np.clip(index.v.end[:, None] - SITES, 0, TRIMS - 1)])


def differing(first: Bytes, second: Bytes) -> Flags:
    return np.asarray((first != second) & ((first | second) < N))


def distances(first: Bytes, second: Bytes) -> Ints:
    """Along the last axis, over the sites that both know."""
    return np.asarray(differing(first, second).view(np.uint8).sum(axis=-1, dtype=np.int16))


def count_bases(bases: Bytes) -> Ints:
    """Count each base at each site. The result is indexed by [base, site]."""
    return np.array([(bases == base).sum(axis=0, dtype=np.int32) for base in range(N)])
