"""What `simulate` costs, files included: python benchmarks/simulate.py [READS]"""

import sys
import tempfile
from pathlib import Path

from harness import CLONAIRE, print_table, timed

RUNS = [
    "--protocol repertoire",
    "--protocol unrelated",
    "--protocol unrelated --locus IGK",
    "--protocol lineage",
    "--protocol igscueal --mutations 80",
    "--protocol polyclonal",
    "--protocol study",
    "--protocol study --layout umi-pairs",
]


def row(label, reads, options="", cache=None):
    with tempfile.TemporaryDirectory() as folder:
        command = [*CLONAIRE, "simulate", "-o", Path(folder, "sim"), "--reads", reads, *options.split()]
        cost = timed(*command, env={"NUMBA_CACHE_DIR": cache})
    return label, f"{cost.cpu:.1f}", f"{cost.wall:.1f}", f"{cost.megabytes:.0f}"


def rows(reads):
    with tempfile.TemporaryDirectory() as cache:
        yield row("10 reads, compiling", 10, cache=cache)
        yield row("10 reads", 10, cache=cache)
        for options in RUNS:
            molecules = reads // 5 if "umi" in options else reads  # Each is read five times.
            yield row(f"{reads:,} reads, `{options}`", molecules, options, cache)


if __name__ == "__main__":
    print_table(["Run", "CPU s", "Wall s", "Peak MB"], rows(int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
