"""Listing, showing and building germline references."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import polars as pl

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike
from clonaire.formats.germlines import read_germlines
from clonaire.germlines.assemble import build_reference
from clonaire.germlines.guide import bundled_guide
from clonaire.germlines.reference import SEGMENTS, Reference
from clonaire.germlines.store import bundled_names, check_folder, load_reference, save_reference
from clonaire.nomenclature.loci import LOCI

Files: TypeAlias = PathLike | Sequence[PathLike]


def list_germlines() -> pl.DataFrame:
    """Return a row for each bundled set, with its numbers of alleles, its missing loci and its source."""
    return pl.DataFrame(
        {
            "name": reference.name,
            **{segment.lower(): len(reference.alleles(segment)) for segment in SEGMENTS},
            "species": reference.species,
            "lacks": ",".join(locus for locus in LOCI if not reference.alleles("V", locus)) or None,
            "source": reference.source,
        }
        for reference in map(load_reference, bundled_names())
    )


def show_germlines(name: PathLike | Reference = "human") -> pl.DataFrame:
    """Return a row for each allele of a bundled set, or of a reference that you built.

    `anchor` is the position of the conserved Cys, Trp or Phe, counted from 1. It is null if the allele has
    none of its own.
    """
    reference = load_reference(name)
    rows = []
    for allele in (allele for segment in SEGMENTS for allele in reference.alleles(segment)):
        has_anchor = allele.segment in "VJ" and not allele.borrowed_end
        rows.append(
            {
                "name": allele.name,
                "segment": allele.segment,
                "locus": allele.locus,
                "gene": allele.gene,
                "aliases": ",".join(allele.aliases) or None,
                "length": len(allele.sequence),
                "partial": bool(allele.borrowed_start or allele.borrowed_end),
                "anchor": allele.anchor - len(allele.borrowed_start) + 1 if has_anchor else None,
                "sequence": allele.gapped,
                "functionality": allele.functionality or None,
                "rare": allele.rare,
            }
        )
    text = dict.fromkeys(("aliases", "functionality"), pl.String())
    return pl.DataFrame(rows, schema_overrides={**text, "anchor": pl.Int64()})


def build_germlines(
    *,
    v: Files,
    j: Files,
    d: Files | None = None,
    c: Files | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> Reference:
    """Build a reference from FASTA or GermlineSet JSON files, and save it if `out` names a folder.

    Its `remarks` tell which alleles were left out or changed, and why.
    """
    files = {
        segment: [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        for segment, paths in zip(SEGMENTS, (v, d, j, c), strict=True)
        if paths
    }
    if not {"V", "J"} <= files.keys():
        raise UsageError("A reference needs both V and J alleles. Give a file for each.")
    inputs = list(dict.fromkeys(path for paths in files.values() for path in paths))
    if out is not None:
        check_folder(out, force=force, inputs=inputs)
    read = {path: read_germlines(path) for path in inputs}
    for path in inputs:
        if not read[path]:
            raise InputError(f"{path} holds no alleles. Check that it is the file you meant.")
    reference = build_reference(
        "custom" if out is None else Path(out).resolve().name,
        f"Built from {', '.join(path.name for path in inputs)}.",
        {segment: [entry for path in paths for entry in read[path]] for segment, paths in files.items()},
        bundled_guide(),
    )
    if out is not None:
        save_reference(reference, out)
    return reference
