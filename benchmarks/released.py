"""Today's code beside an earlier one: python benchmarks/released.py run|trees|first OTHER_SRC [READS]

`OTHER_SRC` is the folder `src` of another checkout. The speed of a shared machine drifts, so all run at
the same moment, each on one thread. Only `first`, which times the compiling, takes them in turn on two.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import CLONAIRE, DATA, print_table, timed


def command(source, *words, cache=None):
    settings = ({"PYTHONPATH": source} if source else {}) | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    return timed(*CLONAIRE, *words, "--force", "--quiet", env=settings)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def side_by_side(other, theirs, ours):
    """The cost and the size of the output of each. A core is faster alone, which favours the last to end."""

    def measure(source, words):
        return command(source, *words, "--threads", 1), size_of(words[words.index("-o") + 1])

    with ThreadPoolExecutor(1 + len(ours)) as pool:
        found = pool.map(measure, [other, *[None] * len(ours)], [theirs, *ours.values()])
        return dict(zip(["Earlier", *ours], found, strict=True))


def print_costs(found, reads):
    print_table(
        ["", "CPU s", "Ratio", "MB of memory", "kB of disk a read"],
        (
            (
                name,
                f"{cost.cpu:.1f}",
                f"{cost.cpu / found['Earlier'][0].cpu:.2f}",
                round(cost.megabytes),
                f"{size / reads / 1000:.2f}",
            )
            for name, (cost, size) in found.items()
        ),
    )


def simulated(folder, other, reads):
    """Both codes compile first, on a small study."""
    command(None, "simulate", "-o", folder / "s", "--reads", reads, "--seed", 33)
    command(None, "simulate", "-o", folder / "few", "--reads", 1000)
    for source in (other, None):
        command(source, "run", folder / "few.fasta", "-o", folder / f"few{bool(source)}")
    return folder / "s.fasta"


def run(folder, other, reads=10**6):
    fasta = simulated(folder, other, reads)
    ours = {kind: ("run", fasta, "-o", folder / kind, "--tables", kind) for kind in ("parquet", "tsv")}
    print_costs(side_by_side(other, ("run", fasta, "-o", folder / "earlier"), ours), reads)


def trees(folder, other, reads=10**5):
    command(None, "run", simulated(folder, other, reads), "-o", folder / "run")
    # The table leaves its folder, so that neither has a stored model.
    table = (folder / "run/rearrangements.tsv").rename(folder / "rows.tsv")
    for source in (other, None):
        command(source, "trees", folder / "fewTrue/rearrangements.tsv", "-o", folder / "few", "--largest", 1)
    ours = {"trees": ("trees", table, "-o", folder / "trees")}
    print_costs(side_by_side(other, ("trees", table, "-o", folder / "earlier"), ours), reads)


def first(folder, other):
    words = ("run", DATA / "human/bulk454.fasta.gz", "--threads", 2, "-o")
    theirs, ours = (
        command(one, *words, folder / name, cache=folder / f"cache{name}")
        for one, name in ((other, "a"), (None, "b"))
    )
    print_table(
        ["Earlier, wall s", "Today", "Ratio"],
        [(f"{theirs.wall:.0f}", f"{ours.wall:.0f}", f"{ours.wall / theirs.wall:.2f}")],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {one.__name__: one for one in (run, trees, first)}[sys.argv[1]](
            Path(scratch), sys.argv[2], *map(int, sys.argv[3:])
        )
