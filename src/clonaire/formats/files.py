"""Opening inputs, and writing outputs so that none looks finished before it is."""

import io
import logging
import math
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO, TypeAlias

from xopen import xopen

from clonaire.errors import InputError, UsageError

PathLike: TypeAlias = str | os.PathLike[str]
STANDARD_STREAM = Path("-")
MAX_EXPANSION, FREE_BYTES = 400, 128 << 20
MAX_RECORD_BYTES = 64 << 20  # Of a read, or a line of a table.
MAX_SETTINGS_BYTES = 64 << 20  # Of a file of germlines, primers or a model.
_CHUNK_BYTES = 4 << 20


class Source:
    """An input that can be read more than once, even if it came down a pipe."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.name = "standard input" if self.path == STANDARD_STREAM else str(path)
        if self.path == STANDARD_STREAM:
            self._keep_copy(sys.stdin.buffer)
        elif self.path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        elif not self.path.exists():
            raise InputError(f"{path} does not exist. Check the name and the folder.")
        elif not self.path.is_file():
            with self.path.open("rb") as pipe:
                self._keep_copy(pipe)

    def _keep_copy(self, stream: IO[bytes]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="clonaire-")
        self.path = Path(self._folder.name, "input")
        with self.path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def open(self) -> Iterator[Callable[[int], bytes]]:
        """A function that reads so many bytes, decompressed if need be."""
        total = 0

        def read(size: int) -> bytes:
            nonlocal total
            try:
                data = stream.read(size)
            except MemoryError:
                raise
            except Exception as error:  # Each decompressor has error classes of its own.
                raise InputError(f"{self.name} is cut short or damaged ({error}). Copy it again.") from error
            total += len(data)
            check_expansion(self.name, raw.tell(), total)
            return data

        with self.path.open("rb") as raw, xopen(raw, "rb", threads=0) as stream:
            yield read

    def content(self, *, most: float = math.inf, holding: str = "") -> bytes:
        """All of it. `most` is the limit in bytes for a file `holding` what this one should."""
        whole = io.BytesIO()
        with self.open() as read:
            while chunk := read(_CHUNK_BYTES):
                whole.write(chunk)
                if whole.tell() > most:
                    raise InputError(
                        f"{self.name} is over {most / 2**20:.0f} MB, the limit for {holding}. "
                        "Check that it is the file you meant."
                    )
        return whole.getvalue()


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    """Refuse a small file that would fill the memory. Real data shrinks far less."""
    if unpacked > FREE_BYTES + MAX_EXPANSION * packed:
        raise InputError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size. "
            "If it is the file you meant, give it as uncompressed text."
        )


def check_output(path: PathLike, *, force: bool, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, an output that would replace a result without `force`, or any input."""
    target = Path(path)
    if target == STANDARD_STREAM or not target.exists():
        return
    for source in inputs:
        if isinstance(source, str | os.PathLike) and os.path.exists(source) and target.samefile(source):  # noqa: PTH110
            raise UsageError(f"{path} is an input too. Choose another name for the output.")
    if target.is_dir():
        raise UsageError(f"{path} is a folder. Name a file for the output.")
    if target.is_file() and not force:
        raise UsageError(f"{path} exists. Choose another name, or replace it with --force.")


def set_aside(path: Path) -> None:
    """Make way for a result without losing a file of the user's that has its name."""
    if os.path.lexists(path):
        names = (path.with_name(f"yours{number or ''}_{path.name}") for number in count())
        new = path.rename(next(name for name in names if not os.path.lexists(name)))
        logging.getLogger("clonaire").warning(f"No earlier run wrote {path}, so it was kept as {new.name}.")


@contextmanager
def finished_file(path: PathLike) -> Iterator[IO[bytes]]:
    """A stream whose bytes appear under `path` only when the block ends without an error."""
    target = Path(path)
    if target == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif target.exists() and not target.is_file():  # A pipe or a device must not be renamed away.
        with target.open("wb") as stream:
            yield stream
    else:
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
        try:
            with partial.open("wb") as stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
