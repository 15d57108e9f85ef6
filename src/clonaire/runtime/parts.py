"""Frames that wait on disk. A run's store, its unfinished work and any rows that spill are all kept so."""

import io
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypeAlias

import polars as pl
import polars.selectors as cs

Compression: TypeAlias = Literal["zstd", "lz4"]


@dataclass(frozen=True)
class Parts:
    """A folder of frames, known by names such as `rows/7`. A part is there whole, or not at all."""

    folder: Path
    compression: Compression | None = "zstd"  # None for Arrow files, which take a fifth of the time.

    def path(self, name: str, ending: str | None = None) -> Path:
        return self.folder / f"{name}{ending or ('.parquet' if self.compression else '.arrow')}"

    def has(self, name: str) -> bool:
        return self.path(name).is_file()

    def write(self, name: str, frame: pl.DataFrame) -> None:
        content = parquet_bytes(frame, self.compression) if self.compression else _arrow_bytes(frame)
        write_whole(self.path(name), content)  # Polars would hide a full disk in its own error.

    def scan(self, *names: str) -> pl.LazyFrame:
        scan = pl.scan_parquet if self.compression else pl.scan_ipc
        return scan(list(map(self.path, names)), glob=False, hive_partitioning=False)

    def read(self, name: str, columns: Iterable[str] | None = None) -> pl.DataFrame:
        """The whole part, or those of the columns that it has."""
        rows = self.scan(name)
        return (rows if columns is None else rows.select(cs.by_name(*columns, require_all=False))).collect()

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)

    def sort_out(self, piles: str, turn: int, rows: pl.DataFrame) -> None:
        """Add each row to the pile `piles/N`, where N is in its column `bucket`. Each turn comes once."""
        for (bucket,), own in rows.partition_by("bucket", as_dict=True, include_key=False).items():
            self.write(f"{piles}/{bucket}/{turn}", own)

    def pile(self, name: str) -> list[pl.DataFrame]:
        """The frames of a pile, in the order of their turns."""
        turns = sorted(int(path.stem) for path in (self.folder / name).glob("[0-9]*"))
        return [self.read(f"{name}/{turn}") for turn in turns]

    def clear(self, name: str) -> None:
        """Remove a pile, or any other folder of parts."""
        shutil.rmtree(self.folder / name, ignore_errors=True)


def parquet_bytes(frame: pl.DataFrame, compression: Compression = "zstd") -> bytes:
    content = io.BytesIO()
    level = 1 if compression == "zstd" else None
    frame.write_parquet(content, compression=compression, compression_level=level, statistics=False)
    return content.getvalue()


def _arrow_bytes(frame: pl.DataFrame) -> memoryview:
    content = io.BytesIO()
    frame.write_ipc(content, compat_level=pl.CompatLevel.oldest())  # Its text is the quickest to write.
    return content.getbuffer()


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
def temporary_parts(inside: Path | None = None) -> Iterator[Parts]:
    """Keep parts in a hidden folder that only this user can read, by default among the system's own."""
    with TemporaryDirectory(prefix=".clonaire-", dir=inside, ignore_cleanup_errors=True) as folder:
        yield Parts(Path(folder).absolute(), None)
