"""The CLL work-up: clonality on simulated amplicon runs, and identity beside IMGT/V-QUEST's.

python benchmarks/cll.py clonality [READS [SEEDS]]
python benchmarks/cll.py identity
"""

import sys
from collections import Counter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from harness import DATA, print_table

import clonaire
from clonaire.formats.exports import export

SHAPES = ("monoclonal", "biallelic", "oligoclonal", "polyclonal")
ERROR_RATES = (0.005, 0.02)


def work_up(inputs, folder, **options):
    clonaire.run(inputs, folder / "out", protocol="cll", **options)
    return pl.read_csv(folder / "out/cll.tsv", separator="\t", quote_char=None, infer_schema_length=None)


def simulated_call(shape, error_rate, reads, seed):
    with TemporaryDirectory() as folder:
        prefix = Path(folder, "run")
        clonaire.simulate(
            prefix, protocol=shape, layout="pairs", reads=reads, error_rate=error_rate, seed=seed
        )
        pairs = [f"{prefix}_R{mate}.fastq.gz" for mate in (1, 2)]
        return work_up(pairs, Path(folder), primers=f"{prefix}.primers.fasta")["clonality"].item()


def clonality(reads=12_000, seeds=5):
    def rows():
        for shape, rate in product(SHAPES, ERROR_RATES):
            calls = Counter(simulated_call(shape, rate, reads, seed) for seed in range(1, seeds + 1))
            right = calls.pop(shape, 0)
            yield shape, f"{rate:.1%}", f"{right} of {seeds}", dict(calls) or ""

    print_table(["Sample", "Errors", "Right", "Other calls"], rows())


def identity():
    """Each heavy chain is the Sanger sequence of a patient. One that gets no identity counts against us."""
    imgt = pl.read_csv(DATA / "human/oas_1000.imgt_airr.tsv.gz", separator="\t", infer_schema=False)
    heavy = imgt.filter(locus="IGH").select("sequence_id", "sequence", imgt=pl.col("v_identity").cast(float))
    with TemporaryDirectory() as name:
        folder = Path(name)
        export(heavy, folder / "heavy.fasta")
        (folder / "lab.toml").write_text("max_sanger_records = 1000\n", encoding="utf-8")
        ours = work_up(folder / "heavy.fasta", folder, settings=folder / "lab.toml")
    both = heavy.join(ours, left_on="sequence_id", right_on="sample_id", validate="1:1")
    gap = (pl.col("identity_1") - pl.col("imgt")).abs()
    counts = both.select(
        pl.col("identity_1").is_not_null().alias("Given an identity"),
        ((pl.col("identity_1") >= 98) == (pl.col("imgt") >= 98)).alias("On IMGT's side of 98%"),
        (gap < 0.005).alias("Equal to two decimals"),
        (gap <= 0.5).alias("Within half a point"),
    ).sum()
    print_table(
        [f"Of {heavy.height} heavy chains", "Count", "Share"],
        ((name, count, f"{count / heavy.height:.1%}") for name, count in counts.unpivot().rows()),
    )


if __name__ == "__main__":
    {"clonality": clonality, "identity": identity}[sys.argv[1]](*map(int, sys.argv[2:]))
