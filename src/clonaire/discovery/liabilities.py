"""Motifs at which an antibody may be modified or degraded, and its charge.

The motifs are those of the liability table of OPIG's SAbDab, looked for in IMGT's CDRs. The pK values are
those of EMBOSS. A motif is a reason to look, and no prediction: most are never modified.
"""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.discovery.schemes import Scheme, number_chains, positions_of
from clonaire.kernels.arrays import Flags, Floats, Ints
from clonaire.kernels.packed import Packed, pack


class Rule(NamedTuple):
    kind: str
    motif: tuple[str, ...]  # A regular expression for each residue.
    in_cdrs_only: bool


RULES = (
    Rule("glycosylation", ("N", "[^P]", "[ST]"), in_cdrs_only=False),
    Rule("deamidation", ("N", "[GST]"), in_cdrs_only=True),
    Rule("isomerisation", ("D", "[GSTDH]"), in_cdrs_only=True),
    Rule("cleavage", ("D", "P"), in_cdrs_only=True),
    Rule("oxidation", ("[MW]",), in_cdrs_only=True),
)
# An even number of further Cys can form disulphides, as many long CDR3s and VHHs do. An odd number cannot.
UNPAIRED_CYS, EXTRA_CYS = "unpaired Cys", "extra Cys"
REGIONS_READ = ("cdr1_aa", "fwr2_aa", "cdr2_aa", "fwr3_aa", "cdr3_aa", "fwr4_aa")

_MOTIFS = {rule.kind: rule.motif for rule in RULES} | {UNPAIRED_CYS: ("C",), EXTRA_CYS: ("C",)}
_CYS_BEFORE_CDR1 = 4
# Cys is left out, since it is bound in disulphides.
_BASES, _ACIDS = {"H": 6.5, "K": 10.8, "R": 12.5}, {"D": 3.9, "E": 4.1, "Y": 10.1}
_AMINO_END, _CARBOXYL_END = 7.5, 3.6
_BLOOD_PH = 7.4


def find_liabilities(chains: pl.DataFrame, proteins: pl.Series) -> pl.DataFrame:
    """The `row`, `offset` and `kind` of each liability. `chains` has REGIONS_READ, which place the CDRs."""
    proteins = proteins.str.to_uppercase()
    residues, cdrs = pack(proteins), _cdr_bounds(chains, proteins)
    found = []
    for rule in RULES:
        rows, offsets = _matches(residues, rule.motif)
        in_cdr = ((cdrs[rows, :, 0] <= offsets[:, None]) & (offsets[:, None] < cdrs[rows, :, 1])).any(axis=1)
        hits = pl.DataFrame({"row": rows, "offset": offsets}).with_columns(kind=pl.lit(rule.kind))
        found.append(hits.filter(np.asarray(in_cdr)) if rule.in_cdrs_only else hits)
    return pl.concat([*found, _free_cysteines(residues, cdrs)]).sort("row", "offset", maintain_order=True)


def count_liabilities(chains: pl.DataFrame, proteins: pl.Series) -> Ints:
    return np.bincount(find_liabilities(chains, proteins)["row"], minlength=chains.height)


def _cdr_bounds(chains: pl.DataFrame, proteins: pl.Series) -> Ints:
    """As (row, CDR, start or end); -1 for a CDR that is missing. The framework after each tells its place."""
    bounds = []
    for cdr, framework in zip(REGIONS_READ[::2], REGIONS_READ[1::2], strict=True):
        start = pl.lit(proteins).str.find(pl.col(cdr) + pl.col(framework).fill_null(""), literal=True)
        bounds += [start.alias(cdr), (start + pl.col(cdr).str.len_bytes()).alias(framework)]
    table = chains.select(REGIONS_READ).cast(pl.String).with_columns(bounds)
    return table.cast(pl.Int64).fill_null(-1).to_numpy().reshape(-1, 3, 2)


def _matches(residues: Packed, motif: tuple[str, ...]) -> tuple[Ints, Ints]:
    """The row and the offset of every match, overlapping ones too."""
    starts = np.flatnonzero(_letters_matching(motif[0])[residues.data])
    rows = np.searchsorted(residues.offsets, starts, "right") - 1
    fits = starts + len(motif) <= residues.offsets[rows + 1]
    for step, pattern in enumerate(motif[1:], 1):
        fits[fits] = _letters_matching(pattern)[residues.data[starts[fits] + step]]
    return rows[fits], (starts - residues.offsets[rows])[fits]


def _letters_matching(pattern: str) -> Flags:
    return np.array([bool(re.fullmatch(pattern, chr(code))) for code in range(256)])


