"""Whole variable regions, from the first codon of V to the last of J, to have genes made."""

import re
from typing import Any

import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.kernels.alphabet import RESIDUES, encode
from clonaire.nomenclature.call_text import allele_names
from clonaire.nomenclature.loci import LIGHT
from clonaire.repertoire.partners import cell_numbers

_OF_A_CELL = ("subject_id", "sample_id", "cell_id")
_CARRIED = ("sequence_id", "clone_id", "umi_count", "duplicate_count")
_CALLED = ("locus", "v_call", "d_call", "j_call", "c_call", "cdr1_aa", "cdr2_aa", "cdr3_aa")
_MADE = pl.Schema({"dna": pl.String, "protein": pl.String, "filled_bases": pl.Int64, "notes": pl.String})
_FRAYED = 6  # Mutations can make an alignment stop so many bases short of a gene's end.


def variable_regions(rows: pl.DataFrame, aligned: pl.DataFrame, reference: Reference) -> pl.DataFrame:
    """One row for each read, or for each pairing of a cell. `aligned` is our annotation of the rows."""
    made = pl.DataFrame([_complete(read, reference) for read in aligned.to_dicts()], _MADE, orient="row")
    chains = pl.DataFrame(
        [*(rows[name] for name in _CARRIED if name in rows), *aligned.select(_CALLED), *made]
    )
    if "c_call" in rows:  # It may have come from a primer that is no longer in the read.
        chains = chains.with_columns(rows["c_call"].cast(pl.String).fill_null(chains["c_call"]))
    places, cells = [rows[name] for name in _OF_A_CELL if name in rows], cell_numbers(rows)
    if not cells.count():
        return pl.DataFrame([*places, *chains])
    # A row without a cell stands alone, and so does one that is no antibody.
    cells = cells.set(chains["locus"].is_null(), None)
    cells = cells.cast(pl.Int64).fill_null(-pl.int_range(1, rows.height + 1, eager=True)).alias("cell")
    return _paired(pl.DataFrame([cells, *places]).unique("cell", maintain_order=True), chains, cells)


def _paired(pairs: pl.DataFrame, chains: pl.DataFrame, cells: pl.Series) -> pl.DataFrame:
    is_light, remarks = chains["locus"].is_in(LIGHT).fill_null(False), []
    for side, is_own in (("heavy", ~is_light), ("light", is_light)):
        own = chains.select(pl.all().name.prefix(f"{side}_"), cells).filter(is_own)
        own = own.with_columns(pl.len().over("cell").alias(side))
        pairs = pairs.join(own, on="cell", how="left", maintain_order="left_right")
        remarks.append(
            pl.when(pl.col(side).is_null())
            .then(pl.lit(f"no {side} chain"))
            .when(pl.col(side) > 1)
            .then(pl.format(f"{{}} {side} chains", side))
        )
    pairing = pl.concat_str(remarks, separator="; ", ignore_nulls=True).replace("", None)
    return pairs.with_columns(pairing=pairing).drop("cell", "heavy", "light", "light_d_call")


def _complete(
    read: dict[str, Any], reference: Reference
) -> tuple[str | None, str | None, int | None, str | None]:
    """Bases from the germline are in lower case, and so is any residue that has one."""
    if read["junction"] is None:
        return None, None, None, read["failure"] or "no junction"
    v, j = (reference.by_name[allele_names(read[column])[0]] for column in ("v_call", "j_call"))
    skipped = re.match(r"(?:\d+S)?(?:(\d+)N)?", read["v_cigar"])
    assert skipped is not None
    head = v.completed[: len(v.borrowed_start) + int(skipped[1] or 0)]
    # The last base or two of J belong to the first codon of the constant region.
    lacking = len(j.sequence) - (len(j.sequence) - j.anchor) % 3 - read["j_germline_end"]
    start, end = read["v_sequence_start"] - 1, read["j_sequence_end"]
    if lacking <= 0 or (lacking <= _FRAYED and read["c_call"]):  # The read runs on, and so has the bases.
        end, lacking = end + lacking, 0
    tail = j.sequence[read["j_germline_end"] :][:lacking]
    dna = head.lower() + read["sequence"][start:end] + tail.lower()
    protein = _translate(dna)
    faults = {
        "stop codon": "*" in protein,
        "frameshift": not read["vj_in_frame"] or read["v_frameshift"] or read["j_frameshift"],
        "unclear bases": re.search("[^ACGTacgt]", dna),
    }
    return dna, protein, len(head) + len(tail), "; ".join(name for name in faults if faults[name]) or None


def _translate(dna: str) -> str:
    codons = encode(dna.upper()[: len(dna) // 3 * 3]).reshape(-1, 3)
    residues = RESIDUES[tuple(codons.T)].tobytes().decode()
    return "".join(
        residue if dna[3 * at : 3 * at + 3].isupper() else residue.lower()
        for at, residue in enumerate(residues)
    )


def chain_sequences(regions: pl.DataFrame, kind: str) -> pl.DataFrame:
    """`sequence_id` and `sequence` for FASTA: each chain's `dna` or `protein` once, a cell's together."""
    chains = []
    for side in ("heavy_", "light_") if "pairing" in regions else ("",):
        tags = [pl.format("cell_id={}", "cell_id")] if side else []
        tags += [pl.format(f"{name}={{}}", side + name) for name in ("locus", "filled_bases", "notes")]
        header = pl.concat_str(f"{side}sequence_id", *tags, separator=" ", ignore_nulls=True)
        chains.append(regions.select(sequence_id=header, sequence=side + kind).with_row_index())
    ordered = pl.concat(chains).sort("index", maintain_order=True).drop("index")
    return ordered.drop_nulls("sequence").unique(maintain_order=True)
