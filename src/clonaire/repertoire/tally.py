"""Whole-number sums over a batch of rows, which add up to the same in any order and batch size."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import polars as pl

from clonaire.formats.flags import CONTAMINATION, flagged
from clonaire.model.parameters import Mutation
from clonaire.model.silent import silent_model
from clonaire.repertoire.cohort_facts import COLUMNS as COHORT_COLUMNS
from clonaire.repertoire.cohort_facts import REDUCERS, cohort_facts, cohort_tables
from clonaire.repertoire.facts import COLUMNS as FACT_COLUMNS
from clonaire.repertoire.facts import MUTATION_COLUMNS, STRATUM, TRAITS, row_facts
from clonaire.repertoire.mutations import KINDS, REGIONS
from clonaire.repertoire.shares import ONE, shared_out

COLUMNS = tuple(dict.fromkeys((*FACT_COLUMNS, *COHORT_COLUMNS)))  # All that `tally` reads.
ROW_UNITS = ("sequences", "reads", "copies")
Stratum: TypeAlias = tuple[str | None, str, str]
Reduce: TypeAlias = Callable[[Sequence[pl.DataFrame]], pl.DataFrame]
_SUMMED = (*ROW_UNITS, *KINDS, "support", "lineages")
_MUTATIONS = [name for names in MUTATION_COLUMNS.values() for name in names]
LEAST_PILE = 50_000  # Summing has a fixed cost, so it waits for this many rows.


@dataclass(frozen=True)
class Tally:
    """`lineages` has a row for each lineage of a stratum: `clone`, `copies`, and the traits of its top row.

    `clone` is the `clone_id` if that is a number. Any other id has a negative code, which `names` spells out.
    `cohort` has the tables of `cohort_facts`, which also grow with the lineages alone.
    The facts of a small batch are `waiting` until `merge` has enough of them.
    """

    sums: dict[str, pl.DataFrame] = field(default_factory=dict)
    lineages: dict[Stratum, pl.DataFrame] = field(default_factory=dict)
    names: pl.DataFrame = field(default_factory=pl.DataFrame)
    cohort: dict[str, pl.DataFrame] = field(default_factory=dict)
    waiting: pl.DataFrame | None = None


def tally(
    batch: pl.DataFrame,
    *,
    productive: bool = False,
    neutral: Mutation | None = None,
    name: str = "the table",
    first_row: int = 0,
) -> Tally:
    """Of AIRR rows, as text or typed. Messages call the table `name`, and count rows from `first_row`.

    Selection is measured against `neutral`, or else against the model of silent mutations.
    """
    facts = facts_of(batch, productive=productive, neutral=neutral, name=name, first_row=first_row)
    return Tally(waiting=facts) if facts.height < LEAST_PILE else sum_facts(facts)


def facts_of(
    batch: pl.DataFrame,
    *,
    productive: bool = False,
    neutral: Mutation | None = None,
    name: str = "the table",
    first_row: int = 0,
) -> pl.DataFrame:
    """What `tally` sums: a row for each row that counts."""
    facts = row_facts(batch, productive=productive, name=name, first_row=first_row)
    facts = facts.hstack(cohort_facts(batch, neutral or silent_model()))
    if (is_stray := flagged(batch, CONTAMINATION)).any():  # Such a read is of another subject.
        facts = facts.filter(~is_stray)
    return facts


def merge(tallies: Iterable[Tally]) -> Tally:
    """The tally of all their rows. Give a generator, and no more than about twice the result is held."""
    sums: dict[str, list[pl.DataFrame]] = defaultdict(list)
    lineages: dict[Stratum, list[pl.DataFrame]] = defaultdict(list)
    names: list[pl.DataFrame] = []
    cohort: dict[str, list[pl.DataFrame]] = defaultdict(list)
    for one in _all_summed(tallies):
        for table, frame in one.cohort.items():
            _heap(cohort[table], frame, REDUCERS[table])
        for table, frame in one.sums.items():
            _heap(sums[table], frame, add_up)
        for stratum, frame in one.lineages.items():
            _heap(lineages[stratum], frame, _top_rows)
        _heap(names, one.names, _distinct)
    return Tally(
        {table: _reduced(pile, add_up) for table, pile in sums.items()},
        {stratum: _reduced(lineages.pop(stratum), _top_rows) for stratum in list(lineages)},
        _distinct(names),
        {table: _reduced(cohort.pop(table), REDUCERS[table]) for table in list(cohort)},
    )


def _all_summed(tallies: Iterable[Tally]) -> Iterator[Tally]:
    """Yield the tallies with their waiting rows summed.

    There is always at least one, so that a table without rows has its columns.
    """
    held: list[pl.DataFrame] = []
    is_first = True
    for one in tallies:
        if one.waiting is not None:
            held.append(one.waiting)
            if sum(facts.height for facts in held) < LEAST_PILE:
                continue
            one, held = sum_facts(pl.concat(held, rechunk=True)), []
        is_first = False
        yield one
    if held:
        yield sum_facts(pl.concat(held, rechunk=True))
    elif is_first:
        yield merge([tally(pl.DataFrame())])


def sum_facts(facts: pl.DataFrame) -> Tally:
    rows = facts.drop_nulls("locus")
    sums = {
        "totals": add_up([facts.select(*STRATUM, "timepoint", *ROW_UNITS)]),
        **count_traits(rows, ROW_UNITS),
        "placement": _placements(rows),
    }
    present = rows.filter(pl.col("copies") > 0).with_columns(_clone_code())
    members = present.drop_nulls("clone")
    parts = members.select(*STRATUM, "clone", "copies", "rank", *TRAITS, *_MUTATIONS).partition_by(
        STRATUM, as_dict=True, include_key=False
    )
    names = members.select("clone", "clone_id").filter(pl.col("clone") < 0).unique("clone")
    lineages = {stratum: _top_rows([part]) for stratum, part in parts.items()}
    return Tally(sums, lineages, names, cohort_tables(present))


def add_up(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Sum the counts of rows that agree in all other columns."""
    frame = pl.concat(frames, how="diagonal")
    counts = [name for name in frame.columns if name in _SUMMED]
    return frame.group_by(pl.exclude(counts)).agg(pl.sum(*counts))


