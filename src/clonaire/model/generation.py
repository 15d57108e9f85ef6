"""The chance that recombination makes a junction, summed over every way of making it.

The sum runs along the junction's bases. At each cut between two bases it keeps a weight for each state: the
bases of the unfinished codon, or the last base if there are none. A codon is weighed when it is finished. The
last axis of every array is a block of junctions of one length, so that all inner loops are vectors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.alphabet import CODES, RESIDUES, N, encode
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import pack
from clonaire.model.parameters import INSERTS, TRIMS, End, Model

LONGEST = INSERTS // 3  # Codons. The model has no longer N regions.
_BLOCK = 32
_STATES, _CODONS = 16, 64
_PROTEIN = RESIDUES[:4, :4, :4].ravel()
_CODON_BASES = np.arange(_CODONS)[:, None] >> [4, 2, 0] & 3


class _Joints(NamedTuple):
    """What the junctions of one locus have in common. The bases of all its D alleles stand in one row."""

    n1: Floats
    n2: Floats
    direct: Floats  # These and the Ds' chances include the chance of having a D.
    n_bases: Floats
    triples: Ints  # Each base of D and the two before it, as a number.
    enters: Floats  # The chance that a D is chosen, and that this is the second base left of it.
    leaves: Floats  # The chance that this is its last base.
    goes_on: Floats  # 0 at the start of an allele, and 1 elsewhere.
    lone: Floats  # The chance that a D is cut down to an A, a C, a G or a T.


class _Block(NamedTuple):
    weights: Floats  # (codon, 64), and ones for a last codon that stands for the unfinished ones.
    v_bases: Floats  # (base, 4): 1 for the base that V has there.
    v_ends: Floats  # (cut,): the chance that V ends there.
    j_bases: Floats
    j_starts: Floats


class _Sums(NamedTuple):
    """Each of the first four is (cut, state)."""

    after_v: Floats
    before_d: Floats
    after_d: Floats
    before_j: Floats
    now: Floats  # (state,)
    soon: Floats
    lanes: Floats  # (base of D,)


def generation_probabilities(
    junctions: pl.Series,
    v: Sequence[Allele],
    j: Sequence[Allele],
    reference: Reference,
    model: Model,
    *,
    is_protein: bool = True,
    mismatch: float = 0,
) -> Floats:
    """The chance of each junction, given its V and J alleles. It is NaN for one that cannot be weighed.

    The two anchors may be anything, since hypermutation may have changed them. With `mismatch`, other
    junctions of that length count too, each weighed by that number to the power of its differing codons.
    """
    packed, found = pack(junctions), np.full(junctions.len(), np.nan)
    letters_a_codon = 1 if is_protein else 3
    sizes = np.diff(packed.offsets)
    codons = np.where(sizes % letters_a_codon, 0, sizes // letters_a_codon)
    loci = np.array([allele.locus for allele in j])
    for locus in np.unique(loci).tolist():
        joints = _joints(reference.alleles("D", locus), model, locus)
        of_locus = np.flatnonzero((loci == locus) & (codons > 2) & (codons <= LONGEST))
        v_rows, *v_sides = _sides([v[row] for row in of_locus.tolist()], model, "v3")
        j_rows, *j_sides = _sides([j[row] for row in of_locus.tolist()], model, "j5")
        for length in np.unique(codons[of_locus]).tolist():
            alike, bases = np.flatnonzero(codons[of_locus] == length), 3 * length
            sums = _scratch(bases, joints)
            for start in range(0, alike.size, _BLOCK):
                picked = np.resize(alike[start : start + _BLOCK], _BLOCK)
                rows = of_locus[picked]
                letters = packed.data[packed.offsets[rows] + np.arange(length * letters_a_codon)[:, None]]
                v_bases, v_ends = (side[: bases + 1].take(v_rows[picked], axis=-1) for side in v_sides)
                j_bases = j_sides[0][bases - 1 :: -1].take(j_rows[picked], axis=-1)
                j_starts = j_sides[1][bases::-1].take(j_rows[picked], axis=-1)
                weights = _codon_weights(letters, is_protein, mismatch)
                _sum_block(_Block(weights, v_bases, v_ends, j_bases, j_starts), joints, sums)
                found[rows] = sums.now[:4].sum(axis=0)
    return found


def _codon_weights(letters: Bytes, is_protein: bool, mismatch: float) -> Floats:
    """An X or an N stands for anything."""
    if is_protein:
        fits = (letters[:, None] == _PROTEIN[:, None]) | (letters[:, None] == ord("X"))
    else:
        bases = CODES[letters].reshape(-1, 1, 3, _BLOCK)
        fits = ((bases == _CODON_BASES[:, :, None]) | (bases == N)).all(axis=2)
    weights = np.ones((len(fits) + 1, _CODONS, _BLOCK))
    weights[1:-2] = np.where(fits[1:-1], 1, mismatch * (ord("*") != _PROTEIN[:, None]))
    return weights


def _sides(alleles: Sequence[Allele], model: Model, end: End) -> tuple[Ints, Floats, Floats]:
    """Each allele's column in two tables that run inwards from its anchor: its bases, and where it stops."""
    distinct = {allele.name: allele for allele in alleles}
    bases = np.zeros((3 * LONGEST + 1, 4, len(distinct)))
    stops = np.zeros((3 * LONGEST + 1, len(distinct)))
    for column, allele in enumerate(distinct.values()):
        whole = encode(allele.completed)
        part = whole[allele.anchor :] if end == "v3" else whole[: allele.anchor + 3][::-1]
        bases[: part.size, :, column] = np.vstack([np.eye(4), np.full(4, 0.25)])[part]
        trims = model.trim(allele, end)[: part.size + 1]
        stops[part.size - np.arange(trims.size), column] = trims / trims.sum()
    columns = {name: column for column, name in enumerate(distinct)}
    return np.array([columns[allele.name] for allele in alleles], np.int64), bases, stops


