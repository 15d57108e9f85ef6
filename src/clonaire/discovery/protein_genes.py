"""The probability of each V and J allele, given a protein.

A residue is as likely as all the codons that spell it, each reached from the germline's codon by the model's
hypermutation. The rate of mutation is summed over a grid, and so is how far a gene reaches into the CDR3.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.discovery.germline_proteins import (
    CYS,
    GAP,
    INTO_CDR3,
    TRP,
    UNKNOWN,
    Genes,
    facing_genes,
    j_genes,
    v_genes,
)
from clonaire.discovery.schemes import each_residue
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import RESIDUES, N
from clonaire.kernels.arrays import Bytes, Flags, Floats, Ints
from clonaire.model.parameters import FWR4_PLACE, JUNCTION_PLACE, Model, mutated_share

_LETTERS = np.frombuffer(b"ACDEFGHIKLMNPQRSTVWY*", np.uint8)
_GAP_CODE, _UNKNOWN_CODE = _LETTERS.size, _LETTERS.size + 1
_CODES = np.full(256, _UNKNOWN_CODE)
_CODES[_LETTERS], _CODES[GAP] = np.arange(_LETTERS.size), _GAP_CODE
_SPELLS = (RESIDUES[:N, :N, :N].reshape(-1, 1) == _LETTERS).astype(np.float32)  # (codon, residue)
_AT_RANDOM = _SPELLS.mean(axis=0)

_RATES = (0.003, 0.02, 0.05, 0.1, 0.25)
_ENGINEERED = 0.1  # Times the rate: the share of residues that are as if random, as in a grafted CDR.
_INDEL = -5.0  # The log odds of a position that only the protein or only the gene has.
_BATCH = 1024


class Weighed(NamedTuple):
    """One segment of some proteins."""

    probabilities: Floats  # (protein, allele)
    best: Ints  # The most probable allele,
    reach: Ints  # and the residues of the CDR3 that it most probably gave.


class Scorer:
    """The odds of every residue at every column of some genes, against a random codon."""

    def __init__(self, genes: Genes, model: Model) -> None:
        self.genes, is_v = genes, genes.kept == CYS
        self._loci = np.array([allele.locus for allele in genes.alleles])
        self._priors = np.log(model.usage(genes.alleles) + 1e-12)
        places = np.append(
            np.arange(CYS) if is_v else [FWR4_PLACE] * genes.kept, [JUNCTION_PLACE] * INTO_CDR3
        )
        hits = model.mutation.mutability[genes.contexts] * model.mutation.places[places, None]
        towards = model.mutation.substitution[genes.contexts]
        odds = np.array([_log_odds(genes, hits, towards, rate) for rate in _RATES], np.float32)
        self._odds = np.ascontiguousarray(odds.transpose(2, 3, 0, 1))  # (column, residue, rate, allele)
        self._reaches = np.log(_reach_priors(genes, model, is_v=is_v) + 1e-12).astype(np.float32)

    def weigh(self, residues: Bytes, loci: pl.Series) -> Weighed:
        """`residues` are in the genes' columns. A protein of a locus without genes gets no probability."""
        probabilities = np.zeros((len(residues), self._loci.size))
        reaches = np.zeros(len(residues), np.int64)
        for locus in np.unique(self._loci):
            rows, own = np.flatnonzero((loci == locus).to_numpy()), np.flatnonzero(self._loci == locus)
            alleles = slice(own[0], own[-1] + 1)
            for first in range(0, rows.size, _BATCH):
                part = rows[first : first + _BATCH]
                probabilities[part, alleles], reaches[part] = self._weigh(_CODES[residues[part]], alleles)
        return Weighed(probabilities, probabilities.argmax(axis=1), reaches)

    def _weigh(self, codes: Ints, alleles: slice) -> tuple[Floats, Ints]:
        odds, kept = self._odds[..., alleles], self.genes.kept
        running = self._priors[alleles].astype(np.float32) + odds[0][codes[:, 0]]
        for column in range(1, kept):
            running += odds[column][codes[:, column]]
        by_reach = [running + self._reaches[0, alleles]]
        for reach in range(1, INTO_CDR3 + 1):
            running += odds[kept + reach - 1][codes[:, kept + reach - 1]]
            by_reach.append(running + self._reaches[reach, alleles])
        logs = np.array(by_reach)  # (reach, protein, rate, allele)
        joint = np.exp(logs - logs.max(axis=(0, 2, 3), keepdims=True)).sum(axis=2, dtype=np.float64)
        totals = joint.sum(axis=0)
        reaches = joint[:, np.arange(len(totals)), totals.argmax(axis=1)].argmax(axis=0)
        return totals / totals.sum(axis=1, keepdims=True), reaches


