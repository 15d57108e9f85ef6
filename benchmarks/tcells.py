"""T-cell receptors: python benchmarks/tcells.py [calls|clonotypes|speed [OLDER_SOURCE]]

OLDER_SOURCE is the `src` of another checkout, whose cost for antibodies is timed beside this one's.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl
from harness import CLONAIRE, DATA, print_table, timed

import clonaire
from clonaire.formats.tables import read_table
from clonaire.nomenclature.call_text import first_gene, genes
from clonaire.nomenclature.loci import T_CELL_LOCI

ANSWER = ("sequence_id", "v_call", "j_call", "junction", "junction_aa")
WHOLE = pl.col("junction_aa").str.contains(r"^C[A-Z]*[FW]$")


def table(name):
    return pl.read_csv(DATA / name, separator="\t" if ".tsv" in name else ",", infer_schema=False)


def percent(flags):
    return f"{100 * flags.fill_null(False).mean():.2f}"


def cell_ranger(name):
    rows = table(name).filter(pl.col("productive").str.to_lowercase() == "true")
    # It writes TRAV4-4/DV10 with a dash, and puts the gene that lent a leader before a plus.
    v_call = pl.col("v_gene").str.replace("-DV", "/DV").str.replace(r".*\+", "")
    return rows.select(
        sequence_id="contig_id", v_call=v_call, j_call="j_gene", junction="cdr3_nt", junction_aa="cdr3"
    )


def igblast(name):
    is_close = pl.col("v_identity").cast(float) >= 80
    return table(name).filter(pl.col("locus").is_in(T_CELL_LOCI), WHOLE, is_close, productive="T")


def agreement(label, ours, theirs):
    both = theirs.select(ANSWER).join(ours, "sequence_id", "left", suffix="_ours")
    same = both["junction"] == both["junction_ours"]
    # The peer stops one Phe short of the FGxG of TRDJ3, or starts at an earlier Cys of mouse TRBV1.
    is_theirs_off = both.select(
        (
            pl.col("j_call_ours").str.starts_with("TRDJ3")
            & (pl.col("junction_aa_ours") == pl.col("junction_aa") + "F")
        )
        | (pl.col("junction_aa") == "CT" + pl.col("junction_aa_ours"))
    ).to_series()
    shared = (
        genes(both[call]).list.set_intersection(genes(both[f"{call}_ours"])).list.len() > 0
        for call in ("v_call", "j_call")
    )
    return label, both.height, percent(same), percent(same | is_theirs_off), *map(percent, shared)


def peers():
    for kind in ("ab", "gd"):
        folder = f"tcr/tenx_human_{kind}"
        ours = clonaire.annotate(DATA / folder / "all_contig.fasta.gz")
        yield agreement(
            f"`{folder}`, Cell Ranger", ours, cell_ranger(f"{folder}/all_contig_annotations.csv.gz")
        )
        yield agreement(f"`{folder}`, IgBLAST", ours, igblast(f"{folder}/igblast.tsv.gz"))
    reads = table("tcr/tenx_mouse/airr_rearrangement.tsv.gz")["sequence_id", "sequence"]
    theirs = cell_ranger("tcr/tenx_mouse/filtered_contig_annotations.csv.gz")
    yield agreement("`tcr/tenx_mouse`, Cell Ranger", clonaire.annotate(reads, germlines="mouse"), theirs)
    mixcr = table("tcr/bulk_trb_SRR4084215.mixcr.tsv.gz").select(
        sequence_id="readId",
        sequence="readSequence",
        v_call="bestVHit",
        j_call="bestJHit",
        junction="nSeqCDR3",
        junction_aa="aaSeqCDR3",
    )
    ours = clonaire.annotate(mixcr["sequence_id", "sequence"])
    yield agreement("`tcr/bulk_trb`, MiXCR", ours, mixcr.filter(WHOLE))
    for species in ("human", "mouse"):
        ours = clonaire.annotate(DATA / f"species/{species}.fasta.gz", germlines=species)
        yield agreement(f"`species/{species}`, IgBLAST", ours, igblast(f"species/{species}.igblast.tsv.gz"))


def vidjil():
    rows = table("tcr/vidjil_curated.truth.tsv.gz").filter(~pl.col("designation").str.contains("BUG|TODO"))
    rows = rows.join(clonaire.annotate(DATA / "tcr/vidjil_curated.fasta.gz"), "sequence_id")
    named = {one: rows["designation"].str.extract_all(rf"TR[ABGD]{one}[\w/-]+") for one in "VJ"}
    is_complete = (named["V"].list.len() > 0) & (named["J"].list.len() > 0)
    v, j = (
        genes(rows[f"{one.lower()}_call"]).list.set_intersection(named[one]).list.len() > 0 for one in "VJ"
    )
    yield f"Vidjil's {is_complete.sum()} complete cases: V and J gene", percent((v & j).filter(is_complete))
    others = rows.filter(~is_complete)
    yield (
        f"Its {others.height} incomplete joins: named so",
        percent(others["failure"].str.contains("incomplete")),
    )
    yield "The same: given a junction", others["junction"].count()


def confusions():
    """Reads whose kind of receptor is known from their source, or from IgBLAST."""
    sources = {
        "human/oas_1000": False,
        "human/bulk454": False,
        "human/hiv_bnab_heavy": False,
        "human/hiv_bnab_light": False,
        "human/vidjil_curated": False,
        "tcr/tenx_human_ab/all_contig": True,
        "tcr/tenx_human_gd/all_contig": True,
        "tcr/vidjil_curated": True,
    }
    is_t_cell, wrong = pl.col("locus").is_in(T_CELL_LOCI), []
    for name, expected in sources.items():
        wrong.append(clonaire.annotate(DATA / f"{name}.fasta.gz").select(is_t_cell != expected).to_series())
    for species in ("human", "mouse"):
        ours = clonaire.annotate(DATA / f"species/{species}.fasta.gz", germlines=species)
        theirs = table(f"species/{species}.igblast.tsv.gz").select("sequence_id", theirs=is_t_cell)
        wrong.append(ours.join(theirs, "sequence_id").select(is_t_cell != pl.col("theirs")).to_series())
    every = pl.concat(wrong)
    yield f"Of {every.count():,} real reads with a call: taken for the other kind of receptor", every.sum()


def miscounts(labels, truth):
    """The groups beyond one for each true clonotype, and the true clonotypes that lead no group."""
    rows = pl.DataFrame({"label": labels, "truth": truth}).drop_nulls()
    leaders = rows.group_by("label").agg(pl.col("truth").mode().min())["truth"]
    return leaders.len() - leaders.n_unique(), rows["truth"].n_unique() - leaders.n_unique()


def clonotypes():
    for locus in T_CELL_LOCI:
        with tempfile.TemporaryDirectory() as folder:
            drawn = clonaire.simulate(
                Path(folder, "sim"), locus=locus, reads=20_000, error_rate=0.005, seed=11
            )
            clonaire.run(Path(folder, "sim.fasta"), Path(folder, "out"))
            rows = read_table(Path(folder, "out/rearrangements.tsv"))

        def rearrangement(frame, junction):
            keys = frame.select(junction, first_gene(frame["v_call"]), first_gene(frame["j_call"]))
            return keys.to_struct().rank("dense").set(frame[junction].is_null(), None)

        truth = rearrangement(drawn.truth, "naive_junction")
        before = miscounts(rearrangement(rows, "junction"), truth)[0]
        after, lost = miscounts(rows["clone_id"], truth)
        count = truth.n_unique()
        yield (
            locus,
            f"{count:,}",
            f"{before:,}",
            after,
            f"{before / max(after, 1):.0f}",
            f"{100 * lost / count:.2f}",
        )


def speed(older):
    with tempfile.TemporaryDirectory() as folder:

        def cost(locus, reads, source=None):
            prefix = Path(folder, f"{locus}{reads}")
            clonaire.simulate(prefix, locus=locus, reads=reads, force=True)
            command = ["annotate", f"{prefix}.fasta", "-o", f"{prefix}.tsv", "--threads", 1, "--force"]
            return min(
                timed(*CLONAIRE, *command, env=source and {"PYTHONPATH": source}).cpu for _ in range(3)
            )

        for locus, source in [
            *((name, None) for name in ("IGH", *T_CELL_LOCI)),
            *(("IGH", one) for one in older),
        ]:
            start, some, more = (cost(locus, reads, source) for reads in (10, 30_000, 130_000))
            yield f"{locus}{', older' if source else ''}", f"{start:.2f}", f"{100_000 / (more - some):,.0f}"


def main(part="calls", *older):
    if part == "calls":
        print_table(
            ["Reads and peer", "Rows", "Junction", "Or the peer's is off", "V gene", "J gene"], peers()
        )
        print_table(["Case", "Result"], [*vidjil(), *confusions()])
    elif part == "clonotypes":
        print_table(["Locus", "True", "False before", "False after", "Times fewer", "Lost, %"], clonotypes())
    else:
        print_table(["Locus", "Start-up, CPU seconds", "Reads a CPU second"], speed(older))


if __name__ == "__main__":
    main(*sys.argv[1:])
