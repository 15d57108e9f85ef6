"""The rearrangement table of proteins, and the DNA that their germlines suggest."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np
import polars as pl

from clonaire.annotation.domains import name_domains
from clonaire.annotation.layout import EMPTY, FAILURES, NO_J, NO_V
from clonaire.discovery.liabilities import chemistry
from clonaire.discovery.protein_genes import ProteinCaller, Weighed
from clonaire.discovery.schemes import find_domains, regions
from clonaire.formats.flags import LOST_ANCHOR, flags_where
from clonaire.formats.row import REQUIRED, filled
from clonaire.germlines.reference import Allele
from clonaire.kernels.alphabet import LETTERS, RESIDUES, N
from clonaire.kernels.arrays import Bytes, Flags
from clonaire.kernels.packed import Packed, pack, to_series
from clonaire.nomenclature.loci import HEAVY

_WORTH_LISTING = 0.01
_LEAST_V_IDENTITY = 0.4  # Genes of one locus are more alike than this, whatever their species.
_FIRST_COLUMNS = (
    *("sequence_id", "sequence_aa", "productive", "locus", "v_call", "j_call", "junction_aa"),
    *("v_probability", "j_probability", "failure"),
)


def by_domain(proteins: pl.DataFrame) -> pl.DataFrame:
    """A row for each domain of each `sequence_aa`, with the columns of a DOMAIN. A protein without one stays.

    Domains of one protein are named and paired as those of one read are.
    """
    domains = find_domains(proteins["sequence_aa"])
    rows = filled(proteins.drop(domains.columns, strict=False), ("cell_id", "original_id"))
    rows = rows.with_row_index("row").join(domains, on="row", how="left", maintain_order="left_right")
    return name_domains(rows, "row")


def annotate_proteins(proteins: pl.DataFrame, caller: ProteinCaller) -> pl.DataFrame:
    """`proteins` has `sequence_id` and `sequence_aa`. Its other columns pass through."""
    rows = by_domain(proteins).with_row_index("place")
    domains = rows.filter(pl.col("locus").is_in({allele.locus for allele in caller.reference.v}))
    called = _call(domains, caller).filter(pl.col("v_identity") >= _LEAST_V_IDENTITY)
    called = called.hstack(chemistry(called, called["residues"], "imgt"))
    rows = rows.drop(set(called.columns) - {"place"}, strict=False)
    rows = rows.join(called, on="place", how="left", maintain_order="left")
    failure = pl.coalesce(
        pl.when(pl.col(column).is_null()).then(pl.lit(FAILURES[failure]))
        for column, failure in (("sequence_aa", EMPTY), ("v_call", NO_V), ("j_call", NO_J))
    )
    rows = rows.with_columns(sequence_aa=pl.coalesce("residues", "sequence_aa"), failure=failure)
    rows = filled(rows.drop("place", "row", "confidence", "start", "residues", "layout"), REQUIRED)
    return rows.select(*_FIRST_COLUMNS, pl.exclude(_FIRST_COLUMNS))


def _call(domains: pl.DataFrame, caller: ProteinCaller) -> pl.DataFrame:
    origins, residues = caller.origins(domains), pack(domains["residues"])
    germline = RESIDUES[*origins.codons.T]
    called = domains.select("place", "locus", "residues").with_columns(
        *_calls("v", origins.v, caller.reference.v),
        *_calls("j", origins.j, caller.reference.j),
        *regions(domains, "imgt"),
        sequence_alignment_aa="residues",
        germline_alignment_aa=to_series(Packed(germline, residues.offsets)),
        v_identity=_identity(residues, germline, origins.in_v),
    )
    junction, has_j = _junction(), pl.col("fwr4_aa").is_not_null()
    has_stop = pl.col("residues").str.contains("*", literal=True)
    return called.with_columns(
        pl.when(has_j).then(pl.col("j_call", "j_probability", "j_candidates", "cdr3_aa")),
        flags_where({LOST_ANCHOR: ~junction.str.contains("^[CX].*[WFX]$")}),
        junction_aa=junction,
        junction_aa_length=junction.str.len_bytes().cast(pl.Int64),
        stop_codon=has_stop,
        productive=pl.when(has_j).then(~has_stop),
    )


def _calls(segment: str, weighed: Weighed, alleles: Sequence[Allele]) -> Iterator[pl.Series]:
    chances, names = weighed.probabilities, pl.Series([allele.name for allele in alleles])
    yield pl.Series(f"{segment}_call", [allele.call for allele in alleles]).gather(weighed.best)
    yield pl.Series(f"{segment}_probability", chances.max(axis=1).round(4))
    rows, listed = np.nonzero(chances >= np.minimum(_WORTH_LISTING, chances.max(axis=1, keepdims=True)))
    entries = pl.DataFrame({"row": rows, "name": names.gather(listed), "chance": chances[rows, listed]})
    entries = entries.sort("row", "chance", descending=[False, True], maintain_order=True)
    entry = pl.format("{}:{}", "name", pl.col("chance").round(3))
    cells = entries.group_by("row", maintain_order=True).agg(entry.str.join(",").alias("cell"))
    yield cells["cell"].alias(f"{segment}_candidates")


def _identity(residues: Packed, germline: Bytes, is_counted: Flags) -> pl.Series:
    is_known = is_counted & (residues.data != ord("X")) & (germline != ord("X"))
    equal, known = (
        np.diff(np.append(0, np.cumsum(flags))[residues.offsets])
        for flags in (is_known & (residues.data == germline), is_known)
    )
    return pl.Series(equal / np.maximum(known, 1)).round(4)


def leading_domains(proteins: pl.DataFrame) -> pl.DataFrame:
    """The rows of `by_domain` that are worth searching with: an antibody's heavy chains, if it has any."""
    rows, is_heavy = by_domain(proteins), pl.col("locus").is_in(HEAVY).fill_null(False)
    rows = rows.filter(is_heavy | ~is_heavy.any().over("name"))
    return rows.with_columns(
        sequence_id=pl.when(pl.col("name").is_unique()).then("name").otherwise("sequence_id")
    )


