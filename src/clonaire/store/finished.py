"""Reading the folder of a finished run.

Everything comes from its store, but for the rows of a run that wrote them as Parquet. A folder of format
version 1 has no store, and a user may have deleted it to save room.
The tables that were written for people are then read instead.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.scanning import BATCH_SIZE, Scanner
from clonaire.formats.tables import ENDINGS
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.repertoire.lineages import sizes_from_columns
from clonaire.runtime.parts import Parts
from clonaire.store.fits import Fits
from clonaire.store.record import RECORD, read_record
from clonaire.store.rows import StoredTable

STORE = "store"
GERMLINES = "germlines"
SUBJECT_GERMLINES = "subject_germlines"  # A setting in `run.json`, where subjects have different sets.
TREES = "trees"
STATS = "stats"
REPORT = "report.html"
_PARQUET_ROWS = "rearrangements.parquet"


class RunFolder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.record = folder, read_record(folder)
        self.store = Parts((folder / STORE).absolute())
        self.fits, self._has_store = Fits(self.store), self.store.has("tables/samples")
        self._quote = None if self.record.files is None else '"'  # Version 1 quoted no cell.

    @cached_property
    def reference(self) -> Reference:
        """The set that most subjects have, with the new alleles of all of them."""
        return load_reference(self.folder / GERMLINES)

    @property
    def has_several_sets(self) -> bool:
        return SUBJECT_GERMLINES in self.record.settings

    @property
    def references(self) -> list[Reference]:
        """Each of the run's sets once."""
        subject_of = {name: one for one, name in self.record.settings.get(SUBJECT_GERMLINES, {}).items()}
        return self.references_of(list(subject_of.values())) or [self.reference]

    def references_of(self, subjects: Sequence[str]) -> list[Reference]:
        """For each subject its own set, with the new alleles."""
        names = self.record.settings.get(SUBJECT_GERMLINES, {})
        others = {names[one] for one in subjects if one in names} - {self.reference.name}
        loaded = {name: load_reference(self.folder / GERMLINES / name) for name in others}
        return [loaded.get(names.get(subject), self.reference) for subject in subjects]

    def rows(self) -> StoredTable | Scanner:
        if self.store.has("columns") or (self._has_store and (self.folder / _PARQUET_ROWS).is_file()):
            return stored_rows(self.folder)
        return Scanner(self._needed("rearrangements"))

    def table(self, name: str) -> pl.DataFrame:
        """A small table such as `samples` or `stats/usage`. One that the run did not make is empty."""
        if self._has_store:
            return self.store.read(f"tables/{name}") if self.store.has(f"tables/{name}") else pl.DataFrame()
        path = self._needed(name) if name == "samples" else self.export(name)
        return pl.DataFrame() if path is None else pl.concat(_exported(path, self._quote))

    def lineages(self) -> Iterator[pl.DataFrame]:
        """Yield the lineages in batches, largest first. The column SIZES lists their sizes in the samples."""
        if not self._has_store:
            for batch in _exported(self._needed("lineages"), self._quote):
                yield sizes_from_columns(batch)
            return
        for number in range(len(list((self.store.folder / "lineages").glob("*.parquet")))):
            yield self.store.read(f"lineages/{number}")

    def export(self, name: str) -> Path | None:
        """The file of a table, in whichever form it was written."""
        return next(filter(Path.is_file, (self.folder / f"{name}.{ending}" for ending in ENDINGS)), None)

    def _needed(self, name: str) -> Path:
        if path := self.export(name):
            return path
        raise InputError(
            f"{self.folder} has no {name}.tsv or .parquet. Give the folder of a finished run, or a table."
        )


def stored_rows(folder: Path) -> StoredTable:
    """Those of a run that has a store."""
    if (store := Parts((folder / STORE).absolute())).has("columns"):
        return StoredTable.of_parts(str(folder), store)
    return StoredTable(str(folder), partial(_exported, folder / _PARQUET_ROWS, None))


def _exported(path: Path, quote: str | None, wanted: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
    """Read a table just as it was written. No column is renamed, as `Scanner` might."""
    try:
        rows = (
            pl.scan_parquet(path, glob=False)
            if path.suffix == ".parquet"
            else pl.scan_csv(path, separator="\t", quote_char=quote, infer_schema=False, glob=False)
        )
        rows = rows.select(name for name in rows.collect_schema() if wanted is None or name in wanted)
        batches = rows.collect_batches(chunk_size=BATCH_SIZE)
        yield next(batches, rows.clear().collect())
        yield from batches
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} is damaged ({cause}). Copy it again, or run again.") from error


def run_in(source: object) -> RunFolder | None:
    """The run whose folder this is."""
    is_run = isinstance(source, str | os.PathLike) and os.path.isfile(Path(source, RECORD))  # noqa: PTH113
    return RunFolder(Path(source)) if is_run else None  # type: ignore[arg-type]


def run_around(source: object) -> RunFolder | None:
    """The run in whose folder this file lies. Another program's run.json makes no run."""
    if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):  # noqa: PTH113
        return None
    folder = Path(source).parent
    return run_in(folder) if (folder / GERMLINES / "reference.json").is_file() else None
