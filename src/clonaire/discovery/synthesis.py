"""Whole variable regions, from the first codon of V to the last of J, to have genes made."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from clonaire.discovery.germline_proteins import protein_of
from clonaire.discovery.liabilities import charges, chemistry
from clonaire.discovery.members import pairing_remarks
from clonaire.discovery.schemes import Scheme, doubts, number_chains, regions
from clonaire.formats.flags import FLAGS
from clonaire.formats.row import CELL, filled
from clonaire.germlines.reference import Reference
from clonaire.nomenclature.call_text import allele_names
from clonaire.nomenclature.loci import LIGHT
from clonaire.repertoire.partners import cell_numbers

_CARRIED = (*CELL, "sequence_id", "clone_id", "umi_count", "duplicate_count")
_CDRS = ("cdr1_aa", "cdr2_aa", "cdr3_aa")
_CALLED = ("locus", "v_call", "d_call", "j_call", "c_call", *_CDRS)
_USED = (
    *("sequence", "junction", "failure", "v_call", "j_call", "v_cigar", "v_sequence_start", "j_sequence_end"),
    *("j_germline_end", "vj_in_frame", "v_frameshift", "j_frameshift"),
)
_SEPARATOR = "; "


class _Region(NamedTuple):
    """Bases from the germline are in lower case, and so is any residue that has one."""

    dna: str | None
    protein: str | None
    filled_bases: int | None
    notes: str | None


_MADE = pl.Schema(zip(_Region._fields, (pl.String, pl.String, pl.Int64, pl.String), strict=True))


def variable_regions(
    rows: pl.DataFrame, aligned: pl.DataFrame, references: Sequence[Reference], scheme: Scheme = "imgt"
) -> pl.DataFrame:
    """One row for each read. `aligned` is our annotation of the rows, each made with its reference."""
    made = pl.DataFrame(
        list(map(_complete, aligned.select(_USED).to_dicts(), references)), _MADE, orient="row"
    )
    chains = pl.DataFrame(
        [*(rows[name] for name in _CARRIED if name in rows), *aligned.select(_CALLED), *made]
    )
    if "c_call" in rows:  # It may have come from a primer that is no longer in the read.
        chains = chains.with_columns(rows["c_call"].cast(pl.String).fill_null(chains["c_call"]))
    # Some flags need the whole study, so only the row has them.
    remarks = [made["notes"], aligned[FLAGS], filled(rows, [FLAGS])[FLAGS].cast(pl.String)]
    if scheme != "imgt":
        cdrs, doubtful = _cdrs(made["protein"], aligned["locus"], scheme)
        chains, remarks = chains.with_columns(*cdrs), [*remarks, doubtful]
    return chains.with_columns(notes=_joined(remarks)).hstack(chemistry(aligned, made["protein"], scheme))


def _cdrs(proteins: pl.Series, loci: pl.Series, scheme: Scheme) -> tuple[pl.DataFrame, pl.Series]:
    """The CDRs of a scheme, and any reason to doubt them."""
    domains = number_chains(proteins, loci, scheme)
    numbered = domains.select("row", *regions(domains, scheme).select(_CDRS), doubts(domains, scheme))
    rows = (
        proteins.to_frame().with_row_index("row").join(numbered, on="row", how="left", maintain_order="left")
    )
    return rows.select(_CDRS), rows["notes"]


def _joined(remarks: list[pl.Series]) -> pl.Expr:
    each = pl.concat_str(remarks, separator=_SEPARATOR, ignore_nulls=True).str.split(_SEPARATOR)
    return each.list.unique(maintain_order=True).list.join(_SEPARATOR).replace("", None)


def by_cell(chains: pl.DataFrame) -> pl.DataFrame:
    """Where there are cells, one row for each pairing of a heavy and a light chain."""
    cells = cell_numbers(chains)
    if not cells.count():
        return chains
    # A row without a cell stands alone, and so does one that is no antibody.
    cells = cells.set(chains["locus"].is_null(), None).cast(pl.Int64)
    cells = cells.fill_null(-pl.int_range(1, chains.height + 1, eager=True))
    rows, is_light = cells.to_frame("cell").with_row_index(), chains["locus"].is_in(LIGHT).fill_null(False)
    pairs = rows.unique("cell", keep="first", maintain_order=True)
    for side, is_own in (("heavy", ~is_light), ("light", is_light)):
        own = rows.filter(is_own).select(
            "cell", pl.col("index").alias(side), pl.len().over("cell").alias(f"{side}_count")
        )
        pairs = pairs.join(own, on="cell", how="left", maintain_order="left_right")
    places = [name for name in CELL if name in chains]
    sides = side_by_side(chains.drop(places), pairs["heavy"], pairs["light"])
    return pl.DataFrame([*chains[pairs["index"]][places], *sides, *pairs.select(pairing_remarks())])


def side_by_side(chains: pl.DataFrame, heavy: pl.Series, light: pl.Series) -> pl.DataFrame:
    """The rows with these numbers as `heavy_` and `light_` columns, and the charge of each pair."""
    sides = [
        chains.select(pl.all().gather(rows).name.prefix(prefix))
        for prefix, rows in (("heavy_", heavy), ("light_", light))
    ]
    pairs = pl.DataFrame([*sides[0], *sides[1]]).drop("light_d_call")
    both = charges(pairs["heavy_protein"] + pairs["light_protein"], chains=2)
    return pairs.with_columns(one.alias(f"pair_{one.name}") for one in both)


def _complete(read: dict[str, Any], reference: Reference) -> _Region:
    if read["junction"] is None:
        return _Region(None, None, None, read["failure"] or "no junction")
    v, j = (reference.by_name[allele_names(read[column])[0]] for column in ("v_call", "j_call"))
    skipped = re.match(r"(?:\d+S)?(?:(\d+)N)?", read["v_cigar"])
    assert skipped is not None
    head = v.completed[: len(v.borrowed_start) + int(skipped[1] or 0)]
    # The last base or two of J belong to the first codon of the constant region.
    lacking = len(j.sequence) - (len(j.sequence) - j.anchor) % 3 - read["j_germline_end"]
    start, end = read["v_sequence_start"] - 1, read["j_sequence_end"] + min(lacking, 0)
    tail = j.sequence[read["j_germline_end"] :][: max(lacking, 0)]
    dna = head.lower() + read["sequence"][start:end] + tail.lower()
    protein = "".join(
        residue if dna[3 * at : 3 * at + 3].isupper() else residue.lower()
        for at, residue in enumerate(protein_of(dna))
    )
    remarks = {
        _filled_in("first", len(head), start): head,
        _filled_in("last", len(tail), len(read["sequence"]) - end): tail,
        "stop codon": "*" in protein,
        "frameshift": not read["vj_in_frame"] or read["v_frameshift"] or read["j_frameshift"],
        "unclear bases": re.search("[^ACGTacgt]", dna),
    }
    notes = _SEPARATOR.join(remark for remark, applies in remarks.items() if applies)
    return _Region(dna, protein, len(head) + len(tail), notes or None)


def _filled_in(end: str, bases: int, unaligned: int) -> str:
    instead = ", where the read has others" if unaligned else ""
    return f"{end} {f'{bases} bases' if bases > 1 else 'base'} from the germline{instead}"


def chain_sequences(regions: pl.DataFrame, kind: str) -> pl.DataFrame:
    """`sequence_id` and `sequence` for FASTA: each chain's `dna` or `protein` once, a cell's together."""
    chains = []
    for side in ("heavy_", "light_") if "pairing" in regions else ("",):
        tags = [pl.format("cell_id={}", "cell_id")] if side else []
        tags += [pl.format(f"{name}={{}}", name) for name in ("rank", "clone_id") if "rank" in regions]
        tags += [pl.format(f"{name}={{}}", side + name) for name in ("locus", "filled_bases", "notes")]
        header = pl.concat_str(f"{side}sequence_id", *tags, separator=" ", ignore_nulls=True)
        chains.append(regions.select(sequence_id=header, sequence=side + kind).with_row_index())
    ordered = pl.concat(chains).sort("index", maintain_order=True).drop("index")
    return ordered.drop_nulls("sequence").unique(maintain_order=True)
