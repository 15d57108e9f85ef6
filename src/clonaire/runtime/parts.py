"""Frames that wait on disk. A run's store, its unfinished work and any rows that spill are all kept so."""

import io
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import polars.selectors as cs


@dataclass(frozen=True)
class Parts:
    """A folder of Parquet files, known by names such as `rows/7`. A part is there whole, or not at all."""

    folder: Path
    is_compressed: bool = True  # It costs more time than it saves for rows that are read back at once.

    def path(self, name: str, ending: str = ".parquet") -> Path:
        return self.folder / f"{name}{ending}"

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def write(self, name: str, frame: pl.DataFrame) -> None:
        # Polars would hide a full disk in its own error.
        write_whole(self.path(name), parquet_bytes(frame, is_compressed=self.is_compressed))

    def scan(self, *names: str) -> pl.LazyFrame:
        return pl.scan_parquet(list(map(self.path, names)), glob=False, hive_partitioning=False)

    def read(self, name: str, columns: Iterable[str] | None = None) -> pl.DataFrame:
        """The whole part, or those of the columns that it has."""
        rows = self.scan(name)
        return (rows if columns is None else rows.select(cs.by_name(*columns, require_all=False))).collect()

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def append(self, pile: str, frame: pl.DataFrame) -> None:
        """Add to a pile of frames. Only one thread may add to each pile."""
        self.write(f"{pile}/{self._count(pile)}", frame)

    def sort_out(self, piles: str, rows: pl.DataFrame) -> None:
        """Add each row to the pile `piles/N`, where N is in its column `bucket`."""
        for (bucket,), own in rows.partition_by("bucket", as_dict=True, include_key=False).items():
            self.append(f"{piles}/{bucket}", own)

    def drain(self, pile: str) -> list[pl.DataFrame]:
        """The frames of a pile, in the order in which they came. The pile is then gone."""
        frames = [self.read(f"{pile}/{number}") for number in range(self._count(pile))]
        shutil.rmtree(self.folder / pile, ignore_errors=True)
        return frames

    def _count(self, pile: str) -> int:
        return sum(1 for _ in (self.folder / pile).glob("*.parquet"))


def parquet_bytes(frame: pl.DataFrame, *, is_compressed: bool = True) -> bytes:
    content = io.BytesIO()
    frame.write_parquet(
        content,
        compression="zstd" if is_compressed else "uncompressed",
        compression_level=1,
        statistics=False,
    )
    return content.getvalue()


def write_whole(path: Path, content: bytes | memoryview) -> None:
    """Workers on several machines may write one file at once, if a task is repeated."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def temporary_parts(inside: Path | None = None, *, is_compressed: bool = True) -> Iterator[Parts]:
    """Keep parts in a hidden folder that only this user can read, by default among the system's own."""
    with TemporaryDirectory(prefix=".clonaire-", dir=inside, ignore_cleanup_errors=True) as folder:
        yield Parts(Path(folder).absolute(), is_compressed)
