"""Raw reads made by hand."""

import random

import polars as pl

from clonaire.api.prepare import prepare
from clonaire.preparation.base_calls import to_calls


def bases(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def other_strand(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def changed(sequence, *places):
    return "".join("CGTA"["ACGT".index(base)] if at in places else base for at, base in enumerate(sequence))


def mates(fragment, length=150):
    return fragment[:length], other_strand(fragment)[:length]


def calls(sequence, qualities):
    text = "".join(chr(33 + quality) for quality in qualities)
    return to_calls(pl.Series([sequence]), pl.Series([text])).data


def write_fastq(path, reads, name="read{}"):
    """A read is its bases, or its bases and their qualities."""
    records = ((read, "I" * len(read)) if isinstance(read, str) else read for read in reads)
    path.write_text("".join(f"@{name.format(n)}\n{s}\n+\n{q}\n" for n, (s, q) in enumerate(records)))
    return path


def run(folder, pairs, primers=(), **options):
    """(sequence, duplicate_count, consensus_count) for each result, and the fates that occurred."""
    files = [write_fastq(folder / f"{n}.fastq", side) for n, side in enumerate(zip(*pairs, strict=True))]
    if primers:
        options["primers"] = folder / "primers.fasta"
        options["primers"].write_text("".join(f">p{n}\n{primer}\n" for n, primer in enumerate(primers)))
    sequences, fates = prepare(*files, **options)
    assert fates["reads"].sum() == len(pairs)
    assert sequences["consensus_count"].sum() == fates["reads"][:4].sum()
    rows = sequences.select("sequence", "duplicate_count", "consensus_count").rows()
    return rows, {fate: reads for fate, reads in fates.rows() if reads}
