"""The `compare` command."""

import json as json_module
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from clonaire.cli.options import Force, Input, Quiet
from clonaire.errors import UsageError

if TYPE_CHECKING:
    from clonaire.api.compare import Comparison

_SHOWN = 5


def compare(
    table: Input,
    truth: Input,
    /,
    *,
    out: Annotated[Path | None, Parameter(name=["--out", "-o"], allow_leading_hyphen=True)] = None,
    germlines: Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative="")] = (),
    lineages: Path | None = None,
    unmatched: Path | None = None,
    json: Annotated[bool, Parameter(negative="")] = False,
    force: Force = False,
    quiet: Quiet = False,
) -> None:
    """Compare the calls and lineages of a table with the truth, or with another result.

    Parameters
    ----------
    table
        The result to score.
    truth
        What to score it against. Each of its reads counts.
    out
        Write the figures as a table, or with .html as a page with plots, and do not print them.
    germlines
        A reference, or FASTA files: alleles with one sequence then count as one.
    lineages
        Write the splits and false members of each lineage of the truth here.
    unmatched
        Write the ids that are in one file only here.
    json
        Print the figures as JSON.
    """
    from clonaire.api.compare import compare

    if json and out:
        raise UsageError("--json prints the figures and --out writes them to a file. Give one of the two.")
    result = compare(
        table, truth, out, germlines=germlines, lineages=lineages, unmatched=unmatched, force=force
    )
    if json:
        print(json_module.dumps(result.figures))
    elif not out:
        _print_figures(result)
    if not quiet:
        _print_unmatched(result, {"table": table, "truth": truth})


def _print_figures(result: "Comparison") -> None:
    for name, value in result.figures.items():
        print(f"{name:<22}{'-' if value is None else value:>10}")
    if result.lineages is not None:
        print("\nThe largest lineages of the truth:")
        for row in [result.lineages.columns, *result.lineages.head(_SHOWN).rows()]:
            print("".join(f"{cell:>15}" for cell in row))


def _print_unmatched(result: "Comparison", paths: dict[str, Path]) -> None:
    for side, path in paths.items():
        if ids := result.unmatched.filter(only_in=side)["sequence_id"].to_list():
            more = f" and {len(ids) - _SHOWN:,} more (--unmatched lists all)" if len(ids) > _SHOWN else ""
            print(f"Only in {path}: {', '.join(ids[:_SHOWN])}{more}.", file=sys.stderr)
    if repeated := result.figures["rows_repeated"]:
        print(f"Rows passed over because their id came before: {repeated:,}.", file=sys.stderr)
