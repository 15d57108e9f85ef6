"""Small libraries whose right result is plain."""

import pytest
from preparation.raw import bases, changed, mates, other_strand, run

from clonaire.germlines.store import load_reference

HUMAN = load_reference("human")
V = next(allele.sequence for allele in HUMAN.v if allele.gene == "IGHV3-23")
INSERT, OTHER, UMI = bases(220, 1), bases(220, 2), bases(12, 3)
FORWARD, REVERSE = bases(20, 4), bases(24, 5)
TAGGED = {"umi": "N" * 12}


@pytest.mark.parametrize("length", [40, 149, 150, 151, 220, 288])
def test_mates_merge_at_any_overlap_and_lose_their_adapters(tmp_path, length):
    insert = bases(length, 0)
    pair = (insert + bases(150, "a"))[:150], (other_strand(insert) + bases(150, "b"))[:150]
    assert run(tmp_path, [pair] * 2) == ([(insert, 2, 2)], {"merged": 2})


@pytest.mark.parametrize(
    ("quality", "base"), [("+", INSERT[100]), ("I", "N"), ("~", changed(INSERT, 100)[100])]
)
def test_the_better_base_wins_and_a_tie_is_unknown(tmp_path, quality, base):
    pair = (changed(INSERT, 100)[:150], "I" * 100 + quality + "I" * 49), mates(INSERT)[1]
    assert run(tmp_path, [pair])[0] == [(INSERT[:100] + base + INSERT[101:], 1, 1)]


def test_poor_bases_become_n(tmp_path):
    read = (INSERT, "#+" + "I" * 218)
    assert run(tmp_path, [(read,)]) == ([("N" + INSERT[1:], 1, 1)], {"unpaired": 1})
    assert run(tmp_path, [(read,)], min_quality=20)[0] == [("NN" + INSERT[2:], 1, 1)]


@pytest.mark.parametrize("gap", [-5, 0, 1, 47])
def test_a_gap_in_v_gets_as_many_ns_as_it_has_bases(tmp_path, gap):
    fragment = changed(V, *range(3, 290, 13)) + bases(60, 0)
    pair = fragment[:150], other_strand(fragment[150 + gap :])
    expected = fragment[:150] + "N" * gap + fragment[150 + max(gap, 0) :]
    assert run(tmp_path, [pair, pair[::-1]]) == ([(expected, 2, 2)], {"joined, gap measured": 2})


def test_other_gaps_get_twelve_ns(tmp_path):
    expected = INSERT[:80] + "N" * 12 + INSERT[-80:]
    assert run(tmp_path, [mates(INSERT, 80)]) == ([(expected, 1, 1)], {"joined, gap unknown": 1})


def test_empty_and_unknown_reads_are_counted(tmp_path):
    pairs = [("", ""), ("N" * 90, "N" * 90), ("", other_strand(INSERT))]
    assert run(tmp_path, pairs) == ([(INSERT, 1, 1)], {"unpaired": 1, "too short": 2})
    assert run(tmp_path, [(UMI, "")], **TAGGED) == ([], {"too short": 1})
    assert run(tmp_path, [("ACG", "")], **TAGGED) == ([], {"no UMI or linker": 1})


@pytest.mark.parametrize(
    "written",
    [FORWARD, "NNNN" + FORWARD, bases(33, 9) + FORWARD, other_strand(FORWARD), "BDHVNIN" + FORWARD[7:]],
)
def test_primers_are_cut_however_they_are_written(tmp_path, written):
    pairs = [mates(start + INSERT + other_strand(REVERSE)) for start in (FORWARD, "AC" + changed(FORWARD, 9))]
    assert run(tmp_path, pairs, [written, REVERSE])[0] == [(INSERT, 2, 2)]


def test_an_end_without_a_known_primer_is_cut_all_the_same(tmp_path, caplog):
    pairs = [mates(FORWARD + INSERT), mates(OTHER), mates(OTHER)]
    assert run(tmp_path, pairs, [FORWARD]) == ([(INSERT[:-20], 1, 1)], {"merged": 1, "no primer": 2})
    assert "most reads have no primer" in caplog.text
    assert run(tmp_path, pairs[:1], [FORWARD], protocol="race")[0] == [(INSERT, 1, 1)]
    assert run(tmp_path, pairs[1:], protocol="multiplex")[0] == [(OTHER[25:-25], 2, 2)]


def test_a_constant_primer_leaves_only_what_the_genes_that_it_binds_share(tmp_path):
    subclasses = [allele.sequence for allele in HUMAN.c if allele.gene.startswith("IGHG")]
    subclasses = [
        one for one in subclasses if one[3:15] == "TCCACCAAGGGC"
    ]  # Some alleles lack the first exon.
    site, fragment = subclasses[0][30:50], INSERT + subclasses[0][:50]
    ((found, _, _),), _ = run(tmp_path, [mates(fragment)], [other_strand(site)], protocol="race")
    assert found[:-20] == fragment[:-20]
    assert 0 < found.count("N") < 8
    for subclass in subclasses:
        assert all(base in ("N", true) for base, true in zip(found[-20:], subclass[30:50], strict=True))


