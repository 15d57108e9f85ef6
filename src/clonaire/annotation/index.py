"""A reference as the arrays that kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clonaire.annotation.d_grid import MAX_LANES, lay_grid
from clonaire.annotation.kin import Kin, find_kin
from clonaire.annotation.layout import ANCHOR, GENE_WIDTH
from clonaire.errors import InputError
from clonaire.germlines.reference import Allele, Reference
from clonaire.germlines.sharing import once_for_each_reference
from clonaire.kernels.alphabet import N, encode
from clonaire.kernels.arrays import Bytes, Ints, Words
from clonaire.kernels.bits import bits_of, planes_of
from clonaire.kernels.jit import Records, record_type, records
from clonaire.model.parameters import FWR4_PLACE, JUNCTION_PLACE, TRIMS, V_CODONS, contexts
from clonaire.nomenclature.loci import LOCI, TABLE
from clonaire.nomenclature.names import family_of

SEED = 8  # Bases in the words that vote for a V diagonal.
INVERTED_SEED = 10  # Inverted Ds are weighed only for reads that share a word this long with one.
J_SEARCH_LEAD = 30  # J is searched for with 64 bases, so many of them before the anchor.
FAMILY_END = ANCHOR + 3 - 64
COLUMN_WORDS = 5
MAX_ALLELES = 8192
MAX_C_GENES = 64
C_WIDTH = 300
WINDOW = 320  # The longest stretch between the sure parts of V and J.

GENE = record_type(
    locus=np.int64,
    start=np.int64,
    end=np.int64,
    own_start=np.int64,  # A partial allele borrows the bases outside its own range.
    own_end=np.int64,
    shape_id=np.int64,  # Alleles of one shape have their CDRs at the same places.
    regions=(np.int64, 4),
    search=(np.uint64, 3),
    bases=(np.uint8, GENE_WIDTH),
    column=(np.int16, GENE_WIDTH),  # In the IMGT-gapped allele.
    place=(np.int16, GENE_WIDTH),
    context=(np.int16, GENE_WIDTH),
    # The model sets the rest.
    prior=np.float64,
    trim=(np.float64, TRIMS),
    mutability=(np.float32, GENE_WIDTH),
    substitution=(np.float32, (4, GENE_WIDTH)),
)

# All D alleles end to end, then all inverted, with an empty lane after each.
LANES = record_type(
    alleles=np.int64,  # Their number, the inverted not counted.
    starts=(np.int64, MAX_LANES // 2),  # Entry i fills the lanes from starts[i] to starts[i + 1] - 1.
    bases=(np.uint8, MAX_LANES),
    place=(np.int16, MAX_LANES),
    context=(np.int16, MAX_LANES),
    mutability=(np.float32, MAX_LANES),
    substitution=(np.float32, (4, MAX_LANES)),
)

LOCUS = record_type(
    v_range=(np.int64, 2),
    kin_range=(np.int64, 2),
    j_range=(np.int64, 2),
    joined_range=(np.int64, 2),  # Holds every J allele that the locus's V genes may join.
    d_range=(np.int64, 2),
    d_blocks=(np.int64, 2),  # The first of its blocks in the grid, and their number without the inverted.
    has_d=np.bool_,
    inserts=(np.float64, (2, WINDOW + 1)),  # The lengths of the N region next to V, and next to J.
    direct=(np.float64, WINDOW + 1),  # The same where there is no D, times the chance of that.
    n_odds=(np.float64, (5, 5)),  # Of a base in an N region after another, against a random base.
)

CONSTANT = record_type(locus=np.int64, gene=np.int64, length=np.int64, bases=(np.uint8, C_WIDTH))


class Index(NamedTuple):
    v: Records
    j: Records
    d: Records  # One LANES,
    d_grid: Records  # and the same as one GRID.
    c: Records
    loci: Records
    v_planes: Words  # (plane, word, allele), of the alleles' own bases.
    completed_planes: Words  # The same with borrowed bases.
    column_planes: Words  # The same on IMGT's columns, up to the Cys.
    # The places of word w in V alleles are seed_places[seed_starts[w] : seed_starts[w + 1]].
    seed_starts: Ints
    seed_places: Ints
    inverted_seeds: Bytes  # One bit for each word.
    family_ends: Words  # (plane, family): the consensus of the 64 bases of V that end with the Cys.
    kin: Kin


@once_for_each_reference
def index_reference(reference: Reference) -> Index:
    """An index that can locate reads. `weights.apply_model` readies it to weigh them."""
    _check_size(reference)
    v, j, d = _v_genes(reference.v), _j_genes(reference.j), _d_lanes(reference.d)
    loci = _loci(reference)
    sites = np.arange(GENE_WIDTH)
    own = np.where((v.own_start[:, None] <= sites) & (sites < v.own_end[:, None]), v.bases, N)
    planes = [
        np.ascontiguousarray(planes_of(bases).transpose(0, 2, 1)) for bases in (own, v.bases, _on_columns(v))
    ]
    kin = find_kin(own, np.array(v.locus))
    loci.kin_range = np.searchsorted(kin.bounds, loci.v_range)
    return Index(
        v,
        j,
        d,
        lay_grid(d[0], loci),
        _constants(reference),
        loci,
        planes[0],
        planes[1],
        planes[2],
        *_seeds(v.bases),
        _inverted_seeds(d),
        _family_ends(v.bases, reference.v),
        kin,
    )


def constant_genes(reference: Reference) -> list[str]:
    """The gene that each bit of a frame's `c_genes` stands for."""
    return sorted({allele.gene for allele in reference.c})


