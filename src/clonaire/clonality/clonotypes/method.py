"""The clonotypes of one subject's T cells. They do not hypermutate, so a clonotype is one rearrangement."""

import polars as pl

from clonaire.annotation.index import Index
from clonaire.clonality.clonotypes.misreads import true_variants
from clonaire.clonality.clonotypes.receptors import cell_clonotypes
from clonaire.clonality.clonotypes.variants import KEY, gather_variants
from clonaire.germlines.reference import Reference
from clonaire.nomenclature.call_text import first_gene

# The columns of an AIRR table that `read_evidence` uses where they are present.
SOURCES = ("sequence", "quality", "junction", "v_sequence_start", "j_sequence_end")


def read_evidence(table: pl.DataFrame) -> pl.DataFrame:
    """What an AIRR table tells of each junction's qualities, and of how far V and J were read around it."""

    def text(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.String) if name in table else pl.lit(None, pl.String)

    def place(name: str) -> pl.Expr:
        return text(name).cast(pl.Int64, strict=False)

    start, size = text("sequence").str.find(text("junction"), literal=True), text("junction").str.len_bytes()
    has_qualities = text("quality").str.len_bytes() == text("sequence").str.len_bytes()
    return table.with_columns(
        junction_quality=pl.when(has_qualities).then(text("quality").str.slice(start, size)),
        v_covered=(start + 1 - place("v_sequence_start")).clip(0),
        j_covered=(place("j_sequence_end") - start - size).clip(0),
    ).select("junction_quality", "v_covered", "j_covered")


def find_clonotypes(rows: pl.DataFrame, reference: Reference, index: Index) -> pl.Series:
    """A label for each row, or a null if it lacks a call or the junction. Labels depend on content alone.

    The rows have `locus`, `v_call`, `j_call`, a clean `junction`, `copies`, `productive`, the columns of
    `read_evidence`, and a number in `cell` or a null. A cell's better chains come first.
    """
    rows = rows.with_columns(v_gene=first_gene(rows["v_call"]), j_gene=first_gene(rows["j_call"]))
    usable = rows.with_row_index("place").drop_nulls(KEY)
    labels = pl.repeat(None, rows.height, dtype=pl.Int64, eager=True).alias("label")
    reads, contigs = usable.filter(pl.col("cell").is_null()), usable.drop_nulls("cell")
    if reads.height:
        variants, of_row = gather_variants(reads.with_columns(pl.col("copies").clip(1)), reference, index)
        labels.scatter(reads["place"], true_variants(variants, index)[of_row])
    if contigs.height:  # A contig is a consensus already, and so is taken as it stands.
        chains = contigs.with_columns(chain=pl.struct(KEY).rank("dense"))
        labels.scatter(contigs["place"], reads.height + cell_clonotypes(chains))
    return labels.rank("dense").cast(pl.Int64) - 1
