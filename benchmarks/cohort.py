"""A cohort's tables: `python benchmarks/cohort.py PART`.

The parts are null, power, selection, pgen, public, haplotypes and cost.
`selection` needs R with SHazaM, and `pgen` needs `pip install olga`.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from harness import CLONAIRE, DATA, print_table, timed
from scipy import stats

import clonaire
from clonaire.formats.tables import read_table, write_table
from clonaire.germlines.store import load_reference
from clonaire.model.store import load_model
from clonaire.nomenclature.loci import ANTIBODY_HEAVY
from clonaire.repertoire.groups import compare_groups
from clonaire.repertoire.public import Recombining
from clonaire.repertoire.summary import TABLES

HUMAN = load_reference("human")
SHAZAM = """
suppressMessages(library(shazam))
names <- commandArgs(TRUE)
whole <- !grepl("N", names(HH_S5F@mutability))
write.table(data.frame(Fivemer = names(HH_S5F@mutability)[whole],
    Mutability = as.numeric(HH_S5F@mutability)[whole], t(HH_S5F@substitution[1:4, whole])),
    names[2], sep = "\\t", quote = FALSE, row.names = FALSE)
db <- read.delim(names[1], colClasses = c(clone_id = "character"))
clones <- collapseClones(db, regionDefinition = IMGT_V, method = "thresholdedFreq", minimumFrequency = 0.6)
each <- calcBaseline(clones, testStatistic = "focused", regionDefinition = IMGT_V)
found <- summarizeBaseline(groupBaseline(each, "sample_id"))
"""


def labelled(result, groups):
    samples = result.totals.select("subject_id", "sample_id").unique().sort("subject_id")
    tables = {name: getattr(result, name) for name in TABLES}
    labels = samples.with_columns(group=pl.Series(groups)).sort("group")
    return compare_groups(tables, labels, "arm", [])["groups"]


def unequal_subjects():
    """Sixteen subjects of 300 to 3,000 reads, each with its own genotype and usage, and a large clone."""
    rng, tables = np.random.default_rng(1), []
    for subject, reads in enumerate(np.geomspace(300, 3000, 16).astype(int).tolist()):
        drawn = clonaire.simulate(
            protocol="study", locus="IGH", subjects=1, timepoints=1, reads=reads, seed=subject
        )
        table = clonaire.annotate(drawn.reads, threads=1).with_columns(drawn.truth["clone_id"])
        copies = np.ones(reads, np.int64)
        copies[rng.integers(reads)] = reads * rng.uniform(0, 0.5) + 1
        tables.append(table.with_columns(subject_id=pl.lit(f"S{subject}"), duplicate_count=copies))
    return clonaire.stats(pl.concat(tables, how="diagonal"))


def null(labellings=200):
    rng, result, rows = np.random.default_rng(1), unequal_subjects(), []
    for size in (8, 4):
        found = [
            labelled(result, rng.permutation(["a"] * size + ["b"] * (16 - size))) for _ in range(labellings)
        ]
        hits = np.mean([one["q_value"].min() < 0.05 for one in found])
        rows.append((f"{size} and {16 - size}", found[0]["p_value"].count(), f"{hits:.1%}"))
    print_table(["Subjects", "Tests", "Labellings with any q under 0.05"], rows)


def power(trials=200, lineages=2000):
    """Every gene's usage varies between subjects. The other measures are there too, and do not differ."""
    rng = np.random.default_rng(2)
    usual = pl.read_csv(Path(clonaire.__file__).parent / "repertoire" / "usual_shares.tsv", separator="\t")
    v, d = (usual.filter(segment=one, gene=pl.col("gene"))["gene", "share"].to_dict() for one in "VD")
    j = {"gene": pl.Series([f"IGHJ{n}" for n in range(1, 7)]), "share": np.array([2, 3, 12, 48, 13, 22.0])}
    c = {"gene": pl.Series(["IGHM", "IGHD", "IGHG1", "IGHA1"]), "share": np.array([50, 5, 25, 20.0])}
    gene = v["gene"].index_of("IGHV3-7")

    def subject(number, spread):
        columns = {}
        for name, genes in {"v": v, "d": d, "j": j, "c": c}.items():
            shares = np.array(genes["share"]) / np.sum(np.array(genes["share"]))
            if name == "v":
                share = 0.1 if number % 2 else 0.05
                shares *= (1 - share) / (1 - shares[gene])
                shares[gene] = share
            shares *= spread(shares.size)
            columns[f"{name}_call"] = genes["gene"].gather(
                rng.choice(shares.size, lineages, p=shares / shares.sum())
            )
        return pl.DataFrame(columns).with_columns(
            subject_id=pl.lit(f"S{number:04}"), clone_id=pl.int_range(pl.len())
        )

    spreads = {
        "gamma": lambda size: rng.gamma(1 / 0.3**2, 0.3**2, size),
        "normal": lambda size: rng.normal(1, 0.3, size).clip(0.05),
    }
    rows = []
    for name, spread in spreads.items():
        # Each trial draws its sixteen subjects from a large pool.
        pool = clonaire.stats(pl.concat(subject(number, spread) for number in range(400)), depth=10**6)
        tables, found = {table: getattr(pool, table) for table in TABLES}, []
        for _ in range(trials):
            picked = [
                (f"S{2 * n + side:04}", "all", "ab"[side])
                for side in (0, 1)
                for n in rng.choice(200, 8, False)
            ]
            labels = pl.DataFrame(picked, ["subject_id", "sample_id", "group"], orient="row")
            found.append(compare_groups(tables, labels, "arm", [])["groups"])
        own = pl.concat(found).filter(name="IGHV3-7")
        rows.append((name, found[0]["p_value"].count(), f"{(own['q_value'] < 0.05).mean():.1%}"))
    print_table(["Usage varies as", "Tests", "Found"], rows)


