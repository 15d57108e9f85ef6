"""Reads that are hard to call: python benchmarks/hard_reads.py [short|indels|chimeras|domains|junk]"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, own_germlines, print_table, score

import clonaire
from clonaire.formats.flags import CHIMERA, has_flag
from clonaire.formats.tables import read_table

SIMULATION = "simulated/heterozygous"
TRUTH = DATA / f"{SIMULATION}.truth.tsv.gz"
REGIONS = [f"{name}_aa" for name in ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")]
REAL = (
    *("human/hiv_bnab_heavy", "human/hiv_bnab_light", "human/oas_1000", "human/bulk454"),
    *("human/tigger_airrdb", "human/cap256_vrc26", "paper/s22", "donors/sokal_pool", "donors/jaffe_pool"),
)
SHARED_BASES, SWITCH_COLUMNS = 8, range(60, 252)


def simulated():
    """The reads with their true junctions, and where those start."""
    reads = clonaire.annotate(DATA / f"{SIMULATION}.fasta.gz").select("sequence_id", "sequence")
    reads = reads.join(read_table(TRUTH).select("sequence_id", "junction"), "sequence_id")
    return reads.with_columns(cys=pl.col("sequence").str.find(pl.col("junction"), literal=True).cast(int))


def cut_short(reads, bases):
    """So many bases of V are left, up to the end of the Cys."""
    return reads.select("sequence_id", pl.col("sequence").str.slice(pl.col("cys") + 3 - bases))


def with_indels(reads, seed=0):
    """One indel at any place of each read. One between the anchors becomes part of the junction."""
    rng, rows = np.random.default_rng(seed), []
    for name, read, junction, start in reads.rows():
        size, end = rng.choice([1, 1, 1, 2, 3, 3, 6]), start + len(junction)
        lost, gained = (size, "") if rng.random() < 0.5 else (0, "".join(rng.choice(list("ACGT"), size)))
        at = rng.integers(1, len(read) - lost)
        if any(at <= outer < at + lost for outer in (start, end - 1)):
            continue  # Without the outer base of an anchor there is no true junction.
        read, shift = read[:at] + gained + read[at + lost :], len(gained) - lost
        rows.append((name, read, read[start + shift * (at <= start) : end + shift * (at < end)]))
    return pl.DataFrame(rows, ["sequence_id", "sequence", "true_junction"], orient="row")


def chimeras(table, count, seed=0):
    """Pairs of reads of different genes, joined at a place where they have the same eight bases."""
    whole = table.filter("productive", "complete_vdj", pl.col("insertions").is_null())
    rows = whole.select(pl.col("v_call").str.extract(r"^[^*]+", 0), "sequence_alignment").rows()
    rng, made = np.random.default_rng(seed), []
    while len(made) < count:
        (first_gene, first), (second_gene, second) = (rows[at] for at in rng.integers(len(rows), size=2))
        shared = [
            at
            for at in SWITCH_COLUMNS
            if first[at : at + SHARED_BASES] == second[at : at + SHARED_BASES]
            and first[at : at + SHARED_BASES].isalpha()
        ]
        if first_gene != second_gene and shared:
            at = rng.choice(shared)
            made.append((first[:at] + second[at:]).replace(".", "").replace("-", ""))
    return pl.DataFrame({"sequence": made})


def percent(flags):
    return f"{100 * flags.fill_null(False).mean():.2f}"


def short_rows():
    reads, (files, reference) = simulated(), own_germlines(SIMULATION)
    with tempfile.TemporaryDirectory() as folder:
        for bases in (90, 60, 45):
            out = Path(folder, f"{bases}.tsv")
            clonaire.annotate_file(cut_short(reads, bases), out, germlines=reference)
            result = score("calls", out, TRUTH, "--germlines", *files)
            figures = (f"{result[key]:.1f}" for key in ("junction_exact", "v_gene", "v_calibration_error"))
            yield f"{bases} bases of V: junction / V gene / V's calibration error", " / ".join(figures)


def indel_rows():
    found = clonaire.annotate(with_indels(simulated()), germlines=own_germlines(SIMULATION)[1])
    yield "Junctions right, with an indel anywhere", percent(found["junction"] == found["true_junction"])


def chimera_rows():
    def flagged(table):
        return table.select(has_flag(CHIMERA)).to_series()

    for donor in ("S-CoV1", "S-CoV10"):
        files = sorted((DATA / "donors/sokal").glob(f"{donor}_*.tsv.gz"))
        real = pl.concat([read_table(file).select("sequence") for file in files])
        table = clonaire.annotate(real)
        made = chimeras(table, real.height // 20)
        found = flagged(clonaire.annotate(pl.concat([made, real]))).head(made.height)
        yield f"`donors/sokal` {donor}: of {made.height:,} made chimeras, flagged", percent(found)
        yield f"The same: of {real.height:,} real contigs, flagged", percent(flagged(table))
    for name in ("donors/jaffe_pool", "human/hiv_bnab_heavy", "human/hiv_bnab_light"):
        found = flagged(clonaire.annotate(DATA / f"{name}.fasta.gz"))
        yield f"`{name}`: flagged", f"{found.sum()} of {found.len():,}"


def domain_rows():
    tables = (clonaire.annotate(DATA / f"{name}.fasta.gz").filter("productive") for name in REAL)
    faults = pl.concat(
        table.select(
            apart=pl.concat_str(REGIONS, ignore_nulls=True) != pl.col("sequence_aa"),
            stop=pl.col("germline_alignment_aa").str.contains("*", literal=True),
        )
        for table in tables
    )
    yield f"Of {faults.height:,} productive real reads: regions that do not join up", faults["apart"].sum()
    yield "The same: a stop in the germline", faults["stop"].sum()


def junk_rows():
    rng, (_, reference) = np.random.default_rng(0), own_germlines(SIMULATION)

    def random_bases(size):
        return "".join(rng.choice(list("ACGT"), size))

    tails = [read[cys + 15 :] for _, read, _, cys in simulated().rows()]
    kinds = {
        "Random bases": [random_bases(size) for size in rng.integers(40, 400, len(tails))],
        "A real D and J after random bases": [random_bases(rng.integers(20, 200)) + tail for tail in tails],
    }
    for kind, reads in kinds.items():
        found = clonaire.annotate(pl.DataFrame({"sequence": reads}), germlines=reference)
        yield f"{kind}: given a V", f"{found['v_call'].count()} of {found.height:,}"


if __name__ == "__main__":
    parts = {
        "short": short_rows,
        "indels": indel_rows,
        "chimeras": chimera_rows,
        "domains": domain_rows,
        "junk": junk_rows,
    }
    print_table(["Check", "Result"], (row for name in sys.argv[1:] or parts for row in parts[name]()))
