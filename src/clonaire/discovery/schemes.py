"""IMGT, Kabat and Chothia positions of proteins. The library immunum assigns them.

A numbered domain is kept as its `residues` and a `layout`, which is their positions joined by spaces.
A million domains have only a few thousand layouts, so each layout is interpreted once.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from string import ascii_uppercase
from typing import Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.row import filled
from clonaire.kernels.arrays import Bytes, Ints
from clonaire.kernels.packed import pack
from clonaire.nomenclature.loci import HEAVY, LOCI

Scheme: TypeAlias = Literal["imgt", "kabat", "chothia"]

REGIONS = ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4")
DOMAIN = pl.Schema(
    {
        "row": pl.UInt32,  # Of the protein that it lies in.
        "locus": pl.String,
        "confidence": pl.Float32,
        "start": pl.UInt32,
        "residues": pl.String,
        "layout": pl.String,
    }
)

# The library's own bar of 0.5 would leave out the most mutated HIV antibodies.
_LEAST_CONFIDENCE = 0.4
_USUAL_CONFIDENCE = 0.7
_LONGEST_LONE_DOMAIN = 170
_J_RESIDUES = 10
# The positions of the two Cys of the disulphide, the Trp between them, and the Trp or Phe of J.
_LANDMARKS = {"imgt": (23, 41, 104, 118), "heavy": (22, 36, 92, 103), "light": (23, 35, 88, 98)}
_CONSERVED = {"Cys": "C", "Trp": "W", "Trp or Phe": "WF"}
_BATCH = 4096  # The library's answer takes 4 kB for each domain.


def check_scheme(scheme: str) -> None:
    if scheme not in get_args(Scheme):
        raise UsageError(f"There is no scheme {scheme!r}. Choose imgt, kabat or chothia.")


def covers(scheme: Scheme, locus: str) -> bool:
    """Kabat and Chothia number antibodies only."""
    import immunum  # Only the commands that number pay for loading it.

    return immunum.scheme_supports_chain(scheme, locus)


def number_chains(proteins: pl.Series, loci: pl.Series, scheme: Scheme) -> pl.DataFrame:
    """A DOMAIN for each protein whose locus is known, unless it is too short or not of the scheme."""
    chains = pl.DataFrame({"protein": proteins, "locus": loci}).with_row_index("row").drop_nulls()
    numbered = [
        _number(own, [locus], scheme, least=0)
        for (locus,), own in chains.group_by("locus")
        if locus in LOCI and covers(scheme, locus)
    ]
    return pl.concat([pl.DataFrame(schema=DOMAIN), *numbered]).sort("row")


def find_domains(proteins: pl.Series) -> pl.DataFrame:
    """Every DOMAIN of each protein, in order and with IMGT's positions."""
    chains = pl.DataFrame({"protein": proteins}).with_row_index("row").drop_nulls()
    # Each locus that is tried takes time. Proteins that end alike have one J, so only the first tries all.
    is_short = pl.col("protein").str.len_bytes() <= _LONGEST_LONE_DOMAIN
    chains = chains.with_columns(end=pl.when(is_short).then(pl.col("protein").str.tail(_J_RESIDUES)))
    scouts = chains.filter(pl.col("end").is_null() | pl.col("end").is_first_distinct())
    scouted = _number(scouts, LOCI, "imgt", least=_LEAST_CONFIDENCE, every_domain=True)
    guesses = scouts.join(scouted, on="row").unique("end", keep="first").select("end", "locus")
    others = chains.join(scouts, on="row", how="anti").join(guesses, on="end", how="left")
    followed = number_chains(others["protein"], others["locus"], "imgt")
    followed = followed.with_columns(others["row"].gather(followed["row"]))
    followed = followed.filter(pl.col("confidence") >= _USUAL_CONFIDENCE)
    doubtful = others.join(followed, on="row", how="anti")
    retried = _number(doubtful, LOCI, "imgt", least=_LEAST_CONFIDENCE, every_domain=True)
    return pl.concat([scouted, followed, retried]).sort("row", "start")


