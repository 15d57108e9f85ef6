"""The part of a long read that matters: its domains, on the coding strand, with a little on each side."""

from typing import NamedTuple

import polars as pl

from clonaire.annotation.domains import find_spans
from clonaire.annotation.index import Index
from clonaire.kernels.alphabet import CODES, COMPLEMENTS, IUPAC
from clonaire.kernels.arrays import Flags, Ints
from clonaire.kernels.packed import Packed, pack

_LEADER, _CONSTANT = 60, 150  # The bases kept before V, and after J, where they tell the isotype.
_AROUND_JUNCTION = 12


class Excerpts(NamedTuple):
    """As base codes. The core runs from the start of the first V to the end of the last J."""

    bases: Packed
    signatures: Packed  # The junctions, which tell rearrangements apart best.
    starts: Ints  # Of the core.
    anchors: Ints  # Where the first junction starts.
    ends: Ints
    reversed: Flags


def cut_excerpts(sequences: pl.Series, index: Index) -> pl.DataFrame:
    """A row for each read that has a junction: its `row`, the fields of Excerpts, and its `slips` in V."""
    spans = find_spans(sequences, index).filter(pl.col("junction_start").is_not_null())
    spans = _on_coding_strand(spans.with_columns(read=sequences.gather(spans["row"]))).sort("row", "start")
    first = (pl.col("junction_start") - _AROUND_JUNCTION).clip(0)
    signature = pl.col("read").str.slice(first, (pl.col("junction_end") + _AROUND_JUNCTION - first).clip(0))
    reads = spans.group_by("row", maintain_order=True).agg(
        pl.col("read", "reversed", "start", "junction_start").first(),
        pl.col("end").last(),
        pl.col("slips", "v_length").sum(),
        signatures=signature.str.join(""),
    )
    skipped = (pl.col("start") - _LEADER).clip(0)
    return reads.select(
        *("row", "reversed", "signatures", "slips", "v_length"),
        bases=pl.col("read").str.slice(skipped, pl.col("end") + _CONSTANT - skipped),
        starts=pl.col("start") - skipped,
        anchors=pl.col("junction_start") - skipped,
        ends=pl.col("end") - skipped,
    )


def _on_coding_strand(spans: pl.DataFrame) -> pl.DataFrame:
    length = pl.col("read").str.len_bytes()
    complements = COMPLEMENTS[list(IUPAC)].tobytes().decode()
    turned = {"read": pl.col("read").str.reverse().str.replace_many(list(IUPAC.decode()), list(complements))}
    for start, end in (("start", "end"), ("junction_start", "junction_end")):
        turned |= {start: length - pl.col(end), end: length - pl.col(start)}
    return spans.with_columns(
        pl.when("reversed").then(new).otherwise(name).alias(name) for name, new in turned.items()
    )


def as_arrays(excerpts: pl.DataFrame) -> Excerpts:
    texts = (pack(excerpts[name]) for name in Excerpts._fields[:2])
    bases, signatures = (Packed(CODES[text.data], text.offsets) for text in texts)
    return Excerpts(
        bases, signatures, *(excerpts[name].to_numpy(writable=True) for name in Excerpts._fields[2:])
    )
