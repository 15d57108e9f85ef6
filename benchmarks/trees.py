"""Ancestors and trees: python benchmarks/trees.py ancestors|d-calls|clones|trees|large [SEED]

`trees` needs IQ-TREE and PHYLIP. Times are CPU seconds on one thread; ours are those of the whole call of
`trees`, after one call that loads the kernels.
"""

import shutil
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, own_germlines, print_table, timed

import clonaire
from clonaire.api.trees import trees
from clonaire.phylo.newick import from_newick


def annotated(simulation):
    """Our calls, with the true lineages."""
    return clonaire.annotate(simulation.reads).with_columns(simulation.truth["clone_id"])


def differences(one, other):
    return sum(a != b for a, b in zip(one, other, strict=False)) + abs(len(one) - len(other))


def ancestors(seed):
    rows, chances = [], []
    for rate in (0.02, 0.05, 0.1, 0.2):
        simulation = clonaire.simulate(reads=6000, seed=seed, mutation_rate=rate)
        result = trees(annotated(simulation), largest=150)
        inferred = dict(result.ancestors.select("clone_id", "junction").rows())
        errors = defaultdict(lambda: np.zeros(3, int))
        for (clone,), members in simulation.truth.group_by("clone_id"):
            naive, size = members["naive_junction"][0], members.height
            consensus = [
                Counter(bases).most_common(1)[0][0] for bases in zip(*members["junction"], strict=True)
            ]
            sizes = "1" if size == 1 else "2 to 4" if size < 5 else "5 or more"
            errors[sizes] += (
                1,
                differences(consensus, naive),
                differences(inferred.get(str(clone)) or "", naive),
            )
        rows += [
            (rate, sizes, count, f"{theirs / count:.2f}", f"{ours / count:.2f}", f"{ours / theirs:.2f}")
            for sizes, (count, theirs, ours) in sorted(errors.items())
        ]
        junctions = dict(simulation.truth.select(pl.col("clone_id").cast(pl.String), "naive_junction").rows())
        for (clone,), bases in result.bases.filter(pl.col("codon").cast(float).is_between(104, 118)).group_by(
            "clone_id"
        ):
            if bases.height == len(junctions[clone]):
                chances.append(
                    bases.select("probability", right=pl.col("base") == pl.Series(list(junctions[clone])))
                )
    print_table(("Mutation", "Reads", "Lineages", "Consensus: errors a junction", "Ancestor", "Ratio"), rows)
    chances, edges = pl.concat(chances), np.array([0, 0.5, 0.7, 0.9, 0.97, 0.99, 0.999])
    bins = chances.with_columns(least=edges[np.digitize(chances["probability"], edges) - 1]).group_by("least")
    print()
    print_table(
        ("Probability from", "Junction bases", "Mean probability", "Right"),
        bins.agg(pl.len(), pl.mean("probability", "right").round(4)).sort("probability").rows(),
    )


def d_calls(_):
    def rows():
        for name in ("paper/clonal_40", "paper/clonal_80"):
            reference, truth = (
                own_germlines(name)[1],
                pl.read_csv(DATA / f"{name}.truth.tsv.gz", separator="\t"),
            )
            reads = clonaire.annotate(DATA / f"{name}.fasta.gz", germlines=reference)
            reads = clonaire.lineages(reads, germlines=reference)
            lineages = trees(reads, largest=0, germlines=reference).ancestors
            pooled = reads.select("clone_id").join(lineages, "clone_id", "left", maintain_order="left")
            for column in ("v_call", "d_call", "j_call"):
                wanted = [reference.by_name.get(name) for name in truth[column]]
                errors = [
                    np.mean(
                        [
                            reference.by_name.get((call or "").split(",")[0]) is not true
                            for call, true in zip(calls[column], wanted, strict=True)
                        ]
                    )
                    for calls in (reads, pooled)
                ]
                yield name, column, *(f"{100 * share:.1f}" for share in errors)

    print_table(("Set", "Allele", "Wrong for single reads, %", "Wrong for their lineages, %"), rows())


def clones(_):
    def rows():
        for name in ("pw57", "pw99", "10e8"):
            reads = clonaire.annotate(DATA / f"paper/{name}.fasta.gz").with_columns(clone_id=1)
            yield name, *trees(reads).ancestors.select("v_call", "d_call", "j_call", "junction_aa").row(0)

    print_table(("Clone", "V", "D", "J", "Ancestor's junction"), rows())