def selection():
    theirs = read_table(DATA / "cohort" / "baseline_groups.tsv.gz")["baseline_sigma"].cast(float)
    with tempfile.TemporaryDirectory() as scratch:
        table, s5f = Path(scratch, "switched.tsv"), Path(scratch, "s5f.tsv")
        rows = read_table(DATA / "human" / "alakazam_exampledb.tsv.gz")
        write_table(rows.filter(pl.col("c_call").is_in(["IGHA", "IGHG"])), table)
        Path(scratch, "peer.R").write_text(SHAZAM)
        peer = timed("Rscript", Path(scratch, "peer.R"), table, s5f)
        command = (
            *CLONAIRE,
            "stats",
            table,
            "--model",
            s5f,
            "--threads",
            1,
            "--force",
            "--quiet",
            "-o",
            Path(scratch, "out"),
        )
        ours = min(timed(*command).cpu for _ in range(2))
        found = clonaire.stats(table, model=s5f).selection.sort(
            "sample_id", "region", descending=[True, False]
        )
        start = time.process_time()
        clonaire.stats(table, model=s5f, threads=1)
        call = time.process_time() - start
        clonaire.run(DATA / "simulated" / "lineages_normal.fasta.gz", Path(scratch, "run"))
        neutral = read_table(Path(scratch, "run", "stats", "selection.tsv"))
    both = found.select("sample_id", "region", pl.col("sigma").round(3), theirs.round(3))
    print_table(["Sample", "Region", "Ours", "SHazaM"], both.rows())
    print(f"CPU s: SHazaM {peer.cpu:.1f}; all of `stats` {ours:.2f} as a command, {call:.2f} as a function")
    print_table(["Without selection", "Sigma"], neutral["region", "sigma"].rows())


