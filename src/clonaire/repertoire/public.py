"""Public clonotypes: like junctions in different subjects, ranked by how seldom chance would make them."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.germlines.reference import Allele, Reference
from clonaire.kernels.arrays import Floats
from clonaire.kernels.components import run_bounds
from clonaire.kernels.packed import pack, to_series, translate
from clonaire.model.generation import LONGEST, generation_probabilities
from clonaire.model.parameters import Model
from clonaire.nomenclature.call_text import first_allele, first_gene
from clonaire.nomenclature.loci import HEAVY, TABLE
from clonaire.nomenclature.names import gene_of
from clonaire.repertoire.stars import NO_CENTRE, find_stars

_GENES = ("locus", "v_gene", "j_gene")
_RESIDUES_A_MISMATCH, _MOST_MISMATCHES = 5, 3  # Of CDR3, so members are at least 80% like their centre.
# Weighing each mismatch by this, and dividing by its power d, bounds the chance of d mismatches or fewer. The
# bound is tight because each further mismatch lets in about a hundred times as many junctions.
_MISMATCH = 0.01
_PRODUCTIVE = 0.25  # The share of rearrangements that are in frame and have no stop.
_LEAK = 0.01  # Equal bases are a leak if a cohort like this would have them less often than this.


class Recombining(NamedTuple):
    reference: Reference
    model: Model

    @classmethod
    def of(cls, reference: Reference, model: Model) -> "Recombining":
        return cls(reference, model.for_genes(reference.v + reference.d + reference.j))

    def chances(self, rows: pl.DataFrame, column: str, mismatch: float = 0) -> Floats:
        """That of each row's junction, given its genes. It is NaN where the germlines lack one of them."""
        known = {a.gene: a for a in reversed(self.reference.v + self.reference.j)} | self.reference.by_name

        def alleles(calls: pl.Series) -> list[Allele | None]:
            names = first_allele(calls)
            found = {
                name: known.get(name) or known.get(gene_of(name)) for name in names.drop_nulls().unique()
            }
            return [found.get(name) for name in names]

        pairs = zip(alleles(rows["v_call"]), alleles(rows["j_call"]), strict=True)
        usable = [(row, v, j) for row, (v, j) in enumerate(pairs) if v and j]
        found = np.full(rows.height, np.nan)
        if usable:
            at, v, j = zip(*usable, strict=True)
            found[list(at)] = generation_probabilities(
                rows[column].gather(list(at)),
                v,
                j,
                *self,
                is_protein=column == "junction_aa",
                mismatch=mismatch,
            )
        return found


SCHEMA = {
    **{"cluster_id": pl.Int64, "subjects": pl.Int64, "surprise": pl.Float64},
    **dict.fromkeys(("subject_id", "clone_id", *_GENES, "junction_aa"), pl.String),
    **{"distance": pl.Int64, "copies": pl.Int64, "centre_aa": pl.String, "pgen": pl.Float64},
}


def public_table(exemplars: pl.DataFrame, recombining: Recombining, notes: list[str]) -> pl.DataFrame:
    """A row for each lineage of each cluster. `exemplars` has a row for each lineage of each subject."""
    rows = _proteins(exemplars)
    pools = rows.group_by(*_GENES, "subject_id").len("own")
    pools = pools.with_columns(others=pl.sum("own").over(_GENES) - pl.col("own")).drop("own")
    rows = _without_leaks(rows, pools, recombining, notes)
    members = _clustered(rows)
    centres = members.filter(pl.col("row") == pl.col("centre")).join(pools, [*_GENES, "subject_id"])
    figures = {
        "pgen": recombining.chances(centres, "junction_aa"),
        "near": recombining.chances(centres, "junction_aa", _MISMATCH),
    }
    centres = centres.select("centre", "others", centre_aa="junction_aa").hstack(
        pl.DataFrame(figures).fill_nan(None)
    )
    if unknown := centres["near"].null_count():
        notes.append(
            f"{unknown:,} public clusters have no surprise, since {recombining.reference.name} lacks their "
            "V or J gene. Give the table's own --germlines."
        )
    clusters = centres.join(_surprises(members, centres, rows.height), "centre")
    clusters = clusters.sort(
        "surprise", "subjects", "centre", descending=[True, True, False], nulls_last=True
    )
    members = members.join(clusters.with_row_index("cluster_id", 1), "centre").sort(
        "cluster_id", "distance", "row"
    )
    return members.select(
        pl.col("cluster_id", "subjects").cast(pl.Int64),
        *("surprise", "subject_id", pl.when("is_lineage").then("clone"), *_GENES, "junction_aa"),
        pl.col("distance", "copies").cast(pl.Int64),
        *("centre_aa", "pgen"),
    ).cast({pl.Categorical: pl.String})


