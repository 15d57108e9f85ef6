"""Repertoire statistics: `python benchmarks/stats.py alakazam | intervals | expansion | speed`."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import CLONAIRE, DATA, print_table, timed

import clonaire
from clonaire.formats.tables import read_table
from clonaire.nomenclature.call_text import first_allele
from clonaire.repertoire.expansion import find_expansion
from clonaire.repertoire.rarefaction import MEASURES, diversity_at, measures

EXAMPLE = DATA / "human" / "alakazam_exampledb.tsv.gz"
PEER = """
suppressMessages({library(alakazam); library(dplyr)})
db <- read.delim(commandArgs(TRUE)[1], colClasses = c(clone_id = "character"), na.strings = "")
show <- function(kind, sample_id, name, value, sd = NA)
    cat(paste(kind, sample_id, name, value, sd, sep = "\\t"), sep = "\\n")
for (segment in c("v", "d", "j")) for (mode in c("allele", "gene", "family")) {
    gene <- paste0(segment, "_call")
    found <- suppressWarnings(countGenes(db, gene, "sample_id", copy = "duplicate_count", mode = mode))
    show(paste("sequences", toupper(segment), mode), found$sample_id, found$gene, found$seq_freq)
    show(paste("copies", toupper(segment), mode), found$sample_id, found$gene, found$copy_freq)
    found <- suppressWarnings(countGenes(db, gene, "sample_id", clone = "clone_id", mode = mode))
    show(paste("lineages", toupper(segment), mode), found$sample_id, found$gene, found$clone_freq)
}
hill <- c("richness", "shannon", "simpson")
sizes <- countClones(db, "sample_id", copy = "duplicate_count")
for (one in split(sizes, sizes$sample_id))
    show("observed", one$sample_id[1], hill, calcDiversity(one$copy_count, 0:2))