def _number(
    chains: pl.DataFrame, loci: Sequence[str], scheme: Scheme, *, least: float, every_domain: bool = False
) -> pl.DataFrame:
    import immunum.polars

    letters = pl.col("protein").str.to_uppercase().str.replace_all("[^A-Z]", "X")
    number = immunum.polars.number_domains if every_domain else immunum.polars.number
    answer = number(letters, chains=list(loci), scheme=scheme, min_confidence=least).alias("answer")
    distinct, parts = chains.select("protein").unique(), []
    for first in range(0, distinct.height, _BATCH):
        answers = distinct.slice(first, _BATCH).with_columns(answer)
        answers = (answers.explode("answer") if every_domain else answers).unnest("answer")
        parts.append(answers.filter(pl.col("error").is_null()).select("protein", *_domain_columns(loci)))
    if not parts:
        return pl.DataFrame(schema=DOMAIN)
    domains = chains.select("row", "protein").join(pl.concat(parts), on="protein").select(DOMAIN.names())
    is_blank = domains["layout"] == ""
    if not is_blank.any():
        return domains
    # The library gives no positions to some fragments that start inside a CDR. A residue less cures that.
    blank = domains.filter(is_blank)
    shorter = number_chains(blank["residues"].str.slice(1), blank["locus"], scheme)
    rows, starts = (blank[name].gather(shorter["row"]) for name in ("row", "start"))
    return pl.concat([domains.filter(~is_blank), shorter.with_columns(rows, pl.col("start") + starts + 1)])


def _domain_columns(loci: Sequence[str]) -> Iterator[pl.Expr]:
    start, positions = pl.col("query_start"), pl.col("numbering").list.eval(pl.element().struct["position"])
    yield pl.col("chain").replace_strict({locus[-1]: locus for locus in loci}).alias("locus")
    yield pl.col("confidence")
    yield start.alias("start")
    yield pl.col("protein").str.slice(start, pl.col("query_end") + 1 - start).alias("residues")
    yield positions.list.join(" ").alias("layout")


@lru_cache(maxsize=1 << 12)
def positions_of(layout: str) -> Sequence[str]:
    """After Z, immunum's insertion letters run on through ASCII. We go on with AA, AB and so on."""
    positions = []
    for position in layout.split(" "):
        number, rank = split_position(position)
        lap, letter = divmod(rank - 1, len(ascii_uppercase))
        lead = ascii_uppercase[lap - 1] if lap > 0 else ""
        positions.append(f"{number}{lead}{ascii_uppercase[letter]}" if rank else position)
    return positions


@cache
def split_position(position: str) -> tuple[int, int]:
    """The number of one of immunum's positions, and the rank of its insertion letter, or 0."""
    if position[-1] in "0123456789":
        return int(position), 0
    return int(position[:-1]), ord(position[-1]) - ord("A") + 1


def numbers_of(layout: str) -> Ints:
    """The positions without their letters."""
    return np.array([split_position(position)[0] for position in layout.split(" ")])


def each_residue(domains: pl.DataFrame) -> pl.DataFrame:
    """For each residue of each domain in turn: the domain's `row`, and its place's `number` and `rank`."""
    places = pl.DataFrame(
        [
            (layout, *split_position(position))
            for layout in domains["layout"].unique()
            for position in layout.split(" ")
        ],
        {"layout": pl.Categorical, "number": pl.Int64, "rank": pl.Int64},
        orient="row",
    )
    owners = domains.select(pl.col("layout").cast(pl.Categorical), row=pl.int_range(pl.len()))
    return owners.join(places, on="layout", maintain_order="left_right").drop("layout")


def all_positions(layouts: Iterable[str]) -> list[str]:
    """Every number up to the highest, and the insertions that occur, in the order of the chain."""
    keys: dict[str, tuple[int, int]] = {}
    for layout in layouts:
        passed = set()
        for name, position in zip(positions_of(layout), layout.split(" "), strict=True):
            number, rank = split_position(position)
            if not rank:
                passed.add(number)
            # On the far side of a loop IMGT counts down to the plain number: 112B, 112A, 112.
            keys[name] = number, rank if number in passed else -rank
    highest = max((number for number, _ in keys.values()), default=0)
    keys |= {str(number): (number, 0) for number in range(1, highest + 1)}
    return sorted(keys, key=keys.__getitem__)


def on_grid(domains: pl.DataFrame, positions: Sequence[str]) -> Bytes:
    """The letter of each domain at each of these positions, or 0 where it has none."""
    columns = {position: column for column, position in enumerate(positions)}
    grid = np.zeros((domains.height, len(positions) + 1), np.uint8)  # The last takes all other positions.
    residues = pack(domains["residues"])
    for layout, rows in domains.with_row_index("at").group_by("layout").agg("at").drop_nulls().iter_rows():
        places = [columns.get(position, -1) for position in positions_of(layout)]
        grid[np.ix_(rows, places)] = residues.data[residues.offsets[rows][:, None] + np.arange(len(places))]
    return grid[:, :-1]


