"""Unique read ids, as Dowser and Change-O need them."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from clonaire.kernels.arrays import Flags, Words


def hash_ids(ids: pl.Series) -> Words:
    return ids.hash().to_numpy()


class UniqueIds:
    """Renames each repeat of an id to `id_2`, `id_3` and so on. Memory is 8 bytes a read, and the repeats."""

    def __init__(self, hashes: Iterable[Words]) -> None:
        self._all = np.sort(np.concatenate(list(hashes)))
        self._repeated = np.unique(self._all[1:][self._all[1:] == self._all[:-1]], sorted=True)
        self.count = self._all.size
        self._last_suffix: dict[str, int] = {}

    def would_rename(self, hashes: Words) -> bool:
        """Whether a batch with these hashes has a repeated or an empty id."""
        return bool((_holds(self._repeated, hashes) | (hashes == hash_ids(pl.Series([""])))).any())

    def rename(self, reads: pl.DataFrame) -> pl.DataFrame:
        """Call it on each batch in turn. `original_id` is filled where the id changed, unless it has one."""
        ids = reads["sequence_id"]
        rows = np.flatnonzero(_holds(self._repeated, hash_ids(ids)) | (ids == "").to_numpy())
        unique = ids.clone().scatter(rows, self._next_names(ids.gather(rows))) if rows.size else ids
        original = pl.coalesce(pl.col("^original_id$").cast(pl.String), pl.when(unique != ids).then(ids))
        return reads.with_columns(sequence_id=unique, original_id=original)

    def _next_names(self, ids: pl.Series) -> pl.Series:
        wanted = ids.alias("id").value_counts(name="wanted")
        last = pl.Series([self._last_suffix.get(name, 0) for name in wanted["id"].to_list()])
        wanted, found = wanted.with_columns(last=last, tried=pl.col("wanted").cast(pl.Int64)), []
        while wanted.height:  # The file may use the next names too. Doubling the search keeps this linear.
            names = self._free_names(wanted)
            served = names.filter(pl.col("turn") == pl.col("wanted"))
            self._last_suffix.update(zip(served["id"].to_list(), served["suffix"].to_list(), strict=True))
            found.append(names.join(served, "id", "semi"))
            wanted = wanted.join(served, "id", "anti").with_columns(tried=2 * pl.col("tried"))
        return pl.concat(found).sort("id", "suffix")["name"].gather(ids.rank("ordinal") - 1)

    def _free_names(self, wanted: pl.DataFrame) -> pl.DataFrame:
        """For each id, as many names as are wanted, if so many of those to be tried are free."""
        suffixes = pl.int_ranges(pl.col("last") + 1, pl.col("last") + 1 + pl.col("tried"))
        is_first = (pl.col("suffix") == 1) & (pl.col("id") != "")
        names = wanted.select("id", "wanted", suffix=suffixes).explode("suffix")
        names = names.with_columns(
            name=pl.when(is_first).then("id").otherwise(pl.format("{}_{}", "id", "suffix"))
        )
        free = names.filter(is_first | pl.Series(~_holds(self._all, hash_ids(names["name"]))))
        place = pl.int_range(pl.len())
        turn = 1 + place - pl.when(pl.col("id").is_first_distinct()).then(place).forward_fill()
        return free.with_columns(turn=turn).filter(pl.col("turn") <= pl.col("wanted"))


def _holds(ordered: Words, values: Words) -> Flags:
    return np.asarray(np.searchsorted(ordered, values, "right") > np.searchsorted(ordered, values))
