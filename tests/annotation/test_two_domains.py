import polars as pl
import pytest
from antibodies import LINKER
from reads import HEAVY, HUMAN, KAPPA, bases, random_bases, reverse_complement

from clonaire.annotation.domains import split_domains
from clonaire.annotation.index import index_reference

INDEX = index_reference(HUMAN)


@pytest.mark.parametrize("linker", ["", LINKER, random_bases(300)])
@pytest.mark.parametrize("chains", [(HEAVY, KAPPA), (KAPPA, HEAVY)])
@pytest.mark.parametrize("turn", [str, reverse_complement])
def test_each_domain_gets_a_row_and_no_base_is_lost(linker, chains, turn):
    read = turn(random_bases(200, 1) + linker.join(chains) + random_bases(200, 2))
    rows = split_domains(pl.DataFrame({"sequence_id": "a", "sequence": read, "quality": read.lower()}), INDEX)
    parts = [turn(part) for part in rows["sequence"]]
    assert [chain in part for chain, part in zip(chains, parts, strict=True)] == [True, True]
    assert "".join(parts) == turn(read)
    assert rows["quality"].to_list() == rows["sequence"].str.to_lowercase().to_list()
    assert rows["sequence_id", "cell_id", "original_id"].rows() == [("a_1", "a", "a"), ("a_2", "a", "a")]


def test_other_reads_stay_as_they_are():
    sequences = [
        random_bases(300) + HEAVY + bases("IGHM*01"),
        HEAVY + reverse_complement(HEAVY),
        None,
        HEAVY + KAPPA,
    ]
    reads = pl.DataFrame(
        {"sequence_id": list("abcd"), "sequence": sequences, "cell_id": [None, None, None, "x"]}
    )
    assert split_domains(reads, INDEX).drop("original_id").equals(reads)
