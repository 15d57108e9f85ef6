"""Which files of reads are mates, by what their first reads show. Names decide only where ids cannot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from clonaire.formats.mates import is_interleaved, pair_ids
from clonaire.formats.reads import Input
from clonaire.formats.sample_names import is_named_index, mate_of
from clonaire.kernels.alphabet import COMPLEMENTS

_HEAD = 200  # The reads of each file that are looked at.
_LONGEST_INDEX, _SHORTEST_READ = 30, 50
_WORD = 20  # So many bases in common show that two reads overlap.
# No other run has such ids: Illumina's and MGI's places on a flow cell, SRA's accessions, Nanopore's UUIDs.
_UNIQUE_ID = r"^(?:[^:]+:){4,}\d+|^\w+L\dC\d+R\d+|^[SED]RR\d+|^[0-9a-f]{8}-[0-9a-f]{4}-"
_MATE_NUMBER = (r"^\S+ ([1-4]):[YN]:", r"\|READ=([1-4])", r"^\S*[/._:-]R?([1-4])(?:[|;\s]|$)")


class Pairing(NamedTuple):
    mates: dict[Input, Input | None]  # R2 for each R1, or None if a file holds both in turn.
    indexes: list[Input]
    doubts: list[str]


class _Head(NamedTuple):
    ids: frozenset[str]
    mate_number: str | None
    is_unique: bool
    is_interleaved: bool
    sequences: list[str]

    @property
    def longest(self) -> int:
        return max(map(len, self.sequences))


def pair_files(files: Sequence[Input]) -> Pairing:
    """Only FASTQ is paired. The ids in FASTA are mostly numbers that some tool gave."""
    firsts = ((file, next(file.batches()).head(_HEAD)) for file in files)
    heads = {file: _head(reads) for file, reads in firsts if reads["quality"].count()}
    found = Pairing({file: None for file, head in heads.items() if head.is_interleaved}, [], [])
    for group in _sharing_reads({file: head for file, head in heads.items() if file not in found.mates}):
        if any(heads[file].longest >= _SHORTEST_READ for file in group):
            short = [file for file in group if heads[file].longest <= _LONGEST_INDEX]
            _set_aside(short, heads, found)
            group = [file for file in group if file not in short]
        _pair_up(group, heads, found)
    return found


def _head(reads: pl.DataFrame) -> _Head:
    ids = reads["sequence_id"]
    headers = ids + (" " + reads["sequence_description"]).fill_null("")
    numbers = (headers.str.extract(pattern).unique() for pattern in _MATE_NUMBER)
    return _Head(
        frozenset(pair_ids(ids)),
        next((found[0] for found in numbers if found.len() == found.count() == 1), None),
        ids.str.contains(_UNIQUE_ID).all(),
        is_interleaved(ids),
        reads["sequence"].fill_null("").to_list(),
    )


def _sharing_reads(heads: dict[Input, _Head]) -> Iterator[list[Input]]:
    """Groups of files that have ids in common, or that names and headers alike call R1 and R2."""
    by_path = {file.source.path: file for file in heads}
    owners: dict[str, Input] = {}
    groups = {file: [file] for file in heads}
    for file, head in heads.items():
        others = {owners.setdefault(name, file) for name in head.ids}
        mate = by_path.get(mate_of(file.source.path) or file.source.path, file)
        if (head.mate_number, heads[mate].mate_number) == ("1", "2"):
            others.add(mate)
        for other in others:
            if groups[other] is not groups[file]:
                groups[other] += (moved := groups[file])
                groups.update(dict.fromkeys(moved, groups[other]))
    members = defaultdict(list)
    for file in heads:
        members[id(groups[file])].append(file)
    yield from members.values()


def _set_aside(short: list[Input], heads: dict[Input, _Head], found: Pairing) -> None:
    """A sample's index is the same in most of its reads. Other short reads may be UMIs, and matter."""
    for file in short:
        found.indexes.append(file)
        sequences = heads[file].sequences
        if not is_named_index(file.source.path) and 2 * max(map(sequences.count, sequences)) <= len(
            sequences
        ):
            found.doubts.append(
                f"{file.source.name} holds barcodes or UMIs, which cannot be read from a file of their own."
            )


def _pair_up(group: list[Input], heads: dict[Input, _Head], found: Pairing) -> None:
    by_path = {file.source.path: file for file in group}
    mates = {file: by_path[mate] for file in group if (mate := mate_of(file.source.path)) in by_path}
    rest = [file for file in group if file not in mates and file not in mates.values()]
    if len(rest) == 2 and _are_mates(*(heads[file] for file in rest)):
        first, second = sorted(rest, key=lambda file: (heads[file].mate_number or "", file.source.name))
        mates[first], rest = second, []
    found.mates.update(mates)
    numbers = {heads[file].mate_number for file in rest} - {None}
    if len(numbers) > 1 or (len(mates) + len(rest) > 1 and heads[group[0]].is_unique):
        names = ", ".join(file.source.name for file in group)
        found.doubts.append(f"{names} have read ids in common, but are not one pair of mates.")


def _are_mates(first: _Head, second: _Head) -> bool:
    if first.mate_number and second.mate_number:
        return first.mate_number != second.mate_number
    pairs = list(zip(first.sequences, second.sequences, strict=False))
    if first.is_unique:  # Unless one is a trimmed copy of the other.
        return 2 * sum(_overlap(one, other) for one, other in pairs) < len(pairs)
    turned = (other.encode().translate(COMPLEMENTS.tobytes())[::-1].decode() for other in second.sequences)
    return 2 * sum(map(_overlap, first.sequences, turned)) > len(pairs)


def _overlap(one: str, other: str) -> bool:
    return any(one[at : at + _WORD] in other for at in range(0, len(one) - _WORD + 1, _WORD // 4))