def _proteins(exemplars: pl.DataFrame) -> pl.DataFrame:
    """The lineages that can be compared. Light chains cannot: nearly all their junctions are public."""
    rows = exemplars.filter(pl.col("locus").is_in(HEAVY), pl.col("subject_id").is_not_null())
    bases, ends = pack(rows["junction"]), np.full(rows.height, 3 * LONGEST + 3)
    is_in_frame = pl.col("junction").str.len_bytes() % 3 == 0
    proteins = pl.when(is_in_frame).then(to_series(translate(bases, 0 * ends, ends))).otherwise("junction_aa")
    genes = {}
    for segment in "vj":
        calls = rows[f"{segment}_call"].unique()
        genes[f"{segment}_gene"] = pl.col(f"{segment}_call").replace_strict(
            calls, first_gene(calls), return_dtype=pl.Categorical
        )
    kept = ("subject_id", "locus", "clone", "is_lineage", "copies", "v_call", "j_call", "junction")
    rows = rows.select(*kept, junction_aa=proteins, **genes).drop_nulls(_GENES)
    return rows.filter(pl.col("junction_aa").str.contains(f"^[ACDEFGHIKLMNPQRSTVWY]{{5,{LONGEST}}}$"))


def _without_leaks(
    rows: pl.DataFrame, pools: pl.DataFrame, recombining: Recombining, notes: list[str]
) -> pl.DataFrame:
    """Selection makes proteins converge, but not bases. Bases too alike for chance count in one subject."""
    rows = rows.with_columns(
        bases=pl.when(pl.col("junction").is_not_null()).then(pl.struct(*_GENES, "junction").hash())
    )
    alike = rows.filter(pl.col("bases").is_duplicated()).drop_nulls("bases")
    alike = alike.filter(pl.n_unique("subject_id").over("bases") > 1)
    sources = alike.sort(-pl.col("copies"), pl.col("subject_id").cast(pl.String), "clone").unique(
        "bases", keep="first"
    )
    sources = sources.join(pools, [*_GENES, "subject_id"])
    by_chance = (
        recombining.chances(sources, "junction") / _PRODUCTIVE * sources["others"].to_numpy() * rows.height
    )
    strays = alike.join(sources.filter(by_chance < _LEAK).select("bases", source="subject_id"), "bases")
    strays = strays.filter(pl.col("subject_id") != pl.col("source"))
    if strays.is_empty():
        return rows
    notes.append(
        f"{strays.height:,} lineages have the very bases of another subject's junction, which chance does "
        "not explain. They are probably contamination, and are in no public cluster."
    )
    return rows.join(strays, ["bases", "subject_id"], "anti")


def _clustered(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that are in a cluster, with their number, that of their `centre`, and their `distance`."""
    order = pl.arg_sort_by(
        pl.col("junction_aa").str.len_bytes(), *_GENES, "junction_aa", "subject_id", "clone"
    )
    order_of_rows = rows.select(order).to_series()
    keys = rows.select(
        "locus", "junction_aa", pl.col("subject_id").to_physical(), genes=pl.struct(_GENES).hash()
    )
    keys = keys[order_of_rows]
    kinds = (
        keys.select(pl.struct("locus", pl.col("junction_aa").str.len_bytes()).hash()).to_series().to_numpy()
    )
    centres, distances = np.full(rows.height, NO_CENTRE), np.zeros(rows.height, np.uint8)
    for start, end in pairwise(run_bounds(kinds).tolist()):
        part = keys[start:end]
        cdr3s = pack(part["junction_aa"]).data.reshape(part.height, -1)[:, 1:-1]
        most = _MOST_MISMATCHES if TABLE[part["locus"][0]].hypermutates else 1
        radius = min(cdr3s.shape[1] // _RESIDUES_A_MISMATCH, most)
        found, distances[start:end] = find_stars(
            cdr3s, part["subject_id"].to_numpy(), run_bounds(part["genes"].to_numpy()), radius
        )
        centres[start:end] = np.where(found == NO_CENTRE, NO_CENTRE, found + start)
    kept = np.flatnonzero(centres != NO_CENTRE)
    return rows[order_of_rows.gather(kept)].with_columns(
        row=kept, centre=centres[kept], distance=distances[kept]
    )


def _surprises(members: pl.DataFrame, centres: pl.DataFrame, lineages: int) -> pl.DataFrame:
    """Minus the decimal logarithm of how many such clusters chance would give a cohort of so many lineages.

    The lineages of other subjects that fall within a distance of the centre are a Poisson count. A subject
    counts once, at its nearest lineage, and the distance that is the most surprising stands.
    """
    nearest = members.group_by("centre", "subject_id").agg(pl.min("distance"))
    nearest = nearest.sort("centre", "distance").with_columns(
        matches=pl.int_range(pl.len()).over("centre"), subjects=pl.len().over("centre")
    )
    log_factorials = pl.Series(
        [math.lgamma(count + 1) for count in range(members["subject_id"].n_unique() + 1)]
    )
    expected = (pl.col("near") * pl.col("others") / _PRODUCTIVE).log() - pl.col("distance") * math.log(
        _MISMATCH
    )
    log_chance = pl.col("matches") * expected - pl.lit(log_factorials).gather(pl.col("matches"))
    surprise = -(log_chance.clip(upper_bound=0) + math.log(max(lineages, 1))) / math.log(10)
    nearest = nearest.join(centres, "centre").with_columns(surprise=surprise.round(2))
    return nearest.group_by("centre").agg(pl.max("surprise", "subjects"))
