"""Samples out of files that come without a sheet: mates, lanes and plates are put together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from clonaire.errors import InputError
from clonaire.formats.files import Source
from clonaire.formats.folders import is_named_sanger, look_in
from clonaire.formats.pairing import pair_files
from clonaire.formats.reads import Input, open_path, open_plate
from clonaire.formats.sample_names import lane_of, pair_name, sample_name

_LONGEST_PRIMER = 80  # With an adapter.


class RawReads(NamedTuple):
    """Files for `prepare`. Without R2, the file holds single reads, or both mates in turn."""

    r1: Path
    r2: Path | None


class Found(NamedTuple):
    """One sample."""

    name: str
    first: Input  # It gives the sample its place among the others.
    sources: tuple[Input, ...]
    raw: tuple[RawReads, ...]


class LooseFiles:
    """Collects the inputs that no sheet describes, and notes what is left out or in doubt."""

    def __init__(self) -> None:
        self.left_out: dict[str, str] = {}  # The reason for each file.
        self.doubts: list[str] = []
        self._inputs: list[Input] = []
        self._unasked: set[Input] = set()  # Those that were found in a folder, and not named.

    def add(self, opened: Input) -> Input:
        self._inputs.append(opened)
        return opened

    def add_folder(self, folder: Path) -> list[Input]:
        found, plates = [], defaultdict(list)
        for path, reason in look_in(folder):
            if reason:
                self.left_out[str(path)] = reason
            elif is_named_sanger(path):
                plates[path.parent].append(Source(path))
            elif _holds_primers(opened := open_path(path)):
                self.left_out[str(path)] = "its sequences are as short as primers"
            elif _is_one_fasta_record(opened):
                plates[path.parent].append(opened.source)
            else:
                found.append(opened)
        found += map(open_plate, plates.values())
        if not found:
            raise InputError(
                f"{folder} is a folder without reads or Cell Ranger's files. Name the files in it."
            )
        if len({_form(opened) for opened in found if opened.kind != "empty"}) > 1:
            self.doubts.append(f"{folder} holds reads in several forms, and some may be made from others.")
        self._unasked.update(found)
        return [self.add(opened) for opened in found]

    def samples(self) -> list[Found]:
        mates, indexes, doubts = pair_files([one for one in self._inputs if one.kind == "reads"])
        self.left_out |= {one.source.name: "it holds index reads" for one in indexes}
        self.doubts += doubts
        taken = {*indexes, *mates.values()}
        lanes: dict[object, list[Found]] = defaultdict(list)
        for found in self._units((one for one in self._inputs if one not in taken), mates):
            lane = lane_of(found.first.paths[0]) if found.first.kind in ("reads", "empty") else None
            if lane is None:
                lanes[id(found)].append(found)
                continue
            # In a delivered folder, each lane of a sample may have a folder of its own.
            place = None if found.first in self._unasked else found.first.paths[0].absolute().parent
            lanes[place, lane.library].append(found._replace(name=lane.sample))
        samples = [self._joined(own) for own in lanes.values()]
        self._note_namesakes(samples)
        return samples

    def _units(self, inputs: Iterable[Input], mates: dict[Input, Input | None]) -> Iterator[Found]:
        """Pairs, plates and single files. Both of Cell Ranger's contig files may have been named."""
        plates, contigs = defaultdict(list), set()
        for one in inputs:
            path = one.paths[0]
            if one in mates:
                second = mates[one]
                raw = RawReads(path, second.paths[0] if second else None)
                yield Found(pair_name(*raw), one, (), (raw,))
            elif one.kind == "sanger" and len(one.paths) == 1:
                plates[path.parent].append(one)
            elif one.kind != "contigs" or one.paths not in contigs:
                contigs.add(one.paths)
                yield Found(_name_of(one), one, (one,), ())
        for reads in plates.values():
            plate = open_plate([read.source for read in reads])
            yield Found(_name_of(plate), reads[0], (plate,), ())

    def _joined(self, lanes: list[Found]) -> Found:
        filled = [lane for lane in lanes if lane.first.kind != "empty"]
        names = [lane.first.paths[0].name for lane in filled]
        if len(set(names)) < len(names):
            self.doubts.append(f"Several runs have a sample {lanes[0].name}, which may or may not be one.")
        elif len({bool(lane.raw) for lane in filled}) > 1:
            self.doubts.append(f"Some lanes of {lanes[0].name} have mates, and some have none.")
        sources = tuple(source for lane in lanes for source in lane.sources)
        return lanes[0]._replace(sources=sources, raw=tuple(pair for lane in lanes for pair in lane.raw))

    def _note_namesakes(self, samples: list[Found]) -> None:
        """Trimmers write the reads that lost their mates beside the pairs."""
        paired = {(one.first.paths[0].parent, one.name) for one in samples if one.raw}
        for one in samples:
            path = one.first.paths[0]
            if not one.raw and one.first.kind == "reads" and (path.parent, pair_name(path, None)) in paired:
                self.doubts.append(f"{path} is named as a part of {pair_name(path, None)}, but has no mate.")


def _name_of(one: Input) -> str:
    if one.kind == "sanger" and len(one.paths) > 1:
        return sample_name(one.paths[0].absolute().parent)
    return sample_name(one.paths[0]) if Path(one.source.name) in one.paths else "sample"  # Or a pipe.


def _form(one: Input) -> object:
    return one.kind, one.kind == "reads" and next(one.batches())["quality"].count() > 0


def _holds_primers(one: Input) -> bool:
    if _form(one) != ("reads", False):
        return False
    return (next(one.batches())["sequence"].str.len_bytes() <= _LONGEST_PRIMER).all()


def _is_one_fasta_record(one: Input) -> bool:
    return _form(one) == ("reads", False) and next(one.batches()).height == 1
