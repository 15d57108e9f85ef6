"""The cells of a simulated experiment: lineages, their histories, and which cells each sample holds."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from clonaire.evaluation.simulation.donors import Usage, diploid, population
from clonaire.evaluation.simulation.draws import choose_by_row
from clonaire.evaluation.simulation.history import History, naive_lengths, spell, unmutated
from clonaire.evaluation.simulation.mutate import Events, mutate
from clonaire.evaluation.simulation.recombine import Recombiner, plain_joins
from clonaire.evaluation.simulation.settings import IGSCUEAL, MOBILLE, Settings
from clonaire.evaluation.simulation.trees import (
    NAIVE,
    branching_trees,
    doubled,
    lineage_sizes,
    poisson_trees,
    stars,
)
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import CODES
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.packed import pack
from clonaire.model.parameters import Model, contexts
from clonaire.nomenclature.loci import ANTIBODY_HEAVY, ANTIBODY_LOCI, TABLE

NO_C = -1
_HIGHEST_RATE = 0.15
_NAIVE_SINGLETONS = 0.2
_KAPPA_SHARE = 0.6
_RESPONDERS, _EXPANSION = 0.05, 10


@dataclass(frozen=True)
class Repertoire:
    """With paired cells, the second half of the lineages and nodes are the first half's light chains."""

    usages: list[Usage]  # Of each subject.
    lineages: pl.DataFrame
    history: History
    tips: pl.DataFrame  # In the order of the reads: `node`, `sample`, `cell` (the heavy chain's row) and `c`.


def draw_repertoire(settings: Settings, reference: Reference, model: Model) -> Repertoire:
    rng, protocol = np.random.default_rng(settings.seed), settings.protocol
    # Donors come first, so that a seed gives the same donor at any number of reads.
    usages = [
        population(reference, model) if protocol in IGSCUEAL + MOBILLE else diploid(rng, reference, model)
        for _ in range(settings.subjects)
    ]
    lineages = _lineages(rng, settings, reference, model, usages)
    sizes = lineages.filter(~pl.col("is_partner"))["size"].to_numpy()
    if protocol in MOBILLE:
        forest = poisson_trees(rng, sizes)
    else:
        forest = stars(sizes) if protocol in IGSCUEAL else branching_trees(rng, sizes, settings.trunk)
    cells = np.flatnonzero(forest.is_tip)
    owners = lineages.select("subject", "expanded")[forest.lineage[cells]]
    days = _timepoints(rng, settings, owners["expanded"].to_numpy())
    if settings.mutations is None:  # Cells taken earlier have had less time since their last division.
        forest.time[cells] -= forest.since_parent(forest.time)[cells] * (1 - (days + 1) / settings.timepoints)
    tips = _shuffle(rng, cells, owners["subject"].to_numpy() * settings.timepoints + days)
    if settings.layout == "cells":
        partners = tips.with_columns(pl.col("node") + forest.parent.size)
        tips, forest = pl.concat([tips, partners]).sort("cell", maintain_order=True), doubled(forest)

    history = unmutated(reference, lineages, forest)
    spans = forest.since_parent(forest.time)
    rates = np.resize(_mutation_rates(rng, settings, sizes), lineages.height)
    if settings.mutations is not None:
        steps = forest.since_parent(np.floor(forest.time * settings.mutations)).astype(np.int64)
    elif protocol in MOBILLE:
        steps = rng.poisson(settings.lambda0 * _mean_mutability(history, model)[forest.lineage])
    else:
        means = (rates * naive_lengths(history))[forest.lineage] * spans
        # Luck on a trunk would move a whole lineage off its rate, so there the mean is only rounded.
        is_trunk = (forest.parent == NAIVE) & ~forest.is_tip
        steps = np.where(is_trunk, means + rng.random(means.size), rng.poisson(means)).astype(np.int64)
    selected = lineages["works"].to_numpy() & (protocol not in IGSCUEAL)
    indels = [rng.poisson(rate * spans) for rate in (settings.indel_rate, settings.junction_indel_rate)]
    mutates = lineages["locus"].is_in(ANTIBODY_LOCI).to_numpy()[forest.lineage]
    steps, in_genes, in_junction = (counts * mutates for counts in (steps, *indels))
    events = Events(steps, in_genes, in_junction, selected, float(settings.selection))
    history = mutate(rng, history, reference, model.mutation, events)

    isotypes = np.full(tips.height, NO_C)
    if reference.c and (protocol == "study" or settings.raw):
        isotypes = _isotypes(rng, reference, usages, lineages, rates, forest.lineage[tips["node"].to_numpy()])
    return Repertoire(usages, lineages, history, tips.with_columns(c=isotypes))


