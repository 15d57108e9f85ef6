"""Joining Parquet files of one schema without decoding them, which Polars cannot do.

Their pages are copied as they are. Only the footer is made anew, in Thrift's compact protocol. The numbers of
its fields are those of parquet.thrift in apache/parquet-format.
"""

from io import BytesIO
from typing import IO, Any, TypeAlias

Struct: TypeAlias = dict[int, tuple[int, Any]]  # The type and the value of each field, by its number.

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_SCHEMA, _ROWS, _ROW_GROUPS = 2, 3, 4  # Of the file.
_COLUMNS, _GROUP_START, _ORDINAL = 1, 5, 7  # Of a row group.
_CHUNK_START, _METADATA = 2, 3  # Of a column chunk. Its later fields are page indexes, which are left out.
_PAGE_STARTS = (9, 10, 11, 14)  # Of a chunk's metadata.


class ParquetJoiner:
    """Writes one file to a stream: `add` each part, and then `finish`."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._size, self._rows = stream, len(_MAGIC), 0
        self._footer: Struct = {}
        self._groups: list[bytes] = []
        stream.write(_MAGIC)

    def add(self, part: bytes) -> None:
        end = len(part) - 8 - int.from_bytes(part[-8:-4], "little")
        footer = _read(BytesIO(part[end:-8]), _STRUCT)
        self._footer = self._footer or footer
        if footer[_SCHEMA] != self._footer[_SCHEMA]:
            raise ValueError("The parts of a Parquet file differ in their columns.")
        for group in footer[_ROW_GROUPS][1][1]:
            _move(group, self._size - len(_MAGIC))
            self._groups.append(_encoded(_STRUCT, group))
        self._stream.write(memoryview(part)[len(_MAGIC) : end])
        self._size, self._rows = self._size + end - len(_MAGIC), self._rows + footer[_ROWS][1]

    def finish(self) -> None:
        whole = {_ROWS: (_I64, self._rows), _ROW_GROUPS: (_LIST, (_STRUCT, self._groups))}
        footer = _encoded(_STRUCT, self._footer | whole)
        self._stream.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)


def _move(group: Struct, distance: int) -> None:
    def shift(fields: Struct, *numbers: int) -> None:
        for number in fields.keys() & numbers:
            fields[number] = _I64, fields[number][1] + distance

    group.pop(_ORDINAL, None)
    shift(group, _GROUP_START)
    for chunk in group[_COLUMNS][1][1]:
        shift(chunk, _CHUNK_START)
        shift(chunk[_METADATA][1], *_PAGE_STARTS)
        for number in [number for number in chunk if number > _METADATA]:
            del chunk[number]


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


def _encoded(kind: int, value: Any) -> bytes:
    """The reverse of `_read`. A struct may be given as its bytes."""
    if _I16 <= kind <= _I64:
        return _size(value << 1 ^ value >> 63)
    if kind == _LIST:
        kind, items = value
        head = (
            bytes([len(items) << 4 | kind]) if len(items) < 15 else bytes([0xF0 | kind]) + _size(len(items))
        )
        return head + b"".join(_encoded(kind, item) for item in items)
    if not isinstance(value, dict):
        return bytes(_size(len(value)) + value if kind == _BINARY else value)
    pieces, before = [], 0
    for number, (kind, field) in value.items():
        is_near = 0 < number - before <= 15
        pieces.append(
            bytes([number - before << 4 | kind]) if is_near else bytes([kind]) + _encoded(_I16, number)
        )
        pieces.append(_encoded(kind, field))
        before = number
    return b"".join(pieces) + b"\0"


def _size(size: int) -> bytes:
    digits = bytearray()
    while size > 127:
        digits.append(size & 127 | 128)
        size >>= 7
    return bytes([*digits, size])
