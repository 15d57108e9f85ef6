"""How noisy some reads are. Hypermutation hardly ever shifts the frame of a V gene, and errors often do."""

import numpy as np
import polars as pl

from clonaire.annotation.domains import find_spans
from clonaire.annotation.index import Index
from clonaire.kernels.packed import pack

_ERRORS_PER_SLIP = 2  # About half of a long read's errors are insertions and deletions that show.
_LEAST_ERROR, _MOST_ERROR = 0.001, 0.15
_SAMPLE = 300
_WHOLE_V, _WHOLE_DOMAIN = 240, 320
_FEWEST_READS = 10
# Of 454 reads, which have the most slips among short reads, 3% have two or more in V.
_SLIPPING_SHARE = 0.25


def error_rate(excerpts: pl.DataFrame, qualities: pl.Series) -> float:
    """The share of wrong bases, by the slips in V or by the qualities of some reads, whichever says more."""
    slips = excerpts.select(pl.col("slips").sum() / pl.col("v_length").sum()).fill_nan(0).item()
    letters = pack(qualities.head(_SAMPLE).drop_nulls().filter(qualities.head(_SAMPLE).drop_nulls() != ""))
    chances = np.append(0, np.cumsum(10 ** ((ord("!") - letters.data.astype(float)) / 10)))
    of_reads = np.diff(chances[letters.offsets]) / np.diff(letters.offsets)
    stated = np.median(of_reads) if of_reads.size else 0
    # Qualities that are worse than any sequencer's are mere placeholders.
    return float(
        np.clip(max(_ERRORS_PER_SLIP * slips, stated * (stated < _MOST_ERROR)), _LEAST_ERROR, _MOST_ERROR)
    )


def could_be_noisy(sequences: pl.Series) -> bool:
    """A look that needs no germlines: whether enough of the first reads are as long as a domain."""
    return bool((sequences.head(_SAMPLE).str.len_bytes() >= _WHOLE_DOMAIN).sum() >= _FEWEST_READS)


def are_noisy(sequences: pl.Series, index: Index) -> bool:
    """Whether so many of the first reads have several slips in V that they must be uncorrected long reads."""
    spans = find_spans(sequences.head(_SAMPLE), index).filter(pl.col("v_length") >= _WHOLE_V)
    return spans.height >= _FEWEST_READS and (spans["slips"] >= 2).sum() >= _SLIPPING_SHARE * spans.height
