"""The closing summary of where the reads went."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def print_fates(fates: "pl.DataFrame") -> None:
    total = int(fates["reads"].sum())
    width = len(f"{total:,}")
    lines = [f"{total:,} read{'s' * (total != 1)}"]
    lines += [f"  {reads:>{width},}  {reads / total:6.1%}  {fate}" for fate, reads in fates.rows() if reads]
    print(*lines, sep="\n", file=sys.stderr)
