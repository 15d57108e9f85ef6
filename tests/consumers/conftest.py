import subprocess
from pathlib import Path

import polars as pl
import pytest

import clonaire
from clonaire.formats.tables import read_table


@pytest.fixture(scope="session")
def bulk(tmp_path_factory):
    """The results for heavy chains with indels, some cut at either end, and a read that is no antibody."""
    folder = tmp_path_factory.mktemp("bulk")
    reads = clonaire.simulate(
        reads=600, seed=2, indel_rate=0.1, junction_indel_rate=0.1, nonproductive=0.05
    ).reads
    reads = reads.with_columns(pl.col("sequence").str.slice(40 * (pl.int_range(pl.len()) % 10 == 0)))
    is_short = pl.int_range(pl.len()) % 7 == 0
    reads = reads.with_columns(pl.col("sequence").str.head(pl.when(is_short).then(-12).otherwise(1000)))
    reads.vstack(pl.DataFrame({"sequence_id": "junk", "sequence": "ACGT" * 50})).write_csv(folder / "a.csv")
    return clonaire.run(folder / "a.csv", folder / "out").folder


@pytest.fixture(scope="session")
def cells(tmp_path_factory):
    """The results for two samples that use the same barcodes. Some cells lack a chain."""
    folder = tmp_path_factory.mktemp("cells")
    for seed in (1, 2):
        drawn = clonaire.simulate(reads=300, seed=seed, layout="cells")
        reads = drawn.reads.with_columns(drawn.truth["cell_id"], umi_count=5)
        reads.filter(pl.int_range(pl.len()) % 25 > 0).write_csv(folder / f"{seed}.csv")
    return clonaire.run([folder / "1.csv", folder / "2.csv"], folder / "out").folder


@pytest.fixture(scope="session")
def call():
    """Run a program in a folder, and read the table that it writes there."""

    def call(folder, output, *command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return read_table(folder / output)

    return call


@pytest.fixture(scope="session")
def programs():
    """The folder of programs in the environment that the Makefile gives a tool."""

    def programs(tool):
        folder = Path(__file__).resolve().parents[2] / ".venv" / tool / "bin"
        assert folder.is_dir(), f"{tool} is not installed. Run `make test-consumers`."
        return folder

    return programs
