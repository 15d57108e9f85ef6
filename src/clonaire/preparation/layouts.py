"""The layout of a library, as its first reads show it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.mates import Openable, open_pair, read_pairs
from clonaire.preparation.base_calls import Pairs
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.fragments import merge_pairs
from clonaire.preparation.orienting import Guide, are_backward
from clonaire.preparation.primer_finding import find_primer_lengths
from clonaire.preparation.protocols import LONGEST_UMI, NOTHING, Library
from clonaire.preparation.tag_finding import SHORTEST_FOUND_UMI, Sharing, find_tag, measure_sharing
from clonaire.preparation.tags import read_tags

_FOR_TAGS, _FOR_PRIMERS, _FOR_UMIS = 4096, 2048, 1 << 16  # Pairs that are looked at.
_FEWEST = 50  # Fewer pairs that show nothing may have a layout all the same.
_LONGEST_READ = 1000  # Longer reads are not from a sequencer that reads an amplicon from its very start.
_MIXED = 0.2  # With so many reads on the other strand, the adapters were ligated to either end.
_KEPT_BY_BOTH = 0.6  # Of the reads that share one half of a UMI, more than this share the other.
_NO_TAGS = ("", "")


class Layout(NamedTuple):
    tags: tuple[str, str] = _NO_TAGS  # The start of R1 and of R2, with N for each random base.
    has_umi: tuple[bool, bool] = (False, False)  # Whether those bases are the UMI, or only a spacer.
    primer_lengths: tuple[int, int] = (0, 0)
    pairs: int = 0  # How many it was judged by.

    @property
    def patterns(self) -> tuple[str, str]:
        first, second = (
            tag if is_umi else tag.replace("N", "X")
            for tag, is_umi in zip(self.tags, self.has_umi, strict=True)
        )
        return first, second

    @property
    def matters(self) -> bool:
        """Whether reads would be misread without it. A spacer lies outside what is annotated."""
        return any(self.has_umi) or any(self.primer_lengths)

    def options(self) -> dict[str, str]:
        """The values of `umi` and `primer_length` that give this layout."""
        parts = (f"R{mate}:{_short(pattern)}" for mate, pattern in enumerate(self.patterns, 1) if pattern)
        return {"umi": ",".join(parts) or NOTHING, "primer_length": "{},{}".format(*self.primer_lengths)}

    def in_words(self) -> str:
        return "--umi '{umi}' --primer-length {primer_length}".format(**self.options())

    def applied(self, library: Library) -> Library:
        return replace(library, patterns=self.patterns, primer_lengths=self.primer_lengths)

    def applied_to(self, recipe: Recipe) -> Recipe:
        return recipe._replace(library=self.applied(recipe.library))


def first_layout(
    files: Sequence[tuple[Openable, Openable | None]], recipe: Recipe, j_genes: Guide
) -> Layout | None:
    """The lanes of a sample have one layout, but some may be empty."""
    return next(filter(None, (find_layout(*pair, recipe, j_genes) for pair in files)), None)


def find_layout(r1: Openable, r2: Openable | None, recipe: Recipe, j_genes: Guide) -> Layout | None:
    """None if there are no reads, or if they are long or were counted before."""
    sources = open_pair(r1, r2)
    batches = read_pairs(*sources)
    reads = next(batches, None)
    if reads is None or (reads["copies"] != 1).any() or _are_long(reads):
        return None
    library = Layout().applied(recipe.library)
    pairs = read_tags(reads.head(_FOR_TAGS), library)
    tags, is_mixed = _find_tags(pairs, recipe.guide)
    layout = Layout(tags, pairs=reads.height)
    if "".join(tags).count("N") >= SHORTEST_FOUND_UMI:
        more = pl.concat([reads, *_first_batches(batches, _FOR_UMIS - reads.height)])
        layout = _with_umi(layout, more, library, sources[0].name, is_mixed=is_mixed)
    if not any(layout.has_umi) and (is_mixed or any(map(_has_linker, tags))):
        layout = layout._replace(tags=_NO_TAGS)  # Reads would be lost for want of a linker, to no gain.
    inserts = read_tags(reads.head(_FOR_PRIMERS), layout.applied(library))
    fragments, _ = merge_pairs(inserts.mates, recipe.guide)
    return layout._replace(primer_lengths=find_primer_lengths(fragments, recipe.guide, j_genes))


def agreed(layouts: Sequence[Layout]) -> list[Layout]:
    """Samples whose reads start alike were made alike, though one may be too small or clonal to show it."""
    votes = Counter(one.tags for one in layouts if one.pairs >= _FEWEST or any(one.tags))
    usual = max(votes, key=votes.__getitem__, default=_NO_TAGS)
    layouts = [one if one.pairs >= _FEWEST or any(one.tags) else one._replace(tags=usual) for one in layouts]
    best = {}
    for tags in {one.tags for one in layouts}:
        alike = [one for one in layouts if one.tags == tags]
        start, end = map(max, zip(*(one.primer_lengths for one in alike), strict=True))
        best[tags] = Layout(tags, max((one.has_umi for one in alike), key=sum), (start, end))
    return [best[one.tags] for one in layouts]


def _are_long(reads: pl.DataFrame) -> bool:
    return 2 * (reads["r1"].str.len_bytes() > _LONGEST_READ).sum() > reads.height


def _first_batches(batches: Iterator[pl.DataFrame], count: int) -> Iterator[pl.DataFrame]:
    for batch in batches:
        yield batch
        if (count := count - batch.height) <= 0:
            return


def _find_tags(pairs: Pairs, guide: Guide) -> tuple[tuple[str, str], bool]:
    """Return the tags of both mates, and whether R1 reads either strand.

    If it does, the tags are those of the pairs on the commoner strand.
    """
    is_backward = are_backward(pairs.mates, guide)
    is_mixed = _MIXED < is_backward.mean() < 1 - _MIXED
    rows = (
        np.flatnonzero(is_backward == (is_backward.mean() > 0.5)) if is_mixed else np.arange(is_backward.size)
    )
    return (find_tag(pairs.mates, 2 * rows), find_tag(pairs.mates, 2 * rows + 1)), bool(is_mixed)


def _with_umi(layout: Layout, reads: pl.DataFrame, library: Library, name: str, *, is_mixed: bool) -> Layout:
    """The tags of both mates are one UMI if they go together. Otherwise it is the one that reads share."""
    sharing: dict[Layout, Sharing] = {}
    for has_umi in ((True, True), (True, False), (False, True)):
        choice = layout._replace(has_umi=has_umi)
        tried = choice.applied(library)
        is_possible = all(tag for tag, is_umi in zip(layout.tags, has_umi, strict=True) if is_umi)
        if is_possible and SHORTEST_FOUND_UMI <= tried.umi_length <= LONGEST_UMI:
            pairs = read_tags(reads, tried)
            if pairs.umis.size:
                sharing[choice] = measure_sharing(pairs, tried.umi_length)
    umis = {choice: found.alike for choice, found in sharing.items() if found.is_umi}
    best = next(
        (choice for choice, alike in umis.items() if alike >= _KEPT_BY_BOTH * max(umis.values())), None
    )
    if best and is_mixed and not any(map(_has_linker, best.tags)):
        raise InputError(
            f"{name}: the reads have a UMI ({best.options()['umi']}), on R1 in some pairs and on R2 in "
            "others. Give --umi with that pattern and the bases that follow it, or --umi none."
        )
    barcodes = [choice for choice, found in sharing.items() if found.is_barcode]
    if barcodes and not best:
        raise InputError(
            f"{name}: the reads start with a tag that unrelated sequences share, as they do a cell's or a "
            f"sample's barcode. If it is a UMI, give --umi '{barcodes[0].options()['umi']}'. If not, "
            "split the reads by it, or give --umi none."
        )
    return best or layout


def _has_linker(pattern: str) -> bool:
    return bool(pattern.strip("NX"))


def _short(pattern: str) -> str:
    return re.sub(r"([NX])\1{3,}", lambda run: f"{run[1]}{{{len(run[0])}}}", pattern)
