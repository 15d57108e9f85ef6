"""Accuracy of V(D)J calls: python benchmarks/calls.py [default|igscueal]"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import DATA, SIMULATED, own_germlines, print_table, score

import clonaire
from clonaire.formats.tables import read_table

GENE = r"IG[HKL]V[^*]+"


def figures(result, *keys):
    return " / ".join(f"{result[key]:.2f}" for key in keys)


def percent(flags):
    return f"{100 * flags.fill_null(False).mean():.2f}"


def simulated_rows(out, model):
    for name in SIMULATED:
        files, reference = own_germlines(name)
        clonaire.annotate_file(DATA / f"{name}.fasta.gz", out, germlines=reference, model=model, force=True)
        result = score("calls", out, DATA / f"{name}.truth.tsv.gz", "--germlines", *files)
        yield (
            f"`{name}`",
            figures(result, "v_allele", "d_allele", "j_allele"),
            f"{result['v_set_coverage']:.2f} ({result['v_set_size']})",
            figures(result, "v_calibration_error", "d_calibration_error", "j_calibration_error"),
            figures(result, "junction_exact") if "junction_exact" in result else "",
        )


def real_rows(out, model):
    oas = clonaire.annotate(DATA / "human/oas_1000.fasta.gz", model=model)
    imgt = read_table(DATA / "human/oas_1000.imgt_airr.tsv.gz").drop_nulls("junction")
    both = imgt.select("sequence_id", theirs=pl.col("junction").str.to_uppercase()).join(
        oas, "sequence_id", "left"
    )
    yield (
        f"`human/oas_1000`, junction equal to IMGT's ({both.height})",
        percent(both["theirs"] == both["junction"]),
    )

    bulk = clonaire.annotate(DATA / "human/bulk454.fasta.gz", model=model)
    imgt = read_table(DATA / "human/bulk454.imgt_summary.tsv.gz")
    both = (
        imgt.filter(pl.col("V-DOMAIN Functionality").str.starts_with("productive"))
        .select(
            "sequence_id",
            genes=pl.col("V-GENE and allele").str.extract_all(GENE),
            theirs=pl.col("AA JUNCTION").str.split(" ").list.first(),
        )
        .join(bulk, "sequence_id", "left")
    )
    same_gene = both["genes"].list.contains(both["v_call"].str.extract(GENE, 0))
    yield (
        f"`human/bulk454`, reads that IMGT calls productive ({both.height:,}): V gene / junction amino acids",
        f"{percent(same_gene)} / {percent(both['theirs'] == both['junction_aa'])}",
    )

    clonaire.annotate_file(DATA / "human/vidjil_curated.fasta.gz", out, model=model, force=True)
    result = score("calls", out, DATA / "human/vidjil_curated.truth.tsv.gz")
    yield "`human/vidjil_curated`, V / D / J gene", figures(result, "v_gene", "d_gene", "j_gene")

    junctions = clonaire.annotate(DATA / "human/hiv_bnab_heavy.fasta.gz", model=model).filter("vj_in_frame")[
        "junction_aa"
    ]
    yield (
        "`human/hiv_bnab_heavy`, of 237: junctions in frame / of those, from C to W",
        f"{junctions.count()} / {junctions.str.contains('^C.*W$').sum()}",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        out, model = Path(folder, "calls.tsv"), (sys.argv[1:] or ["default"])[0]
        header = ["Set", "First V / D / J allele", "True V among the candidates (mean size)"]
        print_table([*header, "Calibration error, V / D / J", "Junction"], simulated_rows(out, model))
        print()
        print_table(["Real reads", "%"], real_rows(out, model))