def _lineages(
    rng: Generator, settings: Settings, reference: Reference, model: Model, usages: list[Usage]
) -> pl.DataFrame:
    """One row for each chain of each lineage, with its rearrangement."""
    if settings.reads is None:
        joins = pl.concat(
            plain_joins(reference, locus).with_columns(locus=pl.lit(locus)) for locus in settings.loci
        )
        fixed = {"subject": 0, "size": 1, "works": False, "expanded": False, "is_partner": False}
        return joins.with_columns(**fixed, clone=pl.int_range(pl.len()))

    cells = (settings.reads + 1) // 2 if settings.layout == "cells" else settings.reads
    shares = (cells + np.arange(settings.subjects)[::-1]) // settings.subjects
    sizes = [lineage_sizes(rng, settings.protocol, share) for share in shares.tolist()]
    count = sum(map(len, sizes))
    works = rng.random(count) >= settings.nonproductive
    if settings.protocol == "biallelic":
        works[:2] = [True, False][:count]
    plan = pl.DataFrame(
        {
            "clone": np.arange(count),
            "subject": np.repeat(np.arange(settings.subjects), list(map(len, sizes))),
            "size": np.concatenate(sizes),
            "locus": pl.Series(settings.loci).gather(rng.integers(len(settings.loci), size=count)),
            "works": works,
            "expanded": (rng.random(count) < _RESPONDERS) & (settings.timepoints > 1),
            "is_partner": False,
        }
    )
    if settings.layout == "cells":
        partners = plan["locus"].replace_strict({name: list(row.partners) for name, row in TABLE.items()})
        light = partners.list.get(pl.Series(np.where(rng.random(count) < _KAPPA_SHARE, 0, -1)))
        plan = pl.concat([plan, plan.with_columns(locus=light, is_partner=True)])
    parts = []
    for (subject, locus, productive), group in plan.group_by(
        "subject", "locus", "works", maintain_order=True
    ):
        recombiner = Recombiner(rng, reference, model, usages[subject], locus)
        distinct = settings.protocol == "unrelated"
        parts.append(group.hstack(recombiner.draw(group.height, productive=productive, distinct=distinct)))
    return pl.concat(parts).sort("is_partner", "clone").rechunk()


def _timepoints(rng: Generator, settings: Settings, expanded: Flags) -> Ints:
    """When each cell is taken. An expanded lineage is ten times as frequent after the first time point."""
    weights = np.ones((2, settings.timepoints))
    weights[1, 1:] = _EXPANSION
    return choose_by_row(rng, weights, expanded.astype(np.int64))


def _shuffle(rng: Generator, nodes: Ints, samples: Ints) -> pl.DataFrame:
    """Cells by sample, and otherwise in an order that tells nothing."""
    cells = pl.DataFrame({"node": nodes, "sample": samples})[rng.permutation(nodes.size)]
    return cells.sort("sample", maintain_order=True).with_row_index("cell")


def _mutation_rates(rng: Generator, settings: Settings, sizes: Ints) -> Floats:
    if settings.mutation_rate is not None:
        return np.full(sizes.size, float(settings.mutation_rate))
    is_naive = (sizes == 1) & (rng.random(sizes.size) < _NAIVE_SINGLETONS)
    return np.where(is_naive, 0, rng.uniform(0, _HIGHEST_RATE, sizes.size))


def _mean_mutability(history: History, model: Model) -> Floats:
    """Return the mean mutability of the 5-mers of each naive sequence."""
    first_nodes = np.flatnonzero(np.diff(history.lineage, prepend=-1))
    naives = pack(spell(history, first_nodes)["naive_sequence"])
    mutability = model.mutation.mutability[contexts(CODES[naives.data])]
    return np.asarray(np.add.reduceat(mutability, naives.offsets[:-1]) / np.diff(naives.offsets))


def _isotypes(
    rng: Generator,
    reference: Reference,
    usages: list[Usage],
    lineages: pl.DataFrame,
    rates: Floats,
    owners: Ints,
) -> Ints:
    """Each read's constant allele: its lineage's, or for one in five its own. Naive cells are unswitched."""
    loci, of_lineage = np.unique(lineages["locus"].to_numpy(), return_inverse=True)
    unswitched = np.array([c.locus != ANTIBODY_HEAVY or c.gene in ("IGHM", "IGHD") for c in reference.c])
    weights = np.array(
        [
            [*usage["C"] * np.array([c.locus == locus for c in reference.c]) * allowed, 1e-30]
            for usage in usages
            for locus in loci
            for allowed in (True, unswitched)
        ]
    )
    rows = (lineages["subject"].to_numpy() * loci.size + of_lineage) * 2 + (rates == 0)
    switches = (rng.random(owners.size) < 0.2) & (loci[of_lineage[owners]] == ANTIBODY_HEAVY)
    alleles = np.where(
        switches, choose_by_row(rng, weights, rows[owners]), choose_by_row(rng, weights, rows)[owners]
    )
    return np.where(alleles == len(reference.c), NO_C, alleles)  # The last column stands for none.
