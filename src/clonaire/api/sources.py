"""What every step command starts with: its rows, and the reference and models that go with them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl

from clonaire.annotation.placement.callers import Method, load_method
from clonaire.formats.files import STANDARD_STREAM, PathLike, Source
from clonaire.formats.pasted import Sequences, as_file_or_frame
from clonaire.formats.proteins import read_proteins
from clonaire.formats.reads import open_reads
from clonaire.formats.scanning import Scanner
from clonaire.formats.tables import TableLike, table_name
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts, temporary_parts
from clonaire.store.finished import RunFolder, run_around, run_in
from clonaire.store.rows import StoredTable
from clonaire.study.arrivals import Arrival
from clonaire.study.learning import Learner
from clonaire.study.references import could_have_made, reference_for_calls

# None stands for the run's own. Without a run it is the bundled set that fits, and the default model.
Germlines: TypeAlias = PathLike | Reference | None
ModelLike: TypeAlias = PathLike | Model | None


class Table(NamedTuple):
    rows: Scanner | StoredTable
    run: RunFolder | None  # The run whose folder this is, or in whose folder the table lies.

    @property
    def name(self) -> str:
        return self.rows.name


def open_table(table: TableLike) -> Table:
    run = run_in(table)
    return Table(run.rows(), run) if run else Table(Scanner(table), run_around(table))


class Opened(NamedTuple):
    arrival: Arrival
    run: RunFolder | None


def open_sequences(reads: Sequences | Source, wanted: Sequence[str] | None = None) -> Opened:
    """Reads with `sequence_id` and a clean `sequence`. Of a run's own rows only the `wanted` are read."""
    if isinstance(reads, Source):
        return Opened(Arrival(reads.name, "", open_reads(reads)()), run_around(reads.path))
    source = as_file_or_frame(reads)
    if run := run_in(source):
        rows = run.rows()
        batches = rows.batches(wanted) if isinstance(rows, StoredTable) else open_reads(rows.name)()
        return Opened(Arrival(rows.name, "", batches), run)
    return Opened(Arrival(table_name(source), "", open_reads(source)()), run_around(source))


def open_proteins_or_reads(given: Sequences, wanted: Sequence[str] | None = None) -> pl.DataFrame | Opened:
    """Proteins as `read_proteins` gives them, or else what `open_sequences` does."""
    sequences = as_file_or_frame(given)
    if not isinstance(sequences, pl.DataFrame) and Path(sequences).is_dir():
        return open_sequences(sequences, wanted)
    source = sequences if isinstance(sequences, pl.DataFrame) else Source(sequences)
    proteins = read_proteins(source)
    return open_sequences(source) if proteins is None else proteins


def files_of(*sources: object) -> list[object]:
    """For `check_output`: a run's folder stands for the table of its rows."""
    return [run.export("rearrangements") if (run := run_in(source)) else source for source in sources]


class Choices(NamedTuple):
    """The user's reference and model. They are loaded before any work, so that a fault shows at once."""

    reference: Reference | None
    method: Method | None

    @classmethod
    def of(cls, germlines: Germlines, model: ModelLike, *, calls_genes: bool = False) -> "Choices":
        """Load them. IgSCUEAL's method is allowed only for a command that `calls_genes`."""
        load = load_method if calls_genes else load_model
        return cls(
            None if germlines is None else load_reference(germlines), None if model is None else load(model)
        )

    def learner(
        self, run: RunFolder | None, calls: pl.DataFrame, name: str, *, strict: bool = True
    ) -> Learner:
        """`calls` counts the `rows` of each `v_call`.

        Reads without calls, or with those of another species, are of no run, in whatever folder they lie.
        """
        if run is None or not calls["v_call"].count() or not could_have_made(run.references, calls):
            reference = self.reference or reference_for_calls(calls, name, strict=strict)
            # A `strict` command goes on to use the table's calls, so the reads may not overrule them.
            chooses = self.reference is None and not (strict and calls["v_call"].count())
            return Learner(reference, self.method or load_model(), chooses=chooses)
        own = load_method("igscueal" if run.record.settings.get("model") == "igscueal" else "default")
        is_as_run = self.reference is None and self.method is None
        stored, chooses = run.fits if is_as_run else None, self.reference is None and run.has_several_sets
        return Learner(self.reference or run.reference, self.method or own, stored, chooses)


@contextmanager
def temporary_store(out: PathLike | None, workers: Workers) -> Iterator[Parts]:
    """Make a folder for work beside the output, where there is room and a cluster's workers can see it."""
    place = Path.cwd() if workers.is_remote else None
    if out is not None and Path(out) != STANDARD_STREAM and (Path(out).is_file() or not Path(out).exists()):
        place = next(folder for folder in Path(out).resolve().parents if folder.is_dir())
    with temporary_parts(place) as parts:
        workers.share(parts.folder)
        yield parts


def as_it_is(table: pl.DataFrame, is_first: bool) -> pl.DataFrame:
    """How a stage finishes each table when the caller wants a frame, and not a file."""
    return table
