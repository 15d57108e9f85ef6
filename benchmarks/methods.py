"""Our four methods beside Change-O and HILARy: python benchmarks/methods.py truth|spikes|events|plain

All get the table of `annotate`. `truth` takes well over half an hour, nearly all of it in the peers.
"""

import subprocess
import sys
import tempfile
from itertools import combinations
from pathlib import Path
from statistics import mean

import polars as pl
from harness import DATA, own_germlines, peer, print_table
from lineages import germlines, trace

import clonaire
from clonaire.formats.reads import open_reads
from clonaire.formats.tables import read_table, write_table

OURS, PEERS = ("likelihood", "mobille", "threshold", "shared-calls"), ("changeo", "hilary")
SETS = (
    *("paper/clonal_40", "paper/clonal_80", "clones/partis_single", "clones/partis_paired_igh"),
    *("clones/real_mix", "simulated/lineages_normal", "simulated/lineages_dense"),
)
EVENTS = ("identical", "join", "split", "mix", "not_found")


def grouped(table, method, reference="human"):
    if method in OURS:
        return clonaire.lineages(
            table, method=method, germlines=reference if method == "likelihood" else None
        )
    with tempfile.TemporaryDirectory() as folder:
        write_table(table, Path(folder, "in.tsv"))
        peer("clones-peer", method, Path(folder, "in.tsv"), Path(folder, "out.tsv"))
        return table.with_columns(read_table(Path(folder, "out.tsv"))["clone_id"])


def scores(names):
    """Mean pairwise and closeness F over some sets, for each method."""
    references = {name: germlines(name) for name in names}
    tables = {
        name: clonaire.annotate(DATA / f"{name}.fasta.gz", germlines=references[name]) for name in names
    }
    for method in OURS + PEERS:
        try:
            found = {name: grouped(tables[name], method, references[name]) for name in names}
        except subprocess.CalledProcessError:
            yield "failed"
            continue
        figures = [
            clonaire.compare(
                found[name].select("sequence_id", "clone_id"), DATA / f"{name}.truth.tsv.gz"
            ).figures
            for name in names
        ]
        yield " / ".join(f"{mean(one[key] for one in figures):.2f}" for key in ("pairwise_f", "closeness_f"))


def truth():
    twelve = sorted(f"mobille/{path.name.split('.')[0]}" for path in (DATA / "mobille").glob("*.fasta.gz"))
    sets = {"`mobille/`, mean of twelve": twelve} | {f"`{name}`": [name] for name in SETS}
    print_table(["Set", *OURS, *PEERS], ((label, *scores(names)) for label, names in sets.items()))


def spikes():
    """Three real lineages, hidden together among the 22,793 heavy chains of two other donors."""
    names = ("paper/pw99", "paper/pw57", "human/cap256_vrc26")
    reads = pl.concat(
        pl.concat(open_reads(DATA / f"{source}.fasta.gz")()).select("sequence", source=pl.lit(source))
        for source in ("donors/jaffe_pool", *names)
    )
    table = clonaire.annotate(reads)
    found = [grouped(table, method) for method in OURS]

    def row(name):
        traces = (trace(one, name) for one in found)
        return f"`{name}`", *(f"{splits} / {false} / {lost}" for *_, splits, lost, false in traces)

    print_table(["Splits / false members / reads not grouped", *OURS], map(row, names))


def events():
    table = clonaire.annotate(DATA / "human/bulk454.fasta.gz")
    found = {method: grouped(table, method).select("sequence_id", "clone_id") for method in OURS}
    rows = (
        (
            first,
            second,
            *(
                clonaire.compare(found[second], found[first]).figures[key]
                for key in ("lineages", "found", *EVENTS)
            ),
        )
        for first, second in combinations(OURS, 2)
    )
    print_table(["Reference", "Other", "Lineages", "Other's", *EVENTS], rows)


def plain():
    files, reference = own_germlines("paper/")
    simulated = clonaire.simulate(protocol="igscueal-plain", germlines=reference)
    rows = []
    for model in ("default", "igscueal"):
        table = clonaire.annotate(simulated.reads, germlines=reference, model=model)
        figures = clonaire.compare(table, simulated.truth, germlines=files).figures
        rows.append((model, figures["reads"], *(figures[f"{segment}_allele"] for segment in "vdj")))
    print_table(["Model", "Reads", "V", "D", "J"], rows)


if __name__ == "__main__":
    {table.__name__: table for table in (truth, spikes, events, plain)}[sys.argv[1]]()
