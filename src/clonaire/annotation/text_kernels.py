"""Kernels that write the text columns of a batch, with no Python object for a read."""

import numpy as np

from clonaire.annotation.frames import is_gapless
from clonaire.annotation.index import Index
from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.kernels.alphabet import LETTERS
from clonaire.kernels.arrays import Bytes, Flags, Ints
from clonaire.kernels.jit import Record, Records, kernel
from clonaire.kernels.packed import Packed

LISTED = 0.01  # The least probability of a candidate that is written out.
_TIE = 1 - 1e-5  # An allele ties with the best if its probability is at least this share of the best one's.
_DOT, _DASH, _COMMA, _COLON, _ZERO, _UNKNOWN = b".-,:0N"
_CLIP, _SKIP, _MATCH, _INSERT, _DELETE = b"SNMID"


@kernel
def orient(given: Packed, is_reversed: Flags, complements: Bytes, oriented: Packed) -> None:
    for row in range(is_reversed.size):
        start, end = given.offsets[row], given.offsets[row + 1]
        source, target = given.data[start:end], oriented.data[start:end]
        if is_reversed[row]:
            for at in range(source.size):
                target[at] = complements[source[np.uint64(source.size - 1 - at)]]
        else:
            for at in range(source.size):
                target[at] = source[at]


@kernel
def find_in_reads(frames: Records, positions: Ints) -> None:
    """Replace a position in each frame by that in its oriented read."""
    for row in range(frames.size):
        positions[row] = frames[row].origin[min(max(positions[row], 0), FRAME_WIDTH)]


@kernel
def write_alignments(
    reads: Packed,
    frames: Records,
    paths: Records,
    index: Index,
    aligned: Packed,
    germlines: Packed,
) -> None:
    """Write each read and its germline on IMGT's columns."""
    for row in range(frames.size):
        frame, path = frames[row], paths[row]
        if path.v < 0:
            continue
        start, end = aligned.offsets[row], aligned.offsets[row + 1]
        read, germline = aligned.data[start:end], germlines.data[start:end]
        letters, v_width = reads.data[reads.offsets[row] :], read.size - (path.j_end - path.v_end)
        _write_v(letters, frame, path, index.v[path.v], read[:v_width], germline[:v_width])
        _write_after_v(letters, frame, path, index, read[v_width:], germline[v_width:])
        for at in range(path.v_start, path.j_end if frame.has_doubts else 0):
            if frame.doubts[at]:
                read[index.v[path.v].column[at] if at < path.v_end else v_width + at - path.v_end] = _UNKNOWN


@kernel
def _letter(letters: Bytes, frame: Record, at: int) -> int:
    position = frame.origin[np.uint64(at)]
    return _DASH if position == frame.origin[np.uint64(at + 1)] else int(letters[np.uint64(position)])


@kernel
def _write_v(letters: Bytes, frame: Record, path: Record, gene: Record, read: Bytes, germline: Bytes) -> None:
    for column in range(read.size):
        read[column] = germline[column] = _DOT
    for at in range(max(gene.own_start, 0), path.v_end):
        germline[np.uint64(gene.column[at])] = LETTERS[gene.bases[at]]
    for at in range(max(path.v_start, 0), path.v_end):
        read[np.uint64(gene.column[at])] = _letter(letters, frame, at)


@kernel
def _write_after_v(
    letters: Bytes, frame: Record, path: Record, index: Index, read: Bytes, germline: Bytes
) -> None:
    for at in range(read.size):
        read[at], germline[at] = _letter(letters, frame, path.v_end + at), _UNKNOWN
    for at in range(path.d_start, path.d_end):
        germline[at - path.v_end] = LETTERS[index.d[0].bases[path.d_lane + at - path.d_start]]
    for at in range(path.j_start, path.j_end):
        germline[at - path.v_end] = LETTERS[index.j[path.j].bases[frame.j_anchor + ANCHOR - 1 - at]]


@kernel
def compare_alignments(aligned: Packed, germlines: Packed, starts: Ints, ends: Ints, counts: Ints) -> None:
    """Count the matches and the mismatches between two columns. Gaps and unclear bases are neither."""
    for row in range(starts.size):
        start, end = aligned.offsets[row] + starts[row], aligned.offsets[row] + ends[row]
        read, germline = aligned.data[start:end], germlines.data[start:end]
        known = equal = 0
        for at in range(read.size):
            is_known = _is_base(read[at]) & _is_base(germline[at])
            known += is_known
            equal += is_known & (read[at] == germline[at])
        counts[0, row], counts[1, row] = equal, known - equal


@kernel
def _is_base(letter: int) -> bool:
    return bool(
        (letter == LETTERS[0]) | (letter == LETTERS[1]) | (letter == LETTERS[2]) | (letter == LETTERS[3])
    )


