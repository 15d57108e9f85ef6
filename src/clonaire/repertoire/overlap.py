"""The lineages that a subject's samples have in common."""

from collections.abc import Mapping

import polars as pl

_COLUMNS = ("sample_a", "sample_b", "lineages_a", "lineages_b", "shared", "jaccard", "morisita_horn")


def overlap(samples: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """A row for each pair of samples, of which each has `clone` and `copies`."""
    rows = pl.concat(
        frame.select("clone", pl.col("copies").cast(pl.Int128), number=pl.lit(number, pl.UInt32))
        for number, frame in enumerate(samples.values())
    )
    copies = pl.col("copies")
    each = rows.group_by("number").agg(lineages=pl.len(), total=copies.sum(), squares=(copies * copies).sum())
    each = each.with_columns(sample=pl.Series(list(samples)).gather(each["number"]))
    each = each.with_columns(pl.col("total").cast(float), simpson=pl.col("squares") / pl.col("total") ** 2)
    pairs = _pairs(each, []).sort("number_a", "number_b")
    common = _pairs(rows.filter(pl.col("clone").is_duplicated()), ["clone"])
    common = common.group_by("number_a", "number_b").agg(
        shared=pl.len(), products=(pl.col("copies_a") * pl.col("copies_b")).sum().cast(float)
    )
    pairs = pairs.join(common, ["number_a", "number_b"], "left", maintain_order="left").fill_null(0)
    both = pl.col("products") / pl.col("total_a") / pl.col("total_b")
    return (
        pairs.with_columns(
            jaccard=pl.col("shared") / (pl.col("lineages_a") + pl.col("lineages_b") - pl.col("shared")),
            morisita_horn=2 * both / (pl.col("simpson_a") + pl.col("simpson_b")),
        )
        .select(_COLUMNS)
        .collect(engine="streaming")
    )


def _pairs(rows: pl.DataFrame, on: list[str]) -> pl.LazyFrame:
    first, second = (rows.lazy().select(*on, pl.exclude(on).name.suffix(end)) for end in ("_a", "_b"))
    joined = first.join(second, on) if on else first.join(second, how="cross")
    return joined.filter(pl.col("number_a") < pl.col("number_b"))
