// A sentence for each term that a page uses and that a newcomer may not know.

export const MEANINGS = {
  gini: "Gini's index is 0 if all lineages are of one size, and near 1 if one of many has nearly the whole sample.",
  richness: "Richness is the number of lineages.",
  shannon:
    "The effective number of lineages is how many of equal size would be as diverse, by Shannon's entropy.",
  simpson:
    "The number of dominant lineages is the inverse of Simpson's index, to which rare lineages add almost nothing.",
  clonality: "Clonality is 0 if all lineages are of one size, and 1 if there is only one.",
  morisita_horn:
    "Morisita-Horn is 1 if two samples have the same lineages in the same shares, and 0 if they share none.",
  jaccard:
    "Jaccard's index is the share of the two samples' lineages that are in both, whatever their sizes.",
  shared: "A lineage is shared if it was seen at least once in each of the two samples.",
  support:
    "Mean support is the probability that a sequence comes from that branch, averaged over all sequences.",
  gene_share:
    "The share of its gene is how many of the subject's sequences of that gene come from the allele: about half where there are two.",
  unresolved:
    "An unresolved name stands for sequences that fit a family or a gene, but none of its known members.",
  light_agreement:
    "Light chains agree if they have the lineage's commonest light V gene and junction length.",
  q_value: "Among all lineages with a q-value this low, q is the expected share of false findings.",
};

const CLOSENESS = "Each found lineage is held against the true one that most of its reads are from.";
const FIGURES = {
  reads: "The reads in the truth.",
  rows_missing: "The ids that only the truth has.",
  rows_extra: "The ids that only the result has.",
  rows_repeated: "The rows that were passed over because their id came before.",
  lineages: "The lineages in the truth.",
  found: "The lineages that the result makes of the truth's reads.",
  pairwise_precision: "Of the pairs of reads that were put together, the share that belong together.",
  pairwise_recall: "Of the pairs of reads that belong together, the share that were put together.",
  pairwise_f: "The harmonic mean of pairwise precision and recall.",
  closeness_precision: `${CLOSENESS} This is the share of its reads that belong there.`,
  closeness_recall: `${CLOSENESS} This is the share of the true one that it holds.`,
  closeness_f: "The harmonic mean of closeness precision and recall. It is harsh on a lineage that is split.",
  exact: "The true lineages that were found with all their reads and no others.",
  identical: "The true lineages that are one lineage in the result too.",
  join: "The true lineages that were joined with others.",
  split: "The true lineages that were split.",
  mix: "The true lineages that were both split and joined.",
  not_found: "The result's lineages that have no read of a true one.",
  junction_exact: "The junctions that are right base for base.",
  allele: "The reads whose first allele is right.",
  gene: "The reads whose first allele is of the right gene.",
  correct: "The reads for which a right allele is offered, as the call or as a candidate.",
  alternative: "The reads for which a right allele is offered, but not first.",
  wrong: "The reads with a call for which no right allele is offered.",
  wrong_gene: "The wrong reads whose first allele is also of another gene.",
  unassigned: "The reads without a call.",
  set_coverage: "The reads with a right allele among their candidates.",
  set_size: "The mean number of candidates.",
  calibration_error: "The mean gap between the stated probability and how often such calls are right.",
};

/** For a figure of `compare`. Those of V, D and J are explained alike. */
export function figureMeaning(name) {
  return FIGURES[name.replace(/^[vdj]_/, "")] ?? null;
}
