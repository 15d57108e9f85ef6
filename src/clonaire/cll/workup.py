"""From a run's finished tables to `cll.tsv`, `cll.fasta` and a page for each sample."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from clonaire.cll.cases import KEY, Case, judge, under_controls, with_sharing
from clonaire.cll.identity import Alleles
from clonaire.cll.page import page_names, render_page
from clonaire.cll.rearrangements import COLUMNS
from clonaire.cll.settings import Settings
from clonaire.cll.table import case_table, dominant_sequences
from clonaire.formats.exports import export
from clonaire.formats.files import finished_file
from clonaire.formats.headers import COUNTS
from clonaire.formats.tables import write_table
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import ANTIBODY_HEAVY


def work_up(folder: Path, reference: Reference, settings: Settings) -> pl.DataFrame:
    """`reference` is the one that the run started with, and so tells known alleles from new ones."""
    cases = _cases(folder, Alleles(reference, load_reference(folder / "germlines")), settings)
    pages = page_names(case.sample["sample_id"] for case in cases)
    for case, page in zip(cases, pages, strict=True):
        with finished_file(folder / page) as stream:
            stream.write(render_page(case, reference, settings).encode())
    table = case_table(cases, pages, settings)
    export(dominant_sequences(cases), folder / "cll.fasta")
    write_table(table, folder / "cll.tsv")
    return table


def _cases(folder: Path, alleles: Alleles, settings: Settings) -> list[Case]:
    samples = _scan(folder / "samples.tsv").collect()
    with TemporaryDirectory(prefix=".cll-", dir=folder) as spool:
        # The large table is parsed once. Each question then reads only its own rows and columns.
        path = Path(spool, "rows.parquet")
        _needed(_scan(folder / "rearrangements.tsv")).sink_parquet(
            path, compression="lz4", row_group_size=1 << 14
        )
        rows = pl.scan_parquet(path, glob=False)
        cases = [
            judge(sample, rows.filter(**{name: sample[name] for name in KEY}), alleles, settings)
            for sample in samples.iter_rows(named=True)
        ]
        return under_controls(with_sharing(cases, rows.filter("is_assigned"), settings), settings)


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_csv(path, separator="\t", quote_char=None, infer_schema=False, glob=False)


def _needed(table: pl.LazyFrame) -> pl.LazyFrame:
    """A row is assigned if it is a heavy chain that we aligned and put in a lineage."""
    lacking = {*COLUMNS, *COUNTS, "locus", "v_probability"}.difference(table.collect_schema())
    is_whole = pl.all_horizontal(pl.col("clone_id", "v_probability", "cdr3_start", "junction").is_not_null())
    copies = pl.coalesce("duplicate_count", "umi_count", "consensus_count", 1)
    return (
        table.with_columns(pl.lit(None, pl.String).alias(name) for name in lacking)
        .with_columns(pl.col(COUNTS).cast(pl.Int64))
        .select(
            *COLUMNS,
            "umi_count",
            copies=copies,
            reads=pl.coalesce("consensus_count", copies),
            is_counted=pl.coalesce(COUNTS).is_not_null(),
            is_assigned=is_whole & (pl.col("locus") == ANTIBODY_HEAVY) & (copies > 0),
        )
        .with_row_index("row")
    )
