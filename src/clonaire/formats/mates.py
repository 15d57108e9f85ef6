"""Raw reads from a sequencer: one file, or two that hold the mates in the same order."""

from collections.abc import Iterator

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import Source
from clonaire.formats.reads import read_batches

_BATCH_SIZE = 1 << 13
_CURE = "Give R1 and R2 as the sequencer wrote them, neither filtered nor sorted."


def read_pairs(r1: Source, r2: Source | None) -> Iterator[pl.DataFrame]:
    """Frames of `r1`, `r1_quality`, `copies` and, for pairs, `r2` and `r2_quality`. Empty files give none."""
    if r2 is None:
        yield from (_as_first(batch) for batch in _batches(r1))
        return
    streams, done = (_batches(r1), _batches(r2)), 0
    waiting = [pl.DataFrame(), pl.DataFrame()]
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
                f"{r1.name} and {r2.name}, read {done + row + 1:,}: {first['sequence_id'][row]!r} and "
                f"{second['sequence_id'][row]!r} are not mates. {_CURE}"
            )
        yield _as_first(first).with_columns(r2=second["sequence"], r2_quality=second["quality"])
        done += count
    if first.height or second.height:
        short, long = (r2, r1) if first.height else (r1, r2)
        raise InputError(f"{short.name} ends after {done:,} reads, but {long.name} has more. {_CURE}")


def fastq_text(pairs: pl.DataFrame, mate: str) -> bytes:
    """One mate, `r1` or `r2`, as FASTQ."""
    entries = pl.format("@{}\n{}\n+\n{}\n", "sequence_id", mate, f"{mate}_quality")
    return bytes(pairs.select(entries.str.join("").cast(pl.Binary)).item())


def _batches(source: Source) -> Iterator[pl.DataFrame]:
    with source.open() as read:
        is_empty = not read(1)  # Demultiplexing leaves such files for samples that failed.
    return iter(()) if is_empty else read_batches(source, _BATCH_SIZE)


def _as_first(batch: pl.DataFrame) -> pl.DataFrame:
    """Reads that were collapsed before have their number in R1's header."""
    copies = pl.col("duplicate_count").fill_null(1) if "duplicate_count" in batch.columns else pl.lit(1)
    return batch.select(r1="sequence", r1_quality="quality", copies=copies.cast(pl.Int64))


def _first_stranger(first: pl.Series, second: pl.Series) -> int | None:
    """The first row whose names differ by more than a mate's number or pRESTO's tags."""
    if first.equals(second):
        return None
    ending = r"([/._:-]R?[1-3])?([|;].*)?$"
    differs = first.str.replace(ending, "") != second.str.replace(ending, "")
    return differs.arg_max() if differs.any() else None
