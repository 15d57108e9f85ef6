"""The page of a comparison."""

from pathlib import Path

import polars as pl

from clonaire.evaluation.comparison.figures import Figures
from clonaire.formats.files import PathLike
from clonaire.reporting.page import write_page

_RIBBONS, _TRACED = 60, 1000


def write_comparison(
    figures: Figures, traced: pl.DataFrame | None, flows: pl.DataFrame | None, names: list[str], out: PathLike
) -> None:
    """`names` are those of the result and of the truth. The frames are None if no lineages were compared."""
    short = [Path(name).name for name in names]
    names = short if short[0] != short[1] else names
    data: dict[str, object] = {"names": names, "figures": list(figures.items())}
    if traced is not None and flows is not None:
        data |= {
            "traced": traced.head(_TRACED),
            "traced_count": traced.height,
            "flows": _largest(flows),
            "flow_counts": {"all": flows.height, **dict(flows["event"].value_counts().rows())},
        }
    write_page("comparison.js", " against ".join(names), data, out)


def _largest(flows: pl.DataFrame) -> pl.DataFrame:
    """The first ribbons of all and of each event. Linked sets come whole, the largest first."""
    place = pl.int_range(pl.len())
    reads, is_stray = pl.col("reads"), pl.col("part").is_null()
    by_part = -pl.when(is_stray).then(reads).otherwise(reads.sum().over("part")), pl.min("known").over("part")
    ranked = flows.sort(*by_part, -reads.sum().over("known"), "known", -reads, "found")
    ranked = ranked.with_columns(is_overall=place < _RIBBONS)
    return ranked.filter(place.over("event") < _RIBBONS).drop("part")
