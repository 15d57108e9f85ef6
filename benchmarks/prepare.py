"""`prepare` against the truth and its peers: python benchmarks/prepare.py TABLE [MOLECULES]

The tables are `accuracy`, `layouts`, `presto` and `merging`.

`presto` needs pRESTO's scripts on the PATH, and `merging` needs `vsearch` and `flash`.
"""

import gzip
import os
import shlex
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import polars as pl
from harness import CLONAIRE, DATA, print_table, timed

from clonaire.annotation.species.choice import better_germlines
from clonaire.api.prepare import j_guide, make_recipe, prepare
from clonaire.api.run import run
from clonaire.api.simulate import simulate
from clonaire.formats.reads import open_reads, read_fasta
from clonaire.formats.tables import read_table
from clonaire.germlines.store import load_reference
from clonaire.preparation.layouts import find_layout

PRIMER, LINKER, UMI = 20, 7, 12

# The steps of pRESTO's UMI workflow that `prepare` also takes, without its quality filter.
PRESTO = """
MaskPrimers.py score -s R1.fastq -p reverse.fasta --start 12 --barcode --mode cut -o a1.fastq
MaskPrimers.py score -s R2.fastq -p forward.fasta --start 0 --mode cut -o a2.fastq
PairSeq.py -1 a1.fastq -2 a2.fastq --1f BARCODE --coord presto
BuildConsensus.py -s a1_pair-pass.fastq --bf BARCODE --maxerror 0.1 -o b1.fastq
BuildConsensus.py -s a2_pair-pass.fastq --bf BARCODE --maxerror 0.1 -o b2.fastq
PairSeq.py -1 b1.fastq -2 b2.fastq --coord presto
AssemblePairs.py align -1 b2_pair-pass.fastq -2 b1_pair-pass.fastq --coord presto --rc tail -o c.fastq
CollapseSeq.py -s c.fastq -n 0 --fasta -o presto.fasta
"""
MERGERS = {
    "VSEARCH": "vsearch --fastq_mergepairs R1.fastq --reverse R2.fastq --threads 1 --fastq_allowmergestagger "
    "--fastqout out.extendedFrags.fastq",
    "FLASH": "flash R1.fastq R2.fastq --threads 1 --max-overlap 300 --allow-outies",
}


def unpack(prefix):
    """Every tool gets the same plain files."""
    for mate in ("R1", "R2"):
        Path(f"{mate}.fastq").write_bytes(gzip.decompress(Path(f"{prefix}_{mate}.fastq.gz").read_bytes()))


def draw(layout, count, seed=1):
    truth = simulate("sim", layout=layout, reads=count, seed=seed, force=True).truth
    unpack("sim")
    return truth


def quietly(command):
    return timed("sh", "-c", f"{command} >log 2>&1 || {{ cat log >&2; exit 1; }}")


def ours(*options):
    """The second of two runs, so that compiling is not counted."""
    words = [*CLONAIRE, "prepare", "R1.fastq", "R2.fastq", "-o", "ours.fasta", "--threads", "1", "--force"]
    return [quietly(shlex.join([*words, *options])) for _ in range(2)][1]


def exactly_right(found, truth, start):
    """The share of molecules whose bases between the primers came out, copy for copy."""
    inserts = truth.unique("molecule_id").select(
        sequence=pl.col("amplicon").str.slice(start).str.head(-PRIMER)
    )
    both = inserts.group_by("sequence").len().join(found.group_by("sequence").sum(), on="sequence")
    return both.select(pl.min_horizontal("len", "duplicate_count").sum()).item() / inserts.height


def between_primers(sequences):
    """Without the bases that stand in for the constant primer."""
    return sequences.select(pl.col("sequence").str.head(-PRIMER), "duplicate_count")


def accuracy(molecules=20_000):
    def rows():
        for layout, protocol, start in (
            ("umi-pairs", "multiplex-umi", PRIMER),
            ("race-umi", "takara-umi", 0),
        ):
            truth = draw(layout, molecules)
            found, _ = prepare("R1.fastq", "R2.fastq", protocol=protocol, primers="sim.primers.fasta")
            length = pl.col("amplicon").str.len_bytes() + UMI + LINKER * (layout == "race-umi")
            overlapping = truth.filter(length <= 600 - 20)
            for mate in ("R1", "R2"):
                lines, wanted = (
                    Path(f"{mate}.fastq").read_text().splitlines(True),
                    set(overlapping["sequence_id"]),
                )
                kept = (
                    "".join(lines[at : at + 4]) for at in range(0, len(lines), 4) if lines[at][1:-1] in wanted
                )
                Path(f"{mate}.fastq").write_text("".join(kept))
            merged = dict(prepare("R1.fastq", "R2.fastq").fates.rows())["merged"]
            yield (
                layout,
                f"{molecules:,}",
                f"{found['umi_count'].sum():,}",
                f"{exactly_right(between_primers(found), truth, start):.2%}",
                f"{exactly_right(between_primers(found), overlapping, start):.2%}",
                f"{merged / overlapping.height:.2%}",
            )

    right = ["Exactly right", "Of those that overlap by 20", "Such pairs merged, without UMIs"]
    print_table(["Layout", "Molecules", "Found", *right], rows())


