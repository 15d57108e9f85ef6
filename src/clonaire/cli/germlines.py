"""`clonaire germlines`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from clonaire.cli.options import Force, Germlines, Out, Quiet

germlines = App(name="germlines", help="List, show and build germline references.")
Files = Annotated[list[Path], Parameter(consume_multiple=True, negative="")]
OptionalFiles = Annotated[list[Path] | None, Parameter(consume_multiple=True, negative="")]


@germlines.command(name="list")
def list_sets() -> None:
    """Print the bundled sets as a table."""
    from clonaire.api.germlines import list_germlines
    from clonaire.formats.tables import write_table

    write_table(list_germlines(), "-")


@germlines.command
def show(name: Germlines = "human", /) -> None:
    """Print the alleles of a reference as a table."""
    from clonaire.api.germlines import show_germlines
    from clonaire.formats.tables import write_table

    write_table(show_germlines(name), "-")


@germlines.command
def build(
    *,
    v: Files,
    j: Files,
    d: OptionalFiles = None,
    c: OptionalFiles = None,
    out: Out,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Build a reference from FASTA, with or without IMGT's gaps, or from OGRDB's GermlineSet JSON.

    Parameters
    ----------
    v
        One or more files of V alleles.
    j
        J alleles.
    d
        D alleles.
    c
        Constant regions, for isotypes.
    out
        The folder to write, for use with --germlines.
    """
    from clonaire.api.germlines import build_germlines

    reference = build_germlines(v=v, j=j, d=d, c=c, out=out, force=force)
    for remark in reference.remarks:
        if not (quiet and remark.used):
            print(f"{'note' if remark.used else 'left out'}: {remark.allele} {remark.text}", file=sys.stderr)
    if not quiet:
        counts = f"{len(reference.v)} V, {len(reference.d)} D, {len(reference.j)} J and {len(reference.c)} C"
        print(f"Wrote {out}: {counts} alleles.", file=sys.stderr)
