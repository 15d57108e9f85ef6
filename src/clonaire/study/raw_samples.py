"""How each sample's raw reads are to be prepared: as the options say, or else as the reads show."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from clonaire.formats.inputs import RawReads, SampleInput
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
