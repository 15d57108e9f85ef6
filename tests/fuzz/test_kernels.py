"""Odd reads and references through every command. An index out of bounds raises IndexError here."""

import numpy as np
import polars as pl
import pytest
from preparation.raw import write_fastq
from reads import HEAVY, HUMAN, KAPPA, reverse_complement

import clonaire
from clonaire.annotation.layout import MAX_READ_LENGTH
from clonaire.formats.fastx import Records, parse_records, spelling
from clonaire.kernels.packed import Packed

# On either side of the widths of words, bands and frames.
SIZES = (0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 65, 127, 128, 240, 256, 257, 320, 384, 640, 641)


def noise(rng, size):
    return "".join(rng.choices(rng.choice(["ACGT", "ACGT", "ACGTN", "N", "A", "AT", "ACGTRYX"]), k=size))


def mangled(rng, read):
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        at, size = rng.randrange(len(read) + 1), rng.choice(SIZES)
        read = rng.choice(
            [
                read[:at],
                read[at:],
                read[:at] + read[at + size :],
                read[:at] + noise(rng, size) + read[at:],
                read[:at] + noise(rng, size) + read[at + size :],
                read[: at + size] + read[at:],
                "".join(base if rng.random() > size / 1500 else rng.choice("ACGT") for base in read),
                reverse_complement(read),
            ]
        )
    return read


def odd_reads(rng, count, reference=HUMAN):
    """Families of them, so that lineages and trees have work to do."""
    reads = ["", "A", "N" * 400, HEAVY, KAPPA, HEAVY + KAPPA, "C" * MAX_READ_LENGTH + HEAVY]
    reads += [HEAVY.rjust(MAX_READ_LENGTH, "C"), HEAVY.ljust(MAX_READ_LENGTH, "C")]
    while len(reads) < count:
        v = rng.choice(reference.v)
        d, j, c = (rng.choice(reference.alleles(segment, v.locus) or [None]) for segment in "DJC")
        parts = (v, noise(rng, rng.choice(SIZES[:14])), d, noise(rng, rng.choice(SIZES[:6])), j, c)
        founder = "".join(getattr(part, "sequence", part) or "" for part in parts)
        reads += [mangled(rng, founder) for _ in range(rng.choice([1, 3, 20]))]
    return pl.DataFrame({"sequence": reads})


def test_bounds_are_checked():
    too_small = Records(*(Packed(np.empty(99, np.uint8)[:1], np.zeros(2, np.int64)) for _ in Records._fields))
    with pytest.raises(IndexError):
        parse_records(
            np.frombuffer(bytearray(b">abc\nACGT\n"), np.uint8), True, spelling(keep_gaps=False), too_small
        )


@pytest.mark.parametrize("model", ["default", "igscueal"])
def test_annotate_and_explain(rng, scale, model):
    reads = odd_reads(rng, 2000 * scale)
    table = clonaire.annotate(reads, model=model)
    assert table.height == reads.height
    assert table["failure"].n_unique() == 7
    for row in rng.sample(range(40), 5):
        explained = clonaire.explain(reads.head(40), str(row + 1), model=model)
        assert explained.row["failure"] == table["failure"][row]


@pytest.mark.parametrize("method", ["likelihood", "mobille", "threshold", "shared-calls"])
def test_lineages(rng, scale, method):
    table = clonaire.annotate(odd_reads(rng, 600 * scale))
    cells = table.with_columns(cell_id=pl.Series(rng.choices(range(table.height), k=table.height)).cast(str))
    bare = table.with_columns(sequence=None, sequence_alignment=None)
    for rows in (table, cells, bare):
        assert clonaire.lineages(rows, method=method)["clone_id"].is_duplicated().any()


def test_trees_and_search(rng, scale):
    table = clonaire.lineages(clonaire.annotate(odd_reads(rng, 300 * scale)))
    strangers = table.with_columns(clone_id=pl.Series(rng.choices(range(30 * scale), k=table.height)))
    for rows in (table, strangers):
        assert clonaire.trees(rows, largest=10 * scale).nodes.height
    seeds = table.drop_nulls("junction").select("sequence_id", "sequence").head(20)
    for convergent in (False, True):
        assert clonaire.search(table, seeds=seeds, convergent=convergent).hits.height


@pytest.mark.parametrize("umi", [None, "N" * 8])
def test_prepare(tmp_path, rng, scale, umi):
    pairs, primer = [], "ACGTTGCAAGGCTTAACCGT"
    for molecule in odd_reads(rng, 150 * scale)["sequence"]:
        fragment, length = noise(rng, 8) * bool(umi) + primer + molecule, rng.choice([*SIZES, 300, 40_000])
        for _ in range(rng.choice([1, 2, 6])):
            mates = (mangled(rng, mate[:length]) for mate in (fragment, reverse_complement(fragment)))
            pairs.append([(mate, "".join(rng.choices("!#5IIIIII~", k=len(mate)))) for mate in mates])
    files = [write_fastq(tmp_path / f"{n}.fastq", side) for n, side in enumerate(zip(*pairs, strict=True))]
    (tmp_path / "primers.fa").write_text(f">p\n{primer}\n")
    for given in (files, files[:1]):
        for primers in (None, tmp_path / "primers.fa"):
            assert clonaire.prepare(*given, umi=umi, primers=primers).fates["reads"].sum() == len(pairs)


def test_odd_references(tmp_path, rng, scale):
    for _ in range(3 * scale):
        files = {segment: tmp_path / f"{segment}.fasta" for segment in "vdjc"}
        for segment, path in files.items():
            known = HUMAN.alleles(segment.upper())
            odd = [
                mangled(rng, allele.sequence) + noise(rng, rng.choice(SIZES[:9]))
                for allele in rng.sample(known, 20)
            ]
            path.write_text(
                "".join(f">{segment}{n}\n{one}\n" for n, one in enumerate([known[0].sequence, *odd]))
            )
        reference = clonaire.build_germlines(**files)
        simulated = clonaire.simulate(reads=100, germlines=reference, indel_rate=0.5, mutation_rate=0.2).reads
        reads = pl.concat([odd_reads(rng, 200, reference), simulated.select("sequence")])
        for model in ("default", "igscueal"):
            table = clonaire.annotate(reads, germlines=reference, model=model)
        assert clonaire.lineages(table, germlines=reference)["clone_id"].count()
