"""Second looks at the gaps of an alignment, with what is known of antibodies.

An alignment is an array of `pairs`, as `align_in_band` gives it. A *run* is a stretch of it without gaps,
and its *offset* is the query position less the template position. Scores are in quarters of a nat.
"""

from clonaire.annotation.layout import ANCHOR
from clonaire.kernels.align import UNPAIRED, Scoring, pair_score
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.jit import Record, kernel

# Together these two are worth less than a mismatch in a clean read, which so gains no false mutation.
_IN_CDR, _BETWEEN_CODONS = 8, 8
_ONE_GAP = 16  # For explaining two nearby gaps as one of whole codons.

_BROKEN_ANCHOR = 8  # Selection keeps the anchors, so a mismatch there costs this much more.
_TRIMMED_PAST_ANCHOR = 16
_NEAR_ANCHOR = 24  # A gap farther from the anchor leaves enough matches for the aligner to find it.
_LONGEST_NEAR_ANCHOR = 12
_NEVER = -(2**20)


@kernel
def settle_gaps(gene: Record, read: Bytes, scoring: Scoring, pairs: Ints, start: int, scores: Ints) -> None:
    """Move the gaps of a V that keep the frame between codons and into a CDR, where the bases allow it."""
    first, second = start, _next_run(pairs, start)
    while second < pairs.size:
        third = _next_run(pairs, second)
        if third < pairs.size and _merge(gene, read, scoring, pairs, (first, second, third), scores):
            second = _next_run(pairs, first)
            continue
        left, right, end = pairs[first] - first, pairs[second] - second, _run_end(pairs, second)
        if (left - right) % 3 == 0:
            _score_splits(gene.bases[:], read, (first, end), (left, right), scoring, scores)
            _lay_split(
                pairs, (first, end), (left, right), _best_split(gene, first, end, left - right, scores)
            )
        first, second = _next_run(pairs, first), third


@kernel
def reach_anchor(
    template: Bytes, query: Bytes, anchor: int, end: int, scoring: Scoring, pairs: Ints, scores: Ints
) -> int:
    """Open a gap before the anchor codon, if that restores it. Return where the alignment now ends.

    Few bases of a gene follow its anchor, too few for a local alignment to pay for a gap by them alone.
    """
    offset, start = pairs[end - 1] - end + 1, end - 1
    if end >= anchor + 3 and _mismatches(template, query, anchor, offset) == 0:
        return end
    while start > max(anchor - _NEAR_ANCHOR, 0) and 0 <= pairs[start - 1] == start - 1 + offset:
        start -= 1
    if not anchor - _NEAR_ANCHOR <= start < anchor - 1 or anchor + 3 > template.size:
        return end
    best = max(
        _score_run(template, query, start, anchor, offset, scoring)
        + _score_from_anchor(template, query, anchor, offset, scoring),
        _score_run(template, query, start, min(end, anchor), offset, scoring) - _TRIMMED_PAST_ANCHOR,
    )
    chosen, chosen_split = offset, 0
    for other in range(offset - _LONGEST_NEAR_ANCHOR, offset + _LONGEST_NEAR_ANCHOR + 1):
        if other == offset or not start + offset < anchor + other <= query.size - 3:
            continue
        if _mismatches(template, query, anchor, other) > 1:
            continue
        _score_splits(template, query, (start, anchor), (offset, other), scoring, scores)
        rest = _score_from_anchor(template, query, anchor, other, scoring) - _gap_cost(
            offset - other, scoring
        )
        for split in range(start + 1, anchor - max(offset - other, 0) + 1):
            if scores[split] + rest > best:
                best, chosen, chosen_split = scores[split] + rest, other, split
    if chosen == offset:
        return end
    end = _end_of_match(template, query, anchor + 3, chosen, scoring)[1]
    for at in range(end, pairs.size):
        pairs[at] = UNPAIRED
    _lay_split(pairs, (start, end), (offset, chosen), chosen_split)
    return end


