"""Today's code beside an earlier one: python benchmarks/released.py run|trees|first OTHER_SRC [READS]

`OTHER_SRC` is the folder `src` of another checkout. The speed of a shared machine drifts, so the two run at
the same moment, each on one thread. Only `first`, which times the compiling, takes them in turn on two.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

from harness import CLONAIRE, DATA, print_table, timed


def command(source, *words, cache=None):
    settings = ({"PYTHONPATH": source} if source else {}) | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    return timed(*CLONAIRE, *words, "--force", "--quiet", env=settings)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def side_by_side(other, theirs, ours):
    """Ours run one after another while theirs does. Each gives its cost and the size of its output.

    A busy core slows its neighbour, so whichever side ends first runs the earlier code until the other does.
    """

    def measure(source, words):
        cost, size = command(source, *words, "--threads", 1), size_of(out := words[words.index("-o") + 1])
        shutil.rmtree(out)
        return cost, size

    with ThreadPoolExecutor(2) as cores:
        before = cores.submit(measure, other, theirs)
        after = cores.submit(lambda: {name: measure(None, words) for name, words in ours.items()})
        wait([before, after], return_when=FIRST_COMPLETED)
        words = [*CLONAIRE, *theirs[:-1], f"{theirs[-1]}-again", "--threads", "1", "--quiet"]
        with subprocess.Popen(words, env=os.environ | {"PYTHONPATH": other}) as filler:
            wait([before, after])
            filler.kill()
    return {"Earlier": before.result()} | after.result()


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
    table = (folder / "run/rearrangements.tsv").rename(
        folder / "rows.tsv"
    )  # So that neither has a stored model.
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