def pgen(count=5000, compared=200):
    import olga.generation_probability
    import olga.load_model

    rows = read_table(DATA / "donors" / "jaffe" / "1279067.tsv.gz").head(3 * count)
    rows = clonaire.annotate(rows.select("sequence_id", "sequence")).filter(locus=ANTIBODY_HEAVY)
    rows = (
        rows.filter(pl.col("junction_aa").str.contains("^C[A-Z]+W$"))
        .unique("junction_aa")
        .sort("sequence_id")
    )
    recombining = Recombining.of(HUMAN, load_model())
    recombining.chances(rows.head(1), "junction_aa")
    start = time.process_time()
    ours = recombining.chances(rows, "junction_aa")
    rate = rows.height / (time.process_time() - start)
    folder = Path(olga.__file__).parent / "default_models" / "human_B_heavy"
    genes, model = olga.load_model.GenomicDataVDJ(), olga.load_model.GenerativeModelVDJ()
    anchors = (folder / f"{one}_gene_CDR3_anchors.csv" for one in "VJ")
    genes.load_igor_genomic_data(*map(str, (folder / "model_params.txt", *anchors)))
    model.load_and_process_igor_model(str(folder / "model_marginals.txt"))
    peer = olga.generation_probability.GenerationProbabilityVDJ(model, genes)
    theirs = [peer.compute_aa_CDR3_pgen(junction) for junction in rows["junction_aa"][:compared]]
    print(
        f"Rank correlation {stats.spearmanr(ours[:compared], theirs)[0]:.3f}; ours {rate:,.0f} a CPU second"
    )


def public():
    """Unrelated simulated subjects should have no surprising cluster. Real ones converge."""
    truth = clonaire.simulate(protocol="study", locus="IGH", subjects=20, timepoints=1, reads=100_000).truth
    cohorts = {"20 simulated subjects": clonaire.stats(truth.rename({"subject": "subject_id"})).public}
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("jaffe", "sokal"):
            clonaire.run(DATA / "donors" / name / "samples.tsv", Path(scratch, name))
            cohorts[name] = clonaire.stats(Path(scratch, name)).public
    surprises = {name: table.unique("cluster_id")["surprise"] for name, table in cohorts.items()}
    rows = [(name, one.len(), (one > 0).sum(), (one > 2).sum()) for name, one in surprises.items()]
    print_table(["Cohort", "Clusters", "Surprise over 0", "Over 2"], rows)


def rabhit_calls():
    """RAbHIT's calls for the genes whose alleles all have a log Bayes factor of 3 or more."""
    for row in read_table(DATA / "cohort" / "haplotype_rabhit.tsv.gz").iter_rows(named=True):
        factors = [float(row[f"k{n}"]) for n in range(1, 5) if row[f"k{n}"] not in (None, "NA")]
        if factors and min(factors) >= 3:
            for anchor in ("02", "03"):
                names = row[f"IGHJ6_{anchor}"].replace("Del", "deleted").split(",")
                yield (row["subject"], row["gene"], f"IGHJ6*{anchor}"), set(names)


def our_calls(table):
    calls = {}
    for *key, allele in table["subject_id", "gene", "anchor", "allele"].rows():
        names = [name.rpartition("*")[2] for name in allele.split(",")]
        calls.setdefault(tuple(key), set()).add("_".join(names))
    return calls


