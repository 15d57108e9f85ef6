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
        self._taken: set[str] = set()

    def rename(self, reads: pl.DataFrame) -> pl.DataFrame:
        """Call it on each batch in turn. `original_id` is added, and filled where the id changed."""
        ids = reads["sequence_id"]
        rows = np.flatnonzero(_holds(self._repeated, hash_ids(ids)) | (ids == "").to_numpy())
        unique = ids.clone().scatter(rows, self._next_names(ids.gather(rows).to_list())) if rows.size else ids
        return reads.with_columns(sequence_id=unique, original_id=pl.when(unique != ids).then("sequence_id"))

    def _next_names(self, ids: list[str]) -> list[str]:
        while True:  # A new name may be one that the file uses itself.
            suffixes = {name: self._last_suffix.get(name, 0) for name in ids}
            names = [self._next_name(name, suffixes) for name in ids]
            new = pl.Series(
                [name for name, old in zip(names, ids, strict=True) if name != old], dtype=pl.String
            )
            taken = new.filter(_holds(self._all, hash_ids(new)))
            if taken.is_empty():
                self._last_suffix |= suffixes
                return names
            self._taken.update(taken)

    def _next_name(self, name: str, suffixes: dict[str, int]) -> str:
        suffixes[name] += 1
        if suffixes[name] == 1 and name:
            return name
        while f"{name}_{suffixes[name]}" in self._taken:
            suffixes[name] += 1
        return f"{name}_{suffixes[name]}"


def _holds(ordered: Words, values: Words) -> Flags:
    return np.asarray(np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values))
