"""How the cells of other tools' tables become AIRR's. A column comes as text, or as None if it is missing."""

import polars as pl

from clonaire.formats.headers import NEVER_NA, REGIONS, find_column
from clonaire.nomenclature.loci import any_of

_CODON = 3
_TRUST_CHAIN = ("V", "D", "J", "C", "CDR3nt", "CDR3aa", "read_cnt", "sequence_id")
# Adaptive gives every gene a second number. These have none in IMGT's names, in people or in mice.
_ADAPTIVE_LONE = r"^(IG.J\d+|TR[ADG]J\d+|TR.D\d+|TRBV(?:[129]|1[4-9]|2[678]|30))-1\b"


def flag(true: str, false: str, cells: pl.Series) -> pl.Series:
    """T or F, by the pattern that a cell starts with."""
    yes, no = (cells.str.contains(f"^(?:{pattern})") for pattern in (true, false))
    return pl.select(pl.when(yes).then(pl.lit("T")).when(no).then(pl.lit("F"))).to_series()


def either(first: pl.Series, second: pl.Series | None) -> pl.Series:
    return first if second is None else first.fill_null(second)


def joined_names(first: pl.Series, second: pl.Series) -> pl.Series:
    return first + "_" + second


def first_residues(cells: pl.Series) -> pl.Series:
    """IMGT may add a remark."""
    return cells.str.extract(r"^([A-Z*#.]+)")


def known_locus(cells: pl.Series) -> pl.Series:
    return cells.str.extract(f"^({any_of()})$")


def best_hit(hits: pl.Series) -> pl.Series:
    """MiXCR lists its hits with their scores, the best first."""
    return hits.str.replace(r"(\([\d.,]+\))?(,.*)?$", "")


def rounded_up(cells: pl.Series) -> pl.Series:
    """A clone that was split shares out its reads, and so counts come as 12.0 or 11.5."""
    if cells.filter(cells.str.contains(".", literal=True)).str.contains(r"^\d{1,3}\.\d{3}$").all():
        return cells  # Any points may mark thousands, and are refused as in other tables.
    whole = cells.cast(pl.Float64, strict=False).ceil().cast(pl.Int64, strict=False)
    return whole.cast(pl.String).fill_null(cells)


def mixcr_ids(rows: pl.Series, clones: pl.Series | None, reads: pl.Series | None) -> pl.Series:
    if reads is not None:
        return reads.str.extract(r"^(\S+)")
    return rows if clones is None else "clone." + clones


def target_with_junction(targets: pl.Series, junctions: pl.Series | None) -> pl.Series:
    """MiXCR lists stretches that it could not join, with commas and no word of the gaps between them."""
    cells = pl.lit(targets)
    at = pl.lit(0) if junctions is None else cells.str.find(pl.lit(junctions), literal=True).fill_null(0)
    before, after = cells.str.head(at).str.extract("([^,]*)$"), cells.str.slice(at).str.extract("^([^,]*)")
    return pl.select(before + after).to_series()


def with_anchors(reads: pl.Series, cdr3s: pl.Series | None) -> pl.Series:
    """The junction is the CDR3 and a codon on each side."""
    if cdr3s is None:
        return reads.clear(reads.len())
    reads, cdr3s = reads.str.to_uppercase(), cdr3s.str.to_uppercase()
    starts = pl.select(pl.lit(reads).str.find(pl.lit(cdr3s), literal=True)).to_series().cast(pl.Int64)
    return stretch(reads, starts - _CODON, cdr3s.str.len_bytes() + 2 * _CODON)


def stretch(reads: pl.Series, starts: pl.Series | None, lengths: pl.Series | None) -> pl.Series:
    """Part of each read, counted from 0. It is null unless it lies wholly inside."""
    start, length = (
        pl.lit(cells).cast(pl.Float64, strict=False).cast(pl.Int64, strict=False)
        for cells in (starts, lengths)
    )
    is_inside = (start >= 0) & (length > 0) & (start + length <= reads.str.len_bytes())
    return pl.select(pl.when(is_inside).then(pl.lit(reads).str.slice(start, length.clip(0)))).to_series()


def trust_residues(cells: pl.Series) -> pl.Series:
    return cells.str.extract(r"^([A-Z_?*]+)$").str.replace_many(["_", "?"], ["*", "X"])


def adaptive_names(cells: pl.Series) -> pl.Series:
    """TRBV5-1*01 for TCRBV05-01*01."""
    names = cells.str.replace_all("TCR", "TR").str.replace_all(r"([VDJ/-])0+(\d)", "${1}${2}")
    return names.str.replace(_ADAPTIVE_LONE, "${1}").str.replace(r"-or0?(\d+)_0?(\d+)", "/OR${1}-${2}")


def ids_cut_at_a_space(frame: pl.DataFrame) -> pl.DataFrame:
    """IMGT keeps the whole FASTA header. We cut it as we do there, so that the two can be joined."""
    if "sequence_id" not in frame:
        return frame
    headers = frame["sequence_id"].cast(pl.String).str.strip_chars()
    ids, rest = headers.str.replace(r"\s", " ").str.splitn(" ", 2).struct.unnest()
    return frame.with_columns(sequence_id=ids, **({"sequence_description": rest} if rest.count() else {}))


def regions_renamed(frame: pl.DataFrame) -> pl.DataFrame:
    """Cell Ranger's `cdr3` is a junction, and its `fwr1` and the like are protein."""
    if "junction" in frame:
        return frame
    names: dict[str, str] = {}
    for region in REGIONS:
        airr = "junction" if region == "cdr3" else region
        if (bases := find_column(frame.columns, f"{region}_nt")) and f"{airr}_aa" not in frame:
            names |= {region: f"{airr}_aa", bases: airr}
    frame = frame.rename(names, strict=False)
    # Before version 4 it wrote None for nothing.
    texts = [cells.name for cells in frame if cells.name in NEVER_NA and cells.dtype == pl.String]
    return frame.with_columns(pl.col(texts).replace("None", None))


def a_row_for_each_chain(frame: pl.DataFrame) -> pl.DataFrame:
    """TRUST4 gives each of a cell's two main chains as one list with commas, or a star if there is none."""
    chains = [find_column(frame.columns, name) or name for name in ("chain1", "chain2")]
    fields = pl.col("\tchain").str.split_exact(",", len(_TRUST_CHAIN)).struct
    return (
        frame.with_columns(pl.concat_list(pl.col(chains).cast(pl.String)).alias("\tchain"))
        .explode("\tchain")
        .filter(pl.col("\tchain").str.strip_chars() != "*")
        .with_columns(fields[at].alias(name) for at, name in enumerate(_TRUST_CHAIN))
        .drop("\tchain", *chains)
    )
