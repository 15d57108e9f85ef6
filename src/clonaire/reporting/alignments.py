"""The members of each listed lineage beside their germline, as the page shows them.

Nothing is aligned anew. Each row's alignment is moved so that its junction starts in IMGT's column, and
the rows that have one germline form a block.
"""

from bisect import bisect
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.clonality.genealogy.branches import cdr3_codons
from clonaire.clonality.genealogy.lone import residues
from clonaire.formats.flags import CHIMERA, flagged
from clonaire.germlines.motifs import CDR1, CDR2, CYS
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.packed import pack

_MASK = "germline_alignment_d_mask"
_TEXTS = ("bases", "own", "mask")  # A row's alignment, its own germline, and that of its lineage.
_WIDTH = 510  # Columns, which hold a junction of 55 codons and the end of J.
_CYS_CODON, _TRP_CODON = 104, 118
# A mask fits a row unless it differs from the row's own germline at more than these shares of bases.
# Relatives may be called as sister genes, but a cell's other chain need not be a relative at all.
_V_OF_RELATIVES, _V_OF_OTHER_CHAINS = 0.1, 0.02
_BEYOND_V = 0.3  # Two J genes differ by less than this, and a J that is out of step by far more.
_BASES, _RESIDUES = b"ACGT", b"ACDEFGHIKLMNPQRSTVWY*"


class Alignments(NamedTuple):
    """The texts of `members` and `blocks` lie on the same columns, with a dot where they have no base."""

    members: pl.DataFrame  # Each `row`'s `block`, `bases`, `protein`, `mutations` and `replacements`.
    blocks: pl.DataFrame  # Each `block`'s germline as `bases` and `protein`, and its `numbering`.
    numberings: pl.DataFrame  # The `codons` and `regions` of each `numbering`, joined by commas.


def line_up(reads: pl.DataFrame, lineages: pl.DataFrame) -> Alignments:
    """`reads` come with the most copies first. The `lineages` may have an `ancestor_junction`."""
    reads = reads.filter(~flagged(reads, CHIMERA))  # Its differences are another gene's, and no mutations.
    ancestors = pl.col("ancestor_junction") if "ancestor_junction" in lineages else pl.lit(None, pl.String)
    known = lineages.select("clone_id", main_locus="locus", ancestor=ancestors)
    rows = _with_germlines(_on_imgt_columns(reads.join(known, "clone_id", maintain_order="left")))
    blocks = _blocks(rows)
    germlines = blocks[rows["block"]]
    members = rows.select("row", "block", "bases", _protein(rows["bases"]))
    members = members.with_columns(
        mutations=_compare(members["bases"], germlines["bases"], _BASES)[0],
        replacements=_compare(members["protein"], germlines["protein"], _RESIDUES)[0],
    )
    return Alignments(members, blocks, _numberings(blocks))


def with_protein(reads: pl.DataFrame) -> pl.DataFrame:
    """Add each read's `protein`, whose first codon starts `protein_offset` bases into its alignment."""
    alignment, start = pl.col("sequence_alignment"), pl.col("v_sequence_start").cast(pl.Int64).fill_null(1)
    unread = alignment.str.extract(r"^([.-]*)").str.len_bytes().cast(pl.Int64)
    to_cdr3 = pl.col("cdr3_start").cast(pl.Int64) - start
    is_gapped = pl.col("germline_alignment").str.contains(".", literal=True)
    offset = pl.when(is_gapped).then(-unread).otherwise(to_cdr3) % 3
    aligned = alignment.str.replace_all(r"[.-]", "")
    whole = pl.col("sequence").str.slice(start - 1, _WIDTH)
    bases = pl.when(pl.col("insertions").is_null()).then(aligned).otherwise(whole)
    framed = reads.select(protein_offset=offset, bases=bases.str.slice(offset))
    return reads.with_columns(framed["protein_offset"], _protein(framed["bases"]))


def _protein(bases: pl.Series) -> pl.Series:
    return residues(bases).alias("protein")


def _on_imgt_columns(reads: pl.DataFrame) -> pl.DataFrame:
    """A row without IMGT's gaps is left out if its junction is not to be found in its alignment."""
    rows = reads.with_columns(
        bases=pl.col("sequence_alignment").str.to_uppercase(),
        own=pl.coalesce("germline_alignment", _MASK).str.to_uppercase(),
        mask=pl.col(_MASK).str.to_uppercase(),
    ).drop_nulls(["bases", "own"])
    rows = _without_insertions(rows)
    found = pl.col("bases").str.find(pl.col("junction").str.to_uppercase(), literal=True).cast(pl.Int64)
    is_gapped = pl.col("own").str.contains(".", literal=True)
    rows = rows.with_columns(start=pl.coalesce(found, pl.when(is_gapped).then(CYS)), is_gapped=is_gapped)
    padded = pl.lit("." * CYS) + pl.col(_TEXTS)
    moved = padded.str.slice(pl.col("start"), _WIDTH).str.strip_chars_end(".").name.keep()
    return rows.drop_nulls("start").with_columns(moved)


