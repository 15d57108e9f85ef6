"""Germline trees as JSON values."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from clonaire.germlines.reference import Allele, GermlineTree
from clonaire.kernels.arrays import Ints
from clonaire.phylo.gtr import Gtr
from clonaire.phylo.newick import from_newick, to_newick


class StoredTrees(Mapping[tuple[str, str], GermlineTree]):
    """Parses each tree when it is first asked for, so that loading a reference stays quick."""

    def __init__(self, stored: list[dict[str, Any]], by_name: Mapping[str, Allele]) -> None:
        self._stored = {(tree["locus"], tree["segment"]): tree for tree in stored}
        self._by_name = by_name
        self._parsed: dict[tuple[str, str], GermlineTree] = {}

    def __getitem__(self, key: tuple[str, str]) -> GermlineTree:
        if key not in self._parsed:
            stored = self._stored[key]
            self._parsed[key] = GermlineTree(
                from_newick(stored["newick"], tuple(stored["columns"])),
                Gtr(tuple(stored["rates"]), tuple(stored["frequencies"])),
                tuple(self._by_name[name] for name in stored["columns"]),
                tuple(_from_runs(runs) for runs in stored["columns"].values()),
            )
        return self._parsed[key]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)


def tree_to_json(germline: GermlineTree) -> dict[str, Any]:
    rows = zip(germline.alleles, germline.columns, strict=True)
    return {
        "locus": germline.alleles[0].locus,
        "segment": germline.alleles[0].segment,
        "rates": [round(rate, 5) for rate in germline.model.rates],
        "frequencies": germline.model.frequencies,
        "newick": to_newick(germline.tree),
        "columns": {allele.name: _to_runs(columns) for allele, columns in rows},
    }


def _to_runs(columns: Ints) -> str:
    """Such as "0:27 30:90", where each end is one past the run."""
    breaks = [0, *np.flatnonzero(np.diff(columns) > 1) + 1, columns.size]
    return " ".join(f"{columns[start]}:{columns[end - 1] + 1}" for start, end in pairwise(breaks))


def _from_runs(runs: str) -> Ints:
    return np.concatenate([np.arange(*map(int, run.split(":"))) for run in runs.split()])
