import math
import random

import polars as pl
import pytest
from cyclopts import App

from clonaire import InputError
from clonaire.annotation.explanation.alignment import cdr3_codon
from clonaire.annotation.explanation.text import as_text
from clonaire.api.annotate import annotate
from clonaire.api.explain import explain
from clonaire.cli.explain import explain as command
from clonaire.germlines.store import load_reference

ALLELES = load_reference("human").by_name
V, D, J = (ALLELES[name].sequence for name in ("IGHV1-2*02", "IGHD3-22*01", "IGHJ4*02"))
PLAIN = V + "CCT" + D[3:-3] + "AGGC" + J[4:]
ODD = "[red]:x:\x1b[2J\u202e"


def reverse(bases):
    return bases[::-1].translate(str.maketrans("ACGT", "TGCA"))


def mutated(bases, seed):
    dice = random.Random(seed)
    return "".join(dice.choice("ACGT") if dice.random() < 0.15 else base for base in bases)


(SITE,) = [at for at, base in enumerate(ALLELES["IGHV1-2*04"].sequence) if base != V[at]]
KINDS = {
    "plain": PLAIN,
    "blank": PLAIN[:SITE] + "N" + PLAIN[SITE + 1 :],
    "indels": reverse(PLAIN[:60] + "TTTTTT" + PLAIN[60:180] + PLAIN[183:]),
    "inverted": V + "CCT" + reverse(D) + "AGGC" + J[4:],
    "light": ALLELES["IGKV3-20*01"].sequence[:-3] + ALLELES["IGKJ1*01"].sequence[2:],
    "late": PLAIN[200:-12],
    "lone": V[:250],
    "junk": "AC" * 100,
    "empty": "",
    ODD: PLAIN,
} | {f"mutated{seed}": mutated(PLAIN, seed) for seed in range(3)}
READS = pl.DataFrame({"sequence_id": list(KINDS), "sequence": list(KINDS.values())})


@pytest.fixture(scope="module", params=["default", "igscueal"])
def explained(request):
    rows = annotate(READS, model=request.param).rows(named=True)
    return [(row, explain(READS, row["sequence_id"], model=request.param)) for row in rows]


def test_figures_are_those_of_annotate(explained):
    for row, why in explained:
        assert why.row == row
        for segment in "vdj":
            listed = why.candidates.filter(segment=segment.upper()).drop_nulls("probability")
            cells = [f"{name}:{value:.3f}" for name, value in listed["allele", "probability"].rows()]
            assert ",".join(cells) == (row[f"{segment}_candidates"] or "")


def test_the_alignment_spells_the_read_and_the_germline(explained):
    for row, why in explained:
        bases = why.alignment.drop_nulls("position")
        span = slice((row["v_sequence_start"] or 1) - 1, row["j_sequence_end"] or row["v_sequence_end"] or 0)
        assert "".join(bases["read"]) == (row["sequence"] or "")[span]
        germline = "".join(why.alignment["germline"]).replace("-", "")
        assert (row["germline_alignment"] or "").replace(".", "").endswith(germline)
        assert "".join(bases.filter(region="CDR3")["read"]) == (row["cdr3"] or "")


@pytest.mark.parametrize("width", [40, 60, 133])
def test_text_fits_and_stays_text(explained, width):
    for row, why in explained:
        lines = as_text(why, width).split("\n")
        assert all(len(line) <= width and line.isprintable() for line in lines)
        assert (row["sequence_id"] == ODD) == (r"[red]:x:\x1b[2J\u202e" in lines[0])
        assert any(f"Failure: {row['failure']}" in line for line in lines) == bool(row["failure"])


def test_indels_are_shown():
    why = explain(READS, "indels")
    assert "".join(why.alignment.filter(germline="-")["read"]) == "TTTTTT"
    assert why.alignment.filter(read="-").height == 3
    assert all(mark in as_text(why, 500) for mark in ("ins^^^", " del\n", "reverse-complemented"))


def test_the_prior_decides_where_the_read_cannot():
    rival = explain(READS, "blank").candidates.filter(segment="V").row(1, named=True)
    assert rival["site_bits"] == pytest.approx(0)
    assert rival["prior_bits"] > 0.5
    assert rival["bits"] == pytest.approx(rival["prior_bits"], abs=0.05)


def test_prior_and_site_add_up_to_the_odds():
    why = explain(pl.DataFrame({"sequence_id": ["a"], "sequence": [mutated(PLAIN, 3)]}), "a")
    call, rival = why.candidates.filter(segment="V").head(2).rows(named=True)
    assert (call["allele"], rival["allele"]) == ("IGHV1-2*02", "IGHV1-2*06")
    site = why.sites.filter(allele=rival["allele"], imgt_base=163)
    assert site["position", "imgt_codon", "read", "base"].rows() == [(148, "55", "T", "C")]
    assert site["bits"].item() > 2
    odds = math.log2(call["probability"] / rival["probability"])
    assert rival["prior_bits"] + rival["site_bits"] == pytest.approx(odds, abs=0.5)


@pytest.mark.parametrize(
    ("length", "expected"),
    [(5, "105 106 107 116 117"), (15, "105 106 107 108 109 110 111 111.1 112.1 112 113 114 115 116 117")],
)
def test_cdr3_codons(length, expected):
    assert [cdr3_codon(codon, length) for codon in range(length)] == expected.split()


@pytest.mark.parametrize("unknown", ["nobody", "\x1b[2J", "\udcff", ""])
def test_an_unknown_id_is_one_line(unknown):
    with pytest.raises(InputError, match=r"has no read with the id .* such as 'plain'") as error:
        explain(READS, unknown)
    assert str(error.value).isprintable()


def test_the_command_takes_a_table_and_names_repeats(tmp_path, capsys):
    table = pl.DataFrame({"sequence_id": "-a", "sequence": [PLAIN, V], "v_call": "IGHV1-2*04"})
    table.write_csv(tmp_path / "in.tsv", separator="\t")
    app = App(result_action="return_value")
    app.default(command)
    app([str(tmp_path / "in.tsv"), "--id", "-a"])
    text = capsys.readouterr().out
    assert all(part in text for part in ("V: IGHV1-2*02", "--id -a_2", "The table says IGHV1-2*04"))
