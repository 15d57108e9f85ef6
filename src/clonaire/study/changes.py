"""What grouping changes in the rows of a part, beside their `clone_id`."""

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.genealogy.chains import MASK
from clonaire.clonality.genealogy.columns import PADDED, WIDTH, may_not_fit, padded, realigned
from clonaire.formats.flags import CONTAMINATION, FLAGS, flagged, flags_where
from clonaire.formats.row import as_text, filled, typed
from clonaire.store.rows import REDONE, Part, with_changes
from clonaire.study.shards import Shard

_SHARED = ("clone_id", MASK)


def alignment_changes(
    part: Part, shared: pl.DataFrame, shard: Shard, annotator: Annotator | None
) -> pl.DataFrame:
    """From the `clone_id`, MASK and `ancestor_junction` of a part's rows, whose alignments must be ours."""
    changes = shared.select(_SHARED)
    if not shared[MASK].count():
        return changes
    widths = typed(filled(shard.rows(part, [WIDTH]), [WIDTH])[WIDTH]).cast(pl.Int64, strict=False)
    rows = shared.with_columns(widths, shard.digest(part, ["junction"])["junction"]).with_row_index("row")
    if annotator and (is_odd := may_not_fit(rows)).any():
        odd = rows.with_columns(filled(shard.rows(part, ["sequence"]), ["sequence"])["sequence"]).filter(
            is_odd
        )
        redone = realigned(odd.drop_nulls("sequence"), annotator).with_columns(pl.lit(True).alias(REDONE))
        changes = changes.hstack(
            rows.select("row").join(redone, "row", "left", maintain_order="left").drop("row")
        )
        widths = changes[WIDTH].fill_null(widths)
    lacking = shared[MASK].str.len_bytes() - widths
    changes, is_short = (
        changes.with_columns(shared[MASK].set((lacking < 0).fill_null(False), None)),
        (lacking > 0).fill_null(False),
    )
    if is_short.any():
        own = pl.DataFrame(map(typed, filled(shard.rows(part, list(PADDED)), PADDED)[list(PADDED)]))
        own = with_changes(own, changes.select(name for name in (*PADDED, REDONE) if name in changes))
        changes = changes.with_columns(
            cells.zip_with(is_short, own[cells.name]) for cells in padded(own.with_columns(shared[MASK]))
        )
    # SHazaM takes this for the junction's columns in the alignment, and refuses a lineage that has two.
    read, ancestral = (
        rows[name].str.len_bytes().cast(pl.Int64) for name in ("junction", "ancestor_junction")
    )
    if "junction_length" in changes or (ancestral.is_not_null() & ancestral.ne_missing(read)).any():
        changes = changes.with_columns(junction_length=ancestral)
    return _as_stored(changes, shard.schema(part))


def stray_flags(part: Part, is_stray: pl.Series, shard: Shard) -> pl.DataFrame:
    """The whole column of flags, if some row of the part has leaked into its subject."""
    if not is_stray.any():
        return pl.DataFrame()
    rows = filled(shard.rows(part, [FLAGS]), [FLAGS])
    is_new = is_stray & ~flagged(rows, CONTAMINATION)
    return rows.select(flags_where({CONTAMINATION: pl.lit(is_new)}, pl.col(FLAGS).cast(pl.String)))


def _as_stored(changes: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Only the columns that the part has, and as text where it has them so."""
    kept = changes.select(name for name in changes.columns if name in schema or name in (*_SHARED, REDONE))
    texts = [name for name in kept.columns if schema.get(name) == pl.String and name not in _SHARED]
    return kept.with_columns(*as_text(kept[texts])) if texts else kept