def _joints(d_alleles: Sequence[Allele], model: Model, locus: str) -> _Joints:
    joins = model.loci[locus]
    with_d = 1 - joins.without_d if d_alleles else 0
    parts, lone = [np.empty((4, 0))], np.zeros(4)
    for allele, usage in zip(d_alleles, model.usage(d_alleles), strict=True):
        bases = encode(allele.sequence).astype(np.int64) % N
        cut = np.minimum(np.arange(bases.size), TRIMS - 1)
        first, last = model.trim(allele, "d5")[cut], model.trim(allele, "d3")[cut][::-1]
        first = first * usage * with_d / (np.cumsum(first) @ last)
        lone += np.bincount(bases, first * last, 4)
        triples = 16 * np.roll(bases, 2) + 4 * np.roll(bases, 1) + bases
        parts.append(np.array([triples, np.append(0, first[:-1]), last, np.arange(bases.size) > 0]))
    triples, enters, leaves, goes_on = np.hstack(parts)
    direct = joins.direct * (1 - with_d)
    return _Joints(
        joins.n1, joins.n2, direct, joins.n_bases, triples.astype(np.int64), enters, leaves, goes_on, lone
    )


def _scratch(bases: int, joints: _Joints) -> _Sums:
    shapes = [*[(bases + 1, _STATES)] * 4, *[(_STATES,)] * 2, (joints.triples.size + 1,)]
    return _Sums(*(np.empty((*shape, _BLOCK)) for shape in shapes))


@kernel
def _sum_block(block: _Block, joints: _Joints, sums: _Sums) -> None:
    """The result is left in the first four states of `sums.now`."""
    for cut in range(len(sums.after_v)):
        for table in (sums.after_v, sums.before_d, sums.after_d, sums.before_j):
            _clear(table[cut])
    _follow_v(block, sums)
    _insert(sums.after_v, joints.direct, sums.before_j, block.weights, joints.n_bases, sums)
    if joints.triples.size:
        _insert(sums.after_v, joints.n1, sums.before_d, block.weights, joints.n_bases, sums)
        _follow_ds(block.weights, joints, sums)
        _insert(sums.after_d, joints.n2, sums.before_j, block.weights, joints.n_bases, sums)
    _follow_j(block, sums)


@kernel
def _follow_v(block: _Block, sums: _Sums) -> None:
    _clear(sums.now)
    for column in range(_BLOCK):
        sums.now[0, column] = 1
    for cut in range(len(sums.after_v)):
        if cut:
            _copy_base(block.v_bases[cut - 1], cut - 1, block.weights, sums)
        _add_states(sums.after_v[cut], sums.now, block.v_ends[cut])


