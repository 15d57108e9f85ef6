"""The MobiLLe method: `python benchmarks/mobille.py accuracy|speed|scaling`."""

import sys
import tempfile
from pathlib import Path
from statistics import mean

import polars as pl
from harness import CLONAIRE, DATA, print_table, timed

from clonaire.api.compare import compare
from clonaire.api.lineages import lineages
from clonaire.api.simulate import simulate
from clonaire.formats.tables import write_table

# The paper's three shapes, then the hardest cases: a cluster for each read, and one diverse cluster.
SHAPES = {
    "polyclonal": 70_000,
    "monoclonal": 30_000,
    "oligoclonal": 140_000,
    "unrelated": 70_000,
    "lineage": 30_000,
}


def accuracy():
    rows = []
    for path in sorted((DATA / "mobille").glob("*.airr.tsv.gz")):
        figures = compare(lineages(path, method="mobille"), str(path).replace(".airr.", ".truth.")).figures
        rows.append([path.name.split(".")[0], figures["pairwise_f"], figures["closeness_f"]])
    rows.append(["mean", *(round(mean(row[column] for row in rows), 3) for column in (1, 2))])
    print_table(["Set", "Pairwise F", "Closeness F"], rows)


def airr_table(shape, reads):
    """Simulated reads with their true calls, and as many long columns as an annotator would write."""
    simulation = simulate(protocol=shape, reads=reads)
    read, germline = pl.col("sequence"), pl.col("naive_sequence")
    return simulation.truth.join(simulation.reads, on="sequence_id").with_columns(
        sequence_alignment=read,
        v_sequence_alignment=read.str.head("v_length"),
        v_germline_alignment=germline.str.head("v_length"),
        j_sequence_alignment=read.str.tail("j_length"),
    )


def cost(shape, reads):
    """What the whole command takes, with its kernels already compiled."""
    with tempfile.TemporaryDirectory() as folder:
        table, small, out = (Path(folder, f"{name}.tsv") for name in ("table", "small", "out"))
        rows = airr_table(shape, reads)
        write_table(rows, table)
        write_table(rows.head(2000), small)
        options = ["-o", out, "--method", "mobille", "--force", "--quiet"]
        timed(*CLONAIRE, "lineages", small, *options)
        return timed(*CLONAIRE, "lineages", table, *options)


def speed():
    costs = ((shape, reads, cost(shape, reads)) for shape, reads in SHAPES.items())
    rows = (
        [shape, f"{reads:,}", f"{spent.cpu:.1f}", f"{spent.megabytes:.0f}"] for shape, reads, spent in costs
    )
    print_table(["Repertoire", "Reads", "CPU s", "Peak MB"], rows)


def scaling():
    costs = ((shape, cost(shape, 30_000).cpu, cost(shape, 300_000).cpu) for shape in SHAPES)
    rows = ([shape, f"{small:.1f}", f"{large:.1f}", f"{large / small:.1f}"] for shape, small, large in costs)
    print_table(["Repertoire", "30,000 reads, CPU s", "300,000 reads, CPU s", "Ratio"], rows)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, speed, scaling)}
    if len(sys.argv) != 2 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    tables[sys.argv[1]]()
