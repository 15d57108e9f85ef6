"""What `run.json` says, as a paragraph for a paper, as lists and as warnings."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

import polars as pl

from clonaire.germlines.reference import Reference
from clonaire.nomenclature.loci import T_CELL_LOCI
from clonaire.preparation.protocols import describe_library
from clonaire.store.record import Record

_RULES = {
    "mobille": "MobiLLe (Abdollahi et al., 2022)",
    "shared-calls": "their shared V and J assignments, as in IgSCUEAL (Frost et al., 2015)",
    "threshold": "single linkage of junctions with the same genes and length and 85% identity or more",
}
_CELL_CLONOTYPES = "T cells were grouped into clonotypes by the genes and the junctions of both chains."
_READ_CLONOTYPES = (
    "T-cell receptors were grouped into clonotypes of one rearrangement, which a variant joined if its "
    "count and base qualities were best explained by sequencing error."
)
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

    def paragraph(self, tables: Mapping[str, pl.DataFrame], reference: Reference) -> str:
        """It tells only of the steps that left something in the report's `tables`."""
        sentences = [
            f"Sequences were analysed with clonaire {self.versions.get('clonaire')}.",
            *self._preparation(),
            self._calls(reference, are_given=tables["usage"].height > 0 and tables["placement"].is_empty()),
            *self._lineages(tables),
            *statistics_sentences(tables),
        ]
        if "cll" in self.settings:
            sentences.append(
                "For CLL, identity to the closest known V allele was counted over IMGT codons 1 to "
                f"104, and {self.settings['cll']['unmutated_percent']:g}% or more was taken as unmutated."
            )
        if source := self.settings.get("germline_source"):
            sentences.append(f"The germline data are credited as follows. {source}")
        return " ".join(sentences)

    def _preparation(self) -> Iterator[str]:
        if (protocol := self.settings.get("protocol")) and "cll" not in self.settings:
            yield f"Raw reads were prepared with the preset “{protocol}”."
        if self.has_umis:
            yield "The reads of each UMI were merged into a consensus sequence, and molecules were counted."

    def _calls(self, reference: Reference, *, are_given: bool) -> str:
        if are_given:
            return "The V, D and J alleles were taken from the input."
        model = str(self.settings.get("model"))
        how = _MODELS.get(model, f"with the model “{PurePath(model).name}”")
        alleles = (
            f"germline alleles of {reference.species}"
            if reference.species
            else f"germline set “{reference.name}”"
        )
        return f"V, D and J alleles were called against the {alleles}, {how}."

    def _lineages(self, tables: Mapping[str, pl.DataFrame]) -> Iterator[str]:
        chains = ", using both chains of each cell" if tables["cells"].height else ""
        rule = _RULES.get(self.settings.get("method", ""), f"the likelihood of common descent{chains}")
        is_t_cell = tables["lineages"]["locus"].is_in(T_CELL_LOCI)
        if is_t_cell.is_empty() or not is_t_cell.all():
            yield f"The sequences of each subject were grouped into clonal lineages by {rule}."
        if is_t_cell.any():
            yield _CELL_CLONOTYPES if tables["cells"].height else _READ_CLONOTYPES
        if tables["trees"].height:
            yield (
                "Trees of the largest lineages were inferred by parsimony and refined by maximum likelihood, "
                "and were rooted on the inferred unmutated ancestor."
            )


def statistics_sentences(tables: Mapping[str, pl.DataFrame]) -> Iterator[str]:
    if tables["mutation"].height:
        yield "Somatic mutation was counted in V up to IMGT codon 104."
    if tables["diversity"].height:
        yield (
            "Diversity was measured by Hill numbers of order 0, 1 and 2 and by Gini's index. To compare "
            "samples, each was drawn down to a common depth, with 95% intervals from a bootstrap."
        )
    if tables["overlap"].height:
        yield "The overlap between a subject's samples was measured by the Morisita-Horn and Jaccard indices."
    if tables["comparisons"].height:
        yield (
            "Expansion between time points was tested for each lineage with a one-sided binomial test that "
            "allows for overdispersion, at a false-discovery rate of 5% (Benjamini and Hochberg)."
        )
    if tables["selection"].height:
        yield (
            "Selection was measured by the focused test of BASELINe (Yaari et al., 2012), with each mutation "
            "of a lineage counted once, against a 5-mer model fitted to silent mutations."
        )
    if tables["public"].height:
        yield (
            "Public clonotypes were lineages of different subjects with the same V and J genes and nearly "
            "the same CDR3 protein, ranked by their probability under a model of recombination."
        )
    if tables["haplotype"]["anchor"].count():
        yield "Haplotypes were inferred from the pairing of V and D alleles with two alleles of a J gene."
    if tables["groups"]["q_value"].count():
        yield (
            "Groups were compared by Welch's or paired t-tests on one value for each subject, counted by "
            "lineage. Shares and diversity were tested as square roots, the variances of genes were "
            "moderated (Smyth, 2004), and all tests were corrected together (Benjamini and Hochberg)."
        )


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)