@kernel
def write_cigars(
    frames: Records, starts: Ints, ends: Ints, skipped: Ints, lengths: Ints, cigars: Packed
) -> None:
    """The CIGAR of a range of each frame, given the germline bases before it and the read's length."""
    size = 0
    for row in range(frames.size):
        origin, start, end = frames[row].origin, starts[row], ends[row]
        if start < end:
            size = _write_run(cigars.data, size, origin[start] + 0, np.uint8(_CLIP))
            size = _write_run(cigars.data, size, skipped[row], np.uint8(_SKIP))
            size = _write_operations(origin[start : end + 1], cigars.data, size)
            size = _write_run(cigars.data, size, lengths[row] - origin[end], np.uint8(_CLIP))
        cigars.offsets[row + 1] = size


@kernel
def _write_operations(origin: Ints, text: Bytes, size: int) -> int:
    following, run_start, is_deleting = origin[1:], 0, False
    for at in range(0 if is_gapless(origin) else following.size):
        step = following[at] - origin[at]
        if step == 1 and not is_deleting:
            continue
        if (step == 0) != is_deleting:
            size = _write_run(text, size, at - run_start, np.uint8(_DELETE if is_deleting else _MATCH))
            run_start, is_deleting = at, step == 0
        if step > 1:
            size = _write_run(text, size, at + 1 - run_start, np.uint8(_MATCH))
            size, run_start = _write_run(text, size, step - 1, np.uint8(_INSERT)), at + 1
    return _write_run(text, size, following.size - run_start, np.uint8(_DELETE if is_deleting else _MATCH))


@kernel
def _write_run(text: Bytes, size: int, number: int, mark: np.uint8) -> int:
    """Append a number and a letter, unless the number is 0."""
    if number == 0:
        return size
    rest = number
    while rest:
        size, rest = size + 1, rest // 10
    text[size], at = mark, size
    while number:
        at -= 1
        text[at], number = _ZERO + number % 10, number // 10
    return size + 1


@kernel
def write_insertions(reads: Packed, frames: Records, paths: Records, insertions: Packed) -> None:
    """`position:bases` for each insertion, which the alignments leave out."""
    size = 0
    for row in range(frames.size):
        origin, letters = (
            frames[row].origin[paths[row].v_start : paths[row].j_end + 1],
            reads.data[reads.offsets[row] :],
        )
        following = origin[1:]
        for at in range(0 if is_gapless(origin) else following.size):
            if following[at] - origin[at] > 1:
                size = _write_run(
                    insertions.data, _separate(insertions, row, size), origin[at] + 2, np.uint8(_COLON)
                )
                size = _append(insertions.data, size, letters[origin[at] + 1 : following[at]])
        insertions.offsets[row + 1] = size


@kernel
def write_calls(rankings: Records, chosen: Ints, names: Packed, calls: Packed) -> None:
    """The best allele, and those that tie with it."""
    size = 0
    for row in range(rankings.size):
        ranking = rankings[row]
        for rank in range(ranking.listed if chosen[row] >= 0 else 0):
            if ranking.probabilities[rank] >= _TIE * ranking.probabilities[0]:
                size = _append_name(calls, row, size, names, ranking.alleles[rank])
        calls.offsets[row + 1] = size


@kernel
def write_candidates(rankings: Records, names: Packed, candidates: Packed) -> None:
    """`name:probability` for each likely allele, to three decimals."""
    size, text = 0, candidates.data
    for row in range(rankings.size):
        ranking = rankings[row]
        for rank in range(ranking.listed):
            if ranking.probabilities[rank] >= LISTED:
                size = _append_name(candidates, row, size, names, ranking.alleles[rank])
                value = round(1000 * ranking.probabilities[rank])
                text[size], text[size + 1], text[size + 2] = _COLON, _ZERO + value // 1000, _DOT
                for place, unit in enumerate((100, 10, 1)):
                    text[size + 3 + place] = _ZERO + value // unit % 10
                size += 6
        candidates.offsets[row + 1] = size


@kernel
def _append_name(cells: Packed, row: int, size: int, names: Packed, number: int) -> int:
    name = names.data[names.offsets[number] : names.offsets[number + 1]]
    return _append(cells.data, _separate(cells, row, size), name)


@kernel
def _separate(cells: Packed, row: int, size: int) -> int:
    """Add a comma unless the cell is still empty."""
    cells.data[size] = _COMMA
    return size + int(size > cells.offsets[row])


@kernel
def _append(text: Bytes, size: int, more: Bytes) -> int:
    target = text[size:]
    for at in range(more.size):
        target[at] = more[at]
    return size + more.size