def position_columns(domains: pl.DataFrame) -> pl.DataFrame:
    """A column for each position, with a row for each domain."""
    positions = all_positions(domains["layout"].unique().drop_nulls())
    grid = on_grid(domains, positions)
    letters = pl.Series([None, *map(chr, range(1, 128))])
    return pl.DataFrame({name: letters.gather(grid[:, at]) for at, name in enumerate(positions)})


def regions(domains: pl.DataFrame, scheme: Scheme) -> pl.DataFrame:
    """`fwr1_aa` to `fwr4_aa` of each domain, by the scheme that it was numbered in."""
    import immunum

    kinds, edges = domains.select("locus", "layout").unique(), []
    for locus, layout in kinds.iter_rows():
        ends = [last for _, last in immunum.regions_for(scheme, locus).values()]
        edges.append([0, *np.searchsorted(numbers_of(layout), ends, "right")])
    kinds = kinds.with_columns(edges=pl.Series(edges, dtype=pl.List(pl.Int64)))
    edge = pl.col("edges").list.get
    return domains.join(kinds, on=["locus", "layout"], how="left", maintain_order="left").select(
        pl.col("residues").str.slice(edge(at), edge(at + 1) - edge(at)).replace("", None).alias(f"{name}_aa")
        for at, name in enumerate(REGIONS)
    )


def starts_in_cdr(domains: pl.DataFrame, scheme: Scheme) -> pl.Series:
    """Such a CDR is numbered as if it were whole, which it is not."""
    import immunum

    kinds = domains.select("locus", first=pl.col("layout").str.extract(r"^(\d+)").cast(pl.Int64))
    inside = pl.repeat(False, domains.height, eager=True)
    for locus in kinds.drop_nulls()["locus"].unique():
        for region, (first, last) in immunum.regions_for(scheme, locus).items():
            if region.startswith("cdr"):
                inside |= ((kinds["locus"] == locus) & kinds["first"].is_between(first, last)).fill_null(
                    False
                )
    return inside


def doubts(domains: pl.DataFrame, scheme: Scheme) -> pl.Series:
    """Where a conserved residue is missing, it has mutated or else the numbering has slipped."""
    said = pl.Series("notes", [None] * domains.height, pl.String)
    is_heavy = domains["locus"].is_in(HEAVY).fill_null(False)
    for side, rows in (("heavy", is_heavy.arg_true()), ("light", (~is_heavy).arg_true())):
        positions = _LANDMARKS["imgt" if scheme == "imgt" else side]
        grid = on_grid(domains[rows], [str(position) for position in positions])
        notes = [
            pl.when(pl.Series(~np.isin(seen, [0, *_CONSERVED[name].encode()]))).then(
                pl.lit(f"no {name} at {at}")
            )
            for seen, name, at in zip(grid.T, ("Cys", "Trp", "Cys", "Trp or Phe"), positions, strict=True)
        ]
        # A loop is numbered from both of its ends.
        notes.append(pl.when(pl.Series(grid[:, -1] == 0)).then(pl.lit("ends before FWR4")))
        notes.append(pl.when(starts_in_cdr(domains[rows], scheme)).then(pl.lit("starts inside a CDR")))
        if rows.len():
            said.scatter(rows, pl.select(pl.concat_str(notes, separator="; ", ignore_nulls=True)).to_series())
    return said.replace("", None)


def numbering_table(rows: pl.DataFrame, scheme: Scheme) -> pl.DataFrame:
    """What `clonaire number` writes. The rows have the columns of a DOMAIN, which are null without one."""
    rows = filled(rows, ("cell_id", "clone_id", "failure", "productive"))
    is_numbered, locus = pl.col("layout").is_not_null(), pl.col("locus")
    is_foreign = locus.is_in([name for name in LOCI if not covers(scheme, name)])
    notes = (
        pl.col("failure"),
        pl.when(is_foreign).then(pl.lit("only IMGT numbers T-cell receptors")),
        pl.when(~is_numbered, pl.col("failure").is_null(), ~is_foreign.fill_null(False)).then(
            pl.lit("no variable domain")
        ),
        pl.when(pl.col("productive").cast(pl.String) == "false").then(pl.lit("not productive")),
        pl.when(is_numbered).then(doubts(rows, scheme)),
    )
    return rows.select(
        "sequence_id",
        *(name for name in ("cell_id", "clone_id") if rows[name].count()),
        "locus",
        chain=locus.str.tail(1),
        notes=pl.concat_str(notes, separator="; ", ignore_nulls=True).replace("", None),
    ).hstack(position_columns(rows))
