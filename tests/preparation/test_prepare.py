"""Simulated and real runs, files and mistakes, as a user meets them."""

import gzip

import polars as pl
import pytest
from preparation.raw import bases, mates, write_fastq

from clonaire.annotation.doubts import sure_sequences
from clonaire.api.annotate import annotate
from clonaire.api.prepare import make_recipe, prepare, prepare_sample
from clonaire.api.simulate import simulate
from clonaire.cli.prepare import prepare as command
from clonaire.errors import InputError, UsageError
from clonaire.formats import mates as pairs_module
from clonaire.formats.mates import fastq_text
from clonaire.formats.reads import open_reads, read_fasta
from clonaire.germlines.store import load_reference
from clonaire.runtime.executors import Workers

INSERT = bases(220, 1)


def simulated(folder, layout, molecules):
    result = simulate(folder / "s", layout=layout, reads=molecules, seed=3)
    files = {"r1": "s_R1.fastq.gz", "r2": "s_R2.fastq.gz", "primers": "s.primers.fasta"}
    return result, {option: folder / name for option, name in files.items()}


@pytest.fixture
def files(tmp_path):
    sides = zip(*[mates(umi + INSERT) for umi in ("A" * 12, "A" * 12, "C" * 12)], strict=True)
    return [write_fastq(tmp_path / f"R{n}.fastq", side) for n, side in enumerate(sides, start=1)]


def test_simulated_molecules_come_out_right_and_keep_their_class(tmp_path):
    result, options = simulated(tmp_path, "umi-pairs", 1000)
    found, fates = prepare(protocol="multiplex-umi", **options)
    assert fates.filter(fate="merged")["reads"].item() >= 4990
    assert found["umi_count"].sum() == pytest.approx(1000, rel=0.005)
    truth = result.truth.unique("molecule_id").select(
        "c_call", insert=pl.col("molecule").str.slice(20).str.head(-20)
    )
    calls = annotate(found).select(called="c_call", insert=pl.col("sequence").str.head(-20))
    both = truth.join(calls.unique("insert"), on="insert")
    assert both.height >= 995
    assert (both["called"].str.head(4) == both["c_call"].str.head(4)).fill_null(False).mean() > 0.99


def test_race_molecules_keep_their_length_whether_or_not_the_mates_overlap(tmp_path):
    result, options = simulated(tmp_path, "race-umi", 500)
    found, fates = prepare(protocol="race-umi", **options)
    assert min(fates["reads"][:2]) > 250
    assert found["umi_count"].sum() == 500
    amplicons = "TCTTGGG" + result.truth.unique("molecule_id")["amplicon"]
    right = [amplicons.str.contains(f"^{s.replace('N', '.')}$").any() for s in found["sequence"]]
    assert found.filter(right)["umi_count"].sum() >= 490


@pytest.mark.parametrize(("layout", "protocol"), [("pairs", "multiplex"), ("race-umi", "takara-umi")])
def test_order_batches_files_and_threads_do_not_matter(tmp_path, monkeypatch, layout, protocol):
    result = simulate(layout=layout, reads=300, error_rate=0.03)

    def prepared(parts, threads):
        paths = [[tmp_path / f"{n}_{mate}.fastq" for n in range(len(parts))] for mate in ("r1", "r2")]
        for mate, side in zip(("r1", "r2"), paths, strict=True):
            for path, part in zip(side, parts, strict=True):
                path.write_bytes(fastq_text(part, mate))
        return [frame.rows() for frame in prepare(*paths, protocol=protocol, threads=threads)]

    expected = prepared([result.reads], 1)
    monkeypatch.setattr(pairs_module, "_BATCH_SIZE", 37)
    shuffled = result.reads.sample(fraction=1, shuffle=True, seed=1)
    assert prepared([shuffled[:100], shuffled[100:]], 3) == expected


def test_most_real_pairs_merge(data):
    _, fates = prepare(data / "human/miseq_R1.fastq.gz", data / "human/miseq_R2.fastq.gz")
    assert fates["reads"].sum() == 1000
    assert fates.filter(fate="merged")["reads"].item() > 850


@pytest.mark.parametrize("name", ["a.fasta", "a.tsv"])
def test_doubtful_bases_stay_doubtful_unless_a_copy_is_sure(tmp_path, name):
    other, poor = bases(len(INSERT), 99), "I" * 5 + "+" + "I" * (len(INSERT) - 6)
    reads = write_fastq(tmp_path / "r.fastq", [(INSERT, poor), INSERT, (other, poor)])
    assert prepare(reads, out=tmp_path / name).sequences["quality"].to_list() == [None, poor]
    again = pl.concat(open_reads(tmp_path / name)())
    assert again["sequence"].to_list() == [INSERT, other]
    assert sure_sequences(again).to_list() == [INSERT, other[:5] + "N" + other[6:]]