def _without_insertions(rows: pl.DataFrame) -> pl.DataFrame:
    """Other tools keep an insertion in the alignment, where it would shift every codon after it."""
    places = rows["own"].str.contains("-", literal=True).arg_true()

    def closed(name: str) -> pl.Series:
        texts = [
            text and "".join(letter for letter, own in zip(text, germline, strict=False) if own != "-")
            for text, germline in zip(rows[name][places], rows["own"][places], strict=True)
        ]
        return rows[name].scatter(places, texts)

    return rows.with_columns(map(closed, _TEXTS)) if places.len() else rows


def _with_germlines(rows: pl.DataFrame) -> pl.DataFrame:
    """Give each row its `germline` and `block`: its lineage's mask if that fits it, and otherwise its own."""

    def unlike(start: int, length: int) -> pl.Series:
        own, mask = (rows[name].str.slice(start, length) for name in ("own", "mask"))
        differing, compared = _compare(own, mask, _BASES)
        return pl.Series(differing / np.maximum(compared, 1))

    is_main = pl.col("locus") == pl.col("main_locus")
    v_limit = pl.when(is_main).then(_V_OF_RELATIVES).otherwise(_V_OF_OTHER_CHAINS)
    fits = (v_limit >= unlike(0, CYS)) & (unlike(CYS, _WIDTH) <= _BEYOND_V)
    rows = rows.with_columns(pl.when(fits).then("mask"), length=pl.col("junction").str.len_bytes())
    calls = pl.concat_str("v_call", "j_call", "length", separator=" ", ignore_nulls=True)
    first_row = pl.first("at").over("clone_id", "locus", pl.coalesce("mask", calls))
    return rows.with_row_index("at").with_columns(
        germline=pl.coalesce("mask", "own"), block=first_row.rank("dense") - 1, is_main=is_main
    )


def _blocks(rows: pl.DataFrame) -> pl.DataFrame:
    """The largest block of a lineage's own locus gets the ancestor's junction, if that fits its mask."""
    blocks = rows.group_by("block", maintain_order=True).agg(
        pl.first("clone_id", "locus", "v_call", "germline", "mask", "ancestor", "is_main", "is_gapped"),
        pl.col("length").drop_nulls().mode().min(),
        size=pl.len(),
    )
    ancestor, germline = pl.col("ancestor"), pl.col("germline").str.pad_end(CYS, ".")
    differing, compared = _compare(blocks["ancestor"], blocks["mask"].str.slice(CYS), _BASES)
    blocks = blocks.with_columns(
        fits=blocks["mask"].is_not_null() & pl.Series(differing <= _BEYOND_V * compared)
    )
    rank = pl.when("is_main", "fits").then("size").rank("ordinal", descending=True).over("clone_id")
    length = ancestor.str.len_bytes()
    whole = germline.str.head(CYS) + ancestor + germline.str.slice(CYS + length)
    blocks = blocks.with_columns(is_ancestor=((rank == 1) & ancestor.is_not_null()).fill_null(False))
    blocks = blocks.with_columns(
        bases=pl.when("is_ancestor").then(whole).otherwise(germline),
        length=pl.when("is_ancestor").then(length).otherwise("length"),
    )
    return blocks.select(
        "block",
        *("clone_id", "locus", "v_call", "is_ancestor", "bases", _protein(blocks["bases"])),
        *("is_gapped", "length"),
        numbering=pl.struct("is_gapped", "length").rank("dense") - 1,
    )


def _numberings(blocks: pl.DataFrame) -> pl.DataFrame:
    kinds = blocks.select("numbering", "is_gapped", "length").unique().sort("numbering")
    rows = [
        [number, *map(",".join, zip(*_places(is_gapped, length), strict=True))]
        for number, is_gapped, length in kinds.rows()
    ]
    schema = {"numbering": pl.Int64, "codons": pl.String, "regions": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def _places(is_gapped: bool, length: int | None) -> list[tuple[str, str]]:
    """The IMGT number and region of each codon. Only IMGT's gaps tell those of V, and only a junction J's."""
    edges, names = (CDR1.start, CDR1.stop, CDR2.start, CDR2.stop), ("FWR1", "CDR1", "FWR2", "CDR2", "FWR3")
    v = [(str(at // 3 + 1), names[bisect(edges, at)]) if is_gapped else ("", "") for at in range(0, CYS, 3)]
    v.append((str(_CYS_CODON), names[-1]))
    if length is None:
        return v
    loop = [(codon, "CDR3") for codon in cdr3_codons(max(round(length / 3) - 2, 0))]
    return [*v, *loop, *((str(_TRP_CODON + at), "FWR4") for at in range(_WIDTH // 3 - len(v) - len(loop)))]


def _compare(firsts: pl.Series, seconds: pl.Series, alphabet: bytes) -> tuple[Ints, Ints]:
    """For each pair of texts, the columns in which they differ and those in which both have a letter."""
    is_letter = np.zeros(256, np.bool_)
    is_letter[list(alphabet)] = True
    first, second = letter_matrix(firsts), letter_matrix(seconds)
    is_compared = is_letter[first] & is_letter[second]
    return (is_compared & (first != second)).sum(axis=1), is_compared.sum(axis=1)


def letter_matrix(texts: pl.Series) -> Bytes:
    """ASCII as [text, column], filled up with dots."""
    fitted = texts.fill_null("").str.replace_all("[^ -~]", "?").str.pad_end(_WIDTH, ".").str.head(_WIDTH)
    return pack(fitted).data.reshape(texts.len(), _WIDTH)