def chromosomes(rng, subject, reads):
    """The simulator's reads from each of two chromosomes, which lack a tenth of their V and D genes."""
    genes = {}
    for allele in HUMAN.v + HUMAN.d + HUMAN.j:
        if allele.locus == ANTIBODY_HEAVY and not allele.rare and not allele.is_pseudogene:
            genes.setdefault(allele.gene, []).append(allele)
    on_neither = {gene for gene in genes if rng.random() < 0.03}
    truth, parts = {}, []
    for anchor in ("IGHJ6*02", "IGHJ6*03"):
        picked = {gene: alleles[rng.integers(min(len(alleles), 2))] for gene, alleles in genes.items()}
        picked |= {gene: alleles[0] for gene, alleles in genes.items() if alleles[0].segment == "J"}
        picked["IGHJ6"] = HUMAN.by_name[anchor]
        kept = [
            a
            for a in picked.values()
            if a.segment == "J" or (a.gene not in on_neither and rng.random() > 0.07)
        ]
        own = replace(HUMAN, **{one.lower(): tuple(a for a in kept if a.segment == one) for one in "VDJ"})
        parts.append(clonaire.simulate(germlines=own, reads=reads // 2, seed=int(rng.integers(2**31))))
        for gene, allele in picked.items():
            truth[subject, gene, anchor] = {allele.name.partition("*")[2] if allele in kept else "deleted"}
    reads = pl.concat(part.reads for part in parts).select(
        sequence_id=pl.int_range(pl.len()), sequence="sequence"
    )
    clones = pl.concat(part.truth["clone_id"] + str(side) for side, part in enumerate(parts))
    table = clonaire.annotate(reads.cast(pl.String), threads=1)
    return table.with_columns(clones, subject_id=pl.lit(subject)), truth


def agreement(name, ours, truth):
    both = [key for key in truth if key in ours]
    deleted = [key for key in truth if truth[key] == {"deleted"}]
    claimed = [key for key in both if "deleted" in ours[key]]
    right = sum(ours[key] == truth[key] for key in both)
    if "-v" in sys.argv:
        print(
            *((key, ours.get(key), truth[key]) for key in truth if ours.get(key, truth[key]) != truth[key]),
            sep="\n",
        )
    found = len(set(deleted) & set(claimed))
    return (
        name,
        len(truth),
        len(both),
        f"{right / len(both):.1%}",
        f"{found} of {len(deleted)}",
        len(claimed) - found,
    )


def haplotypes(subjects=4, reads=20_000):
    real = our_calls(clonaire.stats(DATA / "cohort" / "haplotype_calls.tsv.gz").haplotype)
    rows = [agreement("RAbHIT's sure calls", real, dict(rabhit_calls()))]
    rng = np.random.default_rng(3)
    tables, truths = zip(*(chromosomes(rng, f"S{number}", reads) for number in range(subjects)), strict=True)
    truth = {key: call for one in truths for key, call in one.items() if not key[1].startswith("IGHJ")}
    rows.append(
        agreement("Simulated", our_calls(clonaire.stats(pl.concat(tables, how="diagonal")).haplotype), truth)
    )
    print_table(
        ["Against", "Genes on a chromosome", "Called", "Right", "Deletions found", "False deletions"], rows
    )


def cost(subjects=100, reads=20_000):
    """The whole run, and then `stats` on its folder. That makes every table, so it is an upper bound."""
    with tempfile.TemporaryDirectory() as scratch:
        prefix, out = Path(scratch, "sim"), Path(scratch, "out")
        options = ("--protocol", "study", "--locus", "IGH", "--timepoints", 1, "--subjects", subjects)
        timed(*CLONAIRE, "simulate", *options, "--reads", subjects * reads, "-o", prefix)
        sheet = read_table(f"{prefix}.samples.tsv").with_columns(arm=pl.int_range(pl.len()) % 2)
        write_table(sheet, Path(scratch, "sheet.tsv"))
        run = timed(*CLONAIRE, "run", Path(scratch, "sheet.tsv"), "--by", "arm", "-o", out)
        again = timed(*CLONAIRE, "stats", out, "--by", "arm", "-o", Path(scratch, "stats"))
    rows = [(name, *(f"{figure:,.1f}" for figure in one)) for name, one in (("run", run), ("stats", again))]
    print_table(["Command", "CPU s", "Wall s", "Peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (null, power, selection, pgen, public, haplotypes, cost)}
    parts[sys.argv[1]](*(int(word) for word in sys.argv[2:] if word != "-v"))