@pytest.mark.parametrize(
    ("pattern", "r1", "r2"),
    [
        ("NNNNNNNNNNNN", UMI, ""),
        ("r2:xxxn{12}", "", "ACG" + UMI),
        ("R1:N{6},R2:N{6}", UMI[:6], UMI[6:]),
        ("R2:N{12}UCUUGGG", "", UMI + "TCATGGG"),
        ("*CAGTGGTATCRACGNNNNNNTNNNNNN", "GACAGTGGTTTCAACG" + UMI[:6] + "T" + UMI[6:], ""),
    ],
)
def test_a_pattern_says_where_the_umi_is(tmp_path, pattern, r1, r2):
    def pair(umi):
        tags = (tag.replace(UMI[:6], umi[:6]).replace(UMI[6:], umi[6:]) for tag in (r1, r2))
        return tuple(tag + mate for tag, mate in zip(tags, mates(INSERT), strict=True))

    pairs = [pair(UMI)] * 3 + [pair(changed(UMI, 0, 1, 2)), pair(changed(UMI, 9, 10, 11))]
    assert run(tmp_path, pairs, umi=pattern)[0] == [(INSERT, 3, 5)]


def test_a_linker_is_sought_in_either_mate(tmp_path):
    pair = mates(UMI + "TCTTGGG" + INSERT)
    rows, fates = run(tmp_path, [pair, pair[::-1], mates(OTHER)], umi="N{12}TCTTGGG")
    assert (rows, fates) == ([(INSERT, 1, 2)], {"merged": 2, "no UMI or linker": 1})


def test_reads_outvote_an_error(tmp_path):
    pairs = [mates(UMI + changed(INSERT, 10 + n, 200 + n)) for n in range(3)]
    assert run(tmp_path, pairs, **TAGGED)[0] == [(INSERT, 1, 3)]


@pytest.mark.parametrize("misread", [changed(UMI, 0), changed(UMI, 11), changed(UMI, 2, 7), "NN" + UMI[2:]])
def test_a_misread_umi_is_corrected_only_if_the_sequence_agrees(tmp_path, misread):
    pairs = [mates(UMI + INSERT)] * 2
    assert run(tmp_path, [*pairs, mates(misread + INSERT)], **TAGGED)[0] == [(INSERT, 1, 3)]
    assert run(tmp_path, [*pairs, mates(misread + OTHER)], **TAGGED)[0] == [(INSERT, 1, 2), (OTHER, 1, 1)]


def test_two_well_read_neighbours_are_two_molecules(tmp_path):
    pairs = [mates(UMI + INSERT)] * 4 + [mates(changed(UMI, 5) + INSERT)] * 3
    assert run(tmp_path, pairs, **TAGGED)[0] == [(INSERT, 2, 7)]


def test_lone_reads_of_a_clonal_sample_are_not_taken_for_errors(tmp_path):
    umis = {bases(8, n) for n in range(2000)}
    rows, _ = run(tmp_path, [mates(umi + INSERT) for umi in umis], umi="N{8}")
    assert rows == [(INSERT, len(umis), len(umis))]


@pytest.mark.parametrize("second", [OTHER, changed(INSERT, 50, 60, 90)])
def test_a_umi_that_two_molecules_share_is_split(tmp_path, second):
    pairs = [mates(UMI + INSERT)] * 3 + [mates(UMI + second)] * 2
    assert run(tmp_path, pairs, **TAGGED)[0] == [(INSERT, 1, 3), (second, 1, 2)]


def test_errors_that_recur_in_different_reads_do_not_split_a_umi(tmp_path):
    errors = [(40, 90), (40, 50), (50, 60), (60, 70), (70, 90)]
    assert run(tmp_path, [mates(UMI + changed(INSERT, *e)) for e in errors], **TAGGED)[0] == [(INSERT, 1, 5)]


def test_a_molecule_primed_at_two_places_is_one(tmp_path):
    pairs = [mates(UMI + INSERT)] * 2 + [mates(UMI + INSERT[:-9])] * 2
    ((found, copies, reads),), _ = run(tmp_path, pairs, **TAGGED)
    assert (found[:211], copies, reads) == (INSERT[:211], 1, 4)


def test_strays_and_small_molecules_are_counted(tmp_path):
    pairs = [mates(UMI + INSERT)] * 3 + [mates(UMI + OTHER), mates(bases(12, 8) + OTHER)]
    fates = {"merged": 3, "disagrees with its UMI": 1, "too few reads of its UMI": 1}
    assert run(tmp_path, pairs, min_reads=2, **TAGGED) == ([(INSERT, 1, 3)], fates)


def test_a_primer_taken_for_the_umi_brings_a_warning(tmp_path, caplog):
    rows, _ = run(tmp_path, [mates(FORWARD + bases(220, n)) for n in range(300)], **TAGGED)
    assert len(rows) == 300
    assert "most reads share their UMI" in caplog.text
