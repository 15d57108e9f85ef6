"""Unique read ids, as Dowser and Change-O need them."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from clonaire.arrays import Flags, Words


def hash_ids(ids: pl.Series) -> Words:
    return ids.hash().to_numpy()


class UniqueIds:
    """Renames each repeat of an id to `id_2`, `id_3` and so on. Memory is 8 bytes a read, and the repeats."""

    def __init__(self, hashes: Iterable[Words]) -> None:
        self._all = np.sort(np.concatenate(list(hashes)))
        self._repeated = np.unique(self._all[1:][self._all[1:] == self._all[:-1]], sorted=True)
        self.count = self._all.size
        self._last_suffix: dict[str, int] = {}

    def rename(self, reads: pl.DataFrame) -> pl.DataFrame:
        """Call it on each batch in turn. `original_id` is added, and filled where the id changed."""
        ids = reads["sequence_id"]
        rows = np.flatnonzero(_holds(self._repeated, hash_ids(ids)) | (ids == "").to_numpy())
        unique = ids.clone().scatter(rows, self._next_names(ids.gather(rows).to_list())) if rows.size else ids
        return reads.with_columns(sequence_id=unique, original_id=pl.when(unique != ids).then("sequence_id"))

    def _next_names(self, ids: list[str]) -> list[str]:
        names, waiting = ids.copy(), np.arange(len(ids))
        while waiting.size:  # A new name may be one that the file uses itself.
            for row in waiting:
                suffix = self._last_suffix[ids[row]] = self._last_suffix.get(ids[row], 0) + 1
                names[row] = ids[row] if suffix == 1 and ids[row] else f"{ids[row]}_{suffix}"
            is_taken = _holds(self._all, hash_ids(pl.Series([names[row] for row in waiting])))
            waiting = waiting[is_taken & np.array([names[row] != ids[row] for row in waiting])]
        return names


def _holds(ordered: Words, values: Words) -> Flags:
    return np.asarray(np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values))
