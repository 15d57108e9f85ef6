"""`prepare`: raw reads to distinct sequences with counts."""

import os
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any, TypeAlias

from clonaire.api.sources import temporary_store
from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.mates import open_pair
from clonaire.formats.prepared import check_suffix, write_prepared
from clonaire.formats.primers import read_primers
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.preparation.constant_ends import make_constants
from clonaire.preparation.finishing import Recipe
from clonaire.preparation.from_files import prepare_sample
from clonaire.preparation.layouts import first_layout
from clonaire.preparation.orienting import Guide, make_guide
from clonaire.preparation.primers import make_primers
from clonaire.preparation.protocols import LONG_READS, NOTHING, Protocol, describe_library
from clonaire.preparation.steps import Prepared
from clonaire.runtime.executors import open_workers
from clonaire.runtime.progress import say
from clonaire.study.unusual_reads import long_read_recipe, shows_long_reads

Paths: TypeAlias = PathLike | Sequence[PathLike]


def prepare(
    r1: Paths,
    r2: Paths | None = None,
    out: PathLike | None = None,
    *,
    protocol: Protocol | None = None,
    primers: Paths | None = None,
    umi: str | None = None,
    primer_length: int | str | None = None,
    min_reads: int | None = None,
    min_quality: int = 3,
    germlines: PathLike | Reference = "human",
    threads: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: bool = False,
) -> Prepared:
    """Turn the raw reads of one sample into its distinct sequences, with their counts.

    `r1` and `r2` are a file each, or lists in the same order if the sample was sequenced more than once.
    Unless an option describes the library, its UMI and primers are found from the reads. docs/prepare.md
    describes the options.
    """
    firsts, seconds = listed(r1), listed(r2)
    if not firsts or len(seconds) not in (0, len(firsts)):
        raise UsageError(f"There are {len(firsts)} R1 and {len(seconds)} R2 files. Give each R1 its R2.")
    if out is not None:
        check_suffix(out)
        check_output(out, force=force, inputs=[*firsts, *seconds, *listed(primers)])
    layout: dict[str, Any] = {
        "protocol": protocol,
        "primers": primers,
        "umi": umi,
        "primer_length": primer_length,
    }
    reference = load_reference(germlines)
    recipe = make_recipe(
        reference, **layout, min_reads=1 if min_reads is None else min_reads, min_quality=min_quality
    )
    files, name = [open_pair(*pair) for pair in zip_longest(firsts, seconds)], str(firsts[0])
    is_open = not describes_layout(layout)
    is_long = protocol == LONG_READS or (is_open and shows_long_reads(files, name, reference))
    if is_open and not is_long and (found := first_layout(files, recipe, j_guide(reference))):
        recipe = found.applied_to(recipe)
        say(f"The reads show the layout {found.in_words()}", shown=progress)
    with open_workers(threads, scheduler) as workers, temporary_store(out, workers):
        if is_long:
            long = long_read_recipe(layout | {"min_reads": min_reads}, reference)
            prepared = long.prepare(files, workers, name, progress=progress)
        else:
            prepared, _ = prepare_sample(files, recipe, workers, name=name, progress=progress)
    if not prepared.fates["reads"].sum():
        raise InputError(f"{firsts[0]} holds no sequences. Check that it is the file you meant.")
    if out is not None:
        write_prepared(prepared.sequences, out)
    return prepared


def make_recipe(
    reference: Reference,
    *,
    protocol: Protocol | None = None,
    primers: Paths | None = None,
    umi: str | None = None,
    primer_length: int | str | None = None,
    min_reads: int = 1,
    min_quality: int = 3,
) -> Recipe:
    """Check the options and read the primers, once for all the samples of a study."""
    has_none = [str(path) for path in listed(primers)] == [NOTHING]
    primers, primer_length = (None, primer_length or 0) if has_none else (primers, primer_length)
    constants = [allele.sequence for allele in reference.c]
    library = describe_library(
        protocol,
        umi=umi,
        has_primers=bool(primers),
        primer_length=primer_length,
        min_reads=min_reads,
        min_quality=min_quality,
    )
    sequences = [primer for path in listed(primers) for primer in read_primers(path)]
    return Recipe(
        library,
        make_primers(sequences, constants),
        make_guide([allele.sequence for allele in reference.v if not allele.rare]),
        make_constants([] if has_none else constants),
    )


def describes_layout(options: Mapping[str, object]) -> bool:
    return any(options.get(name) is not None for name in ("protocol", "primers", "umi", "primer_length"))


def j_guide(reference: Reference) -> Guide:
    return make_guide([allele.sequence for allele in reference.j])


def listed(paths: Paths | None) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or ())
