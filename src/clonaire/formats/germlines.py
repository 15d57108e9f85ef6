"""Germline sequences from plain FASTA, IMGT's FASTA, or the AIRR GermlineSet JSON that OGRDB serves."""

import codecs
import json
import re
from typing import Any, NamedTuple

from clonaire.errors import InputError
from clonaire.formats.files import MAX_SETTINGS_BYTES, PathLike, Source
from clonaire.formats.reads import read_fasta

# IMGT lists each exon of a constant region under the allele's name. Reads reach only the first.
_LATER_EXON = re.compile(r"H\d*(-CH2)?|CH[2-9].*|CH-?[SX].*|M\d?")
FUNCTIONALITIES = ("F", "ORF", "P")  # From the best.


class Entry(NamedTuple):
    """A named sequence, in upper case with dots for gaps, and what its file says of it."""

    file: str
    name: str
    gapped: str
    segment: str | None = None
    locus: str | None = None
    functionality: str = ""
    rare: bool = False


def functionality_of(label: str | None) -> str:
    """F, ORF or P, without the brackets by which IMGT marks a sequence from cDNA. Other text gives none."""
    label = (label or "").strip("()[] ")
    return label if label in FUNCTIONALITIES else ""


def read_germlines(path: PathLike) -> list[Entry]:
    source = Source(path)
    content = source.content(most=MAX_SETTINGS_BYTES, holding="germlines").removeprefix(codecs.BOM_UTF8)
    if content.lstrip().startswith((b"{", b"[")):
        return _from_json(source.name, content)
    entries = []
    for number, (header, gapped) in enumerate(read_fasta(source.path), 1):
        fields = header.split("|")
        is_imgt = len(fields) > 4
        if not (words := fields[1 if is_imgt else 0].split()):
            raise InputError(f"{source.name}: sequence {number} has no name. Write one after its >.")
        if not is_imgt:
            entries.append(Entry(source.name, header.split()[0], gapped))
        elif not _LATER_EXON.fullmatch(fields[4]):
            entries.append(Entry(source.name, words[0], gapped, functionality=functionality_of(fields[3])))
    return entries


def _from_json(file: str, content: bytes) -> list[Entry]:
    try:
        sets = json.loads(content)
        if isinstance(sets, dict):
            sets = sets.get("GermlineSet", sets)
        sets = sets if isinstance(sets, list) else [sets]
        return [
            entry for one in sets for allele in one["allele_descriptions"] for entry in _entries(file, allele)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{file} is no AIRR GermlineSet ({error!r}). Download it again, or give the alleles as FASTA."
        ) from error


def _entries(file: str, allele: dict[str, Any]) -> list[Entry]:
    """An allele under its label, and under those of paralogs that are named to the allele."""
    delineations = allele.get("v_gene_delineations") or []
    gapped = [one.get("aligned_sequence") for one in delineations if one["delineation_scheme"] == "IMGT"]
    sequence = next(filter(None, gapped), None) or allele["coding_sequence"] or ""
    sequence = "".join(sequence.split()).upper().replace("-", ".")
    if not (label := (allele.get("label") or "").strip()):
        raise InputError(f"{file}: the allele that starts {sequence[:20]} has no label. Give it one.")
    names = [label, *(name for name in allele.get("paralogs") or [] if "*" in name)]
    segment, locus = ((allele.get(key) or "").strip().upper() or None for key in ("sequence_type", "locus"))
    return [Entry(file, name, sequence, segment, locus) for name in names]
