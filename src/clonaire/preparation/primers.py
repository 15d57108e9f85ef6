"""Finding primers at the ends of fragments, and taking their bases out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.kernels.alphabet import COMPLEMENTS, encode
from clonaire.kernels.arrays import Bytes, Ints, Words
from clonaire.kernels.bits import ONE, ZERO, popcount
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed
from clonaire.preparation.base_calls import BASE_SETS, copy, reverse_complement, string, to_calls

NOT_FOUND = -1
_COMPARED = 32  # A primer's last bases. What lies before them is a tail, and need not be in the read.
_LATEST_END = 72
_LEAST_SEEN = 15
_BASES_PER_MISMATCH = 5
_BINDING, _CONSTANT_REACH = 20, 300  # A constant primer's last bases bind within so many of the gene's first.


class Primers(NamedTuple):
    planes: Words  # [code, primer] has bit i set if the i-th base from the 3' end may be that base.
    specific: Words  # The bits of the bases that are not N.
    needed: Ints  # How many of those a read must show.
    constants: Packed  # As calls, the bases of the constant region that stand in for each primer, or none.
    longest: int


def make_primers(given: Sequence[str], constant_regions: Sequence[str]) -> Primers:
    """Primers may be written on either strand."""
    turned = [_other_strand(primer) for primer in given]
    primers = sorted({primer[-_COMPARED:].lstrip("N") for primer in (*given, *turned)})
    sets = np.zeros((len(primers), _COMPARED), np.uint64)
    for row, primer in enumerate(primers):
        sets[row, : len(primer)] = [BASE_SETS[letter] * (letter != "N") for letter in reversed(primer)]
    places = np.arange(_COMPARED, dtype=np.uint64)
    planes = np.stack([((sets >> code & 1) << places).sum(axis=1) for code in range(4)])
    specific = np.bitwise_or.reduce(planes)
    needed = np.bitwise_count(specific).astype(np.int64).clip(_LEAST_SEEN - 3, _LEAST_SEEN)
    regions = encode(
        ("N" * _BINDING).join(["", *(region[:_CONSTANT_REACH] for region in constant_regions), ""])
    )
    sites = pl.Series([_shared_site(primer, regions) for primer in primers], dtype=pl.String)
    constants = to_calls(sites, sites.str.replace_all(".", "~"))
    return Primers(planes, specific, needed, constants, max(map(len, primers), default=0))


def _other_strand(sequence: str) -> str:
    return sequence.encode().translate(COMPLEMENTS.tobytes())[::-1].decode()


def _shared_site(primer: str, regions: Bytes) -> str:
    """The bases that all the constant genes which a primer binds have there, and N where they differ.

    That a primer bound shows the class. It cannot show which of the genes that it binds was amplified.
    """
    site = _other_strand(primer[-_BINDING:])
    bits = np.uint8(1) << regions
    mismatches = np.zeros(regions.size - len(site) + 1, np.uint8)
    for at, letter in enumerate(site):
        mismatches += bits[at : at + mismatches.size] & BASE_SETS[letter] == 0
    starts = np.flatnonzero(
        mismatches <= len(site.replace("N", "")) // _BASES_PER_MISMATCH - (len(site) < 18)
    )
    bound = regions[starts[:, None] + np.arange(len(site))]
    return "".join(
        "ACGTN"[column[0] if (column == column[0]).all() else -1] for column in bound.T if column.size
    )


def find_primers(fragments: Packed, primers: Primers) -> Ints:
    """For each fragment, how many bases to cut from its start and from its end, or NOT_FOUND.

    A constant-region primer is not cut: the bases of `_shared_site` are written over it.
    """
    cuts = np.full((fragments.offsets.size - 1, 2), NOT_FOUND)
    if primers.longest:
        _find_primers(fragments, primers, np.empty(_LATEST_END, np.uint8), cuts)
    return cuts


@kernel
def _find_primers(fragments: Packed, primers: Primers, turned: Bytes, cuts: Ints) -> None:
    for row in range(cuts.shape[0]):
        fragment = string(fragments, row)
        cuts[row, 0], _ = _best_primer(fragment[:_LATEST_END], primers)
        tail = fragment[-_LATEST_END:]
        reverse_complement(tail, turned)
        cuts[row, 1], primer = _best_primer(turned[: tail.size], primers)
        if primer != NOT_FOUND:
            constant = string(primers.constants, primer)[: cuts[row, 1]]
            copy(constant, fragment[fragment.size - cuts[row, 1] :])
            cuts[row, 1] -= constant.size


@kernel
def _best_primer(calls: Bytes, primers: Primers) -> tuple[int, int]:
    """Where the best match ends, and which primer it is. The read slides by as four planes of bits."""
    a = c = g = t = ZERO
    best, best_end = 0, NOT_FOUND
    for at in range(calls.size):
        base = np.uint64(calls[at] > 3) << np.uint64(calls[at] & 3)
        a, c = a << ONE | base & ONE, c << ONE | base >> ONE & ONE
        g, t = g << ONE | base >> np.uint64(2) & ONE, t << ONE | base >> np.uint64(3)
        if at + 1 >= _LEAST_SEEN - 3:
            ranked = _best_match(a, c, g, t, primers)
            if ranked >> 32 > best >> 32:
                best, best_end = ranked, at + 1
        if best and at >= best_end + primers.longest // 2:  # Far enough to see a longer primer at that place.
            break
    return best_end, (best & 0xFFFFFFFF) if best else NOT_FOUND


@kernel
def _best_match(a: np.uint64, c: np.uint64, g: np.uint64, t: np.uint64, primers: Primers) -> int:
    """`score << 32 | primer` for the best primer that ends here, or 0. The loop vectorises."""
    planes, best = primers.planes, 0
    for primer in range(primers.specific.size):
        seen = popcount((a | c | g | t) & primers.specific[primer])
        matches = (
            a & planes[0, primer] | c & planes[1, primer] | g & planes[2, primer] | t & planes[3, primer]
        )
        mismatches = seen - popcount(matches)
        fits = (seen >= primers.needed[primer]) & (mismatches * _BASES_PER_MISMATCH <= seen)
        best = max(best, (seen - 3 * mismatches << 32 | primer) if fits else 0)
    return best
