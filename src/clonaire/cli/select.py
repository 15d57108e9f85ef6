"""The `select` command."""

import sys
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from clonaire.cli.options import Force, Input, Out, Quiet, RunGermlines, Threads, limit_threads

_FILTER = Parameter(
    group=Group("Filters", help="A row must pass all. Repeat a filter to allow more names."),
    negative="",
    show_default=False,
)
Names = Annotated[tuple[str, ...], _FILTER]
Share = Annotated[float | None, _FILTER]


def select(
    table: Input,
    /,
    *,
    out: Out,
    clone: Names = (),
    ids: Annotated[Names, Parameter(name="--id")] = (),
    sample: Names = (),
    subject: Names = (),
    locus: Names = (),
    gene: Names = (),
    isotype: Names = (),
    motif: Annotated[str | None, _FILTER] = None,
    productive: Annotated[bool, _FILTER] = False,
    min_support: Share = None,
    min_mutation: Share = None,
    max_mutation: Share = None,
    min_count: Annotated[int | None, _FILTER] = None,
    purpose: Annotated[Literal["dowser", "synthesis"] | None, Parameter(name="--for")] = None,
    scheme: Literal["imgt", "kabat", "chothia"] = "imgt",
    germlines: RunGermlines = None,
    threads: Threads = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Filter the rows of a table, and export them.

    Parameters
    ----------
    table
        An AIRR table or the folder of a run; - for standard input.
    out
        As .tsv, .parquet, .csv, .json, .fasta (DNA) or .faa (protein).
    clone
        A clone_id.
    ids
        A sequence_id.
    sample
        A sample_id.
    subject
        A subject_id.
    locus
        IGH, IGK or IGL.
    gene
        An allele, gene or family of V, D or J.
    isotype
        Such as IgG or IGHG1.
    motif
        Residues that the junction holds. X is any, and a regular expression will do.
    productive
        Only productive rows.
    min_support
        The least probability of the V call and of the J call.
    min_mutation
        The least share of V that is mutated, such as 0.02.
    max_mutation
        The largest such share.
    min_count
        The least umi_count, or else duplicate_count.
    purpose
        dowser: the rows that Dowser accepts. synthesis: whole variable regions, paired by cell.
    scheme
        For synthesis, whose CDRs and positions to give.
    """
    limit_threads(threads)
    from clonaire.api.select import select

    rows = select(
        table,
        out,
        clones=clone,
        ids=ids,
        samples=sample,
        subjects=subject,
        loci=locus,
        genes=gene,
        isotypes=isotype,
        motif=motif,
        productive=productive,
        min_support=min_support,
        min_mutation=min_mutation,
        max_mutation=max_mutation,
        min_count=min_count,
        purpose=purpose,
        scheme=scheme,
        germlines=germlines,
        threads=threads,
        force=force,
    )
    if not quiet:
        print(f"Rows selected: {rows.height:,}.", file=sys.stderr)
