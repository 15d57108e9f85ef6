"""The memory of `run` on the same reads in other forms: python benchmarks/inputs.py table|cells [COUNT]

`table` is an annotated table of 500,000 rows, and `cells` is a Cell Ranger folder of 200,000 cells.
"""

import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import polars as pl
from harness import CLONAIRE, print_table, timed

import clonaire
from clonaire.formats.reads import fasta_text, open_reads

BARCODE = 16


def table(rows=500_000):
    clonaire.simulate("sim", reads=rows)
    clonaire.annotate_file("sim.fasta", "sim.tsv")
    return "sim.fasta", "sim.tsv"


def cells(count=200_000):
    truth = clonaire.simulate("sim", layout="cells", reads=2 * count).truth
    reads = pl.concat(open_reads(next(Path().glob("sim*.fasta")))()).select("sequence_id", "sequence")
    digits = (pl.col("cell_id").rank("dense") // 4**place % 4 for place in range(BARCODE))
    barcode = pl.concat_str(digit.replace_strict(dict(enumerate("ACGT"))) for digit in digits) + "-1"
    contigs = reads.join(
        truth.select("sequence_id", "cell_id", "v_call", "j_call", "junction"), "sequence_id"
    )
    contigs = contigs.with_columns(barcode=barcode).with_columns(
        sequence_id=pl.format("{}_contig_{}", "barcode", pl.int_range(1, pl.len() + 1).over("barcode"))
    )
    Path("outs").mkdir()
    Path("outs/filtered_contig.fasta").write_bytes(fasta_text(contigs))
    Path("plain.fasta").write_bytes(
        fasta_text(contigs.with_columns(sequence_id=pl.row_index().cast(pl.String)))
    )
    annotations = contigs.select(
        "barcode",
        contig_id="sequence_id",
        v_gene="v_call",
        j_gene="j_call",
        cdr3_nt="junction",
        reads=900,
        umis=9,
    )
    # The bases of the regions take as much room as Cell Ranger's do.
    annotations.with_columns(fwr1_nt=contigs["sequence"]).write_csv("outs/filtered_contig_annotations.csv")
    return "plain.fasta", "outs"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # Linux would count this script's own peak in that of each command.
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            inputs = apart.submit(
                {"table": table, "cells": cells}[sys.argv[1]], *map(int, sys.argv[2:])
            ).result()
        costs = [timed(*CLONAIRE, "run", given, "-o", "out", "--force", "--quiet") for given in inputs]
        rows = [
            (given, *(f"{figure:,.1f}" for figure in cost)) for given, cost in zip(inputs, costs, strict=True)
        ]
        print_table(["Input", "CPU s", "Wall s", "Peak MB"], rows)
