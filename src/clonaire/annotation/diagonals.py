"""Finding where in a read a V gene lies, and which allele to align it to.

A diagonal is the read position that falls on frame position 0, plus MARGIN so that it is never negative.
"""

import numpy as np

from clonaire.annotation.index import FAMILY_END, MAX_ALLELES, SEED, Index
from clonaire.annotation.kin import Kin
from clonaire.annotation.layout import ANCHOR, GENE_WIDTH, GENE_WORDS, MAX_READ_LENGTH
from clonaire.kernels.align import Scoring, align_ungapped
from clonaire.kernels.arrays import Ints, Words
from clonaire.kernels.bits import HIGH, KNOWN, LOW, ONE, ZERO, fill_planes, popcount, window
from clonaire.kernels.jit import Record, Records, kernel, record_type

MAX_SHIFT = 64  # Indels up to this length are sought in any doubtful read, and longer ones on a sign of them.
MARGIN = GENE_WIDTH + MAX_SHIFT
_PADDED_LENGTH = MAX_READ_LENGTH + 2 * MARGIN + 128

STRAND = record_type(
    length=np.int64,
    codes=(np.uint8, MAX_READ_LENGTH),
    planes=(np.uint64, (3, _PADDED_LENGTH // 64)),  # Of the codes, with MARGIN unknown bases on each side.
    votes=(np.int16, _PADDED_LENGTH),
)
SCORES = record_type(words=(np.int64, (GENE_WORDS, MAX_ALLELES)), totals=(np.int64, MAX_ALLELES))

NO_DIAGONAL = -1
STRIDE = 4
_BYTE, _LOW_HALF = np.uint64(255), np.uint64(2**32 - 1)
_SURE_MATCHES = 21  # Of 32 bases; chance gives that once in a million.
_FAR_BEHIND = 20  # Matches less mismatches in 64 bases, which is ten more mismatches.
_SURE_PIECE = 90  # The score of some 16 matching bases.
_FEWEST_BEFORE_CYS, _MOST_BEFORE_CYS = 12, 128  # Such a read may have no whole word of V to vote with.


@kernel
def vote(strand: Record, seed_starts: Ints, seed_places: Ints, first: int, last: int) -> int:
    """Let words of the read vote for the diagonals on which some V has them. Return the most votes.

    Of every STRIDE words, those from `first` up to `last` vote.
    """
    votes = strand.votes[: strand.length + 2 * MARGIN]
    for start in range(MARGIN, MARGIN + strand.length, 32):
        high, low, known = _read_word(strand, start)
        for phase in range(first, last):
            for at in range(phase, 32, STRIDE):
                shift = np.uint64(at)
                if known >> shift & _BYTE == _BYTE:
                    word = _seed(high >> shift, low >> shift)
                    for entry in range(seed_starts[word], seed_starts[word + ONE]):
                        votes[np.uint64(start + at - seed_places[entry])] += 1
    return largest(votes)


@kernel
def _seed(high: np.uint64, low: np.uint64) -> np.uint64:
    return (high & _BYTE) << np.uint64(SEED) | low & _BYTE


@kernel
def diagonal_of_short_v(strand: Record, family_ends: Words) -> int:
    """Where, near the start of the read, the end of some family of V fits best."""
    best, highs, lows, knowns = 0, family_ends[HIGH], family_ends[LOW], family_ends[KNOWN]
    for cys in range(_FEWEST_BEFORE_CYS, min(_MOST_BEFORE_CYS, strand.length)):
        diagonal = cys - ANCHOR + MARGIN
        read, top = _read_word(strand, diagonal + FAMILY_END), 0
        for family in range(highs.size):
            top = max(top, _score_word(read, highs[family], lows[family], knowns[family]))
        best = max(best, top << 16 | diagonal)
    return best & 0xFFFF if best >> 16 else NO_DIAGONAL


@kernel
def diagonal_of_piece(
    strand: Record,
    gene: Record,
    sites: tuple[int, int],
    positions: tuple[int, int],
    scoring: Scoring,
    index: Index,
) -> int:
    """The diagonal on which a range of the gene and a range of the read have a clear match, if any."""
    best, chosen, latest = _SURE_PIECE - 1, NO_DIAGONAL, MAX_READ_LENGTH
    for position in range(positions[0], positions[1] - SEED + 1):
        high, low, _ = _read_word(strand, position + MARGIN)
        word = _seed(high, low)
        for entry in range(index.seed_starts[word], index.seed_starts[word + ONE]):
            site = int(np.int64(index.seed_places[entry]))
            offset = position - site
            if sites[0] <= site <= sites[1] - SEED and offset != latest:
                first, last = max(sites[0], positions[0] - offset), min(sites[1], positions[1] - offset)
                template, query, latest = gene.bases[first:last], strand.codes[first + offset :], offset
                score = align_ungapped(template, query, scoring)[2]
                if score > best:
                    best, chosen = score, offset + MARGIN
    return chosen


@kernel
def largest(values: Ints) -> int:
    top = values[0]
    for at in range(values.size):
        top = max(top, values[at])
    return int(top)


@kernel
def position_of(values: Ints, value: int) -> int:
    at = 0
    while values[at] != value:
        at += 1
    return at


@kernel
def prepare_strand(strand: Record) -> None:
    """Clear the votes, and turn the codes into planes."""
    for at in range(strand.length + 2 * MARGIN):
        strand.votes[at] = 0
    for word in range(MARGIN // 64, (strand.length + 2 * MARGIN) // 64 + 2):
        strand.planes[KNOWN, word] = ZERO
    fill_planes(strand.codes[: strand.length], strand.planes, MARGIN // 64)


@kernel
def score_diagonal(
    strand: Record, diagonal: int, v_planes: Words, locus: Record, is_first: bool, scores: Record
) -> None:
    """Score a locus's alleles in stretches of 64 bases. Each keeps its best over the diagonals so far."""
    first, totals = locus.v_range[0], scores.totals[: locus.v_range[1] - locus.v_range[0]]
    for allele in range(totals.size):
        totals[allele] = 0
    for word in range(GENE_WORDS):
        read, best = _read_word(strand, diagonal + 64 * word), scores.words[word]
        highs, lows = v_planes[HIGH, word][first:], v_planes[LOW, word][first:]
        knowns = v_planes[KNOWN, word][first:]
        for allele in range(totals.size):
            score = _score_word(read, highs[allele], lows[allele], knowns[allele])
            best[allele] = max(score, 0 if is_first else best[allele])
            totals[allele] += best[allele]


@kernel
def best_on_diagonal(strand: Record, diagonal: int, index: Index, scores: Record) -> tuple[int, int]:
    """Return the highest total that `score_diagonal` would give, and the first allele that has it."""
    ceilings, best = scores.totals[: index.kin.bounds.size - 1], (-1, 0)
    _fill_ceilings(strand, diagonal, index, ceilings)
    likeliest = position_of(ceilings, largest(ceilings))
    for turn in range(-1, ceilings.size):  # A good score to beat spares nearly all other runs.
        run = likeliest if turn < 0 else turn
        if ceilings[run] >= best[0] and turn != likeliest:
            for allele in range(index.kin.bounds[run], index.kin.bounds[run + 1]):
                total = _total(strand, diagonal, index.v_planes, allele)
                if total > best[0] or (total == best[0] and allele < best[1]):
                    best = (total, allele)
    return best


@kernel
def _fill_ceilings(strand: Record, diagonal: int, index: Index, ceilings: Ints) -> None:
    """The most that each run of kin can score. A locus that falls far behind in one stretch gets no more."""
    probe = _fullest_word(strand, diagonal)
    for run in range(ceilings.size):
        ceilings[run] = 0
    _add_word(strand, diagonal, probe, index.kin, int(np.int64(0)), ceilings)
    least = largest(ceilings) - _FAR_BEHIND
    for locus in range(index.loci.size):
        first, last = index.loci[locus].kin_range[0], index.loci[locus].kin_range[1]
        if first < last and largest(ceilings[first:last]) >= least:
            for word in range(GENE_WORDS):
                if word != probe:
                    _add_word(strand, diagonal, word, index.kin, first, ceilings[first:last])


@kernel
def _total(strand: Record, diagonal: int, planes: Words, allele: int) -> int:
    total, at = 0, np.uint64(allele)
    for word in range(GENE_WORDS):
        read = _read_word(strand, diagonal + 64 * word)
        total += max(
            _score_word(read, planes[HIGH, word, at], planes[LOW, word, at], planes[KNOWN, word, at]), 0
        )
    return total


@kernel
def _fullest_word(strand: Record, diagonal: int) -> int:
    """Of the stretches before the Cys in which the read has most bases, return the last."""
    best = 0
    for word in range(ANCHOR // 64):
        best = max(best, popcount(_read_word(strand, diagonal + 64 * word)[2]) << 8 | word)
    return best & 0xFF


@kernel
def _add_word(strand: Record, diagonal: int, word: int, kin: Kin, first: int, ceilings: Ints) -> None:
    read, loose = _read_word(strand, diagonal + 64 * word), kin.loose[word][first:]
    highs, lows = kin.planes[HIGH, word][first:], kin.planes[LOW, word][first:]
    knowns = kin.planes[KNOWN, word][first:]
    for run in range(ceilings.size if read[2] else 0):
        ceilings[run] += max(_score_word(read, highs[run], lows[run], knowns[run]) + loose[run], 0)


@kernel
def _score_word(
    read: tuple[np.uint64, np.uint64, np.uint64], high: np.uint64, low: np.uint64, known: np.uint64
) -> int:
    """Matches less mismatches."""
    both = read[2] & known
    return popcount(both) - 2 * popcount((read[0] ^ high | read[1] ^ low) & both)


@kernel
def score_of_mosaic(scores: Record, alleles: int) -> int:
    """The total score, if each stretch may come from another allele."""
    total = 0
    for word in range(GENE_WORDS):
        total += largest(scores.words[word][:alleles])
    return total


@kernel
def best_of_other_shape(genes: Records, totals: Ints, shape_id: int) -> int:
    """The best allele whose CDRs lie elsewhere, or -1."""
    best = -1
    for allele in range(genes.size):
        if (best < 0 or totals[allele] > totals[best]) and genes[allele].shape_id != shape_id:
            best = allele
    return best


@kernel
def nearby_range(strand: Record, diagonals: tuple[int, int]) -> tuple[int, int]:
    """The diagonals between and near two given ones, as far as they meet the read."""
    first, second = diagonals
    return max(min(first, second) - MAX_SHIFT, 0), min(max(first, second) + MAX_SHIFT, strand.length + MARGIN)


@kernel
def matching_diagonals(
    strand: Record, diagonals: tuple[int, int], index: Index, allele: int
) -> tuple[int, int]:
    """The range of two diagonals, widened to those nearby on which a part of the allele clearly fits."""
    lowest, highest = min(diagonals[0], diagonals[1]), max(diagonals[0], diagonals[1])
    start, end = nearby_range(strand, diagonals)
    for word in range(GENE_WORDS):
        allele_high, allele_low = index.v_planes[HIGH, word, allele], index.v_planes[LOW, word, allele]
        allele_known = index.v_planes[KNOWN, word, allele]
        for shifted in range(start, end):
            high, low, known = _read_word(strand, shifted + 64 * word)
            equal = ~(high ^ allele_high | low ^ allele_low) & known & allele_known
            if max(popcount(equal & _LOW_HALF), popcount(equal & ~_LOW_HALF)) >= _SURE_MATCHES:
                lowest, highest = min(lowest, shifted), max(highest, shifted)
    return lowest, highest


@kernel
def _read_word(strand: Record, start: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    planes = strand.planes
    return window(planes[HIGH], start), window(planes[LOW], start), window(planes[KNOWN], start)
