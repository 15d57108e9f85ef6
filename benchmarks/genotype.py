"""Genotypes, new alleles and warnings about the species: python benchmarks/genotype.py"""

import gzip
import re
import tempfile
from pathlib import Path

import polars as pl
from harness import DATA, own_germlines, print_table, score

import clonaire
from clonaire.annotation.genotype.table import count_alleles, genotype_table
from clonaire.annotation.passes import annotate_batch
from clonaire.annotation.placement.callers import fit_caller, load_method
from clonaire.formats.flags import CHIMERA, has_flag
from clonaire.formats.reads import open_reads
from clonaire.formats.tables import read_table, write_table
from clonaire.germlines.store import load_reference
from clonaire.runtime.executors import Workers
from clonaire.study.learning import subsample_of

DONORS = ("simulated/donor", "simulated/heterozygous")
LEAST_READS = 20
SUBSTITUTIONS = r"(_[ACGT]\d+[ACGT])+"
SPECIES = [
    ("tenx/mouse/filtered_contig", "human"),
    ("other/macaque", "human"),
    ("human/oas_1000", "mouse"),
    ("tenx/mouse/filtered_contig", "mouse"),
    ("human/hiv_bnab_heavy", "human"),
    ("human/hiv_bnab_light", "human"),
]


def learn(name, reference):
    with Workers() as workers:
        sample = subsample_of(batch["sequence"] for batch in open_reads(DATA / f"{name}.fasta.gz")())
        return fit_caller(sample, reference, load_method("default"), workers)


def annotate(name, reference):
    """The calls and the genotype."""
    found = learn(name, reference)
    tables = [annotate_batch(reads, found)[0] for reads in open_reads(DATA / f"{name}.fasta.gz")()]
    return pl.concat(tables), genotype_table(map(count_alleles, tables), found.annotator)


def new_alleles(name, reference):
    return [new.variant.allele for new in learn(name, reference).annotator.new_alleles]


def without(reference, names):
    """A reference built anew from the other alleles of the heavy chain."""
    with tempfile.TemporaryDirectory() as folder:
        files = {segment: Path(folder, f"{segment}.fasta") for segment in "vdj"}
        for segment, path in files.items():
            kept = [a for a in reference.alleles(segment.upper(), "IGH") if not set(a.names) & set(names)]
            path.write_text("".join(f">{name}\n{a.gapped}\n" for a in kept for name in a.names))
        return clonaire.build_germlines(**files)


def percent(part, whole):
    return f"{100 * part / whole:.2f}"


def donor_rows():
    for name in DONORS:
        reference, truth = own_germlines(name)[1], read_table(DATA / f"{name}.truth.tsv.gz")
        own_name = {alias: allele.name for alias, allele in reference.by_name.items()}
        carried = {
            own_name[a]
            for a in gzip.decompress((DATA / f"{name}.genotype.txt.gz").read_bytes()).decode().split()
        }
        used = pl.concat(truth[f"{segment}_call"].alias("allele") for segment in "vdj").replace(own_name)
        common = set(used.value_counts().filter(pl.col("count") >= LEAST_READS)["allele"])
        genotype = annotate(name, reference)[1]
        listed, claimed = (
            set(genotype["allele"]),
            set(genotype.filter(pl.col("reads") >= LEAST_READS)["allele"]),
        )
        yield (
            f"`{name}`: genotype precision / recall, alleles with {LEAST_READS} reads or more",
            f"{percent(len(claimed & carried), len(claimed))} / {percent(len(common & listed), len(common))}",
        )
        yield "The same, precision over all that are listed", percent(len(listed & carried), len(listed))
        removed = truth["v_call"].value_counts(sort=True)["v_call"][:10]
        wanted = [reference.by_name[allele].sequence for allele in removed]
        found = [allele.sequence for allele in new_alleles(name, without(reference, removed))]
        exact = sum(sequence in wanted for sequence in found)
        short = sum(any(whole.startswith(sequence) for whole in wanted) for sequence in found) - exact
        yield (
            "The same, ten commonest V alleles removed: exact / right but short at the 3' end / invented",
            f"{exact} / {short} / {len(found) - exact - short}",
        )


def real_rows():
    human = load_reference("human")
    for label, reference in (("without IGHV1-8\\*03", without(human, ["IGHV1-8*03"])), ("in full", human)):
        genotype = annotate("human/tigger_airrdb", reference)[1]
        shown = genotype.filter((pl.col("gene") == "IGHV1-8") | pl.col("new"))["allele"]
        yield f"`human/tigger_airrdb`, reference {label}: IGHV1-8 and new alleles", code(shown)

    is_59_or_61 = pl.col("gene").is_in(["IGHV4-59", "IGHV4-61"])
    same_as_1_69 = pl.col("v_call").str.replace("IGHV1-69D", "IGHV1-69")
    calls, genotype = annotate("paper/s22", own_germlines("paper/s22")[1])
    yield "`paper/s22`: new alleles", code(genotype.filter("new")["allele"])
    yield "`paper/s22`: alleles of IGHV4-59 and IGHV4-61", code(genotype.filter(is_59_or_61)["allele"])
    as_parents = calls.with_columns(pl.col("v_call").str.replace_all(SUBSTITUTIONS, ""))
    of_known = calls.filter(~pl.col("v_call").str.contains(SUBSTITUTIONS), ~has_flag(CHIMERA))
    for label, table in (
        ("as called", calls),
        ("new alleles counted as their parents", as_parents),
        ("without new alleles, flagged chimeras or IGHV1-69D", of_known.with_columns(same_as_1_69)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            write_table(table, Path(folder, "calls.tsv"))
            result = score("genotype", Path(folder, "calls.tsv"), DATA / "paper/s22_genotype.txt")
        outside, called = (
            " / ".join(str(result[f"{s}_{key}"]) for s in "vdj") for key in ("outside", "called")
        )
        yield (
            f"`paper/s22`, {label}: % of V / D / J calls outside the genotype (% called)",
            f"{outside} ({called})",
        )

    calls = annotate("paper/ohm_laursen", own_germlines("paper/ohm_laursen")[1])[0]
    v, j = (calls[f"{segment}_call"].str.extract("([^,]+)") for segment in "vj")
    yield (
        "`paper/ohm_laursen`: % called IGHV3-23\\*01 / % of IGHJ6 called \\*02",
        f"{percent((v == 'IGHV3-23*01').sum(), v.len())} / "
        f"{percent((j == 'IGHJ6*02').sum(), j.str.starts_with('IGHJ6').sum())}",
    )


def invented_rows():
    for pattern in ("paper/sim_*", "paper/clonal_*", "simulated/*", "mobille/*"):
        names = [
            str(path.relative_to(DATA)).removesuffix(".fasta.gz") for path in DATA.glob(f"{pattern}.fasta.gz")
        ]
        names = [name for name in sorted(names) if "germline" not in name]
        found = [
            allele.name
            for name in names
            for allele in new_alleles(
                name, load_reference("human") if "mobille" in name else own_germlines(name)[1]
            )
        ]
        yield f"`{pattern}`, {len(names)} sets: new alleles", code(found)


def species_rows():
    for name, germlines in SPECIES:
        warnings = learn(name, load_reference(germlines)).annotator.warnings
        advice = re.findall(r"--germlines [\w-]+|germlines build", " ".join(warnings))
        yield f"`{name}` against `{germlines}`: advice", code(advice)


def code(names):
    return ", ".join(f"`{name}`" for name in names) or "none"


if __name__ == "__main__":
    parts = (donor_rows, real_rows, invented_rows, species_rows)
    print_table(["Check", "Result"], (row for part in parts for row in part()))
