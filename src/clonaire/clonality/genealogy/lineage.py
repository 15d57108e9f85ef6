"""The tree of one lineage, as tables."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.clonality.genealogy.ancestors import extents
from clonaire.clonality.genealogy.branches import branch_mutations, imgt_places
from clonaire.clonality.genealogy.certainty import base_probabilities, hypermutation
from clonaire.clonality.genealogy.chains import ancestors_of, locate_whole, voters
from clonaire.clonality.genealogy.members import lay_members
from clonaire.clonality.genealogy.shape import Shape, grow
from clonaire.kernels.alphabet import N
from clonaire.kernels.arrays import Bytes, Floats, Ints
from clonaire.kernels.jit import take_records
from clonaire.kernels.packed import Packed, to_series
from clonaire.nomenclature.loci import HEAVY, LIGHT
from clonaire.phylo.sites import Sites

_SYMBOLS = np.frombuffer(b"ACGTN-", np.uint8)
_BATCH = 4096
_COLUMNS = (  # That the tables have even when there is no tree.
    "clone_id locus sequences attached left_out length ancestor_id centre_id",
    "clone_id node_id parent_id length observed attached copies cell_id mutations replacements sequence",
    "clone_id locus position codon place base probability A C G T",
)


class Genealogy(NamedTuple):
    """Rows of the three tables that docs/trees.md describes."""

    trees: pl.DataFrame
    nodes: pl.DataFrame
    bases: pl.DataFrame


class _Chain(NamedTuple):
    """One rearrangement, on the columns of its ancestor."""

    rows: pl.DataFrame
    alignment: Bytes
    root: Bytes
    rates: Floats
    bases: pl.DataFrame


def genealogy(rows: pl.DataFrame, annotator: Annotator, max_tips: int) -> Genealogy | None:
    """Build the ancestor and the tree of one lineage, or return None if no read has both a V and a J.

    The rows share a `clone_id`. They need `sequence_id`, `cell_id`, `locus`, `copies`, `sequence`, `chain`
    and `key`, and cells need their `role`.
    """
    main, light = _main_and_light(rows.sort("key", "sequence_id"))
    first = _lay_chain(main, annotator)
    if first is None:
        return None
    second = _lay_chain(light, annotator)
    members, chains, alignments = (
        first.rows.with_columns(light_id=pl.lit(None, pl.String)),
        [first],
        [first.alignment],
    )
    if second:
        partners = second.rows.with_row_index("row").sort("role", maintain_order=True)
        partners = partners.unique("cell_id", keep="first").select(
            "cell_id", "row", light_id="sequence_id", light_key="key"
        )
        members = (
            first.rows.with_row_index("own")
            .join(partners, "cell_id", "left")
            .sort("key", "light_key", "sequence_id")
        )
        padded = np.pad(second.alignment, [(0, 1), (0, 0)], constant_values=N)
        chains.append(second)
        alignments = [first.alignment[members["own"]], padded[members["row"].fill_null(second.rows.height)]]
    root, rates = np.hstack([chain.root for chain in chains]), np.dstack([chain.rates for chain in chains])
    sites = Sites(rates / rates[root, :, np.arange(root.size)].sum(1).mean())
    shape = grow(root, np.minimum(np.hstack(alignments), N), sites, max_tips)
    nodes = _nodes(shape, members, chains, alignments)
    summary = pl.DataFrame(
        {
            "locus": ",".join(chain.bases["locus"][0] for chain in chains),
            "sequences": members.height,
            "attached": int(shape.is_attached.sum()),
            "left_out": rows.height - members.height - members["light_id"].drop_nulls().n_unique(),
            "length": round(float(shape.lengths.sum()), 5),
            "ancestor_id": nodes["node_id"][0],
            "centre_id": nodes["node_id"][shape.centre],
        }
    )
    tables = summary, nodes, pl.concat(chain.bases for chain in chains)
    return Genealogy(
        *(
            table.select(pl.lit(rows["clone_id"][0], rows["clone_id"].dtype).alias("clone_id"), pl.all())
            for table in tables
        )
    )


def join_genealogies(found: Iterable[Genealogy | None]) -> Genealogy:
    blanks = [pl.DataFrame(schema=dict.fromkeys(names.split(), pl.Null)) for names in _COLUMNS]
    parts = [blanks, *filter(None, found)]
    return Genealogy(*(pl.concat(tables, how="diagonal_relaxed") for tables in zip(*parts, strict=True)))


def _main_and_light(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The heavy or else the commonest chain, and the commonest light chain of its cells."""

    def commonest(some: pl.DataFrame) -> pl.DataFrame:
        return some.filter(pl.col("chain") == pl.col("chain").mode().min())

    heavy = rows.filter(pl.col("locus").is_in(HEAVY))
    light = rows.filter(pl.col("locus").is_in(LIGHT)).join(heavy, "cell_id", "semi", maintain_order="left")
    return commonest(heavy if heavy.height else rows), commonest(light)