def _log_odds(genes: Genes, hits: Floats, towards: Floats, rate: float) -> Floats:
    """Return the log odds of each residue against chance, indexed by [allele, column, residue code]."""
    share, is_germline = mutated_share(rate, hits)[..., None], genes.codons[..., None] == np.arange(N)
    bases = np.where(is_germline, 1 - share, share * towards).astype(np.float32)
    bases[genes.codons == N] = 1 / N
    first, second, third = np.moveaxis(bases, 2, 0)
    codons = first[..., :, None, None] * second[..., None, :, None] * third[..., None, None, :]
    odds = codons.reshape(*genes.residues.shape, -1) @ _SPELLS / _AT_RANDOM
    logs = np.zeros((*genes.residues.shape, _UNKNOWN_CODE + 1), np.float32)
    logs[..., :_GAP_CODE] = np.log(odds + _ENGINEERED * rate * (1 - odds))
    logs[genes.residues == GAP, :_GAP_CODE] = _INDEL
    logs[~np.isin(genes.residues, (GAP, UNKNOWN)), _GAP_CODE] = _INDEL
    return logs


def _reach_priors(genes: Genes, model: Model, *, is_v: bool) -> Floats:
    """The chance that each allele keeps so many codons in the CDR3, as (reach, allele)."""
    priors = np.zeros((INTO_CDR3 + 1, len(genes.alleles)))
    for column, allele in enumerate(genes.alleles):
        inside = len(allele.completed) - allele.anchor - 3 if is_v else allele.anchor
        trims = model.trim(allele, "v3" if is_v else "j5")
        # Two bases of a codon mostly decide its residue.
        reaches = np.clip((inside - np.arange(trims.size) + is_v) // 3, 0, INTO_CDR3)
        priors[:, column] = np.bincount(reaches, trims, INTO_CDR3 + 1)
    return priors


class Origins(NamedTuple):
    """Where some domains came from."""

    v: Weighed
    j: Weighed
    codons: Bytes  # (residue, 3): the germline's codon for each residue of each domain in turn, or Ns.
    in_v: Flags  # Whether the residue is one of V, up to the conserved Cys.


class ProteinCaller:
    """A reference and a model, ready for proteins."""

    def __init__(self, reference: Reference, model: Model) -> None:
        self.reference, model = reference, model.for_genes(reference.v)
        self._v, self._j = Scorer(v_genes(reference), model), Scorer(j_genes(reference), model)

    def origins(self, domains: pl.DataFrame) -> Origins:
        """The domains have IMGT's positions."""
        facing_v, facing_j = facing_genes(domains)
        v, j = self._v.weigh(facing_v, domains["locus"]), self._j.weigh(facing_j, domains["locus"])
        rows, numbers, ranks = each_residue(domains).to_numpy().T
        in_cdr3 = (numbers > CYS) & (numbers < TRP)
        lengths = np.bincount(rows, in_cdr3, domains.height).astype(np.int64)
        after_v = np.cumsum(in_cdr3) - 1 - (np.cumsum(lengths) - lengths)[rows]
        before_j = lengths[rows] - 1 - after_v
        in_v, codons = (numbers <= CYS) & (ranks == 0), np.full((rows.size, 3), N, np.uint8)
        for genes, best, columns, is_given in (
            (self._j.genes, j.best, self._j.genes.kept + before_j, in_cdr3 & (before_j < j.reach[rows])),
            (self._j.genes, j.best, numbers - TRP, (numbers >= TRP) & (ranks == 0)),
            (self._v.genes, v.best, CYS + after_v, in_cdr3 & (after_v < v.reach[rows])),
            (self._v.genes, v.best, numbers - 1, in_v),
        ):
            codons[is_given] = genes.codons[best[rows[is_given]], columns[is_given]]
        return Origins(v, j, codons, in_v)
