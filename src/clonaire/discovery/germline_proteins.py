"""The V and J alleles of a reference as codons, on the grid of IMGT's positions.

Alleles are numbered by the same library as the proteins, so that both have their gaps at the same places.
A grid has the part of a gene that is always kept, and then its codons in the CDR3, the nearest first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.discovery.schemes import number_chains, on_grid, regions, split_position, starts_in_cdr
from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.alphabet import RESIDUES, N, encode
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.packed import pack
from clonaire.model.parameters import contexts

CYS, TRP, LAST = 104, 118, 128  # The two ends of the junction, and the end of the domain.
INTO_CDR3 = 10  # The codons of a gene that are followed into the CDR3.
UNKNOWN, GAP = ord("X"), ord(".")
_FRAMEWORK_STARTS = (39, 66, TRP)
_STAND_IN_CDR3 = "XXXXXXXXX"


class Genes(NamedTuple):
    alleles: tuple[Allele, ...]
    codons: Bytes  # (allele, column, 3)
    contexts: Ints  # The 5-mer around each of those bases.
    residues: Bytes  # (allele, column): GAP at a position that the gene skips, UNKNOWN past its ends.

    @property
    def kept(self) -> int:
        """The number of columns before those of the CDR3."""
        return int(self.residues.shape[1] - INTO_CDR3)


def v_genes(reference: Reference) -> Genes:
    # The library expects a whole domain, so each V is given the end of a J of its locus.
    ends = {j.locus: _STAND_IN_CDR3 + protein_of(j.sequence[j.anchor :]) for j in reversed(reference.j)}
    heads = [protein_of(v.completed[v.anchor % 3 : v.anchor + 3]) for v in reference.v]
    proteins = pl.Series([head + ends.get(v.locus, "") for v, head in zip(reference.v, heads, strict=True)])
    domains = number_chains(proteins, pl.Series([v.locus for v in reference.v]), "imgt")
    starts = np.full((len(heads), CYS + INTO_CDR3), -1)
    for row, first, layout in domains.select("row", "start", "layout").iter_rows():
        anchor = reference.v[row].anchor
        for at, (number, rank) in enumerate(map(split_position, layout.split(" ")), first):
            if number < CYS and not rank:
                starts[row, number - 1] = anchor % 3 + 3 * at
        starts[row, CYS - 1 :] = anchor + 3 * np.arange(INTO_CDR3 + 1)
    genes = _lay(reference.v, starts)
    has_begun = np.maximum.accumulate(starts, axis=1) >= 0
    genes.residues[(starts < 0) & has_begun] = GAP
    return genes


def j_genes(reference: Reference) -> Genes:
    steps = np.concatenate([np.arange(LAST - TRP + 1), -1 - np.arange(INTO_CDR3)])
    return _lay(reference.j, np.array([j.anchor for j in reference.j])[:, None] + 3 * steps)


def _lay(alleles: Sequence[Allele], starts: Ints) -> Genes:
    """`starts` has the first base of each column's codon. One that lies outside the allele is unknown."""
    width = max(int(starts.max()) + 3, *(len(allele.completed) for allele in alleles)) + 1
    bases = np.full((len(alleles), width), N, np.uint8)
    for row, allele in zip(bases, alleles, strict=True):
        row[: len(allele.completed)] = encode(allele.completed)
    places = np.where(starts[..., None] < 0, width - 1, starts[..., None] + np.arange(3))
    rows = np.arange(len(alleles))[:, None, None]
    codons = bases[rows, places]
    return Genes(tuple(alleles), codons, contexts(bases)[rows, places], RESIDUES[*np.moveaxis(codons, 2, 0)])


def protein_of(dna: str) -> str:
    codons = encode(dna.upper()[: len(dna) // 3 * 3]).reshape(-1, 3)
    return bytes(RESIDUES[tuple(codons.T)]).decode()


def facing_genes(domains: pl.DataFrame) -> tuple[Bytes, Bytes]:
    """The residues of IMGT-numbered domains in the columns of `v_genes`, and in those of `j_genes`."""
    grid = on_grid(domains, [str(number) for number in range(1, LAST + 1)])
    is_there = grid > 0
    is_inside = np.maximum.accumulate(is_there, 1) & np.maximum.accumulate(is_there[:, ::-1], 1)[:, ::-1]
    grid = np.where(is_there, grid, np.where(is_inside, GAP, UNKNOWN)).astype(np.uint8)
    # The part of a CDR that a fragment starts with has wrong positions.
    cut = np.flatnonzero(starts_in_cdr(domains, "imgt").to_numpy())
    frameworks = np.array(_FRAMEWORK_STARTS)[
        np.searchsorted(_FRAMEWORK_STARTS, is_there[cut].argmax(axis=1) + 1)
    ]
    grid[cut] = np.where(np.arange(1, LAST + 1) < frameworks[:, None], UNKNOWN, grid[cut])
    cdr3 = regions(domains, "imgt")["cdr3_aa"].fill_null("")
    from_v, from_j = (
        pack(side.str.head(INTO_CDR3).str.pad_end(INTO_CDR3, chr(UNKNOWN))).data.reshape(-1, INTO_CDR3)
        for side in (cdr3, cdr3.str.reverse())
    )
    return np.hstack([grid[:, :CYS], from_v]), np.hstack([grid[:, TRP - 1 :], from_j])
