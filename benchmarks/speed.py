"""Whole commands beside the fastest peer: python benchmarks/speed.py annotate|kinds|lineages"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from harness import CLONAIRE, DATA, own_germlines, peer, print_table, timed

import clonaire
from clonaire.formats.reads import fasta_text, open_reads
from clonaire.germlines.store import save_reference

READS, PEER_READS, FEWER_READS = 200_000, 1000, 40_000


def command(*words, threads=1, env=None):
    return timed(*CLONAIRE, *words, "--threads", threads, "--force", "--quiet", env=env)


def fasta(folder, reads):
    path = folder / f"reads{reads.height}.fasta"
    path.write_bytes(fasta_text(reads.select("sequence", sequence_id=pl.int_range(pl.len()))))
    return path


def simulated(count, **options):
    return clonaire.simulate(protocol="unrelated", reads=count, seed=7, **options).reads


def annotate(folder):
    reads, out = simulated(READS), folder / "out.tsv"
    few = fasta(folder, reads.head(PEER_READS))
    igblast = peer("igblast-peer", few, out)
    rate = igblast["reads_per_cpu_second"]
    rows = [
        (
            "IgBLAST, less its start-up",
            PEER_READS,
            igblast["cpu_s"],
            igblast["wall_s"],
            igblast["peak_mb"],
            rate,
            1,
        )
    ]

    def add(label, count, cpu, wall, megabytes):
        rows.append(
            (
                label,
                count,
                f"{cpu:.1f}",
                f"{wall:.1f}",
                megabytes,
                round(count / cpu),
                round(count / cpu / rate),
            )
        )

    for name, count, threads, options in (
        ("annotate", READS, 1, ()),
        ("annotate", READS, 2, ()),
        ("annotate", FEWER_READS, 1, ("--model", "igscueal")),
        ("run", READS, 2, ()),
    ):
        target = out if name == "annotate" else folder / "run"
        command(name, few, "-o", target, *options)  # Compiles, if need be.
        cost = command(name, fasta(folder, reads.head(count)), "-o", target, *options, threads=threads)
        add(
            f"`{' '.join((name, *options))} --threads {threads}`",
            count,
            cost.cpu,
            cost.wall,
            round(cost.megabytes),
        )
    clonaire.annotate(few)
    cpu, wall = time.process_time(), time.perf_counter()
    clonaire.annotate(reads, threads=1)
    add(
        "`clonaire.annotate(frame, threads=1)`",
        READS,
        time.process_time() - cpu,
        time.perf_counter() - wall,
        "",
    )
    print_table(["", "Reads", "CPU s", "Wall s", "MB", "Reads per CPU s", "Times IgBLAST"], rows)


def kinds(folder):
    def real(name):
        reads = pl.concat(open_reads(DATA / f"{name}.fasta.gz")())
        return reads.sample(FEWER_READS, with_replacement=True, seed=1)

    heavy = simulated(FEWER_READS)
    sets = {
        "Simulated heavy chains": heavy,
        "Simulated light chains": simulated(FEWER_READS, locus="IGK,IGL"),
        "Their last 150 bases": heavy.with_columns(pl.col("sequence").str.tail(150)),
        "Junk (reversed, not complemented)": heavy.with_columns(pl.col("sequence").str.reverse()),
        "`human/bulk454`": real("human/bulk454"),
        "`human/hiv_bnab_heavy`": real("human/hiv_bnab_heavy"),
        "`tenx/human`": real("tenx/human/filtered_contig"),
    }
    command("annotate", fasta(folder, heavy.head(10)), "-o", folder / "out.tsv")  # Compiles, if need be.
    costs = {
        name: command("annotate", fasta(folder, reads), "-o", folder / "out.tsv").cpu
        for name, reads in sets.items()
    }
    print_table([f"{FEWER_READS:,} reads", "CPU s"], ((name, f"{cpu:.1f}") for name, cpu in costs.items()))


def lineages(folder):
    reference, out = own_germlines("simulated/")[1], folder / "out.tsv"
    save_reference(reference, folder / "reference")
    costs = {}
    for name in ("lineages_normal", "lineages_dense", "lineages_single"):
        clonaire.annotate_file(
            DATA / f"simulated/{name}.fasta.gz", folder / f"{name}.tsv", germlines=reference
        )
        for _ in range(1 if costs else 2):  # The first call may compile.
            costs[name] = command(
                "lineages", folder / f"{name}.tsv", "-o", out, "--germlines", folder / "reference"
            )
    hilary = peer("clones-peer", "hilary", folder / "lineages_normal.tsv", out)
    rows = [("HILARy on `lineages_normal`", hilary["cpu_seconds"], hilary["peak_mb"], "")]
    rows += [
        (f"`{name}`", f"{cost.cpu:.1f}", round(cost.megabytes), f"1/{hilary['cpu_seconds'] / cost.cpu:.0f}")
        for name, cost in costs.items()
    ]
    print_table(["30,000 reads", "CPU s", "MB", "Of HILARy's"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {table.__name__: table for table in (annotate, kinds, lineages)}[sys.argv[1]](Path(scratch))
