"""Many small subjects, and tables beside FASTA: python benchmarks/store.py subjects|tables|cells"""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import CLONAIRE, print_table, timed

SUBJECTS, READS_EACH, ROWS, CELLS = 500, 100, 500_000, 200_000


def simulate(folder, *options):
    """In a process of its own, since a child's peak of memory counts its parent's."""
    timed(*CLONAIRE, "simulate", "-o", folder / "s", "--seed", 21, "--quiet", *options)
    return folder / "s.fasta"


def measure(name, command, source, folder):
    out = folder / ("out" if command == "run" else "out.tsv")
    cost = timed(*CLONAIRE, command, source, "-o", out, "--threads", 2, "--quiet", "--force")
    shutil.rmtree(out, ignore_errors=True)
    return name, f"`{command}`", f"{cost.cpu:.0f}", f"{cost.wall:.0f}", round(cost.megabytes)


def subjects(folder):
    lines = (
        simulate(folder, "--protocol", "unrelated", "--reads", SUBJECTS * READS_EACH)
        .read_text()
        .splitlines(True)
    )
    for number in range(SUBJECTS):
        (folder / f"{number}.fa").write_text("".join(lines[2 * READS_EACH * number :][: 2 * READS_EACH]))
    (folder / "sheet.csv").write_text(
        "sample,file\n" + "".join(f"s{one},{one}.fa\n" for one in range(SUBJECTS))
    )
    yield measure(f"{SUBJECTS} subjects of {READS_EACH} reads", "run", folder / "sheet.csv", folder)


def tables(folder):
    reads = simulate(folder, "--reads", ROWS)
    yield measure(f"{ROWS:,} reads in FASTA", "run", reads, folder)
    timed(*CLONAIRE, "annotate", reads, "-o", folder / "table.tsv", "--quiet")
    for command in ("run", "lineages"):
        yield measure("The same as an AIRR table", command, folder / "table.tsv", folder)


def cells(folder):
    contigs = simulate(folder, "--layout", "cells", "--reads", CELLS)
    yield measure(f"{CELLS:,} cells", "run", contigs, folder)
    with contigs.open() as given, (folder / "bulk.fasta").open("w") as bulk:
        bulk.writelines(
            f">r{number}\n" if line.startswith(">") else line for number, line in enumerate(given)
        )
    yield measure("The same reads without cells", "run", folder / "bulk.fasta", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        rows = {"subjects": subjects, "tables": tables, "cells": cells}[sys.argv[1]](Path(scratch))
        print_table(["Input", "Command", "CPU s", "Wall s", "MB"], rows)
