"""Models as JSON files."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from clonaire.arrays import Floats
from clonaire.errors import InputError
from clonaire.formats.files import PathLike, Source, finished_file
from clonaire.model.fivemers import with_fivemers
from clonaire.model.parameters import CONTEXTS, INSERTS, TRIMS, V_CODONS, Model, Mutation, Recombination

FORMAT_VERSION = 1
DEFAULT_MODEL = Path(__file__).with_name("default.json")


def load_model(model: PathLike | Model = "default") -> Model:
    """The shipped model, one from a file, or the shipped one with a table of 5-mers."""
    if isinstance(model, Model):
        return model
    source = Source(DEFAULT_MODEL if model == "default" else model)
    with source.open() as read:
        content = read(-1)
    if b"{" not in content[:16]:
        default = load_model()
        return replace(default, mutation=with_fivemers(default.mutation, source))
    try:
        stored = json.loads(content)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{source.name} was written by a later clonaire. Upgrade to read it.")
        return _from_json(stored)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{source.name} is no clonaire model ({error!r}). See docs/model.md.") from error


def save_model(model: Model, path: PathLike) -> None:
    def rounded(values: Any) -> Any:
        return [rounded(row) for row in values] if np.ndim(values) else float(f"{values:.4g}")

    with finished_file(path) as stream:
        stored = {"format_version": FORMAT_VERSION, **asdict(model)}
        stream.write(json.dumps(stored, default=rounded, separators=(",", ":")).encode() + b"\n")


def _from_json(stored: dict[str, Any]) -> Model:
    mutation = stored["mutation"]
    return Model(
        Mutation(
            _table(mutation, "mutability", CONTEXTS),
            _table(mutation, "substitution", CONTEXTS, 4),
            _table(mutation, "places", V_CODONS + 2),
        ),
        {name: _recombination(stored["loci"][name]) for name in ("IGH", "IGK", "IGL")},
        {
            gene: {end: _table(ends, end, TRIMS) for end in ends}
            for gene, ends in stored["gene_trims"].items()
        },
        {gene: float(weight) for gene, weight in stored["gene_usage"].items()},
        {allele: float(weight) for allele, weight in stored["allele_usage"].items()},
        {
            name: {int(at): _table(sites, at, 4) for at in sites}
            for name, sites in stored["site_hits"].items()
        },
    )


def _recombination(locus: dict[str, Any]) -> Recombination:
    return Recombination(
        trims={end: _table(locus["trims"], end, TRIMS) for end in ("v3", "d5", "d3", "j5")},
        n1=_table(locus, "n1", INSERTS),
        n2=_table(locus, "n2", INSERTS),
        direct=_table(locus, "direct", INSERTS),
        without_d=float(locus["without_d"]),
        n_bases=_table(locus, "n_bases", 4, 4),
    )


def _table(stored: dict[str, Any], name: str, *shape: int) -> Floats:
    table = np.array(stored[name], float)
    if table.shape != shape or not np.all(np.isfinite(table) & (table >= 0)):
        raise ValueError(f"{name} must hold {' x '.join(map(str, shape))} numbers, none negative")
    return table
