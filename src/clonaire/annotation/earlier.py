"""What becomes of an earlier annotation when a table is annotated again."""

import re

import polars as pl

# AIRR's columns, and ours, that describe an alignment and that a new annotation may not write.
_STALE = re.compile(
    r"[vdjc]_support|"
    r"d2_(score|identity|support|cigar|frame)|"
    r"(d2|c)_((germline|alignment)_(start|end)|(sequence|germline)_alignment(_aa)?)|"
    r"c_(score|cigar)|"
    r"np[123]_aa|"
    r"(n[123]|p3v|p[35]d2?|p5j)_length|"
    r"d_frame|quality_alignment|germline_database|"
    r"(clone_)?(v|j|vj)_placement"
)


def over_earlier(reads: pl.DataFrame, new: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The table's columns and the new ones. What the table knows and its sequences cannot show is kept."""
    columns = {old.name: old for old in reads if old.name in new or not _STALE.fullmatch(old.name)} | new
    if "c_call" in reads:  # A primer, or bases that were since cut off, may have told the isotype.
        columns["c_call"] = new["c_call"].fill_null(reads["c_call"].cast(pl.String))
    if "rev_comp" in reads:  # A read that was turned before now comes on the coding strand.
        was_turned = reads["rev_comp"].cast(pl.String).is_in(["T", "true", "1"])
        columns["rev_comp"] = (new["rev_comp"] | was_turned.fill_null(False)).fill_null(was_turned)
    return columns
