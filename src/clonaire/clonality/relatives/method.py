"""The search as a stage: seeds and the rows of a table in, hits out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.index import index_reference
from clonaire.annotation.layout import ANCHOR, FAILURES
from clonaire.annotation.locate import locate
from clonaire.clonality.genealogy.lone import residues
from clonaire.clonality.grouping.likelihood.profiles import from_frames
from clonaire.clonality.relatives.identity import cdr3_identity, identity_and_divergence, lookalikes
from clonaire.clonality.relatives.same_clonotype import clonotype_rows, t_cell_seeds
from clonaire.clonality.relatives.scales import StudyScales
from clonaire.clonality.relatives.sieve import outline
from clonaire.clonality.relatives.walk import best_links, links, walk
from clonaire.formats.flags import FLAGS
from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import decode
from clonaire.kernels.packed import pack
from clonaire.runtime.executors import Workers

READ = ("sequence_id", "sequence", "junction", "v_call", "j_call")
CARRIED = ("subject_id", "sample_id", "cell_id", "clone_id", "duplicate_count", "c_call", FLAGS)


class Found(NamedTuple):
    """What `search` found: the `hits`, and what became of each of the `seeds`."""

    hits: pl.DataFrame  # One row for each hit, in the order of the table.
    seeds: pl.DataFrame  # One row for each seed: what it is, and what it found.


@dataclass(frozen=True)
class Query:
    seeds: pl.DataFrame  # `sequence_id` and a clean `sequence`; for proteins also `junction_aa`.
    subject: str | None  # Whom the seeds came from. Default: for each seed, the subject of its best hit.
    similarity: float | None  # The CDR3 identity of convergent antibodies, if they are wanted.


def find_relatives(
    table: pl.DataFrame,
    query: Query,
    clean: Callable[[pl.DataFrame], pl.DataFrame],
    reference: Reference,
    annotator_of: Callable[[str], Annotator],
    workers: Workers,
) -> Found:
    """`table` has all of READ and CARRIED as text. `clean` spells the bases of the few rows that are used."""
    described = _describe(query.seeds, reference)
    usable = described.filter(pl.col("failure").is_null()).drop("failure")
    # The seeds are rows like any other, and stand first.
    reads = pl.concat([usable, table], how="diagonal").with_columns(
        subject=pl.col("subject_id").fill_null("").rank("dense")
    )
    seeds, nothing = np.arange(usable.height), pl.DataFrame(schema=_LINK)
    if not seeds.size:
        return Found(pl.DataFrame(schema=_HIT), _count(described, reads, nothing, nothing, nothing))
    scales = StudyScales(reads, seeds.size, clean, annotator_of, workers)
    outlines, is_open = outline(reads["v_call"], reads["junction"]), np.arange(reads.height) >= seeds.size

    is_t_cell, direct = t_cell_seeds(reads, seeds.size).to_numpy(), nothing
    if not is_t_cell.all():
        direct = links(seeds[~is_t_cell], is_open, outlines, scales, workers)
    if is_t_cell.any():
        same = clonotype_rows(reads, seeds.size)
        weighed = scales.weigh(*(side.to_numpy() for side in same)).fill_nan(None)
        # No evidence is enough to walk on from a T cell.
        direct = pl.concat([direct, same.hstack(weighed).with_columns(needed=np.inf)])
    homes = _homes(direct, reads, seeds.size, query.subject)
    direct, foreign = _split(direct, reads, homes)
    related = walk(direct, reads, is_open, outlines, scales, workers)
    similar = nothing
    if query.similarity is not None:
        alike = lookalikes(reads, seeds.size, query.similarity)
        alike = alike.hstack(scales.weigh(*(side.to_numpy() for side in alike))).fill_nan(None)
        at_home, abroad = _split(alike, reads, homes)
        # In a table that names no subjects, any stranger may be another's.
        similar = pl.concat([foreign, abroad, at_home.clear() if table["subject_id"].count() else at_home])
        similar = similar.join(related, on="row", how="anti").unique(["via", "row"])
    convergent = best_links(similar, reads).with_columns(seed="via")
    hits = pl.concat([related, convergent], how="diagonal").sort("row")
    reached = pl.concat([direct.select("via", "row"), related.select(via="seed", row="row")]).unique()
    summary = _count(described, reads, reached, similar, foreign)
    return Found(_report(hits, pl.concat([direct, similar]), reads, scales), summary)


_LINK = pl.Schema({"via": pl.Int64, "row": pl.Int64, "evidence": pl.Float64, "needed": pl.Float64})
_HIT = pl.Schema(
    {
        **dict.fromkeys(("sequence_id", "seed", "relation"), pl.String()),
        **{"evidence": pl.Float64(), "steps": pl.Int64(), "via": pl.String()},
        **dict.fromkeys(("seed_identity", "germline_divergence", "cdr3_identity"), pl.Float64()),
        **dict.fromkeys(("other_seeds", *CARRIED, "v_call", "j_call"), pl.String()),
        **dict.fromkeys(("junction", "junction_aa", "sequence"), pl.String()),
    }
)


def _describe(seeds: pl.DataFrame, reference: Reference) -> pl.DataFrame:
    frames = locate(pack(seeds["sequence"]), index_reference(reference))
    described = [
        (reference.v[frame.template].name, decode(frame.bases[ANCHOR : frame.j_anchor + 3]), None)
        if length
        else (None, None, FAILURES[frame.failure] or "no junction")
        for frame, length in zip(frames, from_frames(frames).length, strict=True)
    ]
    schema = dict.fromkeys(("v_call", "junction", "failure"), pl.String)
    return seeds.hstack(pl.DataFrame(described, schema, orient="row"))


def _homes(direct: pl.DataFrame, reads: pl.DataFrame, seeds: int, given: str | None) -> pl.DataFrame:
    """The subject of each seed that has one."""
    if given is not None:
        return pl.DataFrame({"via": np.arange(seeds)}).with_columns(subject_id=pl.lit(given))
    best = _with_subjects(direct, reads).sort("evidence", "subject_id").unique("via", keep="last")
    return best.select("via", "subject_id")


def _with_subjects(found: pl.DataFrame, reads: pl.DataFrame) -> pl.DataFrame:
    return found.with_columns(reads["subject_id"].gather(found["row"]).fill_null(""))


def _split(
    found: pl.DataFrame, reads: pl.DataFrame, homes: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The links into each seed's own subject, and the rest."""
    found, keys = _with_subjects(found, reads), homes.columns
    return (
        found.join(homes, on=keys, how="semi").drop("subject_id"),
        found.join(homes, on=keys, how="anti").drop("subject_id"),
    )


