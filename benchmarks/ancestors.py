"""Are the doubts of ancestors honest? python benchmarks/ancestors.py [real|simulated]

`real` infers each real lineage's ancestor twice, from its early reads and from its late ones. Where the two
differ, one is wrong, so they should seldom both be sure there.
"""

import sys

import numpy as np
import polars as pl
from harness import DATA, SHARED, print_table

import clonaire
from clonaire.annotation.annotator import fit_annotator
from clonaire.annotation.layout import ANCHOR
from clonaire.clonality.genealogy.certainty import base_probabilities
from clonaire.clonality.genealogy.chains import ancestors_of, content_keys, voters
from clonaire.formats.reads import open_reads
from clonaire.germlines.store import load_reference
from clonaire.kernels.alphabet import encode
from clonaire.model.store import load_model
from clonaire.runtime.executors import Workers

SURE = 0.9
ANNOTATOR = fit_annotator(
    pl.Series([], dtype=pl.String), load_reference("human"), load_model("default"), Workers(1)
)
SCENES = {
    "Neutral": {},
    "A long trunk": {"trunk": 0.7},
    "Selection": {"selection": 1.0},
    "Indels in the junction": {"junction_indel_rate": 0.3},
    "All three": {"trunk": 0.7, "selection": 1.0, "junction_indel_rate": 0.3},
}


def read(*paths):
    return pl.concat(pl.concat(open_reads(path)()).select("sequence_id", "sequence") for path in paths)


def junction(reads):
    """The bases of the ancestor's junction, and their probabilities."""
    rows = reads.with_columns(content_keys(reads["sequence"]), chain=1)
    ancestors = ancestors_of(voters(rows), ANNOTATOR)[1]
    sites = np.arange(ANCHOR, ancestors.frames.j_anchor[0] + 3)
    bases = ancestors.bases[0, sites]
    return bases, base_probabilities(ancestors, 0, ANNOTATOR)[bases, sites]


def compared(name, halves):
    pairs = [(junction(early), junction(late)) for early, late in halves]
    pairs = [(*one, *other) for one, other in pairs if one[0].size == other[0].size]
    first, ours, second, theirs = map(np.concatenate, zip(*pairs, strict=True))
    differ, sure = first != second, np.minimum(ours, theirs) >= SURE
    allowed = (2 - ours - theirs)[sure].sum()
    return name, len(pairs), first.size, differ.sum(), sure.sum(), (differ & sure).sum(), f"{allowed:.1f}"


def by_mutation(path):
    rows = clonaire.annotate(path).sort("v_identity", "sequence", descending=True)
    return [(rows.head(rows.height // 4), rows.tail(rows.height // 2))]


def by_time(study):
    for (_,), own in pl.read_csv(study / "samples.tsv", separator="\t").group_by(
        "subject", maintain_order=True
    ):
        rows = pl.concat(
            pl.read_csv(study / name, separator="\t").select("sequence_id", "sequence", is_late=day > 100)
            for name, day in own.select("file", "timepoint").rows()
        )
        rows = clonaire.lineages(rows.with_columns(v_call=None, j_call=None)).drop_nulls("clone_id")
        for lineage in rows.filter(pl.col("is_late").n_unique().over("clone_id") == 2).partition_by(
            "clone_id"
        ):
            yield lineage.filter(~pl.col("is_late")), lineage.filter("is_late")


def real():
    vrc26 = read(DATA / "human/cap256_vrc26.fasta.gz", DATA / "human/cap256_vrc26_mabs.fasta.gz")
    weeks = [vrc26.filter(pl.col("sequence_id").str.starts_with(week)) for week in ("wk34", "wk59")]
    sets = {
        "VRC26: all reads, and 32 antibodies": [(vrc26, read(SHARED / "faults/inputs/vrc26_32mabs.fasta"))],
        "VRC26: weeks 34 and 59": [weeks],
        "PW57: least and most mutated": by_mutation(DATA / "paper/pw57.fasta.gz"),
        "PW99: least and most mutated": by_mutation(DATA / "paper/pw99.fasta.gz"),
        "`donors/sokal`: two weeks and five months": by_time(DATA / "donors/sokal"),
    }
    header = ["Reads", "Lineages", "Junction bases", "Differ", "Sure in both", "Of those differ", "Allowed"]
    print_table(header, (compared(name, halves) for name, halves in sets.items()))


def judged(name, settings):
    simulation = clonaire.simulate(reads=4000, seed=11, mutation_rate=0.1, **settings)
    rows = simulation.truth.select("clone_id", "naive_junction", simulation.reads["sequence"])
    lineages = rows.filter(pl.len().over("clone_id") >= 4).partition_by("clone_id")
    found = [(encode(own["naive_junction"][0]), *junction(own)) for own in lineages]
    truth, bases, chances = map(
        np.concatenate, zip(*(one for one in found if one[0].size == one[1].size), strict=True)
    )
    wrong, sure = bases != truth, chances >= SURE
    lengths = np.mean([one[0].size == one[1].size for one in found])
    shares = lengths, wrong.mean(), 1 - chances.mean(), wrong[sure].mean(), 1 - chances[sure].mean()
    return name, len(found), *(f"{100 * share:.1f}" for share in shares)


def simulated():
    header = [
        "Lineages with",
        "Count",
        "Right length, %",
        "Wrong bases, %",
        "Stated",
        "Of the sure",
        "Stated",
    ]
    print_table(header, (judged(name, settings) for name, settings in SCENES.items()))


if __name__ == "__main__":
    {"real": real, "simulated": simulated}[sys.argv[1] if len(sys.argv) > 1 else "real"]()
