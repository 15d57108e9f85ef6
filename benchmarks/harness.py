"""What the benchmarks share: the data, the scorer, timing and table printing."""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import clonaire

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA, BIN = SHARED / "data", SHARED / "bin"
CLONAIRE = [sys.executable, "-m", "clonaire"]
SIMULATED = ("paper/sim_00", "paper/sim_40", "paper/sim_80", "simulated/donor", "simulated/heterozygous")


@cache
def _built(prefix):
    files = [DATA / f"{prefix}germline_{segment}.fasta.gz" for segment in "vdj"]
    return files, clonaire.build_germlines(**dict(zip("vdj", files, strict=True)))


def own_germlines(name):
    """The V, D and J files that a set in `paper/` or `simulated/` was drawn from, and their reference."""
    return _built("paper/" if name.startswith("paper/") else "simulated/donor.")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # At most: Linux counts the peak of the script that started it too.


def timed(*command, env=None):
    """Run a command and return what it cost, start-up included."""
    start = time.perf_counter()
    child = subprocess.Popen([str(word) for word in command], env=os.environ | (env or {}))
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def simulate_into(prefix, reads, *options):
    """In a process of its own, whose memory then does not count towards the commands that are timed."""
    timed(*CLONAIRE, "simulate", "-o", prefix, "--reads", reads, "--seed", 21, *options, "--force", "--quiet")


def tool(name, *arguments):
    """What the scorer or a peer prints."""
    command = [sys.executable, BIN / name, *arguments]
    return subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def score(*arguments):
    return json.loads(tool("score", *arguments))


def peer(name, *arguments):
    """Run a peer and return the figures that it reports."""
    return {key: float(value) for key, value in (pair.split("=") for pair in tool(name, *arguments).split())}


def print_table(header, rows):
    """Print Markdown, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
