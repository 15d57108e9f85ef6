"""Models as JSON files."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import MAX_SETTINGS_BYTES, PathLike, Source, finished_file
from clonaire.germlines.reference import MAX_V_BEFORE_ANCHOR, MAX_V_FROM_ANCHOR
from clonaire.kernels.arrays import Floats
from clonaire.model.fivemers import with_fivemers
from clonaire.model.neutral import neutral_joins
from clonaire.model.parameters import CONTEXTS, INSERTS, TRIMS, V_CODONS, Model, Mutation, Recombination
from clonaire.nomenclature.loci import ANTIBODY_LOCI, TABLE

FORMAT_VERSION = 1
DEFAULT_MODEL = Path(__file__).with_name("default.json")


def load_model(model: PathLike | Model = "default") -> Model:
    """The shipped model, one from a file, or the shipped one with a table of 5-mers."""
    if isinstance(model, Model):
        return model
    if model == "igscueal":
        raise UsageError(
            "--model igscueal only calls genes, in annotate, explain and run. Leave it out here"
            "; to group by its placements, use lineages --method shared-calls."
        )
    source = Source(DEFAULT_MODEL if model == "default" else model)
    content = source.content(most=MAX_SETTINGS_BYTES, holding="a model")
    if b"{" not in content[:16]:
        default = load_model()
        return replace(default, mutation=with_fivemers(default.mutation, source))
    try:
        stored = json.loads(content)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{source.name} was written by a later clonaire. Upgrade to read it.")
        return model_from_json(stored)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise InputError(f"{source.name} is no clonaire model ({error!r}). See docs/model.md.") from error


def save_model(model: Model, path: PathLike) -> None:
    def rounded(values: Any) -> Any:
        return [rounded(row) for row in values] if np.ndim(values) else float(f"{values:.4g}")

    with finished_file(path) as stream:
        stored = {"format_version": FORMAT_VERSION, **asdict(model)}
        stream.write(json.dumps(stored, default=rounded, separators=(",", ":")).encode() + b"\n")


def model_from_json(stored: dict[str, Any]) -> Model:
    mutation = stored["mutation"]
    return Model(
        Mutation(
            _table(mutation, "mutability", CONTEXTS),
            _table(mutation, "substitution", CONTEXTS, 4),
            _table(mutation, "places", V_CODONS + 2),
        ),
        _loci(stored["loci"]),
        {
            gene: {end: _table(ends, end, TRIMS) for end in ends}
            for gene, ends in stored["gene_trims"].items()
        },
        _weights(stored["gene_usage"]),
        _weights(stored["allele_usage"]),
        {
            name: {_site(at): _table(sites, at, 4) for at in sites}
            for name, sites in stored["site_hits"].items()
        },
        _weights(stored.get("allele_copies", {})),
        tuple(tuple(map(str, names)) for names in stored.get("look_alikes", ())),
    )


def _loci(stored: dict[str, Any]) -> dict[str, Recombination]:
    """A model may be for antibodies alone, as all early ones are."""
    return {
        name: _recombination(stored[name]) if name in stored or name in ANTIBODY_LOCI else neutral_joins(row)
        for name, row in TABLE.items()
    }


def _recombination(locus: dict[str, Any]) -> Recombination:
    return Recombination(
        trims={end: _table(locus["trims"], end, TRIMS) for end in ("v3", "d5", "d3", "j5")},
        n1=_table(locus, "n1", INSERTS),
        n2=_table(locus, "n2", INSERTS),
        direct=_table(locus, "direct", INSERTS),
        without_d=_share(locus, "without_d"),
        n_bases=_table(locus, "n_bases", 4, 4),
    )


def _weights(stored: dict[str, Any]) -> dict[str, float]:
    for name, weight in stored.items():
        if not 0 <= weight < np.inf:
            raise ValueError(f"{name} must hold 1 number that is not negative")
    return {name: float(weight) for name, weight in stored.items()}


def _share(stored: dict[str, Any], name: str) -> float:
    if not 0 <= stored[name] <= 1:
        raise ValueError(f"{name} must be from 0 to 1")
    return float(stored[name])


def _site(offset: str) -> int:
    if not -MAX_V_BEFORE_ANCHOR <= int(offset) < MAX_V_FROM_ANCHOR:
        raise ValueError(f"site {offset} lies outside every V")
    return int(offset)


def _table(stored: dict[str, Any], name: str, *shape: int) -> Floats:
    table = np.array(stored[name], float)
    if table.shape != shape or not 0 <= table.min(initial=0) <= table.max(initial=0) < np.inf:
        raise ValueError(f"{name} must hold {' x '.join(map(str, shape)) or 1} numbers, none negative")
    return table
