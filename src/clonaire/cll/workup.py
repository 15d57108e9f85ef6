"""From a run's finished rows to `cll.tsv`, `cll.fasta` and a page for each sample."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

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
from clonaire.formats.row import as_text, filled, regular
from clonaire.formats.tables import write_table
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.nomenclature.loci import ANTIBODY_HEAVY
from clonaire.runtime.parts import temporary_parts

_READ = (*COLUMNS, *COUNTS, "locus", "v_probability")


def work_up(
    rows: Callable[[Sequence[str]], Iterable[pl.DataFrame]],
    samples: pl.DataFrame,
    folder: Path,
    reference: Reference,
    settings: Settings,
) -> pl.DataFrame:
    """`rows` gives some columns of the run's rows, in batches. The results are written into `folder`.

    `reference` is the one that the run started with, and so tells known alleles from new ones.
    """
    alleles = Alleles(reference, load_reference(folder / "germlines"))
    with temporary_parts(folder) as parts:  # Each question then reads only its own rows and columns.
        names = []
        for number, batch in enumerate(rows(_READ)):
            names.append(str(number))
            parts.write(names[-1], _needed(batch))
        cases = _cases(parts.scan(*names).with_row_index("row"), samples, alleles, settings)
    pages = page_names(case.sample["sample_id"] for case in cases)
    for case, page in zip(cases, pages, strict=True):
        with finished_file(folder / page) as stream:
            stream.write(render_page(case, reference, settings).encode())
    table = case_table(cases, pages, settings)
    export(dominant_sequences(cases), folder / "cll.fasta")
    write_table(table, folder / "cll.tsv")
    return table


def _cases(rows: pl.LazyFrame, samples: pl.DataFrame, alleles: Alleles, settings: Settings) -> list[Case]:
    cases = [
        judge(sample, rows.filter(**{name: sample[name] for name in KEY}), alleles, settings)
        for sample in as_text(samples).iter_rows(named=True)
    ]
    return under_controls(with_sharing(cases, rows.filter("is_assigned"), settings), settings)


def _needed(batch: pl.DataFrame) -> pl.DataFrame:
    """A row is assigned if it is a heavy chain that we aligned and put in a lineage."""
    facts, cells = regular(batch), as_text(filled(batch, _READ))
    is_whole = pl.all_horizontal(pl.col("clone_id", "v_probability", "cdr3_start", "junction").is_not_null())
    return cells.select(
        *COLUMNS,
        pl.col("umi_count").cast(pl.Int64),
        *facts["copies", "reads"],
        is_counted=pl.coalesce(COUNTS).is_not_null(),
        is_assigned=is_whole & (facts["locus"] == ANTIBODY_HEAVY) & (facts["copies"] > 0),
    )