def clades(branches, reads):
    """The sets of reads below the branches that count, from (node, parent, counts), tips first."""
    below, found = defaultdict(set), set()
    for node, parent, counts in branches:
        below[node] |= {reads[node]} if node in reads else set()
        below[parent] |= below[node]
        if counts and 1 < len(below[node]) < len(reads):
            found.add(frozenset(below[node]))
    return found


def true_clades(genealogy):
    """Only a branch with a mutation can be found."""
    sequences = dict(genealogy.select("node_id", "alignment").rows())
    rows = genealogy.select("node_id", "parent_id").reverse().rows()
    reads = dict(genealogy.select("node_id", "sequence_id").drop_nulls().rows())
    return clades([(node, parent, sequences[node] != sequences.get(parent)) for node, parent in rows], reads)


def our_clades(nodes):
    reads = {name: name for name in nodes.filter("observed")["node_id"]}
    return clades(nodes.select("node_id", "parent_id", pl.col("length") > 0).reverse().rows(), reads)


def their_clades(newick, names, shortest):
    """Rooted on tip 0, and with idle branches collapsed as ours are."""
    tree = from_newick(newick, tuple(f"t{number}" for number in range(len(names) + 1))).rerooted(0)
    branches = zip(range(tree.size), tree.parents.tolist(), tree.lengths > shortest, strict=True)
    return clades(branches, dict(enumerate(names, 1)))


def peers(nodes, folder):
    """They get our alignment, with our ancestor as the outgroup."""
    reads = nodes.filter("observed").sort("node_id")
    sequences = [nodes["sequence"][0], *reads["sequence"]]
    lines = [f"t{number:<9}{sequence}\n" for number, sequence in enumerate(sequences)]
    (folder / "infile").write_text(f"{len(lines)} {len(sequences[0])}\n{''.join(lines)}")
    shortest, iqtree = 0.1 / len(sequences[0]), shutil.which("iqtree2") or "iqtree"
    cost = timed(iqtree, "-s", folder / "infile", "-m", "GTR+G", "-T", 1, "-seed", 1, "-quiet")
    yield their_clades((folder / "infile.treefile").read_text(), reads["node_id"], shortest), cost.cpu
    # Keep one best tree: the search over all ties takes hours.
    cost = timed("sh", "-c", f"cd {folder} && printf 'V\\n1\\nY\\n' | phylip dnapars > log")
    newick = (folder / "outtree").read_text().replace("\n", "").split(";")[0] + ";"
    yield their_clades(newick, reads["node_id"], shortest), cost.cpu


def ours(simulation):
    table = annotated(simulation)
    trees(table.head(5), threads=1)
    start = time.process_time()
    return trees(table, threads=1).nodes, time.process_time() - start


def accuracy(seed, repeats=5):
    def rows():
        for tips, rate in ((20, 0.05), (50, 0.05), (50, 0.15), (100, 0.1)):
            totals, count = np.zeros((3, 3)), 0
            for repeat in range(repeats):
                simulation = clonaire.simulate(
                    protocol="lineage", reads=tips, mutation_rate=rate, seed=100 * seed + repeat
                )
                truth, (nodes, seconds) = true_clades(simulation.genealogy), ours(simulation)
                with tempfile.TemporaryDirectory() as folder:
                    results = [(our_clades(nodes), seconds), *peers(nodes, Path(folder))]
                totals += [(len(truth - found), len(found - truth), cpu) for found, cpu in results]
                count += len(truth)
            yield (
                tips,
                rate,
                count,
                *(f"{lost:.0f} + {false:.0f}, {cpu / repeats:.2f} s" for lost, false, cpu in totals),
            )

    print_table(
        ("Tips", "Mutation", "True clades", "clonaire: missed + false, time", "IQ-TREE", "dnapars"), rows()
    )


def large(seed):
    def rows():
        for tips in (1000, 10_000):
            simulation = clonaire.simulate(protocol="lineage", reads=tips, mutation_rate=0.1, seed=seed)
            truth, (nodes, seconds) = true_clades(simulation.genealogy), ours(simulation)
            found = our_clades(nodes)
            yield (
                tips,
                nodes["attached"].sum(),
                len(truth),
                len(truth - found),
                len(found - truth),
                f"{seconds:.1f}",
            )

    print_table(("Tips", "Attached", "True clades", "Missed", "False", "CPU s"), rows())


if __name__ == "__main__":
    tables = {"ancestors": ancestors, "d-calls": d_calls, "clones": clones, "trees": accuracy, "large": large}
    tables[sys.argv[1]](int(sys.argv[2]) if sys.argv[2:] else 1)