def _free_cysteines(residues: Packed, cdrs: Ints) -> pl.DataFrame:
    """Those outside the conserved disulphide, and a conserved one that has lost its partner."""
    rows, offsets = _matches(residues, ("C",))
    first, second = cdrs[rows, 0, 0] - _CYS_BEFORE_CDR1, cdrs[rows, 2, 0] - 1
    cysteines = pl.DataFrame(
        {
            "row": rows,
            "offset": offsets,
            "is_first": (abs(offsets - first) <= 1) & (first >= 0),
            "is_second": offsets == second,
            "is_cut": (first < 0) | (second < 0),  # The read lacks one of the two places.
        }
    )
    is_first = pl.col("is_first") & (pl.col("is_first").cum_sum().over("row") == 1)
    is_conserved = is_first | pl.col("is_second")
    cysteines = cysteines.with_columns(is_conserved=is_conserved)
    is_bonded = pl.col("is_conserved") & (pl.col("is_cut") | (pl.col("is_conserved").sum().over("row") == 2))
    kind = pl.when(pl.len().over("row") % 2 == 1).then(pl.lit(UNPAIRED_CYS)).otherwise(pl.lit(EXTRA_CYS))
    return cysteines.filter(~is_bonded).select("row", "offset", kind=kind)


def chemistry(chains: pl.DataFrame, proteins: pl.Series, scheme: Scheme) -> pl.DataFrame:
    """`liabilities` in words, `charge` and `isoelectric_point` of each protein.

    `chains` has their `locus`, regions and alignments. A residue in lower case is the germline's.
    """
    numbered = number_chains(proteins, chains["locus"], scheme)
    layouts = {layout: positions_of(layout) for layout in numbered["layout"].unique()}
    places = {row: (start, layout) for row, start, layout in numbered["row", "start", "layout"].iter_rows()}
    alignments = chains.select(pl.lit(proteins), "sequence_alignment_aa", "germline_alignment_aa").fill_null(
        ""
    )
    cells: list[str | None] = [None] * chains.height
    for row, offsets, kinds in find_liabilities(chains, proteins).group_by("row").agg(pl.all()).iter_rows():
        start, layout = places.get(row, (0, None))
        positions = dict(enumerate(layouts.get(layout, ()), start))
        protein, germline = proteins[row].upper(), _germline_of(*alignments.row(row))
        cells[row] = "; ".join(
            _in_words(kind, offset, protein, germline, positions.get(offset))
            for offset, kind in zip(offsets, kinds, strict=True)
        )
    return pl.DataFrame([pl.Series("liabilities", cells, pl.String), *charges(proteins)])


def _in_words(kind: str, offset: int, protein: str, germline: str, position: str | None) -> str:
    motif = _MOTIFS[kind]
    inherited = germline[offset : offset + len(motif)]
    is_germline = "X" not in inherited and re.fullmatch("".join(motif), inherited)
    residues = "" if kind in (UNPAIRED_CYS, EXTRA_CYS) else f" {protein[offset : offset + len(motif)]}"
    place = position or f"residue {offset + 1}"
    return f"{kind}{residues} at {place}{' (germline)' if is_germline else ''}"


def _germline_of(protein: str, aligned: str, germline: str) -> str:
    """The germline's residue for each one of the protein, or X. The alignments lack insertions."""
    pairs = [pair for pair in zip(aligned, germline, strict=False) if pair[0] not in ".-"]
    ours = "".join(residue for residue, _ in pairs)
    letters = [residue.upper() if residue.islower() else "X" for residue in protein]
    if (start := protein.upper().find(ours)) >= 0:
        blocks = [(start, 0, len(ours))]
    else:
        matcher = SequenceMatcher(None, protein.upper(), ours, autojunk=False)
        blocks = [(block.a, block.b, block.size) for block in matcher.get_matching_blocks()]
    for start, first, size in blocks:
        letters[start : start + size] = [theirs for _, theirs in pairs[first : first + size]]
    return "".join(letters)


def charges(proteins: pl.Series, chains: int | Ints = 1) -> tuple[pl.Series, pl.Series]:
    """`charge` at the pH of blood, and `isoelectric_point`, of proteins that are so many chains each."""
    letters = proteins.str.to_uppercase().fill_null("")
    counts = {name: letters.str.count_matches(name, literal=True).to_numpy() for name in _BASES | _ACIDS}
    bases = [(chains, _AMINO_END), *((counts[name], pk) for name, pk in _BASES.items())]
    acids = [(chains, _CARBOXYL_END), *((counts[name], pk) for name, pk in _ACIDS.items())]

    def charge(ph: Floats | float) -> Floats:
        positive = sum(count / (1 + 10 ** (ph - pk)) for count, pk in bases)
        return np.asarray(positive - sum(count / (1 + 10 ** (pk - ph)) for count, pk in acids))

    neutral = np.full(proteins.len(), 7.0)
    for step in 3.5 / 2 ** np.arange(14):
        neutral += step * np.sign(charge(neutral))
    return (
        pl.Series("charge", charge(_BLOOD_PH)).round(1).set(proteins.is_null(), None),
        pl.Series("isoelectric_point", neutral).round(2).set(proteins.is_null(), None),
    )
