"""More rows than fit in memory."""

import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Self

import polars as pl


def frame_bytes(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc(None, compression="lz4").getvalue()


class Shuffle:
    """Rows that come in one order, and are wanted a bucket at a time."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._extents: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def add(self, rows: pl.DataFrame) -> None:
        """By their column `bucket`. Add all before taking any."""
        for (bucket,), own in rows.partition_by("bucket", as_dict=True, include_key=False).items():
            self.put(bucket, own)

    def put(self, bucket: int, rows: pl.DataFrame) -> None:
        self._extents[bucket].append((self._file.tell(), self._file.write(frame_bytes(rows))))

    def take(self, bucket: int) -> list[pl.DataFrame]:
        frames = []
        for start, size in self._extents.pop(bucket, ()):
            self._file.seek(start)
            frames.append(pl.read_ipc(self._file.read(size)))
        return frames