@kernel
def _merge(
    gene: Record, read: Bytes, scoring: Scoring, pairs: Ints, runs: tuple[int, int, int], scores: Ints
) -> bool:
    """Take out the middle one of three runs, if one gap of whole codons or none explains the read as well."""
    first, second, third = runs
    left, middle, right = pairs[first] - first, pairs[second] - second, pairs[third] - third
    if (left - right) % 3:
        return False
    apart = -_gap_cost(left - middle, scoring) - _gap_cost(middle - right, scoring)
    for run in runs:
        apart += _score_run(gene.bases[:], read, run, _run_end(pairs, run), pairs[run] - run, scoring)
    end = _run_end(pairs, third)
    _score_splits(gene.bases[:], read, (first, end), (left, right), scoring, scores)
    split = _best_split(gene, first, end, left - right, scores)
    if scores[split] - _gap_cost(left - right, scoring) + _ONE_GAP < apart:
        return False
    _lay_split(pairs, (first, end), (left, right), split)
    return True


@kernel
def _best_split(gene: Record, start: int, end: int, shift: int, scores: Ints) -> int:
    deleted, best, chosen = max(shift, 0), _NEVER, start + 1
    for split in range(start + 1, end - deleted):
        score = scores[split] + _BETWEEN_CODONS * ((split - ANCHOR) % 3 == 0)
        for cdr in (0, 2):
            score += _IN_CDR * (gene.regions[cdr] <= split <= gene.regions[cdr + 1] - deleted)
        if score > best:
            best, chosen = score, split
    return chosen


@kernel
def _score_splits(
    template: Bytes,
    query: Bytes,
    sites: tuple[int, int],
    offsets: tuple[int, int],
    scoring: Scoring,
    scores: Ints,
) -> None:
    """Set scores[split] to the score of the sites, if the first offset gives way to the second there."""
    (start, end), (left, right) = sites, offsets
    deleted = max(left - right, 0)
    score = _score_run(template, query, start + deleted, end, right, scoring)
    for site in range(start, end - deleted):
        score += _score_site(template, query, site, left, scoring)
        score -= _score_site(template, query, site + deleted, right, scoring)
        scores[site + 1] = score


@kernel
def _lay_split(pairs: Ints, sites: tuple[int, int], offsets: tuple[int, int], split: int) -> None:
    left, right = offsets
    for site in range(sites[0], sites[1]):
        is_deleted = split <= site < split + left - right
        pairs[site] = UNPAIRED if is_deleted else site + (left if site < split else right)


@kernel
def _score_from_anchor(template: Bytes, query: Bytes, anchor: int, offset: int, scoring: Scoring) -> int:
    codon = _score_run(template, query, anchor, anchor + 3, offset, scoring)
    beyond = _end_of_match(template, query, anchor + 3, offset, scoring)[0]
    return codon + beyond - _BROKEN_ANCHOR * _mismatches(template, query, anchor, offset)


@kernel
def _end_of_match(
    template: Bytes, query: Bytes, start: int, offset: int, scoring: Scoring
) -> tuple[int, int]:
    """The score and the end of the best run from a site on."""
    score, best = 0, (0, start)
    for site in range(start, template.size):
        score += _score_site(template, query, site, offset, scoring)
        if score > best[0]:
            best = (score, site + 1)
    return best


@kernel
def _mismatches(template: Bytes, query: Bytes, codon: int, offset: int) -> int:
    return -_score_run(template, query, codon, codon + 3, offset, Scoring(0, 1, 0, 0, 0))


@kernel
def _score_run(template: Bytes, query: Bytes, start: int, end: int, offset: int, scoring: Scoring) -> int:
    score = 0
    for site in range(start, end):
        score += _score_site(template, query, site, offset, scoring)
    return score


@kernel
def _score_site(template: Bytes, query: Bytes, site: int, offset: int, scoring: Scoring) -> int:
    return pair_score(template[site], query[site + offset], scoring) if 0 <= site + offset < query.size else 0


@kernel
def _gap_cost(shift: int, scoring: Scoring) -> int:
    return scoring.gap_open + abs(shift) * scoring.gap_extend if shift else 0


@kernel
def _run_end(pairs: Ints, start: int) -> int:
    end = start + 1
    while end < pairs.size and pairs[end] == pairs[end - 1] + 1:
        end += 1
    return end


@kernel
def _next_run(pairs: Ints, start: int) -> int:
    site = _run_end(pairs, start)
    while site < pairs.size and pairs[site] == UNPAIRED:
        site += 1
    return site
