"""What `run.json` says, as a paragraph for a paper, as lists and as warnings."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from clonaire.preparation.protocols import describe_library
from clonaire.store.record import Record

_RULES = {
    "mobille": "MobiLLe (Abdollahi et al., 2022)",
    "shared-calls": "their shared V and J assignments, as in IgSCUEAL (Frost et al., 2015)",
    "threshold": "single linkage of junctions with the same genes and length and 85% identity or more",
}
_MODELS = {
    "default": "with allele usage and hypermutation learned from each subject's own reads",
    "igscueal": "by the phylogenetic placement of IgSCUEAL (Frost et al., 2015)",
}


class Methods:
    def __init__(self, record: Record) -> None:
        self.versions, self.settings, self.started = record.versions, record.settings, record.started
        self.inputs = [{"name": PurePath(one["path"]).name, "sha256": one["sha256"]} for one in record.inputs]
        self.warnings = [f"{name}: {line}" for name, lines in record.warnings.items() for line in lines]

    def title(self, samples: list[str]) -> str:
        names = samples if 0 < len(samples) <= 2 else [f"{len(samples):,} samples"]
        return ", ".join([*names, self.started.partition("T")[0]])

    @property
    def has_umis(self) -> bool:
        return describe_library(self.settings.get("protocol"), umi=self.settings.get("umi")).umi_length > 0

    def pairs(self) -> list[tuple[str, str]]:
        return [("started", self.started), *self.versions.items(), *_flattened(self.settings)]

    def paragraph(self, *, has_cells: bool, has_trees: bool, has_given_calls: bool) -> str:
        settings, model = self.settings, self.settings.get("model")
        sentences = [f"Sequences were analysed with clonaire {self.versions.get('clonaire')}."]
        if (protocol := settings.get("protocol")) and "cll" not in settings:
            sentences.append(f"Raw reads were prepared by its protocol {protocol}.")
        if self.has_umis:
            sentences.append(
                "The reads of each UMI were merged into a consensus, and molecules were counted."
            )
        how = _MODELS.get(str(model), f"with the model {PurePath(str(model)).name}")
        called = f"were called against the reference {settings.get('germlines')}, {how}"
        sentences.append(f"V, D and J alleles {'are those of the input' if has_given_calls else called}.")
        chains = "both chains of each cell" if has_cells else "the likelihood of common descent"
        rule = _RULES.get(settings.get("method", ""), chains)
        sentences.append(
            f"Each subject's sequences were grouped into lineages across its samples, by {rule}."
        )
        if has_trees:
            sentences.append("Trees of the largest were inferred by parsimony and maximum likelihood.")
        if "cll" in settings:
            sentences.append(
                "For CLL, identity to the closest known V allele was counted over IMGT codons 1 to "
                f"104, and {settings['cll']['unmutated_percent']:g}% or more was taken as unmutated."
            )
        if source := settings.get("germline_source"):
            sentences.append(f"The reference: {source}")
        return " ".join(sentences)


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)
