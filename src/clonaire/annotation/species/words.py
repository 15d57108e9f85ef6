"""A quick look at all bundled species at once: how many of a read's words do the V genes of each have?

Aligning each read to every set would cost twenty times as much. The words only say which sets to try.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from clonaire.germlines.reference import Reference
from clonaire.germlines.store import BUNDLED, bundled_names, fasta_path
from clonaire.kernels.alphabet import CODES, N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed

_WORD = 14  # Bases.
_STRIDE = 3  # Neighbouring words say much the same, so a read is looked up only at every third.
_SLOT_BITS = 21  # The words of one species fill a few percent of so large a table.
_SAMPLED_SLOTS = 8192
_GAP = ord(".")
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # The usual multiplier of Fibonacci hashing.


def species_of(name: str) -> str:
    """The set that stands for a species. Those of its other strains add a suffix, as in mouse-balbc."""
    return name.partition("-")[0]


@cache
def bundled_species() -> list[str]:
    return sorted(set(map(species_of, bundled_names())))


def species_number(reference: Reference) -> int | None:
    """Its place among the bundled species. A reference that a user built has none, whatever its name."""
    name = species_of(reference.name)
    return bundled_species().index(name) if reference.species and name in bundled_species() else None


def count_words(reads: Packed, rows: Ints) -> Floats:
    """As [row, species], beyond what chance gives. The strand of a read does not matter."""
    lengths, (table, fullness) = np.diff(reads.offsets)[rows], _table()
    counts = np.zeros((rows.size, fullness.size), np.uint32)
    slots = np.empty(lengths.max(initial=0), np.int64)
    _count_words(reads, rows, table, slots, counts)
    return np.asarray(np.maximum(_STRIDE * counts - np.outer(lengths, fullness), 0))


@cache
def _table() -> tuple[NDArray[np.uint32], Floats]:
    """The species of each slot, one bit each, and the share of the slots that each species has."""
    table = np.zeros(1 << _SLOT_BITS, np.uint32)
    for name in bundled_names():
        # The file is taken as it is, since no header holds a whole word.
        text = np.fromfile(fasta_path(BUNDLED / name, "V"), np.uint8)
        slots = np.empty(text.size, np.int64)
        table[slots[: _find_slots(text, slots)]] |= 1 << bundled_species().index(species_of(name))
    return table, (table[:_SAMPLED_SLOTS, None] >> np.arange(len(bundled_species())) & 1).mean(axis=0)


@kernel
def _find_slots(letters: Bytes, slots: Ints) -> int:
    """Write the place in the table of each word, and return their number."""
    forward = reverse = np.int64(0)
    run = count = 0
    for letter in letters:
        if letter != _GAP:
            code = np.int64(CODES[letter])
            run = run + 1 if code < N else 0
            forward = (forward << 2 | code & 3) & (4**_WORD - 1)
            reverse = reverse >> 2 | (3 - (code & 3)) << 2 * (_WORD - 1)
            slots[count] = np.uint64(min(forward, reverse)) * _SCATTER >> np.uint64(64 - _SLOT_BITS)
            count += run >= _WORD
    return count


@kernel
def _count_words(
    reads: Packed, rows: Ints, table: NDArray[np.uint32], slots: Ints, counts: NDArray[np.uint32]
) -> None:
    for at in range(rows.size):
        letters, own = reads.data[reads.offsets[rows[at]] : reads.offsets[rows[at] + 1]], counts[at]
        found = (_find_slots(letters, slots) + _STRIDE - 1) // _STRIDE
        for word in range(found):  # By itself, this loop waits for many slots at once.
            slots[word] = table[np.uint64(slots[_STRIDE * word])]
        for species in range(own.size):
            count = 0
            for word in range(found):
                count += slots[word] >> species & 1
            own[species] = count