@kernel
def _follow_j(block: _Block, sums: _Sums) -> None:
    _clear(sums.now)
    for cut in range(len(sums.before_j)):
        if cut:
            _copy_base(block.j_bases[cut - 1], cut - 1, block.weights, sums)
        _add_states(sums.now, sums.before_j[cut], block.j_starts[cut])


@kernel
def _copy_base(bases: Floats, at: int, weights: Floats, sums: _Sums) -> None:
    """Move `sums.now` past a base that a gene gives."""
    codons = weights[_codon(at)]
    _clear(sums.soon)
    for triple in range(4 * _states(at)):
        target, source = sums.soon[triple % _states(at + 1)], sums.now[triple // 4]
        for column in range(_BLOCK):
            target[column] += source[column] * codons[triple, column] * bases[triple % 4, column]
    for state in range(_STATES):
        for column in range(_BLOCK):
            sums.now[state, column] = sums.soon[state, column]


@kernel
def _insert(
    before: Floats, lengths: Floats, after: Floats, weights: Floats, n_bases: Floats, sums: _Sums
) -> None:
    """Add to `after` all that an N region makes of `before`."""
    for start in range(len(before)):
        if _is_empty(before[start]):
            continue
        now, soon, spare = before[start], sums.soon, sums.now
        for cut in range(start, len(before)):
            for state in range(_states(cut)):
                for column in range(_BLOCK):
                    after[cut, state, column] += lengths[cut - start] * now[state, column]
            _draw_base(now, cut, weights, n_bases, soon)
            now, soon, spare = soon, spare, soon


@kernel
def _draw_base(now: Floats, at: int, weights: Floats, n_bases: Floats, soon: Floats) -> None:
    codons, states = weights[_codon(at)], _states(at + 1)
    _clear(soon[:states])
    for triple in range(4 * _states(at)):
        chance = n_bases[triple // 4 % 4, triple % 4]
        _add_weighed(soon[triple % states], now[triple // 4], codons[triple], chance)


@kernel
def _follow_ds(weights: Floats, joints: _Joints, sums: _Sums) -> None:
    """Once two bases of a D are laid, the state is known. So each base of D then needs just one weight."""
    lanes, pairs = sums.lanes, sums.now
    _clear(lanes)
    for at in range(1, len(sums.before_d) - 1):
        codons, earlier, states = weights[_codon(at)], weights[_codon(at - 1)], _states(at + 1)
        _clear(pairs)
        for four in range(16 * _states(at - 1)):
            triple = four // 4 % _states(at) * 4 + four % 4
            for column in range(_BLOCK):
                both = earlier[four // 4, column] * codons[triple, column]
                pairs[four % 16, column] += sums.before_d[at - 1, four // 16, column] * both
        for triple in range(4 * _states(at)):
            target = sums.after_d[at + 1, triple % states]
            _add_weighed(target, sums.before_d[at, triple // 4], codons[triple], joints.lone[triple % 4])
        for base in range(joints.triples.size - 1, -1, -1):
            triple, enters, goes_on = joints.triples[base], joints.enters[base], joints.goes_on[base]
            target, leaves = sums.after_d[at + 1, triple % states], joints.leaves[base]
            for column in range(_BLOCK):
                weight = (
                    lanes[base, column] * codons[triple, column] * goes_on
                    + enters * pairs[triple % 16, column]
                )
                lanes[base + 1, column] = weight
                target[column] += weight * leaves


@kernel
def _states(cut: int) -> int:
    return _STATES if cut % 3 == 2 else 4


@kernel
def _codon(at: int) -> int:
    """The row of weights for a base: that of the codon which it finishes, or else the ones."""
    return at // 3 if at % 3 == 2 else -1


@kernel
def _add_weighed(target: Floats, source: Floats, weights: Floats, chance: float) -> None:
    for column in range(_BLOCK):
        target[column] += chance * source[column] * weights[column]


@kernel
def _add_states(target: Floats, source: Floats, chances: Floats) -> None:
    for state in range(_STATES):
        _add_weighed(target[state], source[state], chances, 1.0)


@kernel
def _clear(rows: Floats) -> None:
    for row in range(len(rows)):
        for column in range(_BLOCK):
            rows[row, column] = 0


@kernel
def _is_empty(rows: Floats) -> bool:
    total = 0.0
    for row in range(len(rows)):
        for column in range(_BLOCK):
            total += rows[row, column]
    return total == 0
