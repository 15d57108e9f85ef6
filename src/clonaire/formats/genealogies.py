"""A folder of lineage trees: Newick and FASTA for each lineage, AIRR Clone JSON and tables for all."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl

from clonaire.errors import UsageError
from clonaire.formats.files import STANDARD_STREAM, check_output, finished_file, set_aside
from clonaire.formats.reads import fasta_text
from clonaire.formats.tables import write_table
from clonaire.phylo.newick import to_newick
from clonaire.phylo.tree import Tree

_INDEX, _TABLES = "clones.json", ("ancestors.tsv", "bases.tsv", "nodes.tsv", "trees.tsv")
_OF_A_LINEAGE = ("nwk", "fasta", "light.fasta")
# Readers of Newick and FASTA disagree on these even inside quotes, so labels spell them as URLs do.
_UNSAFE = "%'\"\\()[]:;, \t\r\n"
_NUMBER = r"(?i)^[+-]?([0-9.][0-9._]*(e[+-]?[0-9_]+)?|nan|inf|infinity)$"


def check_tree_folder(folder: Path, *, force: bool, inputs: Iterable[object]) -> None:
    if folder == STANDARD_STREAM or (folder.exists() and not folder.is_dir()):
        raise UsageError(f"{folder} is not a folder. Name a folder for the trees.")
    for path in (*earlier_tree_files(folder), *(folder / name for name in (_INDEX, *_TABLES))):
        check_output(path, force=force, inputs=inputs)


def write_tree_folder(folder: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    """Replace any earlier trees. The tables are named as their files are; `trees.tsv` comes last."""
    for path in reversed(earlier_tree_files(folder)):
        path.unlink()
    clones = []
    for (clone_id,), nodes in tables["nodes"].partition_by("clone_id", as_dict=True).items():
        labelled = _with_labels(nodes)
        stem, newick = _stem(clone_id), _newick(labelled)
        _write(folder / f"{stem}.nwk", f"{newick}\n".encode())
        for column, ending in (("sequence", "fasta"), ("light_sequence", "light.fasta")):
            if column in nodes and nodes[column].count():
                _write(
                    folder / f"{stem}.{ending}",
                    fasta_text(labelled.select(sequence_id="node_id", sequence=column)),
                )
        clones.append(_airr_clone(labelled.with_columns(sequence_id=nodes["node_id"]), newick))
    _write(folder / _INDEX, json.dumps({"Clone": clones}, ensure_ascii=False).encode() + b"\n")
    for name in sorted(tables):
        set_aside(folder / f"{name}.tsv")
        write_table(tables[name], folder / f"{name}.tsv")


def earlier_tree_files(folder: Path) -> list[Path]:
    """Return the files that an earlier `clones.json` accounts for. Every other file is the user's."""
    try:
        stems = [_stem(clone["clone_id"]) for clone in json.loads((folder / _INDEX).read_bytes())["Clone"]]
    except (OSError, ValueError, KeyError, TypeError):
        return []
    names = [_INDEX, *(f"{stem}.{ending}" for stem in stems for ending in _OF_A_LINEAGE), *_TABLES]
    return [folder / name for name in names if (folder / name).exists()]


def _stem(clone_id: object) -> str:
    return f"clone_{quote(str(clone_id), safe='')}"


def _write(path: Path, content: bytes) -> None:
    set_aside(path)
    with finished_file(path) as stream:
        stream.write(content)


def _with_labels(nodes: pl.DataFrame) -> pl.DataFrame:
    """Readers take a number on an inner node for its support, so there the first character is spelled too."""
    names = pl.col("node_id", "parent_id")
    nodes = nodes.with_columns(names.str.replace_many({mark: quote(mark, safe="") for mark in _UNSAFE}))
    parents = nodes["parent_id"].drop_nulls().unique()
    numbers = parents.filter(parents.str.contains(_NUMBER))
    return nodes.with_columns(names.replace({name: f"%{ord(name[0]):X}{name[1:]}" for name in numbers}))


def _newick(nodes: pl.DataFrame) -> str:
    """The table has parents first, and a `Tree` has its tips first and its root last."""
    is_inner = pl.col("node_id").is_in(pl.col("parent_id").implode())
    ordered = nodes.select("node_id", "parent_id", "length").reverse().sort(is_inner, maintain_order=True)
    parents = ordered["parent_id"].replace_strict(ordered["node_id"], np.arange(nodes.height), default=-1)
    return to_newick(Tree(parents.to_numpy(), ordered["length"].to_numpy(), tuple(ordered["node_id"])))


def _airr_clone(nodes: pl.DataFrame, newick: str) -> dict[str, Any]:
    """By version 2.0 of the AIRR schema, in which a node names either a cell or a rearrangement."""
    is_paired = "light_sequence" in nodes and nodes["light_sequence"].count() > 0
    is_cell = pl.lit(is_paired) & (pl.col("cell_id").is_not_null() | ~pl.col("observed"))
    entries = nodes.select(
        "node_id",
        repertoire_id=None,
        cell_id=pl.when(is_cell).then("cell_id"),
        sequence_id=pl.when(~is_cell & pl.col("observed")).then("sequence_id"),
        node_type=pl.when("observed").then(pl.lit("observed")).otherwise(pl.lit("inferred")),
        node_class=pl.when(is_cell).then(pl.lit("Cell")).otherwise(pl.lit("Rearrangement")),
    )
    return {
        "clone_id": str(nodes["clone_id"][0]),
        "repertoire_group_id": None,
        "repertoire_id": None,
        "clone_class": entries["node_class"][0] if entries["node_class"].n_unique() == 1 else "mixed",
        "clone_count": nodes["observed"].sum(),
        "inferred_ancestor": nodes["node_id"][0],
        "tree": newick,
        "nodes": entries.to_dicts(),
    }
