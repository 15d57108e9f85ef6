"""From molecules to what a sequencer reports: miscalled bases, and read pairs with primers and UMIs."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.random import Generator

from clonaire.evaluation.simulation.draws import scatter
from clonaire.kernels.alphabet import CODES, COMPLEMENTS, LETTERS
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.packed import Packed, allocate, pack, to_series

READ_LENGTH, PRIMER_LENGTH, UMI_LENGTH, PAIRS_PER_UMI = 300, 20, 12, 5
LINKER = "TCTTGGG"  # The end of a template-switch oligo.
_LEADER_LENGTHS = (70, 170)  # With the untranslated region.
_PRIMER_MISMATCHES = 3
_POOR_CHANCE = 0.2  # That a base of poor quality is wrong.
_POOR_SHARE = 0.9  # Of all errors.


class Primers(NamedTuple):
    """The primer that binds each start or end of a germline, all written as on the coding strand."""

    forward: dict[str, str]
    reverse: dict[str, str]

    def table(self) -> pl.DataFrame:
        """The primers as they would be ordered, and as the reads show them."""
        forward, reverse = (pl.Series(sorted(set(side.values())), dtype=pl.String) for side in self)
        return pl.concat(
            pl.select(sequence_id=pl.format(side + "{}", pl.int_range(1, len(found) + 1)), sequence=found)
            for side, found in (("forward", forward), ("reverse", _reverse_complement(reverse)))
        )


def design_primers(starts: Sequence[str], ends: Sequence[str]) -> Primers:
    return Primers(_cover([s[:PRIMER_LENGTH] for s in starts]), _cover([e[-PRIMER_LENGTH:] for e in ends]))


def add_errors(rng: Generator, sequences: pl.Series, rate: float) -> tuple[pl.Series, Ints]:
    """The sequences with bases miscalled at this rate, and the number in each."""
    reads = pack(sequences)
    wrong = scatter(rng, reads.data.size, rate)
    _miscall(rng, reads.data, wrong)
    return to_series(reads), np.diff(np.searchsorted(np.sort(wrong), reads.offsets))


def amplify(molecule: pl.Expr, germline: pl.Expr, primers: Primers, leader: pl.Expr | None) -> pl.Expr:
    """The molecule with its ends overwritten by the primers that bind its germline.

    RACE has no V primer: it keeps the molecule's start and the leader before it.
    """
    primed = germline.str.head(PRIMER_LENGTH).replace(primers.forward)
    return pl.concat_str(
        primed if leader is None else leader + molecule.str.head(PRIMER_LENGTH),
        molecule.str.slice(PRIMER_LENGTH).str.head(-PRIMER_LENGTH),
        germline.str.tail(PRIMER_LENGTH).replace(primers.reverse),
    )


def random_umis(rng: Generator, count: int) -> pl.Series:
    return _random_bases(rng, np.full(count, UMI_LENGTH))


def random_leaders(rng: Generator, count: int) -> list[str]:
    return _random_bases(rng, rng.integers(*_LEADER_LENGTHS, count)).to_list()


def _random_bases(rng: Generator, lengths: Ints) -> pl.Series:
    strings = allocate(lengths)
    strings.data[:] = LETTERS[rng.integers(4, size=strings.data.size)]
    return to_series(strings)


def read_pairs(
    rng: Generator, amplicons: pl.Series, umis: pl.Series, rate: float, *, is_race: bool
) -> dict[str, pl.Series]:
    """R1 reads the amplicon backwards and R2 forwards. A UMI comes first in R1, or for RACE in R2."""
    fragments = umis + LINKER + amplicons if is_race else amplicons + _reverse_complement(umis.fill_null(""))
    columns = {}
    for mate, text in (("r1", _reverse_complement(fragments)), ("r2", fragments)):
        columns[mate], columns[f"{mate}_quality"] = _read(rng, pack(text.str.head(READ_LENGTH)), rate)
    return columns


def _read(rng: Generator, reads: Packed, rate: float) -> tuple[pl.Series, pl.Series]:
    """Bases and their true qualities. Poor bases grow more common along a read."""
    size, lengths = reads.data.size, np.diff(reads.offsets)
    rows = np.repeat(np.arange(lengths.size), rng.poisson(lengths * rate * _POOR_SHARE / _POOR_CHANCE))
    is_poor = np.zeros(size, bool)
    is_poor[reads.offsets[rows] + (lengths[rows] * np.sqrt(rng.random(rows.size))).astype(np.int64)] = True
    poor, good_chance = np.flatnonzero(is_poor), rate * (1 - _POOR_SHARE)
    _miscall(rng, reads.data, scatter(rng, size, good_chance))
    _miscall(rng, reads.data, poor[scatter(rng, poor.size, _POOR_CHANCE)])
    qualities = np.full(size, _phred(good_chance), np.uint8)
    qualities[poor] = _phred(_POOR_CHANCE)
    return to_series(reads), to_series(Packed(qualities, reads.offsets))


def _phred(chance: float) -> int:
    return 33 + round(-10 * float(np.log10(max(chance, 1e-4))))


def _miscall(rng: Generator, letters: Bytes, positions: Ints) -> None:
    letters[positions] = LETTERS[(CODES[letters[positions]] + rng.integers(1, 4, positions.size)) % 4]


def _reverse_complement(sequences: pl.Series) -> pl.Series:
    forward = pack(sequences)
    backward = Packed(COMPLEMENTS[forward.data[::-1]], forward.data.size - forward.offsets[::-1])
    return to_series(backward).reverse().fill_null("")


def _cover(sites: list[str]) -> dict[str, str]:
    """A primer for each binding site: the commoner sites become primers and serve those that are close."""
    primers: dict[str, str] = {}
    for site, _ in Counter(sites).most_common():
        close = (p for p in primers.values() if sum(map(str.__ne__, p, site)) <= _PRIMER_MISMATCHES)
        primers[site] = next(close, site)
    return primers
