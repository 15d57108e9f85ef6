"""Every command and its function, on small, large and real input: python benchmarks/commands.py [SEED]"""

import sys
import tempfile
import time
from pathlib import Path

from harness import CLONAIRE, DATA, print_table, timed

import clonaire
from clonaire.formats.reads import fasta_text, open_reads

SIZES = (1000, 100_000)
REAL = DATA / "human/bulk454.fasta.gz"
WITHOUT_QUIET = ("explain", "compare")


def jobs(folder, reads, seed):
    """Each as its label, command, inputs, output and options. Some read what earlier ones write."""
    drawn = clonaire.simulate(folder / "s", reads=reads, seed=seed, indel_rate=0.02, error_rate=0.002).reads
    clonaire.simulate(folder / "raw", layout="umi-pairs", reads=reads // 5, seed=seed)
    pairs = [folder / f"raw_R{mate}.fastq.gz" for mate in (1, 2)]
    yield "simulate", [], "again", {"reads": reads}
    yield "prepare", pairs, "prepared.fasta", {"umi": "N" * 12, "primers": folder / "raw.primers.fasta"}
    yield from steps(folder, folder / "s.fasta", drawn)
    yield "compare", [folder / "run/rearrangements.tsv", folder / "s.truth.tsv"], "scores.tsv", {}


def steps(folder, fasta, drawn):
    (folder / "seeds.fasta").write_bytes(fasta_text(drawn.head(5)))
    calls, table = folder / "calls.tsv", folder / "run/rearrangements.tsv"
    yield "annotate", [fasta], calls.name, {}
    for method in ("likelihood", "mobille", "shared-calls", "threshold"):
        yield "lineages", [calls], "lineages.tsv", {"method": method}
    yield "run", [fasta], "run", {}
    yield "trees", [table], "trees", {}
    yield "search", [table], "hits.tsv", {"seeds": folder / "seeds.fasta"}
    yield "select", [table], "chosen.tsv", {"motif": "YYGMDV"}
    yield "stats", [table], "stats", {}
    yield "report", [table.parent], "report.html", {}
    yield "explain", [fasta], "read.html", {"id": drawn["sequence_id"][0]}
    yield "pick", [table.parent], "picks.csv", {}
    yield "number", [table.parent], "numbered.tsv", {}


def wall_seconds(command, inputs, out, options):
    """On the command line and in Python."""
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    cost = timed(
        *CLONAIRE,
        command,
        *inputs,
        "-o",
        out,
        *flags,
        "--force",
        *["--quiet"] * (command not in WITHOUT_QUIET),
    )
    function, start = getattr(clonaire, command.replace("annotate", "annotate_file")), time.perf_counter()
    function(*inputs, out=out, force=True, **options)
    return f"{cost.wall:.1f}", f"{time.perf_counter() - start:.2f}"


def measure(reads, seed):
    with tempfile.TemporaryDirectory() as scratch:
        real = steps(Path(scratch), REAL, next(open_reads(REAL)()))
        return {
            f"`{command}` {options.get('method', '')}".strip(): wall_seconds(
                command, inputs, Path(scratch, out), options
            )
            for command, inputs, out, options in (real if reads is None else jobs(Path(scratch), reads, seed))
        }


if __name__ == "__main__":
    seed = int(sys.argv[1]) if sys.argv[1:] else 31
    measure(100, seed)  # Compiles, if need be, and loads the kernels into this process.
    found = [measure(reads, seed) for reads in (*SIZES, None)]
    names = [*(f"{reads:,} reads" for reads in SIZES), "Real reads"]
    header = [f"{name}: {what}" for name in names for what in ("command", "function")]
    print_table(
        ["Wall s", *header],
        ((job, *(x for one in found for x in one.get(job, ("", "")))) for job in found[0]),
    )
