"""How each sample's raw reads are to be prepared: as the options say, or else as the reads show."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from clonaire.annotation.species.choice import better_germlines
from clonaire.formats.inputs import RawReads, SampleInput
from clonaire.formats.mates import open_pair, read_pairs
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.layouts import Layout, agreed, first_layout
from clonaire.preparation.orienting import Guide


class Found(NamedTuple):
    sample: SampleInput
    layout: Layout | None  # None if the sample has no raw reads.


def as_raw(sample: SampleInput) -> SampleInput:
    """Single files of reads are raw too once the library is known."""
    singles = tuple(RawReads(source.source.path, None) for source in sample.sources if source.kind == "reads")
    others = tuple(source for source in sample.sources if source.kind != "reads")
    return replace(sample, sources=others, raw=sample.raw + singles)


def may_be_raw(sample: SampleInput) -> bool:
    return bool(sample.raw or _single_fastq(sample))


def by_species(
    samples: Sequence[SampleInput], germlines: Reference | None, *, chooses: bool
) -> list[tuple[Reference, list[int]]]:
    """Which samples each reference is to prepare. The genes of another species would look primed."""
    usual, numbers = germlines or load_reference(), defaultdict(list)
    for number, sample in enumerate(samples):
        files = (sample.raw or _single_fastq(sample)) if chooses and germlines is None else ()
        reads = next((batch for pair in files for batch in read_pairs(*open_pair(*pair))), None)
        mates = None if reads is None else reads.select(pl.concat_list("^r[12]$").explode().drop_nulls())
        numbers[None if mates is None else better_germlines(mates.to_series(), usual)].append(number)
    return [(load_reference(name or usual), own) for name, own in numbers.items()]


def find_layouts(samples: Sequence[SampleInput], recipe: Recipe, j_genes: Guide) -> list[Found]:
    """Single FASTQ files are annotated as they are, unless they show a UMI or primers."""
    found = [Found(sample, None) for sample in samples]
    kinds: tuple[Callable[[SampleInput], Sequence[RawReads]], ...] = (lambda one: one.raw, _single_fastq)
    for files_of in kinds:
        shown = {number: first_layout(files_of(one), recipe, j_genes) for number, one in enumerate(samples)}
        layouts = {number: layout for number, layout in shown.items() if layout}
        for number, layout in zip(layouts, agreed(list(layouts.values())), strict=True):
            if samples[number].raw:
                found[number] = Found(samples[number], layout)
            elif layout.matters:
                found[number] = Found(as_raw(samples[number]), layout)
    return found


def _single_fastq(sample: SampleInput) -> list[RawReads]:
    reads = [] if sample.raw else [source for source in sample.sources if source.kind == "reads"]
    return [RawReads(one.source.path, None) for one in reads if next(one.batches())["quality"].count()]