def _lay_chain(rows: pl.DataFrame, annotator: Annotator) -> _Chain | None:
    if rows.is_empty() or not (found := ancestors_of(voters(rows), annotator)):
        return None
    ancestors, index = found[1], annotator.index
    paths, anchors = ancestors.calls.paths, ancestors.frames.j_anchor
    columns = slice(*(int(edge[0]) for edge in extents(paths, anchors, index)))
    model, kept, laid = take_records(ancestors.frames, [0]), [], []
    model.bases = np.where(model.bases < N, model.bases, ancestors.bases)
    for batch in rows.iter_slices(_BATCH):
        whole, frames = locate_whole(batch, annotator)
        kept.append(whole)
        laid.append(lay_members(frames, model, np.zeros(frames.size, np.int64), index)[:, columns])
    root, chances = (
        ancestors.bases[0, columns],
        base_probabilities(ancestors, 0, annotator)[:, columns].round(4),
    )
    bases = imgt_places(index.v.column[paths.v[0]], int(anchors[0]))[columns].select(
        pl.lit(annotator.reference.v[paths.v[0]].locus).alias("locus"),
        pl.int_range(1, root.size + 1).alias("position"),
        pl.all(),
        base=pl.Series(list("ACGT")).gather(root),
        probability=chances[root, np.arange(root.size)],
        **dict(zip("ACGT", chances, strict=True)),
    )
    return _Chain(
        pl.concat(kept), np.vstack(laid), root, hypermutation(ancestors, 0, annotator)[:, :, columns], bases
    )


def _nodes(
    shape: Shape, members: pl.DataFrame, chains: list[_Chain], alignments: list[Bytes]
) -> pl.DataFrame:
    is_read = shape.reads >= 0
    reads = members.select(
        pl.col("sequence_id", "cell_id", "light_id", "copies").gather(_or_null(shape.reads))
    )
    # A read may have any name, even one that an inferred node would get.
    stem = ""
    while members["sequence_id"].str.contains(rf"^{stem}(ancestor|node\d+)$").any():
        stem += "_"
    inferred = f"{stem}node" + pl.Series(np.cumsum(~is_read) - 1).cast(pl.String)
    names = reads["sequence_id"].fill_null(inferred.scatter(0, f"{stem}ancestor"))
    columns = {
        "node_id": names,
        "parent_id": names.gather(_or_null(shape.parents)),
        "length": pl.Series(shape.lengths).round_sig_figs(4),
        "observed": pl.Series(is_read),
        "attached": pl.Series(shape.is_attached),
        "copies": reads["copies"],
        "cell_id": reads["cell_id"],
    }
    start = 0
    for prefix, chain, alignment in zip(("", "light_"), chains, alignments, strict=False):
        states = shape.states[:, start : start + chain.root.size]
        letters = _SYMBOLS[np.where(is_read[:, None], alignment[shape.reads], states)]
        columns |= {
            prefix + column.name: column for column in branch_mutations(states, shape.parents, chain.bases)
        }
        columns[f"{prefix}sequence"] = to_series(
            Packed(letters.ravel(), np.arange(len(letters) + 1) * chain.root.size)
        )
        start += chain.root.size
    return pl.DataFrame(columns | ({"light_sequence_id": reads["light_id"]} if chains[1:] else {}))


def _or_null(numbers: Ints) -> pl.Series:
    return pl.Series(numbers).replace(-1, None)
