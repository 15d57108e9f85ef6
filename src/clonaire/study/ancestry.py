"""The ancestors of a study's lineages, and trees for the largest. The sequences come back from the spool."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.executors import Workers
from clonaire.genealogy.chains import CALLS, MASK, ancestor_table, chain_numbers, voters
from clonaire.genealogy.lineage import Genealogy, genealogy, join_genealogies
from clonaire.progress import progress_bar
from clonaire.study.analysis import Analysis

TREES, FEWEST_READS, MAX_TIPS = 10, 3, 250


class Ancestry(NamedTuple):
    rows: pl.DataFrame  # Those of the analysis, with the calls and the `ancestor_junction` of their lineages.
    masks: pl.Series  # For each row; null where its own stands.
    trees: dict[str, pl.DataFrame]  # For `write_tree_folder`.


def trace(analysis: Analysis, workers: Workers, *, progress: bool) -> Ancestry:
    """A row that is alone in its lineage costs nothing here: its digest has its ancestor already."""
    rows = analysis.rows.with_columns(chain_numbers(analysis.rows))
    # A tree counts a cell for each of its chains.
    copies = pl.col("copies").clip(pl.col("role").is_not_null().cast(int)) if "role" in rows else "copies"
    members = (
        rows.select("clone_id", "chain", "locus", "key", copies, "batch")
        .with_row_index("row")
        .filter(pl.col("chain").is_duplicated())
        .drop_nulls(["chain", "key"])
    )
    sizes = members.group_by("chain").agg(pl.first("clone_id"), sequences=pl.len())
    large = sizes.filter(pl.col("sequences") >= FEWEST_READS).sort(-pl.col("sequences").cast(int), "clone_id")
    largest = large.select("clone_id").unique(maintain_order=True).head(TREES)
    parts, found = [], list[Genealogy | None]()
    with progress_bar("Inferring ancestors and trees", shown=progress):
        for subject, annotator in analysis.annotators.items():
            own = members.filter(batch=subject)
            chosen = _fetch(analysis, voters(own), ["sequence"])
            ancestors = ancestor_table(chosen, annotator, workers)
            # Only the few lineages with a tree need their whole ancestor.
            has_tree = pl.col("chain").is_in(own.join(largest, "clone_id")["chain"].unique().implode())
            parts.append(ancestors.with_columns(sequence=pl.when(has_tree).then("sequence")))
            reads = _fetch(analysis, own.join(largest, "clone_id"), ["sequence_id", "cell_id", "sequence"])
            found += workers.map(genealogy, reads.drop("row").partition_by("clone_id"), annotator, MAX_TIPS)
    ancestors = pl.concat(parts)
    tables = {"ancestors": sizes.join(ancestors.drop_nulls("sequence"), "chain").sort("chain").drop("chain")}
    tables |= join_genealogies(found)._asdict()
    shared = rows.select("chain").join(ancestors, "chain", "left", maintain_order="left")
    is_pooled = shared["locus"].is_not_null()
    pooled = shared.select(*CALLS, ancestor_junction="junction")
    return Ancestry(
        rows.with_columns(column.zip_with(is_pooled, rows[column.name]) for column in pooled),
        shared[MASK].set(rows["key"].is_null(), None),
        {name: table.sort("clone_id", maintain_order=True) for name, table in tables.items()},
    )


def _fetch(analysis: Analysis, rows: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Add text columns from the spooled tables, by the number in `row`."""
    wanted = rows["row"].sort().to_numpy()
    starts = np.cumsum([0, *(part.digest.height for part in analysis.parts)])
    fetched = [pl.DataFrame(schema=dict.fromkeys(columns, pl.String))]
    by_part = np.split(wanted, np.searchsorted(wanted, starts[1:-1]))
    for part, start, own in zip(analysis.parts, starts, by_part, strict=False):
        if own.size:
            table = pl.read_ipc(
                part.path.read_bytes(), columns=[name for name in columns if name in part.columns]
            )
            # A gathered string keeps its whole batch alive; a computed one does not.
            fetched.append(table[own - start].select(pl.all().cast(pl.String) + ""))
    return rows.hstack(pl.concat(fetched, how="diagonal")[np.searchsorted(wanted, rows["row"].to_numpy())])
