"""The ancestor's junction for a lineage of one read, which its own annotation already holds."""

import numpy as np
import polars as pl

from clonaire.kernels.packed import Packed, pack, to_series, translate


def lone_junctions(annotated: pl.DataFrame) -> pl.Series:
    """Each junction with its genes' bases put back, except where they would give a productive read a stop."""
    start = pl.col("sequence_alignment").str.find(pl.col("junction"), literal=True)
    genes = pl.col("germline_alignment").str.slice(start, pl.col("junction_length"))
    reads, germlines = map(pack, annotated.select("junction", pl.coalesce(genes, "junction")))
    is_gene = (germlines.data != ord("N")) & (germlines.data != ord("."))
    ancestors = Packed(np.where(is_gene, germlines.data, reads.data), reads.offsets)
    protein = _translate(ancestors)
    stops = np.flatnonzero(protein.data == ord("*"))
    rows = np.searchsorted(protein.offsets, stops, "right") - 1
    codons = reads.offsets[rows] + 3 * (stops - protein.offsets[rows])
    kept = codons[annotated["productive"].fill_null(False).to_numpy()[rows], None] + np.arange(3)
    ancestors.data[kept] = reads.data[kept]
    return to_series(ancestors, "ancestor_junction")


def residues(junctions: pl.Series) -> pl.Series:
    return to_series(_translate(pack(junctions.str.to_uppercase())), f"{junctions.name}_aa")


def _translate(junctions: Packed) -> Packed:
    lengths = np.diff(junctions.offsets)
    return translate(junctions, np.zeros_like(lengths), lengths)