def _count(described: pl.DataFrame, reads: pl.DataFrame, *found: pl.DataFrame) -> pl.DataFrame:
    counts = {
        name: pl.col("sequence_id").replace_strict(
            dict(reads["sequence_id"].gather(pairs["via"]).value_counts().rows()),
            default=0,
            return_dtype=pl.Int64,
        )
        for name, pairs in zip(("relatives", "convergent", "in_other_subjects"), found, strict=True)
    }
    return described.with_columns(**counts).drop("sequence").rename({"sequence_id": "seed"})


def _report(
    hits: pl.DataFrame, direct: pl.DataFrame, reads: pl.DataFrame, scales: StudyScales
) -> pl.DataFrame:
    ids, own = reads["sequence_id"], reads[hits["row"]]
    others = direct.join(hits, left_on=["via", "row"], right_on=["seed", "row"], how="anti")
    others = others.with_columns(other_seeds=ids.gather(others["via"]))
    others = others.group_by("row").agg(pl.col("other_seeds").sort().str.join(","))
    hits = hits.join(others, on="row", how="left", maintain_order="left")
    return own.with_columns(
        *hits.select("steps", "other_seeds", pl.col("evidence").round(1)),
        *identity_and_divergence(hits["seed"].to_numpy(), hits["row"].to_numpy(), scales),
        cdr3_identity(reads, hits["seed"], hits["row"]),
        residues(own["junction"]),
        seed=ids.gather(hits["seed"]),
        relation=pl.when(hits["steps"].is_null()).then(pl.lit("convergent")).otherwise(pl.lit("relative")),
        via=pl.when(hits["steps"] > 1).then(ids.gather(hits["via"])),
    ).select(_HIT.names())
