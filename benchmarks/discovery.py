"""How right, and how fast, the steps from a screen to an order are.

python benchmarks/discovery.py numbering
python benchmarks/discovery.py proteins
python benchmarks/discovery.py scfv
python benchmarks/discovery.py long-reads
python benchmarks/discovery.py sheets
python benchmarks/discovery.py speed [CELLS]      # 100,000 by default.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import CLONAIRE, DATA, SHARED, print_table, timed
from search import BACKGROUNDS, count, lineage, reads

import clonaire
from clonaire.formats.reads import fasta_text, open_reads
from clonaire.nomenclature.call_text import genes

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from antibodies import noisy_reads

FAULTS = SHARED / "faults/inputs"
SAMPLE = 2000
LINKER = "(?:GG[ACGT]){4}(?:TC[ACGT]|AG[CT])(?:GG[ACGT]){3}|(?:[ACGT]CC){3}(?:[ACGT]GA|[AG]CT)(?:[ACGT]CC){4}"


def hiv_antibodies():
    return pl.concat([reads("human/hiv_bnab_heavy"), reads("human/hiv_bnab_light")])


def residues(table, first, last):
    names = table.columns[table.columns.index(first) : table.columns.index(last) + 1]
    return table.select(pl.concat_str(names, ignore_nulls=True)).to_series()


def placed(table):
    return [
        {name: cell for name, cell in row.items() if name[0].isdigit() and cell} for row in table.to_dicts()
    ]


def numbering():
    def agreement(scheme):
        files = sorted(DATA.glob(f"protein/numbering_ab_*_{scheme}.csv.gz"))
        truth = pl.concat((pl.read_csv(file, infer_schema=False) for file in files), how="diagonal")
        ours = placed(clonaire.number(truth["sequence"].to_list(), scheme=scheme))
        right = sum(one == other for one, other in zip(ours, placed(truth), strict=True))
        return scheme, truth.height, right, f"{right / truth.height:.2%}"

    print_table(("Scheme", "Chains", "Wholly right", "Share"), map(agreement, ("imgt", "kabat")))
    table = clonaire.annotate(hiv_antibodies()).filter("productive")
    numbered = clonaire.number(table["sequence_aa"].to_list())
    differs = residues(numbered, "105", "117") != table["cdr3_aa"]
    print(f"\nHIV antibodies: {table.height}. With another CDR3 than their DNA gives: {differs.sum()}.")
    print(f"Of those, with a note: {numbered['notes'].filter(differs).count()}.")


def proteins():
    def agreement(name, sequences):
        table = clonaire.annotate(sequences).filter("productive")
        called = clonaire.annotate(table["sequence_id", "sequence_aa"])
        shares = (
            (genes(called[call]).list.set_intersection(genes(table[call])).list.len() > 0).sum()
            / table.height
            for call in ("v_call", "j_call")
        )
        is_same = called["v_call"].str.extract("^([^,]*)") == table["v_call"].str.extract("^([^,]*)")
        allele = f"{is_same.sum() / table.height:.1%}, {called['v_probability'].mean():.1%}"
        return name, table.height, *(f"{share:.1%}" for share in shares), allele

    names = ("human/oas_1000", "donors/jaffe_pool", "donors/sokal_pool", "human/bulk454")
    sets = {name: reads(name).head(SAMPLE) for name in names} | {"HIV antibodies": hiv_antibodies()}
    header = ("Reads", "Productive", "Same V gene", "Same J gene", "Same V allele, mean probability")
    print_table(header, (agreement(*one) for one in sets.items()))
    seeds = clonaire.annotate(reads("human/cap256_vrc26_mabs"))["sequence_id", "sequence_aa"]

    def found(background):
        table = clonaire.annotate(pl.concat([lineage(), reads(background)]))
        return background, *count(clonaire.search(table, seeds=seeds).hits)

    print()
    print_table(("Background", "Found of 297", "Strangers"), map(found, BACKGROUNDS))


def scfv():
    def paired(path):
        given = pl.concat(open_reads(path)()).filter(pl.col("sequence").str.contains(LINKER))
        cells = clonaire.annotate(path).drop_nulls("junction").group_by("original_id").agg("locus")
        whole = cells.filter(pl.col("locus").list.contains("IGH"), pl.col("locus").list.n_unique() == 2)
        return path.name, given.height, given["sequence_id"].is_in(whole["original_id"].implode()).sum()

    files = (FAULTS / "scfv.fasta", DATA / "protein/scfv_long.fastq.gz")
    print_table(("File", "Reads with a linker", "Both chains, each with its junction"), map(paired, files))


def long_reads():
    contigs = clonaire.annotate(DATA / "tenx/human").filter("productive")
    start, end = pl.col("v_sequence_start") - 1, pl.col("j_sequence_end")
    contigs = contigs.select("sequence", region=pl.col("sequence").str.slice(start, end - start))

    def exact(name, path, regions):
        made = clonaire.prepare(path, protocol="long-reads").sequences["sequence"]
        right = sum(made.str.contains(region, literal=True).any() for region in regions)
        return name, right, made.len(), (~made.str.contains_any(regions.to_list())).sum()

    def simulated(error, seed, folder):
        chosen = contigs.sample(100, seed=seed)
        noisy = [
            read for at, one in enumerate(chosen["sequence"]) for read in noisy_reads(one, 15, error, at)
        ]
        path = Path(folder, "reads.fasta")
        path.write_bytes(fasta_text(pl.DataFrame({"sequence": noisy}).with_row_index("sequence_id")))
        return exact(f"{error:.0%} errors, draw {seed}", path, chosen["region"])

    def given(path):
        """The file names no contigs. That of a molecule is the one that its reads have most words of."""
        molecules = pl.concat(open_reads(path)()).group_by(pl.col("sequence_id").str.extract("^(.*)_"))
        words = [{one[at : at + 14] for at in range(len(one))} for one in contigs["sequence"]]
        sources = []
        for _, own in molecules:
            text = own["sequence"].str.join().item()
            text += text[::-1].translate(str.maketrans("ACGT", "TGCA"))
            seen = {text[at : at + 14] for at in range(len(text))}
            sources.append(int(np.argmax([len(one & seen) - 3 * len(one - seen) for one in words])))
        return exact(path.name, path, contigs["region"].gather(sources))

    with tempfile.TemporaryDirectory() as folder:
        draws = (simulated(error, seed, folder) for error in (0.02, 0.06) for seed in (11, 12))
        header = ("Reads", "Exact of 100", "Consensuses", "Of no contig")
        print_table(header, [given(FAULTS / "long_reads.fastq.gz"), *draws])
    real = DATA / "tcr/nanopore_10x_tcr.fastq.gz"
    tables = clonaire.annotate(real), clonaire.annotate(clonaire.prepare(real).sequences)
    shares = (table.drop_nulls("junction")["productive"] for table in tables)
    print(
        f"\n{real.name}, productive reads and consensuses:",
        *(f"{one.sum()} of {one.len()};" for one in shares),
    )


def sheets():
    """Whether anything on an order sheet differs from its read without a note."""

    def differences(name, sequences):
        table = clonaire.annotate(sequences)
        sheet = clonaire.select(table, purpose="synthesis").with_columns(table["sequence"]).drop_nulls("dna")
        own = pl.col("dna").str.strip_chars("acgtn")
        is_noted = pl.col("notes").str.contains("from the germline").fill_null(False)
        is_silent = ~pl.col("sequence").str.contains(own, literal=True) | ((own != pl.col("dna")) & ~is_noted)
        replaced = sheet["notes"].str.contains("where the read has others").sum()
        return name, sheet.height, sheet.filter(is_noted).height, replaced, sheet.filter(is_silent).height

    sets = {"HIV antibodies": hiv_antibodies(), "human/oas_1000": reads("human/oas_1000")}
    sets["tenx/human"] = pl.concat(open_reads(DATA / "tenx/human")()).select("sequence")
    header = ("Reads", "Regions", "Filled in", "Over bases of the read", "Differ without a note")
    print_table(header, (differences(*one) for one in sets.items()))


def speed(cells=100_000):
    with tempfile.TemporaryDirectory() as folder:
        made, run = Path(folder, "cells"), Path(folder, "run")
        timed(*CLONAIRE, "simulate", "-o", made, "--layout", "cells", "--reads", 2 * int(cells), "--quiet")
        found = clonaire.run(f"{made}.fasta", run).cells.height

        def cost(command, given, out):
            line = (*CLONAIRE, command, given, "-o", Path(folder, out), "--force", "--quiet")
            best = min((timed(*line) for _ in range(2)), key=lambda cost: cost.cpu)
            return (
                command,
                Path(given).name,
                found,
                f"{best.cpu:.1f}",
                f"{best.wall:.1f}",
                round(best.megabytes),
            )

        jobs = (
            ("pick", run, "picks.csv"),
            ("number", run, "numbered.tsv"),
            ("number", f"{made}.fasta", "anew.tsv"),
        )
        print_table(
            ("Command", "Input", "Cells", "CPU seconds", "Seconds", "MB"), (cost(*job) for job in jobs)
        )


if __name__ == "__main__":
    benchmarks = (numbering, proteins, scfv, long_reads, sheets, speed)
    {one.__name__.replace("_", "-"): one for one in benchmarks}[sys.argv[1]](*sys.argv[2:])
