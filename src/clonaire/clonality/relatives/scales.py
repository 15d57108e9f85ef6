"""The likelihood of lineages, for a table of which only a few rows are ever aligned."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.locate import locate
from clonaire.clonality.grouping.likelihood.background import fit_background
from clonaire.clonality.grouping.likelihood.called import from_calls
from clonaire.clonality.grouping.likelihood.merging import JUNCTION_AT_LEAST, MARGIN
from clonaire.clonality.grouping.likelihood.pairs import pair_evidence
from clonaire.clonality.grouping.likelihood.profiles import PROFILE, from_frames
from clonaire.clonality.grouping.likelihood.weighing import weigh
from clonaire.kernels.arrays import Floats, Ints
from clonaire.kernels.hashing import hash_sequences
from clonaire.kernels.jit import Records, join_records, records, take_records
from clonaire.kernels.packed import pack
from clonaire.runtime.executors import Workers

_SAMPLE = 4000
_SUBJECTS_HELD = 32  # Each one's model takes 6 MB. Any other is learned again when it is needed.
_FEWEST_RIVALS = 10_000  # A small table is no reason to believe that it holds a stranger's relatives.
_ROWS, _PAIRS = 1024, 8192  # In one task.


def sample_rows(reads: pl.DataFrame) -> tuple[Ints, int]:
    """One row for each of some junctions, whatever the order of rows; and how many junctions there are."""
    hashes = hash_sequences(pack(reads["junction"].fill_null(reads["sequence"]))) >> np.uint64(1)
    keyed = reads.select("sequence", "v_call", key=hashes).with_row_index()
    distinct = keyed["key"].unique()
    lowest = keyed.filter(pl.col("key").is_in(distinct.bottom_k(_SAMPLE).implode()))
    firsts = lowest.sort("key", "sequence", "v_call").unique("key", keep="first", maintain_order=True)
    return firsts["index"].to_numpy().astype(np.int64), distinct.len()


class StudyScales:
    """Weighs each pair with the model of its second row's subject. The first `seeds` rows are of none."""

    def __init__(
        self,
        reads: pl.DataFrame,
        seeds: int,
        clean: Callable[[pl.DataFrame], pl.DataFrame],
        annotator_of: Callable[[str], Annotator],
        workers: Workers,
    ) -> None:
        self._subjects = reads["subject_id"].fill_null("")

        @lru_cache(_SUBJECTS_HELD)
        def scales(subject: str) -> Scales:
            own = seeds + (self._subjects[seeds:] == subject).arg_true().to_numpy().astype(np.int64)
            sample, junctions = sample_rows(reads[own])
            sample = np.append(own[sample], np.arange(seeds))
            return Scales(
                lambda rows: clean(reads[rows]),
                reads.height,
                sample,
                junctions,
                annotator_of(subject),
                workers,
            )

        self._scales = scales

    def by_subject(self, rows: Ints) -> Iterator[tuple["Scales", Ints]]:
        """The scales of each subject that has some of the rows, and their places among them."""
        places = pl.DataFrame({"subject": self._subjects.gather(rows)}).with_row_index()
        for (subject,), own in places.partition_by("subject", as_dict=True).items():
            yield self._scales(subject), own["index"].to_numpy()

    def weigh(self, firsts: Ints, seconds: Ints) -> pl.DataFrame:
        """The `evidence` for each pair, and how much is `needed` in that subject."""
        found = np.empty((2, firsts.size))
        for scales, own in self.by_subject(seconds):
            found[0, own], found[1, own] = scales.weigh(firsts[own], seconds[own]), scales.needed
        return pl.DataFrame({"evidence": found[0], "needed": found[1]})


class Scales:
    """Weighs pairs of one subject's rows, and aligns each row when it is first asked for."""

    def __init__(
        self,
        fetch: Callable[[Ints], pl.DataFrame],
        size: int,
        sample: Ints,
        junctions: int,
        annotator: Annotator,
        workers: Workers,
    ) -> None:
        """`fetch` gives the clean reads of some rows. The sample tells what strangers have in common."""
        self._fetch, self._annotator, self._workers = fetch, annotator, workers
        self._places, self.profiles = np.full(size, -1), records(PROFILE, 0)
        # The prior odds are one to the number of other rearrangements that a read could be of.
        self.needed = math.log(max(junctions, _FEWEST_RIVALS)) + MARGIN
        known = self.places(sample)
        usable = known[self.profiles.length[known] > 0]
        self.background = fit_background(take_records(self.profiles, usable), annotator)

    def places(self, rows: Ints) -> Ints:
        """Where in `profiles` those rows are."""
        new = np.unique(rows[self._places[rows] < 0])
        if new.size:
            reads = self._fetch(new).iter_slices(_ROWS)
            self._places[new] = self.profiles.size + np.arange(new.size)
            self.profiles = join_records(
                [self.profiles, *self._workers.map(_profile, reads, self._annotator)]
            )
        return np.asarray(self._places[rows])

    def weigh(self, firsts: Ints, seconds: Ints) -> Floats:
        """The evidence, in nats, that the two rows of each pair are related. NaN if they cannot be."""
        firsts, seconds = self.places(firsts), self.places(seconds)
        length, locus = self.profiles.length, self.profiles.locus
        usable = np.flatnonzero(
            (length[firsts] > 0) & (length[seconds] > 0) & (locus[firsts] == locus[seconds])
        )
        parts = np.array_split(usable, usable.size // _PAIRS + 1)
        tasks, ceiling = ((firsts[part], seconds[part]) for part in parts), self.needed - JUNCTION_AT_LEAST
        found = np.full(firsts.size, np.nan)
        found[usable] = np.concatenate(
            list(self._workers.map(pair_evidence, tasks, self.profiles, self.background, ceiling))
        )
        return found


def _profile(reads: pl.DataFrame, annotator: Annotator) -> Records:
    profiles = from_frames(locate(pack(reads["sequence"]), annotator.index))
    if (lacking := np.flatnonzero(profiles.length == 0)).size:
        profiles[lacking] = from_calls(reads[lacking], annotator.reference)
    usable = np.flatnonzero(profiles.length > 0)
    profiles[usable] = weigh(take_records(profiles, usable), annotator.index)
    return profiles
