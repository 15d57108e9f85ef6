"""Raw reads from a sequencer: single reads, mates in two files of one order, or mates in turn in one file."""

from collections.abc import Iterator
from typing import TypeAlias

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import PathLike, Source
from clonaire.formats.reads import read_batches

Openable: TypeAlias = PathLike | Source

_BATCH_SIZE = 1 << 13
_JUDGED = 200  # This many ids at the start of a file tell whether its mates are interleaved.
_CURE = "Give R1 and R2 as the sequencer wrote them, neither filtered nor sorted."


def open_pair(r1: Openable, r2: Openable | None) -> tuple[Source, Source | None]:
    """A pipe can be opened only once, so what is open already stays as it is."""

    def opened(file: Openable) -> Source:
        return file if isinstance(file, Source) else Source(file)

    return opened(r1), None if r2 is None else opened(r2)


def read_pairs(r1: Source, r2: Source | None) -> Iterator[pl.DataFrame]:
    """Frames of `r1`, `r1_quality`, `copies` and, for pairs, `r2` and `r2_quality`. Empty files give none."""
    if r2 is not None:
        streams, names = (_batches(r1), _batches(r2)), (r1.name, r2.name)
    elif holds_pairs(r1):
        streams, names = _taking_turns(r1), (f"R1 in {r1.name}", "R2")
    else:
        yield from map(_as_first, _batches(r1))
        return
    waiting, done = [pl.DataFrame(), pl.DataFrame()], 0
    while True:
        first, second = (
            rest if rest.height else next(stream, rest) for rest, stream in zip(waiting, streams, strict=True)
        )
        count = min(first.height, second.height)
        if not count:
            break
        waiting, first, second = [first[count:], second[count:]], first[:count], second[:count]
        if (row := _first_stranger(first["sequence_id"], second["sequence_id"])) is not None:
            raise InputError(
                f"{names[0]} and {names[1]}, read {done + row + 1:,}: {first['sequence_id'][row]!r} and "
                f"{second['sequence_id'][row]!r} are not mates. {_CURE}"
            )
        yield _as_first(first).with_columns(r2=second["sequence"], r2_quality=second["quality"])
        done += count
    if first.height or second.height:
        short, long = names[::-1] if first.height else names
        raise InputError(f"{short} ends after {done:,} reads, but {long} has more. {_CURE}")


def holds_pairs(source: Source) -> bool:
    first = next(_batches(source), None)
    return first is not None and first["quality"].count() > 0 and is_interleaved(first["sequence_id"])


def is_interleaved(ids: pl.Series) -> bool:
    """Whether the first reads come in twos that share an id. One such pair may be reads 1 and 2 of a run."""
    names = pair_ids(ids.head(_JUDGED)).rle().struct.field("len")
    is_marked = ids.head(2).str.contains(r"/[12]$").all()
    return 2 * (names == 2).sum() > names.len() and (names.len() > 1 or is_marked)


def pair_ids(ids: pl.Series) -> pl.Series:
    """The ids without a mate's number or pRESTO's tags."""
    return ids.str.replace(r"([/._:-]R?[1-3])?([|;].*)?$", "")


def fastq_text(pairs: pl.DataFrame, mate: str) -> bytes:
    """One mate, `r1` or `r2`, as FASTQ."""
    entries = pl.format("@{}\n{}\n+\n{}\n", "sequence_id", mate, f"{mate}_quality")
    return bytes(pairs.select(entries.str.join("").cast(pl.Binary)).item())


def _batches(source: Source) -> Iterator[pl.DataFrame]:
    with source.open() as read:
        is_empty = not read(1)  # Demultiplexing leaves such files for samples that failed.
    return iter(()) if is_empty else read_batches(source, _BATCH_SIZE)


def _taking_turns(source: Source) -> tuple[Iterator[pl.DataFrame], Iterator[pl.DataFrame]]:
    def mates(batches: Iterator[pl.DataFrame], turn: int) -> Iterator[pl.DataFrame]:
        for batch in batches:
            if (own := batch.gather_every(2, turn)).height:
                yield own
            turn = (turn - batch.height) % 2

    return mates(_batches(source), 0), mates(_batches(source), 1)


def _as_first(batch: pl.DataFrame) -> pl.DataFrame:
    """Reads that were collapsed before have their number in R1's header."""
    copies = pl.col("duplicate_count").fill_null(1) if "duplicate_count" in batch.columns else pl.lit(1)
    return batch.select(r1="sequence", r1_quality="quality", copies=copies.cast(pl.Int64))


def _first_stranger(first: pl.Series, second: pl.Series) -> int | None:
    """The first row whose names differ by more than a mate's number or pRESTO's tags."""
    if first.equals(second):
        return None
    differs = pair_ids(first) != pair_ids(second)
    return differs.arg_max() if differs.any() else None