def copies_and_unmutated(files, **options):
    copies = run(files, "out", force=True, threads=1, **options).samples["copies"].sum()
    rows = read_table("out/rearrangements.tsv").drop_nulls("v_mutations")
    weights = rows["duplicate_count"].cast(pl.Int64)
    return f"{copies:,}", f"{weights.filter(rows['v_mutations'] == '0').sum() / weights.sum():.1%}"


@cache
def guides(name):
    reference = load_reference(name)
    return make_recipe(reference), j_guide(reference)


def layout_by_species(path):
    reads = next(open_reads(path)())["sequence"].drop_nulls()
    return find_layout(path, None, *guides(better_germlines(reads, load_reference()) or "human"))


def layouts(molecules=2_000):
    """A run without options against one with the right options, on unmutated and on real libraries."""

    def found(files):
        for _ in range(2):  # The first call loads the kernels.
            start = time.process_time()
            layout = find_layout(*files, *guides("human"))
        return layout.in_words(), f"{time.process_time() - start:.2f}"

    def rows():
        files = ["sim_R1.fastq.gz", "sim_R2.fastq.gz"]
        for layout, protocol in (
            ("pairs", "multiplex"),
            ("umi-pairs", "multiplex-umi"),
            ("race-umi", "takara-umi"),
        ):
            simulate("sim", layout=layout, reads=molecules, mutation_rate=0, force=True)
            told = copies_and_unmutated(files, protocol=protocol, primers="sim.primers.fasta")
            yield layout, *found(files), *copies_and_unmutated(files), *told
        for name in ("human/miseq", "other/camelid", "tcr/umi_tiny"):
            yield name, *found([DATA / f"{name}_R{mate}.fastq.gz" for mate in (1, 2)]), *[""] * 4

    figures = ["Copies", "Unmutated", "Copies, if told", "Unmutated, if told"]
    print_table(["Library", "Found", "CPU s", *figures], rows())
    sets = (path for path in sorted(DATA.rglob("*.fasta*")) if not {"germlines", "protein"} & set(path.parts))
    shown = {path: layout for path in sets if (layout := layout_by_species(path))}
    print(f"Of {len(shown)} sets of processed or simulated sequences, these show a layout:")
    for path, layout in shown.items():
        if layout.matters or any(layout.tags):
            print(path.relative_to(DATA), layout.in_words())


def presto(molecules=2_000):
    truth = draw("umi-pairs", molecules)
    for side in ("forward", "reverse"):
        primers = (f">{name}\n{bases}\n" for name, bases in read_fasta("sim.primers.fasta") if side in name)
        Path(f"{side}.fasta").write_text("".join(primers))
    costs = {
        "ours": [ours("--protocol", "multiplex-umi", "--primers", "sim.primers.fasta")],
        "presto": [
            quietly(step + " --nproc 1" * ("Seq.py" not in step)) for step in PRESTO.strip().splitlines()
        ],
    }

    def row(label, tool):
        found = pl.DataFrame(read_fasta(f"{tool}.fasta"), ["header", "sequence"], orient="row").select(
            "sequence", duplicate_count=pl.col("header").str.extract(r"DUPCOUNT=(\d+)").cast(pl.Int64)
        )
        right = exactly_right(between_primers(found) if tool == "ours" else found, truth, PRIMER)
        cpu, wall, _ = zip(*costs[tool], strict=True)
        cost = f"{sum(cpu):.1f}", f"{sum(wall):.1f}"
        return label, *cost, f"{found['duplicate_count'].sum():,}", f"{right:.2%}"

    header = [f"{truth.height:,} pairs", "CPU s", "Wall s", "Molecules", "Exactly right"]
    print_table(header, [row("clonaire", "ours"), row("pRESTO", "presto")])


def merging(pairs=500_000):
    def merge_with_each():
        yield ours(), dict(prepare("R1.fastq", "R2.fastq").fates.rows())["merged"]
        for command in MERGERS.values():
            yield quietly(command), Path("out.extendedFrags.fastq").read_bytes().count(b"\n") // 4

    draw("pairs", pairs)
    simulated = list(merge_with_each())
    unpack(DATA / "human/miseq")
    rows = (
        (tool, f"{cost.cpu:.1f}", f"{cost.wall:.1f}", f"{merged / pairs:.2%}", real)
        for tool, (cost, merged), (_, real) in zip(
            ["clonaire", *MERGERS], simulated, merge_with_each(), strict=True
        )
    )
    print_table([f"{pairs:,} pairs", "CPU s", "Wall s", "Merged", "Merged of 1,000 real pairs"], rows)


if __name__ == "__main__":
    table = {"accuracy": accuracy, "layouts": layouts, "presto": presto, "merging": merging}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        table(*map(int, sys.argv[2:]))