def likely_reads(rows: pl.DataFrame, caller: ProteinCaller) -> pl.DataFrame:
    """`sequence_id`, `junction_aa` and a `sequence` for each row of `by_domain`.

    Each residue becomes the codon that is closest to its germline's, with N for any base that stays in doubt.
    """
    is_known = rows["locus"].is_in({allele.locus for allele in caller.reference.v}).fill_null(False)
    domains = rows.filter(is_known)
    residues, origins = pack(domains["residues"]), caller.origins(domains)
    bases = LETTERS[_closest_codons()[*origins.codons.T, residues.data]].ravel()
    reads = regions(domains, "imgt").select(
        domains["sequence_id"],
        junction_aa=_junction(),
        sequence=to_series(Packed(bases, 3 * residues.offsets)),
    )
    reads = rows.select("sequence_id").join(reads, on="sequence_id", how="left", maintain_order="left")
    return reads.with_columns(pl.col("sequence").fill_null("N"))


def _junction() -> pl.Expr:
    return pl.col("fwr3_aa").str.tail(1) + pl.col("cdr3_aa").fill_null("") + pl.col("fwr4_aa").str.head(1)


@cache
def _closest_codons() -> Bytes:
    """Indexed by the three bases of a germline codon and by a residue's letter."""
    table = np.full((*RESIDUES.shape, 256, 3), N, np.uint8)
    for letter in np.unique(RESIDUES[:N, :N, :N]):
        codons = np.argwhere(letter == RESIDUES)
        for germline in product(range(N + 1), repeat=3):
            changes = (codons != germline).sum(axis=1)
            closest = codons[changes == changes.min()]
            table[*germline, letter] = np.where((closest == closest[0]).all(axis=0), closest[0], N)
    return table
