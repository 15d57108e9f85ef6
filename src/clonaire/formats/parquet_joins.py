"""Joining Parquet files of one schema without decoding them, which Polars cannot do.

Their pages are copied as they are. Only the footer is made anew, in Thrift's compact protocol. The numbers of
its fields are those of parquet.thrift in apache/parquet-format.
"""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import groupby, pairwise
from typing import IO, Any, NamedTuple, Self, TypeAlias

Struct: TypeAlias = dict[int, tuple[int, Any]]  # The type and the value of each field, by its number.
Pieces: TypeAlias = list[bytes | int]  # A part of a footer. The numbers are places in the file.

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_ROWS, _ROW_GROUPS = 3, 4  # Of the file.
_COLUMNS, _GROUP_START, _ORDINAL = 1, 5, 7  # Of a row group.
_CHUNK_START, _METADATA = 2, 3  # Of a column chunk. Its later fields are page indexes, which are left out.
_PAGE_STARTS = (9, 10, 11, 14)  # Of a chunk's metadata.


class ParquetPart(NamedTuple):
    """A file that was taken apart, which is the slow half of joining."""

    pages: bytes
    rows: int
    footer: bytes  # Without rows.
    groups: list[Pieces]

    @classmethod
    def of(cls, content: bytes) -> Self:
        end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
        footer = _read(BytesIO(content[end:-8]), _STRUCT)
        groups = [_merged(_encoded(_STRUCT, _movable(group))) for group in footer[_ROW_GROUPS][1][1]]
        return cls(content[len(_MAGIC) : end], footer[_ROWS][1], _with_rows(footer, 0, []), groups)


class ParquetJoiner:
    """Writes one file to a stream: `add` each part, and then `finish`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size, self._rows = stream, 0, 0
        self._footer, self._groups = b"", list[bytes]()
        stream.write(_MAGIC)

    def add(self, part: ParquetPart) -> None:
        self._footer = self._footer or part.footer
        if part.footer != self._footer:
            raise ValueError("The parts of a Parquet file differ in their columns.")
        self._groups += (_joined(group, self._size) for group in part.groups)
        self._stream.write(part.pages)
        self._size, self._rows = self._size + len(part.pages), self._rows + part.rows

    def finish(self) -> None:
        footer = _with_rows(_read(BytesIO(self._footer), _STRUCT), self._rows, self._groups)
        self._stream.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


class _Place(int):
    """A place in the file, which moves with its part."""


def _movable(group: Struct) -> Struct:
    def marked(fields: Struct, *numbers: int) -> Struct:
        return fields | {number: (_I64, _Place(fields[number][1])) for number in fields.keys() & numbers}

    chunks = [
        marked({number: field for number, field in chunk.items() if number < _METADATA}, _CHUNK_START)
        | {_METADATA: (_STRUCT, marked(chunk[_METADATA][1], *_PAGE_STARTS))}
        for chunk in group[_COLUMNS][1][1]
    ]
    group.pop(_ORDINAL, None)
    return marked(group, _GROUP_START) | {_COLUMNS: (_LIST, (_STRUCT, chunks))}


def _with_rows(footer: Struct, rows: int, groups: list[bytes]) -> bytes:
    return _joined(
        _encoded(_STRUCT, footer | {_ROWS: (_I64, rows), _ROW_GROUPS: (_LIST, (_STRUCT, groups))}), 0
    )


def _merged(pieces: Iterable[bytes | int]) -> Pieces:
    runs = groupby(pieces, lambda piece: isinstance(piece, bytes))
    return [piece for is_text, run in runs for piece in ([_joined(run, 0)] if is_text else run)]


def _joined(pieces: Iterable[bytes | int], distance: int) -> bytes:
    return b"".join(piece if isinstance(piece, bytes) else _signed(piece + distance) for piece in pieces)


def _read(source: BytesIO, kind: int) -> Any:
    """One value. A list is the type of its items, and the items. A flag has its value in its type."""
    if _I16 <= kind <= _I64:
        number = _read_size(source)
        return number >> 1 ^ -(number & 1)
    if kind == _STRUCT:
        fields, number = {}, 0
        while head := source.read(1)[0]:
            number = number + (head >> 4) if head >> 4 else _read(source, _I16)
            fields[number] = head & 15, _read(source, head & 15)
        return fields
    if kind == _LIST:
        count, kind = divmod(source.read(1)[0], 16)
        return kind, [_read(source, kind) for _ in range(_read_size(source) if count == 15 else count)]
    return source.read(_read_size(source) if kind == _BINARY else {_TRUE: 0, _FALSE: 0, _BYTE: 1}[kind])


def _read_size(source: BytesIO) -> int:
    size = shift = 0
    while (byte := source.read(1)[0]) > 127:
        size, shift = size | (byte & 127) << shift, shift + 7
    return size | byte << shift


def _encoded(kind: int, value: Any) -> Iterator[bytes | int]:
    """The reverse of `_read`, in pieces. A struct may be given as its bytes."""
    if _I16 <= kind <= _I64:
        yield int(value) if isinstance(value, _Place) else _signed(value)
    elif kind == _LIST:
        kind, items = value
        yield bytes([min(len(items), 15) << 4 | kind]) + (_size(len(items)) if len(items) >= 15 else b"")
        for item in items:
            yield from _encoded(kind, item)
    elif isinstance(value, dict):
        for before, number in pairwise([0, *value]):
            step, (kind, field) = number - before, value[number]
            yield bytes([step << 4 | kind]) if 0 < step <= 15 else bytes([kind]) + _signed(number)
            yield from _encoded(kind, field)
        yield b"\0"
    else:
        yield _size(len(value)) + value if kind == _BINARY else value


def _signed(number: int) -> bytes:
    return _size(number << 1 ^ number >> 63)


def _size(size: int) -> bytes:
    digits = bytearray()
    while size > 127:
        digits.append(size & 127 | 128)
        size >>= 7
    return bytes([*digits, size])
