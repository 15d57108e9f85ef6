"""What a run keeps on disk while it works."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Self
from zipfile import ZipFile, is_zipfile

import polars as pl

from clonaire.formats.files import finished_file

_SPARE_ROOM = 8 << 30


def frame_bytes(frame: pl.DataFrame) -> bytes:
    return frame.write_ipc(None, compression="lz4").getvalue()


class Spool:
    """The results of finished steps, each a file of named members. They outlive a run that is stopped."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, step: str) -> bool:
        return is_zipfile(self.folder / step)

    def save(self, step: str, members: Mapping[str, bytes]) -> None:
        with finished_file(self.folder / step) as stream, ZipFile(stream, "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    def drop_if_short_of_room(self, step: str) -> None:
        """For a step that this run is done with. If the run is stopped, the next must then repeat it."""
        if shutil.disk_usage(self.folder).free < _SPARE_ROOM:
            (self.folder / step).unlink()

    def read(self, step: str, member: str) -> bytes:
        with ZipFile(self.folder / step) as archive:
            return archive.read(member)

    def frame(self, step: str, member: str, columns: list[str] | None = None) -> pl.DataFrame:
        return pl.read_ipc(self.read(step, member), columns=columns)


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
            self._extents[bucket].append((self._file.tell(), self._file.write(frame_bytes(own))))

    def take(self, bucket: int) -> list[pl.DataFrame]:
        frames = []
        for start, size in self._extents.pop(bucket, ()):
            self._file.seek(start)
            frames.append(pl.read_ipc(self._file.read(size)))
        return frames
