"""The relatives of a T-cell receptor. It does not hypermutate, so they are its own clonotype."""

import polars as pl

from clonaire.clonality.relatives.identity import lookalikes
from clonaire.nomenclature.call_text import first_locus
from clonaire.nomenclature.loci import T_CELL_LOCI


def t_cell_seeds(reads: pl.DataFrame, seeds: int) -> pl.Series:
    """Whether each of the first rows is a T-cell receptor."""
    return first_locus(reads["v_call"].head(seeds)).is_in(T_CELL_LOCI).fill_null(False)


def clonotype_rows(reads: pl.DataFrame, seeds: int) -> pl.DataFrame:
    """Each T-cell seed (`via`) with each `row` of its V gene and junction, or of such a row's clonotype.

    A seed that came as a protein is matched by the residues of its junction.
    """
    same = lookalikes(reads, seeds, 1.0)
    same = same.filter(t_cell_seeds(reads, seeds).gather(same["via"]))
    ours, theirs = (reads["junction"].str.to_uppercase().gather(side) for side in same)
    is_protein = reads["junction_aa"].gather(same["via"]).is_not_null() if "junction_aa" in reads else False
    same = same.filter((ours == theirs) | is_protein)
    # The table's own clonotypes have taken in the reads with errors. A cell's other chains are no hits.
    clonotypes = reads.select("subject", "clone_id", locus=first_locus(reads["v_call"]))
    found = clonotypes[same["row"]].with_columns(same["via"]).unique()
    mates = found.join(clonotypes.with_columns(row=pl.int_range(pl.len())), clonotypes.columns)
    return pl.concat([same, mates.select(same.columns)]).unique().sort("via", "row")
