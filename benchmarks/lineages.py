"""Lineages by likelihood: python benchmarks/lineages.py [accuracy|real|donors|library|junctions|crowded]"""

import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean

import polars as pl
from harness import DATA, SHARED, own_germlines, print_table, score

import clonaire
from clonaire.formats.tables import read_table, write_table
from clonaire.germlines.store import load_reference

SETS = {
    "simulated/lineages_normal": "99.9 / 99.6",
    "simulated/lineages_dense": "99.5 / 98.5",
    "paper/clonal_40": "99 exact",
    "paper/clonal_80": "96 exact",
    "clones/partis_single": "pairwise F 88",
    "clones/partis_paired_igh": "",
}
OURS = {
    "ours, seed 11": {},
    "ours, with indels, errors and non-productive reads": {
        "indel_rate": 0.2,
        "error_rate": 0.005,
        "nonproductive": 0.1,
    },
    "ours, one lineage with errors": {"protocol": "lineage", "indel_rate": 0.2, "error_rate": 0.005},
    "ours, like clonal_80": {"protocol": "igscueal-clones", "mutations": 80, "reads": 10_000},
    "ours, kappa alone": {"locus": "IGK"},
}
DONOR_COUNTS = ("reads", "joins", "across_donors", "light_agrees", "light_differs")
FIGURES = ("pairwise_precision", "pairwise_recall", "pairwise_f", "closeness_f", "exact")
HEADER = ["Set", "Precision", "Recall", "Pairwise F", "Closeness F", "Exact", "Target"]


def germlines(name):
    return own_germlines(name)[1] if name.startswith(("paper/", "simulated/")) else "human"


def grouped(reads, reference="human", columns="*"):
    return clonaire.lineages(
        clonaire.annotate(reads, germlines=reference).select(columns), germlines=reference
    )


def scored(table, truth, folder):
    write_table(table.select("sequence_id", "clone_id"), folder / "found.tsv")
    figures = score("clones", folder / "found.tsv", truth)
    return [figures[name] for name in FIGURES]


def known(name, folder, columns="*"):
    table = grouped(DATA / f"{name}.fasta.gz", germlines(name), columns)
    return scored(table, DATA / f"{name}.truth.tsv.gz", folder)


def accuracy_rows(folder, columns="*"):
    names = [f"mobille/{path.name.split('.')[0]}" for path in (DATA / "mobille").glob("*.fasta.gz")]
    twelve = zip(*(known(name, folder, columns) for name in names), strict=True)
    yield "mobille, mean of twelve", *(round(mean(figures), 3) for figures in twelve), "99.98 / 99.7"
    for name, target in SETS.items():
        yield name, *known(name, folder, columns), target
    for name, settings in OURS.items():
        simulation = clonaire.simulate(**{"reads": 30_000, "seed": 11} | settings)
        write_table(simulation.truth.select("sequence_id", "clone_id"), folder / "truth.tsv")
        yield name, *scored(grouped(simulation.reads, columns=columns), folder / "truth.tsv", folder), ""


def accuracy(folder):
    print_table(HEADER, accuracy_rows(folder))


def junctions(folder):
    """The same sets from calls and junctions alone. The targets are not for this case."""
    rows = accuracy_rows(folder, ["sequence_id", "v_call", "j_call", "junction"])
    print_table(HEADER[:-1], (row[:-1] for row in rows))


def trace(table, source):
    own = table.filter(source=source)
    sizes = own["clone_id"].drop_nulls().value_counts(sort=True)["count"]
    strangers = table.filter(pl.col("clone_id").is_in(own["clone_id"].implode()), pl.col("source") != source)
    return source, own.height, sizes[0], sizes.len() - 1, own["clone_id"].null_count(), strangers.height


def real(folder):
    truth = read_table(DATA / "clones/real_mix.truth.tsv.gz").select("sequence_id", source="clone_id")
    mix = grouped(DATA / "clones/real_mix.fasta.gz").join(truth, on="sequence_id")
    rows = [("real_mix", *trace(mix, name)) for name in ("PW57", "PW99", "10E8")]
    print_table(
        ["Among", "Lineage", "Reads", "In its largest part", "Splits", "Not grouped", "False members"], rows
    )
    alone = mix.with_columns(alone=pl.col("clone_id").is_null() | pl.col("clone_id").is_unique())
    alone = alone.filter(pl.col("source").is_unique())["alone"]
    print(f"\nAlone in real_mix: {alone.mean():.2%} of the {alone.len():,} reads listed as unrelated.")


def donors(folder):
    """Real donors pooled blind. A join across donors is false, and true relatives share their light chain."""

    def rows():
        for name in ("donors/jaffe_pool", "donors/sokal_pool"):
            table = clonaire.annotate(DATA / f"{name}.fasta.gz")
            for method in ("likelihood", "threshold"):
                found = clonaire.lineages(table, method=method).select("sequence_id", "clone_id")
                write_table(found, folder / "found.tsv")
                counts = score("donors", folder / "found.tsv", DATA / f"{name}.truth.tsv.gz")
                yield name, method, *(counts.get(key, "") for key in DONOR_COUNTS)

    print_table(["Pool", "Method", *DONOR_COUNTS], rows())


def library(folder):
    """The fixed ends of a real design for phage display, around six to eleven random NNK codons."""
    rng, rows = random.Random(1), []
    read = clonaire.annotate(SHARED / "faults/inputs/phage_library.fasta").row(0, named=True)
    start, end = read["sequence"].split(read["junction"])
    for size in (500, 100_000):
        middles = (
            "".join(rng.choice(bases) for bases in ("ACGT", "ACGT", "GT") * rng.randint(6, 11))
            for _ in range(size)
        )
        reads = [start + read["junction"][:9] + middle + read["junction"][-15:] + end for middle in middles]
        found = clonaire.lineages(pl.DataFrame({"sequence": reads, "v_call": None, "j_call": None}).unique())
        rows.append((found.height, found["clone_id"].drop_nulls().is_duplicated().sum()))
    print_table(["Distinct clones", "Joined to another"], rows)


def crowded(folder):
    """One V and one J: as crowded as the densest corner of a repertoire some thirty times the size."""
    human = load_reference("human")
    narrow = replace(human, v=(human.by_name["IGHV3-23*01"],), j=(human.by_name["IGHJ4*02"],), trees={})
    rows = []
    for size in (10_000, 100_000):
        simulation = clonaire.simulate(reads=size, seed=11, germlines=narrow)
        write_table(simulation.truth.select("sequence_id", "clone_id"), folder / "truth.tsv")
        table = clonaire.lineages(simulation.reads.with_columns(v_call=None, j_call=None))
        rows.append((f"{size:,} reads", *scored(table, folder / "truth.tsv", folder)))
    print_table(HEADER[:-1], rows)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (accuracy, real, donors, library, junctions, crowded)}
    with tempfile.TemporaryDirectory() as scratch:
        tables[sys.argv[1] if len(sys.argv) > 1 else "accuracy"](Path(scratch))
