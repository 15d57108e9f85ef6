"""Telling close relatives apart, by differences that too many of their reads share to be errors.

Nanopore errors are not random. They gather in runs of one base, and often on one strand. So the length of
such a run is no evidence, and a difference must show on both strands.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from clonaire.discovery.long_reads.excerpts import Excerpts
from clonaire.discovery.long_reads.piles import Pile, Template, core_of, pile_reads, spread
from clonaire.discovery.long_reads.polishing import consensus_of
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Flags, Ints

_FEWEST_CARRIERS = 3
_SURPRISE = 11.5  # In nats: a chance of one in a hundred, among the thousand differences that a core allows.
_HOT_SPOT = 2  # Errors may be so much commoner at one place than on average.
_LEAST_SHARE, _SHARE_PER_ERROR = 0.05, 2.5  # A lone difference must be this common to be no systematic error.
_LOCAL = 6  # Errors so close together are not independent.
_CANDIDATES, _TRIES = 24, 3
_WITNESSES = 2000  # The reads of a group that are searched for differences, and that are aligned at once.


class Group(NamedTuple):
    rows: Ints
    template: Template


class _Difference(NamedTuple):
    carries: Flags  # For each read.
    place: int
    noise: float  # The share of reads in which errors alone would make it.
    least_share: float


def separate(rows: Ints, reads: Excerpts, error: float) -> list[Group]:
    """The rearrangements among some similar reads, which have this share of wrong bases."""
    waiting, done = [Group(rows, consensus_of(reads, rows))], []
    while waiting:
        group = waiting.pop()
        if halves := _halve(group, reads, error):
            waiting += halves
        else:
            done.append(group)
    return done


def _halve(group: Group, reads: Excerpts, error: float) -> list[Group]:
    if group.rows.size < _FEWEST_CARRIERS + 2:
        return []
    witnesses = spread(group.rows, _WITNESSES)
    pile, core = pile_reads(group.template, reads, witnesses), core_of(group.template, reads, witnesses)
    for carries in islice(_variants(pile, group.template, core, reads.reversed[witnesses], error), _TRIES):
        # Reads are sorted by their fit to the two consensuses, since an error may hide a variant or feign it.
        ours, theirs = consensus_of(reads, witnesses[carries]), consensus_of(reads, witnesses[~carries])
        is_ours = _misfit(ours, reads, group.rows) < _misfit(theirs, reads, group.rows)
        sides = group.rows[is_ours], group.rows[~is_ours]
        if sides[0].size >= _FEWEST_CARRIERS and sides[1].size:
            return [
                Group(rows, consensus_of(reads, rows, draft))
                for rows, draft in zip(sides, (ours, theirs), strict=True)
            ]
    return []


def _misfit(template: Template, reads: Excerpts, rows: Ints) -> Ints:
    """The errors that each read would have, in the core, if it came from this template."""
    core, errors = slice(*core_of(template, reads, rows)), []
    for part in np.array_split(rows, -(-rows.size // _WITNESSES)):
        pile = pile_reads(template, reads, part)
        errors.append(((pile.states != template.bases) + pile.gaps.clip(0))[:, core].sum(axis=1))
    return np.concatenate(errors)


def _variants(
    pile: Pile, template: Template, core: tuple[int, int], is_reversed: Flags, error: float
) -> Iterator[Flags]:
    """The carriers of each difference that is real, the commonest first."""
    candidates, total = _candidates(pile, template, slice(*core), error), len(is_reversed)
    for carries, place, noise, least_share in candidates:
        count = int(carries.sum())
        if count == total or not _is_on_both_strands(carries, is_reversed):
            continue
        if count >= least_share * total and _surprise(count, total, noise) >= _SURPRISE:
            yield carries
            continue
        # A rare relative shows by two differences that come together far more often than by chance.
        for other in candidates:
            both = int((carries & other.carries).sum())
            is_linked = (
                2 * both > count and both > 2 * count * other.carries.mean() and both >= _FEWEST_CARRIERS
            )
            is_apart = abs(place - other.place) > _LOCAL
            if is_linked and is_apart and _surprise(both, total, noise * other.noise) >= 2 * _SURPRISE:
                yield carries & other.carries
                break


def _candidates(pile: Pile, template: Template, core: slice, error: float) -> list[_Difference]:
    states, gaps, own = pile.states[:, core], pile.gaps[:, core], template.bases[core]
    ahead = np.append(own, [N, N])
    starts_run = (own == ahead[1:-1]) & (own == ahead[2:])  # Gaps are put at the start of a run.
    # A third of the errors are substitutions, each to one of three bases. The rest are short gaps.
    rare, common, least = (
        _HOT_SPOT * error / 9,
        _HOT_SPOT * error / 2,
        _LEAST_SHARE + _SHARE_PER_ERROR * error,
    )
    kinds = [((states == base) & (own != base), rare, least) for base in range(N)]
    for lengths in (gaps, -gaps):
        kinds += [
            (lengths >= 3, rare, least),
            ((lengths > 0) & ~starts_run, common, least + _LEAST_SHARE * 2),
        ]
    counts = np.array([kind[0].sum(axis=0) for kind in kinds])
    excess = counts - len(states) * np.array([kind[1] for kind in kinds])[:, None]
    best = np.argsort(-excess, axis=None, kind="stable")[:_CANDIDATES]
    return [
        _Difference(kinds[kind][0][:, place], int(place), *kinds[kind][1:])
        for kind, place in zip(*np.unravel_index(best, counts.shape), strict=True)
        if counts[kind, place] >= _FEWEST_CARRIERS
    ]


def _surprise(count: int, total: int, chance: float) -> float:
    """About the negative log of the chance of so many or more, by Chernoff's bound."""
    share = min(count / total, 1 - 1e-9)
    if share <= chance:
        return 0.0
    return float(total * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))))


def _is_on_both_strands(carries: Flags, is_reversed: Flags) -> bool:
    """A strand with few reads cannot speak against a difference."""
    expected = [carries.mean() * strand.sum() for strand in (is_reversed, ~is_reversed)]
    seen = [(carries & strand).sum() for strand in (is_reversed, ~is_reversed)]
    return all(due < 4 or 4 * count >= due for due, count in zip(expected, seen, strict=True))
