"""Reads in the forms that instruments write besides FASTQ: unaligned BAM, Sanger traces and bare bases."""

import io
import re
import struct
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import MAX_SETTINGS_BYTES, Source
from clonaire.formats.sample_names import file_stem

BAM, TRACE = b"BAM\1", b"ABIF"
_RECORDS = dict.fromkeys(("header", "sequence", "quality"), pl.String)
_BARE = re.compile(rb"(?i)[ACGTURYKMSWBDHVN\s]+")
_SAM = re.compile(rb"@(?:HD|SQ|RG|PG)\t[A-Z]{2}:|[^\t\n]+\t\d+\t[^\t\n]+\t\d+\t\d+\t(?:\*|\d+[MSH])")
_WIDEST_WRAP, _LONGEST_TRACE = 100, 2000
_POOR_CHANCE = 0.05  # A base that is likelier than this to be wrong counts against its stretch of a trace.
_NO_QUALITY, _TOP_QUALITY = ord("!"), 93


def refuse_other_forms(name: str, head: bytes) -> None:
    """Name the files that people give by mistake, which would otherwise be taken for broken reads."""
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(f"{name} is not UTF-8 but UTF-16, which Excel calls Unicode text. Save it as UTF-8.")
    if _SAM.match(head) or head.startswith(b"CRAM"):
        form = "CRAM" if head.startswith(b"CRAM") else "SAM"
        raise InputError(f"{name} is {form}. Turn it into FASTQ with `samtools fastq`.")


def is_sanger(source: Source, head: bytes) -> bool:
    """Whether a file is a trace, or the bases of one read with no header. A read on each line is neither."""
    if head.startswith(TRACE) or not _BARE.fullmatch(head):
        return head.startswith(TRACE)
    lines = head.split()
    is_wrapped = all(len(line) == len(lines[0]) <= _WIDEST_WRAP for line in lines[:-1])
    is_named = source.path.suffix.lower() == ".seq"
    return bool(lines) and is_wrapped and (is_named or (len(lines) == 1 and len(head) <= _LONGEST_TRACE))


def sanger_record(source: Source) -> pl.DataFrame:
    """The one read of a file, named after it."""
    content = source.content(most=MAX_SETTINGS_BYTES, holding="one Sanger read")
    if content.startswith(TRACE):
        bases, quality = _trace(source.name, content)
    else:
        bases, quality = "".join(content.decode("utf-8-sig").split()), None
    name = "_".join(file_stem(source.path).split())
    return pl.DataFrame(
        [(name, bases.upper().replace("U", "T") or None, quality or None)], _RECORDS, orient="row"
    )


def _trace(name: str, content: bytes) -> tuple[str, str | None]:
    from Bio.SeqIO.AbiIO import AbiIterator  # Few calls need it.

    try:
        record = next(AbiIterator(io.BytesIO(content)))  # type: ignore[no-untyped-call]
    except (ValueError, TypeError, LookupError, StopIteration, struct.error) as error:
        raise InputError(f"{name} is a damaged trace ({error}). Copy it again.") from error
    if "phred_quality" not in record.letter_annotations:
        return str(record.seq), None
    qualities = np.array(record.letter_annotations["phred_quality"]).clip(0, _TOP_QUALITY)
    # Mott's trimming keeps the stretch with the greatest sum of these gains.
    sums = np.append(0, np.cumsum(_POOR_CHANCE - 10 ** (-qualities / 10)))
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    start = int(np.argmin(sums[: end + 1]))
    return str(record.seq)[start:end], bytes((qualities[start:end] + _NO_QUALITY).tolist()).decode()


def bam_batches(source: Source, batch_size: int) -> Iterator[pl.DataFrame]:
    """Frames of `header`, `sequence` and `quality`."""
    import dnaio  # Few calls need it.

    try:
        with dnaio.open(source.path, fileformat="bam") as reader:
            records = ((read.name, read.sequence or None, read.qualities or None) for read in reader)
            while rows := list(islice(records, batch_size)):
                yield pl.DataFrame(rows, _RECORDS, orient="row")
    except NotImplementedError as error:
        raise InputError(
            f"{source.name} holds reads that are aligned or paired. Turn it into FASTQ with `samtools fastq`."
        ) from error
    except Exception as error:  # Each decompressor has error classes of its own.
        raise InputError(f"{source.name} is cut short or damaged ({error}). Copy it again.") from error
