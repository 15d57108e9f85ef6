"""What a run keeps on disk while it works."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import polars as pl

from clonaire.formats.files import finished_file

_SPARE_ROOM = 8 << 30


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
