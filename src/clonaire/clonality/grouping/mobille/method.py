"""MobiLLe's settings, and its steps in order."""

import logging
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from clonaire.clonality.grouping.mobille.clusters import make_clusters
from clonaire.clonality.grouping.mobille.distances import DISTANCES, Distance, build_space
from clonaire.clonality.grouping.mobille.precluster import precluster
from clonaire.clonality.grouping.mobille.refine import merge_singletons, refine
from clonaire.errors import UsageError
from clonaire.formats.values import text_cells
from clonaire.kernels.packed import pack, to_series, translate
from clonaire.nomenclature.call_text import first_allele, first_gene

_CLONOTYPE = ["block", "v_allele", "j_allele", "cdr3"]


@dataclass(frozen=True)
class Mobille:
    """The published method, with the defaults of the original program."""

    identity: float = 0.7
    min_copies: int = 1
    v_distance: Distance = "binary"
    cdr3_distance: Distance = "levenshtein"
    j_distance: Distance | None = None  # Levenshtein, if the table has the J segments.
    weights: tuple[float, float, float] = (1, 1, 1)
    refine: bool = True
    merge_singletons: bool = False
    uniformity_tolerance: float | None = None  # 0.05

    def __post_init__(self) -> None:
        if not 0 <= self.identity <= 1:
            raise UsageError(f"--identity is a share of the CDR3, from 0 to 1, not {self.identity}.")
        if self.min_copies < 1:
            raise UsageError(f"--min-copies must be 1 or more, not {self.min_copies}.")
        for kind in (self.v_distance, self.cdr3_distance, self.j_distance):
            if kind is not None and kind not in DISTANCES:
                raise UsageError(f"There is no distance {kind!r}. Choose from {', '.join(DISTANCES)}.")
        if len(self.weights) != 3 or min(self.weights) < 0 or not 0 < sum(self.weights) < math.inf:
            raise UsageError("--weights takes three numbers, for V, CDR3 and J: none negative, not all 0.")
        if self.uniformity_tolerance is not None and not self.merge_singletons:
            raise UsageError("--uniformity-tolerance has no effect without --merge-singletons. Add that.")
        if not (self.uniformity_tolerance or 0) >= 0:
            raise UsageError(f"--uniformity-tolerance must be 0 or more, not {self.uniformity_tolerance}.")

    def columns(self, present: Collection[str]) -> list[str]:
        needed = [] if {"cdr3_aa", "junction_aa"} & set(present) else ["junction"]
        for segment, kind in (("v", self.v_distance), ("j", self.j_distance)):
            if kind is not None and kind != "binary":
                needed.append(_segment_column(segment, kind))
        return needed + ["sequence"] * (self.min_copies > 1)

    def group(self, reads: pl.DataFrame) -> pl.Series:
        """A label for each read; null if it has no CDR3 or too few copies."""
        j_distance = self.j_distance or _default_j_distance(reads)
        rows = reads.select(
            "block",
            "copies",
            v_allele=first_allele(reads["v_call"]),
            j_allele=first_allele(reads["j_call"]),
            cdr3=pl.when(self._is_abundant(reads)).then(_cdr3s(reads)),
            v=_segments(reads, "v", self.v_distance),
            j=_segments(reads, "j", j_distance),
        )
        clonotypes = _clonotypes(rows.drop_nulls("cdr3"))
        if clonotypes.is_empty():
            return pl.repeat(None, reads.height, dtype=pl.Int64, eager=True)
        clusters = make_clusters(precluster(clonotypes, self.identity))
        kinds = (self.v_distance, self.cdr3_distance, j_distance)
        space = build_space(clonotypes.select("v", "cdr3", "j").get_columns(), kinds, self.weights)
        if self.refine:
            clusters = refine(clonotypes, space, clusters)
        if self.merge_singletons:
            tolerance = 0.05 if self.uniformity_tolerance is None else self.uniformity_tolerance
            clusters = merge_singletons(clonotypes, space, clusters, tolerance)
        labelled = clonotypes.select(_CLONOTYPE).with_columns(label=clusters.labels)
        return rows.join(labelled, on=_CLONOTYPE, how="left", maintain_order="left")["label"]

    def _is_abundant(self, reads: pl.DataFrame) -> pl.Expr:
        if self.min_copies == 1:
            return pl.lit(True)
        return pl.col("copies").sum().over("block", _text(reads, "sequence")) >= self.min_copies


def _clonotypes(rows: pl.DataFrame) -> pl.DataFrame:
    """One row for each V allele, J allele and CDR3, with its commonest segments, in a canonical order."""
    variants = rows.group_by(*_CLONOTYPE, "v", "j").agg(pl.col("copies").sum())
    variants = variants.sort(*_CLONOTYPE, -pl.col("copies"), "v", "j")
    clonotypes = variants.group_by(_CLONOTYPE, maintain_order=True).agg(
        pl.col("v", "j").first(), pl.col("copies").sum()
    )
    return clonotypes.with_columns(
        v_gene=first_gene(clonotypes["v_allele"]),
        j_gene=first_gene(clonotypes["j_allele"]),
        length=pl.col("cdr3").str.len_bytes(),
    )


def _cdr3s(reads: pl.DataFrame) -> pl.Series:
    """Residues between the anchors, from the first column that has them in each row."""
    sources = []
    if "cdr3_aa" in reads.columns:
        sources.append(_text(reads, "cdr3_aa"))
    if "junction_aa" in reads.columns:
        sources.append(_text(reads, "junction_aa").str.slice(1).str.head(-1))
    if "junction" in reads.columns:
        junctions = pack(_text(reads, "junction"))
        residues = translate(junctions, np.full(reads.height, 3), np.diff(junctions.offsets) - 3)
        sources.append(to_series(residues))
    return pl.select(pl.coalesce(source.replace("", None) for source in sources)).to_series()


def _segments(reads: pl.DataFrame, segment: str, kind: Distance) -> pl.Series:
    """What a kind of distance compares: the gene's name, or the read's own segment without gaps."""
    if kind == "binary":
        return first_gene(reads[f"{segment}_call"])
    return _text(reads, _segment_column(segment, kind)).str.replace_many({".": "", "-": ""}).fill_null("")


def _segment_column(segment: str, kind: Distance) -> str:
    return f"{segment}_sequence_alignment" + "_aa" * (kind == "giana")


def _default_j_distance(reads: pl.DataFrame) -> Distance:
    if "j_sequence_alignment" in reads.columns and text_cells(reads["j_sequence_alignment"]).count():
        return "levenshtein"
    logging.getLogger(__name__).warning(
        "The table has no j_sequence_alignment, so J is compared by gene, as with --j-distance binary."
    )
    return "binary"


def _text(reads: pl.DataFrame, column: str) -> pl.Series:
    return text_cells(reads[column]).str.to_uppercase()
