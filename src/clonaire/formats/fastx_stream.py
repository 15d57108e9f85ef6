"""The records of a file of reads, streamed."""

import codecs
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.fastx import (
    BAD_LETTER,
    BAD_QUALITY,
    BAD_START,
    INCOMPLETE,
    Records,
    parse_records,
    spelling,
)
from clonaire.formats.files import MAX_RECORD_BYTES, Source
from clonaire.formats.grids import HEAD_BYTES
from clonaire.formats.instruments import BAM, bam_batches, is_sanger, refuse_other_forms, sanger_record
from clonaire.formats.qualities import doubts_from_case
from clonaire.kernels.arrays import Bytes
from clonaire.kernels.packed import Packed, to_series

_CHUNK_BYTES = 4 << 20
_FAULTS = {
    INCOMPLETE: "the file ends inside this FASTQ record. Copy it again, or remove the record",
    BAD_START: "expected a header (> or @), found {found!r}. Give reads as FASTA or FASTQ",
    BAD_LETTER: "{found!r} cannot be part of a sequence. Remove it, or put its header on a new line",
    BAD_QUALITY: "the qualities do not match the bases of this FASTQ record. Mend or remove the record",
}


def record_batches(
    source: Source, batch_size: int, *, keep_gaps: bool, marks_doubts: bool = False
) -> Iterator[pl.DataFrame]:
    """Frames of `header`, `sequence` and `quality`. With `marks_doubts`, lower case means a low quality."""
    head, total = head_of(source), 0
    if is_sanger(source, head):
        batches = iter([sanger_record(source)])
    elif head.startswith(BAM):
        batches = bam_batches(source, batch_size)
    elif marks_doubts:
        letters = spelling(keep_gaps=keep_gaps)
        letters[list(b"acgt")] = list(b"acgt")
        batches = map(doubts_from_case, text_batches(source, batch_size, letters))
    else:
        batches = text_batches(source, batch_size, spelling(keep_gaps=keep_gaps))
    for batch in batches:
        total += batch.height
        yield batch
    if not total:
        raise InputError(f"{source.name} holds no sequences. Check that it is the file you meant.")


def head_of(source: Source) -> bytes:
    """The first bytes of a file, which tell what it is."""
    with source.open() as read:
        head = read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    refuse_other_forms(source.name, head)
    return head


def text_batches(source: Source, batch_size: int, letters: Bytes) -> Iterator[pl.DataFrame]:
    with source.open() as read:
        text = _Text(source.name, read)
        while text.rest.size or not text.ended:
            records = Records(*(_room(text.rest.size, batch_size) for _ in Records._fields))
            count, status, at = parse_records(text.rest, text.ended, letters, records)
            if status > INCOMPLETE or (status == INCOMPLETE and text.ended):
                found = (
                    text.rest[at : at + (20 if status == BAD_START else 1)].tobytes().decode(errors="replace")
                )
                raise InputError(f"{text.place(at)}: {_FAULTS[status].format(found=found)}.")
            if count:
                yield _frame(records, count, text, at)
            text.advance(at, read_more=count < batch_size)


class _Text:
    """The part of a stream that has been read and not yet parsed."""

    def __init__(self, name: str, read: Callable[[int], bytes]) -> None:
        self._name, self._read, self._line = name, read, 1
        first = read(_CHUNK_BYTES)
        self.rest = np.frombuffer(bytearray(first.removeprefix(codecs.BOM_UTF8)), np.uint8)
        self.ended = len(first) < _CHUNK_BYTES

    def advance(self, parsed: int, *, read_more: bool) -> None:
        self._line += self._lines_before(parsed)
        self.rest = self.rest[parsed:]
        if self.ended or (not read_more and self.rest.size > _CHUNK_BYTES // 2):
            return
        if self.rest.size > MAX_RECORD_BYTES:
            limit = MAX_RECORD_BYTES >> 20
            raise InputError(f"{self.place(0)}: this record is over {limit} MB. Give reads, not a genome.")
        more = self._read(max(_CHUNK_BYTES, self.rest.size))
        self.rest, self.ended = np.concatenate([self.rest, np.frombuffer(more, np.uint8)]), not more

    def place(self, at: int) -> str:
        return f"{self._name}, line {self._line + self._lines_before(at)}"

    def _lines_before(self, at: int) -> int:
        return int(np.count_nonzero(self.rest[:at] == ord("\n")))


def _room(size: int, count: int) -> Packed:
    return Packed(np.empty(size + 1, np.uint8), np.zeros(count + 1, np.int64))


def _frame(records: Records, count: int, text: _Text, parsed: int) -> pl.DataFrame:
    headers, sequences, qualities = (
        Packed(part.data[: part.offsets[count]].copy(), part.offsets[: count + 1]) for part in records
    )
    try:
        if headers.data.max(initial=0) > 127:
            text.rest[:parsed].tobytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{text.place(error.start)}: this is not UTF-8. Save the file as UTF-8.") from error
    header = to_series(headers, "header").str.strip_chars()
    return pl.DataFrame([header, to_series(sequences, "sequence"), to_series(qualities, "quality")])


def are_proteins(sequences: pl.Series) -> bool:
    """Whether most of the first sequences have many letters that stand for no base."""
    sample = sequences.head(100).drop_nulls()
    return bool((sample.str.count_matches("[EFILPQ]") * 20 > sample.str.len_bytes()).sum() * 2 > sample.len())


def refuse_protein(name: str, sequences: pl.Series) -> None:
    if are_proteins(sequences):
        raise InputError(
            f"{name} holds protein sequences. Give the nucleotide sequences instead. "
            "Proteins will do for `annotate`, for `number` and as the seeds of `search`."
        )
