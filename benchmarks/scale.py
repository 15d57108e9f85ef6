"""`run` from 10,000 reads upwards: python benchmarks/scale.py repertoire|lineage [MOST [FEWEST]]

Ten million reads need 45 GB in the temporary folder.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import CLONAIRE, print_table, simulate_into, timed

import clonaire


def measure(folder, protocol, reads):
    simulate_into(folder / "s", reads, "--protocol", protocol)
    (folder / "s.genealogy.tsv").unlink()
    truth = folder / "s.truth.tsv"
    lineages(truth).write_parquet(folder / "truth.parquet")
    truth.unlink()
    cost = timed(
        *CLONAIRE,
        "run",
        folder / "s.fasta",
        "-o",
        folder / "out",
        "--threads",
        2,
        "--tables",
        "parquet",
        "--quiet",
    )
    found = pl.read_parquet(folder / "out/rearrangements.parquet", columns=["sequence_id", "clone_id"])
    shutil.rmtree(folder / "out")
    return cost, clonaire.compare(found, folder / "truth.parquet").figures


def lineages(path):
    rows = pl.scan_csv(path, separator="\t", quote_char=None, infer_schema=False)
    return rows.select("sequence_id", "clone_id").collect(engine="streaming")


def rows(folder, protocol, most=10**7, reads=10_000):
    measure(folder, protocol, 1000)  # Compiles, if need be.
    before = None
    while reads <= most:
        cost, figures = measure(folder, protocol, reads)
        step = f"{cost.wall / before:.1f}" if before else ""
        scores = (
            f"{figures[f'pairwise_{name}']} / {figures[f'closeness_{name}']}"
            for name in ("precision", "recall")
        )
        yield (
            f"{reads:,}",
            f"{cost.wall:.1f}",
            step,
            f"{cost.cpu:.1f}",
            round(cost.megabytes),
            *(f"{figures[name]:,}" for name in ("lineages", "found")),
            *scores,
        )
        reads, before = 10 * reads, cost.wall


if __name__ == "__main__":
    header = ["Reads", "Wall s", "Step", "CPU s", "MB", "True lineages", "Found", "Precision", "Recall"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, rows(Path(scratch), sys.argv[1], *map(int, sys.argv[2:])))
