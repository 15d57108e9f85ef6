"""What a report needs of every row, noted while a run writes them: reading them again takes minutes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from clonaire.formats.scanning import parse_block
from clonaire.formats.tables import Encoded
from clonaire.reporting.reads import COUNTED, READ, SIFTED
from clonaire.reporting.tables import header_of
from clonaire.runtime.shuffle import Shuffle

_ROWS_A_BATCH = 1 << 17


def index_rows(table: pl.DataFrame, text: Encoded) -> pl.DataFrame:
    """A few cells of each row, and the `offset` of its line in its text, which may start with a header."""
    starts, size = [np.zeros(1, np.int64)], 0
    for piece in text:
        starts.append(size + 1 + np.flatnonzero(np.frombuffer(piece, np.uint8) == ord("\n")))
        size += len(piece)
    texts = (pl.col(name).cast(pl.String) for name in (*COUNTED, *SIFTED) if name in table)
    cells = table.select(pl.when(cell != "").then(cell) for cell in texts)
    return cells.with_columns(offset=np.concatenate(starts)[-1 - table.height : -1])


class RowIndex:
    def __init__(self, path: Path, shuffle: Shuffle) -> None:
        self.path, self._shuffle = path, shuffle
        self._waiting, self._batches = list[pl.DataFrame](), 0

    def add(self, rows: pl.DataFrame, offset: int) -> None:
        """From `index_rows`, for a text that is written at that offset."""
        if sum(part.height for part in self._waiting) >= _ROWS_A_BATCH:
            self._shuffle.put(self._batches, pl.concat(self._waiting))
            self._waiting, self._batches = [], self._batches + 1
        self._waiting.append(rows.with_columns(pl.col("offset") + offset))

    def batches(self) -> Iterator[pl.DataFrame]:
        for number in range(self._batches):
            yield from self._shuffle.take(number)
        yield pl.concat(self._waiting)

    def widen(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Fetch the other cells of some rows."""
        header, lines = header_of(self.path), []
        with self.path.open("rb") as stream:
            for offset in rows["offset"]:
                stream.seek(offset)
                lines.append(stream.readline())
        lacking = [name for name in READ.names if name not in rows]
        return rows.hstack(parse_block(b"".join(lines), header, lacking)) if lines else rows
