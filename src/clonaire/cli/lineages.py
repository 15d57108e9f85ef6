"""The `lineages` command."""

import sys
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, Scheduler, Threads, limit_threads

Method = Literal["likelihood", "mobille", "shared-calls", "threshold"]
Distance = Literal["binary", "levenshtein", "kmer", "giana"]
_LIKELIHOOD = Parameter(group=Group("With --method likelihood", sort_key=0))
_THRESHOLD = Parameter(group=Group("With --method threshold", sort_key=1))
_MOBILLE = Parameter(group=Group("With --method mobille", sort_key=2))


def lineages(
    table: Input,
    /,
    *,
    out: Out,
    method: Method = "likelihood",
    germlines: Annotated[str | None, _LIKELIHOOD] = None,
    model: Annotated[str | None, _LIKELIHOOD] = None,
    threshold: Annotated[float | None, _THRESHOLD] = None,
    identity: Annotated[float | None, _MOBILLE] = None,
    min_copies: Annotated[int | None, _MOBILLE] = None,
    v_distance: Annotated[Distance | None, _MOBILLE] = None,
    cdr3_distance: Annotated[Distance | None, _MOBILLE] = None,
    j_distance: Annotated[Distance | None, _MOBILLE] = None,
    weights: Annotated[tuple[float, float, float] | None, _MOBILLE] = None,
    refine: Annotated[bool | None, _MOBILLE] = None,
    merge_singletons: Annotated[bool | None, _MOBILLE, Parameter(negative="")] = None,
    uniformity_tolerance: Annotated[float | None, _MOBILLE] = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Group the rows of an AIRR table into clonal lineages.

    Parameters
    ----------
    table
        An AIRR table with V and J calls, and sequences or junctions; or the folder of a run.
    out
        The same rows with `clone_id`, as .tsv, .tsv.gz or .parquet.
    method
        How to group. The default weighs how surprising each resemblance is, and needs no threshold.
    germlines
        A bundled set or a folder from `germlines build`. Default: the run's, or the set that fits.
    model
        `default`, or a model file.
    threshold
        The largest share of junction bases in which two linked reads differ. Default: 0.15.
    identity
        The least share of CDR3 residues that a read has in common with its first cluster. Default: 0.7.
    min_copies
        Leave out sequences with fewer copies. Default: 1.
    v_distance
        Default: binary.
    cdr3_distance
        Default: levenshtein.
    j_distance
        Default: levenshtein, or binary if the table has no `j_sequence_alignment`.
    weights
        Of the V, CDR3 and J distances. Default: 1 1 1.
    refine
        Merge clusters that are not well separated. Default: on.
    merge_singletons
        Join a lone clonotype to its nearest cluster, if that stays uniform.
    uniformity_tolerance
        How much less uniform a singleton may make a cluster. Default: 0.05.
    """
    options = dict(locals())
    limit_threads(threads)
    from clonaire.api.lineages import lineages_file

    grouped = lineages_file(progress=not options.pop("quiet"), **options)
    if not quiet:
        print(
            f"Rows grouped: {grouped.rows:,}. Lineages: {grouped.lineages:,}. "
            f"Rows left without a clone_id: {grouped.left_out:,}.",
            file=sys.stderr,
        )
