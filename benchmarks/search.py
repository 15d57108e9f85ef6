"""How well, and how fast, `search` finds the relatives of known antibodies.

python benchmarks/search.py accuracy
python benchmarks/search.py speed [ROWS]      # A million rows by default: 5 GB of temporary files.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import CLONAIRE, DATA, print_table, timed

import clonaire
from clonaire.clonality.relatives import sieve
from clonaire.formats.reads import fasta_text, open_reads

SEEDS = DATA / "human/cap256_vrc26_mabs.fasta.gz"
BACKGROUNDS = ("human/bulk454", "human/tigger_airrdb", "paper/s22")
WITH_TRUTH = ("simulated/lineages_normal", "simulated/lineages_dense", "clones/partis_single")


def reads(name, prefix=""):
    frame = pl.concat(open_reads(DATA / f"{name}.fasta.gz")())
    return frame.select("sequence", sequence_id=prefix + pl.col("sequence_id"))


def lineage():
    return reads("human/cap256_vrc26", "cap256:")


def count(hits):
    found = hits["sequence_id"].str.starts_with("cap256:").sum()
    return found, hits.height - found


def real(name):
    """Other people's antibodies should have no relatives in the background."""
    table = clonaire.annotate(pl.concat([lineage(), reads(name)]))
    hits = clonaire.search(table, seeds=SEEDS).hits
    alone = [
        count(clonaire.search(table, seeds=seed).hits)
        for seed in reads("human/cap256_vrc26_mabs").iter_slices(1)
    ]
    strangers = pl.concat(reads(other, other).sample(250, seed=1) for other in BACKGROUNDS if other != name)
    misled = (clonaire.search(table, seeds=strangers).seeds["relatives"] > 0).sum()
    worst = f"{min(found for found, _ in alone)}, {max(wrong for _, wrong in alone)}"
    return name, table["junction"].n_unique(), *count(hits), worst, f"{misled} of {strangers.height}"


def simulated(name):
    """One read of each of 100 lineages is taken out and used as a seed."""
    truth = pl.read_csv(DATA / f"{name}.truth.tsv.gz", separator="\t", infer_schema=False)
    table = clonaire.annotate(reads(name)).join(truth.select("sequence_id", "clone_id"), on="sequence_id")
    shuffled = table.sort("sequence_id").sample(fraction=1, shuffle=True, seed=1)
    seeds = shuffled.filter(pl.len().over("clone_id") >= 5, pl.col("clone_id").is_first_distinct()).head(100)
    table = table.join(seeds, on="sequence_id", how="anti")
    relatives = table.join(seeds, on="clone_id", how="semi").height

    def score(hits):
        right = hits.join(seeds, left_on=["seed", "clone_id"], right_on=["sequence_id", "clone_id"]).height
        return f"{right / relatives:.3f}, {right / hits.height:.3f}"

    hits = clonaire.search(table, seeds=seeds).hits
    usual, sieve.AT_LEAST = sieve.AT_LEAST, 1  # As in a huge table, where only the rows above the bar pass.
    strict = clonaire.search(table, seeds=seeds).hits
    sieve.AT_LEAST = usual
    return name, relatives, score(hits.filter(steps=1)), score(hits), score(strict)


def accuracy():
    header = ("Background", "Junctions", "Found of 297", "False", "Worst lone seed: found, false")
    print_table((*header, "Seeds of other donors with a hit"), map(real, BACKGROUNDS))
    print()
    header = (
        "Set",
        "Relatives",
        "Direct: recall, precision",
        "With intermediates",
        "With the strictest sieve",
    )
    print_table(header, map(simulated, WITH_TRUTH))


def speed(rows=1_000_000):
    with tempfile.TemporaryDirectory() as folder:
        fasta, table, out = (Path(folder, name) for name in ("reads.fasta", "table.tsv", "hits.tsv"))
        background = clonaire.simulate(reads=int(rows)).reads.select("sequence", "sequence_id")
        fasta.write_bytes(fasta_text(pl.concat([lineage(), background])))
        ordinary = Path(folder, "seeds.fasta")
        ordinary.write_bytes(fasta_text(background.head(12)))
        clonaire.annotate_file(fasta, table)

        def run(name, seeds):
            command = (*CLONAIRE, "search", table, "--seeds", seeds, "-o", out, "--force", "--quiet")
            cost = min((timed(*command) for _ in range(2)), key=lambda cost: cost.wall)
            hits = pl.read_csv(out, separator="\t", infer_schema=False)
            return (
                name,
                background.height,
                hits.height,
                f"{cost.wall:.1f}",
                f"{cost.cpu:.1f}",
                round(cost.megabytes),
            )

        runs = (run(*seeds) for seeds in (("CAP256-VRC26", SEEDS), ("12 reads of the table", ordinary)))
        print_table(("Seeds", "Rows", "Hits", "Seconds", "CPU seconds", "MB"), runs)


if __name__ == "__main__":
    {"accuracy": accuracy, "speed": speed}[sys.argv[1]](*sys.argv[2:])