set.seed(1)
curve <- alphaDiversity(db, group = "sample_id", copy = "duplicate_count", max_q = 2, step_q = 1)@diversity
show("estimate", curve$sample_id, hill[curve$q + 1], curve$d, curve$d_sd)
"""


def alakazam():
    """Alakazam takes the first of tied names and drops the D of a duplicate gene. So we run both ways."""
    text = subprocess.run(["Rscript", "-", EXAMPLE], input=PEER.encode(), check=True, stdout=subprocess.PIPE)
    names = ["kind", "sample_id", "name", "theirs", "sd"]
    peer = pl.read_csv(
        io.BytesIO(text.stdout),
        separator="\t",
        has_header=False,
        new_columns=names,
        null_values="NA",
        infer_schema_length=None,
    )
    table = read_table(EXAMPLE)
    firsts = table.with_columns(
        first_allele(table[f"{one}_call"]).str.replace(r"(\d)D", "$1").alias(f"{one}_call") for one in "vdj"
    )
    ours = [clonaire.stats(firsts), clonaire.stats(table)]

    def gap(result, unit, segment, level):
        own = result.usage.filter(segment=segment, level=level).select("sample_id", "name", f"{unit}_share")
        both = (
            peer.filter(kind=f"{unit} {segment} {level}")
            .join(own, ["sample_id", "name"], "full")
            .fill_null(0)
        )
        return f"{(both['theirs'] - both[f'{unit}_share']).abs().max():.1e}"

    print_table(
        ["Usage", "Largest difference in a share: names as Alakazam reads them", "As they stand"],
        (
            [kind, *(gap(result, *kind.split()) for result in ours)]
            for kind in peer["kind"].unique().sort()
            if " " in kind
        ),
    )
    print()
    rows = ours[1].diversity.rename({"measure": "name"})
    for kind in ("observed", "estimate"):
        rows = rows.join(
            peer.filter(kind=kind).drop("kind"),
            ["sample_id", "name"],
            suffix="_at_depth",
            maintain_order="left",
        )
    print_table(
        ["Sample", "Measure", "Observed", "Alakazam", "At equal depth", "Alakazam"],
        (
            [
                *(row[name] for name in ("sample_id", "name")),
                *(f"{row[name]:.3f}" for name in ("observed", "theirs")),
                f"{row['estimate']:.1f} ± {row['high'] - row['estimate']:.1f}",
                f"{row['theirs_at_depth']:.1f} ± {1.96 * row['sd_at_depth']:.1f}",
            ]
            for row in rows.iter_rows(named=True)
        ),
    )


def repertoire(random, lineages, skew):
    shares = random.lognormal(0, skew, lineages)
    return shares / shares.sum()


def intervals(repeats=100):
    """How often the interval holds the mean that the true repertoire gives at that depth."""
    random = np.random.default_rng(1)

    def coverage(skew, copies, depth):
        shares = repertoire(random, 10_000, skew)
        truth = np.mean([measures(random.multinomial(depth, shares)) for _ in range(500)], axis=0)
        drawn = (random.multinomial(copies, shares) for _ in range(repeats))
        found = (diversity_at(sizes[sizes > 0], depth) for sizes in drawn)
        held = [(one["low"].to_numpy() <= truth) & (truth <= one["high"].to_numpy()) for one in found]
        return [skew, copies, depth, *(f"{share:.0%}" for share in np.mean(held, axis=0))]

    cases = [(skew, copies, 2000) for skew in (1, 2.5) for copies in (2000, 8000)]
    print_table(["Skew", "Copies", "Depth", *MEASURES], (coverage(*case) for case in cases))


NOISES = {  # The copies that each of so many molecules gives, at time 0 or 1.
    "molecules": lambda random, count, time: np.ones(count),
    "reads, 10 a molecule": lambda random, count, time: random.geometric(0.1, count),
    "reads, 3 and then 15 a molecule": lambda random, count, time: random.geometric(1 / (3, 15)[time], count),
    "reads, long-tailed": lambda random, count, time: np.ceil(random.lognormal(1.5, 1, count)),
}


def expansion(repeats=100, lineages=20_000):
    """Of the lineages that would have two molecules or more before, some grow eightfold."""
    random = np.random.default_rng(2)

    def sample(shares, molecules, noise, time):
        owners = random.choice(lineages, molecules, p=shares / shares.sum())
        copies = np.bincount(owners, NOISES[noise](random, molecules, time), lineages).astype(int)
        return pl.DataFrame({"clone": np.arange(lineages), "copies": copies}).filter(pl.col("copies") > 0)

    def trial(noise, depths, grown, shrunk):
        shares = repertoire(random, lineages, 2)
        changed = random.choice(np.flatnonzero(shares * min(depths) >= 2), grown + shrunk, replace=False)
        before, after = shares.copy(), shares.copy()
        after[changed[:grown]] *= 8
        before[changed[grown:]] *= 8
        result = find_expansion(sample(before, depths[0], noise, 0), sample(after, depths[1], noise, 1))
        found = result.tested.filter(pl.col("q_value") <= 0.05)["clone"].to_numpy()
        true = np.isin(found, changed[:grown]).sum()
        return result.dispersion, (found.size - true) / max(found.size, 1), true / max(grown, 1)

    def row(noise, depths, grown, shrunk):
        dispersion, false, power = np.mean(
            [trial(noise, depths, grown, shrunk) for _ in range(repeats)], axis=0
        )
        return [
            noise,
            *depths,
            grown,
            shrunk,
            f"{dispersion:.1f}",
            f"{false:.1%}",
            f"{power:.0%}" if grown else "",
        ]

    even = (20_000, 20_000)
    cases = [(even, 0, 0), (even, 50, 0), (even, 50, 50), ((50_000, 5000), 50, 0), ((5000, 50_000), 50, 0)]
    print_table(
        [
            "Copies are",
            "Molecules before",
            "After",
            "Grown",
            "Shrunk",
            "Dispersion",
            "False discoveries",
            "Power",
        ],
        (row(noise, *case) for noise in NOISES for case in cases),
    )


def speed(rows=1_000_000):
    """The table of the demo, repeated with new lineages each time, in twenty samples."""
    with tempfile.TemporaryDirectory() as folder:
        clonaire.demo(Path(folder, "demo"))
        table, path = read_table(Path(folder, "demo", "rearrangements.tsv")), Path(folder, "large.tsv")
        repeats = -(-int(rows) // table.height)
        with path.open("wb") as stream:
            for number in range(repeats):
                table.with_columns(
                    pl.col("sample_id", "subject_id") + f"_{5 * number // repeats}",
                    timepoint=pl.col("sample_id").str.extract(r"day\d+", 0),
                    clone_id=pl.col("clone_id").cast(int) + number * table.height,
                ).write_csv(stream, separator="\t", quote_style="never", include_header=not number)
        cost = timed(*CLONAIRE, "stats", path, "-o", Path(folder, "stats"), "--quiet")
        figures = [
            f"{repeats * table.height:,}",
            f"{path.stat().st_size / 1e9:.1f}",
            *(f"{one:.1f}" for one in cost),
        ]
    print_table(["Rows", "GB", "CPU s", "Wall s", "MB"], [figures])


if __name__ == "__main__":
    {one.__name__: one for one in (alakazam, intervals, expansion, speed)}[sys.argv[1]](
        *map(int, sys.argv[2:])
    )
