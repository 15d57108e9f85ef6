"""The tables that count in units: totals, genes, pairs, CDR3 lengths and mutation."""

from collections.abc import Iterator, Sequence

import polars as pl

from clonaire.repertoire.facts import STRATUM
from clonaire.repertoire.levels import LEVELS, named_at
from clonaire.repertoire.mutations import KINDS
from clonaire.repertoire.shares import ONE
from clonaire.repertoire.tally import ROW_UNITS, Tally, add_up, count_traits

UNITS = (*ROW_UNITS, "lineages")
_SLICE = 1 << 17


def unit_tables(tally: Tally) -> dict[str, pl.DataFrame]:
    sums = _with_lineages(tally)
    has_lineages = bool(tally.lineages)

    def table(rows: pl.DataFrame, keys: Sequence[str], within: Sequence[str] = ()) -> pl.DataFrame:
        rows = add_up([rows.select(*STRATUM, *within, *keys, *UNITS)]).sort(*within, *keys, nulls_last=True)
        units = pl.col(UNITS)
        shares = (units / units.sum().over(*STRATUM, *within)).fill_nan(None).name.suffix("_share")
        rows = rows.filter(pl.col("sequences") > 0).with_columns((units / ONE).round(6), shares)
        return rows if has_lineages else rows.with_columns(lineages=pl.lit(None, pl.Float64))

    usage, pairs, levels = sums["usage"], sums["vj"], sums["mutation_levels"]
    usage = pl.concat(
        usage.with_columns(named_at(usage["name"], level), level=pl.lit(level)) for level in LEVELS
    )
    names = {f"{one.lower()}_{level}": named_at(pairs[one], level) for one in "VJ" for level in LEVELS}
    isotypes = named_at(levels["C"], "family").replace("", None)
    return {
        "usage": table(usage, ["name"], ["segment", "level"]),
        "vj": table(pairs.with_columns(**names), list(names)),
        "cdr3": table(sums["cdr3"], ["length"]),
        "mutation": _mutation_table(sums["mutation"]),
        "mutation_levels": table(levels.with_columns(isotype=isotypes), ["isotype", "percent"]),
    }


def _mutation_table(sums: pl.DataFrame) -> pl.DataFrame:
    """The plain columns count each sequence once. Those of another unit end in its name."""
    keys = (*STRATUM, "region")
    rates = {f"{kind.removesuffix('s')}_rate": pl.col(kind) / pl.col("bases") for kind in KINDS[1:]}
    table = sums.filter(unit="sequences").select(*keys, *KINDS, **rates)
    for unit in ("lineages", "copies", "reads"):
        own = sums.filter(unit=unit).select(*keys, *KINDS, mutation_rate=rates["mutation_rate"])
        table = table.join(own, keys, "left", suffix=f"_{unit}", nulls_equal=True)
    return table.sort("region").fill_nan(None)


def _with_lineages(tally: Tally) -> dict[str, pl.DataFrame]:
    piles = {name: [frame.with_columns(lineages=pl.lit(0, pl.Int64))] for name, frame in tally.sums.items()}
    for rows in _slices(tally):
        for name, frame in count_traits(
            rows.with_columns(lineages=pl.lit(1, pl.Int64)), ["lineages"]
        ).items():
            piles[name].append(frame)
    return {name: add_up(pile) for name, pile in piles.items()}


def _slices(tally: Tally) -> Iterator[pl.DataFrame]:
    """Large strata in parts, to spare memory, and small ones together, to spare time."""
    held: list[pl.DataFrame] = []
    for stratum, frame in tally.lineages.items():
        labels = {name: pl.lit(value, pl.Categorical) for name, value in zip(STRATUM, stratum, strict=True)}
        for part in frame.iter_slices(_SLICE):
            held.append(part.with_columns(**labels))
            if sum(one.height for one in held) >= _SLICE:
                yield pl.concat(held)
                held = []
    if held:
        yield pl.concat(held)
