"""From the options of `run` about raw reads, or from the reads themselves, to a recipe for each sample."""

from collections.abc import Callable
from typing import Any, NamedTuple

from clonaire.api.prepare import describes_layout, j_guide, make_recipe
from clonaire.errors import UsageError
from clonaire.formats.inputs import SampleInput
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.layouts import Layout
from clonaire.preparation.protocols import LONG_READS
from clonaire.study.raw_samples import as_raw, by_species, find_layouts, may_be_raw
from clonaire.study.unusual_reads import LongReads, long_read_recipe, shows_long_reads


class Libraries(NamedTuple):
    samples: list[SampleInput]
    recipes: list[Recipe | LongReads | None]
    settings: dict[str, Any]  # The options that were given or found, for `run.json`.


def plan_libraries(
    samples: list[SampleInput],
    options: dict[str, Any],
    germlines: Reference | None,
    say: Callable[[str], None],
) -> Libraries:
    """Samples of noisy long reads, told or recognised, have a recipe of their own."""
    reference = germlines or load_reference()
    is_told, raws = options.get("protocol") == LONG_READS, [as_raw(sample) for sample in samples]
    if is_told:
        is_long = [bool(sample.raw) for sample in raws]
    else:
        is_open = not describes_layout(options)
        is_long = [is_open and shows_long_reads(one.raw, one.sample_id, reference) for one in raws]
    if not any(is_long):
        return _plan_short_reads(samples, options, germlines, say)
    long = long_read_recipe(options, reference)
    short = _plan_short_reads(
        [one for one, skip in zip(samples, is_long, strict=True) if not skip], {}, germlines, say
    )
    others = zip(short.samples, short.recipes, strict=True)
    plans = [(raw, long) if own else next(others) for raw, own in zip(raws, is_long, strict=True)]
    settings = options | {"protocol": LONG_READS} | short.settings
    return Libraries([sample for sample, _ in plans], [recipe for _, recipe in plans], settings)


def _plan_short_reads(
    samples: list[SampleInput],
    options: dict[str, Any],
    germlines: Reference | None,
    say: Callable[[str], None],
) -> Libraries:
    """Plan how to prepare each sample's short reads.

    If any option is given, a single file of reads counts as raw too. A CLL work-up has sorted its inputs
    already.
    """
    if options and options.get("protocol") != "cll":
        samples = [as_raw(sample) for sample in samples]
        if not any(sample.raw for sample in samples):
            raise UsageError(
                f"--{next(iter(options)).replace('_', '-')} is for raw reads, and the inputs are tables or "
                "contigs. Leave it out."
            )
    if not options and not any(map(may_be_raw, samples)):
        return Libraries(samples, [None] * len(samples), options)
    recipes: list[Recipe | LongReads | None] = [None] * len(samples)
    planned, layouts = list(samples), dict[str, Layout]()
    for reference, numbers in by_species(samples, germlines, chooses=options.get("protocol") != "cll"):
        recipe, own = make_recipe(reference, **options), [samples[number] for number in numbers]
        is_told = describes_layout(options)
        found = [(one, None) for one in own] if is_told else find_layouts(own, recipe, j_guide(reference))
        for number, (sample, layout) in zip(numbers, found, strict=True):
            planned[number], recipes[number] = sample, layout.applied_to(recipe) if layout else recipe
            layouts |= {sample.sample_id: layout} if layout else {}
    kinds = {layout.in_words(): layout for layout in layouts.values()}
    for words in kinds:
        names = [name for name, layout in layouts.items() if layout.in_words() == words]
        say(f"The reads{' of ' + ', '.join(names) if len(kinds) > 1 else ''} show the layout {words}")
    settings = options | (next(iter(kinds.values())).options() if len(kinds) == 1 else {})
    return Libraries(
        planned,
        recipes,
        settings | ({"layouts": {name: one.in_words() for name, one in layouts.items()}} if layouts else {}),
    )