def _check_size(reference: Reference) -> None:
    sizes = {
        "V alleles": (len(reference.v), MAX_ALLELES),
        "J alleles": (len(reference.j), MAX_ALLELES),
        "bases of D": (sum(len(allele.sequence) + 2 for allele in reference.d), MAX_LANES // 2 - 128),
        "constant genes": (len(constant_genes(reference)), MAX_C_GENES),
    }
    for what, (size, limit) in sizes.items():
        if size > limit:
            raise InputError(
                f"{reference.name} has {size} {what}; the limit is {limit}. Build it from fewer."
            )


def _loci(reference: Reference) -> Records:
    loci = records(LOCUS, len(LOCI))
    for ranges, alleles in zip(
        (loci.v_range, loci.d_range, loci.j_range), (reference.v, reference.d, reference.j), strict=True
    ):
        numbers = [LOCI.index(allele.locus) for allele in alleles]
        ranges[:] = np.searchsorted(numbers, np.arange(len(LOCI))[:, None] + [0, 1])
    loci.has_d = loci.d_range[:, 0] < loci.d_range[:, 1]
    for name, locus in zip(LOCI, loci, strict=True):
        joined = loci.j_range[[LOCI.index(other) for other in TABLE[name].joins]]
        locus.joined_range = joined.min(), joined.max()
    return loci


def _blank_genes(alleles: Sequence[Allele]) -> Records:
    genes = records(GENE, len(alleles))
    genes.locus = [LOCI.index(allele.locus) for allele in alleles]
    genes.bases = N
    return genes


def _v_genes(alleles: Sequence[Allele]) -> Records:
    genes = _blank_genes(alleles)
    genes.start = [ANCHOR - allele.anchor for allele in alleles]
    genes.end = genes.start + [len(allele.completed) for allele in alleles]
    genes.own_start = genes.start + [len(allele.borrowed_start) for allele in alleles]
    genes.own_end = genes.end - [len(allele.borrowed_end) for allele in alleles]
    genes.regions = genes.start[:, None] + [allele.regions for allele in alleles]
    genes.shape_id = np.unique(genes.regions, axis=0, return_inverse=True)[1]
    bounds = zip(genes.start, genes.end, genes.own_start, genes.own_end, strict=True)
    for allele, bases, column, (start, end, first, last) in zip(
        alleles, genes.bases, genes.column, bounds, strict=True
    ):
        bases[start:end] = encode(allele.completed)
        own = np.flatnonzero(np.frombuffer(allele.gapped.encode(), np.uint8) != ord("."))
        column[:first] = own[0] + np.arange(-first, 0)
        column[first:last] = own
        column[last:] = own[-1] + 1 + np.arange(GENE_WIDTH - last)
    genes.place = np.clip(genes.column // 3, 0, V_CODONS - 1)
    genes.place[:, ANCHOR + 3 :] = JUNCTION_PLACE
    genes.context = contexts(genes.bases)
    return genes


def _j_genes(alleles: Sequence[Allele]) -> Records:
    genes = _blank_genes(alleles)
    genes.end = genes.own_end = [ANCHOR + allele.anchor for allele in alleles]
    genes.start = genes.own_start = genes.end - [len(allele.sequence) for allele in alleles]
    for allele, bases, start, end in zip(alleles, genes.bases, genes.start, genes.end, strict=True):
        bases[start:end] = encode(allele.sequence)[::-1]
    genes.place = np.where(np.arange(GENE_WIDTH) < ANCHOR, FWR4_PLACE, JUNCTION_PLACE)
    genes.context = contexts(genes.bases[:, ::-1])[:, ::-1]
    searched = genes.bases[:, ANCHOR + J_SEARCH_LEAD - 64 : ANCHOR + J_SEARCH_LEAD][:, ::-1]
    genes.search = planes_of(searched)[:, :, 0].T
    return genes


def _d_lanes(alleles: Sequence[Allele]) -> Records:
    forward = [encode(allele.sequence) for allele in alleles]
    entries = forward + [np.where(codes == N, N, 3 - codes)[::-1] for codes in forward]
    starts = np.cumsum([2] + [codes.size + 1 for codes in entries])
    lanes = records(LANES, 1)
    lanes.alleles, lanes.starts[:, : starts.size], lanes.bases = len(alleles), starts, N
    for codes, start in zip(entries, starts, strict=False):
        lanes.bases[0, start : start + codes.size] = codes
    lanes.place, lanes.context = JUNCTION_PLACE, contexts(lanes.bases)
    return lanes


def _constants(reference: Reference) -> Records:
    genes = constant_genes(reference)
    distinct = sorted({(allele.locus, allele.gene, allele.sequence[:C_WIDTH]) for allele in reference.c})
    constants = records(CONSTANT, len(distinct))
    constants.locus = [LOCI.index(locus) for locus, _, _ in distinct]
    constants.gene = [genes.index(gene) for _, gene, _ in distinct]
    constants.length = [len(sequence) for _, _, sequence in distinct]
    for bases, (_, _, sequence) in zip(constants.bases, distinct, strict=True):
        bases[: len(sequence)] = encode(sequence)
    return constants


def _seeds(bases: Bytes) -> tuple[Ints, Ints]:
    # A seed is a byte of each bit plane, and stands at its first base.
    bits = np.lib.stride_tricks.sliding_window_view(bits_of(bases), SEED, axis=-1)
    high, low, known = np.packbits(bits, axis=-1, bitorder="little")[..., 0].astype(np.int64)
    words, places = (high << 8 | low)[known == 255], np.nonzero(known == 255)[-1]
    words, places = np.divmod(np.unique(words * GENE_WIDTH + places, sorted=True), GENE_WIDTH)
    return np.searchsorted(words, np.arange(4**SEED + 1)).astype(np.uint32), places.astype(np.uint16)


def _on_columns(genes: Records) -> Bytes:
    columns, laid = genes.column[:, :ANCHOR], np.full((genes.size, 64 * COLUMN_WORDS), N, np.uint8)
    alleles, sites = np.nonzero((columns >= 0) & (columns < laid.shape[1]))
    laid[alleles, columns[alleles, sites]] = genes.bases[alleles, sites]
    return laid


def _family_ends(bases: Bytes, alleles: Sequence[Allele]) -> Words:
    names, families = np.unique([family_of(one.gene) or one.gene for one in alleles], return_inverse=True)
    counts = np.zeros((names.size, 64, N + 1), np.int64)
    np.add.at(counts, (families[:, None], np.arange(64), bases[:, FAMILY_END : FAMILY_END + 64]), 1)
    return np.ascontiguousarray(planes_of(counts.argmax(axis=2).astype(np.uint8))[:, :, 0])


def _inverted_seeds(lanes: Records) -> Bytes:
    first = lanes.starts[0, lanes.alleles[0]]
    inverted = lanes.bases[0, first : 2 * first + INVERTED_SEED]
    words = np.lib.stride_tricks.sliding_window_view(inverted, INVERTED_SEED)
    seeds = np.zeros(4**INVERTED_SEED, np.bool_)
    seeds[words[(words != N).all(axis=1)] @ 4 ** np.arange(INVERTED_SEED)[::-1]] = True
    return np.packbits(seeds, bitorder="little")
