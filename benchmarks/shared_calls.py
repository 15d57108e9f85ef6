"""Grouping by shared V-J assignments on the IgSCUEAL paper's clones: python benchmarks/shared_calls.py"""

import polars as pl
from harness import DATA, own_germlines, print_table

import clonaire
from clonaire.formats.reads import read_fasta
from clonaire.formats.tables import read_table

MODELS = ("default", "igscueal")
REAL = ("pw57", "pw99", "10e8")


def annotated(reads, model):
    table = clonaire.annotate(reads, germlines=own_germlines("paper/")[1], model=model)
    return table.select("sequence_id", "^(v|j|vj)_(call|placement)$")


def groups(table):
    return clonaire.lineages(table, method="shared-calls")["clone_id"]


def real_clones():
    reads = [(name, bases) for name in REAL for _, bases in read_fasta(DATA / f"paper/{name}.fasta.gz")]
    reads = pl.DataFrame(reads, ["clone", "sequence"], orient="row")
    for model in MODELS:
        found = reads.with_columns(group=groups(annotated(reads, model)))
        largest = [found.filter(clone=name)["group"] for name in REAL]
        sizes = [f"{(own == own.drop_nulls().mode()[0]).sum()} of {own.len()}" for own in largest]
        mixed = found.drop_nulls("group").group_by("group").agg(pl.n_unique("clone") > 1)["clone"].sum()
        yield f"`{model}`", *sizes, mixed


def whole_clones(clones, found):
    is_whole = (pl.n_unique("group") == 1) & ~pl.col("group").has_nulls()
    return pl.DataFrame({"clone": clones, "group": found}).group_by("clone").agg(is_whole)["group"].sum()


def simulated_clones():
    for name in ("clonal_40", "clonal_80"):
        truth = read_table(DATA / f"paper/{name}.truth.tsv.gz").select("sequence_id", clone="clone_id")
        for model in MODELS:
            table = annotated(DATA / f"paper/{name}.fasta.gz", model).join(truth, "sequence_id")
            # Other clones can bridge the parts of a split one, unless each is a subject of its own.
            apart, pooled = groups(table.with_columns(subject_id="clone")), groups(table)
            wholes = (whole_clones(table["clone"], found) for found in (apart, pooled))
            yield f"`{name}`", f"`{model}`", *wholes, pooled.drop_nulls().n_unique()


if __name__ == "__main__":
    print_table(["Model", *(f"Largest group of `{name}`" for name in REAL), "Mixed groups"], real_clones())
    print()
    header = ["Set", "Model", "Whole of 100, each clone alone", "Whole, pooled", "Groups, pooled"]
    print_table(header, simulated_clones())
