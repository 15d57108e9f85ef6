"""A repertoire as tables: its reads, their truth, the genealogy and the genotypes."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.random import Generator

from clonaire.evaluation.simulation.donors import genotype_table
from clonaire.evaluation.simulation.history import spell
from clonaire.evaluation.simulation.recombine import TRIM_COLUMNS, is_productive
from clonaire.evaluation.simulation.repertoire import Repertoire, draw_repertoire
from clonaire.evaluation.simulation.results import Batch, Simulation, numbered
from clonaire.evaluation.simulation.sequencing import (
    PAIRS_PER_UMI,
    add_errors,
    amplify,
    design_primers,
    random_leaders,
    random_umis,
    read_pairs,
)
from clonaire.evaluation.simulation.settings import Settings
from clonaire.evaluation.simulation.trees import NAIVE
from clonaire.germlines.extend import of_loci
from clonaire.germlines.reference import Allele, Reference
from clonaire.model.parameters import Model

_BATCH = 1 << 14
_CONSTANT_BASES = 80


def run_experiment(settings: Settings, reference: Reference, model: Model) -> Simulation:
    reference = of_loci(reference, settings.kindred_loci)  # So that other genes do not shift the draws.
    tables = _Tables(settings, reference, draw_repertoire(settings, reference, model))
    primers = tables.primers.table() if settings.raw else None
    return Simulation(tables.samples, tables.batches, tables.genealogy, tables.genotypes(), primers)


def sample_sheet(settings: Settings) -> pl.DataFrame:
    """Every subject at every time point, a week apart."""
    subject, week = np.divmod(np.arange(settings.subjects * settings.timepoints), settings.timepoints)
    samples = pl.select(subject=numbered("S", pl.lit(subject), settings.subjects), timepoint=7 * week)
    return samples.select(pl.format("{}_day{}", "subject", "timepoint").alias("sample"), pl.all())


class _Tables:
    def __init__(self, settings: Settings, reference: Reference, repertoire: Repertoire) -> None:
        self._settings, self._reference, self._repertoire = settings, reference, repertoire
        self._lineages, self._history = repertoire.lineages, repertoire.history
        self._tips = repertoire.tips.with_row_index("row")
        self.samples = sample_sheet(settings)
        # The first codon of a constant region begins with the last base of J.
        self._stubs = [allele.sequence[1 : _CONSTANT_BASES + 1] for allele in reference.c]
        self._is_race = settings.layout == "race-umi"
        self._leaders = random_leaders(np.random.default_rng([settings.seed, 2]), len(reference.v))
        self.primers = design_primers(
            [reference.v[row].completed for row in self._lineages["v"].unique().sort() if not self._is_race],
            [self._stubs[row] for row in self._tips["c"].unique().sort() if row >= 0]
            + [j.completed for j in reference.j if j.locus in settings.loci and (self._tips["c"] < 0).any()],
        )

    def batches(self, sample: int) -> Iterator[Batch]:
        rng = np.random.default_rng([self._settings.seed, 1, sample])
        tips = self._tips.filter(pl.col("sample") == sample)
        for part in tips.iter_slices(_BATCH) if tips.height else [tips]:
            molecules = self._molecules(part, sample)
            reads, molecules = (self._pairs if self._settings.raw else self._reads)(rng, molecules)
            yield Batch(reads, self._truth(molecules))

    def genealogy(self) -> Iterator[pl.DataFrame]:
        """Every node of the lineages that have more than one read."""
        history, tips = self._history, self._tips
        nodes = np.flatnonzero(self._lineages["size"].to_numpy()[history.lineage] > 1)
        rows = np.full(history.parent.size, -1)
        rows[tips["node"].to_numpy()] = np.arange(tips.height)
        for first in range(0, max(nodes.size, 1), _BATCH):
            part = nodes[first : first + _BATCH]
            table = spell(history, part).hstack(self._lineages[history.lineage[part]])
            table = table.with_columns(node=part, parent=history.parent[part], row=rows[part])
            yield table.select(
                clone_id=self._clone_id(),
                locus="locus",
                node_id=self._node_id(pl.col("node")),
                parent_id=self._node_id(pl.col("parent")),
                sequence_id=pl.when(pl.col("row") >= 0).then(self._sequence_id()),
                mutations="mutations",
                alignment="alignment",
            )

    def genotypes(self) -> pl.DataFrame:
        tables = (
            genotype_table(self._reference, usage).select(pl.lit(name).alias("subject"), pl.all())
            for name, usage in zip(
                self.samples["subject"].unique().sort(), self._repertoire.usages, strict=True
            )
        )
        return pl.concat(tables).filter(pl.col("locus").is_in(self._lineages["locus"].unique().to_list()))

    def _molecules(self, tips: pl.DataFrame, sample: int) -> pl.DataFrame:
        nodes = tips["node"].to_numpy()
        table = spell(self._history, nodes).hstack(self._lineages[self._history.lineage[nodes]]).hstack(tips)
        name, subject, timepoint = self.samples.row(sample)
        in_frame = pl.col("sequence").str.slice(pl.col("junction_from") % 3)
        stub = _look_up([*self._stubs, ""], "c")
        return table.with_columns(
            sequence_id=self._sequence_id(),
            sample=pl.lit(name),
            subject=pl.lit(subject),
            timepoint=timepoint,
            productive=is_productive(pl.col("naive_junction"), in_frame),
            sequence=pl.col("sequence") + stub,
            stub=stub,
        ).with_columns(molecule="sequence")

    def _reads(self, rng: Generator, molecules: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        if self._settings.error_rate:
            sequences, errors = add_errors(rng, molecules["molecule"], self._settings.error_rate)
            molecules = molecules.with_columns(sequence=sequences, errors=errors)
        return molecules.select("sequence_id", "sequence"), molecules

    def _pairs(self, rng: Generator, molecules: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """With UMIs each molecule is read several times, and the truth has a row for each pair."""
        germline = pl.col("naive_sequence") + pl.col("stub")
        leader = _look_up(self._leaders, "v") if self._is_race else None
        molecules = molecules.with_columns(
            amplicon=amplify(pl.col("molecule"), germline, self.primers, leader), umi=pl.lit(None, pl.String)
        )
        if self._settings.has_umis:
            molecules = molecules.with_columns(
                umi=random_umis(rng, molecules.height), molecule_id="sequence_id"
            )
            molecules = molecules[rng.permutation(molecules.height * PAIRS_PER_UMI) // PAIRS_PER_UMI]
            pair = pl.col("row").min() * PAIRS_PER_UMI + pl.int_range(pl.len())
            molecules = molecules.with_columns(
                sequence_id=numbered("p", pair, self._tips.height * PAIRS_PER_UMI)
            )
        mates = read_pairs(
            rng, molecules["amplicon"], molecules["umi"], self._settings.error_rate, is_race=self._is_race
        )
        return molecules.select("sequence_id", **mates), molecules

    def _truth(self, molecules: pl.DataFrame) -> pl.DataFrame:
        settings, reference = self._settings, self._reference
        extras: list[tuple[bool, list[str | pl.Expr]]] = [
            (settings.protocol == "study", ["sample", "subject", "timepoint", "expanded"]),
            (settings.layout == "cells", [self._cell_id().alias("cell_id")]),
            (settings.has_umis, ["molecule_id", "umi"]),
            (settings.raw, ["molecule", "amplicon"]),
            (settings.error_rate > 0 and not settings.raw, ["errors", "molecule"]),
        ]
        start = pl.col("junction_from")
        return molecules.select(
            "sequence_id",
            _calls(reference.v, "v"),
            _calls(reference.d, "d"),
            _calls(reference.j, "j"),
            _calls(reference.c, "c"),
            pl.col("sequence").str.slice(start, pl.col("junction_to") - start).alias("junction"),
            self._clone_id().alias("clone_id"),
            *("locus", "productive", "mutations", "inserted", "deleted"),
            (_lengths(reference.v, "v") - pl.col("v_3p_del")).alias("v_length"),
            *("np1_length", "d_length", "np2_length"),
            (_lengths(reference.j, "j") - pl.col("j_5p_del")).alias("j_length"),
            *(*TRIM_COLUMNS, "naive_junction", "naive_sequence"),
            *(column for wanted, columns in extras if wanted for column in columns),
        )

    def _sequence_id(self) -> pl.Expr:
        if self._settings.layout == "cells":  # As Cell Ranger names contigs.
            return pl.format("{}_contig_{}", self._cell_id(), pl.col("row") % 2 + 1)
        return numbered("m" if self._settings.has_umis else "r", pl.col("row"), self._tips.height)

    def _cell_id(self) -> pl.Expr:
        """The cell's number in base four, spelled as Cell Ranger's barcodes are."""
        digits = ((pl.col("row").cast(pl.Int64) // 2 // 4**place % 4) for place in reversed(range(16)))
        return pl.concat_str(*(pl.lit("ACGT").str.slice(digit, 1) for digit in digits), pl.lit("-1"))

    def _clone_id(self) -> pl.Expr:
        return numbered("L", pl.col("clone"), self._lineages.height)

    def _node_id(self, node: pl.Expr) -> pl.Expr:
        """The two chains of a cell, present or ancestral, share their node's name."""
        count = self._history.parent.size // (2 if self._settings.layout == "cells" else 1)
        return pl.when(node == NAIVE).then(pl.lit("naive")).otherwise(numbered("n", node % count, count))


def _look_up(values: Sequence[str | None], column: str) -> pl.Expr:
    """The value that each row's index names; -1, for no allele, names the last."""
    return pl.lit(pl.Series(values, dtype=pl.String)).gather(pl.col(column))


def _calls(alleles: Sequence[Allele], column: str) -> pl.Expr:
    """All the names of each allele, since no read can tell them apart."""
    return _look_up([*(allele.call for allele in alleles), None], column).alias(f"{column}_call")


def _lengths(alleles: Sequence[Allele], column: str) -> pl.Expr:
    return _look_up([allele.completed for allele in alleles], column).str.len_bytes()
