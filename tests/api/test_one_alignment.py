"""Each lineage is one alignment, only relatives share a germline, and cells are counted one way."""

import polars as pl
import pytest

import clonaire
from clonaire.formats.tables import read_table, write_table

MASK = "germline_alignment_d_mask"


def run(reads, folder):
    reads.write_csv(folder / "reads.csv")
    result = clonaire.run(folder / "reads.csv", folder / "out", threads=1)
    return result, read_table(result.folder / "rearrangements.tsv")


@pytest.fixture(scope="module")
def family():
    """One lineage's reads. Five of them are copies of the first, each with a fault of its own."""
    drawn = clonaire.simulate(protocol="lineage", reads=8, seed=5, mutation_rate=0.03)
    read, junction = drawn.reads["sequence"][0], drawn.truth["junction"][0]
    at = read.index(junction) + 15
    odd = {
        "deleted": read[:at] + read[at + 3 :],
        "inserted": read[:at] + "ACGCAT" + read[at:],
        "slipped": read[:at] + read[at + 1 :],
        "short": read[:-12],
        "plain": read,
    }
    return drawn.reads.vstack(pl.DataFrame({"sequence_id": list(odd), "sequence": list(odd.values())}))


@pytest.mark.parametrize("command", ["run", "lineages"])
def test_members_lie_on_their_ancestors_columns(family, tmp_path, command):
    if command == "run":
        rows = run(family, tmp_path)[1]
    else:
        write_table(clonaire.annotate(family), tmp_path / "calls.tsv")
        rows = clonaire.lineages(tmp_path / "calls.tsv")
    assert rows["clone_id"].n_unique() == rows[MASK].n_unique() == rows["junction_length"].n_unique() == 1
    lengths = rows.select(pl.col(MASK, "sequence_alignment", "germline_alignment").str.len_bytes())
    assert lengths.unpivot()["value"].n_unique() == 1

    by_id = rows.rows_by_key("sequence_id", named=True, unique=True)
    plain = by_id["plain"]["sequence_alignment"]

    def changed(name):
        return "".join(a for a, b in zip(by_id[name]["sequence_alignment"], plain, strict=True) if a != b)

    assert [changed(name) for name in ("deleted", "slipped", "inserted", "short")] == [
        "---",
        "-",
        "",
        "." * 12,
    ]
    assert len(by_id["inserted"]["insertions"].split(":")[1]) == 6
    assert len(by_id["inserted"]["junction"]) == len(by_id["plain"]["junction"]) + 6
    assert [by_id[name]["productive"] for name in ("deleted", "slipped")] == ["T", "F"]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """Cell `two` has two light chains of one V gene, `doublet` two heavy chains, and `orphan0` to 2 none."""
    drawn = clonaire.simulate(protocol="unrelated", reads=40, seed=2, layout="cells", mutation_rate=0.03)
    rows = drawn.truth.select("locus", "junction", "cell_id", drawn.reads["sequence"])
    heavy, light = rows.filter(locus="IGH")["sequence"], rows.filter(locus="IGK").row(0, named=True)
    other = light["sequence"].replace(
        light["junction"], light["junction"][:-9] + "GCTGCT" + light["junction"][-3:]
    )
    chains = [("two", heavy[0]), ("two", light["sequence"]), ("two", other)]
    chains += [("doublet", heavy[1]), ("doublet", heavy[2])]
    chains += [(f"orphan{number}", light["sequence"]) for number in range(3)]
    chains += [(f"plain{number}", read) for number, read in enumerate(heavy[3:8])]
    reads = pl.DataFrame(chains, ["cell_id", "sequence"], orient="row").with_row_index("sequence_id")
    return run(reads.with_columns(umi_count=50 - pl.col("sequence_id")), tmp_path_factory.mktemp("cells"))


def test_a_cells_two_light_chains_are_no_relatives(cells):
    result, rows = cells
    chosen = clonaire.select(result.folder / "rearrangements.tsv", purpose="dowser")
    assert chosen.filter(cell_id="two", locus="IGK")["clone_subgroup"].n_unique() == 2
    assert rows.filter(cell_id="two", locus="IGK")[MASK].n_unique() == 2


def test_every_table_has_the_same_cells_and_lineages(cells):
    result, rows = cells
    assert rows.filter(pl.col("cell_id").str.starts_with("orphan"))["clone_id"].count() == 0
    totals = read_table(result.folder / "stats/totals.tsv")
    assert result.samples["cells"].item() == result.cells.height == 10
    assert result.lineages["cells"].to_list() == [1] * 7
    assert (
        result.lineage_count
        == result.samples["lineages"].item()
        == rows["clone_id"].drop_nulls().n_unique()
        == 7
    )
    assert totals.filter(locus="IGH")["lineages"].to_list() == ["7"]