def test_headers_carry_the_counts(tmp_path, files, capsys):
    command(*files, out=tmp_path / "a.fasta.gz", umi="N" * 12)
    assert "3  100.0%  merged" in capsys.readouterr().err
    expected = f">seq1|DUPCOUNT=2|CONSCOUNT=3|UMICOUNT=2\n{INSERT}\n"
    assert gzip.decompress((tmp_path / "a.fasta.gz").read_bytes()).decode() == expected
    sequences, _ = prepare(*files, tmp_path / "b.fasta")
    assert read_fasta(tmp_path / "b.fasta")[0] == ("seq1|DUPCOUNT=2|CONSCOUNT=2", "A" * 12 + INSERT)
    assert sequences["umi_count"].null_count() == 2
    prepare(*files, tmp_path / "c.parquet")
    assert pl.read_parquet(tmp_path / "c.parquet").equals(sequences)
    with pytest.raises(UsageError, match="exists"):
        prepare(*files, tmp_path / "b.fasta")


@pytest.mark.parametrize(("umi", "copies"), [(None, 8), ("N{12}", 1)])
def test_reads_that_were_collapsed_before_keep_their_number(tmp_path, umi, copies):
    (tmp_path / "a.fasta").write_text(f">a|DUPCOUNT=7\n{INSERT}\n>b\n{INSERT}\n>c;size=2\nACG\n")
    sequences, fates = prepare(tmp_path / "a.fasta", umi=umi)
    assert (sequences.row(0)[2:4], fates["reads"].sum()) == ((copies, 8), 10)


@pytest.mark.parametrize("protocol", ["race", "race-umi"])
def test_an_empty_sample_is_an_error_only_when_it_is_alone(tmp_path, protocol):
    r1, r2 = tmp_path / "R1.fastq", tmp_path / "R2.fastq.gz"
    r1.write_bytes(b"")
    r2.write_bytes(gzip.compress(b""))
    recipe = make_recipe(load_reference("human"), protocol=protocol)
    (sequences, fates), _ = prepare_sample([(r1, r2)], recipe, Workers(1), name="blank")
    assert (sequences.shape, fates["reads"].sum()) == ((0, 6), 0)
    with pytest.raises(InputError, match="holds no sequences"):
        prepare(r1, r2, protocol=protocol)


@pytest.mark.parametrize(
    "names", [("a{}/1", "a{}/2"), ("SRR1.{}.1", "SRR1.{}.2"), ("a{} 1:N", "a{} 2:N"), ("a{}|P=x", "a{}|P=y")]
)
def test_mates_may_be_named_in_the_usual_ways(tmp_path, names):
    paths = [write_fastq(tmp_path / f"{n}.fq", [mates(INSERT)[n]] * 4, names[n]) for n in range(2)]
    assert prepare(*paths).sequences["duplicate_count"].to_list() == [4]


@pytest.mark.parametrize(
    ("count", "name", "message"),
    [
        (3, "other{}", "read 1: 'read0' and 'other0' are not mates"),
        (2, "read{}", "R2.fastq ends after 2 reads"),
    ],
)
def test_files_that_are_out_of_step_are_refused(files, count, name, message):
    with pytest.raises(InputError, match=message):
        prepare(files[0], write_fastq(files[1], [INSERT] * count, name))


@pytest.mark.parametrize(
    ("primer", "message"), [("TACGGG", "fewer than 12"), ("ACGT" * 5 + "Z", "'Z' is no")]
)
def test_a_bad_primer_is_named(tmp_path, files, primer, message):
    (tmp_path / "p.fasta").write_text(f">first\n{primer}\n")
    with pytest.raises(InputError, match=f"p.fasta, primer 'first'.*{message}"):
        prepare(*files, primers=tmp_path / "p.fasta")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"umi": "12"}, "not a pattern"),
        ({"umi": "NNNN,NNNN"}, "not a pattern"),
        ({"umi": "N{40}"}, "40 Ns"),
        ({"umi": "*NNNNNN"}, "no linker"),
        ({"protocol": "pcr"}, "no protocol"),
        ({"min_reads": 2}, "--umi"),
        ({"primer_length": -1}, "from 0"),
        ({"out": "x.fastq"}, "names no format"),
        ({"protocol": "race-umi", "r2": None}, "has no R2"),
        ({"r2": ["a", "b"]}, "1 R1 and 2 R2"),
        ({"r1": __file__, "r2": __file__, "umi": "none"}, "given twice"),
        ({"primer_length": "a"}, "Give a number"),
    ],
)
def test_wrong_calls_are_refused(files, options, message):
    with pytest.raises(UsageError, match=message):
        prepare(**{"r1": files[0], "r2": files[1]} | options)
