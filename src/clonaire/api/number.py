"""`number`: the position of every residue, by IMGT, Kabat or Chothia."""

from itertools import chain

import polars as pl

from clonaire.api.annotate import annotated
from clonaire.api.sources import Choices, Germlines, Opened, files_of, open_proteins_or_reads
from clonaire.discovery.protein_rows import by_domain
from clonaire.discovery.schemes import DOMAIN, Scheme, check_scheme, number_chains, numbering_table
from clonaire.discovery.shapes import SHAPED_BY, stand_ins
from clonaire.errors import UsageError
from clonaire.formats.exports import export, export_format
from clonaire.formats.files import PathLike, check_output
from clonaire.formats.pasted import Sequences
from clonaire.formats.row import filled, regular
from clonaire.runtime.executors import Workers
from clonaire.runtime.progress import progress_bar

_CARRIED = ("sequence_id", "cell_id", "clone_id", "failure")
_TASK = 1 << 12


def number(
    sequences: Sequences,
    out: PathLike | None = None,
    *,
    scheme: Scheme = "imgt",
    germlines: Germlines = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = False,
) -> pl.DataFrame:
    """Return one row for each variable domain, with its chain and a column for each position.

    `sequences` are DNA or protein: a file, a table, the folder of a run, one sequence, or a list or a dict.
    A sequence that cannot be numbered keeps its row, with the reason in `notes`.
    """
    check_scheme(scheme)
    if out is not None:
        if export_format(out) in ("dna", "protein"):
            raise UsageError(f"{out}: positions make a table. Use the ending .tsv, .csv or .parquet.")
        check_output(out, force=force, inputs=files_of(sequences))
    domains = numbered_domains(sequences, scheme, Choices.of(germlines, None), threads, progress=progress)
    table = numbering_table(domains, scheme)
    if out is not None:
        export(table, out)
    return table


def numbered_domains(
    sequences: Sequences, scheme: Scheme, choices: Choices, threads: int | None, *, progress: bool = False
) -> pl.DataFrame:
    """A row for each domain, or for a sequence without one, with the columns of a DOMAIN."""
    opened = open_proteins_or_reads(
        sequences, wanted=(*_CARRIED, "sequence_aa", "locus", "productive", *SHAPED_BY)
    )
    if isinstance(opened, pl.DataFrame):
        rows = by_domain(opened)
        if scheme == "imgt":
            return rows
        rows = rows.with_columns(sequence_aa="residues")
    else:
        rows = _translated(opened, choices, threads, progress=progress)
    rows = rows.drop(set(DOMAIN) - {"locus"}, strict=False)
    rows = rows.with_columns(row=stand_ins(rows))
    distinct = rows[rows["row"].unique().sort()]
    parts = [pl.DataFrame(schema=DOMAIN)]
    with Workers(threads) as workers, progress_bar("Numbering", distinct.height, shown=progress) as advance:
        for part in workers.map(_number_part, distinct.iter_slices(_TASK), scheme):
            parts.append(part)
            advance(part.height)
    rows = rows.join(pl.concat(parts).drop("locus"), on="row", how="left", maintain_order="left")
    length = pl.col("residues").str.len_bytes()
    return rows.with_columns(
        residues=pl.when(length > 0).then(pl.col("sequence_aa").str.slice("start", length))
    )


def _number_part(rows: pl.DataFrame, scheme: Scheme) -> pl.DataFrame:
    domains = number_chains(rows["sequence_aa"], rows["locus"], scheme)
    return domains.with_columns(rows["row"].gather(domains["row"]))


def _translated(opened: Opened, choices: Choices, threads: int | None, *, progress: bool) -> pl.DataFrame:
    """Reads are annotated, unless their table says already what their locus and their protein are."""
    arrival, run = opened
    first = next(arrival.batches)
    batches = chain([first], arrival.batches)
    if "sequence_aa" in first and "locus" in first and first["sequence_aa"].count():
        return pl.concat(_proteins_of(batch, is_first=False) for batch in batches)
    again = Opened(arrival._replace(batches=batches), run)
    return pl.concat(annotated(again, None, choices, threads, None, progress, _proteins_of))


def _proteins_of(table: pl.DataFrame, is_first: bool) -> pl.DataFrame:
    texts = (
        filled(table, (*_CARRIED, *SHAPED_BY)).select(*_CARRIED, *SHAPED_BY, "sequence_aa").cast(pl.String)
    )
    return texts.hstack(regular(table).select("locus", "productive"))
