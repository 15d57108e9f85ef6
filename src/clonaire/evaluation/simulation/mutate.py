"""Somatic hypermutation along the branches of lineages."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from clonaire.clonality.grouping.likelihood.profiles import mix
from clonaire.evaluation.simulation.history import (
    BASE,
    DELETED,
    MAX_SITES,
    REPEAT_SHIFT,
    SITE_SHIFT,
    History,
    count_mutations,
    fill_naive,
    fill_node,
)
from clonaire.germlines.reference import MAX_V_BEFORE_ANCHOR, Reference
from clonaire.kernels.alphabet import RESIDUES, C
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.model.parameters import CONTEXTS, FWR4_PLACE, JUNCTION_PLACE, V_CODONS, Mutation

_LONGEST_INDEL = 9
_FIRST_INDEL = 27  # The start of codon 10. An indel before it could not be told from a ragged start.
_FAVOURED_IN_JUNCTION, _FAVOURED_ELSEWHERE = 0.08, 0.02  # The shares of all replacements that are favoured.
_SILENT_COST, _REPLACING_COST = 2.3, 3.0  # In nats at a selection of 1, against a favoured replacement.
_STOP = ord("*")
_FLOOR = 1e-4  # Under every weight, so that any model reaches any number of mutations.


class Events(NamedTuple):
    """What happens on the branch above each node, and what decides which mutations survive."""

    steps: Ints
    indels: Ints
    junction_indels: Ints
    selected: Flags  # For each lineage.
    selection: float  # How strongly an antigen favours a few replacements in each selected lineage.


class _Tables(NamedTuple):
    mutability: Floats
    substitution: Floats  # Cumulative.
    v_places: Floats  # For each site of each V allele.
    junction_place: float
    fwr4_place: float


class _Scratch(NamedTuple):
    naive: Bytes
    before: Bytes
    sites: Bytes
    contexts: Ints
    bounds: Floats  # The cumulative mutability of the sites.


def mutate(
    rng: Generator, history: History, reference: Reference, mutation: Mutation, events: Events
) -> History:
    """Give each node its indels, and so many more differences from its naive sequence than its parent.

    Sites may be hit again, or revert; such hits come on top. In a `selected` lineage no mutation survives
    that makes a stop or changes the residue of an anchor.
    """
    indels = events.indels.sum() + events.junction_indels.sum()
    room = 3 * (events.steps.sum() + _LONGEST_INDEL * indels) + _LONGEST_INDEL * indels
    history = history._replace(edits=np.empty(room, np.uint16), edit_offsets=history.edit_offsets.copy())
    naive, before, sites = np.zeros((3, MAX_SITES), np.uint8)
    scratch = _Scratch(naive, before, sites, np.zeros(MAX_SITES, np.int64), np.zeros(MAX_SITES))
    _descend(rng, history, _tables(reference, mutation), events, scratch)
    return history


def _tables(reference: Reference, mutation: Mutation) -> _Tables:
    changes = np.arange(4) != (np.arange(CONTEXTS)[:, None] >> 4 & BASE)
    substitution = np.cumsum((mutation.substitution + _FLOOR) * changes, axis=1)
    v_places = np.zeros((len(reference.v), MAX_V_BEFORE_ANCHOR))
    for places, allele in zip(v_places, reference.v, strict=True):
        columns = [column for column, base in enumerate(allele.gapped) if base != "."]
        borrowed = list(range(len(allele.borrowed_start)))
        codons = np.array([*borrowed, *columns, *[3 * V_CODONS] * len(allele.borrowed_end)]) // 3
        places[: allele.anchor] = mutation.places[np.minimum(codons[: allele.anchor], V_CODONS - 1)]
    junction, fwr4 = mutation.places[[JUNCTION_PLACE, FWR4_PLACE]].tolist()
    return _Tables(mutation.mutability, substitution, v_places, junction, fwr4)


@kernel
def _descend(rng: Generator, history: History, tables: _Tables, events: Events, scratch: _Scratch) -> None:
    steps, lineage = events.steps, -1
    start = end = size = used = 0
    for node in range(steps.size):
        if steps[node] or events.indels[node] or events.junction_indels[node]:
            if lineage != history.lineage[node]:
                lineage = history.lineage[node]
                start, end, size = fill_naive(history, lineage, scratch.naive)
                _weigh(tables, history.recipes[lineage, 0], start, end, size, scratch)
            before, sites = scratch.before[:size], scratch.sites[:size]
            fill_node(history, history.parent[node], scratch.naive, before)
            for at in range(size):
                sites[at] = before[at]
            wanted = count_mutations(scratch.naive, sites) + steps[node]
            for indel in range(events.indels[node] + events.junction_indels[node]):
                earliest = _FIRST_INDEL + start % 3 if indel < events.indels[node] else start + 3
                _add_indel(rng, sites, earliest, start, end)
            lacking = min(wanted, size // 2) - count_mutations(scratch.naive, sites)
            _substitute(rng, tables, scratch, sites, lacking, events, lineage, start, end)
            for at in range(size):
                if sites[at] != before[at]:
                    history.edits[used] = at << SITE_SHIFT | sites[at] ^ before[at]
                    used += 1
        history.edit_offsets[node + 1] = used


@kernel
def _weigh(tables: _Tables, v: int, start: int, end: int, size: int, scratch: _Scratch) -> None:
    naive = scratch.naive
    naive[size] = naive[size + 1] = C  # As in the model, unknown neighbours count as C.
    context, total = C << 6 | C << 4 | naive[0] << 2 | naive[1], 0.0
    for at in range(size):
        context = (context << 2 | naive[at + 2]) & CONTEXTS - 1
        place = (
            tables.v_places[v, at] if at < start else tables.junction_place if at < end else tables.fwr4_place
        )
        total += tables.mutability[context] * place + _FLOOR
        scratch.contexts[at], scratch.bounds[at] = context, total


@kernel
def _substitute(
    rng: Generator,
    tables: _Tables,
    scratch: _Scratch,
    sites: Bytes,
    lacking: int,
    events: Events,
    lineage: int,
    start: int,
    end: int,
) -> None:
    second_hits = lacking  # The limit bounds the number of edits, and is rarely met.
    while lacking > 0:
        at = _pick(rng, scratch.bounds[: sites.size])
        old, expected = sites[at] & BASE, scratch.naive[at]
        if sites[at] & DELETED or (old != expected and not second_hits):
            continue
        new = _pick(rng, tables.substitution[scratch.contexts[at] & ~(BASE << 4) | old << 4])
        codon = at - (at - start) % 3
        residue = _residue(sites, codon)
        sites[at] ^= old ^ new
        if events.selected[lineage]:
            chance = _survival(lineage, codon, residue, _residue(sites, codon), start, end, events.selection)
            if chance == 0 or (chance < 1 and rng.random() > chance):
                sites[at] ^= old ^ new
                continue
        second_hits -= old != expected
        lacking -= (old == expected) - (new == expected)


@kernel
def _survival(
    lineage: int, codon: int, before: int, after: int, start: int, end: int, selection: float
) -> float:
    """The chance that a mutation lasts, against that of one which the lineage's antigen favours.

    A hash picks the favoured ones, so that they are the same on every branch and arise again and again.
    """
    if before == after:
        return math.exp(-_SILENT_COST * selection)
    if codon == start or codon == end - 3 or after == _STOP:
        return 0.0
    share = _FAVOURED_IN_JUNCTION if start < codon < end else _FAVOURED_ELSEWHERE
    is_favoured = mix(np.uint64((lineage * MAX_SITES + codon) << 8 | after)) < share * 2.0**64
    return 1.0 if is_favoured else math.exp(-_REPLACING_COST * selection)


@kernel
def _pick(rng: Generator, bounds: Floats) -> int:
    """An index in proportion to the weights whose running total is given."""
    point = rng.random() * bounds[bounds.size - 1]
    low, count = 0, bounds.size
    while count > 1:
        half = count // 2
        low += half * (bounds[low + half - 1] <= point)
        count -= half
    return low


@kernel
def _residue(sites: Bytes, at: int) -> int:
    if at < 0 or at + 3 > sites.size:
        return 0
    return int(RESIDUES[sites[at] & BASE, sites[at + 1] & BASE, sites[at + 2] & BASE])


@kernel
def _add_indel(rng: Generator, sites: Bytes, earliest: int, start: int, end: int) -> None:
    """Delete or repeat one to three codons between `earliest` and the J anchor, sparing the V anchor."""
    length = 3 + 3 * int(rng.random() ** 2 * 3)
    for _ in range(100):
        first = earliest + 3 * int(rng.random() * ((end - earliest + 2) // 3))
        clash = first + length > end - 3 or first <= start < first + length
        for at in range(first, min(first + length, end)):
            clash |= sites[at] > BASE
        if clash:
            continue
        if rng.random() < 0.5:
            sites[first + length - 1] |= length // 3 << REPEAT_SHIFT
        else:
            for at in range(first, first + length):
                sites[at] |= DELETED
        return
