"""Single cells: what light chains add to lineages, and how far junctions agree with Cell Ranger's.

python benchmarks/cells.py lineages [CELLS [SEED]]
python benchmarks/cells.py junctions
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from harness import DATA, print_table

import clonaire
from clonaire.evaluation.comparison.lineage_scores import score_lineages
from clonaire.formats.tables import read_table
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import INSERTS
from clonaire.model.store import load_model

# The share of crowded cells in each repertoire, and the simulator's settings.
REPERTOIRES = {
    "ordinary": (0, {}),
    "a quarter crowded": (0.25, {}),
    "crowded": (1, {}),
    "crowded, all unrelated, 2% mutated": (1, {"protocol": "unrelated", "mutation_rate": 0.02}),
}
FEW_GENES = {"IGHV1-69", "IGHV3-23", "IGHD3-10", "IGHD3-22", "IGHJ4", "IGHJ6"}


def crowded_model():
    """Heavy chains of six genes, with each N base half as likely. Otherwise strangers seldom look alike."""
    model, reference = load_model("default"), load_reference("human")
    heavy = model.loci["IGH"]
    shorter = {name: getattr(heavy, name) * 0.5 ** np.arange(INSERTS) for name in ("n1", "n2", "direct")}
    heavy = replace(heavy, **{name: chances / chances.sum() for name, chances in shorter.items()})
    genes = {allele.gene for allele in (*reference.v, *reference.d, *reference.j) if allele.locus == "IGH"}
    usage = {**model.gene_usage, **dict.fromkeys(genes - FEW_GENES, 1e-6)}
    return replace(model, loci={**model.loci, "IGH": heavy}, gene_usage=usage)


def draw(cells, crowded, seed, settings):
    parts = []
    for number, (share, model) in enumerate([(1 - crowded, "default"), (crowded, crowded_model())]):
        if share:
            reads = round(2 * cells * share)
            drawn = clonaire.simulate(
                reads=reads, seed=2 * seed + number, layout="cells", model=model, **settings
            )
            names = pl.col("cell_id", "clone_id") + f"_{number}"
            parts.append(drawn.truth.select(names, "locus", "v_call", "j_call", drawn.reads["sequence"]))
    return pl.concat(parts)


def spoil(rows, seed):
    """A tenth of the cells lose their light chain, 3% get another cell's instead, and 5% get one besides."""
    rng, light = np.random.default_rng(seed), rows.filter(pl.col("locus") != "IGH")
    strays = light[rng.permutation(light.height)].with_columns(light["cell_id"])
    lot = rng.random(light.height)
    return pl.concat(
        [rows.filter(locus="IGH"), light.filter(lot > 0.13), strays.filter((lot > 0.1) & (lot < 0.18))]
    )


def scores(rows):
    """A false merge is each true lineage beyond the first in a group, and a false split the reverse."""
    found = clonaire.lineages(rows.drop("locus"))["clone_id"]
    reads = rows.with_columns(found=found, known="clone_id").filter(locus="IGH").drop_nulls("found")
    parts, figures = reads.n_unique(["found", "known"]), score_lineages(reads)
    shares = (figures[f"pairwise_{name}"] for name in ("precision", "recall"))
    return parts - reads["found"].n_unique(), parts - reads["known"].n_unique(), *shares


def lineages(cells="10000", seed="1"):
    def rows():
        for name, (crowded, settings) in REPERTOIRES.items():
            table = draw(int(cells), crowded, int(seed), settings)
            yield name, "none", *scores(table.filter(locus="IGH").drop("cell_id"))
            yield name, "all right", *scores(table)
            yield name, "some lacking, wrong or extra", *scores(spoil(table, int(seed)))

    header = ["Repertoire", "Light chains", "False merges", "False splits", "Precision %", "Recall %"]
    print_table(header, rows())


def junctions():
    def rows():
        for species in ("human", "mouse"):
            folder = DATA / "tenx" / species
            theirs = read_table(folder / "filtered_contig_annotations.csv.gz").filter(
                pl.col("productive") == "T"
            )
            ours = clonaire.annotate(folder / "filtered_contig.fasta.gz", germlines=species)
            both = theirs.join(ours, "sequence_id", "left")
            same = both["junction"].eq_missing(both["junction_right"])
            yield species, both.height, same.sum(), f"{100 * same.mean():.2f}"

    print_table(["Set", "Productive contigs", "Same junction", "%"], rows())


if __name__ == "__main__":
    {"lineages": lineages, "junctions": junctions}[sys.argv[1]](*sys.argv[2:])
