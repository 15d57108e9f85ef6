"""Fit the neutral model for selection: python scripts/fit_silent_model.py RUN...

Each RUN is the folder of a run. The shipped table comes from the donors of Jaffe et al. (2022) and of
Sokal et al. (2021). Only silent mutations are used, so that the model cannot learn what selection spares.
Many changes are never silent, and get their rate from the parts of their 5-mer, by a Poisson regression.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy import optimize, sparse

from clonaire.kernels.alphabet import CODES, N, decode
from clonaire.model.parameters import CONTEXTS, contexts
from clonaire.model.silent import SILENT_MODEL
from clonaire.repertoire.mutations import REGION_OF, REGIONS, v_letters
from clonaire.repertoire.variants import CHANGES, SILENT_CHANGE

BASES = np.arange(CONTEXTS)[:, None] >> 2 * np.arange(4, -1, -1) & 3
NEW = 5  # A change is its 5-mer, at 0 to 4, and then its new base.
# The sets of neighbours that act together, on the rate and then also on the choice of the new base.
NEIGHBOURS = ((), (0,), (1,), (3,), (4,), (0, 1), (3, 4), (1, 3), (0, 1, 3, 4))
PARTS = (*NEIGHBOURS, (0, 1, 3), (1, 3, 4), *((*bases, NEW) for bases in NEIGHBOURS))
STRENGTHS, FOLDS = (30, 100, 300), 5
REGION_SCALE = 5  # A larger column feels less of the penalty.


def silent_counts(folder):
    """For each V gene, the exposure and the mutations of every silent change. A lineage gives one row."""
    columns = ["clone_id", "locus", "v_call", "productive", "sequence_alignment", "germline_alignment"]
    rows = pl.read_csv(folder / "rearrangements.tsv", separator="\t", columns=columns, infer_schema=False)
    rows = rows.drop_nulls().filter(productive="T").unique(["clone_id", "locus"], keep="first")
    for (germline,), alike in rows.group_by(pl.col("germline_alignment").str.head(312)):
        bases = CODES[v_letters(pl.Series([germline]))][0]
        sites = np.flatnonzero(bases != N)
        reads = CODES[v_letters(alike["sequence_alignment"])][:, sites]
        codons = bases.reshape(-1, 3) @ [25, 5, 1]
        is_silent = CHANGES[codons[sites // 3], sites % 3] == SILENT_CHANGE
        # Each change is judged alone, in its germline codon, as it is when selection is measured.
        load = ((reads != N) & (reads != bases[sites])).mean(axis=1)
        exposure = (load @ (reads != N))[:, None] * is_silent
        seen = (reads[:, :, None] == np.arange(4)).sum(axis=0) * is_silent
        counts = np.zeros((len(REGIONS), CONTEXTS, 4, 2))
        where = REGION_OF[sites][2:-2], contexts(bases[sites])[2:-2]
        np.add.at(counts, where, np.stack([exposure, seen], axis=2)[2:-2])
        yield alike["v_call"][0].split("*")[0], counts.reshape(-1, 2).T


def design():
    """Each part has an effect that both strands share, and one for each strand alone.

    The regions of V have effects too. They are not shipped, but keep a quiet region from cooling its 5-mers.
    """
    changes = np.column_stack([np.repeat(BASES, 4, axis=0), np.tile(np.arange(4), CONTEXTS)])
    turned = np.where(changes[:, [2]] >= 2, 3 - changes[:, [4, 3, 2, 1, 0, NEW]], changes)
    blocks = []
    for table in (changes, turned):
        for part in PARTS:
            kind = np.unique(table[:, [2, *part]], axis=0, return_inverse=True)[1]
            blocks.append(sparse.eye(kind.max() + 1, format="csr")[kind])
    regions = (
        REGION_SCALE * sparse.eye(len(REGIONS), format="csr")[np.arange(len(REGIONS)).repeat(len(changes))]
    )
    return sparse.hstack([sparse.vstack([sparse.hstack(blocks)] * len(REGIONS)), regions], format="csr")


def fit(parts, counts, strength):
    exposure, seen = counts
    level = seen.sum() / exposure.sum()

    def loss(effects):
        logs = parts @ effects
        expected = level * exposure * np.exp(logs)
        value = expected.sum() - seen @ logs + strength * effects @ effects / 2
        return value, parts.T @ (expected - seen) + strength * effects

    found = optimize.minimize(loss, np.zeros(parts.shape[1]), jac=True, method="L-BFGS-B")
    return level * np.exp(parts @ found.x)


def held_out_loss(parts, folds, strength):
    loss = 0
    for exposure, seen in folds:
        rates = fit(parts, sum(folds) - [exposure, seen], strength)
        loss += exposure @ rates - seen @ np.log(rates)
    return loss


def main(folders):
    genes = {}
    for folder in folders:
        for gene, counts in silent_counts(folder):
            genes[gene] = genes.get(gene, 0) + counts
    folds = [sum(genes[gene] for gene in sorted(genes)[fold::FOLDS]) for fold in range(FOLDS)]
    parts = design()
    strength = min(STRENGTHS, key=lambda one: held_out_loss(parts, folds, one))
    rates = fit(parts, sum(folds), strength).reshape(-1, CONTEXTS, 4)
    rates = rates[0] * (BASES[:, [2]] != np.arange(4))
    mutability = rates.sum(axis=1)
    table = pl.DataFrame({"Fivemer": map(decode, BASES), "Mutability": mutability / mutability.mean()})
    table = table.hstack(pl.DataFrame(rates / mutability[:, None], list("ACGT")))
    table.write_csv(SILENT_MODEL, separator="\t", float_precision=3)
    print(f"{sum(folds)[1].sum():,.0f} silent mutations in {len(genes)} genes; the penalty is {strength}.")


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]])
