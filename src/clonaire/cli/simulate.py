"""`clonaire simulate`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Germlines, ModelName, Quiet
from clonaire.evaluation.simulation.settings import Layout, Protocol


def simulate(
    *,
    out: Annotated[str, Parameter(name=["--out", "-o"])],  # A Path would hide that `out/` is no prefix.
    protocol: Protocol = "repertoire",
    reads: int | None = None,
    seed: int = 1,
    germlines: Germlines = "human",
    model: ModelName = "default",
    locus: str | None = None,
    layout: Layout | None = None,
    mutation_rate: float | None = None,
    mutations: int | None = None,
    lambda0: float | None = None,
    indel_rate: float | None = None,
    junction_indel_rate: float | None = None,
    trunk: float | None = None,
    selection: float | None = None,
    error_rate: float | None = None,
    nonproductive: float | None = None,
    subjects: int | None = None,
    timepoints: int | None = None,
    lineage: Path | None = None,
    background: Path | None = None,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Simulate reads whose genes, lineages and trees are known.

    Parameters
    ----------
    out
        How the files' names start: PREFIX.fasta, PREFIX.truth.tsv and others.
    protocol
        `repertoire` is one donor's lineages, `unrelated` has no two reads of one lineage, and `lineage` is
        one lineage alone. The protocol sets the defaults of the other options.
    reads
        How many in all; 10,000 for most protocols.
    seed
        The same seed and options give the same files.
    locus
        IGH (the default), IGK, IGL, TRA, TRB, TRG, TRD, or several joined by commas.
    layout
        Whole sequences, the two chains of single cells, or raw read pairs: plain, with UMIs, or from 5' RACE.
    mutation_rate
        The mean share of bases that are mutated. Default: from 0 to 0.15, by lineage.
    mutations
        The exact number of mutated bases in every read.
    lambda0
        For the -clonal protocols and `biallelic`: mutations per division, by default 0.26.
    indel_rate
        The mean number of insertions and deletions in a read.
    junction_indel_rate
        The mean number of further ones that lie in its junction.
    trunk
        The share of a lineage's mutations that all its members have. Default: drawn for each, about 0.4.
    selection
        How strongly an antigen favours a few replacements, from 0 (the default) to 2. At 1, tenfold.
    error_rate
        The share of bases that the sequencer gets wrong.
    nonproductive
        The share of lineages that are out of frame or have a stop codon.
    subjects
        For `study`; by default 2.
    timepoints
        For `study`; by default 2.
    lineage
        For `spike`: the reads of one lineage.
    background
        For `spike`: the reads to hide it among.
    """
    options = dict(locals())
    from clonaire.api.simulate import simulate

    del options["quiet"]
    simulate(**options)
    if not quiet:
        print(f"The reads and their truth are in {out}*", file=sys.stderr)
