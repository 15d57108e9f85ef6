"""How `run` gains from more cores: python benchmarks/cores.py threads|dask|tasks [READS [one|twenty]]

`threads` times one thread against two. `dask` tells what share of the CPU time no worker can take over.
`tasks` times every task by itself, and works out what more cores would give.
"""

import heapq
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import psutil
from harness import CLONAIRE, print_table, simulate_into, timed

import clonaire
from clonaire.runtime.executors import Workers

LOCAL = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
CORES = (1, 2, 16, 64)
SUBJECTS = {"one": 1, "twenty": 20}


def simulated(folder, reads, subjects):
    shape = ("--protocol", "study", "--subjects", subjects, "--timepoints", 1) if subjects > 1 else ()
    simulate_into(folder / "s", reads, *shape)
    return folder / ("s.samples.tsv" if subjects > 1 else "s.fasta")


def run(reads, *options):
    cost = timed(
        *CLONAIRE, "run", reads, "-o", reads.with_name("out"), "--tables", "parquet", "--quiet", *options
    )
    shutil.rmtree(reads.with_name("out"))
    return cost


def threads(reads):
    one, two = (run(reads, "--threads", count) for count in (1, 2))
    figures = one.wall, two.wall, one.wall / two.wall
    return dict(zip(("One thread, wall s", "Two", "Ratio"), figures, strict=True))


def dask(reads):
    def cpu(processes):
        return sum(sum(psutil.Process(one.pid).cpu_times()[:2]) for one in processes)

    with ExitStack() as stack:

        def start(*words):
            command = [
                sys.executable,
                "-m",
                "dask",
                *words,
                *LOCAL,
                "--scheduler-file",
                reads.with_name("at.json"),
            ]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        from distributed import Client

        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0") for _ in range(2)]
        with Client(scheduler_file=reads.with_name("at.json"), set_as_default=False) as client:
            client.wait_for_workers(2)
            address = client.scheduler.address
        before = cpu([scheduler]), cpu(workers)
        cost = run(reads, "--scheduler", address)
        planning, working = cpu([scheduler]) - before[0], cpu(workers) - before[1]
    reads.with_name("at.json").unlink(missing_ok=True)
    share = 100 * (cost.cpu + planning) / (cost.cpu + planning + working)
    figures = cost.wall, cost.cpu, planning, working, share
    return dict(zip(("Wall s", "Command, CPU s", "Scheduler", "Workers", "Share, %"), figures, strict=True))


class Timing(Workers):
    """Cuts the work up as for many cores, but runs one task at a time and notes how long each takes."""

    def __init__(self):
        super().__init__(1)
        self.count, self.stages = max(CORES), []

    def map(self, function, items, *shared):
        self.stages.append((function.__name__, seconds := []))
        for item in items:
            start = time.perf_counter()
            result = function(item, *shared)
            seconds.append(time.perf_counter() - start)
            yield result

    def ahead(self, items):
        return items


def finish_time(seconds, cores):
    """Each task goes to the core that is free first."""
    busy = [0.0] * cores
    for task in seconds:
        heapq.heapreplace(busy, busy[0] + task)
    return max(busy)


def tasks(reads):
    """No stage is taken to overlap with another, nor with the planning, though some do."""
    workers, start = Timing(), time.perf_counter()
    with patch("clonaire.api.run.open_workers", lambda *_: workers):
        clonaire.run(reads, reads.with_name("out"), tables="parquet")
    planning = time.perf_counter() - start - sum(sum(seconds) for _, seconds in workers.stages)
    shutil.rmtree(reads.with_name("out"))
    longest = sorted(((max(seconds), name) for name, seconds in workers.stages if seconds), reverse=True)
    print("The longest tasks:", ", ".join(f"{name} {seconds:.1f} s" for seconds, name in longest[:6]))
    return {"Planning, s": planning} | {
        f"Wall s on {cores}": planning + sum(finish_time(seconds, cores) for _, seconds in workers.stages)
        for cores in CORES
    }


if __name__ == "__main__":
    measure = {one.__name__: one for one in (threads, dask, tasks)}[sys.argv[1]]
    if measure is not threads:  # Each process stands for one core.
        os.environ |= {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    count, rows = int(sys.argv[2]) if sys.argv[2:] else 10**6, {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[3:] or (["one"] if measure is threads else SUBJECTS):
            rows[name] = measure(simulated(Path(scratch), count, SUBJECTS[name]))
    print_table(
        ["Subjects", *rows[name]], ((name, *(f"{x:.2f}" for x in own.values())) for name, own in rows.items())
    )
