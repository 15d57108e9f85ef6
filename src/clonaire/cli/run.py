"""The `run` and `demo` commands."""

from typing import Annotated, Literal

from cyclopts import Group, Parameter

from clonaire.cli.closing import print_run
from clonaire.cli.lineages import Method
from clonaire.cli.options import (
    Force,
    Input,
    Out,
    Quiet,
    RunGermlines,
    RunModel,
    Scheduler,
    Threads,
    limit_threads,
)
from clonaire.cli.prepare import Primers, Umi
from clonaire.preparation.protocols import Protocol

_RAW = Parameter(group=Group("For raw reads, as in `prepare`", sort_key=1))


def run(
    first: Annotated[Input, Parameter(name="INPUT")],
    /,
    *more: Input,
    out: Out,
    germlines: RunGermlines = None,
    model: RunModel = None,
    method: Method = "likelihood",
    tables: Literal["tsv", "tsv.gz", "parquet"] = "tsv",
    by: str | None = None,
    settings: Input | None = None,
    protocol: Annotated[Protocol | None, _RAW] = None,
    primers: Annotated[Primers, _RAW] = None,
    umi: Annotated[Umi, _RAW] = None,
    primer_length: Annotated[str | None, _RAW] = None,
    min_reads: Annotated[int | None, _RAW] = None,
    min_quality: Annotated[int | None, _RAW] = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Do everything: V(D)J calls, genotypes and clonal lineages, in a folder of tables.

    Parameters
    ----------
    first
        Reads, a table, a sample sheet, or a folder from the sequencer or from Cell Ranger.
    more
        Further inputs. Without a sheet, each is a subject of its own.
    out
        The folder for the results.
    method
        How to group the reads, as in `lineages`.
    tables
        The form of the large tables: rearrangements, lineages and cells.
    by
        Compare the groups that this column of the sheet names, such as patients and controls.
    settings
        A TOML file with the laboratory's thresholds, for `--protocol cll`.
    protocol
        A common layout. The other options override it. `cll` adds clonality and IGHV status.
    primer_length
        How many bases to cut from an end where no primer is found. `23,20` is for the V end and the J end.
    min_reads
        Leave out molecules with fewer reads of their UMI, or consensuses of fewer long reads.
    min_quality
        Bases that are poorer than this after merging become N.
    """
    options = dict(locals())
    limit_threads(threads)
    from clonaire.api.run import run

    result = run([options.pop("first"), *options.pop("more")], progress=not options.pop("quiet"), **options)
    if not quiet:
        print_run(result)


def demo(*, out: Out, threads: Threads = None, force: Force = False, quiet: Quiet = False) -> None:
    """Simulate a small study and run it.

    Parameters
    ----------
    out
        The folder for the simulated reads and the results.
    """
    limit_threads(threads)
    from clonaire.api.demo import demo

    result = demo(out, threads=threads, force=force, progress=not quiet)
    if not quiet:
        print_run(result)
