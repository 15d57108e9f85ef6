"""Kernels that split FASTA and FASTQ text into records, whatever the line lengths and line ends."""

from typing import NamedTuple

import numpy as np

from clonaire.kernels.arrays import Bytes
from clonaire.kernels.jit import kernel
from clonaire.kernels.packed import Packed

OK, INCOMPLETE, BAD_START, BAD_LETTER, BAD_QUALITY = range(5)
SKIP, INVALID = 0, 1
_LF, _CR, _SPACE, _PLUS, _SEMICOLON, _GREATER, _AT = b"\n\r +;>@"


class Records(NamedTuple):
    headers: Packed
    sequences: Packed
    qualities: Packed


def spelling(*, keep_gaps: bool) -> Bytes:
    """What each byte of a sequence line becomes: upper case, T for U, no spaces or position numbers."""
    table = np.full(256, INVALID, np.uint8)
    letters = np.arange(ord("A"), ord("Z") + 1)
    table[letters] = table[letters + 32] = letters
    table[list(b"Uu")] = ord("T")
    table[list(b"*?")] = ord("N")
    table[list(b" \t\r\n0123456789")] = SKIP
    table[list(b".-")] = ord(".") if keep_gaps else SKIP
    return table


@kernel
def parse_records(text: Bytes, is_last: bool, letters: Bytes, out: Records) -> tuple[int, int, int]:
    """Fill `out` with whole records. Return their number, a status, and where the rest or the fault is."""
    at = count = 0
    while count + 1 < out.headers.offsets.size:
        at = _skip_blank_lines(text, at)
        if at == text.size:
            break
        status, end = _parse_record(text, at, is_last, letters, out, count)
        if status != OK:
            return count, status, at if status == INCOMPLETE else end
        at, count = end, count + 1
    return count, OK, at


@kernel
def _parse_record(
    text: Bytes, at: int, is_last: bool, letters: Bytes, out: Records, row: int
) -> tuple[int, int]:
    is_fastq = text[at] == _AT
    if not is_fastq and text[at] != _GREATER:
        return BAD_START, at
    end = _line_end(text, at)
    _copy_header(text[at + 1 : end], out.headers, row)
    at = end + _copy_sequence(text[end:], letters, out.sequences, row)
    if at == text.size and (is_fastq or not is_last):
        return INCOMPLETE, at
    if at < text.size and (text[at] != (_PLUS if is_fastq else _GREATER) or text[at - 1] > _CR):
        return BAD_LETTER, at
    if not is_fastq:
        out.qualities.offsets[row + 1] = out.qualities.offsets[row]
        return OK, at
    length = out.sequences.offsets[row + 1] - out.sequences.offsets[row]
    return _copy_quality(text, _line_end(text, at), length, is_last, out.qualities, row)


@kernel
def _skip_blank_lines(text: Bytes, at: int) -> int:
    while at < text.size and (text[at] <= _SPACE or text[at] == _SEMICOLON):
        at = _line_end(text, at) if text[at] == _SEMICOLON else at + 1
    return at


@kernel
def _line_end(text: Bytes, at: int) -> int:
    while at < text.size and text[at] != _LF and text[at] != _CR:
        at += 1
    return at


@kernel
def _copy_header(line: Bytes, headers: Packed, row: int) -> None:
    header = headers.data[headers.offsets[row] :]
    for at in range(line.size):
        header[at] = max(line[at], _SPACE)  # A tab would break the table that the id goes into.
    headers.offsets[row + 1] = headers.offsets[row] + line.size


@kernel
def _copy_sequence(text: Bytes, letters: Bytes, sequences: Packed, row: int) -> int:
    """Copy up to the first byte that cannot be part of a sequence, and return its position."""
    size, stop = np.uint64(sequences.offsets[row]), text.size
    for at in range(text.size):
        letter = letters[text[at]]
        if letter == INVALID:
            stop = at
            break
        sequences.data[size] = letter
        size += np.uint64(letter != SKIP)
    sequences.offsets[row + 1] = size
    return stop


@kernel
def _copy_quality(
    text: Bytes, at: int, length: int, is_last: bool, qualities: Packed, row: int
) -> tuple[int, int]:
    quality, size = qualities.data[qualities.offsets[row] :], 0
    while at < text.size and size < length:
        if text[at] > 126:
            return BAD_QUALITY, at
        quality[size] = text[at]
        size += text[at] > _SPACE
        at += 1
    if size < length or (at == text.size and not is_last):
        return INCOMPLETE, at
    qualities.offsets[row + 1] = qualities.offsets[row] + length
    return (BAD_QUALITY if at < text.size and text[at] > _SPACE else OK), at