def count_traits(rows: pl.DataFrame, units: Sequence[str]) -> dict[str, pl.DataFrame]:
    """The tables that count in units, with `ONE` for a whole row."""

    def summed(*traits: str) -> pl.DataFrame:
        return add_up([rows.select(*STRATUM, *traits, *units)])

    def weighed(shares: pl.DataFrame) -> pl.DataFrame:
        return add_up([shares.with_columns(pl.col(units) * pl.col("share")).drop("share")])

    d_items = add_up([rows.select(*STRATUM, "D", *units).drop_nulls("D").explode("D")])
    usage = [
        weighed(shared_out(d_items if name == "D" else summed(name), name, is_whole=name != "D"))
        .rename({name: "name"})
        .with_columns(segment=pl.lit(name))
        for name in "VDJC"
    ]
    pairs = shared_out(shared_out(summed("V", "J"), "V").rename({"share": "of_v"}), "J")
    product = (pl.col("of_v") * pl.col("share") + ONE // 2) // ONE
    levels = summed("C", "percent").drop_nulls("percent").with_columns(pl.col("C").fill_null(":1"))
    return {
        "usage": pl.concat(usage),
        "vj": weighed(pairs.with_columns(share=product).drop("of_v")),
        "cdr3": weighed(summed("length").drop_nulls("length").with_columns(share=ONE)),
        "mutation": _mutations(rows, units),
        "mutation_levels": weighed(shared_out(levels, "C")),
    }


def _placements(rows: pl.DataFrame) -> pl.DataFrame:
    parts = []
    for segment in "VJ":
        placed = rows.select(*STRATUM, segment, "sequences").filter(rows[f"is_placed_{segment.lower()}"])
        shares = shared_out(add_up([placed]), segment)
        support = pl.col("sequences") * pl.col("share")
        parts.append(shares.select(*STRATUM, segment=pl.lit(segment), label=segment, support=support))
    return add_up(parts)


def _mutations(rows: pl.DataFrame, units: Sequence[str]) -> pl.DataFrame:
    """A row for each stratum, `unit` and region, in which every row counts as often as the unit says."""
    measured = rows.lazy().drop_nulls("percent").group_by(STRATUM)
    regions = pl.lit(REGIONS, pl.List(pl.Enum(REGIONS)))

    def weighed(unit: str) -> pl.LazyFrame:
        lists = {
            kind: pl.concat_list((pl.col(columns) * pl.col(unit)).sum())
            for kind, columns in MUTATION_COLUMNS.items()
        }
        return measured.agg(**lists).with_columns(unit=pl.lit(unit), region=regions)

    return pl.concat(map(weighed, units)).explode("region", *KINDS).collect()


def _clone_code() -> pl.Expr:
    text = pl.col("clone_id")
    number = text.cast(pl.Int64, strict=False)
    is_plain = (number >= 0) & (number.cast(pl.String) == text)
    code = -1 - (text.hash() // 2).cast(pl.Int64)
    return pl.when(is_plain).then(number).when(text.is_not_null()).then(code).alias("clone")


def with_clone_ids(table: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """Replace the code `clone` with the `clone_id` that it stands for."""
    spelled = pl.col("clone").replace_strict(
        names["clone"], names["clone_id"], default=None, return_dtype=pl.String
    )
    ids = spelled.fill_null(pl.col("clone").cast(pl.String)).alias("clone")
    return table.with_columns(ids).rename({"clone": "clone_id"})


def _top_rows(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(parts)
    keys = rows.select("clone", "copies", "rank").with_row_index("row")
    tops = keys.group_by("clone").agg(pl.sum("copies"), pl.col("row").max_by("rank"))
    return rows[tops["row"]].with_columns(tops["copies"])


def _distinct(names: Sequence[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(names).unique("clone")


def _reduced(pile: list[pl.DataFrame], reduce: Reduce) -> pl.DataFrame:
    return reduce(pile) if pile[1:] else pile[0]


def _heap(pile: list[pl.DataFrame], frame: pl.DataFrame, reduce: Reduce) -> None:
    """Add a frame to a pile, and reduce that to one frame whenever it has doubled."""
    pile.append(frame)
    if sum(part.height for part in pile[1:]) > max(pile[0].height, LEAST_PILE):
        pile[:] = [reduce(pile)]
